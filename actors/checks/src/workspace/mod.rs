//! The packages of a workspace and what each depends on, from its manifests. Nothing is run to find out.

mod cargo;
mod go;
mod inputs;
mod npm;
mod uv;

use std::collections::HashMap;

use gm_messages::{
    Code, Error, Result,
    check::{CheckSpec, WorkspaceKind},
    tree::Files,
};

pub use self::inputs::Inputs;

pub struct Workspace {
    /// From the project's top level: empty, or ending in `/`. So is each package's.
    pub dir: String,
    pub packages: Vec<Package>,
}

pub struct Package {
    pub name: String,
    pub dir: String,
    /// False for one that is only an input of others, such as a package without the script that the check calls.
    pub is_checked: bool,
    /// Itself and all that it depends on, directly or not, in order.
    pub closure: Vec<usize>,
}

/// A package as its own manifest has it.
struct Declared {
    name: String,
    dir: String,
    is_checked: bool,
    /// Names and folders. Those of no package are passed over.
    needs: Vec<String>,
}

/// Gives the text of one of the files.
pub type Read<'a> = &'a dyn Fn(&str) -> Result<String>;

struct Manifests<'a> {
    files: &'a Files,
    read: Read<'a>,
    top: &'a str,
}

impl Workspace {
    pub fn read(kind: WorkspaceKind, spec: &CheckSpec, files: &Files, read: Read) -> Result<Self> {
        let dir = folder("", spec.dir());
        let manifests = Manifests { files, read, top: &dir };
        let declared = match kind {
            WorkspaceKind::Cargo => cargo::packages(&manifests),
            WorkspaceKind::Go => go::packages(&manifests),
            WorkspaceKind::Npm => npm::packages(&manifests, &spec.run),
            WorkspaceKind::Uv => uv::packages(&manifests),
        }?;
        let mut places = HashMap::<&str, Vec<usize>>::new();
        for (at, package) in declared.iter().enumerate() {
            [&package.name, &package.dir].into_iter().for_each(|key| places.entry(key).or_default().push(at));
        }
        let direct: Vec<Vec<_>> = declared
            .iter()
            .map(|package| {
                package.needs.iter().filter_map(|need| places.get(need.as_str())).flatten().copied().collect()
            })
            .collect();
        let package = |(at, Declared { name, dir, is_checked, .. })| Package {
            name,
            dir,
            is_checked,
            closure: reach(&direct, at),
        };
        Ok(Self { packages: declared.into_iter().enumerate().map(package).collect(), dir })
    }

    /// The checked packages, each after those that it waits for.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.packages.len()).filter(|at| self.packages[*at].is_checked).collect();
        order.sort_by_key(|at| self.packages[*at].closure.len());
        order
    }

    /// Packages in a cycle have one closure, and do not wait for each other.
    pub fn waits_for(&self, at: usize) -> impl Iterator<Item = usize> {
        let closure = &self.packages[at].closure;
        let is_below = |other: &usize| self.packages[*other].closure.len() < closure.len();
        closure.iter().copied().filter(is_below).filter(|other| self.packages[*other].is_checked)
    }
}

fn reach(direct: &[Vec<usize>], from: usize) -> Vec<usize> {
    let (mut seen, mut waiting) = (vec![false; direct.len()], vec![from]);
    while let Some(at) = waiting.pop() {
        if !std::mem::replace(&mut seen[at], true) {
            waiting.extend(&direct[at]);
        }
    }
    (0..direct.len()).filter(|at| seen[*at]).collect()
}

/// The folder that `relative` names from `from`.
fn folder(from: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in from.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.iter().flat_map(|part| [part, "/"]).collect()
}

fn unreadable(path: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidFile, format!("{path} cannot be read: {cause}"), "Correct that file.")
}

impl Manifests<'_> {
    /// Empty if there is no such file.
    fn text(&self, path: &str) -> Result<String> {
        if self.files.contains_key(path) { (self.read)(path) } else { Ok(String::new()) }
    }

    fn toml(&self, path: &str) -> Result<toml_edit::Item> {
        Ok(toml_edit::Document::parse(self.text(path)?).map_err(|cause| unreadable(path, cause))?.into_item())
    }

    fn below(&self, dir: &str) -> impl Iterator<Item = &str> {
        self.files.range(dir.to_owned()..).map(|(path, _)| path.as_str()).take_while(move |path| path.starts_with(dir))
    }

    /// The folders that hold a `manifest` and match a pattern of `members` and none of `excluded`.
    fn members(&self, manifest: &str, members: &[&str], excluded: &[&str]) -> Result<Vec<String>> {
        let globs = |patterns: &[&str]| {
            let mut set = globset::GlobSet::builder();
            for pattern in patterns.iter().map(|pattern| folder(&globset::escape(self.top), pattern) + manifest) {
                set.add(globset::GlobBuilder::new(&pattern).literal_separator(true).build()?);
            }
            set.build()
        };
        let [members, excluded] = [members, excluded].map(|it| globs(it).map_err(|cause| unreadable(manifest, cause)));
        let (members, excluded) = (members?, excluded?);
        let paths = self.files.keys().filter(|path| path.ends_with(manifest) && !path.contains("node_modules/"));
        let paths = paths.filter(|path| members.is_match(path) && !excluded.is_match(path));
        Ok(paths.map(|path| path[..path.len() - manifest.len()].to_owned()).collect())
    }
}

/// The item at a dotted path of a TOML table.
fn at<'a>(item: &'a toml_edit::Item, path: &str) -> Option<&'a toml_edit::Item> {
    path.split('.').try_fold(item, |item, key| item.get(key))
}

fn strings(item: Option<&toml_edit::Item>) -> Vec<&str> {
    item.and_then(toml_edit::Item::as_array).into_iter().flatten().filter_map(toml_edit::Value::as_str).collect()
}

fn entries(item: Option<&toml_edit::Item>) -> impl Iterator<Item = (&str, &toml_edit::Item)> {
    item.and_then(toml_edit::Item::as_table_like).into_iter().flat_map(|table| table.iter())
}

#[cfg(test)]
mod tests;
