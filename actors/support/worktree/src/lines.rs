//! Which lines differ between two texts.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// Lines count from 0.
#[derive(Clone, Debug)]
pub struct Hunk {
    pub before: Range<u32>,
    pub after: Range<u32>,
}

/// Line endings are no difference.
pub fn hunks(before: &str, after: &str) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(before.lines());
    input.update_after(after.lines());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    diff.hunks().map(|hunk| Hunk { before: hunk.before, after: hunk.after }).collect()
}

impl Hunk {
    /// The lines, from 1, that stand for this hunk: those it added, or those on both sides of a deletion.
    pub fn place(&self) -> std::ops::RangeInclusive<u32> {
        if self.after.is_empty() {
            self.after.start.max(1)..=self.after.start + 1
        } else {
            self.after.start + 1..=self.after.end
        }
    }
}

/// As a unified diff, without the names of the files.
pub fn unified(before: &str, after: &str) -> String {
    diffy::create_patch(before, after).to_string().split_inclusive('\n').skip(2).collect()
}
