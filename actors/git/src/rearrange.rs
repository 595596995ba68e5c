//! The verbs that move HEAD or the worktree, each through the guard.

use std::collections::BTreeSet;

use gm_actor::{Call, Handle};
use gm_messages::{Error, Result, git::*, rules::Finish, tree::is_record};
use gm_worktree::Operation;

use crate::{
    GitActor,
    commit::unresolved,
    guard::{Intent, Reach},
    index::IndexCopy,
    program::{Invocation, name, within_ceiling, word},
};

const WITH_A_STASH: &str = "The conflicts are with uncommitted edits that were put back from a stash, which still has \
    them. Resolve them and `git_add` the files; there is no merge to end or call off.";

impl GitActor {
    /// Runs something that merges, and names the conflicts if it stops at some.
    fn merging(&self, invocation: Invocation, call: &Call) -> Result<String> {
        let said = invocation.said();
        match (unresolved(self.status(&[], call)?.conflicted), self.git.operation()?) {
            (Err(error), None) => Err(Error { hint: WITH_A_STASH.to_owned(), ..error }),
            (outcome, _) => outcome.and(said),
        }
    }

    pub(crate) fn pull(&self, request: &GitPull, call: &Call) -> Result<Done> {
        let usual_remote = self.git.push_remote()?.map(|(name, _)| name).filter(|_| request.branch.is_some());
        let remote = request.remote.clone().or(usual_remote);
        let branch = request.branch.clone().or(self.git.head()?.branch.filter(|_| remote.is_some()));
        let source = remote.iter().chain(&branch).map(|given| name(given)).collect::<Result<Vec<_>>>()?;
        (call.progress)("fetching");
        self.run("fetch", call).args(&source).said()?;
        let theirs = self.git.resolve(if source.is_empty() { "@{upstream}" } else { "FETCH_HEAD" })?.to_string();
        let reach = if request.rebase {
            self.reach_of_rebase(&theirs, call)?
        } else {
            self.reach_of_merge(None, &theirs, call)?
        };
        let pull = self
            .run("pull", call)
            .arg(if request.rebase { "--rebase" } else { "--no-rebase" })
            .flag("--ff-only", request.ff_only)
            .arg(if request.autostash { "--autostash" } else { "--no-autostash" });
        self.guarded_done(Intent::Bring(reach), call, || self.merging(pull.args(source), call))
    }

    /// Keeps the tracked files as they stand in a commit that no branch has, and returns the ref to it.
    fn save_worktree(&self, call: &Call) -> Result<String> {
        let copy = IndexCopy::of(&self.project.git_dir)?;
        self.run("add", call).index(Some(&copy)).arg("--update").output()?;
        let tree = self.run("write-tree", call).index(Some(&copy)).output()?;
        let commit = self
            .run("commit-tree", call)
            .args([tree.trim(), "--no-gpg-sign", "-p", "HEAD", "-m", "The worktree before a merge was called off"])
            .output()?;
        let saved = format!("refs/gm/saved/{}", gm_storage::random_suffix());
        self.run("update-ref", call).args([&saved, commit.trim()]).output().map(|_| saved)
    }

    fn stash(&self, request: GitStash, call: &Call) -> Result<Done> {
        let mut pathspecs = self.pathspecs(&request.paths)?;
        let (status, with_untracked) = (self.status(&pathspecs, call)?, request.include_untracked != Some(false));
        let untracked = if with_untracked { status.untracked } else { Vec::new() };
        unresolved(status.conflicted)?;
        let changed = [status.staged, status.modified, status.deleted, untracked].concat();
        let (records, others): (Vec<_>, Vec<_>) = changed.iter().partition(|path| is_record(path));
        if others.is_empty() {
            return self.done("There is nothing to stash.".to_owned());
        }
        // Rows stay: gm would restore them, and then the stash could not be popped.
        let folder = |path: &&String| path.split('/').take(2).collect::<Vec<_>>().join("/");
        let folders: BTreeSet<_> = records.iter().map(folder).collect();
        pathspecs.extend(folders.iter().map(|folder| format!(":(top,literal,exclude){folder}")));
        let push = self.run("stash", call).arg("push").flag("--include-untracked", with_untracked);
        let push = push.args(request.message.map(|message| format!("--message={message}"))).paths(&pathspecs);
        self.guarded_done(Intent::Stash, call, || push.said())
    }

