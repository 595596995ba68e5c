//! The gates actor: evaluates gates in parallel, and reports every failure at once.

mod audit;
mod gate;
mod paths;
mod proof;
mod reading;
mod verify;

use std::sync::Arc;

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_messages::{
    Result,
    check::{CheckResult, Survey},
    gate::{Basis, Effort, Evaluate, Finding, GateReport, GateStatus, ProofGateNames, Verdict},
    graph::{GateDef, HookMode},
    person::Waiver,
    rules::Rules,
    tree::{Freshness, TakeDiff},
};
use gm_storage::Project;
use gm_worktree::Git;
use parking_lot::Mutex;

pub use crate::{gate::Gate, proof::GATES as PROOF_GATES};
use crate::{gate::Subject, proof::checks_pass};

const FAILURES_LISTED: usize = 20;

pub struct GatesActor {
    project: Arc<Project>,
    git: Git,
    readings: Mutex<reading::Cache>,
}

impl Actor for GatesActor {
    const NAME: &'static str = "gates";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        Self { git: Git::new(&project.root), project, readings: Mutex::default() }
    }
}

fn proof_gates(rules: &Rules) -> impl Iterator<Item = &'static Gate> {
    PROOF_GATES.iter().filter(|gate| !rules.gates_off.iter().any(|name| name == gate.name))
}

impl Handle<ProofGateNames> for GatesActor {
    fn handle(&self, ProofGateNames(pinned): ProofGateNames, _: &Call) -> Result<Vec<String>> {
        Ok(proof_gates(&pinned.rules).map(|gate| gate.name.to_owned()).collect())
    }
}

impl Handle<Evaluate> for GatesActor {
    fn handle(&self, request: Evaluate, call: &Call) -> Result<Verdict> {
        let Evaluate { pinned, plan, named, finishing, waivers, effort } = request;
        let proof = proof_gates(&pinned.rules).filter(|_| finishing);
        let mut wanted: Vec<_> = proof.map(|gate| GateDef { name: gate.name.into(), ..GateDef::default() }).collect();
        for def in named.into_iter().filter(|def| !pinned.rules.gates_off.contains(&def.name)) {
            let repeats_a_proof_gate =
                def.hook_mode == HookMode::PredicateOnly && wanted.iter().any(|known| known.name == predicate(&def));
            wanted.extend((!repeats_a_proof_gate).then_some(def));
        }
        let runs_checks = wanted.iter().any(|def| predicate(def) == checks_pass::GATE.name);
        // Checks may rewrite files, so they run before anything is judged.
        if effort != Effort::DryRun && runs_checks {
            let verify = checks_pass::verify_commands(&plan);
            match call.ask(Survey { pinned: pinned.clone(), verify, effort, picture: None }) {
                // The gate meets that one again, and reports it beside the others.
                Err(error) if error.code == gm_messages::Code::InvalidConfig && error.message.contains(".json") => {}
                outcome => drop(outcome?),
            }
        }
        let freshness = if effort != Effort::DryRun && finishing { Freshness::Scanned } else { Freshness::Watched };
        let diff = call.ask(TakeDiff { pinned: pinned.clone(), freshness })?;
        let subject = Subject::new(self, call, &pinned, &plan, &diff, effort);
        let gates = gm_actor::in_parallel(&wanted, 4, |def| evaluate(def, &subject, &waivers));
        call.cancel.check()?;
        let standings = subject.standings().ok().filter(|_| runs_checks).unwrap_or_default();
        let checks = standings
            .iter()
            .filter_map(|it| Some(CheckResult::new(&it.spec.name, it.receipt.as_ref()?, false)))
            .collect();
        let mut notices = subject.into_notices();
        notices
            .extend(pinned.rules.gates_off.iter().map(|name| format!("The project's config switches `{name}` off.")));
        let waived =
            gates.iter().flat_map(|gate| &gate.findings).filter(|finding| finding.status == GateStatus::Waived).count();
        notices.extend(
            (waived > 0).then(|| format!("A person accepted {}.", gm_messages::text::count(waived, "finding"))),
        );
        Ok(Verdict { gates, notices, checks, diff })
    }
}

fn predicate(def: &GateDef) -> &str {
    def.predicate.as_deref().unwrap_or(&def.name)
}

/// A gate that cannot be evaluated fails.
fn evaluate(def: &GateDef, subject: &Subject, waivers: &[Waiver]) -> GateReport {
    let gate = PROOF_GATES
        .iter()
        .find(|gate| gate.name == predicate(def))
        .filter(|_| def.hook_mode == HookMode::PredicateOnly);
    let (mut findings, hint) = match gate.map(|gate| (gate, (gate.predicate)(subject))) {
        Some((gate, Ok(findings))) => (findings, gate.remedy.to_owned()),
        Some((_, Err(error))) => {
            (vec![Finding::fail(format!("could not be evaluated: {}", error.message))], error.hint)
        }
        None => {
            let message = format!("fsm_unknown_predicate: gm cannot evaluate `{}`", predicate(def));
            (vec![Finding::fail(message)], "A person must correct the graph; tell them with `walk-block`.".to_owned())
        }
    };
    for finding in &mut findings {
        if def.advisory {
            finding.status = GateStatus::Advisory;
        } else if waivers.iter().any(|waiver| waiver.gate == def.name && waiver.finding == finding.id) {
            finding.status = GateStatus::Waived;
        }
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
    // What needs a person is never left out, since they accept it finding by finding.
    for status in [GateStatus::Fail, GateStatus::Pending] {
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
    let hint = if status.blocks() || def.advisory && status != GateStatus::Pass { hint } else { String::new() };
    GateReport { name: def.name.clone(), status, basis: gate.map_or(Basis::Proved, |gate| gate.basis), findings, hint }
}
