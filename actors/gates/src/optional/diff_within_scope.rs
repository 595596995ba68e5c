use gm_actor::{Call, Handle};
use gm_messages::{
    Error, Result,
    cycle::{MeasureScope, ScopeExtend, ScopeUse},
    gate::{Basis, Finding},
    text,
};

use crate::{
    GatesActor,
    gate::{Gate, Subject},
    paths,
};

pub const GATE: Gate = Gate {
    name: "diff-within-scope",
    basis: Basis::Proved,
    rationale: "Refuses when the walk's diff has more files or added lines than `policy.scope_files` and `policy.scope_lines`, \
        or the last extension, allow. Tests, lock files and generated code do not count.",
    remedy: "Take out what the task does not need, or record why it needs more: `scope-extend {reason}`.",
    predicate: |subject| {
        let used = measure(subject)?;
        let message = format!(
            "the diff has {} files and {} added lines, and the budget is {} and {}",
            used.files, used.lines, used.files_budget, used.lines_budget
        );
        Ok(Vec::from_iter(
            (used.files > used.files_budget || used.lines > used.lines_budget).then(|| Finding::fail(message)),
        ))
    },
};

fn measure(subject: &Subject) -> Result<ScopeUse> {
    let counted: Vec<_> = subject.added()?.iter().filter(|file| !paths::is_test_side(&file.path)).collect();
    let (files, lines) = (counted.len(), counted.iter().map(|file| file.lines.len()).sum::<usize>());
    let (policy, extensions) = (&subject.pinned.rules.graph.policy, subject.statements()?.scope);
    let files_budget = extensions.iter().filter_map(|it| it.files).fold(policy.scope_files, usize::max);
    let lines_budget = extensions.iter().filter_map(|it| it.lines).fold(policy.scope_lines, usize::max);
    let level = match (files as f64 / files_budget as f64).max(lines as f64 / lines_budget as f64) {
        share if share > 1.0 => "red",
        0.8.. => "orange",
        0.5.. => "yellow",
        _ => "green",
    };
    let extensions = extensions.into_iter().map(|it| it.reason).collect();
    Ok(ScopeUse { level: level.to_owned(), files, files_budget, lines, lines_budget, extensions })
}

impl Handle<MeasureScope> for GatesActor {
    fn handle(&self, _: MeasureScope, call: &Call) -> Result<ScopeUse> {
        self.with_walk(call, |subject, _| measure(subject))
    }
}

impl Handle<ScopeExtend> for GatesActor {
    fn handle(&self, request: ScopeExtend, call: &Call) -> Result<ScopeUse> {
        let reason = text::clip(&text::required("reason", &request.reason)?, 1000);
        self.with_walk(call, |subject, _| {
            let used = measure(subject)?;
            let (files, lines) = (request.files.unwrap_or(used.files), request.lines.unwrap_or(used.lines));
            if files <= used.files_budget && lines <= used.lines_budget {
                return Err(Error::invalid(
                    "that is within the budget already",
                    "Pass a larger `files` or `lines`, or go on.",
                ));
            }
            let (files, lines) = (Some(files.max(used.files_budget)), Some(lines.max(used.lines_budget)));
            subject.record(|statements| statements.scope.push(ScopeExtend { reason, files, lines }))?;
            measure(subject)
        })
    }
}
