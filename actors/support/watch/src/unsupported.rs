use std::path::Path;

use crate::Changes;

pub struct Watcher;

impl Watcher {
    pub fn new(_root: &Path) -> Option<Self> {
        None
    }

    pub fn watch(&self, _dir: &Path) {}

    pub fn changes(&self) -> Changes {
        Changes::Unknown
    }
}
