//! The verbs that move HEAD or the worktree. Each refuses, or keeps a copy, where git would discard work.

use gm_actor::{Call, Handle};
use gm_messages::{Code, Error, Result, git::*, rules::Finish, text};

use crate::{
    GitActor,
    program::{Invocation, name, within_ceiling, word},
};

impl GitActor {
    /// Runs something that merges, and names the conflicts if it stops at some.
    fn merging(&self, invocation: Invocation, call: &Call) -> Result<Done> {
        let said = invocation.said();
        match (self.status(&[], call)?.conflicted, said) {
            (conflicts, said) if conflicts.is_empty() => self.done(said?),
            (conflicts, _) => {
                let hint = "Resolve them and `git_add` the files. Then `git_commit` ends a merge or a revert, and `git rebase --continue` a rebase.";
                Err(Error::new(
                    Code::Conflict,
                    format!("there are conflicts in {}", text::some_of(&conflicts, 10)),
                    hint,
                )
                .with("conflicted", true)
                .with("conflicts", conflicts))
            }
        }
    }

    /// Git overwrites an ignored file, such as `.env`, without a word when a commit has one of that name.
    fn refuse_overwriting_ignored(&self, incoming: &str, call: &Call) -> Result<()> {
        let (theirs, ours) =
            (self.git.files(Some(self.git.resolve(incoming)?))?, self.git.files(self.git.head()?.commit)?);
        let in_the_way: String = theirs
            .keys()
            .filter(|path| !ours.contains_key(*path) && self.project.root.join(path).is_file())
            .map(|path| format!("{path}\0"))
            .collect();
        let ignored = self.run("check-ignore", call).args(["-z", "--stdin"]).stdin(in_the_way).attempt()?.stdout;
        let message =
            format!("this would overwrite git-ignored files: {}", text::some_of(ignored.split_terminator('\0'), 5));
        if ignored.is_empty() {
            Ok(())
        } else {
            Err(Error::new(Code::WouldLoseWork, message, "Move them aside first. Nothing was changed."))
        }
    }

    pub(crate) fn pull(&self, request: &GitPull, call: &Call) -> Result<Done> {
        let remote = request.remote.clone().or(self
            .git
            .push_remote()?
            .map(|(name, _)| name)
            .filter(|_| request.branch.is_some()));
        let branch = request.branch.clone().or(self.git.head()?.branch.filter(|_| remote.is_some()));
        let source = remote.iter().chain(&branch).map(|given| name(given)).collect::<Result<Vec<_>>>()?;
        (call.progress)("fetching");
        self.run("fetch", call).args(&source).said()?;
        self.refuse_overwriting_ignored(if source.is_empty() { "@{upstream}" } else { "FETCH_HEAD" }, call)?;
        let pull = self
            .run("pull", call)
            .arg(if request.rebase { "--rebase" } else { "--no-rebase" })
            .flag("--ff-only", request.ff_only);
        self.merging(pull.arg(if request.autostash { "--autostash" } else { "--no-autostash" }).args(source), call)
    }

    /// Keeps the tracked files as they stand in a commit that no branch has, and returns the ref to it.
    fn save_worktree(&self, call: &Call) -> Result<String> {
        let scratch = tempfile::tempdir_in(&self.project.git_dir)
            .map_err(|cause| Error::io("write in the git directory", &cause))?;
        let index = scratch.path().join("index");
        std::fs::copy(self.project.git_dir.join("index"), &index)
            .map_err(|cause| Error::io("copy the index", &cause))?;
        self.run("add", call).index(Some(&index)).arg("--update").output()?;
        let tree = self.run("write-tree", call).index(Some(&index)).output()?;
        let commit = self
            .run("commit-tree", call)
            .args([tree.trim(), "--no-gpg-sign", "-p", "HEAD", "-m", "The worktree before a merge was called off"])
            .output()?;
        let saved = format!("refs/gm/saved/{}", gm_storage::random_suffix());
        self.run("update-ref", call).args([&saved, commit.trim()]).output().map(|_| saved)
    }
}

impl Handle<GitPull> for GitActor {
    fn handle(&self, request: GitPull, call: &Call) -> Result<Done> {
        let _only_verb = self.exclusive(call)?;
        self.pull(&request, call)
    }
}

impl Handle<GitBranch> for GitActor {
    fn handle(&self, request: GitBranch, call: &Call) -> Result<Branches> {
        request.create.iter().try_for_each(|branch| self.run("branch", call).arg(name(branch)?).said().map(drop))?;
        request
            .delete
            .iter()
            .try_for_each(|branch| self.run("branch", call).args(["--delete", name(branch)?]).said().map(drop))?;
        let listed = self
            .run("for-each-ref", call)
            .args(["--format=%(refname:short)", "refs/heads"])
            .flag("refs/remotes", request.all)
            .output()?;
        Ok(Branches { current: self.git.head()?.branch, branches: listed.lines().map(str::to_owned).collect() })
    }
}

impl Handle<GitCheckout> for GitActor {
    fn handle(&self, request: GitCheckout, call: &Call) -> Result<Done> {
        let _only_verb = self.exclusive(call)?;
        let checkout = self.run("checkout", call);
        if request.paths.is_empty() {
            let target =
                request.target.ok_or_else(|| Error::invalid("there is nothing to check out", "Pass `ref`."))?;
            // With `--` after it, a name that is a file and no branch is an error, not an order to discard its edits.
            return self.done(
                checkout.arg("--no-overwrite-ignore").flag("-b", request.create).args([word(&target)?, "--"]).said()?,
            );
        }
        let (pathspecs, source) = (self.pathspecs(&request.paths)?, word(request.target.as_deref().unwrap_or("HEAD"))?);
        let status = self.status(&pathspecs, call)?;
        let edited = [status.staged, status.modified, status.untracked, status.conflicted].concat();
        if !edited.is_empty() {
            let message = format!("this would discard uncommitted edits in {}", text::some_of(edited, 5));
            return Err(Error::new(
                Code::WouldLoseWork,
                message,
                "Put them aside with `git_stash {paths}`, which also restores the files.",
            ));
        }
        self.refuse_overwriting_ignored(source, call)?;
        self.done(checkout.arg(source).paths(&pathspecs).said()?)
    }
}

