//! Reading and moving the mesh's refs. It runs the `git` program, so the user's credentials apply.

use std::time::Duration;

use gm_actor::Call;
use gm_messages::{Code, Error, Result, text, tree::Oid};
use gm_process::{Finished, Job};

use crate::{Member, MeshActor, state::State};

const STATE: &str = "refs/gm/mesh/state";
const FILE: &str = "mesh.json";
const LARGEST_STATE: usize = 8 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

pub fn walk_ref(walk: &str) -> String {
    format!("refs/gm/mesh/walks/{walk}")
}

pub fn said(finished: &Finished) -> String {
    let lines: Vec<_> = finished.stderr.lines().filter(|line| !line.trim().is_empty()).take(3).collect();
    let said = finished.exit.code().map_or("it did not answer in time".to_owned(), |_| lines.join(" "));
    text::clip(&gm_secrets::redact(&said), 400)
}

fn unreachable(me: &Member, finished: &Finished) -> Error {
    let message = format!("the remote `{}` cannot be used: {}", me.remote, said(finished));
    Error::new(Code::MeshUnreachable, message, "Call again when it is back. No row can be claimed until then.")
}

impl MeshActor {
    pub(crate) fn run_git(&self, arguments: &[&str], stdin: &str, call: &Call) -> Result<Finished> {
        let mut command = gm_process::command("git", &self.project.root);
        command.args(["-c", "user.name=gm", "-c", "user.email=gm@localhost"]).args(arguments).env("LC_ALL", "C");
        Job { stdin: Some(stdin.into()), ..Job::new(command, PATIENCE) }.run(&call.cancel)
    }

    pub(crate) fn git_output(&self, arguments: &[&str], stdin: &str, call: &Call) -> Result<String> {
        let finished = self.run_git(arguments, stdin, call)?;
        let failed = || {
            Error::new(
                Code::GitFailed,
                format!("git {} failed: {}", arguments[0], said(&finished)),
                "Fix that and call again.",
            )
        };
        finished.succeeded().then(|| finished.stdout.trim().to_owned()).ok_or_else(failed)
    }

    pub(crate) fn last_seen(&self) -> Result<(Option<Oid>, State)> {
        let Ok(tip) = self.git.resolve(STATE) else { return Ok((None, State::default())) };
        Ok((Some(tip), State::parse(&self.git.text(self.git.content_at(Some(tip), FILE)?)?)?))
    }

    pub(crate) fn check_online(&self, me: &Member) -> Result<()> {
        match self.git.remote_hosts(&me.remote)?.iter().find(|host| gm_storage::project::is_offline_for(host)) {
            Some(host) => {
                Err(Error::new(Code::MeshUnreachable, format!("GM_OFFLINE keeps gm from asking {host}"), "Unset it."))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn fetch(&self, me: &Member, call: &Call) -> Result<(Option<Oid>, State)> {
        let quietly = ["--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--refmap="];
        let refs = ["--prune", &me.remote, "+refs/gm/mesh/*:refs/gm/mesh/*"];
        let finished = self.run_git(&[&["fetch", "--quiet"][..], &quietly, &refs].concat(), "", call)?;
        if finished.succeeded() { self.last_seen() } else { Err(unreachable(me, &finished)) }
    }

    /// Replaces the state if the remote still has `old`, together with `refs` or not at all. The commit has no
    /// parent, so no history piles up.
    pub(crate) fn swap(
        &self,
        me: &Member,
        old: Option<Oid>,
        state: &State,
        refs: &[String],
        call: &Call,
    ) -> Result<()> {
        let json = serde_json::to_vec(state).map_err(Error::internal)?;
        if json.len() > LARGEST_STATE {
            let message = format!("the mesh's state would pass its limit of {LARGEST_STATE} bytes");
            return Err(Error::new(Code::TooLarge, message, "Have peers read their messages and accept their walks."));
        }
        let tree =
            self.git_output(&["mktree"], &format!("100644 blob {}\t{FILE}\n", self.git.write_blob(&json)?), call)?;
        let commit = self.git_output(&["commit-tree", "--no-gpg-sign", "-m", "gm mesh", &tree], "", call)?;
        let lease = format!("--force-with-lease={STATE}:{}", old.map(|old| old.to_string()).unwrap_or_default());
        let update = format!("{commit}:{STATE}");
        let mut push = vec!["push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", &lease];
        // A hook that runs the tests before each push is for code.
        push.push(if refs.is_empty() { "--no-verify" } else { "--atomic" });
        push.extend([&*me.remote, &update].into_iter().chain(refs.iter().map(String::as_str)));
        let finished = self.run_git(&push, "", call)?;
        let is_beaten =
            ["stale info", "cannot lock ref", "failed to update ref", "incorrect old value", "already exists"];
        match () {
            () if finished.succeeded() => self.git_output(&["update-ref", STATE, &commit], "", call).map(drop),
            () if is_beaten.iter().any(|sign| finished.stderr.contains(sign)) => Err(Error::busy("the mesh")),
            () => Err(unreachable(me, &finished)),
        }
    }
}
