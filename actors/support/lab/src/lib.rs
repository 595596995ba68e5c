//! The lab: a private stand-in for a project, in which checks run on other content and cannot harm the real one.
//!
//! Whatever stands at `/a/b` on the machine stands at `<lab>/fs/a/b` in the lab, so relative paths and links keep
//! their meaning. A lab starts as the worktree is, with its ignored files and git metadata; [`Lab::lay`] then puts
//! another tree's differences in.

mod copy;
mod lay;
mod listing;
mod mirror;
mod overlay;
mod slots;

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Command,
};

use gm_messages::{Error, Result, cancel::Cancel, tree::Picture};
use gm_platform::overlay::View;
use gm_storage::Project;

use crate::{mirror::Mirror, slots::Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Mounts that show the real files and keep changes apart. Nothing is copied, and the project's own path leads
    /// into the lab too.
    Overlay,
    /// A copy that is kept between uses, and brought up to date for each.
    Copy,
}

impl Method {
    /// The methods to try, best first.
    pub fn in_order() -> &'static [Self] {
        if std::env::var_os("GM_LAB").is_some_and(|method| method == "copy") {
            &[Self::Copy]
        } else {
            &[Self::Overlay, Self::Copy]
        }
    }
}

pub struct Lab<'a> {
    project: &'a Project,
    /// What the worktree held when the lab was opened.
    worktree: &'a Picture,
    cancel: &'a Cancel,
    mirror: Mirror,
    /// A variable that every process of the lab inherits.
    mark: String,
    /// What a process needs here beyond its usual environment.
    variables: Vec<(&'static str, OsString)>,
    left_out: Vec<PathBuf>,
    view: Option<View>,
    /// Last, since the view must be gone before its folder is.
    slot: Slot,
}

fn failed(cause: io::Error) -> Error {
    Error::io("prepare the lab", &cause)
}

impl<'a> Lab<'a> {
    /// `None` where the system does not offer this method.
    pub fn open(
        project: &'a Project,
        worktree: &'a Picture,
        method: Method,
        cancel: &'a Cancel,
    ) -> Result<Option<Self>> {
        let slot = Slot::take(project, method, cancel)?;
        let mut lab = Self {
            project,
            worktree,
            cancel,
            mirror: Mirror::new(slot.dir.join("fs"), vec![project.root.clone()]),
            mark: format!("GM_LAB_{}", gm_storage::random_suffix()),
            // uv would install the project again, for which it may need the network.
            variables: vec![("UV_NO_SYNC", "1".into())],
            left_out: Vec::new(),
            view: None,
            slot,
        };
        match method {
            Method::Overlay if lab.mount().is_err() => return Ok(None),
            Method::Overlay => {}
            Method::Copy => lab.copy()?,
        }
        Ok(Some(lab))
    }

    /// The project's top level in the lab, as gm itself gets at it. Processes know it by another path.
    pub fn root(&self) -> PathBuf {
        self.reach(&self.project.root)
    }

    /// The same for any path of the project.
    pub fn reach(&self, real: &Path) -> PathBuf {
        let place = self.mirror.place_of(real);
        self.view.as_ref().map_or_else(|| place.clone(), |view| view.reach(&place))
    }

    /// A private folder that gm and the lab's processes both reach by this path.
    pub fn spare_folder(&self) -> &Path {
        &self.slot.dir
    }

    /// What was too large to copy, or could not be protected.
    pub fn left_out(&self) -> &[PathBuf] {
        &self.left_out
    }

    /// A script, with the project's own path turned into the lab's.
    pub fn relocate(&self, script: &str) -> String {
        String::from_utf8_lossy(&self.mirror.relocate(script.as_bytes())).into_owned()
    }

    /// A run's output as it would have been in the worktree.
    pub fn with_real_paths(&self, output: &str) -> String {
        output.replace(&*self.mirror.prefix().to_string_lossy(), "")
    }

    /// Makes a command that was set up for the worktree run in the same place of the lab.
    pub fn adopt(&self, command: &mut Command) -> Result<()> {
        let mut variables: std::collections::BTreeMap<_, _> = std::env::vars_os().collect();
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => variables.insert(name.to_owned(), value.to_owned()),
                None => variables.remove(name),
            };
        }
        for (name, value) in variables {
            let moved = self.mirror.relocate(value.as_encoded_bytes());
            if moved != value.as_encoded_bytes() {
                command.env(name, gm_platform::files::path_from_bytes(&moved));
            }
        }
        command.envs(self.variables.iter().cloned()).env(&self.mark, "1");
        let dir = self.mirror.place_of(command.get_current_dir().unwrap_or(&self.project.root));
        match &self.view {
            Some(view) => view.enter(command, &dir).map_err(failed)?,
            None => _ = command.current_dir(dir),
        }
        Ok(())
    }
}

impl Drop for Lab<'_> {
    /// A build server that was started here would go on serving the lab's files.
    fn drop(&mut self) {
        gm_platform::processes::kill_marked(&self.mark);
    }
}
