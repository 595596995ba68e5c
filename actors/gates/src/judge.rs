//! Evaluating one gate of a graph: its predicate, what its hook said, waivers, and its text.

use gm_config::Tiers;
use gm_messages::{
    gate::{Basis, Finding, GateReport, GateStatus},
    graph::GateDef,
    person::Waiver,
    text,
};

use crate::{Gate, audit::gate_scripts, gate::Subject, hooks, predicates};

const FAILURES_LISTED: usize = 20;

pub fn predicate_of(def: &GateDef) -> Option<&'static Gate> {
    predicates().find(|gate| def.predicate().is_some_and(|name| text::same_word(gate.name, name)))
}

/// A gate that cannot be evaluated fails. `of_hooks` is what its own code found.
pub fn evaluate(def: &GateDef, subject: &Subject, of_hooks: &[Finding], waivers: &[Waiver]) -> GateReport {
    let gate = predicate_of(def);
    let (mut findings, remedy) = match (gate.map(|gate| (gate, (gate.predicate)(subject))), def.predicate()) {
        (Some((gate, Ok(findings))), _) if !findings.is_empty() => (findings, gate.remedy.to_owned()),
        (Some((_, Err(error))), _) => {
            (vec![Finding::fail(format!("could not be evaluated: {}", error.message))], error.hint)
        }
        (None, Some(_)) => {
            let finding = Finding::fail(def.unknown_predicate(predicates().map(|gate| gate.name)));
            (vec![finding], "A person must correct the graph; tell them with `walk-block {reason}`.".to_owned())
        }
        _ => (Vec::new(), hooks::REMEDY.to_owned()),
    };
    // Judged at the move, since a script could be put back before the end.
    findings.extend(gate_scripts::changed(def, subject).unwrap_or_else(|error| vec![Finding::fail(error.message)]));
    findings.extend(of_hooks.iter().map(|it| it.clone().about([it.id.clone(), subject.diff.digest()])));
    for finding in &mut findings {
        if def.advisory {
            finding.status = GateStatus::Advisory;
        } else if waivers.iter().any(|waiver| waiver.gate == def.name && waiver.finding == finding.id) {
            finding.status = GateStatus::Waived;
        }
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
    // What needs a person is never left out, since they accept it finding by finding.
    for status in [GateStatus::Fail, GateStatus::Pending, GateStatus::Advisory] {
        let (first, end) =
            (findings.partition_point(|it| it.status > status), findings.partition_point(|it| it.status >= status));
        if end - first > FAILURES_LISTED + 1 {
            let more = Finding::new(status, format!("and {} more", end - first - FAILURES_LISTED));
            findings.splice(first + FAILURES_LISTED..end, [Finding { id: String::new(), ..more }]);
        }
    }
    for finding in &mut findings {
        finding.message = gm_secrets::redact(&finding.message);
        finding.detail = finding.detail.as_deref().map(gm_secrets::redact);
    }
    let status = findings.first().map_or(GateStatus::Pass, |worst| worst.status);
    let hint = if status.blocks() || def.advisory && status != GateStatus::Pass { remedy } else { String::new() };
    GateReport { name: def.name.clone(), status, basis: gate.map_or(Basis::Proved, |gate| gate.basis), findings, hint }
}

/// Puts the configuration's words for a gate before gm's own remedy, which is what really opens it.
pub fn reword(report: &mut GateReport, def: &GateDef, tiers: &Tiers) {
    if let Some(own) = tiers.text(&format!("gates/{}", def.name)).or(def.message.clone()) {
        report.hint = format!("{} -- {}", own.trim(), report.hint);
    }
}
