//! Where the worktree differs from a commit, at the cost of what changed since the last time of asking.

use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
};

use gm_messages::tree::{Files, Picture, differences};

const KEPT: usize = 3;

struct Known {
    files: Weak<Files>,
    scan: u64,
    /// How many of the picture's touched paths `paths` has taken in.
    touched: usize,
    paths: BTreeSet<String>,
}

#[derive(Default)]
pub struct Differing(Vec<Known>);

impl Differing {
    /// In order.
    pub fn paths(&mut self, files: &Arc<Files>, picture: &Picture) -> Vec<String> {
        let is_earlier = |known: &Known| {
            known.files.as_ptr() == Arc::as_ptr(files)
                && known.scan == picture.scan
                && known.touched <= picture.touched.len()
        };
        let paths = match self.0.iter().position(is_earlier).map(|at| self.0.remove(at)) {
            Some(Known { mut paths, touched, .. }) => {
                for path in &picture.touched[touched..] {
                    _ = if files.get(path) == picture.files.get(path) {
                        paths.remove(path)
                    } else {
                        paths.insert(path.clone())
                    };
                }
                paths
            }
            None => differences(files, &picture.files).map(|(path, ..)| path.to_owned()).collect(),
        };
        let listed = paths.iter().cloned().collect();
        self.0.insert(
            0,
            Known { files: Arc::downgrade(files), scan: picture.scan, touched: picture.touched.len(), paths },
        );
        self.0.truncate(KEPT);
        listed
    }
}
