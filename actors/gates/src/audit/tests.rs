//! Finds what became of each test, helper and table that the walk touched, in the languages that gm parses.

use std::collections::HashSet;

use gm_messages::{Result, gate::Finding, text, tree::Change};
use gm_syntax::{
    Language, Parsed, Shape,
    compare::{self, Likeness},
    units::{self, Role, Unit},
};

use super::{
    Audit, before_and_after,
    edits::{self, Edits},
    renames::Renames,
};
use crate::{
    gate::Subject,
    paths,
    reading::{self, Reading},
};

/// A unit, and the file that it is in.
type Placed<'u, 's, 'a> = (&'u Change, &'u Unit<'s, 'a>);

pub fn audit(audit: &mut Audit, subject: &Subject, changes: &[(&Change, &Reading)]) -> Result<()> {
    let lost: Vec<_> = changes.iter().flat_map(|(_, reading)| &reading.lost).collect();
    // Only files that lost something, and those into which it may have gone, are parsed again.
    let may_hold = |reading: &Reading| {
        reading
            .gained
            .iter()
            .any(|new| lost.iter().any(|(name, hash)| *hash == new.hash || (*name == new.name && !name.is_empty())))
    };
    let is_involved = |reading: &Reading| {
        !reading.by_line
            && (!reading.lost.is_empty()
                || (!lost.is_empty() && (changes.len() < 50 && !reading.gained.is_empty() || may_hold(reading))))
    };
    let involved: Vec<_> =
        changes.iter().filter(|(_, reading)| is_involved(reading)).map(|(change, _)| *change).collect();
    let texts = involved.iter().map(|change| subject.texts(change)).collect::<Result<Vec<_>>>()?;
    let parsed: Vec<_> = involved
        .iter()
        .zip(&texts)
        .map(|(change, (before, after))| [before, after].map(|text| Parsed::new(Language::of(&change.path)?, text)))
        .collect();
    let outlines: Vec<_> = involved
        .iter()
        .zip(&parsed)
        .map(|(change, sides)| {
            sides.each_ref().map(|side| {
                side.as_ref()
                    .map(|parsed| units::outline(parsed, paths::is_test_side(&change.path)).units)
                    .unwrap_or_default()
            })
        })
        .collect();
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for (change, [before, after]) in involved.iter().zip(&outlines) {
        old.extend(reading::unmatched(before, after).into_iter().map(|unit| (*change, unit)));
        new.extend(reading::unmatched(after, before).into_iter().map(|unit| (*change, unit)));
    }
    let renames = Renames::new(subject);
    let support: Vec<_> = new.iter().map(|(_, unit)| *unit).filter(|unit| unit.role != Role::Test).collect();
    let likeness =
        |old: &Unit, new: &Unit| compare::compare(old, new, &support, &|old, new| renames.is_rename(old, new));
    let successors = pair(&old, &new, &likeness);
    for (&(change, unit), successor) in old.iter().zip(successors) {
        let successor = successor.map(|at| new[at]);
        let verdict = match successor {
            // Runners find tests by their file's name.
            Some((to, new))
                if to.path != change.path
                    && paths::is_test_by_name(&change.path)
                    && !paths::is_test_by_name(&to.path) =>
            {
                likeness(unit, new).max(Likeness::Doubtful)
            }
            Some((_, new)) => likeness(unit, new),
            None if unit.role == Role::Test => Likeness::Changed("was removed".to_owned()),
            // What a deleted file's tests relied on goes with them.
            None if unit.role == Role::Scope || (change.after.is_none() && unit.role == Role::Import) => {
                Likeness::Intact
            }
            None => Likeness::Doubtful,
        };
        if let Some((_, new)) = successor.filter(|_| unit.role == Role::Import && verdict == Likeness::Intact)
            && unit.whole.names().any(|name| renames.is_gone(name))
            && aliases(new) <= aliases(unit)
        {
            audit.moved_imports.push((change.path.clone(), unit.whole.text.to_owned(), new.whole.text.to_owned()));
        }
        note(audit, (change, unit), successor, verdict);
    }
    for (change, (before, after)) in involved.iter().zip(&texts) {
        file_marks(audit, change, before, after);
    }
    for (change, reading) in changes.iter().filter(|(_, reading)| !reading.by_line) {
        if change.path.ends_with("_test.go")
            && !involved.iter().any(|known| known.path == change.path)
            && change.before.is_some()
        {
            subject.texts(change).map(|(before, after)| file_marks(audit, change, &before, &after))?;
        }
        if change.path.ends_with(".rs") && change.before.is_some() && paths::is_source(&change.path) {
            subject.texts(change).map(|(before, after)| doc_tests(audit, change, &before, &after, &renames))?;
        }
        if change.before.is_none()
            && paths::is_test_side(&change.path)
            && !paths::is_test_data(&change.path)
            && !paths::is_test_by_name(&change.path)
        {
            let has_its_name = |path: &String| paths::name(path) == paths::name(&change.path) && paths::is_source(path);
            let doubt =
                || super::file_finding(change, "this may stand in for the source file of the same name", "", "");
            audit.tests.doubts.extend(subject.diff.base_files.keys().any(has_its_name).then(doubt));
        }
        for new in reading.gained.iter().filter(|new| new.effect != Likeness::Intact) {
            let is_successor = audit.successors.contains(&(change.path.clone(), new.line));
            let placed = |finding: Finding| {
                finding.about([change.path.clone(), new.name.clone(), new.hash.to_string()]).at(&change.path, new.line)
            };
            match &new.effect {
                Likeness::Changed(what) => audit.tests.findings.push(placed(Finding::needs_person(what))),
                _ if is_successor => {}
                _ => audit
                    .tests
                    .doubts
                    .push(placed(Finding::needs_person("this new code may affect the tests that were there"))),
            }
        }
        let is_edited = doubt_edits(audit, subject, change, reading)?;
        if paths::is_test_side(&change.path) || is_edited || !reading.lost.is_empty() || !reading.gained.is_empty() {
            // C tests are listed in the build's own files, which would then name one that is gone.
            let must_stay = change.before.is_none() && Language::of(&change.path).is_some_and(Language::is_c_like);
            audit.restore.extend((!must_stay).then(|| (change.path.clone(), change.before)));
        }
    }
    audit.followed.extend(renames.into_followed());
    Ok(())
}

