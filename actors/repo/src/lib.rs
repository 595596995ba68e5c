//! The repository actor. It owns the one picture of the worktree that gates and checks share.

mod differing;
mod files;

use std::{collections::BTreeSet, sync::Arc};

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_messages::{
    Result,
    tree::{Diff, Freshness, Origin, Picture, SuspectPaths, TakeDiff, TakeOrigin, TakePicture, differences},
};
use gm_storage::Project;
use gm_worktree::{Git, Scanner, share};
use parking_lot::Mutex;

/// The user's uncommitted files are copied, so that the walk's edits to them can be told from the user's. Past these
/// limits only their hashes are kept.
const USER_FILES_COPIED: usize = 2000;
const LARGEST_USER_FILE_COPIED: u64 = 1 << 20;

pub struct RepoActor {
    project: Arc<Project>,
    git: Arc<Git>,
    scanner: Mutex<Scanner>,
    differing: Mutex<differing::Differing>,
}

impl Actor for RepoActor {
    const NAME: &'static str = "repo";

    fn start(project: Arc<Project>, lifetime: Lifetime) -> Self {
        let git = Arc::new(Git::new(&project.root));
        let scanner = Scanner::new(git.clone(), Some(project.cache("hashes")), lifetime == Lifetime::Server);
        Self { project, git, scanner: Mutex::new(scanner), differing: Mutex::default() }
    }
}

impl RepoActor {
    fn picture(&self, freshness: Freshness) -> Result<Arc<Picture>> {
        self.scanner.lock().picture(freshness)
    }
}

impl Handle<TakePicture> for RepoActor {
    fn handle(&self, TakePicture(freshness): TakePicture, _: &Call) -> Result<Arc<Picture>> {
        self.picture(freshness)
    }
}

impl Handle<TakeOrigin> for RepoActor {
    fn handle(&self, _: TakeOrigin, _: &Call) -> Result<Origin> {
        let (at, head, reflog_length) = (gm_storage::now(), self.git.head()?, self.git.reflog_length()?);
        let (committed, picture) = (self.git.files(head.commit)?, self.picture(Freshness::Scanned)?);
        let mut changed: Vec<_> = differences(&committed, &picture.files).collect();
        changed.sort_by_key(|(_, committed, _)| committed.is_none());
        if !changed.is_empty() || !picture.ignored_harness.is_empty() {
            let paths = picture.ignored_harness.keys().map(String::as_str).chain(changed.iter().map(|it| it.0));
            self.git.keep_files(paths.take(USER_FILES_COPIED), LARGEST_USER_FILE_COPIED)?;
        }
        Ok(Origin {
            base: head.commit,
            branch: head.branch,
            at,
            reflog_length,
            attributed: false,
            whole_range: false,
            user_files: changed.into_iter().map(|(path, _, now)| (path.to_owned(), now)).collect(),
            ignored_harness: picture.ignored_harness.clone(),
            // The top level is listed first. A build that leaves its output among the sources can make very many.
            ignored: picture.ignored.iter().take(2000).cloned().collect(),
            submodule_dirt: picture.submodule_dirt.clone(),
        })
    }
}

impl Handle<TakeDiff> for RepoActor {
    fn handle(&self, TakeDiff { pinned, freshness }: TakeDiff, _: &Call) -> Result<Arc<Diff>> {
        let head = self.git.head()?;
        let baseline = self.git.baseline(&pinned.origin, head.commit)?;
        // Neither waits for the other, and on a large tree each takes long in a shell call.
        let trees = || Ok((baseline.files(&self.git)?, self.git.files(head.commit)?));
        let (trees, picture): (Result<_>, _) = std::thread::scope(|scope| {
            let trees = scope.spawn(trees);
            let picture = self.picture(freshness);
            (trees.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), picture)
        });
        let ((base_files, head_files), picture) = (trees?, picture?);
        let [mut changed, mut uncommitted] =
            [&base_files, &head_files].map(|files| self.differing.lock().paths(files, &picture));
        let is_untracked = |path: &&String| !head_files.contains_key(*path) && !base_files.contains_key(*path);
        let was_ignored = |path: &&String| share::was_ignored(&self.project.root, &pinned.origin, path);
        let unignored: BTreeSet<_> = uncommitted.iter().filter(is_untracked).filter(was_ignored).cloned().collect();
        for paths in [&mut changed, &mut uncommitted] {
            paths.retain(|path| !unignored.contains(path));
        }
        // A user's untracked file that the walk deleted differs from neither side, and is not reported.
        let change = |path: &String| {
            share::change(&pinned.origin, path, base_files.get(path).copied(), picture.files.get(path).copied())
        };
        let (changes, commits) = (changed.iter().filter_map(change).collect(), baseline.own_commits.clone());
        Ok(Arc::new(Diff { head, changes, commits, base_files, head_files, uncommitted, unignored, picture }))
    }
}

impl Handle<SuspectPaths> for RepoActor {
    fn handle(&self, _: SuspectPaths, _: &Call) -> Result<Option<Vec<String>>> {
        if !self.scanner.lock().is_watching() {
            return Ok(None);
        }
        let (committed, picture) = (self.git.files(self.git.head()?.commit)?, self.picture(Freshness::Watched)?);
        let mut paths = self.differing.lock().paths(&committed, &picture);
        paths.extend(picture.submodules.keys().chain(&picture.other_repositories).cloned().chain([".gm".to_owned()]));
        Ok(Some(paths))
    }
}
