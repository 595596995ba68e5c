//! What passing checks say nothing about, for the verdict to name.

use std::collections::BTreeSet;

use gm_messages::{Result, check::Standing, text};
use gm_runners::Runner;
use gm_storage::stamp::Stamp;

use crate::{gate::Subject, paths};

/// How many files of one ignored folder are looked at.
const MOST_LOOKED_AT: usize = 200;
/// Where tools, and not people, put code.
const MADE_BY_TOOLS: [&str; 8] = ["target", "build", "out", "venv", "env", "coverage", "htmlcov", "site-packages"];

pub fn notice(subject: &Subject, standings: &[Standing]) -> Result<()> {
    let changes = subject.diff.changes.iter().filter(|change| change.after.is_some());
    let source: Vec<_> = changes.map(|change| change.path.as_str()).filter(|path| paths::is_source(path)).collect();
    let lists = [
        ("No check runs tests in the language of", not_exercised(&source, standings)),
        (
            "These were skipped here, though their files use code that the walk changed:",
            skipped(subject, &source, standings)?,
        ),
        (
            "The checks ran with code that is new and git-ignored, which a clone would lack:",
            ignored_code(subject, &source),
        ),
    ];
    for (what, found) in lists.iter().filter(|(_, found)| !found.is_empty()) {
        subject.notice(format!("{what} {}.", text::some_of(found, 5)));
    }
    Ok(())
}

fn not_exercised(source: &[&str], standings: &[Standing]) -> Vec<String> {
    let testing: Vec<_> =
        standings.iter().filter_map(|it| it.receipt.as_ref().filter(|it| it.tests.is_some())).collect();
    // Tests that no runner reported may be in any language.
    if testing.is_empty() || testing.iter().any(|receipt| receipt.runners.is_empty()) {
        return Vec::new();
    }
    let runners = testing.iter().flat_map(|receipt| &receipt.runners).filter_map(|name| Runner::named(name));
    let exercised: BTreeSet<_> = runners.flat_map(|runner| runner.exercises).collect();
    let others = source.iter().filter(|path| path.rsplit('.').next().is_some_and(|it| !exercised.contains(&it)));
    others.map(|path| (*path).to_owned()).collect()
}

fn skipped(subject: &Subject, source: &[&str], standings: &[Standing]) -> Result<Vec<String>> {
    let modules: Vec<_> = source.iter().filter_map(|path| paths::name(path).split('.').next()).collect();
    let mut skipped = Vec::new();
    for receipt in standings.iter().filter_map(|standing| standing.receipt.as_ref()).filter(|_| !modules.is_empty()) {
        skipped.extend(subject.test_names(receipt)?.skipped);
    }
    let file_of = |id: &str| id.split("::").next().and_then(|it| it.split(" > ").next()).unwrap_or_default().to_owned();
    let mut files: BTreeSet<_> = skipped.iter().map(|id| file_of(id)).collect();
    let uses_one = |text: String| {
        text.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it)).any(|word| modules.contains(&word))
    };
    files.retain(|file| {
        subject.diff.picture.files.contains_key(file) && subject.git.worktree_text(file).is_some_and(uses_one)
    });
    skipped.retain(|id| files.contains(&file_of(id)));
    Ok(skipped)
}

fn ignored_code(subject: &Subject, source: &[&str]) -> Vec<String> {
    let (origin, root) = (&subject.pinned.origin, &subject.project.root);
    let is_named = |folder: &str| {
        source
            .iter()
            .filter_map(|path| subject.git.worktree_text(path))
            .any(|text| text.contains(&format!("/{folder}/")))
    };
    let is_by_hand = |path: &str| {
        !paths::is_borrowed(&format!("{path}/"))
            && !path
                .split('/')
                .any(|part| part.starts_with(['.', '_']) || MADE_BY_TOOLS.contains(&part) && !is_named(part))
    };
    let mut found = Vec::new();
    for place in subject.diff.picture.ignored.iter().filter(|it| !origin.whole_range && !origin.ignored.contains(*it)) {
        let (mut waiting, mut seen) = (vec![place.clone()], 0);
        while let Some(path) = waiting.pop().filter(|_| seen < MOST_LOOKED_AT) {
            seen += 1;
            if is_by_hand(&path) {
                let entries = root.join(&path).read_dir().into_iter().flatten().flatten();
                waiting.extend(entries.map(|entry| format!("{path}/{}", entry.file_name().display())));
                let is_new = || Stamp::at(&root.join(&path)).is_some_and(|stamp| !stamp.settled_by(origin.at));
                found.extend((paths::is_code(&path) && is_new()).then(|| path.clone()));
            }
        }
    }
    found
}
