//! The folders that labs live in: private, one user at a time, and bounded in number and size.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use gm_messages::{Error, Result, cancel::Cancel, digest::Digest};
use gm_platform::files;
use gm_storage::{Project, cache, lock::Lock};

use crate::{Method, failed};

/// For one worktree at a time.
const MOST_IN_USE: usize = 4;
/// For all projects together, between uses.
const MOST_KEPT: usize = 8;
const MOST_BYTES_KEPT: u64 = 16 << 30;
const PATIENCE: Duration = Duration::from_secs(60);

/// Which worktree a kept lab is for, and its size.
type Label = Option<(PathBuf, u64)>;

pub struct Slot {
    pub dir: PathBuf,
    _lock: Lock,
}

/// Not in the project or the home folder, which a lab stands in for, and with no hidden name on the way, which some
/// tools treat differently. `/var/tmp` comes before `/tmp`, which is often in memory.
fn home_of_labs(project: &Project) -> io::Result<PathBuf> {
    let chosen = std::env::var_os("TMPDIR").map(PathBuf::from);
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).filter(|home| home.parent().is_some());
    let is_apart =
        |dir: &PathBuf| !dir.starts_with(&project.root) && home.as_ref().is_none_or(|it| !dir.starts_with(it));
    let places = chosen.into_iter().chain(["/var/tmp", "/tmp"].map(PathBuf::from));
    places
        .filter_map(|place| place.canonicalize().ok())
        .filter(is_apart)
        .map(|place| place.join(format!("gm-labs-{}", files::user_id())))
        .find(|dir| !dir.is_symlink() && files::make_private_dir(dir).is_ok() && files::is_own_dir(dir))
        .ok_or_else(|| io::Error::other("no temporary folder outside the project can be written; set TMPDIR"))
}

fn try_lock(dir: &Path, cancel: &Cancel) -> Option<Lock> {
    Lock::take(&dir.join("lock"), "a lab", Duration::ZERO, cancel).ok()
}

impl Slot {
    /// The same worktree gets the same folder again, since build caches go by path.
    pub fn take(project: &Project, method: Method, cancel: &Cancel) -> Result<Self> {
        let home = home_of_labs(project).map_err(failed)?;
        let name = Digest::of([project.root.as_os_str().as_encoded_bytes(), format!("{method:?}").as_bytes()]);
        loop {
            let choosing = Lock::take(&home.join("lock"), "the folder of labs", PATIENCE, cancel)?;
            let free = (0..MOST_IN_USE).find_map(|number| {
                let dir = home.join(format!("{}{number}", &name[..8]));
                files::make_private_dir(&dir).ok()?;
                Some(Self { _lock: try_lock(&dir, cancel)?, dir })
            });
            let unwanted = set_unwanted_aside(&home, cancel);
            drop(choosing);
            drop(unwanted);
            match free {
                Some(slot) => return Ok(slot),
                None if !files::is_writable(&home) => return Err(failed(io::ErrorKind::PermissionDenied.into())),
                None => cancel.check()?,
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Keeps the lab for another use.
    pub fn keep(&self, project: &Project, bytes: u64) {
        cache::save(&self.dir.join("label"), &Some((&project.root, bytes)));
    }

    pub fn is_kept(&self) -> bool {
        self.dir.join("label").exists()
    }

    /// An empty folder whose name no earlier use of this slot had.
    pub fn scratch(&self) -> Result<PathBuf, Error> {
        for earlier in entries(&self.dir).filter(|path| path.extension().is_some_and(|it| it == "scratch")) {
            files::remove_all(&earlier).ok();
        }
        let scratch = self.dir.join(format!("{}.scratch", gm_storage::random_suffix()));
        files::make_private_dir(&scratch).map(|()| scratch).map_err(failed)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if !self.is_kept() {
            // The lock goes last, or another process could take the folder while it is being emptied.
            entries(&self.dir).filter(|path| !path.ends_with("lock")).for_each(|path| _ = files::remove_all(&path));
            let choosing = Lock::take(&self.dir.with_file_name("lock"), "", PATIENCE, &Cancel::default());
            choosing.inspect(|_| _ = files::remove_all(&self.dir)).ok();
        }
    }
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The idle labs that a killed process left, whose worktree is gone, or that are beyond the limits, oldest first.
/// Each is renamed at once, and removed when its slot is dropped.
fn set_unwanted_aside(home: &Path, cancel: &Cancel) -> Vec<Slot> {
    let mut labs: Vec<_> = entries(home).filter(|dir| dir.is_dir()).collect();
    labs.sort_by_cached_key(|dir| std::cmp::Reverse(dir.join("label").metadata().and_then(|it| it.modified()).ok()));
    let (mut kept, mut bytes, mut unwanted) = (0, 0, Vec::new());
    for dir in labs {
        if let Some((_, size)) = cache::load::<Label>(&dir.join("label")).filter(|(root, _)| root.exists()) {
            (kept, bytes) = (kept + 1, bytes + size);
            if kept <= MOST_KEPT && bytes <= MOST_BYTES_KEPT {
                continue;
            }
        }
        let Some(lock) = try_lock(&dir, cancel) else { continue };
        let aside = home.join(format!("old-{}", gm_storage::random_suffix()));
        fs::remove_file(dir.join("label")).ok();
        unwanted.extend(fs::rename(&dir, &aside).ok().map(|()| Slot { dir: aside, _lock: lock }));
    }
    unwanted
}
