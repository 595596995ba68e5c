//! Refs and objects, read through gix.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use gix::{ObjectId, Repository, bstr::ByteSlice, objs::tree::EntryKind};
use gm_messages::{
    Code, Error, Result,
    tree::{Change, Content, FileKind, Files, Head, Oid, is_record},
};
use gm_storage::{Project, disk, stamp::Stamp};
use parking_lot::Mutex;

use crate::Baseline;

const FETCH_LIMIT: std::time::Duration = std::time::Duration::from_secs(120);

/// Finds the worktree that holds `dir`.
pub fn locate(dir: &Path) -> Result<Project> {
    let missing = |fault: &str| {
        let hint = "Pass `cwd` with a directory inside the project, or run `git init` there.";
        Error::new(Code::NoRepository, format!("{} {fault}", dir.display()), hint)
    };
    let real = dir.canonicalize().map_err(|_| missing("does not exist"))?;
    let (found, _) = gix::discover::upwards(&real).map_err(|_| missing("is not in a git repository"))?;
    let (git_dir, Some(root)) = found.into_repository_and_work_tree_directories() else {
        return Err(missing("is in a bare repository, which has no worktree"));
    };
    let real =
        |path: PathBuf| path.canonicalize().map_err(|cause| Error::io(format_args!("open {}", path.display()), &cause));
    Ok(Project::new(real(root)?, real(git_dir)?))
}

pub(crate) fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(
        Code::GitFailed,
        format!("cannot read the repository: {cause:#}"),
        "Check it with `git status` and `git fsck`.",
    )
}

/// A repository, opened on first use and again when its config changes.
pub struct Git {
    pub(crate) root: PathBuf,
    opened: Mutex<Option<(Option<Stamp>, gix::ThreadSafeRepository)>>,
    trees: Mutex<Vec<(Oid, Arc<Files>)>>,
    pub(crate) last_baseline: Mutex<Option<Arc<Baseline>>>,
    pub(crate) answers: Mutex<crate::refs::Answers>,
}

const TREES_KEPT: usize = 3;

