//! A lab made of mounts.

use std::{
    io,
    path::{Path, PathBuf},
};

use gm_messages::Result;
use gm_platform::{
    files,
    overlay::{self, Mount, Plan, View},
};

use crate::{
    Lab, failed, listing,
    mirror::{active_environments, outermost},
};

/// Where tools install packages and keep builds, so that a check's `pip install -e .` or `mvn install` stays here.
fn dependency_folders() -> Vec<PathBuf> {
    let named = ["CONDA_PREFIX", "CARGO_TARGET_DIR", "GEM_HOME"].into_iter().filter_map(std::env::var_os);
    let usual = std::env::home_dir().into_iter().chain([PathBuf::from("/usr/local")]);
    let folders = named.map(PathBuf::from).chain(usual).filter_map(|dir| dir.canonicalize().ok());
    folders.chain(active_environments()).filter(|dir| files::is_writable(dir)).collect()
}

/// Go's cache goes by content, so sharing it is safe, and spares each use of the lab a build.
fn shared_cache() -> Option<PathBuf> {
    let usual = || Some(std::env::home_dir()?.join(".cache/go-build"));
    std::env::var_os("GOCACHE").map(PathBuf::from).or_else(usual)?.canonicalize().ok()
}

fn folder_of(place: &Path) -> &Path {
    place.parent().filter(|_| !place.is_dir()).unwrap_or(place)
}

impl Lab<'_> {
    pub(crate) fn mount(&mut self) -> Result<()> {
        let (root, mount_points) = (&self.project.root, overlay::mount_points().map_err(failed)?);
        // An overlay does not show what is mounted below its folder.
        let can_show = |dir: &Path| !mount_points.iter().any(|point| point != dir && point.starts_with(dir));
        let can_protect = |place: &PathBuf| can_show(folder_of(place)) && !self.slot.dir.starts_with(place);
        let mut protected = vec![root.clone(), self.project.common_dir().canonicalize().map_err(failed)?];
        // Git tells any script where the other worktrees are.
        protected.extend(self.project.worktrees());
        if !protected.iter().all(can_protect) {
            return Err(failed(io::ErrorKind::Unsupported.into()));
        }
        protected.extend(dependency_folders().into_iter().filter(can_protect));
        let (mut unsafe_links, mut searched, mut waiting) = (Vec::new(), Vec::<PathBuf>::new(), vec![root.clone()]);
        while let Some(dir) = waiting.pop() {
            if searched.iter().any(|known| dir.starts_with(known)) {
                continue;
            }
            for (link, text) in listing::links(&dir) {
                match listing::writable_target_outside(&dir, &link, &text) {
                    Some(target) if can_protect(&target) => {
                        protected.push(target.clone());
                        waiting.push(target);
                    }
                    Some(_) => unsafe_links.push(link),
                    None => {}
                }
            }
            searched.push(dir);
        }
        let protected = outermost(protected);

        // With the project's parent, `../other` is there to be read, and is safe too.
        let parent = root.parent().filter(|parent| can_show(parent));
        let shown = outermost(protected.iter().map(|it| folder_of(it)).chain(parent).map(Path::to_owned).collect());
        let mut plan = Plan { scratch: self.slot.scratch()?, ..Plan::default() };
        plan.overlays.extend(shown.into_iter().map(|dir| Mount { at: self.mirror.place_of(&dir), from: dir }));
        let cache = shared_cache().filter(|cache| protected.iter().any(|dir| cache.starts_with(dir)));
        let cache = cache.filter(|cache| !cache.starts_with(root));
        plan.binds.extend(cache.iter().map(|it| Mount { from: it.clone(), at: self.mirror.place_of(it) }));
        plan.binds
            .extend(protected.into_iter().chain(cache).map(|it| Mount { from: self.mirror.place_of(&it), at: it }));
        self.view = Some(View::start(&plan).map_err(failed)?);

        for link in unsafe_links {
            std::fs::remove_file(self.reach(&link)).map_err(failed)?;
            self.left_out.push(link);
        }
        Ok(())
    }
}
