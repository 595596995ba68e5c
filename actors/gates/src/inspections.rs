//! The lint, type and build steps that a project has at the base. Only what the walk newly breaks in them blocks.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap},
};

use gm_messages::{
    Result,
    check::{CheckSpec, CheckStatus, DetectChecks, Inspect, Receipt},
    ci::is_workflow,
    gate::Finding,
    tree::Picture,
};
use gm_storage::disk;

use crate::{gate::Subject, paths};

/// None where the project has written checks of its own, since those are then all that it wants run.
pub fn specs(subject: &Subject) -> Vec<CheckSpec> {
    let (checks, base) = (&subject.pinned.rules.checks, &subject.diff.base_files);
    // `gm init` writes the detected checks into the config, by package in a workspace.
    let detected = LazyCell::new(|| subject.call.ask(DetectChecks(Some(base.clone()))).unwrap_or_default());
    let is_as_detected = |check: &CheckSpec| {
        let is_it =
            |known: &CheckSpec| known.name == check.name && (known.run == check.run || check.packages.is_some());
        check.detected || detected.iter().any(is_it)
    };
    if !checks.iter().all(is_as_detected) {
        return Vec::new();
    }
    let text = |path: &str| subject.text(path, Some(*base.get(path)?)).ok();
    let workflows =
        base.range(".git".to_owned()..".giu".to_owned()).map(|(path, _)| path).filter(|path| is_workflow(path));
    let workflows: String = workflows.filter_map(|path| text(path)).collect();
    let mut specs = Vec::new();
    for dir in checks.iter().map(|check| check.dir.clone()).chain([None]).collect::<BTreeSet<_>>() {
        let inside = dir.as_ref().map(|dir| format!("{dir}/")).unwrap_or_default();
        let project = gm_runners::inspections::Project {
            dir: &subject.project.root.join(&inside),
            read: &|name| text(&format!("{inside}{name}")),
            workflows: if dir.is_none() { &workflows } else { "" },
            checks: checks.iter().filter(|check| check.dir == dir).map(|check| check.run.as_str()).collect(),
        };
        let spec = |run: String| CheckSpec { name: run.clone(), run, dir: dir.clone(), ..CheckSpec::default() };
        specs.extend(project.inspections().into_iter().map(spec));
    }
    specs
}

pub fn findings(subject: &Subject) -> Result<Vec<Finding>> {
    if subject.diff.changes.iter().all(|change| paths::is_prose(&change.path)) {
        return Ok(Vec::new());
    }
    let mut findings = Vec::new();
    for spec in specs(subject) {
        let name = &spec.name;
        match judge(subject, &spec, &subject.diff.picture)? {
            Outcome::Passes => {}
            Outcome::NotRun => subject.notice(format!("Finishing also runs `{name}`.")),
            Outcome::SaysNothing(why) => subject.notice(why),
            Outcome::Broken { receipt, news } => {
                let message = format!("the walk breaks `{name}` (receipt {receipt}); fix what it reports");
                findings.push(Finding::fail(message).about([name, subject.diff.picture.digest()]).showing(news));
            }
        }
    }
    Ok(findings)
}

pub enum Outcome {
    Passes,
    NotRun,
    /// With a sentence that says why.
    SaysNothing(String),
    Broken {
        receipt: String,
        news: String,
    },
}

/// How a step does on `tree`, against the base.
pub fn judge(subject: &Subject, spec: &CheckSpec, tree: &Picture) -> Result<Outcome> {
    let run = |tree: Picture| -> Result<Option<Receipt>> {
        let (pinned, worktree) = (subject.pinned.clone(), subject.diff.picture.clone());
        subject.call.ask(Inspect { pinned, tree, worktree, spec: spec.clone(), effort: subject.effort })
    };
    let Some(now) = run(tree.clone())? else { return Ok(Outcome::NotRun) };
    if now.status == CheckStatus::Pass {
        return Ok(Outcome::Passes);
    }
    let says_nothing = |why: &str| Outcome::SaysNothing(format!("`{}` {why} (receipt {}).", spec.name, now.id));
    if let Some(why) = &now.unmeasured {
        return Ok(says_nothing(&format!("was not run: {why}")));
    }
    let Some(base) = run(subject.base_tree())? else { return Ok(Outcome::NotRun) };
    Ok(match base.status {
        CheckStatus::Pass => Outcome::Broken { receipt: now.id.clone(), news: now.excerpt.clone() },
        CheckStatus::Fail => match new_complaints(subject, &base, &now)? {
            news if news.is_empty() => says_nothing("fails, as it did before the walk"),
            news => Outcome::Broken { receipt: now.id.clone(), news },
        },
        _ => says_nothing(&format!("{}, so it says nothing of the change", now.status.phrase())),
    })
}

/// The output's lines about changed files that it did not have at the base.
fn new_complaints(subject: &Subject, base: &Receipt, now: &Receipt) -> Result<String> {
    let output = |receipt: &Receipt| -> Result<String> {
        Ok(disk::lossy(&disk::read(&subject.project.receipt_log(&receipt.id), u64::MAX)?.unwrap_or_default()))
    };
    let (then, now) = (output(base)?, output(now)?);
    // Lines and columns move with any edit, and a file may have moved too.
    let gist = |line: &str| {
        line.split_whitespace()
            .filter(|word| !word.contains(['/', ':']))
            .collect::<String>()
            .replace(char::is_numeric, "")
    };
    let mut known = HashMap::<_, usize>::new();
    then.lines().for_each(|line| *known.entry(gist(line)).or_default() += 1);
    let changed: BTreeSet<_> = subject.diff.changes.iter().map(|change| paths::name(&change.path)).collect();
    // ESLint and others name a file once, above lines that start with a line and a column.
    let mut is_under_one = false;
    let names_one = |line: &&str| {
        let place = line.split_whitespace().next().unwrap_or_default();
        if !place.contains(':') || place.contains(|it: char| it != ':' && !it.is_ascii_digit()) {
            is_under_one = line.split([' ', ':', '(', '/', '"']).any(|word| changed.contains(word));
        }
        is_under_one
    };
    let (mine, others): (Vec<_>, Vec<_>) = now.lines().partition(names_one);
    let mut is_known = |line: &str| {
        known.get_mut(&gist(line)).and_then(|left| left.checked_sub(1).map(|fewer| *left = fewer)).is_some()
    };
    others.into_iter().for_each(|line| _ = is_known(line));
    Ok(mine.into_iter().filter(|line| !is_known(line)).take(10).collect::<Vec<_>>().join("\n"))
}