    fn pop(&self, entry: Option<&str>, call: &Call) -> Result<Done> {
        let stash = |action: &[&str]| self.merging(self.run("stash", call).args(action).args(entry), call);
        let pop = || match stash(&["pop", "--index", "--quiet"]) {
            // What was staged cannot be staged again, so the stash, which still has it, is kept.
            Err(error) if error.message.contains("without --index") => stash(&["apply"]),
            popped => popped,
        };
        self.guarded_done(Intent::Bring(self.reach_of_stash(entry.unwrap_or("refs/stash"), call)?), call, pop)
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
            let target = word(&target)?;
            let reach = if request.create { Reach::default() } else { self.reach_of_checkout(target, call)? };
            // With `--` after it, a name that is a file and no branch is an error, not an order to discard its edits.
            let checkout = checkout.arg("--no-overwrite-ignore").flag("-b", request.create).args([target, "--"]);
            return self.guarded_done(Intent::Bring(reach), call, || checkout.said());
        }
        let source = self.git.resolve(word(request.target.as_deref().unwrap_or("HEAD"))?)?.to_string();
        let places = self.relative(&request.paths)?;
        let files = self.run("diff-tree", call).differences(&[&self.empty_tree(call)?, &source])?;
        let reach = Reach::of(files.into_iter().filter(|it| places.iter().any(|place| it.path.starts_with(place))));
        let checkout = checkout.arg(source).paths(&self.pathspecs(&request.paths)?);
        self.guarded_done(Intent::Replace(places, reach), call, || checkout.said())
    }
}

impl Handle<GitStash> for GitActor {
    fn handle(&self, request: GitStash, call: &Call) -> Result<Done> {
        let _only_verb = self.exclusive(call)?;
        match request.action.unwrap_or_default() {
            StashAction::List => self.done(self.run("stash", call).arg("list").said()?),
            StashAction::Pop => self.pop(request.entry.as_deref().map(word).transpose()?, call),
            StashAction::Push => self.stash(request, call),
        }
    }
}

impl Handle<GitMerge> for GitActor {
    fn handle(&self, request: GitMerge, call: &Call) -> Result<Done> {
        let _only_verb = self.exclusive(call)?;
        if request.abort {
            if self.git.operation()? != Some(Operation::Merge) {
                return Err(Error::invalid("no merge is under way", "`git_status` shows where things stand."));
            }
            let saved = self.save_worktree(call)?;
            let said = format!("The merge was called off. The files as they stood are in {saved}.");
            let abort = || self.run("merge", call).arg("--abort").said().map(|_| said);
            return self.guarded_done(Intent::Abort(saved), call, abort);
        }
        within_ceiling(Finish::Commit)?;
        let source = request.source.ok_or_else(|| Error::invalid("there is nothing to merge", "Pass `ref`."))?;
        let reach = self.reach_of_merge(None, &self.git.resolve(word(&source)?)?.to_string(), call)?;
        let merge = self.run("merge", call).args(["--no-edit", "--no-autostash"]).flag("--ff-only", request.ff_only);
        let merge = merge.args(request.message.map(|message| format!("--message={message}"))).arg(word(&source)?);
        self.guarded_done(Intent::Bring(reach), call, || self.merging(merge, call))
    }
}

impl Handle<GitRevert> for GitActor {
    fn handle(&self, GitRevert { commit }: GitRevert, call: &Call) -> Result<Done> {
        within_ceiling(Finish::Commit)?;
        let _only_verb = self.exclusive(call)?;
        let commit = self.git.resolve(word(&commit)?)?.to_string();
        let parent = self.git.resolve(&format!("{commit}^"))?.to_string();
        let (reach, revert) = (self.reach_of_merge(Some(&commit), &parent, call)?, self.run("revert", call));
        self.guarded_done(Intent::Bring(reach), call, || self.merging(revert.args(["--no-edit", &commit]), call))
    }
}
