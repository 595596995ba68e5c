//! The repository actor. It owns the one picture of the worktree that gates and checks share.

mod files;

use std::sync::Arc;

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_messages::{
    Result,
    tree::{Diff, Freshness, Origin, Picture, TakeDiff, TakeOrigin, TakePicture, differences},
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
}

impl Actor for RepoActor {
    const NAME: &'static str = "repo";

    fn start(project: Arc<Project>, lifetime: Lifetime) -> Self {
        let git = Arc::new(Git::new(&project.root));
        let scanner = Scanner::new(git.clone(), Some(project.cache("hashes")), lifetime == Lifetime::Server);
        Self { project, git, scanner: Mutex::new(scanner) }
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
        if !changed.is_empty() {
            self.git.store_files(
                changed.iter().map(|(path, ..)| *path).take(USER_FILES_COPIED),
                LARGEST_USER_FILE_COPIED,
            )?;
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
            submodule_dirt: picture.submodule_dirt.clone(),
        })
    }
}

impl Handle<TakeDiff> for RepoActor {
    fn handle(&self, TakeDiff { pinned, freshness }: TakeDiff, _: &Call) -> Result<Arc<Diff>> {
        let head = self.git.head()?;
        let baseline = self.git.baseline(&pinned.origin, head.commit)?;
        let (base_files, picture) = (baseline.files(&self.git)?, self.picture(freshness)?);
        // A user's untracked file that the walk deleted differs from neither side, and is not reported.
        let changes = differences(&base_files, &picture.files)
            .filter_map(|(path, base, now)| share::change(&pinned.origin, path, base, now))
            .collect();
        let head_files = self.git.files(head.commit)?;
        Ok(Arc::new(Diff { head, changes, commits: baseline.own_commits.clone(), base_files, head_files, picture }))
    }
}
