//! From a call to what it calls: by scope, then by imports, and only then by its bare name.

use std::sync::Arc;

use foldhash::HashMap;
use gm_messages::{Result, insight::Definition};
use gm_outline::{Call, DEFAULT, Family, Kind, Receiver, Symbol};
use parking_lot::Mutex;

use super::modules::{Locator, nearest};
use crate::{
    corpus::{FileId, folder},
    document::{Facts, Tag},
    view::View,
};

/// How far a re-export, or a chain of base types, is followed.
const MOST_HOPS: usize = 8;

/// One symbol of one file.
#[derive(Clone)]
pub struct Def {
    pub file: FileId,
    pub facts: Arc<Facts>,
    pub at: u32,
}

#[derive(Clone, Default)]
pub struct Targets {
    pub defs: Vec<Def>,
    pub is_ambiguous: bool,
}

impl Def {
    pub fn symbol(&self) -> &Symbol {
        &self.facts.outline.symbols[self.at as usize]
    }

    pub fn id(&self) -> (FileId, u32) {
        (self.file, self.at)
    }

    pub fn shown(&self, view: &View) -> Definition {
        shown(view.path(self.file), self.symbol())
    }

    /// Whether it can be named without a value or a type before it.
    fn is_free(&self) -> bool {
        let symbol = self.symbol();
        let is_local = symbol.parent.is_some_and(|parent| self.facts.outline.symbols[parent as usize].kind.is_code());
        (symbol.owner.is_empty() || symbol.kind.is_type()) && !is_local
    }
}

pub fn shown(path: &str, symbol: &Symbol) -> Definition {
    Definition {
        path: path.to_owned(),
        line: symbol.line,
        end_line: symbol.end_line,
        symbol: symbol.qualified(),
        kind: symbol.kind.to_string(),
    }
}

impl Targets {
    /// Overloads, and a class with its constructors, are one target.
    fn of(defs: Vec<Def>) -> Self {
        let home = |def: &Def| {
            (
                def.file,
                Some(&def.symbol().owner).filter(|owner| **owner != def.symbol().name).cloned().unwrap_or_default(),
            )
        };
        Self { is_ambiguous: defs.iter().any(|def| home(def) != home(&defs[0])), defs }
    }
}

pub struct Resolver<'a> {
    pub view: &'a View,
    named: Mutex<HashMap<String, Arc<Vec<Def>>>>,
}

/// A file, as the place that names are looked up from.
#[derive(Clone, Copy)]
struct Site<'a> {
    file: FileId,
    facts: &'a Facts,
    family: Family,
}

impl<'a> Resolver<'a> {
    pub fn new(view: &'a View) -> Self {
        Self { view, named: Mutex::default() }
    }

    /// Every symbol of that name, with Rust's `impl` blocks.
    fn all_named(&self, name: &str) -> Result<Arc<Vec<Def>>> {
        if let Some(known) = self.named.lock().get(name) {
            return Ok(known.clone());
        }
        let mut defs = Vec::new();
        for file in self.view.tagged(Tag::Defines, name)? {
            let facts = self.view.facts(file)?;
            let places = (0..).zip(&facts.outline.symbols).filter(|(_, symbol)| symbol.name == name);
            defs.extend(places.map(|(at, _)| Def { file, facts: facts.clone(), at }));
        }
        Ok(self.named.lock().entry(name.to_owned()).or_insert(Arc::new(defs)).clone())
    }

    pub fn named(&self, name: &str, wanted: impl Fn(&Def) -> bool) -> Result<Vec<Def>> {
        Ok(self
            .all_named(name)?
            .iter()
            .filter(|def| def.symbol().kind != Kind::Block && wanted(def))
            .cloned()
            .collect())
    }