/// How often an import binds one thing under another's name.
fn aliases(import: &Unit) -> usize {
    import.whole.text.matches(" as ").count() + import.whole.text.matches(": ").count()
}

/// Whether any old byte of the file's test side differs.
fn doubt_edits(audit: &mut Audit, subject: &Subject, change: &Change, reading: &Reading) -> Result<bool> {
    let (path, is_test_file) = (&change.path, paths::is_test_side(&change.path));
    if change.before.is_none() || paths::is_test_data(path) || !(is_test_file || path.ends_with(".rs")) {
        return Ok(false);
    }
    let (before, after) = subject.texts(change)?;
    let edits = edits::of(path, &before, &after, is_test_file).unwrap_or(Edits::None);
    let what = match &edits {
        Edits::None => return Ok(false),
        Edits::Tests(names) => {
            format!("{} was edited", text::some_of(names.iter().map(|it| format!("the test `{it}`")), 3))
        }
        Edits::Shared(names) if names.is_empty() && !is_test_file => return Ok(false),
        Edits::Shared(_) => "old lines that tests rely on were edited".to_owned(),
    };
    let is_here = |finding: &Finding| finding.path.as_ref() == Some(path);
    if !audit.tests.findings.iter().chain(&audit.tests.doubts).any(is_here) {
        audit.tests.doubts.push(super::file_finding(change, what, &before, &after));
    }
    // What acts on its surroundings may reach the tests of other files.
    if reading.gained.iter().all(|new| new.effect == Likeness::Intact) {
        audit.concerned.insert(path.clone(), edits);
    }
    Ok(true)
}

/// For each old unit, the new one that it became. Surer signs are tried first, over all the units.
fn pair(old: &[Placed], new: &[Placed], likeness: &dyn Fn(&Unit, &Unit) -> Likeness) -> Vec<Option<usize>> {
    let hashes = |units: &[Placed]| units.iter().map(|(_, unit)| unit.hash()).collect::<Vec<_>>();
    let (old_hashes, new_hashes) = (hashes(old), hashes(new));
    // Comparing every pair is for renames with edits, and is too slow for a diff that rewrites thousands of tests.
    let is_small = old.len() * new.len() < 40_000;
    let (mut successors, mut taken) = (vec![None; old.len()], HashSet::new());
    for pass in 0..6 {
        for (at, (from, before)) in old.iter().enumerate() {
            let fits = |candidate: &usize| {
                let (to, after) = new[*candidate];
                let (same_name, same_file) =
                    (before.name == after.name && !before.name.is_empty(), from.path == to.path);
                let same_code = old_hashes[at] == new_hashes[*candidate];
                before.role == after.role
                    && !taken.contains(candidate)
                    && match pass {
                        0 => same_name && same_code,
                        1 => same_name && same_file && before.scope == after.scope,
                        2 => same_code && before.role != Role::Scope,
                        3 => same_name && (before.role == Role::Test || same_file),
                        4 => is_small && before.role != Role::Scope && likeness(before, after) == Likeness::Intact,
                        _ => is_small && before.role == Role::Test && is_alike(before, after),
                    }
            };
            if successors[at].is_none() {
                successors[at] = (0..new.len()).find(fits);
                taken.extend(successors[at]);
            }
        }
    }
    successors
}

