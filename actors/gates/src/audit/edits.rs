//! Whether an old test file still has the same bytes, apart from whole units that were added to it.
//!
//! Syntax only finds where the units are. Whatever else differs, be it one space, is for a replay to judge.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
};

use gm_syntax::{
    Language, Parsed,
    units::{self, Outline, Role, Unit},
};

/// What became of the old lines.
#[derive(Debug, PartialEq)]
pub enum Edits {
    None,
    /// These tests were edited or are gone, and nothing else differs.
    Tests(BTreeSet<String>),
    /// Something that any of its tests may rely on differs. With the names of all.
    Shared(BTreeSet<String>),
}

struct Side<'s, 'a> {
    lines: Vec<&'a str>,
    outline: Outline<'s, 'a>,
    is_test_file: bool,
}

/// `None` if the language is not parsed.
pub fn of(path: &str, before: &str, after: &str, is_test_file: bool) -> Option<Edits> {
    let language = Language::of(path)?;
    let (old, new) = (Parsed::new(language, before)?, Parsed::new(language, after)?);
    let [old, new] = [&old, &new].map(|parsed| Side {
        lines: parsed.source.lines().collect(),
        outline: units::outline(parsed, is_test_file),
        is_test_file,
    });
    let known: HashSet<_> = old.outline.units.iter().map(identity).collect();
    let (added, kept): (Vec<_>, Vec<_>) = new.outline.units.iter().partition(|unit| !known.contains(&identity(unit)));
    let mut left_out_now: Vec<_> = added.iter().map(|unit| new.lines_of(unit)).collect();
    let holds = |suite: &Range<u32>, units: &[&Unit]| units.iter().any(|unit| suite.contains(&unit.whole.line));
    let suites = new.outline.suites.iter().filter(|suite| holds(suite, &added) && !holds(suite, &kept));
    left_out_now.extend(suites.map(|suite| new.with_comments(suite.clone())));
    let grown = old.imports().filter(|it| added.iter().any(|new| only_gains(it, new, before)));
    let mut left_out_then: Vec<_> = grown.map(|unit| old.lines_of(unit)).collect();
    if old.rest(&left_out_then) == new.rest(&left_out_now) {
        return Some(Edits::None);
    }
    let key = |side: &Side, unit: &Unit| (identity(unit), side.text(side.lines_of(unit)));
    let [then, now]: [HashSet<_>; 2] = [&old, &new].map(|side| side.tests().map(|test| key(side, test)).collect());
    let edited: Vec<_> = old.tests().filter(|test| !now.contains(&key(&old, test))).collect();
    left_out_then.extend(edited.iter().map(|test| old.lines_of(test)));
    left_out_now.extend(new.tests().filter(|test| !then.contains(&key(&new, test))).map(|test| new.lines_of(test)));
    Some(match !edited.is_empty() && old.rest(&left_out_then) == new.rest(&left_out_now) {
        true => Edits::Tests(edited.iter().map(|test| test.name.clone()).collect()),
        false => Edits::Shared(old.tests().map(|test| test.name.clone()).collect()),
    })
}

fn identity(unit: &Unit) -> (String, String) {
    let is_named = !unit.name.is_empty() && unit.role != Role::Import;
    (unit.scope.clone(), if is_named { unit.name.clone() } else { unit.whole.text.replace('\r', "") })
}

/// Whether `new` is the import `old` with more items, none of which binds a name that the old file has.
fn only_gains(old: &Unit, new: &Unit, file: &str) -> bool {
    let items = |unit: &Unit| -> Vec<String> {
        let text = unit.whole.text.split_whitespace().collect::<Vec<_>>().join(" ").replace(" import ", " import,");
        text.split([',', '(', ')', '{', '}', ';'])
            .map(|item| item.trim().to_owned())
            .filter(|it| !it.is_empty())
            .collect()
    };
    let is_gap = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let (old_items, new_items) = (items(old), items(new));
    let is_fresh = |item: &String| {
        let bound = item.rsplit(is_gap).next().unwrap_or_default();
        !bound.is_empty() && !file.split(is_gap).any(|word| word == bound)
    };
    new.role == Role::Import
        && (&old.scope, old_items.first()) == (&new.scope, new_items.first())
        && old_items.iter().all(|item| new_items.contains(item))
        && new_items.iter().all(|item| old_items.contains(item) || is_fresh(item))
}

