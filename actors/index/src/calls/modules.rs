//! From the module that an import names to the project's files.

use foldhash::HashMap;
use gm_outline::{Family, Import};
use gm_syntax::paths::name;

use crate::{
    corpus::{FileId, folder, module},
    scope::is_within,
    view::View,
};

pub struct Modules {
    /// Files by the last part of their module's path, and by the last part of their folder's.
    by_name: HashMap<String, Vec<FileId>>,
    by_folder: HashMap<String, Vec<FileId>>,
    /// What each manifest calls its folder; the longest name first.
    packages: Vec<(Family, String, String)>,
}

fn ends_with(path: &str, end: &str) -> bool {
    path.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

fn join(base: &str, relative: &str) -> String {
    let mut parts: Vec<_> = base.split('/').filter(|part| !part.is_empty()).collect();
    for part in relative.split('/') {
        match part {
            "" | "." | "self" => {}
            ".." | "super" => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

fn package(path: &str, view: &View, file: FileId) -> Option<(Family, String, String)> {
    let (family, key) = match name(path) {
        "Cargo.toml" => (Family::Rust, "name"),
        "package.json" => (Family::Script, "name"),
        "go.mod" => (Family::Go, "module"),
        _ => return None,
    };
    let text = view.text(file);
    let mut words =
        text.split(|letter: char| letter.is_whitespace() || "\"'=:,{".contains(letter)).filter(|word| !word.is_empty());
    let said = words.by_ref().find(|word| *word == key).and_then(|_| words.next())?;
    Some((
        family,
        if family == Family::Rust { said.replace('-', "_") } else { said.to_owned() },
        folder(path).to_owned(),
    ))
}

impl Modules {
    fn of(view: &View) -> Self {
        let mut modules = Self { by_name: HashMap::default(), by_folder: HashMap::default(), packages: Vec::new() };
        for (file, path) in view.corpus.ids().map(|file| (file, view.path(file))) {
            modules.packages.extend(package(path, view, file));
            let Some(family) = Family::of(path) else { continue };
            modules.by_name.entry(name(module(path)).to_owned()).or_default().push(file);
            if matches!(family, Family::Go | Family::Jvm) {
                modules.by_folder.entry(name(folder(path)).to_owned()).or_default().push(file);
            }
        }
        modules.packages.sort_by_key(|(_, name, _)| std::cmp::Reverse(name.len()));
        modules
    }
}

/// Looks modules up on behalf of one file.
pub struct Locator<'a> {
    view: &'a View,
    modules: &'a Modules,
    from: &'a str,
    family: Option<Family>,
}

impl<'a> Locator<'a> {
    pub fn new(view: &'a View, from: FileId) -> Self {
        let from = view.path(from);
        Self { view, modules: view.modules.get_or_init(|| Modules::of(view)), from, family: Family::of(from) }
    }

    /// The names under which another file might import this one.
    pub fn own_names(&self) -> Vec<&'a str> {
        let packages = self
            .modules
            .packages
            .iter()
            .filter(|(family, _, root)| Some(*family) == self.family && is_within(self.from, root));
        let own = [name(self.from), name(module(self.from)), name(folder(self.from)), ""];
        let compiled = packages.map(|(_, package, _)| name(package));
        own.into_iter().chain(compiled).collect()
    }

    pub fn of_import(&self, import: &Import) -> Vec<FileId> {
        let whole = if import.name.is_some() && self.family != Some(Family::Script) {
            self.find(&import.whole())
        } else {
            Vec::new()
        };
        if whole.is_empty() { self.find(&import.module) } else { whole }
    }

    fn among(&self, files: &HashMap<String, Vec<FileId>>, end: &str, wanted: impl Fn(&str) -> bool) -> Vec<FileId> {
        let files = files.get(name(end)).into_iter().flatten().copied();
        files.filter(|file| Family::of(self.view.path(*file)) == self.family && wanted(self.view.path(*file))).collect()
    }

    fn exactly(&self, target: &str) -> Vec<FileId> {
        // TypeScript imports its files by the names that they compile to.
        let bare = if Family::of(target).is_some() {
            module(target)
        } else {
            target.strip_suffix("/index").unwrap_or(if target == "index" { "" } else { target })
        };
        let is_it = |path: &str| if self.family == Some(Family::C) { path == target } else { module(path) == bare };
        self.among(&self.modules.by_name, bare, is_it)
    }

    /// Those whose module ends so; of several, the nearest to this file.
    fn ending(&self, end: &str, is_root: impl Fn(&str) -> bool) -> Vec<FileId> {
        let is_whole_name = Family::of(end).is_some();
        let fits = |path: &str| {
            let own = if is_whole_name { path } else { module(path) };
            ends_with(own, end) && is_root(&own[..own.len() - end.len()])
        };
        nearest(
            self.view,
            self.from,
            self.among(&self.modules.by_name, if is_whole_name { module(end) } else { end }, fits),
            |file| *file,
        )
    }

    fn in_package(&self, wanted: &str) -> Option<(&'a str, String)> {
        let mut packages = self.modules.packages.iter().filter(|(family, ..)| Some(*family) == self.family);
        packages
            .find(|(_, package, _)| is_within(wanted, package))
            .map(|(_, package, root)| (root.as_str(), wanted[package.len()..].to_owned()))
    }

    fn first_of(&self, targets: impl IntoIterator<Item = String>) -> Vec<FileId> {
        targets.into_iter().map(|target| self.exactly(&target)).find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// Nothing for a library.
    pub fn find(&self, wanted: &str) -> Vec<FileId> {
        let (here, has) = (folder(self.from), |path: String| self.view.corpus.find(&path).is_some());
        match (self.family, self.in_package(wanted)) {
            _ if wanted.starts_with('.') => self.exactly(&join(here, wanted)),
            (Some(Family::Rust), Some((root, rest))) => self.exactly(&join(root, &format!("src/{rest}"))),
            (Some(Family::Rust), None) => {
                let mut folders = std::iter::successors(Some(here), |dir| (!dir.is_empty()).then(|| folder(dir)));
                let root = folders.find(|dir| has(join(dir, "lib.rs")) || has(join(dir, "main.rs"))).unwrap_or(here);
                match wanted.strip_prefix("crate").filter(|_| is_within(wanted, "crate")) {
                    Some(rest) => self.exactly(&join(root, rest)),
                    // Each file at the top of `tests` is a crate of its own, with its modules beside it.
                    None => self.first_of([module(self.from), root].map(|base| join(base, wanted))),
                }
            }
            (Some(Family::Go), Some((root, rest))) => {
                let dir = join(root, &rest);
                self.among(&self.modules.by_folder, &dir, |path| folder(path) == dir && !path.ends_with("_test.go"))
            }
            (Some(Family::Script), Some((root, rest))) => {
                self.first_of(["", "src", "lib"].map(|inner| join(root, &format!("{inner}/{rest}"))))
            }
            (Some(Family::Script), None) => ["@/", "~/", "src/"]
                .iter()
                .find_map(|start| wanted.strip_prefix(start))
                .map_or(Vec::new(), |end| self.ending(end, |_| true)),
            (Some(Family::Python), _) => self.ending(wanted, |root| !has(format!("{root}__init__.py"))),
            (Some(Family::Jvm), _) => match self.ending(wanted, |_| true) {
                files if files.is_empty() => {
                    self.among(&self.modules.by_folder, wanted, |path| ends_with(folder(path), wanted))
                }
                files => files,
            },
            // A namespace starts with a vendor's names, for which a folder such as `src` stands.
            (Some(Family::Php), _) => {
                let ends = [wanted]
                    .into_iter()
                    .chain(wanted.match_indices('/').take(2).map(|(slash, _)| &wanted[slash + 1..]));
                ends.map(|end| self.ending(end, |_| true)).find(|files| !files.is_empty()).unwrap_or_default()
            }
            (Some(Family::C | Family::Shell | Family::Ruby), _) => match self.exactly(&join(here, wanted)) {
                beside if beside.is_empty() || self.family == Some(Family::Ruby) => self.ending(wanted, |root| {
                    self.family != Some(Family::Ruby) || root.is_empty() || root.ends_with("lib/")
                }),
                beside => beside,
            },
            _ => Vec::new(),
        }
    }
}

/// The items whose files share the most folders with `from`, and of those the shallowest.
pub fn nearest<T>(view: &View, from: &str, mut items: Vec<T>, file: impl Fn(&T) -> FileId) -> Vec<T> {
    let closeness = |item: &T| {
        let path = view.path(file(item));
        (
            path.split('/').zip(from.split('/')).take_while(|(one, other)| one == other).count(),
            std::cmp::Reverse(path.matches('/').count()),
        )
    };
    let best = items.iter().map(closeness).max();
    items.retain(|item| Some(closeness(item)) == best);
    items
}
