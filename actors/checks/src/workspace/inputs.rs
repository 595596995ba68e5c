//! Which files each package's run depends on.

use std::collections::HashMap;

use gm_messages::{digest::Digest, tree::Picture};

use super::Workspace;
use crate::binding::Narrowing;

pub struct Inputs {
    pub workspace: Workspace,
    by_dir: HashMap<String, usize>,
    /// The check's own `inputs`, which stand in place of the files outside every package.
    narrowing: Option<Narrowing>,
    /// Of each package's own files, and then of those outside every package.
    digests: Vec<String>,
    shared: String,
}

impl Inputs {
    pub fn new(workspace: Workspace, narrowing: Option<Narrowing>, picture: &Picture) -> Self {
        // A package at the workspace's top has the lock file and the settings, which are every package's.
        let places = workspace.packages.iter().map(|package| package.dir.clone()).zip(0..);
        let by_dir = places.filter(|(dir, _)| *dir != workspace.dir).collect();
        let mut inputs = Self { workspace, by_dir, narrowing, digests: Vec::new(), shared: String::new() };
        let mut digests: Vec<_> = (0..=inputs.outside()).map(|_| Digest::default()).collect();
        picture.each_input(|_| true, |path, content| digests[inputs.owner(path)].add_file(path, content));
        inputs.digests = digests.into_iter().map(Digest::finish).collect();
        inputs.shared = match &inputs.narrowing {
            Some(narrowing) => picture.digest_of(|path| narrowing.has(path)),
            None => inputs.digests[inputs.outside()].clone(),
        };
        inputs
    }

    fn outside(&self) -> usize {
        self.workspace.packages.len()
    }

    fn owner(&self, path: &str) -> usize {
        let owner = path.rmatch_indices('/').find_map(|(slash, _)| self.by_dir.get(&path[..=slash]));
        owner.copied().unwrap_or(self.outside())
    }

    fn owners(&self, package: usize) -> impl Iterator<Item = usize> {
        let is_top = |at: usize| self.workspace.packages[at].dir == self.workspace.dir;
        self.workspace.packages[package].closure.iter().map(move |at| if is_top(*at) { self.outside() } else { *at })
    }

    pub fn digest(&self, package: usize) -> String {
        Digest::of(self.owners(package).map(|owner| &self.digests[owner]).chain([&self.shared]))
    }

    pub fn has(&self, package: usize, path: &str) -> bool {
        let owner = self.owner(path);
        self.owners(package).any(|known| known == owner)
            || self.narrowing.as_ref().map_or(owner == self.outside(), |narrowing| narrowing.has(path))
    }
}