impl<'s, 'a> Side<'s, 'a> {
    fn tests(&self) -> impl Iterator<Item = &Unit<'s, 'a>> {
        self.outline.units.iter().filter(|unit| unit.role == Role::Test)
    }

    fn imports(&self) -> impl Iterator<Item = &Unit<'s, 'a>> {
        self.outline.units.iter().filter(|unit| unit.role == Role::Import)
    }

    fn lines_of(&self, unit: &Unit) -> Range<u32> {
        let lines = unit.whole.line..unit.whole.last_line + 1;
        if unit.role == Role::Import { lines } else { self.with_comments(lines) }
    }

    /// With the comments and attributes right above. Those on a file's first line may speak for all of it.
    fn with_comments(&self, lines: Range<u32>) -> Range<u32> {
        let above = self.lines.iter().take(lines.start as usize - 1).skip(1).rev();
        let count =
            above.take_while(|line| ["#", "//", "/*", "* ", "*/"].iter().any(|it| line.trim_start().starts_with(it)));
        lines.start - count.count() as u32..lines.end
    }

    fn text(&self, lines: Range<u32>) -> String {
        lines.filter_map(|line| self.lines.get(line as usize - 1).copied()).collect::<Vec<_>>().join("\n")
    }

    /// The test side's lines, less those `left_out` and the blank ones between units.
    fn rest(&self, left_out: &[Range<u32>]) -> Vec<&'a str> {
        let mut is_kept: Vec<_> = self.lines.iter().map(|line| self.is_test_file && !line.trim().is_empty()).collect();
        let mut set = |lines: Range<u32>, keeps: &dyn Fn(&str) -> bool| {
            let places = (lines.start as usize - 1..lines.end as usize - 1).filter(|at| *at < self.lines.len());
            places.for_each(|at| is_kept[at] = keeps(self.lines[at]));
        };
        self.outline.test_lines.iter().for_each(|lines| set(lines.clone(), &|line| !line.trim().is_empty()));
        let whole = self.outline.units.iter().filter(|unit| unit.role != Role::Scope);
        whole.for_each(|unit| set(unit.whole.line..unit.whole.last_line + 1, &|_| true));
        left_out.iter().for_each(|lines| set(lines.clone(), &|_| false));
        self.lines.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept).map(|(line, _)| *line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_additions_need_no_replay() {
        let python = "from a import f\n\nN = 1\n\ndef test_one():\n    assert f(N) == '''\n\n'''\n";
        let script = "const { f } = require('./a');\ndescribe('f', () => {\n  it('one', () => f(1));\n});\n";
        let one = || BTreeSet::from(["test_one".to_owned()]);
        let cases = [
            ("test_a.py", python, python.replace('\n', "\r\n"), Edits::None),
            (
                "test_a.py",
                python,
                python.replace("import f", "import g, f") + "\n# Why.\n@mark\ndef test_two():\n    g()\n",
                Edits::None,
            ),
            ("test_a.py", python, python.replace("def ", "async def "), Edits::Tests(one())),
            ("test_a.py", python, python.replace("'''\n\n", "'''\n"), Edits::Tests(one())),
            ("test_a.py", python, python.replace("import f", "import f, g as f"), Edits::Shared(one())),
            ("test_a.py", python, python.replace("N = 1", "N = 1\nN = 2"), Edits::Shared(one())),
            (
                "a.test.js",
                script,
                script.replace("{ f }", "{ f, g }") + "describe('g', () => {\n  it('two', g);\n});\n",
                Edits::None,
            ),
            (
                "a.test.js",
                script,
                script.replace("describe('f', (", "describe('f', async ("),
                Edits::Shared(["one".into()].into()),
            ),
        ];
        for (path, before, after, expected) in cases {
            assert_eq!(of(path, before, &after, true), Some(expected), "{after}");
        }
    }
}