    fn visible(&self, site: Site, name: &str, wanted: impl Fn(&Def) -> bool) -> Result<Vec<Def>> {
        self.named(name, |def| {
            let path = self.view.path(def.file);
            let is_hidden = def.file != site.file
                && (def.symbol().is_private || def.symbol().kind == Kind::Macro && site.family == Family::C)
                && path.ends_with(['c', 'p'])
                && !path.ends_with("hpp");
            !is_hidden && wanted(def) && Family::of(path) == Some(site.family)
        })
    }

    pub fn resolve(&self, file: FileId, facts: &Facts, call: &Call) -> Result<Targets> {
        let Some(family) = Family::of(self.view.path(file)) else { return Ok(Targets::default()) };
        let (site, name) = (Site { file, facts, family }, call.name.as_str());
        let owner = facts.outline.around(call.caller).find_map(|(_, symbol)| match symbol.kind {
            Kind::Class | Kind::Struct | Kind::Interface | Kind::Enum => Some(symbol.name.as_str()),
            _ => Some(symbol.owner.as_str()).filter(|owner| !owner.is_empty()),
        });
        let found = match (&call.receiver, owner) {
            (Receiver::None, _) => return self.bare(site, call, owner),
            (Receiver::Own, Some(owner)) => self.members(owner, &[file], name, site, 0)?,
            (Receiver::Parent, Some(owner)) => {
                return Ok(Targets::of(self.inherited(owner, &[file], name, site, 0)?));
            }
            (Receiver::Path(path) | Receiver::Value(path) | Receiver::Outcome(path), _) => {
                let known = match call.receiver {
                    Receiver::Outcome(_) => self.of_outcome(site, path, name)?,
                    _ => self.through(site, path, name, matches!(call.receiver, Receiver::Value(_)))?,
                };
                // C# adds methods to the types of libraries too.
                match known.filter(|defs| {
                    !defs.is_empty() || family != Family::CSharp || matches!(call.receiver, Receiver::Path(_))
                }) {
                    Some(defs) => return Ok(Targets::of(defs)),
                    None => Vec::new(),
                }
            }
            _ => Vec::new(),
        };
        if found.is_empty() { self.by_name_alone(site, name) } else { Ok(Targets::of(found)) }
    }

    /// A method of a value whose type is unknown. Only a long name that one type has is taken to be sure.
    fn by_name_alone(&self, site: Site, name: &str) -> Result<Targets> {
        let targets =
            Targets::of(self.visible(site, name, |def| !def.symbol().owner.is_empty() && def.symbol().kind.is_code())?);
        let is_plain_word = crate::words::parts(name).len() < 2 && !name.starts_with('_');
        Ok(Targets { is_ambiguous: targets.is_ambiguous || is_plain_word, ..targets })
    }

    fn bare(&self, site: Site, call: &Call, owner: Option<&str>) -> Result<Targets> {
        let around: Vec<_> = site.facts.outline.around(call.caller).map(|(at, _)| Some(at)).chain([None]).collect();
        let in_scope =
            |def: &Def| def.file == site.file && def.symbol().owner.is_empty() && around.contains(&def.symbol().parent);
        let mut local = self.named(&call.name, in_scope)?;
        let innermost = local.iter().map(|def| def.symbol().parent).max();
        local.retain(|def| Some(def.symbol().parent) == innermost);
        if let Some(owner) = owner.filter(|_| site.family.has_implicit_self()) {
            let outer = site
                .facts
                .outline
                .around(call.caller)
                .map(|(_, symbol)| symbol.owner.as_str())
                .filter(|outer| !outer.is_empty());
            for owner in [owner].into_iter().chain(outer) {
                match self.members(owner, &[site.file], &call.name, site, 0)? {
                    members if members.is_empty() || (owner == call.name && !local.is_empty()) => {}
                    members => return Ok(Targets::of(members)),
                }
            }
        }
        match if local.is_empty() { self.free(site, &call.name)? } else { Some(local) } {
            // A Ruby block or mixin runs with some other object's methods.
            None if site.family == Family::Ruby => {
                Ok(Targets { is_ambiguous: true, ..self.by_name_alone(site, &call.name)? })
            }
            defs => Ok(Targets::of(defs.unwrap_or_default())),
        }
    }

