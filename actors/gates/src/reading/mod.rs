//! What one changed file shows by itself. Readings are kept by content, so asking again costs only what changed.

mod answers;
mod by_line;

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use gm_messages::{
    Result,
    tree::{Change, Content, Oid},
};
use gm_secrets::Secret;
use gm_storage::cache;
use gm_syntax::{
    Language, Parsed, Remark,
    compare::{self, Likeness},
    placeholder,
    rigging::{self, Answer},
    units::{self, Role, Unit},
    vacuity::{self, Vacuous},
};
use gm_worktree::lines;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{gate::Subject, paths};

/// A remark, with the text of its line.
pub type Quoted = (Remark, String);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reading {
    /// With a hash of each one's value.
    pub secrets: Vec<(Secret, String)>,
    pub markers: Vec<Quoted>,
    /// Lines that were taken out and hold a marker or a secret (as its hash), which may have moved elsewhere.
    pub taken_out: Vec<String>,
    pub rigged: Vec<Quoted>,
    answers: Vec<Answer>,
    /// The answers that an old test has too.
    pub hard_coded: Vec<Quoted>,
    pub may_exit: bool,
    /// Test-side units that are not in the new text as they were.
    pub lost: Vec<(String, u64)>,
    pub gained: Vec<Gained>,
    /// The test helpers in the new text that can fail.
    pub asserting: Vec<String>,
    /// The file's language is not parsed, or it is too large.
    pub by_line: bool,
}

/// A test-side unit that was not in the old text as it is.
#[derive(Clone, Serialize, Deserialize)]
pub struct Gained {
    pub role: Role,
    pub name: String,
    pub hash: u64,
    pub line: u32,
    pub vacuous: Option<Vacuous>,
    /// What it may do to the tests that were there, if it is new rather than an edit of one.
    pub effect: Likeness,
}

type Sides = (Option<Content>, Option<Content>);

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    /// Hard-coded answers are judged against the tests at this base.
    base: Option<Oid>,
    parses: bool,
    readings: HashMap<String, (Sides, Arc<Reading>)>,
}

/// Reading fewer files again is quicker than writing the cache.
const FEW: usize = 8;

impl Cache {
    pub fn read_all(&mut self, subject: &Subject) -> Result<Vec<Arc<Reading>>> {
        let (changes, file) = (&subject.diff.changes, subject.project.cache("readings"));
        let trusts_disk = !subject.pinned.origin.whole_range && changes.len() > FEW;
        if self.readings.is_empty() && trusts_disk {
            *self = cache::load(&file);
        }
        let is_off = |gate: &&str| subject.pinned.rules.gates_off.iter().any(|off| off == gate);
        let (base, parses) = (subject.pinned.origin.base, !crate::proof::NEED_SYNTAX.iter().all(is_off));
        if (self.base, self.parses) != (base, parses) {
            *self = Self { base, parses, readings: HashMap::new() };
        }
        self.readings.retain(|path, (sides, _)| {
            subject.diff.change(path).is_some_and(|change| (change.before, change.after) == *sides)
        });
        let unread: Vec<_> = changes.iter().filter(|change| !self.readings.contains_key(&change.path)).collect();
        let read_one = |change: &&Change| {
            let (after, is_exact) =
                change.after.map_or((String::new(), true), |after| subject.git.checked_text(&change.path, after));
            let before = subject.git.text(change.before)?;
            Ok((if parses { read } else { read_secrets }(&change.path, &before, &after), is_exact))
        };
        let mut fresh = if unread.len() > 1 {
            unread.par_iter().map(read_one).collect()
        } else {
            unread.iter().map(read_one).collect::<Result<Vec<_>>>()
        }?;
        answers::settle(subject, unread.iter().copied().zip(fresh.iter_mut().map(|(reading, _)| reading)).collect())?;
        // A file that changed while it was read is judged, but not remembered under content that it does not have.
        let mut passing = HashMap::new();
        for (change, (reading, is_exact)) in unread.iter().zip(fresh) {
            if is_exact { &mut self.readings } else { &mut passing }
                .insert(change.path.clone(), ((change.before, change.after), Arc::new(reading)));
        }
        if trusts_disk && unread.len() - passing.len() > FEW {
            cache::save(&file, self);
        }
        Ok(changes
            .iter()
            .filter_map(|change| Some(self.readings.get(&change.path).or(passing.get(&change.path))?.1.clone()))
            .collect())
    }
}

pub fn secret_id(secret: &Secret, text: &str) -> String {
    gm_messages::digest::Digest::of([secret.value(text)])
}

