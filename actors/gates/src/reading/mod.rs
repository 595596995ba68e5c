//! What one changed file shows by itself.

mod answers;
mod by_line;
mod cache;
mod large;
mod test_units;

use std::{collections::HashSet, ops::Range};

use gm_secrets::Secret;
use gm_syntax::{
    Language, Parsed, Remark,
    compare::Likeness,
    placeholder,
    rigging::{self, Answer},
    units::{self, Role},
    vacuity::{self, Vacuous},
};
use gm_worktree::lines;
use serde::{Deserialize, Serialize};

pub use self::{cache::Cache, test_units::unmatched};
use crate::paths;

/// A remark, with the text of its line.
pub type Quoted = (Remark, String);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reading {
    /// With a hash of each one's value.
    pub secrets: Vec<(Secret, String)>,
    pub markers: Vec<Quoted>,
    pub conflict: Option<Quoted>,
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
    let conflict = crate::conflicts::new_marker(before, after);
    Reading { secrets: new_secrets(path, before, after), taken_out, conflict, ..Reading::default() }
}

/// `is_written` says that the file is not a program's output or someone else's code.
pub fn read(path: &str, before: &str, after: &str, is_written: bool) -> Reading {
    let mut reading = read_secrets(path, before, after);
    let (is_source, is_test_file) = (
        paths::is_source(path) || is_written && paths::is_borrowed(path) && paths::is_code(path),
        paths::is_test_side(path),
    );
    let is_written_code = is_source && is_written || is_test_file && !paths::is_test_data(path);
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
    test_units::note_units(&mut reading, language, &old_units, &outline.units, before.is_empty());
    let helpers: Vec<_> = outline.units.into_iter().filter(|unit| unit.role != Role::Test).collect();
    reading.asserting = vacuity::asserting(&helpers);
    reading
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