    /// What a name means at the top of a file; nothing if it is a library's, and `None` if it is not known there.
    fn free(&self, site: Site, name: &str) -> Result<Option<Vec<Def>>> {
        // PHP finds a name by its namespace, which need not follow the folders.
        if let Some(defs) = self.in_file(site, name, 0)?.filter(|defs| !defs.is_empty() || site.family != Family::Php) {
            return Ok(Some(defs));
        }
        let (path, all) = (self.view.path(site.file), self.visible(site, name, Def::is_free)?);
        let found = match site.family {
            Family::Go | Family::Jvm => {
                // Tests sit in the same package under another root.
                let package = |path: &'a str| {
                    folder(path)
                        .rsplit_once("/java")
                        .or(folder(path).rsplit_once("/kotlin"))
                        .map_or(folder(path), |(_, package)| package)
                };
                all.into_iter().filter(|def| package(self.view.path(def.file)) == package(path)).collect()
            }
            Family::C
                if all.iter().all(|def| !def.symbol().is_private && def.symbol().kind != Kind::Macro)
                    && all.len() > 1 =>
            {
                nearest(self.view, path, all, |def| def.file)
            }
            // A script without imports shares its globals, and a Rust macro needs no import.
            family
                if family.has_global_names() || (family == Family::Script && site.facts.outline.imports.is_empty()) =>
            {
                all
            }
            _ => all.into_iter().filter(|def| def.symbol().kind == Kind::Macro).collect(),
        };
        Ok(Some(found).filter(|found| !found.is_empty()))
    }

    /// What a file defines or imports under a name.
    fn in_file(&self, site: Site, name: &str, hops: usize) -> Result<Option<Vec<Def>>> {
        let is_exported = |def: &Def| {
            def.is_free()
                || (hops > 0
                    && matches!(site.family, Family::Jvm | Family::Script)
                    && def.symbol().parent.is_none_or(|_| site.family == Family::Jvm))
        };
        let own = match name {
            DEFAULT if site.family == Family::Script => self.default_of(site.file)?,
            _ => self.named(name, |def| def.file == site.file && is_exported(def))?,
        };
        let (imports, locator) = (&site.facts.outline.imports, Locator::new(self.view, site.file));
        if !own.is_empty() || hops == MOST_HOPS {
            return Ok(Some(own));
        }
        if let Some(import) = imports.iter().find(|import| import.alias == name) {
            let proper = import.name.as_deref().unwrap_or(name);
            let mut defs = self.in_files(&locator.find(&import.module), site, proper, hops + 1)?;
            if defs.is_empty() && site.family == Family::Script && import.name.is_none() {
                defs = self.in_files(&locator.find(&import.module), site, DEFAULT, hops + 1)?;
            } else if defs.is_empty() && matches!(site.family, Family::Jvm | Family::Php) {
                defs = self.in_files(&locator.of_import(import), site, proper, hops + 1)?;
            }
            return Ok(Some(defs));
        }
        // Headers include each other without end, so only those that the file itself names are looked in.
        let reach = if site.family.has_global_names() { MOST_HOPS } else { hops + 2 };
        for import in imports.iter().filter(|import| import.is_wildcard()) {
            match self.in_files(&locator.find(&import.module), site, name, reach.min(MOST_HOPS))? {
                defs if defs.is_empty() => {}
                defs => return Ok(Some(defs)),
            }
        }
        Ok(None)
    }

    fn default_of(&self, file: FileId) -> Result<Vec<Def>> {
        let facts = self.view.facts(file)?;
        let places = (0..).zip(&facts.outline.symbols).filter(|(_, symbol)| symbol.is_default);
        Ok(places.map(|(at, _)| Def { file, facts: facts.clone(), at }).collect())
    }

    fn in_files(&self, files: &[FileId], from: Site, name: &str, hops: usize) -> Result<Vec<Def>> {
        let mut defs = Vec::new();
        // A package is many files, and only a module of one re-exports.
        if files.len() > 2 || hops == MOST_HOPS {
            return self.named(name, |def| files.contains(&def.file) && def.is_free());
        }
        for file in files {
            defs.extend(
                self.in_file(Site { file: *file, facts: &*self.view.facts(*file)?, ..from }, name, hops)?
                    .unwrap_or_default(),
            );
        }
        Ok(defs)
    }

    /// The files of the module at a dotted path, and whether the path starts with a library.
    fn module_at(&self, site: Site, path: &str) -> (Vec<FileId>, bool) {
        let locator = Locator::new(self.view, site.file);
        let starts = |alias: &str| {
            !alias.is_empty() && path.strip_prefix(alias).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        match site
            .facts
            .outline
            .imports
            .iter()
            .filter(|import| starts(&import.alias))
            .max_by_key(|import| import.alias.len())
        {
            Some(import) => (
                locator.find(&(import.whole() + &path[import.alias.len()..].replace('.', "/"))),
                locator.of_import(import).is_empty() && site.family != Family::Php,
            ),
            // Python's `import a.b` binds `a` too.
            None if site
                .facts
                .outline
                .imports
                .iter()
                .any(|it| it.alias.split_once('.').is_some_and(|(top, _)| starts(top))) =>
            {
                let files = locator.find(&path.replace('.', "/"));
                (files, locator.find(path.split('.').next().unwrap_or(path)).is_empty())
            }
            None if site.family == Family::Rust => (locator.find(&path.replace('.', "/")), path.starts_with("std.")),
            None => (Vec::new(), false),
        }
    }

    /// What a dotted path names.
    fn at(&self, site: Site, path: &str) -> Result<Vec<Def>> {
        match path.rsplit_once('.').map(|(outer, name)| (self.module_at(site, outer), name)) {
            None => Ok(self.free(site, path)?.unwrap_or_default()),
            Some(((_, true), _)) => Ok(Vec::new()),
            Some(((files, _), name)) if files.is_empty() => self.visible(site, name, |_| true),
            Some(((files, _), name)) => self.in_files(&files, site, name, 1),
        }
    }

    fn types_at(&self, site: Site, path: &str) -> Result<Vec<Def>> {
        Ok(self.at(site, path)?.into_iter().filter(|def| def.symbol().kind.is_type()).collect())
    }

    /// What `path(..).name` is; `None` if that is not known.
    fn of_outcome(&self, site: Site, path: &str, name: &str) -> Result<Option<Vec<Def>>> {
        let (called, last) = (self.at(site, path)?, path.rsplit('.').next().unwrap_or(path));
        let Some(first) = called.first().filter(|first| !first.symbol().kind.is_type()) else {
            let is_a_class = !called.is_empty()
                || (last.starts_with(char::is_uppercase) && !matches!(site.family, Family::Go | Family::CSharp));
            return if is_a_class { self.through(site, path, name, true) } else { Ok(None) };
        };
        let Symbol { returns, owner, .. } = first.symbol();
        let agreed = returns.as_deref().filter(|_| called.iter().all(|def| def.symbol().returns == *returns));
        let there = Site { file: first.file, facts: &first.facts, ..site };
        let known = agreed
            .map(|returns| self.through(there, if returns == "Self" { owner } else { returns }, name, true))
            .transpose()?;
        Ok(known.flatten().filter(|defs| !defs.is_empty()))
    }

    /// What `path.name` is; `None` if the path is a value of unknown type.
    fn through(&self, site: Site, path: &str, name: &str, is_value: bool) -> Result<Option<Vec<Def>>> {
        let (files, is_library) = self.module_at(site, path);
        let in_module = if is_value { Vec::new() } else { self.in_files(&files, site, name, 1)? };
        if !in_module.is_empty() || is_library {
            return Ok(Some(in_module));
        }
        let (types, last) = (self.types_at(site, path)?, path.rsplit('.').next().unwrap_or(path));
        let is_named_as_a_type = last.starts_with(char::is_uppercase)
            && last.contains(char::is_lowercase)
            && site.family != Family::Go
            && site.family != Family::CSharp;
        Ok(match types.first() {
            Some(first) => Some(self.members(
                &first.symbol().name,
                &Vec::from_iter(types.iter().map(|def| def.file)),
                name,
                site,
                0,
            )?)
            .filter(|defs| !defs.is_empty()),
            // JavaScript gives an object methods without any class, and C++ puts functions in namespaces.
            None => match self.visible(site, name, |def| {
                def.symbol().owner == last
                    || (site.family == Family::C
                        && !is_value
                        && def.is_free()
                        && self.view.path(def.file).ends_with(['p', 'h']))
            })? {
                defs if !defs.is_empty() => Some(defs),
                none => (is_value && last.len() > 1 || is_named_as_a_type).then_some(none),
            },
        })
    }

    /// The members of that name in the type `owner` of `files`, or else in its bases.
    fn members(&self, owner: &str, files: &[FileId], name: &str, site: Site, hops: usize) -> Result<Vec<Def>> {
        let all = self.visible(site, name, |def| def.symbol().owner == owner)?;
        let is_beside = |def: &Def| match site.family {
            Family::Python | Family::Script | Family::Jvm | Family::Php => false,
            Family::Go => files.iter().any(|file| folder(self.view.path(*file)) == folder(self.view.path(def.file))),
            // These spread a type over files, but another type of that name is declared where its members are.
            _ => !def
                .facts
                .outline
                .symbols
                .iter()
                .any(|it| it.name == owner && matches!(it.kind, Kind::Struct | Kind::Enum)),
        };
        let (own, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|def| files.contains(&def.file));
        let found = if own.is_empty() { others.into_iter().filter(is_beside).collect() } else { own };
        if found.is_empty() { self.inherited(owner, files, name, site, hops) } else { Ok(found) }
    }

    fn inherited(&self, owner: &str, files: &[FileId], name: &str, site: Site, hops: usize) -> Result<Vec<Def>> {
        for base in self.bases(owner, files, site.family).into_iter().flatten().filter(|_| hops < MOST_HOPS) {
            match self.members(&base.symbol().name, &[base.file], name, site, hops + 1)? {
                members if members.is_empty() => {}
                members => return Ok(members),
            }
        }
        Ok(Vec::new())
    }

    fn bases(&self, owner: &str, files: &[FileId], family: Family) -> Result<Vec<Def>> {
        let mut bases = Vec::new();
        for def in self.all_named(owner)?.iter().filter(|def| files.contains(&def.file)) {
            for base in &def.symbol().bases {
                bases.extend(
                    self.types_at(Site { file: def.file, facts: &def.facts, family }, base)?
                        .into_iter()
                        .filter(|base| base.id() != def.id()),
                );
            }
        }
        Ok(bases)
    }

    /// The methods that `def` overrides or implements; a call to one of those may reach it.
    pub fn overridden(&self, def: &Def) -> Result<Vec<Def>> {
        let (Symbol { owner, name, .. }, Some(family)) = (def.symbol(), Family::of(self.view.path(def.file))) else {
            return Ok(Vec::new());
        };
        if owner.is_empty() || def.symbol().is_constructor() {
            return Ok(Vec::new());
        }
        let site = Site { file: def.file, facts: &def.facts, family };
        if family == Family::Go {
            return self.visible(site, name, |it| it.symbol().parent.is_some() && it.id() != def.id());
        }
        let (mut found, mut next) = (Vec::<Def>::new(), self.inherited(owner, &[def.file], name, site, 0)?);
        while let Some(above) = next.first().filter(|_| found.len() < MOST_HOPS).cloned() {
            found.append(&mut next);
            next = self.inherited(&above.symbol().owner, &[above.file], name, site, 0)?;
        }
        Ok(found)
    }
}
