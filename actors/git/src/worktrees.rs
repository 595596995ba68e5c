//! `git_worktree`.

use std::{path::Path, sync::Arc};

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_messages::{
    Code, Error, Result,
    git::{Done, GitWorktree, WorktreeAction},
    text,
    tree::is_submodule,
};

use crate::{
    GitActor,
    guard::{Holdings, under_way},
    program::word,
};

impl Handle<GitWorktree> for GitActor {
    fn handle(&self, request: GitWorktree, call: &Call) -> Result<Done> {
        let no_folder = || Error::invalid("no folder was named", "Pass `path`, such as `../task`.");
        let path = || request.path.as_ref().map(|path| self.project.root.join(path)).ok_or_else(no_folder);
        let worktree = self.run("worktree", call);
        let command = match (request.action.unwrap_or_default(), request.target.as_deref().map(word).transpose()?) {
            (WorktreeAction::List, _) => worktree.arg("list"),
            (WorktreeAction::Add, Some(branch)) if request.create => worktree.args(["add", "-b", branch]).arg(path()?),
            (WorktreeAction::Add, target) => worktree.arg("add").arg(path()?).args(target),
            (WorktreeAction::Remove, _) => worktree.arg("remove").arg(holding_nothing(&path()?, call)?),
        };
        self.done(command.said()?)
    }
}

/// Git would delete a worktree's ignored files with it, and whatever it has been told to overlook.
fn holding_nothing<'a>(path: &'a Path, call: &Call) -> Result<&'a Path> {
    let there = GitActor::start(Arc::new(gm_worktree::locate(path)?), Lifetime::OneShot);
    there.git.operation()?.map_or(Ok(()), |operation| Err(under_way(operation)))?;
    let branches = there.run("for-each-ref", call).args(["--count=1", "--contains", "HEAD"]);
    if branches.args(["refs/heads", "refs/tags", "refs/remotes"]).output()?.is_empty() {
        let message = "that worktree has commits that are on no branch";
        return Err(Error::new(Code::WouldLoseWork, message, "Make a branch there first."));
    }
    let mut held: Vec<_> = Holdings::of_worktree(&there, call)?.changed().collect();
    held.extend(there.run("ls-files", call).args(["-z", "--others", "--directory", "--no-empty-directory"]).fields()?);
    // Git lists nothing inside the folder of a submodule that is not checked out.
    let is_filled = |dir: &Path| there.project.root.join(dir).read_dir().is_ok_and(|mut it| it.next().is_some());
    let submodules = there.git.index_entries()?.into_iter().filter(|entry| is_submodule(entry.content));
    held.extend(submodules.map(|entry| entry.path).filter(|dir| is_filled(dir)));
    if held.is_empty() {
        return Ok(path);
    }
    let names = text::some_of(held.iter().map(|path| path.display()), 5);
    let message = format!("that worktree holds files that are in no commit: {names}");
    Err(Error::new(Code::WouldLoseWork, message, "Commit or delete them first. Nothing was changed."))
}
