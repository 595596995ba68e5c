//! Committing the walk's work, and none of the user's.
//!
//! The commit is put together in a copy of the index. So what the user has staged stays staged and stays out, and a
//! commit that a hook or a secret stops leaves nothing half done.

mod afterwards;
mod refusals;
mod staging;

use std::collections::BTreeSet;

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    gate::FindSecrets,
    git::{Committed, Done, GitAdd, GitCommit},
    rules::Finish,
    text,
    tree::is_record,
    walk::{CurrentWalk, WalkView},
};
use gm_storage::disk;
use gm_worktree::Operation;

pub use self::refusals::unresolved;
use crate::{
    GitActor,
    guard::{Holdings, Intent},
    index::{Difference, IndexCopy},
    program::within_ceiling,
};

const MOST_LISTED: usize = 50;

impl Handle<GitAdd> for GitActor {
    fn handle(&self, GitAdd { paths }: GitAdd, call: &Call) -> Result<Done> {
        if paths.is_empty() {
            return Err(Error::invalid(
                "no path was given",
                "Name the files; `git_commit` with no paths commits the walk's.",
            ));
        }
        let (_only_verb, places) = (self.exclusive(call)?, self.relative(&paths)?);
        let conflicted = self.git.index_entries()?.into_iter().filter(|it| it.is_conflicted).map(|it| it.path);
        let named = conflicted.filter(|path| places.iter().any(|place| path.starts_with(place)));
        let named: BTreeSet<_> = named.map(|path| path.to_string_lossy().into_owned()).collect();
        let has_markers =
            |path: &String| self.git.worktree_text(path).is_some_and(|text| disk::conflict_marker(&text).is_some());
        unresolved(named.into_iter().filter(has_markers).collect())?;
        let add = self.run("add", call).arg("--verbose").paths(&self.pathspecs(&paths)?);
        self.guarded_done(Intent::Stage, call, || add.said())
    }
}

impl Handle<GitCommit> for GitActor {
    fn handle(&self, request: GitCommit, call: &Call) -> Result<Committed> {
        let _only_verb = self.exclusive(call)?;
        let committed = self.commit(&request, call)?;
        if committed.committed {
            return Ok(committed);
        }
        let hint = committed.left_out().unwrap_or_else(|| "`git_status` shows what differs from HEAD.".to_owned());
        Err(Error::new(Code::NothingToCommit, "there is nothing to commit", hint))
    }
}

impl GitActor {
    pub(crate) fn commit(&self, request: &GitCommit, call: &Call) -> Result<Committed> {
        within_ceiling(Finish::Commit)?;
        if request.message.trim().is_empty() {
            return Err(Error::invalid("`message` is empty", "Say what the commit does."));
        }
        let walk = call.ask(CurrentWalk).ok();
        if request.amend {
            self.refuse_amending(walk.as_ref())?;
        }
        let commit = |holdings: &Holdings| self.make_commit(request, walk.as_ref(), holdings, call);
        let (committed, saved) = self.guarded(Intent::Stage, call, commit)?;
        let (status, head) = (self.status(&[], call)?, self.git.head()?.commit);
        let left = [status.staged, status.modified, status.deleted, status.untracked].concat();
        let left: BTreeSet<_> = left.into_iter().filter(|path| !is_record(path)).collect();
        Ok(Committed {
            sha: head.map(|head| head.short()),
            sha_full: head.map(|head| head.to_string()),
            excluded_total: left.len(),
            excluded: left.into_iter().take(MOST_LISTED).collect(),
            saved,
            ..committed
        })
    }

    fn make_commit(
        &self,
        request: &GitCommit,
        walk: Option<&WalkView>,
        holdings: &Holdings,
        call: &Call,
    ) -> Result<Committed> {
        if self.project.git_dir.join("index.lock").exists() {
            let hint = "Wait for it. If none is running, the user can remove that file. Nothing was changed.";
            return Err(Error::new(Code::Busy, "another git command holds index.lock", hint));
        }
        let concludes =
            matches!(self.git.operation()?, Some(Operation::Merge | Operation::CherryPick | Operation::Revert));
        let takes_index = concludes || request.allow_whole_index || request.add_all;
        let (draft, before) = (IndexCopy::of(&self.project.git_dir)?, self.head_or_empty(call)?);
        if !takes_index {
            unresolved(holdings.conflicted())?;
            self.set_entries(Some(&draft), holdings.staged.iter().map(|it| (it.path.as_path(), it.before)), call)?;
        }
        let mut doubtful = Vec::new();
        if request.add_all || !request.paths.is_empty() {
            self.run("add", call).index(Some(&draft)).arg("--all").paths(&self.pathspecs(&request.paths)?).output()?;
        } else if !takes_index {
            let hint = "Name them in `paths`, or pass `allow_whole_index` to commit what is staged.";
            let no_walk = || Error::invalid("no walk is open, so gm cannot tell which changes are yours", hint);
            doubtful = self.stage_walk(walk.ok_or_else(no_walk)?, &draft, call)?;
        }
        if !holdings.conflicted().is_empty() {
            let left = self.run("diff-files", call).index(Some(&draft)).differences(&["--diff-filter=U"])?;
            unresolved(left.iter().map(Difference::name).collect())?;
        }
        let planned = self.staged(Some(&draft), call)?;
        if planned.is_empty() && !(request.allow_empty || request.amend || concludes) {
            return Ok(Committed { doubtful, ..Committed::default() });
        }
        let changes: Vec<_> = planned.iter().map(Difference::change).collect();
        self.refuse_markers(&changes, walk, call)?;
        let secrets = FindSecrets { changes, message: request.message.clone(), ..FindSecrets::default() };
        self.refuse_secrets(secrets, walk, call)?;

        let left_out = self.left_out_of(&draft, call)?;
        (call.progress)("committing");
        let commit = self.run("commit", call).index(Some(&draft)).args(["--file=-", "--cleanup=whitespace"]);
        let commit = commit.flag("--amend", request.amend).flag("--allow-empty", request.allow_empty);
        let said = commit.stdin(request.message.as_str()).said();
        // A commit that was made must be followed through, even if the call is cancelled in its last hook.
        let call = &call.detached();
        if self.head_or_empty(call)? == before {
            said?;
        }
        let made = self.take_back_what_hooks_swept(&before, &planned, &left_out, call)?;
        let whole = if takes_index { vec![String::new()] } else { self.relative(&request.paths)? };
        self.update_index(&made, holdings, &whole, call)?;

        let mut files: Vec<_> = made.iter().map(Difference::name).collect();
        files.sort_by_key(|path| is_record(path));
        let (head, subject) = (self.git.head()?, request.message.lines().next().unwrap_or_default());
        let place = [head.branch, head.commit.map(|it| it.short())].into_iter().flatten().collect::<Vec<_>>().join(" ");
        let summary = format!("[{place}] {subject}; {}", text::count(files.len(), "file"));
        let files_total = files.len();
        files.truncate(MOST_LISTED);
        Ok(Committed { committed: true, summary, files, files_total, doubtful, ..Committed::default() })
    }
}