impl Git {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            opened: Mutex::default(),
            trees: Mutex::default(),
            last_baseline: Mutex::default(),
            answers: Mutex::default(),
        }
    }

    pub(crate) fn repo(&self) -> Result<Repository> {
        let config_stamp = |repo: &Repository| Stamp::at(&repo.common_dir().join("config"));
        let mut opened = self.opened.lock();
        let known = opened.as_ref().map(|(stamp, shared)| (stamp, shared.to_thread_local()));
        if let Some((_, repo)) = known.filter(|(stamp, repo)| **stamp == config_stamp(repo)) {
            return Ok(repo);
        }
        // Git does not check the index's checksum either, when it only reads.
        let options = gix::open::Options::default().config_overrides(["index.skipHash=true"]);
        let repo = gix::open_opts(&self.root, options).map_err(failed)?;
        *opened = Some((config_stamp(&repo), repo.clone().into_sync()));
        Ok(repo)
    }

    pub fn head(&self) -> Result<Head> {
        let repo = self.repo()?;
        let target = self.target(&repo, "HEAD")?;
        let branch = target.as_ref().map(|name| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned());
        let rebased = |dir: &str| std::fs::read_to_string(repo.git_dir().join(dir).join("head-name")).ok();
        let rebased = branch.is_none().then(|| rebased("rebase-merge").or_else(|| rebased("rebase-apply"))).flatten();
        Ok(Head {
            commit: self.tip(&repo, target.as_deref().unwrap_or("HEAD"))?.or_else(|| self.resolve("HEAD").ok()),
            rebasing: rebased.is_some(),
            branch: branch.or_else(|| Some(rebased?.trim().strip_prefix("refs/heads/")?.to_owned())),
        })
    }

    /// The id that stands for no object.
    pub fn null_id(&self) -> Result<Oid> {
        Ok(Oid(self.repo()?.object_hash().null()))
    }

    pub fn has_stash(&self) -> Result<bool> {
        Ok(self.tip(&self.repo()?, "refs/stash")?.is_some())
    }

    pub fn has_commit(&self, commit: Oid) -> Result<bool> {
        Ok(self.repo()?.has_object(commit.0))
    }

    pub fn branches(&self) -> Result<Vec<String>> {
        Ok(self.tips(&self.repo()?, "refs/heads/")?.into_iter().map(|(_, name)| name).collect())
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<Oid>> {
        self.tip(&self.repo()?, &format!("refs/heads/{branch}"))
    }

    /// Whether `commit` is `tip` or an ancestor of it. Every history contains the empty one.
    pub fn contains(&self, tip: Option<Oid>, commit: Option<Oid>) -> Result<bool> {
        let (Some(tip), Some(commit)) = (tip, commit) else { return Ok(commit.is_none()) };
        let repo = self.repo()?;
        Ok(tip == commit || repo.merge_base(tip.0, commit.0).ok().flatten().is_some_and(|base| base == commit.0))
    }

    /// The files of a commit, less gm's records.
    pub fn files(&self, commit: Option<Oid>) -> Result<Arc<Files>> {
        let Some(commit) = commit else { return Ok(Arc::default()) };
        if let Some((_, files)) = self.trees.lock().iter().find(|(known, _)| *known == commit) {
            return Ok(files.clone());
        }
        let (repo, near) = (self.repo()?, self.trees.lock().first().cloned());
        let tree = Some(tree_of(&repo, commit.0)?);
        // Commits mostly differ little, and copying another's files is far quicker than reading every tree.
        let files = Arc::new(match near.and_then(|(other, files)| Some((tree_of(&repo, other.0).ok()?, files))) {
            Some((other, files)) => {
                let mut files = (*files).clone();
                changed_between(&repo, Some(other), tree, "", &mut |path, _, content| match content {
                    Some(content) => _ = files.insert(path, content),
                    None => _ = files.remove(&path),
                })?;
                files
            }
            None => {
                let mut files = Vec::new();
                changed_between(&repo, None, tree, "", &mut |path, _, content| {
                    files.extend(content.map(|it| (path, it)))
                })?;
                Files::from_iter(files)
            }
        });
        let mut trees = self.trees.lock();
        trees.insert(0, (commit, files.clone()));
        trees.truncate(TREES_KEPT);
        Ok(files)
    }

    /// What a commit holds at one path.
    pub fn content_at(&self, commit: Option<Oid>, path: &str) -> Result<Option<Content>> {
        let Some(commit) = commit else { return Ok(None) };
        let repo = self.repo()?;
        let tree = repo.find_tree(tree_of(&repo, commit.0)?).map_err(failed)?;
        let entry = tree.lookup_entry_by_path(path).map_err(failed)?;
        Ok(entry.and_then(|entry| content(entry.mode().kind(), entry.object_id())))
    }

    /// What a commit changed against its first parent: each path, before and after.
    pub fn changed_by(&self, commit: Oid) -> Result<Vec<Change>> {
        let repo = self.repo()?;
        let parent = repo.find_commit(commit.0).map_err(failed)?.parent_ids().next();
        let old = parent.map(|parent| tree_of(&repo, parent.detach())).transpose()?;
        let mut changes = Vec::new();
        changed_between(&repo, old, Some(tree_of(&repo, commit.0)?), "", &mut |path, before, after| {
            changes.push(Change { path, before, after });
        })?;
        Ok(changes)
    }

    /// For each parent of a commit, or for the empty tree, all that differs from it, gm's records too.
    pub fn changes_from_parents(&self, commit: Oid) -> Result<Vec<Vec<Change>>> {
        let repo = self.repo()?;
        let parents =
            repo.find_commit(commit.0).map_err(failed)?.parent_ids().map(|it| it.detach()).collect::<Vec<_>>();
        // The first commit of a shallow clone names parents that are not there.
        let mut trees: Vec<_> =
            parents.into_iter().filter_map(|parent| tree_of(&repo, parent).ok()).map(Some).collect();
        trees.resize(trees.len().max(1), None);
        let new = Some(tree_of(&repo, commit.0)?);
        let changes_from = |old| {
            let mut changes = Vec::new();
            let mut add = |path, before, after| changes.push(Change { path, before, after });
            compare_trees(&repo, [old, new], "", |_| false, &mut add).map(|()| changes)
        };
        trees.into_iter().map(changes_from).collect()
    }

    /// The bytes of stored content; `None` for a submodule, or a blob that git does not have.
    pub fn blob(&self, content: Content) -> Result<Option<Vec<u8>>> {
        if content.kind == FileKind::Submodule {
            return Ok(None);
        }
        let repo = self.repo()?;
        match repo.try_find_object(content.id.0).map_err(failed)? {
            Some(object) => Ok(Some(object.detach().data)),
            None => crate::private::read(&repo, content.id),
        }
    }

    /// As [`Self::blob`], for reading as text. Nothing is the empty text.
    pub fn text(&self, content: Option<Content>) -> Result<String> {
        Ok(disk::lossy(&content.map(|content| self.blob(content)).transpose()?.flatten().unwrap_or_default()))
    }

    /// The text of content that a commit has. A partial clone fetches it.
    pub fn committed_text(&self, path: &str, content: Content) -> Result<String> {
        if let Some(bytes) = self.blob(content)?.or((content.kind == FileKind::Submodule).then(Vec::new)) {
            return Ok(disk::lossy(&bytes));
        }
        let mut command = gm_process::command("git", &self.root);
        command.args(["cat-file", "blob", &content.id.to_string()]).env("GIT_TERMINAL_PROMPT", "0");
        let (finished, bytes) = gm_process::Job::new(command, FETCH_LIMIT).run_for_data(&Default::default())?;
        if finished.succeeded() {
            return Ok(disk::lossy(&bytes));
        }
        let message =
            format!("this clone lacks the old content of {path}, and could not fetch it: {}", finished.stderr.trim());
        Err(Error::new(Code::GitFailed, message, "Make the remote reachable, or clone without `--filter`."))
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<Oid> {
        Ok(Oid(self.repo()?.write_blob(bytes).map_err(failed)?.detach()))
    }
}

pub(crate) struct Excludes<'a>(gix::AttributeStack<'a>);

