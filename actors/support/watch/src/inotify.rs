use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsStr,
    mem::MaybeUninit,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    sync::Mutex,
};

use rustix::{
    fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags},
    io::Errno,
};

use crate::Changes;

/// ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs: only this kernel writes to them.
const LOCAL_FILE_SYSTEMS: [u32; 8] =
    [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x794C_7630, 0x2FC1_2FC1, 0xF2F5_2010, 0xCA45_1A4E];

pub struct Watcher {
    queue: OwnedFd,
    /// `None` once a directory could not be watched.
    dirs: Mutex<Option<HashMap<i32, PathBuf>>>,
}

impl Watcher {
    pub fn new(root: &Path) -> Option<Self> {
        LOCAL_FILE_SYSTEMS.contains(&(rustix::fs::statfs(root).ok()?.f_type as u32)).then_some(())?;
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { queue, dirs: Mutex::new(Some(HashMap::new())) })
    }

    /// Call it before reading `dir`, so that nothing falls between the reading and the watching.
    pub fn watch(&self, dir: &Path) {
        let events = WatchFlags::ALL_EVENTS - WatchFlags::ACCESS - WatchFlags::OPEN - WatchFlags::CLOSE_NOWRITE;
        let added = inotify::add_watch(&self.queue, dir, events | WatchFlags::ONLYDIR);
        let Ok(mut dirs) = self.dirs.lock() else { return };
        match (added, dirs.as_mut()) {
            (Ok(watch), Some(dirs)) => _ = dirs.insert(watch, dir.to_owned()),
            (Err(Errno::NOENT | Errno::NOTDIR), _) => {}
            _ => *dirs = None,
        }
    }

    pub fn changes(&self) -> Changes {
        let Ok(mut dirs) = self.dirs.lock() else { return Changes::Unknown };
        let Some(dirs) = dirs.as_mut() else { return Changes::Unknown };
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut events = inotify::Reader::new(&self.queue, &mut buffer);
        let mut paths = BTreeSet::new();
        let mut complete = true;
        loop {
            let event = match events.next() {
                Ok(event) => event,
                Err(Errno::INTR) => continue,
                Err(Errno::AGAIN) if complete => return Changes::Only(paths.into_iter().collect()),
                Err(_) => return Changes::Unknown,
            };
            complete &= !event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT);
            if let Some(dir) = dirs.get(&event.wd()) {
                paths
                    .insert(event.file_name().map_or(dir.clone(), |name| dir.join(OsStr::from_bytes(name.to_bytes()))));
            }
            if event.events().contains(ReadFlags::IGNORED) {
                dirs.remove(&event.wd());
            }
        }
    }
}
