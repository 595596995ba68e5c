//! Committing the walk's work, and none of the user's.
//!
//! The commit is put together in a copy of the index. So what the user has staged stays staged and stays out, and a
//! commit that a hook or a secret stops leaves nothing half done.

use std::path::Path;

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    gate::{Basis, FindSecrets, GateReport, GateStatus},
    git::{Committed, Done, GitAdd, GitCommit},
    rules::Finish,
    text,
    tree::{Change, Content, FileKind, Freshness, TakeDiff, is_record},
    walk::{CurrentWalk, WalkView},
};
use gm_storage::stamp::Stamp;
use gm_worktree::share::{self, Uncommitted};

use crate::{GitActor, program::within_ceiling};

const SECRETS_GATE: &str = "no-secrets-in-diff";

fn nul_separated<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("{}\0", item.as_ref())).collect()
}

impl Handle<GitAdd> for GitActor {
    fn handle(&self, GitAdd { paths }: GitAdd, call: &Call) -> Result<Done> {
        if paths.is_empty() {
            return Err(Error::invalid(
                "no path was given",
                "Name the files; `git_commit` with no paths commits the walk's.",
            ));
        }
        let _only_verb = self.exclusive(call)?;
        self.done(self.run("add", call).arg("--verbose").paths(&self.pathspecs(&paths)?).said()?)
    }
}

impl Handle<GitCommit> for GitActor {
    fn handle(&self, request: GitCommit, call: &Call) -> Result<Committed> {
        let _only_verb = self.exclusive(call)?;
        let committed = self.commit(&request, call)?;
        let nothing = || {
            Error::new(
                Code::NothingToCommit,
                "there is nothing to commit",
                "`git_status` shows what differs from HEAD.",
            )
        };
        committed.committed.then_some(committed).ok_or_else(nothing)
    }
}

impl GitActor {
    pub(crate) fn commit(&self, request: &GitCommit, call: &Call) -> Result<Committed> {
        within_ceiling(Finish::Commit)?;
        if request.message.trim().is_empty() {
            return Err(Error::invalid("`message` is empty", "Say what the commit does."));
        }
        let head = self.git.head()?;
        if request.amend
            && head
                .commit
                .map(|head| self.git.remote_branches_with(head))
                .transpose()?
                .is_some_and(|branches| !branches.is_empty())
        {
            return Err(Error::new(
                Code::WouldLoseWork,
                "the last commit is pushed, so it cannot be amended",
                "Make a new commit.",
            ));
        }
        let walk = call.ask(CurrentWalk);
        if request.amend && walk.as_ref().is_ok_and(|walk| walk.walk.base == head.commit) {
            return Err(Error::new(
                Code::WouldLoseWork,
                "the last commit is from before the walk, so it is not yours to amend",
                "Make a new commit.",
            ));
        }
        let is_merging = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"]
            .iter()
            .any(|name| self.project.git_dir.join(name).exists());
        let keeps_staged = is_merging || request.allow_whole_index || request.add_all;
        let scratch = tempfile::tempdir_in(&self.project.git_dir)
            .map_err(|cause| Error::io("write in the git directory", &cause))?;
        let index = scratch.path().join("index");
        std::fs::copy(self.project.git_dir.join("index"), &index).ok();
        let git = |name| self.run(name, call).index(Some(&index));
        // Reading the whole tree again is slow, and needless if nothing is staged.
        let is_as_committed = || {
            let compare =
                git("diff").args(["--cached", "--quiet", "--ita-visible-in-index", "--ignore-submodules=none"]);
            compare.args(["--no-ext-diff", "--no-textconv"]).attempt().is_ok_and(|it| it.succeeded())
        };
        if !keeps_staged && !is_as_committed() {
            git("read-tree")
                .args(if head.commit.is_some() { ["--reset", "HEAD"].as_slice() } else { &["--empty"] })
                .output()?;
        }
        match &walk {
            _ if request.add_all || !request.paths.is_empty() => {
                git("add").arg("--all").paths(&self.pathspecs(&request.paths)?).output().map(drop)?
            }
            _ if keeps_staged => {}
            Ok(walk) => self.stage_walk(walk, &index, call)?,
            Err(_) => {
                return Err(Error::invalid(
                    "no walk is open, so gm cannot tell which changes are yours",
                    "Name them in `paths`, or pass `allow_whole_index` to commit what is staged.",
                ));
            }
        }
        let staged = self.staged(&index, call)?;
        if staged.is_empty() && !(request.allow_empty || request.amend || is_merging) {
            return self.outcome(false, String::new(), call);
        }
        let paths = nul_separated(staged.iter().map(|change| format!(":(top,literal){}", change.path)));
        self.refuse_secrets(
            FindSecrets { changes: staged, message: request.message.clone(), ..FindSecrets::default() },
            walk.as_ref().ok(),
            call,
        )?;
        (call.progress)("committing");
        let commit = git("commit")
            .args(["--file=-", "--cleanup=whitespace"])
            .flag("--amend", request.amend)
            .flag("--allow-empty", request.allow_empty);
        let summary = commit.stdin(request.message.as_str()).said()?;
        if !paths.is_empty() {
            self.run("reset", call)
                .args(["--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"])
                .stdin(paths)
                .output()?;
        }
        self.outcome(true, summary.lines().take(2).map(str::trim).collect::<Vec<_>>().join("; "), call)
    }

