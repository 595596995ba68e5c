//! Finding the user's token for one forge, and for no other.

use std::{path::Path, time::Duration};

use gm_messages::{cancel::Cancel, ci::Provider};
use gm_process::Job;

use crate::forge::Location;

const GITHUB: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const GITLAB: [&str; 3] = ["GITLAB_TOKEN", "GITLAB_PRIVATE_TOKEN", "GL_TOKEN"];

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn find(location: &Location, dir: &Path, cancel: &Cancel) -> Option<String> {
    let host = location.api.authority().trim_start_matches("api.");
    let names_it = |name: &str| {
        variable(name)
            .is_some_and(|named| named.rsplit("://").next().is_some_and(|named| named.trim_end_matches('/') == host))
    };
    // A variable says nothing of its host, so it goes only to the public forge or to one that the user named.
    let variables = match location.provider {
        Provider::Github if host == "github.com" => GITHUB.to_vec(),
        Provider::Github if location.is_users_choice || names_it("GH_HOST") => [ENTERPRISE, GITHUB].concat(),
        Provider::Gitlab
            if location.is_users_choice
                || names_it("GITLAB_HOST")
                || (host == "gitlab.com" && variable("GITLAB_HOST").is_none()) =>
        {
            GITLAB.to_vec()
        }
        _ => Vec::new(),
    };
    let ask = |program: &str, arguments: &[&str], stdin: Option<String>| {
        let mut command = gm_process::command(program, dir);
        command.args(arguments).env("GCM_INTERACTIVE", "never").env("GIT_ASKPASS", "").env_remove("SSH_ASKPASS");
        GITHUB.iter().chain(&ENTERPRISE).for_each(|name| _ = command.env_remove(name));
        let finished = Job { stdin: stdin.map(String::into_bytes), ..Job::new(command, Duration::from_secs(10)) }
            .run(cancel)
            .ok()?;
        finished.succeeded().then_some(finished.stdout)
    };
    let from_gh = || {
        (location.provider == Provider::Github)
            .then(|| ask("gh", &["auth", "token", "--hostname", host], None))
            .flatten()
    };
    let from_git = || {
        let answer =
            ask("git", &["credential", "fill"], Some(format!("protocol={}\nhost={host}\n\n", location.api.scheme())))?;
        answer.lines().find_map(|line| line.strip_prefix("password=")).map(str::to_owned)
    };
    variables
        .into_iter()
        .find_map(variable)
        .or_else(from_gh)
        .or_else(from_git)
        .map(|token| token.trim().to_owned())
        .filter(|token| !token.is_empty())
}
