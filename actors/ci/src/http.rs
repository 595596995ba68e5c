//! Requests to a forge: one at a time, conditional, within its rate limit, and with the token kept to its own host.

use std::{
    collections::BTreeMap,
    io::Read,
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

use gm_messages::{Code, Error, Millis, Result, cancel::Cancel, ci::Provider, text};
use gm_storage::{cache, disk};
use parking_lot::Mutex;
use reqwest::{
    StatusCode, Url,
    blocking::{Client, Response},
    header::HeaderValue,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{forge::Location, token};

const TIMEOUT: Duration = Duration::from_secs(20);
const LARGEST_BODY: u64 = 64 << 20;
const MOST_PAGES: usize = 30;
const PAGES_KEPT: usize = 64;
const MINUTE: Millis = 60_000;

/// Shared between processes through a file, so that each does not run into the limit on its own.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    pages: Vec<(String, Page)>,
    /// By API: when it may be asked again, and how many limits were met in a row.
    limits: BTreeMap<String, (Millis, u32)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Page {
    etag: String,
    body: String,
    next: Option<String>,
}

pub struct Web {
    file: PathBuf,
    clients: [OnceLock<Client>; 2],
    tokens: Mutex<BTreeMap<Url, String>>,
    one_at_a_time: Mutex<()>,
}

pub struct Session<'a> {
    web: &'a Web,
    api: Url,
    provider: Provider,
    token: Option<String>,
    cancel: &'a Cancel,
}

fn unreachable(message: String, hint: &str) -> Error {
    Error::new(Code::ForgeUnreachable, message, hint)
}

fn is_loopback(url: &Url) -> bool {
    gm_storage::project::is_loopback(url.host_str().unwrap_or_default())
}

fn check_allowed(url: &Url) -> Result<()> {
    if gm_storage::project::is_offline_for(url.host_str().unwrap_or_default()) {
        return Err(unreachable(
            format!("GM_OFFLINE keeps gm from asking {}", url.host_str().unwrap_or_default()),
            "Unset GM_OFFLINE.",
        ));
    }
    Ok(())
}

impl Web {
    pub fn new(file: PathBuf) -> Self {
        Self { file, clients: Default::default(), tokens: Mutex::default(), one_at_a_time: Mutex::default() }
    }

    pub fn session<'a>(&'a self, location: &Location, dir: &Path, cancel: &'a Cancel) -> Result<Session<'a>> {
        check_allowed(&location.api)?;
        let mut tokens = self.tokens.lock();
        let is_private = location.api.scheme() == "https" || is_loopback(&location.api) || location.is_users_choice;
        let token = tokens
            .get(&location.api)
            .cloned()
            .or_else(|| is_private.then(|| token::find(location, dir, cancel)).flatten());
        tokens.extend(token.clone().map(|token| (location.api.clone(), token)));
        Ok(Session { web: self, api: location.api.clone(), provider: location.provider, token, cancel })
    }

    fn client(&self, url: &Url) -> Result<&Client> {
        let slot = &self.clients[usize::from(is_loopback(url))];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        gm_web::prepare_tls();
        let builder = Client::builder()
            .user_agent(concat!("gm/", env!("CARGO_PKG_VERSION")))
            .timeout(TIMEOUT)
            .redirect(reqwest::redirect::Policy::none());
        let client = if is_loopback(url) { builder.no_proxy() } else { builder }.build().map_err(Error::internal)?;
        Ok(slot.get_or_init(|| client))
    }
}

impl Session<'_> {
    /// Every item of a list, over all its pages. `key` names the list within each page, if the page is an object.
    pub fn list(&self, path: &str, key: Option<&str>) -> Result<Vec<Value>> {
        let (mut items, mut total, mut next) = (Vec::new(), 0, Some(self.url(path)?));
        for _ in 0..MOST_PAGES {
            let Some(url) = next.take() else { break };
            let page = self.page(&url)?;
            let body: Value = serde_json::from_str(&page.body).unwrap_or_default();
            let not_a_list = || {
                unreachable(
                    format!("{} did not answer as a forge does", self.host()),
                    "Check the `ci` setting and GITHUB_API_URL.",
                )
            };
            items.extend(key.map_or(&body, |key| &body[key]).as_array().ok_or_else(not_a_list)?.iter().cloned());
            total = body["total_count"].as_u64().unwrap_or(0) as usize;
            next = page.next.map(|next| url.join(&next).map_err(|_| not_a_list())).transpose()?;
        }
        if next.is_some() || items.len() < total {
            return Err(unreachable(
                format!("{} gave only part of a list ({} items)", self.host(), items.len()),
                "Ask again.",
            ));
        }
        Ok(items)
    }

    pub fn text(&self, path: &str) -> Result<String> {
        let _only_request = self.web.one_at_a_time.lock();
        let text = self.body(self.send(self.url(path)?, None, &mut cache::load(&self.web.file))?)?;
        Ok(self.token.as_ref().map_or(text.clone(), |token| text.replace(token, "****")))
    }

    fn host(&self) -> &str {
        self.api.host_str().unwrap_or_default()
    }

    fn url(&self, path: &str) -> Result<Url> {
        self.api.join(path).map_err(Error::internal)
    }

    fn page(&self, url: &Url) -> Result<Page> {
        let _only_request = self.web.one_at_a_time.lock();
        let mut memory: Memory = cache::load(&self.web.file);
        let known = memory.pages.iter().find(|(known, _)| known == url.as_str()).map(|(_, page)| page.clone());
        let response = self.send(url.clone(), known.as_ref().map(|page| page.etag.as_str()), &mut memory)?;
        if let Some(known) = known.filter(|_| response.status() == StatusCode::NOT_MODIFIED) {
            return Ok(known);
        }
        let linked = header(&response, "link").and_then(|links| {
            Some(links.split(',').find(|link| link.contains("rel=\"next\""))?.split(['<', '>']).nth(1)?.to_owned())
        });
        let numbered = header(&response, "x-next-page").map(|number| {
            let others = url.query().unwrap_or_default().split('&').filter(|pair| !pair.starts_with("page="));
            format!("?{}&page={number}", others.collect::<Vec<_>>().join("&"))
        });
        let page = Page {
            etag: header(&response, "etag").unwrap_or_default(),
            next: linked.or(numbered),
            body: self.body(response)?,
        };
        if !page.etag.is_empty() {
            memory.pages.retain(|(known, _)| known != url.as_str());
            memory.pages.insert(0, (url.to_string(), page.clone()));
            memory.pages.truncate(PAGES_KEPT);
            cache::save(&self.web.file, &memory);
        }
        Ok(page)
    }

    fn body(&self, response: Response) -> Result<String> {
        let mut bytes = Vec::new();
        let broke_off =
            |cause| unreachable(format!("the answer from {} broke off: {cause}", self.host()), "Ask again.");
        response.take(LARGEST_BODY).read_to_end(&mut bytes).map_err(broke_off)?;
        Ok(disk::lossy(&bytes))
    }

    /// Follows redirects itself, since a log is served by another host that must not see the token.
    fn send(&self, mut url: Url, etag: Option<&str>, memory: &mut Memory) -> Result<Response> {
        let (not_before, strikes) = memory.limits.get(self.api.as_str()).copied().unwrap_or_default();
        if not_before > gm_storage::now() {
            return Err(self.limited(not_before));
        }
        for _ in 0..6 {
            self.cancel.check()?;
            check_allowed(&url)?;
            let mut request = self.web.client(&url)?.get(url.clone());
            if self.provider == Provider::Github {
                request = request
                    .header("accept", "application/vnd.github+json")
                    .header("x-github-api-version", "2022-11-28");
            }
            if let Some(token) = self.token.as_ref().filter(|_| url.origin() == self.api.origin()) {
                // GitLab takes this header for every kind of token, and no other for one from OAuth.
                let mut value = HeaderValue::from_str(&format!("Bearer {token}")).map_err(|_| {
                    unreachable("the token has characters that no token has".into(), "Correct the token.")
                })?;
                value.set_sensitive(true);
                request = request.header("authorization", value);
            }
            let request = etag.into_iter().fold(request, |request, etag| request.header("if-none-match", etag));
            let response = request.send().map_err(|cause| {
                unreachable(
                    format!("{} cannot be reached: {}", url.host_str().unwrap_or_default(), gm_web::root_cause(cause)),
                    "Check the network, and ask again.",
                )
            })?;
            if let Some(target) = header(&response, "location")
                .filter(|_| response.status().is_redirection())
                .and_then(|target| url.join(&target).ok())
            {
                url = target;
                continue;
            }
            let until = limit(&response, strikes);
            if until.is_some() || strikes > 0 {
                memory.limits.insert(self.api.to_string(), until.map_or((0, 0), |until| (until, strikes + 1)));
                cache::save(&self.web.file, memory);
            }
            return match until {
                _ if response.status().is_success() || response.status() == StatusCode::NOT_MODIFIED => Ok(response),
                Some(until) => Err(self.limited(until)),
                None => Err(self.refused(response, memory)),
            };
        }
        Err(unreachable(format!("{} redirects without end", self.host()), "Check the forge's address."))
    }

    fn limited(&self, until: Millis) -> Error {
        let seconds = until.saturating_sub(gm_storage::now()).div_ceil(1000);
        let hint = if self.token.is_some() {
            "Wait, and ask again."
        } else {
            "Wait, or log in (`gh auth login`, or a token variable) for a higher limit."
        };
        unreachable(format!("{} has reached its rate limit, for {seconds} more seconds", self.host()), hint)
            .with("retry_after_ms", seconds * 1000)
    }

    fn refused(&self, response: Response, memory: &mut Memory) -> Error {
        let status = response.status();
        let said = self
            .body(response)
            .ok()
            .and_then(|body| Some(serde_json::from_str::<Value>(&body).ok()?["message"].as_str()?.to_owned()))
            .unwrap_or_default();
        let said = self.token.as_ref().map_or(said.clone(), |token| said.replace(token, "****"));
        // GitHub's secondary limit may show only in these words.
        if status == StatusCode::FORBIDDEN && said.to_lowercase().contains("rate limit") {
            let until = gm_storage::now() + MINUTE;
            memory.limits.insert(self.api.to_string(), (until, 1));
            cache::save(&self.web.file, memory);
            return self.limited(until);
        }
        if status == StatusCode::UNAUTHORIZED {
            self.web.tokens.lock().remove(&self.api);
        }
        let hint = match (status.as_u16(), &self.token) {
            (401 | 403 | 404, None) => {
                "Logs and private projects need a token: log in with `gh auth login`, or set GITHUB_TOKEN or GITLAB_TOKEN."
            }
            (401 | 403 | 404, Some(_)) => {
                "Check that the token is current and may read this project's CI, and that `ci.repo` is right."
            }
            _ => "Ask again later.",
        };
        unreachable(format!("{} answered {status} {}", self.host(), text::clip(&said, 200)).trim().to_owned(), hint)
            .with("http_status", status.as_u16())
    }
}

fn header(response: &Response, name: &str) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// When the forge may next be asked, if this answer says that a limit is reached.
fn limit(response: &Response, strikes: u32) -> Option<Millis> {
    let number = |names: &[&str]| names.iter().find_map(|name| header(response, name)?.parse::<u64>().ok());
    let (now, status) = (gm_storage::now(), response.status());
    let is_refusal = status == StatusCode::FORBIDDEN || status == StatusCode::TOO_MANY_REQUESTS;
    let told =
        number(&["retry-after"]).filter(|_| is_refusal).map(|seconds| now.saturating_add(seconds.saturating_mul(1000)));
    let used_up = number(&["x-ratelimit-remaining", "ratelimit-remaining"]) == Some(0);
    let reset = number(&["x-ratelimit-reset", "ratelimit-reset"])
        .filter(|_| used_up)
        .map(|seconds| seconds.saturating_mul(1000));
    let unexplained = (status == StatusCode::TOO_MANY_REQUESTS).then(|| now + (MINUTE << strikes.min(4)));
    told.or(reset).or(unexplained).map(|until| until.min(now + 60 * MINUTE))
}
