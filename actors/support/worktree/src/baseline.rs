//! A walk's base, with the commits that other people made since then applied to it.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, OnceLock},
};

use gix::{ObjectId, Repository, revision::walk::Info};
use gm_messages::{
    Code, Error, Result,
    tree::{Content, Files, Oid, Origin},
};

use crate::{Git, git::failed, share};

pub struct Baseline {
    made_for: (Option<Oid>, u64, Option<Oid>),
    /// The newest commit that holds none of the walk's work.
    pub commit: Option<Oid>,
    /// Other people's changes that came on top of the walk's own commits.
    overlay: BTreeMap<String, Option<Content>>,
    files: OnceLock<Arc<Files>>,
    /// Oldest first.
    pub own_commits: Vec<Oid>,
}

impl Baseline {
    pub fn content_at(&self, git: &Git, path: &str) -> Result<Option<Content>> {
        self.overlay.get(path).map_or_else(|| git.content_at(self.commit, path), |content| Ok(*content))
    }

    pub fn files(&self, git: &Git) -> Result<Arc<Files>> {
        if let Some(files) = self.files.get() {
            return Ok(files.clone());
        }
        let mut files = git.files(self.commit)?;
        for (path, content) in &self.overlay {
            match content {
                Some(content) => Arc::make_mut(&mut files).insert(path.clone(), *content),
                None => Arc::make_mut(&mut files).remove(path),
            };
        }
        Ok(self.files.get_or_init(|| files).clone())
    }

    /// Where the commit and the walk changed the same lines, those lines stay the walk's.
    fn apply(&mut self, git: &Git, commit: Oid) -> Result<()> {
        for change in git.changed_by(commit)? {
            let ours = self.content_at(git, &change.path)?;
            if let Some(merged) = share::merge(git, change.before, ours, change.after)? {
                self.overlay.insert(change.path, merged);
            }
        }
        Ok(())
    }
}

impl Git {
    pub fn reflog_length(&self) -> Result<usize> {
        Ok(self.log(&self.repo()?, "HEAD")?.len())
    }

    pub fn baseline(&self, origin: &Origin, head: Option<Oid>) -> Result<Arc<Baseline>> {
        let made_for = (origin.base, origin.at, head);
        if let Some(known) = self.last_baseline.lock().as_ref().filter(|known| known.made_for == made_for) {
            return Ok(known.clone());
        }
        if let Some(base) = origin.base.filter(|base| self.has_commit(*base).is_ok_and(|has| !has)) {
            let message =
                format!("the commit that the walk began at, {}, is no longer in the repository", base.short());
            return Err(Error::new(
                Code::GitFailed,
                message,
                "End this walk with `walk-abort {reason}`, and start a new one.",
            ));
        }
        let mut baseline = Baseline {
            made_for,
            commit: origin.base,
            overlay: BTreeMap::new(),
            files: OnceLock::new(),
            own_commits: Vec::new(),
        };
        let repo = self.repo()?;
        let commits = commits_since(&repo, origin, head.map(|head| head.0))?;
        let foreign = foreign_commits(self, &repo, origin, &commits)?;
        let mut holds_own_work = HashSet::new();
        let mut on_top = Vec::new();
        for commit in parents_first(&commits) {
            let after_own = commit.parent_ids.iter().any(|parent| holds_own_work.contains(parent));
            if !foreign.contains(&commit.id) {
                baseline.own_commits.push(Oid(commit.id));
            } else if !after_own {
                baseline.commit = Some(Oid(commit.id));
                continue;
            } else if commit.parent_ids.len() == 1 {
                on_top.push(Oid(commit.id));
            }
            holds_own_work.insert(commit.id);
        }
        // One commit stands for a whole line of foreign history. What it does not contain, such as the base's own
        // branch after a merge or a second merged branch, is applied to it.
        if baseline.commit != origin.base {
            let kept_base = origin.base.filter(|_| self.contains(head, origin.base).unwrap_or(false));
            let untouched = commits.iter().map(|commit| commit.id).filter(|id| !holds_own_work.contains(id));
            let tips = untouched.chain(kept_base.map(|base| base.0));
            let rest = walk(&repo, tips, baseline.commit)?;
            let single = parents_first(&rest).into_iter().filter(|commit| commit.parent_ids.len() <= 1);
            on_top.splice(0..0, single.map(|commit| Oid(commit.id)));
        }
        on_top.into_iter().try_for_each(|commit| baseline.apply(self, commit))?;
        Ok(self.last_baseline.lock().insert(Arc::new(baseline)).clone())
    }
}

