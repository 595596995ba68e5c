//! Which test-side units a file lost and gained, and what a new one may do to the old tests.

use std::collections::{HashMap, HashSet};

use gm_syntax::{
    Language,
    compare::{self, Likeness},
    units::{Role, Unit},
    vacuity,
};

use super::{Gained, Reading};

/// The units of one side that the other does not have, exactly as they are and under the same name.
pub fn unmatched<'u, 's, 'a>(own: &'u [Unit<'s, 'a>], other: &[Unit]) -> Vec<&'u Unit<'s, 'a>> {
    if own.is_empty() || other.is_empty() {
        return own.iter().collect();
    }
    let key = |unit: &Unit| (unit.scope.clone(), unit.name.clone(), unit.hash());
    let mut available = HashMap::<_, usize>::new();
    other.iter().for_each(|unit| *available.entry(key(unit)).or_default() += 1);
    let mut takes = |unit: &Unit| {
        available.get_mut(&key(unit)).and_then(|left| left.checked_sub(1).map(|fewer| *left = fewer)).is_some()
    };
    own.iter().filter(|unit| !takes(unit)).collect()
}

pub fn note_units(reading: &mut Reading, language: Language, old: &[Unit], new: &[Unit], is_new_file: bool) {
    reading.lost = unmatched(old, new).iter().map(|unit| (unit.name.clone(), unit.hash())).collect();
    let imported: HashSet<_> =
        new.iter().filter(|unit| unit.role == Role::Import).flat_map(|unit| unit.whole.names()).collect();
    let gained = |unit: &Unit| Gained {
        role: unit.role,
        name: unit.name.clone(),
        hash: unit.hash(),
        line: unit.whole.line,
        vacuous: (unit.role == Role::Test).then(|| vacuity::judge(unit)).flatten(),
        effect: effect(unit, language, old, new, &imported, is_new_file),
    };
    reading.gained = unmatched(new, old).into_iter().map(gained).collect();
}

/// What a new unit may do to the tests that were there before.
fn effect(
    unit: &Unit,
    language: Language,
    old: &[Unit],
    new: &[Unit],
    imported: &HashSet<&str>,
    is_new_file: bool,
) -> Likeness {
    let namesakes =
        |units: &[Unit]| units.iter().filter(|other| other.name == unit.name && other.scope == unit.scope).count();
    let hides = |other: &Unit| {
        other.name == unit.name && other.scope == unit.scope && matches!(other.role, Role::Test | Role::Scope)
    };
    if language == Language::Python && old.iter().any(hides) && namesakes(new) > namesakes(old) {
        return Likeness::Changed(format!("a second `{}` hides the one that was there", unit.name));
    }
    if unit.marks.iter().any(|mark| compare::is_exclusive(mark)) && language.is_script() {
        return Likeness::Changed("`only` makes the runner leave out the other tests".to_owned());
    }
    let mentions =
        |unit: &Unit, name: &str| unit.whole.text.contains(name) && unit.whole.names().any(|used| used == name);
    let affects_old_tests = old.iter().any(|other| other.role == Role::Test && other.scope.starts_with(&unit.scope));
    let is_hook = || {
        ["setup", "teardown", "before", "after", "pytest", "__test__", "load_tests"]
            .iter()
            .any(|start| unit.name.to_lowercase().starts_with(start))
            || unit
                .marks
                .iter()
                .any(|mark| ["autouse", "Before", "After", "Rule"].iter().any(|sign| mark.text.contains(sign)))
    };
    let acts = match unit.role {
        Role::Test | Role::Scope => false,
        Role::Import => !is_new_file && language != Language::Java && language != Language::Go && rebinds(unit, old),
        Role::Definition
            if ["init", "TestMain", "load_tests", "pytest_plugins", "NDEBUG"].contains(&unit.name.as_str()) =>
        {
            true
        }
        Role::Definition if unit.whole.kind.starts_with("preproc") => affects_old_tests,
        Role::Definition => {
            (affects_old_tests && is_hook())
                || (namesakes(old) == 0
                    && old.iter().any(|other| other.role == Role::Test && mentions(other, &unit.name)))
        }
        Role::Statement => {
            affects_old_tests
                || (unit.scope.is_empty() && language == Language::Python && !unit.whole.text.contains("__main__"))
        }
    };
    if acts || compare::tampers(unit.whole, imported) { Likeness::Doubtful } else { Likeness::Intact }
}

/// Whether an import binds a name that the old tests use, so that it may stand in for what they meant.
fn rebinds(import: &Unit, old: &[Unit]) -> bool {
    let bound = import
        .whole
        .children
        .iter()
        .filter(|part| part.field != "module_name" && part.field != "source")
        .filter_map(|part| part.names().last());
    let bound: Vec<_> = bound.chain(import.whole.declared_name()).collect();
    import.whole.text.contains('*')
        || old
            .iter()
            .filter(|unit| unit.role == Role::Test)
            .any(|test| test.whole.names().any(|used| bound.contains(&used)))
}
