//! `git_push` and `git_finalize`: the only verbs by which anything leaves the machine.

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    ci::{AskForge, CiStatus, RunStatus},
    gate::FindSecrets,
    git::{Finalized, GitCommit, GitFinalize, GitPull, GitPush, Pushed},
    rules::Finish,
    text,
    tree::{Freshness, TakeDiff},
    walk::CurrentWalk,
};

use crate::{
    GitActor,
    guard::under_way,
    program::{failure, name, within_ceiling, word},
};

impl Handle<GitPush> for GitActor {
    fn handle(&self, request: GitPush, call: &Call) -> Result<Pushed> {
        let _only_verb = self.exclusive(call)?;
        self.push(&request, call)
    }
}

impl GitActor {
    fn push(&self, request: &GitPush, call: &Call) -> Result<Pushed> {
        if request.force {
            return Err(Error::new(
                Code::WouldLoseWork,
                "gm never forces a push",
                "Merge the remote's commits with `git_pull`, or push to a new branch.",
            ));
        }
        within_ceiling(Finish::Push)?;
        let no_remote = || {
            Error::new(Code::NotFound, "there is no remote to push to", "The user must add one with `git remote add`.")
        };
        let remote = request
            .remote
            .clone()
            .map_or_else(|| Ok::<_, Error>(self.git.push_remote()?.ok_or_else(no_remote)?.0), Ok)?;
        if !self.run("remote", call).output()?.lines().any(|known| known == remote) {
            return Err(Error { message: format!("there is no remote `{remote}`"), ..no_remote() });
        }
        let current = self.git.head()?.branch;
        let detached = || {
            Error::invalid(
                "HEAD is on no branch",
                "Pass `branch`, or make one with `git_checkout {ref, create: true}`.",
            )
        };
        let branch = name(request.branch.as_ref().or(current.as_ref()).ok_or_else(detached)?)?.to_owned();
        let commit = self.git.resolve(word(request.rev.as_deref().unwrap_or("HEAD"))?)?;
        let leaving =
            self.run("rev-list", call).args([&commit.to_string(), "--not", &format!("--remotes={remote}")]).output()?;
        let commits = leaving.lines().filter_map(|id| id.parse().ok()).collect();
        self.refuse_secrets(
            FindSecrets { commits, ..FindSecrets::default() },
            call.ask(CurrentWalk).as_ref().ok(),
            call,
        )?;
        (call.progress)(&format!("pushing to {remote}/{branch}"));
        let is_own_branch = request.rev.is_none() && current.as_ref() == Some(&branch);
        let source = if is_own_branch { "HEAD".to_owned() } else { commit.to_string() };
        let push = self
            .run("push", call)
            // Only the commits above were searched for secrets.
            .args(["--no-follow-tags", "--recurse-submodules=no"])
            .flag("--set-upstream", is_own_branch)
            .args([name(&remote)?, &format!("{source}:refs/heads/{branch}")])
            .attempt()?;
        if push.succeeded() {
            // A clone of one branch keeps no record of the others, and the gates go by that record.
            self.run("update-ref", call)
                .args(["-m", "update by push", &format!("refs/remotes/{remote}/{branch}"), &commit.to_string()])
                .output()?;
            return Ok(Pushed { pushed: true, remote, branch, sha: commit.to_string(), saved: None });
        }
        let has_moved = push.stderr.contains("(fetch first)") || push.stderr.contains("(non-fast-forward)");
        if has_moved && request.recover_remote_moved && is_own_branch {
            let (remote, branch) = (Some(remote), Some(branch));
            let pulled =
                self.pull(&GitPull { remote: remote.clone(), branch: branch.clone(), ..GitPull::default() }, call)?;
            let pushed = self.push(&GitPush { remote, branch, ..GitPush::default() }, call);
            return pushed
                .map(|it| Pushed { saved: pulled.saved.clone(), ..it })
                .map_err(|it| it.with("saved", pulled.saved));
        }
        let error = failure("push", &push);
        Err(if has_moved {
            Error { hint: "The remote has commits that you lack: `git_pull`, then push again.".to_owned(), ..error }
        } else {
            error
        })
    }
}

impl Handle<GitFinalize> for GitActor {
    fn handle(&self, request: GitFinalize, call: &Call) -> Result<Finalized> {
        let view = call.ask(CurrentWalk)?;
        let (walk, rules) = (&view.walk, &view.pinned.rules);
        let mut reply = Finalized {
            next_dispatch: "transition".to_owned(),
            branch: self.git.head()?.branch,
            ..Finalized::default()
        };
        if rules.finish == Finish::Worktree {
            reply.steps.push("`finish` is `worktree`, so the changes stay uncommitted".to_owned());
            return Ok(reply);
        }
        let only_verb = self.exclusive(call)?;
        self.git.operation()?.map_or(Ok(()), |operation| Err(under_way(operation)))?;
        let message = request.message.unwrap_or_else(|| text::clip(walk.task().lines().next().unwrap_or_default(), 72));
        let pushes = rules.finish == Finish::Push && within_ceiling(Finish::Push).is_ok();
        let is_guarded = |branch: &String| {
            let is_default = ["main", "master"].contains(&branch.as_str())
                || self.git.default_branch().is_ok_and(|default| default == *branch);
            is_default && !rules.push_branches.contains(branch)
        };
        if pushes && reply.branch.as_ref().is_none_or(is_guarded) {
            let own = format!("gm/{}", walk.id);
            self.run("switch", call).args(["--no-track", "--create", &own]).said()?;
            reply.steps.push(format!(
                "moved to the branch {own}; only `push_branches` in the user's own config lets gm push a default branch"
            ));
            reply.branch = Some(own);
        }
        let committed = self.commit(&GitCommit { message, paths: request.paths, ..GitCommit::default() }, call)?;
        reply.steps.extend(committed.steps());
        (reply.committed, reply.sha, reply.saved) = (committed.committed, committed.sha_full, committed.saved);
        (reply.files, reply.excluded) = (committed.files, committed.excluded);
        if !pushes {
            return Ok(reply);
        }
        let push = GitPush { recover_remote_moved: request.recover_remote_moved, ..GitPush::default() };
        let pushed = self.push(&push, call).map_err(|error| error.with_reply(&reply))?;
        drop(only_verb);
        reply.steps.push(format!("pushed to {}/{}", pushed.remote, pushed.branch));
        reply.steps.extend(pushed.saved);
        let diff = call.ask(TakeDiff { pinned: view.pinned.clone(), freshness: Freshness::Watched })?;
        let changed = diff.changes.iter().map(|change| change.path.clone()).collect();
        let ci = match request.wait {
            true => call.ask(CiStatus { wait: true, ..CiStatus::default() })?,
            false => call.ask(AskForge {
                address: rules.ci.clone(),
                commit: self.git.resolve(&pushed.sha)?,
                changed,
                keep_watching: true,
            })?,
        };
        reply.steps.push(format!("CI: {}", ci.summary));
        reply.ci_validated_marker_written =
            matches!(ci.run_status, RunStatus::Success | RunStatus::NoApplicableWorkflow);
        let next = match ci.run_status {
            RunStatus::Failure => "ci-log",
            RunStatus::Pending | RunStatus::Unknown => "ci-status",
            _ => "transition",
        };
        Ok(Finalized { pushed: true, sha: Some(pushed.sha), ci: Some(ci), next_dispatch: next.to_owned(), ..reply })
    }
}
