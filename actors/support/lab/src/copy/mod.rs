//! A lab that is a copy: what goes into it, within a budget.

mod sync;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use gm_messages::Result;
use gm_storage::cache;

use self::sync::Syncer;
pub use self::sync::relocate_link;
use crate::{
    Lab, failed,
    listing::{self, Node},
    mirror::{Mirror, active_environments, outermost},
};

/// For ignored files and what links lead to. Past it, the largest of those are left out.
const MOST_EXTRA_BYTES: u64 = 4 << 30;

impl Lab<'_> {
    pub(crate) fn copy(&mut self) -> Result<()> {
        let started = gm_storage::now();
        let mut sources = self.read_sources()?;
        self.left_out.extend(self.over_budget(&sources));
        sources.retain(|path, _| !self.left_out.contains(path));
        self.mirror = Mirror::new(self.mirror.prefix().to_owned(), sources.keys().cloned().collect());

        // The record goes first, so that a kill leaves none that speaks of files which have changed since.
        let record = self.slot.dir.join("copied");
        let earlier = cache::load(&record);
        std::fs::remove_file(&record).ok();
        let copied = Syncer::new(self, earlier, started).sync(&sources).map_err(failed)?;
        self.cancel.check()?;
        cache::save(&record, &copied);

        let (mut bytes, mut builds) = (0, Vec::new());
        for (path, node) in &sources {
            node.visit(&mut path.clone(), &mut |path, node| {
                let is_there = !self.left_out.iter().any(|it| it == path);
                match node {
                    Node::File(stamp) if is_there => bytes += stamp.size,
                    Node::CargoTarget => builds.push(self.mirror.place_of(path)),
                    _ => {}
                }
                is_there
            });
        }
        // Cargo goes by times, so the lab's builds must not land where the worktree's do.
        if builds.is_empty() {
            builds.push(self.slot.dir.join("cargo"));
            self.variables.push(("CARGO_TARGET_DIR", builds[0].clone().into()));
        }
        let parts = builds.iter().flat_map(|dir| dir.read_dir().into_iter().flatten().flatten());
        bytes += parts.filter_map(|part| Node::read(&part.path(), u64::MAX)).map(|it| it.bytes()).sum::<u64>();
        self.slot.keep(self.project, bytes);
        self.variables.extend(self.python_variables());
        Ok(())
    }

    /// The project, its git directory, the environments in use, and what links in those lead to.
    fn read_sources(&mut self) -> Result<BTreeMap<PathBuf, Node>> {
        let (root, git_dir) = (&self.project.root, &self.project.git_dir);
        let mut waiting = active_environments();
        waiting.extend([self.project.common_dir().canonicalize().map_err(failed)?, root.clone()]);
        let mut sources = BTreeMap::new();
        while let Some(place) = waiting.pop() {
            if sources.keys().any(|known| place.starts_with(known)) || self.left_out.contains(&place) {
                continue;
            }
            if place != *root && (root.starts_with(&place) || self.slot.dir.starts_with(&place)) {
                self.left_out.push(place);
                continue;
            }
            let most_bytes = if place == *root { u64::MAX } else { 2 * MOST_EXTRA_BYTES };
            let Some(node) = Node::read(&place, most_bytes) else { continue };
            node.visit(&mut place.clone(), &mut |path, node| {
                if let Node::Link(text) = node {
                    waiting.extend(listing::writable_target_outside(&place, path, text));
                }
                true
            });
            sources.insert(place, node);
        }
        let outermost = outermost(sources.keys().cloned().collect());
        sources.retain(|path, _| outermost.contains(path));
        // Of the repository's other worktrees the lab knows nothing, so no git command in it can reach them.
        if let Some(own) = Node::read(git_dir, u64::MAX).filter(|_| git_dir != self.project.common_dir()) {
            graft(&mut sources, git_dir, own);
        }
        Ok(sources)
    }

    /// Whether git or the walk knows this file, or one in this folder.
    fn is_content(&self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.project.root) else { return false };
        let (name, files) = (inside.to_string_lossy(), &self.worktree.files);
        let folder = format!("{name}/");
        name.is_empty()
            || files.range(folder.clone()..).next().is_some_and(|(file, _)| file.starts_with(&folder))
            || inside.ancestors().any(|part| files.contains_key(&*part.to_string_lossy()))
    }

    fn over_budget(&self, sources: &BTreeMap<PathBuf, Node>) -> Vec<PathBuf> {
        if sources.values().map(Node::bytes).sum::<u64>() <= MOST_EXTRA_BYTES {
            return Vec::new();
        }
        let mut extras = Vec::new();
        for (path, node) in sources {
            node.visit(&mut path.clone(), &mut |path, node| {
                let is_content = self.is_content(path);
                let is_extra = !is_content && !self.project.git_dir.starts_with(path);
                extras.extend(is_extra.then(|| (node.bytes(), path.to_owned())));
                is_content
            });
        }
        extras.sort();
        let mut total = 0;
        extras.retain(|(bytes, _)| {
            total += bytes;
            total > MOST_EXTRA_BYTES
        });
        extras.into_iter().map(|(_, path)| path).collect()
    }

    /// An editable install in an environment that was not copied leads to the worktree. So the lab's packages come
    /// first, and pip may not point that environment at the lab.
    fn python_variables(&self) -> Vec<(&'static str, OsString)> {
        let is_manifest = |name: &str| ["pyproject.toml", "setup.py"].contains(&name);
        let manifests = self.worktree.files.keys().map(Path::new);
        let manifests = manifests.filter(|path| path.file_name().is_some_and(|it| is_manifest(&it.to_string_lossy())));
        let packages = manifests.filter_map(Path::parent).map(|dir| self.root().join(dir));
        let mut dirs: Vec<_> =
            packages.map(|dir| if dir.join("src").is_dir() { dir.join("src") } else { dir }).collect();
        if dirs.is_empty() {
            return Vec::new();
        }
        let inherited = self.relocate(&std::env::var("PYTHONPATH").unwrap_or_default());
        dirs.splice(0..0, std::env::split_paths(&inherited).filter(|dir| dir != Path::new("")));
        vec![("PYTHONPATH", std::env::join_paths(dirs).unwrap_or_default()), ("PIP_REQUIRE_VIRTUALENV", "1".into())]
    }
}

/// Puts `node` at `path`, inside whichever source holds that.
fn graft(sources: &mut BTreeMap<PathBuf, Node>, path: &Path, node: Node) {
    let Some((top, mut here)) = sources.iter_mut().find(|(top, _)| path.starts_with(top)) else { return };
    for name in path.strip_prefix(top).into_iter().flatten() {
        let Node::Dir(children) = here else { return };
        here = children.entry(name.to_owned()).or_insert_with(|| Node::Dir(BTreeMap::new()));
    }
    *here = node;
}