impl<'a> Excludes<'a> {
    pub fn new(repo: &'a Repository, index: &gix::index::State) -> Result<Self> {
        repo.excludes(index, None, Default::default()).map(Self).map_err(failed)
    }

    pub fn has(&mut self, path: &Path, is_dir: bool) -> Result<bool> {
        let mode = if is_dir { gix::index::entry::Mode::DIR } else { gix::index::entry::Mode::FILE };
        Ok(self.0.at_path(path, Some(mode)).map_err(failed)?.is_excluded())
    }
}

fn tree_of(repo: &Repository, commit: ObjectId) -> Result<ObjectId> {
    Ok(repo.find_commit(commit).map_err(failed)?.tree_id().map_err(failed)?.detach())
}

pub(crate) fn content(kind: EntryKind, id: ObjectId) -> Option<Content> {
    let kind = match kind {
        EntryKind::Tree => return None,
        EntryKind::Blob => FileKind::File,
        EntryKind::BlobExecutable => FileKind::Executable,
        EntryKind::Link => FileKind::Link,
        EntryKind::Commit => FileKind::Submodule,
    };
    Some(Content { id: Oid(id), kind })
}

/// Reports each file that differs between two trees, and enters only the subtrees that do.
pub(crate) fn changed_between(
    repo: &Repository,
    old: Option<ObjectId>,
    new: Option<ObjectId>,
    prefix: &str,
    report: &mut Report,
) -> Result<()> {
    compare_trees(repo, [old, new], prefix, is_record, report)
}

type Report<'a> = dyn FnMut(String, Option<Content>, Option<Content>) + 'a;

fn compare_trees(
    repo: &Repository,
    trees: [Option<ObjectId>; 2],
    prefix: &str,
    is_left_out: fn(&str) -> bool,
    report: &mut Report,
) -> Result<()> {
    let mut sides = std::collections::BTreeMap::<String, [Option<(EntryKind, ObjectId)>; 2]>::new();
    for (side, tree) in trees.into_iter().enumerate() {
        let Some(tree) = tree else { continue };
        for entry in repo.find_tree(tree).map_err(failed)?.iter() {
            let entry = entry.map_err(failed)?;
            let path = [prefix, &entry.filename().to_str_lossy()].concat();
            sides.entry(path).or_default()[side] = Some((entry.mode().kind(), entry.object_id()));
        }
    }
    for (path, pair) in sides.into_iter().filter(|(_, [old, new])| old != new) {
        let [old, new] = pair.map(|side| side.filter(|(kind, _)| *kind == EntryKind::Tree).map(|(_, id)| id));
        if old.or(new).is_some() && !is_left_out(&format!("{path}/")) {
            compare_trees(repo, [old, new], &format!("{path}/"), is_left_out, report)?;
        }
        let [old, new] = pair.map(|side| side.and_then(|(kind, id)| content(kind, id)));
        if old != new && !is_left_out(&path) {
            report(path, old, new);
        }
    }
    Ok(())
}
