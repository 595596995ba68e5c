//! HTTP, for the services that a user names.

use std::time::Duration;

use gm_messages::{Code, Error, Result, cancel::Cancel, text};
use gm_storage::project::{is_loopback, is_offline_for};
use reqwest::header::HeaderValue;
use serde_json::Value;

const LARGEST_BODY: usize = 64 << 20;

/// Must come before the first client is built.
pub fn prepare_tls() {
    #[expect(deprecated, reason = "the other provider adds minutes to every build")]
    rustls::crypto::ring::default_provider().install_default().ok();
}

/// What really went wrong, without the address, which may hold a password.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// The value of the variable that the user's config names for a key.
pub fn key(variable: &str) -> Result<String> {
    let key = std::env::var(variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    let hint = "Set it in the environment that gm starts in.";
    key.ok_or_else(|| {
        Error::new(Code::ServiceFailed, format!("the variable {} is not set", gm_secrets::redact(variable)), hint)
    })
}

pub struct Post<'a> {
    pub url: &'a str,
    pub headers: Vec<(&'static str, String)>,
    /// Is taken out of whatever the server says.
    pub key: Option<&'a str>,
    pub body: &'a Value,
    pub timeout: Duration,
}

pub struct Answer {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub body: String,
}

impl Answer {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The status, with the server's reason.
    pub fn complaint(&self) -> String {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let said = [&json["error"]["message"], &json["message"], &json["error"]].into_iter().find_map(Value::as_str);
        // Some servers quote the ends of a key that they refuse.
        let said = if self.status == 401 { "the key was refused" } else { said.unwrap_or(&self.body) };
        format!("it answered {}: {}", self.status, text::clip(&gm_secrets::redact(said.trim()), 200))
    }
}

fn failed(message: String) -> Error {
    Error::new(Code::ServiceFailed, message, "Check the address in your own gm.config.json, and that the server is up.")
}

impl Post<'_> {
    /// Follows no redirect, so a key goes only where the user said. Cancelling closes the connection.
    /// An error has `unsent: true` if the server cannot have seen the request.
    pub fn send(&self, cancel: &Cancel) -> Result<Answer> {
        cancel.check()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
        let (sender, cancelled) = tokio::sync::oneshot::channel();
        cancel.on_cancel(move || _ = sender.send(()));
        let answer = runtime.block_on(async {
            tokio::select! {
                answer = self.exchange() => Some(answer),
                _ = cancelled => None,
            }
        });
        runtime.shutdown_background();
        cancel.check()?;
        answer.unwrap_or_else(|| Err(Error::internal("a request ended without an answer")))
    }

    async fn exchange(&self) -> Result<Answer> {
        let unsent = |message: String| failed(message).with("unsent", true);
        let url = reqwest::Url::parse(self.url).map_err(|cause| unsent(format!("the address is no URL: {cause}")))?;
        let host = url.host_str().unwrap_or_default().to_owned();
        if is_offline_for(&host) {
            return Err(unsent(format!("GM_OFFLINE keeps gm from asking {host}")));
        }
        prepare_tls();
        let mut client = reqwest::Client::builder().timeout(self.timeout).redirect(reqwest::redirect::Policy::none());
        if is_loopback(&host) {
            client = client.no_proxy();
        }
        if url.scheme() == "http" && is_loopback(&host) {
            // Reading the system's certificates takes longer than the request.
            client = client.tls_certs_only([]);
        }
        let mut request = client.build().map_err(Error::internal)?.post(url).json(self.body);
        for (name, value) in &self.headers {
            let mut value =
                HeaderValue::from_str(value).map_err(|_| unsent("the key has characters that no key has".into()))?;
            value.set_sensitive(true);
            request = request.header(*name, value);
        }
        let broke = |cause: reqwest::Error| match () {
            () if cause.is_connect() => unsent(format!("{host} cannot be reached: {}", root_cause(cause))),
            () if cause.is_timeout() => failed(format!("{host} did not answer within {:?}", self.timeout)),
            () => failed(format!("the answer from {host} broke off: {}", root_cause(cause))),
        };
        let (mut response, mut bytes) = (request.send().await.map_err(broke)?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(broke)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > LARGEST_BODY {
                return Err(failed(format!("{host} sent more than {LARGEST_BODY} bytes")));
            }
        }
        let seconds = response.headers().get("retry-after").and_then(|it| it.to_str().ok()?.trim().parse().ok());
        let body = gm_storage::disk::lossy(&bytes);
        Ok(Answer {
            status: response.status().as_u16(),
            retry_after: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            // A local server's key may be a plain word, which answers have too.
            body: self
                .key
                .filter(|key| key.len() >= 20 || !response.status().is_success())
                .map_or(body.clone(), |key| body.replace(key, "****")),
        })
    }
}
