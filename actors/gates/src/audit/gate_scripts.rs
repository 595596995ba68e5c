//! The scripts that a graph's command gate runs. The command is pinned, and they are not.

use gm_messages::{Result, check::CheckSpec, gate::Finding, graph::GateDef};

use super::{before_and_after, commands, file_finding, harness::everything_run};
use crate::gate::Subject;

const INTERPRETERS: [&str; 9] = ["sh", "bash", "node", "tsx", "npx", "python", "python3", "ruby", "perl"];

/// What the walk changed of them.
pub fn changed(gate: &GateDef, subject: &Subject) -> Result<Vec<Finding>> {
    let Some(run) = gate.run.clone() else { return Ok(Vec::new()) };
    let (spec, message) = ([CheckSpec { run, ..CheckSpec::default() }], format!("the gate `{}` runs this", gate.name));
    let (then, now) = (
        everything_run(subject, &spec, &subject.diff.base_files)?,
        everything_run(subject, &spec, &subject.diff.picture.files)?,
    );
    let rewritten = || {
        Finding::needs_person(format!("{message}, and it was changed"))
            .about([&now])
            .showing(before_and_after(&then, &now))
    };
    let mut findings = Vec::from_iter((then != now).then(rewritten));
    for step in commands::steps(&then) {
        let script = step.iter().find(|word| !INTERPRETERS.contains(&word.as_str()) && !word.starts_with('-'));
        let change = script.and_then(|script| subject.diff.change(script.trim_start_matches("./")));
        if let Some(change) = change.filter(|change| change.before.is_some()) {
            let (before, after) = subject.texts(change)?;
            findings.push(file_finding(change, &message, &before, &after));
        }
    }
    Ok(findings)
}