impl Handle<GitStash> for GitActor {
    fn handle(&self, request: GitStash, call: &Call) -> Result<Done> {
        let _only_verb = self.exclusive(call)?;
        let stash = self.run("stash", call);
        match request.action.unwrap_or_default() {
            StashAction::List => self.done(stash.arg("list").said()?),
            StashAction::Pop => {
                let entry = request.entry.as_deref().map(word).transpose()?;
                let popped = self.merging(stash.args(["pop", "--index", "--quiet"]).args(entry), call);
                match popped {
                    // What was staged cannot be staged again, so the stash, which still has it, is kept.
                    Err(error) if error.message.contains("without --index") => {
                        self.merging(self.run("stash", call).arg("apply").args(entry), call)
                    }
                    popped => popped,
                }
            }
            StashAction::Push => {
                // Rows stay: gm would restore them, and then the stash could not be popped.
                let mut pathspecs = self.pathspecs(&request.paths)?;
                let status = self.status(&pathspecs, call)?;
                let untracked = if request.include_untracked == Some(false) { Vec::new() } else { status.untracked };
                let changed = [status.staged, status.modified, status.deleted, untracked].concat();
                if changed.iter().all(|path| gm_messages::tree::is_record(path)) {
                    return self.done("There is nothing to stash.".to_owned());
                }
                pathspecs.extend(
                    changed
                        .iter()
                        .filter(|path| gm_messages::tree::is_record(path))
                        .map(|path| format!(":(top,literal,exclude){path}")),
                );
                let push = stash.arg("push").flag("--include-untracked", request.include_untracked != Some(false));
                self.done(
                    push.args(request.message.map(|message| format!("--message={message}")))
                        .paths(&pathspecs)
                        .said()?,
                )
            }
        }
    }
}

impl Handle<GitMerge> for GitActor {
    fn handle(&self, request: GitMerge, call: &Call) -> Result<Done> {
        let _only_verb = self.exclusive(call)?;
        if request.abort {
            self.git
                .resolve("MERGE_HEAD")
                .map_err(|_| Error::invalid("no merge is under way", "`git_status` shows where things stand."))?;
            let saved = self.save_worktree(call)?;
            self.run("merge", call).arg("--abort").said()?;
            return self.done(format!("The merge was called off. The files as they stood are in {saved}."));
        }
        within_ceiling(Finish::Commit)?;
        let source = request.source.ok_or_else(|| Error::invalid("there is nothing to merge", "Pass `ref`."))?;
        self.refuse_overwriting_ignored(word(&source)?, call)?;
        let merge = self.run("merge", call).args(["--no-edit", "--no-autostash"]).flag("--ff-only", request.ff_only);
        self.merging(
            merge.args(request.message.map(|message| format!("--message={message}"))).arg(word(&source)?),
            call,
        )
    }
}

impl Handle<GitRevert> for GitActor {
    fn handle(&self, GitRevert { commit }: GitRevert, call: &Call) -> Result<Done> {
        within_ceiling(Finish::Commit)?;
        let _only_verb = self.exclusive(call)?;
        let commit = self.git.resolve(word(&commit)?)?;
        self.refuse_overwriting_ignored(&format!("{commit}^"), call)?;
        self.merging(self.run("revert", call).args(["--no-edit", &commit.to_string()]), call)
    }
}

impl Handle<GitWorktree> for GitActor {
    fn handle(&self, request: GitWorktree, call: &Call) -> Result<Done> {
        let path = || {
            request
                .path
                .as_ref()
                .map(|path| self.project.root.join(path))
                .ok_or_else(|| Error::invalid("no folder was named", "Pass `path`, such as `../task`."))
        };
        let worktree = self.run("worktree", call);
        let said = match (request.action.unwrap_or_default(), request.target.as_deref().map(word).transpose()?) {
            (WorktreeAction::List, _) => worktree.arg("list"),
            (WorktreeAction::Add, Some(branch)) if request.create => worktree.args(["add", "-b", branch]).arg(path()?),
            (WorktreeAction::Add, target) => worktree.arg("add").arg(path()?).args(target),
            (WorktreeAction::Remove, _) => {
                // Git would delete ignored files with it, and gm's record of a walk there.
                let inside = |name| Ok::<_, Error>(self.run(name, call).inside(&path()?));
                if inside("for-each-ref")?.args(["--count=1", "--contains", "HEAD"]).output()?.is_empty() {
                    return Err(Error::new(
                        Code::WouldLoseWork,
                        "that worktree has commits that are on no branch",
                        "Make a branch there first.",
                    ));
                }
                let held = inside("status")?.args(["--porcelain", "--ignored"]).output()?;
                if !held.is_empty() {
                    let message = format!(
                        "that worktree holds files that are in no commit: {}",
                        text::some_of(held.lines().filter_map(|line| line.get(3..)), 5)
                    );
                    return Err(Error::new(
                        Code::WouldLoseWork,
                        message,
                        "Commit or delete them first. Nothing was changed.",
                    ));
                }
                worktree.arg("remove").arg(path()?)
            }
        };
        self.done(said.said()?)
    }
}
