//! Running `git`, with callers' text kept from becoming options or refspecs.

use std::{ffi::OsStr, path::PathBuf, process::Command, time::Duration};

use gm_actor::Call;

use gm_messages::{Code, Error, Result, git::Done, rules::Finish, text};
use gm_process::{Finished, Job};
use gm_storage::lock::Lock;

use crate::{GitActor, index::IndexCopy};

/// Long enough for hooks that run tests.
const PATIENCE: Duration = Duration::from_secs(900);

pub struct Invocation<'a> {
    command: Command,
    name: &'static str,
    stdin: Option<Vec<u8>>,
    call: &'a Call,
}

/// A revision, a range, or the name of a branch or remote.
pub fn word(given: &str) -> Result<&str> {
    let word = given.trim();
    if word.is_empty() || word.starts_with(['-', '+']) || word.contains(char::is_control) {
        return Err(Error::invalid(
            format!("{given:?} is not a branch, commit or remote"),
            "Give a plain name; git's options cannot be passed.",
        ));
    }
    Ok(word)
}

/// As [`word`], for a place where git would read `a:b` or an address as an order to write somewhere.
pub fn name(given: &str) -> Result<&str> {
    let name = word(given)?;
    if name.contains([':', '*', ' ']) || name.starts_with(['/', '.']) {
        return Err(Error::invalid(format!("{given:?} is not the name of a branch or remote"), "Give a plain name."));
    }
    Ok(name)
}

impl GitActor {
    pub(crate) fn run<'a>(&self, name: &'static str, call: &'a Call) -> Invocation<'a> {
        self.run_with(&[], name, call)
    }

    /// Each of `settings`, as `name=value`, overrules the user's.
    pub(crate) fn run_with<'a>(&self, settings: &[&str], name: &'static str, call: &'a Call) -> Invocation<'a> {
        // The guard does not look inside submodules, so no verb changes their files.
        let always = ["core.quotePath=false", "color.ui=false", "submodule.recurse=false"];
        let mut command = gm_process::command("git", &self.project.root);
        command.args(always.iter().chain(settings).flat_map(|setting| ["-c", setting])).args(["--no-pager", name]);
        command.env("GIT_EDITOR", "true").env("GIT_OPTIONAL_LOCKS", "0").env("LC_MESSAGES", "C").env("LANGUAGE", "en");
        Invocation { command, name, stdin: None, call }
    }

    /// Keeps gm's own git verbs, in any process, from running into each other's index lock.
    pub(crate) fn exclusive(&self, call: &Call) -> Result<Lock> {
        self.project.lock("git", "another git verb", PATIENCE, &call.cancel)
    }

    pub(crate) fn relative(&self, paths: &[String]) -> Result<Vec<String>> {
        paths.iter().map(|path| self.project.relative(path)).collect()
    }

    /// Paths from the top level, as pathspecs that match only themselves.
    pub(crate) fn pathspecs(&self, paths: &[String]) -> Result<Vec<String>> {
        Ok(self.relative(paths)?.iter().map(|path| format!(":(top,literal){path}")).collect())
    }

    pub(crate) fn done(&self, output: String) -> Result<Done> {
        let head = self.git.head()?;
        Ok(Done {
            output: text::clip(output.trim(), 4000),
            saved: None,
            branch: head.branch,
            sha: head.commit.map(|commit| commit.to_string()),
        })
    }
}

/// Refuses to go further than the user's own config allows.
pub fn within_ceiling(needed: Finish) -> Result<()> {
    match gm_config::Tiers::user_settings()?.finish.filter(|ceiling| *ceiling < needed) {
        Some(ceiling) => {
            let message = format!("the user's own config sets `finish` to `{ceiling}`, so gm does not {needed}");
            Err(Error::new(Code::FinishCeiling, message, "Leave that step to the user."))
        }
        None => Ok(()),
    }
}

impl Invocation<'_> {
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn flag(self, flag: &str, is_set: bool) -> Self {
        self.args(is_set.then_some(flag))
    }

    pub fn paths(self, pathspecs: &[String]) -> Self {
        self.arg("--").args(pathspecs)
    }

    /// Works on another index than the user's.
    pub fn index(mut self, copy: Option<&IndexCopy>) -> Self {
        self.command.envs(copy.map(|copy| ("GIT_INDEX_FILE", copy.path())));
        self
    }

    pub fn stdin(self, text: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(text.into()), ..self }
    }

    pub fn attempt(self) -> Result<Finished> {
        Job { stdin: self.stdin, ..Job::new(self.command, PATIENCE) }.run(&self.call.cancel)
    }

    fn succeed(self) -> Result<Finished> {
        let (name, finished) = (self.name, self.attempt()?);
        if finished.succeeded() { Ok(finished) } else { Err(failure(name, &finished)) }
    }

    /// Stdout, which is data.
    pub fn output(self) -> Result<String> {
        Ok(self.succeed()?.stdout)
    }

    /// Stdout as fields that each end in NUL, however many there are and whatever their encoding.
    pub fn fields(self) -> Result<Vec<PathBuf>> {
        let job = Job { stdin: self.stdin, ..Job::new(self.command, PATIENCE) };
        let (finished, bytes) = job.run_for_data(&self.call.cancel)?;
        if !finished.succeeded() {
            return Err(failure(self.name, &finished));
        }
        Ok(bytes
            .split(|byte| *byte == 0)
            .filter(|it| !it.is_empty())
            .map(gm_platform::files::path_from_bytes)
            .collect())
    }

    /// All that git said, which is for people.
    pub fn said(self) -> Result<String> {
        self.succeed().map(|finished| said(&finished))
    }
}

fn said(finished: &Finished) -> String {
    let lines = finished
        .stdout
        .lines()
        .chain(finished.stderr.lines())
        .filter(|line| !line.starts_with("hint:") && !line.trim().is_empty());
    gm_secrets::redact(&lines.collect::<Vec<_>>().join("\n"))
}

pub fn failure(name: &str, finished: &Finished) -> Error {
    let said = said(finished);
    let end = &said[said.floor_char_boundary(said.len().saturating_sub(3000))..];
    let (code, hint) = match () {
        () if finished.exit.code().is_none() => {
            (Code::GitFailed, "It ran for 15 minutes and was stopped; it may be waiting for a password.")
        }
        () if said.contains("would be overwritten")
            || said.contains("modified or untracked files")
            || said.contains("not fully merged") =>
        {
            (Code::WouldLoseWork, "Commit or stash that work first. Nothing was changed.")
        }
        () if said.is_empty() => {
            (Code::GitFailed, "It said nothing, so one of the repository's hooks probably refused.")
        }
        () if said.contains("Please tell me who you are") => {
            (Code::GitFailed, "The user must set git's user.name and user.email.")
        }
        () => (Code::GitFailed, "Git's own words say why; fix that and call again."),
    };
    Error::new(code, format!("git {name} failed: {end}"), hint)
}
