//! The one guard around every verb that changes the worktree or the index.
//!
//! Before the verb, it refuses if something that no commit holds is in the way. It also notes all that is uncommitted,
//! and afterwards saves whatever is no longer anywhere.

mod holdings;
mod reach;
mod saving;

use std::path::PathBuf;

use gm_actor::Call;
use gm_messages::{Code, Error, Result, git::Done, text, tree::is_submodule};
use gm_worktree::Operation;

use self::saving::Saving;
pub use self::{holdings::Holdings, reach::Reach};
use crate::GitActor;

/// What a verb is about to do.
pub enum Intent {
    /// Changes the index alone.
    Stage,
    /// Brings in other content, and should leave what is uncommitted as it is.
    Bring(Reach),
    /// Replaces these files or folders, with content from this reach.
    Replace(Vec<String>, Reach),
    /// Takes uncommitted changes away.
    Stash,
    /// Calls a merge off, having put the tracked files in this commit.
    Abort(String),
}

fn would_lose(what: &str, paths: &[PathBuf], hint: &str) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let message = format!("this would {what} {}", text::some_of(paths.iter().map(|path| path.display()), 5));
    Err(Error::new(Code::WouldLoseWork, message, format!("{hint} Nothing was changed.")))
}

pub fn under_way(operation: Operation) -> Error {
    let hint = format!(
        "Resolve any conflicts, `git_add` the files and run `git {operation} --continue`; or call it off with `git {operation} \
         --abort`. If you did not start it, ask the user. Nothing was changed."
    );
    Error::new(Code::Conflict, format!("a `git {operation}` is under way"), hint)
}

impl GitActor {
    /// Runs `verb`, and returns what it did with where anything was saved. A failure names that place too.
    pub(crate) fn guarded<T>(
        &self,
        intent: Intent,
        call: &Call,
        verb: impl FnOnce(&Holdings) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        // Git would drop the operation's record, or mix the two.
        if let (Intent::Bring(_) | Intent::Stash, Some(operation)) = (&intent, self.git.operation()?) {
            return Err(under_way(operation));
        }
        let holdings = match intent {
            Intent::Stage => Holdings::of_index(self, call)?,
            _ => Holdings::of_worktree(self, call)?,
        };
        if let Intent::Bring(reach) | Intent::Replace(_, reach) = &intent {
            would_lose(
                "overwrite files that are in no commit:",
                &holdings.in_the_way(reach),
                "Move them aside first.",
            )?;
            let hidden: Vec<_> = holdings.hidden.iter().filter(|path| reach.touches(path)).cloned().collect();
            let hint = "They are marked assume-unchanged or skip-worktree. Ask the user what is to become of them.";
            would_lose("discard edits that git does not show, in", &hidden, hint)?;
        }
        let mut at_risk = holdings.edited.clone();
        // A stash, an abort and a merge that fails all reset the changed paths, over whatever stands there.
        if !matches!(intent, Intent::Stage) {
            let submodules: Vec<_> =
                holdings.staged.iter().filter(|it| is_submodule(it.before) || is_submodule(it.after)).collect();
            let reach = holdings.changed().filter(|path| submodules.iter().all(|it| it.path != *path));
            at_risk.extend(holdings.in_the_way(&reach.collect()));
        }
        if let Intent::Replace(places, _) = &intent {
            let named = holdings.changed().filter(|path| places.iter().any(|place| path.starts_with(place)));
            let hint = "Put them aside with `git_stash {paths}`, which also restores the files.";
            would_lose("discard uncommitted edits in", &named.collect::<Vec<_>>(), hint)?;
        }
        let elsewhere = if let Intent::Abort(commit) = intent { Some(commit) } else { None };
        let saving = Saving::start(self, &holdings, at_risk, elsewhere)?;
        let outcome = verb(&holdings);
        match (outcome, saving.finish()) {
            (Ok(done), saved) => Ok((done, saved)),
            (Err(error), None) => Err(error),
            (Err(error), Some(saved)) => {
                Err(Error { message: format!("{}. {saved}", error.message), ..error }.with("saved", saved))
            }
        }
    }

    /// As [`Self::guarded`], for a verb that replies with what git said.
    pub(crate) fn guarded_done(
        &self,
        intent: Intent,
        call: &Call,
        verb: impl FnOnce() -> Result<String>,
    ) -> Result<Done> {
        let (said, saved) = self.guarded(intent, call, |_| verb())?;
        let done = self.done(said)?;
        let output = saved.iter().chain([&done.output]).map(String::as_str).collect::<Vec<_>>().join("\n");
        Ok(Done { output, saved, ..done })
    }
}