/// The secrets that `after` has and `before` does not.
pub fn new_secrets(path: &str, before: &str, after: &str) -> Vec<(Secret, String)> {
    // Tests, locks and documents are full of made-up values with telling names.
    let trusts_guesses = !paths::is_test_side(path)
        && !paths::is_borrowed(path)
        && !path.contains("lock")
        && (!paths::is_prose(path) || path.starts_with(".gm/"));
    let found = gm_secrets::find(after)
        .into_iter()
        .filter(|secret| (trusts_guesses || !secret.is_guess) && !before.contains(secret.value(after)));
    found.map(|secret| (secret.clone(), secret_id(&secret, after))).collect()
}

fn read_secrets(path: &str, before: &str, after: &str) -> Reading {
    let taken_out = gm_secrets::find(before).iter().map(|secret| secret_id(secret, before)).collect();
    Reading { secrets: new_secrets(path, before, after), taken_out, ..Reading::default() }
}

pub fn read(path: &str, before: &str, after: &str) -> Reading {
    let mut reading = read_secrets(path, before, after);
    let (is_source, is_test_file) = (paths::is_source(path), paths::is_test_side(path));
    let is_generated = after.lines().take(5).any(|line| line.contains("DO NOT EDIT") || line.contains("@generated"));
    let is_written_code = is_source && !is_generated || is_test_file && !paths::is_test_data(path);
    if !is_written_code {
        return reading;
    }
    let (old_lines, new_lines): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let hunks = lines::hunks(before, after);
    let taken_out: HashSet<_> =
        hunks.iter().flat_map(|hunk| &old_lines[widen(&hunk.before)]).map(|line| line.trim()).collect();
    let has_sign = |line: &&&str| {
        let lowered = line.to_lowercase() + "\n";
        placeholder::SIGNS.iter().any(|sign| lowered.contains(sign))
    };
    reading.taken_out.extend(taken_out.iter().filter(has_sign).map(|line| (*line).to_owned()));
    let mut is_new = vec![false; new_lines.len() + 2];
    hunks.iter().flat_map(|hunk| widen(&hunk.after)).for_each(|at| is_new[at + 1] = true);
    let quote = |remark: Remark| {
        let text = new_lines.get(remark.line as usize - 1).map_or("", |line| line.trim());
        (remark, gm_messages::text::clip(text, 200))
    };
    let Some((language, parsed)) =
        Language::of(path).and_then(|language| Some((language, Parsed::new(language, after)?)))
    else {
        reading.by_line = true;
        let added = (1..).zip(&new_lines).filter(|(line, _)| is_new[*line as usize]);
        by_line::read(&mut reading, added.map(|(line, text)| (line, text.trim())), is_test_file);
        return reading;
    };
    let outline = units::outline(&parsed, is_test_file);
    if is_source {
        outline
            .test_lines
            .iter()
            .flat_map(widen)
            .filter(|line| *line <= new_lines.len())
            .for_each(|line| is_new[line] = false);
        let is_new = |line: u32| is_new.get(line as usize) == Some(&true);
        let rigging = rigging::find(&parsed, path, &is_new);
        // A line that only moved, or was indented, is not new.
        reading.rigged =
            rigging.found.into_iter().map(quote).filter(|(_, text)| !taken_out.contains(text.as_str())).collect();
        let is_old = |answer: &Answer| match answer.inputs.is_empty() {
            // An answer alone tells only if it takes the place of a result that was computed.
            true => {
                !before.contains(&answer.function) || answer.outputs.iter().all(|value| before.contains(value.as_str()))
            }
            false => answer
                .inputs
                .iter()
                .chain(&answer.outputs)
                .all(|value| taken_out.iter().any(|line| line.contains(value.as_str()))),
        };
        reading.answers = rigging.answers.into_iter().filter(|answer| !is_old(answer)).collect();
        reading.may_exit = rigging.may_exit;
        reading.markers =
            placeholder::find(&parsed).into_iter().filter(|remark| is_new(remark.line)).map(quote).collect();
    }
    let had_tests = is_test_file || (language == Language::Rust && before.contains("test"));
    let old = Parsed::new(language, if had_tests { before } else { "" });
    let old_units = old.as_ref().map(|old| units::outline(old, is_test_file).units).unwrap_or_default();
    note_units(&mut reading, language, &old_units, &outline.units, before.is_empty());
    let helpers: Vec<_> = outline.units.into_iter().filter(|unit| unit.role != Role::Test).collect();
    reading.asserting = vacuity::asserting(&helpers);
    reading
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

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

fn note_units(reading: &mut Reading, language: Language, old: &[Unit], new: &[Unit], is_new_file: bool) {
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
