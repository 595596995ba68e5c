//! Which files the gates pass over as vendored or generated. The base decides, so that a walk cannot hide its own code.

use gm_messages::tree::Change;

use crate::{gate::Subject, paths};

/// How many of a new file's neighbours are read.
const NEIGHBOURS: usize = 50;

impl Subject<'_> {
    fn base_files_in<'s>(&'s self, dir: &'s str) -> impl Iterator<Item = &'s String> {
        self.diff.base_files.range(dir.to_owned()..).map(|(path, _)| path).take_while(move |path| path.starts_with(dir))
    }

    pub fn was_borrowed(&self, path: &str) -> bool {
        let mut dirs = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
        match dirs.find(|dir| paths::is_borrowed(dir)) {
            // Go checks this list against go.mod.
            Some(dir) => {
                self.base_files_in(dir).next().is_some()
                    || self.diff.picture.files.contains_key(&format!("{dir}modules.txt"))
            }
            None => paths::is_borrowed(path) && self.base_files_in(folder_of(path)).any(|it| paths::is_borrowed(it)),
        }
    }

    /// A new file that calls itself generated is believed if one beside it was.
    pub fn is_written(&self, change: &Change, before: &str, after: &str) -> bool {
        let is_generated = |path: &String| {
            self.text(path, self.diff.base_files.get(path).copied()).is_ok_and(|text| paths::is_generated(&text))
        };
        let was_generated = || match change.before {
            Some(_) => paths::is_generated(before),
            None => self
                .base_files_in(folder_of(&change.path))
                .filter(|it| folder_of(it) == folder_of(&change.path))
                .take(NEIGHBOURS)
                .any(is_generated),
        };
        !(self.was_borrowed(&change.path) || paths::is_generated(after) && was_generated())
    }
}

fn folder_of(path: &str) -> &str {
    &path[..path.len() - paths::name(path).len()]
}
