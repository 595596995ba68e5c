//! The lines that a walk added, for the gates that judge how they are written.

use gm_messages::{
    Result,
    gate::Finding,
    text,
    tree::{Change, Content},
};
use gm_syntax::Remark;
use gm_worktree::lines;
use rayon::prelude::*;
use std::collections::HashSet;

use crate::{gate::Subject, paths};

/// A text file that people write, as the walk left it.
pub struct Added {
    pub path: String,
    pub text: String,
    /// The lines, from 1, that were not there before.
    pub lines: HashSet<u32>,
    /// Lines added less lines removed.
    pub net_lines: i64,
}

pub fn read_all(subject: &Subject) -> Result<Vec<Added>> {
    let is_written = |change: &&Change| {
        let name = paths::name(&change.path);
        !subject.was_borrowed(&change.path)
            && !["-lock.json", "-lock.yaml", ".lock", "go.sum"].iter().any(|end| name.ends_with(end))
    };
    let changes: Vec<_> = subject.diff.changes.iter().filter(is_written).collect();
    let texts = changes.par_iter().map(|change| subject.texts(change)).collect::<Result<Vec<_>>>()?;
    let hunks: Vec<_> = texts.par_iter().map(|(before, after)| lines::hunks(before, after)).collect();
    // A line that only moved, even to another file, is not new.
    let mut taken_out = HashSet::new();
    for ((before, _), hunks) in texts.iter().zip(&hunks) {
        let old: Vec<_> = before.lines().collect();
        taken_out.extend(hunks.iter().flat_map(|hunk| hunk.before.clone()).map(|at| old[at as usize].trim()));
    }
    let added = |((change, (_, after)), hunks): ((&&Change, &(String, String)), &Vec<lines::Hunk>)| {
        let new: Vec<_> = after.lines().collect();
        let places = hunks.iter().flat_map(|hunk| hunk.after.clone());
        Added {
            path: change.path.clone(),
            lines: places.filter(|at| !taken_out.contains(new[*at as usize].trim())).map(|at| at + 1).collect(),
            net_lines: hunks.iter().map(|hunk| hunk.after.len() as i64 - hunk.before.len() as i64).sum(),
            text: after.clone(),
        }
    };
    let is_text = |change: &Change, (before, after): &(String, String)| {
        !before.contains('\0') && !after.contains('\0') && subject.is_written(change, before, after)
    };
    Ok(changes
        .iter()
        .zip(&texts)
        .zip(&hunks)
        .filter(|((change, texts), _)| is_text(change, texts))
        .map(added)
        .collect())
}

/// Whether a change makes a file, rather than editing or moving one.
pub fn creates(subject: &Subject) -> impl Fn(&Change) -> bool {
    let gone = subject.diff.changes.iter().filter(|change| change.after.is_none());
    let gone: HashSet<_> = gone.filter_map(|change| change.before.map(|content: Content| content.id)).collect();
    move |change| change.before.is_none() && change.after.is_some_and(|after| !gone.contains(&after.id))
}

impl Added {
    pub fn new_lines(&self) -> impl Iterator<Item = &str> {
        (1..).zip(self.text.lines()).filter(|(line, _)| self.lines.contains(line)).map(|(_, text)| text)
    }

    /// One failure for each new line that `remarks` speak of.
    pub fn failures(&self, remarks: impl IntoIterator<Item = Remark>) -> Vec<Finding> {
        let (lines, mut seen): (Vec<_>, _) = (self.text.lines().collect(), HashSet::new());
        let new = remarks.into_iter().filter(|remark| self.lines.contains(&remark.line) && seen.insert(remark.line));
        let failure = |Remark { line, what }| {
            let quoted = lines[line as usize - 1].trim();
            Finding::fail(what)
                .about([self.path.as_str(), quoted])
                .at(&self.path, line)
                .showing(text::clip(quoted, 200))
        };
        new.map(failure).collect()
    }

    /// For Markdown, each line's own words: without code, tables, quotations, or the bold names of menus and buttons.
    pub fn sentences(&self) -> impl Iterator<Item = (u32, String)> {
        let is_markdown = [".md", ".mdx", ".markdown"].iter().any(|end| self.path.to_lowercase().ends_with(end));
        let mut in_block = false;
        let lines = (1..).zip(self.text.lines()).filter(move |_| is_markdown && !paths::is_test_side(&self.path));
        lines.filter_map(move |(number, line)| {
            let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
            in_block ^= is_fence;
            let is_own = !in_block && !is_fence && !line.trim_start().starts_with(['>', '|']);
            let outside = |text: &str, mark| text.split(mark).step_by(2).collect::<String>();
            is_own.then(|| (number, outside(&outside(&outside(line, "`"), "\""), "**")))
        })
    }
}