    fn outcome(&self, committed: bool, summary: String, call: &Call) -> Result<Committed> {
        let (status, head) = (self.status(&[], call)?, self.git.head()?.commit);
        let left: std::collections::BTreeSet<_> =
            [status.staged, status.modified, status.deleted, status.untracked].concat().into_iter().collect();
        let excluded = left.into_iter().filter(|path| !is_record(path)).take(50).collect();
        Ok(Committed {
            committed,
            sha: head.map(|head| head.short()),
            sha_full: head.map(|head| head.to_string()),
            summary,
            excluded,
        })
    }

    fn stage_walk(&self, walk: &WalkView, index: &Path, call: &Call) -> Result<()> {
        let diff = call.ask(TakeDiff { pinned: walk.pinned.clone(), freshness: Freshness::Scanned })?;
        // A file of the user's that was ignored, or had another name, looks new. It is committed only if named.
        let tracked: std::collections::HashSet<_> = diff.head_files.values().map(|content| content.id).collect();
        let was_there_before = |path: &str| {
            let is_new = !diff.head_files.contains_key(path)
                && diff.picture.files.get(path).is_some_and(|now| !tracked.contains(&now.id));
            let written = Stamp::at(&self.project.root.join(path))
                .map(|stamp| stamp.modified.0 * 1000 + i64::from(stamp.modified.1 / 1_000_000));
            is_new && written.is_some_and(|written| written + 20 < walk.pinned.origin.at as i64)
        };
        let (mut whole, mut parts, mut entangled) = (Vec::new(), String::new(), Vec::new());
        for path in diff.uncommitted.iter().map(String::as_str) {
            match share::uncommitted(&self.git, &walk.pinned.origin, &diff, path)? {
                Uncommitted::Nothing => {}
                Uncommitted::Whole if was_there_before(path) => {}
                Uncommitted::Whole => whole.push(path),
                Uncommitted::Part(part) => {
                    self.git.share_blob(part.id)?;
                    parts += &format!("{} {}\t{path}\0", part.kind.mode(), part.id)
                }
                Uncommitted::Entangled => entangled.push(path),
            }
        }
        if !entangled.is_empty() {
            let message = format!(
                "the walk's edits cannot be told apart from uncommitted ones of the user's in {}",
                text::some_of(&entangled, 5)
            );
            return Err(Error::new(
                Code::NeedsPerson,
                message,
                "Ask the user. If they agree, name those files in `paths` to commit them whole.",
            ));
        }
        let records = || walk.plan.iter().map(|counted| counted.path.as_str());
        let ignored =
            self.run("check-ignore", call).args(["-z", "--stdin"]).stdin(nul_separated(records())).attempt()?.stdout;
        let ignored: std::collections::HashSet<_> = ignored.split('\0').collect();
        whole.extend(records().filter(|path| !ignored.contains(path) && self.project.root.join(path).is_file()));
        let update =
            || self.run("update-index", call).index(Some(index)).args(["--add", "--remove", "--replace", "-z"]);
        update().arg("--stdin").stdin(nul_separated(whole)).output()?;
        update().arg("--index-info").stdin(parts).output().map(drop)
    }

    fn staged(&self, index: &Path, call: &Call) -> Result<Vec<Change>> {
        let raw = self
            .run("diff", call)
            .index(Some(index))
            .args(["--cached", "--raw", "-z", "--no-abbrev", "--no-renames"])
            .output()?;
        let fields: Vec<_> = raw.split('\0').collect();
        let change = |entry: &[&str]| {
            let sides: Vec<_> = entry[0].trim_start_matches(':').split(' ').collect();
            let content = |mode: usize, id: usize| {
                Some(Content { id: sides.get(id)?.parse().ok()?, kind: FileKind::File })
                    .filter(|_| sides[mode].starts_with("10"))
            };
            Change { path: entry[1].to_owned(), before: content(0, 2), after: content(1, 3) }
        };
        Ok(fields.chunks_exact(2).map(change).collect())
    }

    pub(crate) fn refuse_secrets(&self, request: FindSecrets, walk: Option<&WalkView>, call: &Call) -> Result<()> {
        if walk.is_some_and(|walk| walk.pinned.rules.gates_off.iter().any(|name| name == SECRETS_GATE)) {
            return Ok(());
        }
        let mut findings = call.ask(request)?;
        findings
            .retain(|finding| !walk.is_some_and(|walk| walk.waivers.iter().any(|waiver| waiver.finding == finding.id)));
        let Some(first) = findings.first().map(ToString::to_string) else { return Ok(()) };
        let hint = "Take it out and read it from the environment. If it is no secret, call `walk-block {reason}` so that a person can say so.";
        let report = GateReport {
            name: SECRETS_GATE.to_owned(),
            status: GateStatus::Fail,
            basis: Basis::Proved,
            findings,
            hint: hint.to_owned(),
        };
        Err(Error::new(Code::SecretRefused, format!("this would publish a secret: {}", first.trim()), hint)
            .with("gates", [report]))
    }
}
