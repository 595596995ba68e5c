//! Where the machine's paths are in a lab.

use std::{
    borrow::Cow,
    path::{Component, Path, PathBuf},
};

use regex::bytes::{Captures, Regex};

pub struct Mirror {
    prefix: PathBuf,
    /// The real files and folders that have a stand-in.
    places: Vec<PathBuf>,
    /// Finds one of those as a whole path, or as the start of one.
    mention: Regex,
}

impl Mirror {
    pub fn new(prefix: PathBuf, places: Vec<PathBuf>) -> Self {
        let names: Vec<_> = places.iter().map(|place| regex::escape(&place.to_string_lossy())).collect();
        let pattern = format!(r"(^|(?-u:[^\w./-])|//|-[IL])({})(?-u:\b{{end-half}})((?-u:[.-])?)", names.join("|"));
        Self { prefix, places, mention: Regex::new(&pattern).expect("escaped paths make a valid pattern") }
    }

    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    pub fn has(&self, real: &Path) -> bool {
        self.places.iter().any(|place| real.starts_with(place))
    }

    pub fn place_of(&self, real: &Path) -> PathBuf {
        let parts = real.components().filter(|part| !matches!(part, Component::RootDir | Component::Prefix(_)));
        self.prefix.join(parts.collect::<PathBuf>())
    }

    pub fn relocate<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        self.mention.replace_all(text, |found: &Captures| {
            // `/src/shop-old` is not in `/src/shop`.
            if found[3].is_empty() {
                [&found[1], self.prefix.as_os_str().as_encoded_bytes(), &found[2]].concat()
            } else {
                found[0].to_vec()
            }
        })
    }
}

/// Where a link's text leads, without asking the disk.
pub fn link_target(link: &Path, text: &Path) -> PathBuf {
    let mut target = link.parent().unwrap_or(link).to_owned();
    for part in text.components() {
        match part {
            Component::ParentDir => _ = target.pop(),
            Component::CurDir => {}
            part => target.push(part),
        }
    }
    target
}

/// Leaves out each path that lies in another.
pub fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}

/// The Python environments that a check would use, wherever they are.
pub fn active_environments() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).filter_map(|dir| dir.parent().map(Path::to_owned));
    let named = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let environments = on_path.chain(named).filter(|dir| dir.join("pyvenv.cfg").is_file());
    environments.filter_map(|dir| dir.canonicalize().ok()).collect()
}