fn commits_since<'a>(
    repo: &'a Repository,
    origin: &Origin,
    tips: impl IntoIterator<Item = ObjectId>,
) -> Result<Vec<Info<'a>>> {
    walk(repo, tips.into_iter().filter(|tip| Some(Oid(*tip)) != origin.base), origin.base)
}

fn walk<'a>(
    repo: &'a Repository,
    tips: impl IntoIterator<Item = ObjectId>,
    hidden: Option<Oid>,
) -> Result<Vec<Info<'a>>> {
    let tips: Vec<_> = tips.into_iter().collect();
    if tips.is_empty() {
        return Ok(Vec::new());
    }
    let commits = repo.rev_walk(tips).with_hidden(hidden.map(|hidden| hidden.0)).all().map_err(failed)?;
    commits.map(|commit| commit.map_err(failed)).collect()
}

fn parents_first<'a, 'r>(commits: &'a [Info<'r>]) -> Vec<&'a Info<'r>> {
    let mut waiting: BTreeMap<_, _> = commits.iter().map(|commit| (commit.id, commit)).collect();
    let mut ordered = Vec::new();
    let mut stack: Vec<_> = commits.iter().map(|commit| (commit, false)).collect();
    while let Some((commit, parents_done)) = stack.pop() {
        if parents_done {
            ordered.push(commit);
        } else if waiting.remove(&commit.id).is_some() {
            stack.push((commit, true));
            stack.extend(commit.parent_ids.iter().filter_map(|parent| Some((*waiting.get(parent)?, false))));
        }
    }
    ordered
}

/// A commit is someone else's only if a remote or the main branch had it, and not through this walk. What is merged
/// from a local branch is the walk's, whoever committed it and when.
fn foreign_commits(git: &Git, repo: &Repository, origin: &Origin, commits: &[Info]) -> Result<HashSet<ObjectId>> {
    if commits.is_empty() || origin.whole_range {
        return Ok(HashSet::new());
    }
    let log = git.log(repo, "HEAD")?;
    let recent = log.get(origin.reflog_length..).unwrap_or(&log);
    let made_here: HashSet<_> =
        recent.iter().filter(|(_, message)| makes_a_commit(message)).map(|(id, _)| id.0).collect();
    let arrived: HashSet<_> = commits.iter().map(|commit| commit.id).filter(|id| !made_here.contains(id)).collect();
    if arrived.is_empty() {
        return Ok(HashSet::new());
    }
    let pulled = recent.iter().filter(|(_, message)| message.starts_with("pull") && !message.contains(" . "));
    let (mut fetched, mut pushed) = (Vec::from_iter(pulled.map(|(id, _)| *id)), Vec::new());
    let mut tips = fetched.clone();
    for (_, name) in git.tips(repo, "refs/remotes/")? {
        let log = git.log(repo, &format!("refs/remotes/{name}"))?;
        let (ours, theirs): (Vec<_>, Vec<_>) = log.into_iter().partition(|(_, message)| message == "update by push");
        pushed.extend(ours.iter().map(|(id, _)| *id).filter(|id| commits.iter().any(|commit| commit.id == id.0)));
        tips.extend(theirs.last().map(|(id, _)| *id));
        fetched.extend(theirs.iter().map(|(id, _)| *id));
    }
    let here = git.target(repo, "HEAD")?;
    for name in ["refs/heads/main", "refs/heads/master"].into_iter().filter(|name| here.as_deref() != Some(name)) {
        tips.extend(git.tip(repo, name)?);
        fetched.extend(git.tip(repo, name)?);
    }
    let reach = |tips: &[Oid]| -> Result<HashSet<_>> {
        let tips = tips.iter().map(|tip| tip.0).filter(|tip| repo.find_commit(*tip).is_ok());
        Ok(commits_since(repo, origin, tips)?.iter().map(|commit| commit.id).collect())
    };
    let mut foreign = reach(&tips)?;
    foreign.retain(|id| arrived.contains(id));
    // What was pushed from here comes back with the next fetch. It is still the walk's, unless the remote had it before.
    for push in pushed {
        if foreign.contains(&push.0) {
            let is_earlier = |tip: &&Oid| git.contains(Some(**tip), Some(push)).is_ok_and(|contains| !contains);
            let had = reach(&fetched.iter().filter(is_earlier).copied().collect::<Vec<_>>())?;
            reach(&[push])?.difference(&had).for_each(|id| _ = foreign.remove(id));
        }
    }
    Ok(foreign)
}

fn makes_a_commit(message: &str) -> bool {
    let (action, detail) = message.split_once(": ").unwrap_or((message, ""));
    let steps = ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)", "(merge)"];
    ["commit", "cherry-pick", "revert", "am"].contains(&action.split(' ').next().unwrap_or(action))
        || steps.iter().any(|step| action.ends_with(step))
        || detail.starts_with("Merge made")
}
