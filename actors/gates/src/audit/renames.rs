//! The names that a walk changed in the source, which its tests may follow.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashSet,
};

use gm_syntax::{Class, Language, Parsed, units};

use crate::{gate::Subject, paths};

pub struct Renames<'a> {
    subject: &'a Subject<'a>,
    /// Names that left a source file, and names that came into one. Worked out on first use.
    sides: OnceCell<[HashSet<String>; 2]>,
    followed: RefCell<Vec<(String, String)>>,
}

impl<'a> Renames<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        Self { subject, sides: OnceCell::new(), followed: RefCell::default() }
    }

    fn sides(&self) -> &[HashSet<String>; 2] {
        self.sides.get_or_init(|| {
            let [mut left, mut came] = [HashSet::new(), HashSet::new()];
            for change in self.subject.diff.changes.iter().filter(|change| paths::is_source(&change.path)) {
                let [before, after] = [change.before, change.after]
                    .map(|side| declared(&change.path, &self.subject.text(&change.path, side).unwrap_or_default()));
                left.extend(before.difference(&after).cloned());
                came.extend(after.difference(&before).cloned());
                let module = change.path.split(['/', '.']).map(str::to_owned);
                match (change.before, change.after) {
                    (None, _) => came.extend(module),
                    (_, None) => left.extend(module),
                    _ => {}
                }
            }
            [left, came]
        })
    }

    pub fn is_gone(&self, name: &str) -> bool {
        self.sides()[0].contains(name)
    }

    pub fn is_rename(&self, old: &str, new: &str) -> bool {
        let is_rename = self.is_gone(old) && self.sides()[1].contains(new);
        if old == new {
            return is_rename;
        }
        let mut followed = self.followed.borrow_mut();
        // One name becomes one name.
        match followed.iter().find(|(known, _)| known == old) {
            Some((_, known)) => known == new,
            None => {
                is_rename && {
                    followed.push((old.to_owned(), new.to_owned()));
                    true
                }
            }
        }
    }

    pub fn into_followed(self) -> Vec<(String, String)> {
        self.followed.into_inner()
    }
}

/// The names of the functions, types, fields, parameters and constants that a file declares.
fn declared(path: &str, text: &str) -> HashSet<String> {
    let mut names = HashSet::new();
    let Some(parsed) = Language::of(path).and_then(|language| Parsed::new(language, text)) else { return names };
    let test_lines = units::outline(&parsed, false).test_lines;
    for shape in parsed.root.all_where(|shape| !test_lines.iter().any(|lines| lines.contains(&shape.line))) {
        let is_use = shape.is_call()
            || shape.kind.starts_with("scoped_")
            || shape.kind.contains("import")
            || shape.kind == "keyword_argument";
        let declares = |field: &str| {
            ["name", "declarator", "pattern", "key"].contains(&field) || shape.kind.ends_with("parameters")
        };
        let own = shape
            .children
            .iter()
            .filter(|child| child.class == Class::Name && declares(child.field) && !is_use)
            .map(|child| child.text);
        names.extend(
            own.chain(shape.child("left").filter(|_| shape.is_assignment()).and_then(|target| target.names().last()))
                .map(str::to_owned),
        );
    }
    names
}
