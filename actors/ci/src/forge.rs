//! Which forge holds the project, and what every forge can be asked.

use gm_messages::{
    Code, Error, Result,
    cancel::Cancel,
    ci::{CiAddress, Provider, Run, RunStatus},
};
use reqwest::Url;

use crate::{State, github, gitlab, http::Session};

#[derive(Debug, PartialEq)]
pub struct Location {
    pub provider: Provider,
    /// The API's root.
    pub api: Url,
    pub repo: String,
    /// The user's environment named this API, so the tokens in that environment are meant for it.
    pub is_users_choice: bool,
}

pub struct Job {
    pub id: u64,
    pub name: String,
    pub status: RunStatus,
    pub url: Option<String>,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub number: u64,
    pub name: String,
    pub failed: bool,
    /// To the second, in a form that sorts.
    pub started: String,
}

pub struct Forge<'a> {
    pub session: Session<'a>,
    pub repo: String,
    pub provider: Provider,
}

/// The host and path of a remote's address, in any of git's spellings.
fn split_remote(address: &str) -> Option<(Url, String)> {
    let parsed = match address.split_once(':') {
        Some((host, path)) if !path.starts_with("//") && !host.contains('/') => {
            Url::parse(&format!("ssh://{host}/{path}"))
        }
        _ => Url::parse(address),
    };
    let parsed = parsed.ok()?;
    let port = parsed
        .port()
        .filter(|_| parsed.scheme().starts_with("http"))
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    // `ssh.github.com` and aliases such as `github.com-work` are ways to reach the same forge.
    let host = parsed.host_str()?;
    let real = (parsed.scheme() == "ssh" && !host.contains('.')).then(|| behind_alias(host)).flatten();
    let host = real.as_deref().unwrap_or(host);
    let host = ["github.com", "gitlab.com"]
        .into_iter()
        .find(|known| host.ends_with(&format!(".{known}")) || host.starts_with(&format!("{known}-")))
        .unwrap_or(host);
    let site =
        Url::parse(&format!("{}://{host}{port}", if parsed.scheme() == "http" { "http" } else { "https" })).ok()?;
    Some((site, parsed.path().trim_matches('/').trim_end_matches(".git").to_owned()))
}

/// The host that the user's SSH config gives for a name such as `github-work`. It connects to nothing.
fn behind_alias(alias: &str) -> Option<String> {
    let mut ssh = gm_process::command("ssh", std::path::Path::new("/"));
    ssh.args(["-G", "--", alias]);
    let said = gm_process::Job::new(ssh, std::time::Duration::from_secs(5)).run(&Cancel::default()).ok()?.stdout;
    said.lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_owned)
}

/// `guess` is the provider whose workflow files the project has.
pub fn locate(address: &CiAddress, guess: Option<Provider>) -> Result<Location> {
    let unknown = |what: &str| {
        Error::new(
            Code::ForgeUnreachable,
            format!("gm cannot tell {what}"),
            "Set `ci` in .gm/gm.config.json: {\"provider\": \"github\", \"repo\": \"owner/name\"}.",
        )
    };
    let remote = address.remote_url.as_deref().and_then(split_remote);
    let host = remote.as_ref().and_then(|(site, _)| site.host_str()).unwrap_or_default();
    let by_name = [("github", Provider::Github), ("gitlab", Provider::Gitlab)]
        .into_iter()
        .find(|(name, _)| host.contains(name))
        .map(|(_, provider)| provider);
    let provider =
        address.provider.or(by_name).or(guess).ok_or_else(|| unknown("which forge runs this project's CI"))?;
    let repo = address
        .repo
        .clone()
        .or(remote.as_ref().map(|(_, path)| path.clone()))
        .ok_or_else(|| unknown("the project's name on its forge"))?;
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with("..")
            && part != "."
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    if !repo.split('/').all(is_plain) {
        return Err(unknown(&format!("which project {repo:?} is")));
    }
    let chosen = if provider == Provider::Github { &address.github_api } else { &address.gitlab_api };
    let api = match (chosen, provider, &remote) {
        (Some(api), ..) => api.clone(),
        (None, Provider::Github, Some((site, _))) if host.ends_with(".ghe.com") => {
            site.as_str().replace("://", "://api.")
        }
        (None, Provider::Github, Some((site, _))) if host != "github.com" => format!("{site}api/v3"),
        (None, Provider::Github, _) => "https://api.github.com".to_owned(),
        (None, Provider::Gitlab, remote) => {
            format!("{}api/v4", remote.as_ref().map_or("https://gitlab.com/", |(site, _)| site.as_str()))
        }
    };
    let api = Url::parse(&format!("{}/", api.trim_end_matches('/')))
        .map_err(|_| unknown(&format!("what address {api:?} is")))?;
    Ok(Location { provider, api, repo, is_users_choice: chosen.is_some() })
}

impl State {
    pub(crate) fn forge<'a>(
        &'a self,
        address: &CiAddress,
        guess: Option<Provider>,
        cancel: &'a Cancel,
    ) -> Result<Forge<'a>> {
        // A remote that was added after the walk began could not be pinned.
        let remote_url = address.remote_url.clone().or(self.git.push_remote()?.map(|(_, url)| url));
        let location = locate(&CiAddress { remote_url, ..address.clone() }, guess)?;
        Ok(Forge {
            session: self.web.session(&location, &self.project.root, cancel)?,
            repo: location.repo,
            provider: location.provider,
        })
    }
}

impl Forge<'_> {
    /// The latest attempt of each run for a commit.
    pub fn runs(&self, sha: &str) -> Result<Vec<Run>> {
        if self.provider == Provider::Github { github::runs(self, sha) } else { gitlab::runs(self, sha) }
    }

    pub fn jobs(&self, run: u64) -> Result<Vec<Job>> {
        if self.provider == Provider::Github { github::jobs(self, run) } else { gitlab::jobs(self, run) }
    }

    pub fn log(&self, job: u64) -> Result<String> {
        self.session.text(&if self.provider == Provider::Github {
            github::log_path(self, job)
        } else {
            gitlab::log_path(self, job)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forge_is_found_from_any_spelling_of_the_remote() {
        let cases = [
            ("git@github.com:acme/shop.git", "https://api.github.com/", "acme/shop"),
            ("https://user:pw@github.com/acme/shop", "https://api.github.com/", "acme/shop"),
            ("ssh://git@ssh.github.com:443/acme/shop.git", "https://api.github.com/", "acme/shop"),
            ("ssh://git@github.corp.example:2222/acme/shop.git", "https://github.corp.example/api/v3/", "acme/shop"),
            (
                "https://gitlab.example:8443/group/sub/shop.git/",
                "https://gitlab.example:8443/api/v4/",
                "group/sub/shop",
            ),
        ];
        for (remote, api, repo) in cases {
            let location =
                locate(&CiAddress { remote_url: Some(remote.into()), ..CiAddress::default() }, None).unwrap();
            assert_eq!((location.api.as_str(), location.repo.as_str(), location.is_users_choice), (api, repo, false));
        }
    }

    #[test]
    fn a_projects_config_cannot_steer_a_request_elsewhere() {
        for repo in ["../../user", "a/b?x=1", "//evil.example/a", "a@evil.example/b"] {
            assert!(
                locate(&CiAddress { repo: Some(repo.into()), ..CiAddress::default() }, Some(Provider::Github)).is_err(),
                "{repo}"
            );
        }
    }
}