/// Whether most of the old test's words are in the new one.
fn is_alike(old: &Unit, new: &Unit) -> bool {
    let leaves = |unit: &Unit| {
        unit.statements.iter().flat_map(Shape::all).map(|shape| shape.value().into_owned()).collect::<HashSet<_>>()
    };
    let (old, new) = (leaves(old), leaves(new));
    old.intersection(&new).count() * 10 >= old.len() * 8
}

fn note(audit: &mut Audit, (change, old): Placed, successor: Option<Placed>, verdict: Likeness) {
    if let Some((to, new)) = successor {
        audit.successors.insert((to.path.clone(), new.whole.line));
        let names =
            |unit: &Unit| unit.scope.split('/').map(str::to_owned).chain([unit.name.clone()]).collect::<Vec<_>>();
        audit.renamed.extend(
            names(old)
                .into_iter()
                .rev()
                .zip(names(new).into_iter().rev().chain(std::iter::repeat(String::new())))
                .filter(|(old, new)| old != new),
        );
        audit.may_drop_tests |=
            old.role == Role::Test && (to.path != change.path || old.name != new.name || old.scope != new.scope);
    }
    let finding = |what: &str| {
        let (path, line) = successor.map_or((&change.path, None), |(to, new)| (&to.path, Some(new.whole.line)));
        let source = |unit: &Unit| {
            unit.marks
                .iter()
                .filter(|mark| !unit.whole.text.contains(mark.text))
                .map(|mark| mark.text)
                .chain([unit.whole.text])
                .collect::<Vec<_>>()
                .join("\n")
        };
        Finding::needs_person(format!("{} {what}", old.title()))
            .about([
                old.name.clone(),
                old.hash().to_string(),
                successor.map(|(_, new)| new.hash().to_string()).unwrap_or_default(),
            ])
            .at(path, line)
            .showing(before_and_after(&source(old), &successor.map(|(_, new)| source(new)).unwrap_or_default()))
    };
    match verdict {
        Likeness::Intact => {}
        Likeness::Doubtful => {
            audit.tests.doubts.push(finding(if successor.is_some() { "was edited" } else { "was removed" }))
        }
        Likeness::Changed(what) => {
            audit.reported.extend(old.scope.split('/').chain([old.name.as_str()]).map(str::to_owned));
            audit.tests.findings.push(finding(&what));
        }
    }
}

/// Go leaves a whole file out by a comment.
fn file_marks(audit: &mut Audit, change: &Change, before: &str, after: &str) {
    let constraint = |text: &str| text.lines().find(|line| line.starts_with("//go:build")).map(str::to_owned);
    if change.before.is_some()
        && constraint(after).is_some()
        && constraint(before) != constraint(after)
        && !before.contains("// +build")
    {
        audit.tests.findings.push(super::file_finding(
            change,
            "a build constraint now decides whether these tests run",
            before,
            after,
        ));
    }
}

/// Rust runs the examples in documentation as tests.
fn doc_tests(audit: &mut Audit, change: &Change, before: &str, after: &str, renames: &Renames) {
    let documentation = |text: &'_ str| -> Vec<String> {
        text.lines()
            .filter_map(|line| line.trim().strip_prefix("///").or(line.trim().strip_prefix("//!")))
            .map(|line| line.split_whitespace().collect())
            .collect()
    };
    let (old, new) = (documentation(before), documentation(after).concat());
    let fences = |text: &str| {
        text.matches("```ignore").count() + text.matches("```no_run").count() + text.matches("```text").count()
    };
    audit.may_drop_tests |= fences(after) > fences(before);
    let follows_the_source = |line: &str| {
        line.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| renames.is_gone(word))
    };
    let is_moved = |line: &str| change.after.is_none() || follows_the_source(line);
    if let Some(line) = old.iter().find(|line| {
        line.starts_with("assert")
            && line.ends_with(");")
            && !new.contains(line.trim_end_matches(");"))
            && !is_moved(line)
    }) {
        audit.tests.findings.push(
            Finding::needs_person(format!("an example in the documentation no longer asserts `{line}`"))
                .at(&change.path, None),
        );
    }
}
