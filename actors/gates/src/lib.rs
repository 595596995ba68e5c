//! The gates actor: evaluates gates in parallel, and reports every failure at once.

mod gate;
mod proof;

use std::sync::Arc;

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_messages::{
    Result,
    check::Survey,
    gate::{Basis, Effort, Evaluate, Finding, GateReport, GateStatus, ProofGateNames, Verdict},
    graph::{GateDef, HookMode},
    rules::Rules,
    tree::{Freshness, TakeDiff},
};
use gm_storage::Project;
use gm_worktree::Git;

pub use crate::gate::Gate;
use crate::gate::Subject;
pub use crate::proof::GATES as PROOF_GATES;

const FAILURES_LISTED: usize = 20;

pub struct GatesActor {
    project: Arc<Project>,
    git: Git,
}

impl Actor for GatesActor {
    const NAME: &'static str = "gates";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        Self { git: Git::new(&project.root), project }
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
        let Evaluate { pinned, plan, named, finishing, effort } = request;
        let mut wanted: Vec<_> = proof_gates(&pinned.rules)
            .filter(|_| finishing)
            .map(|gate| GateDef { name: gate.name.into(), ..GateDef::default() })
            .collect();
        for def in named.into_iter().filter(|def| !pinned.rules.gates_off.contains(&def.name)) {
            let repeats_a_proof_gate =
                def.hook_mode == HookMode::PredicateOnly && wanted.iter().any(|known| known.name == predicate(&def));
            wanted.extend((!repeats_a_proof_gate).then_some(def));
        }
        // Checks may rewrite files, so they run before anything is judged.
        if effort == Effort::Prove && wanted.iter().any(|def| predicate(def) == proof::checks_pass::GATE.name) {
            let verify = proof::checks_pass::verify_commands(&plan);
            // The gate meets the same error again, and reports it.
            call.ask(Survey { pinned: pinned.clone(), verify, effort, picture: None }).ok();
            call.cancel.check()?;
        }
        let freshness = if effort == Effort::Prove && finishing { Freshness::Scanned } else { Freshness::Watched };
        let diff = call.ask(TakeDiff { pinned: pinned.clone(), freshness })?;
        let subject = Subject {
            project: &self.project,
            git: &self.git,
            call,
            pinned: &pinned,
            plan: &plan,
            diff: &diff,
            notices: Default::default(),
        };
        let gates = gm_actor::in_parallel(&wanted, 4, |def| evaluate(def, &subject));
        call.cancel.check()?;
        let mut notices = subject.notices.into_inner();
        notices.extend(
            pinned
                .rules
                .gates_off
                .iter()
                .filter(|_| finishing)
                .map(|name| format!("The project's config switches `{name}` off.")),
        );
        Ok(Verdict { gates, notices, diff })
    }
}

fn predicate(def: &GateDef) -> &str {
    def.predicate.as_deref().unwrap_or(&def.name)
}

/// A gate that cannot be evaluated fails.
fn evaluate(def: &GateDef, subject: &Subject) -> GateReport {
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
    for finding in findings.iter_mut().filter(|_| def.advisory) {
        finding.status = GateStatus::Advisory;
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
    // What needs a person is never left out, since they accept it finding by finding.
    let failures = findings.iter().filter(|finding| finding.status == GateStatus::Fail).count();
    if failures > FAILURES_LISTED + 1 {
        findings.splice(FAILURES_LISTED..failures, [Finding::fail(format!("and {} more", failures - FAILURES_LISTED))]);
    }
    let status = findings.first().map_or(GateStatus::Pass, |worst| worst.status);
    let hint = if status == GateStatus::Pass { String::new() } else { hint };
    GateReport { name: def.name.clone(), status, basis: gate.map_or(Basis::Proved, |gate| gate.basis), findings, hint }
}
