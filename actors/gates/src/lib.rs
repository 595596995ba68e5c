//! The gates actor: evaluates gates in parallel, and reports every failure at once.

mod added;
mod audit;
mod borrowed;
mod conflicts;
mod gaps;
mod gate;
mod hooks;
mod inspections;
mod judge;
mod old_failures;
mod optional;
mod proof;
mod reading;
mod verify;

use std::{cell::LazyCell, sync::Arc};

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_config::Tiers;
use gm_messages::{
    Result,
    check::{CheckResult, Survey},
    gate::{Effort, Evaluate, GateStatus, PredicateNames, ProofGateNames, Verdict},
    graph::GateDef,
    rules::Rules,
    tree::{Freshness, TakeDiff},
    walk::{CurrentWalk, Walk},
};
use gm_storage::Project;
use gm_syntax::paths;
use gm_worktree::Git;
use parking_lot::Mutex;

pub use crate::{gate::Gate, optional::GATES as OPTIONAL_GATES, proof::GATES as PROOF_GATES};
use crate::{gate::Subject, proof::checks_pass};

const AT_ONCE: usize = 4;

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

fn predicates() -> impl Iterator<Item = &'static Gate> {
    PROOF_GATES.iter().chain(&OPTIONAL_GATES)
}

/// The gates that guard the end of a walk, whatever its graph.
fn closing_gates(rules: &Rules) -> impl Iterator<Item = &str> {
    let proof = PROOF_GATES.iter().map(|gate| gate.name).filter(|name| !rules.gates_off.iter().any(|off| off == name));
    let added = rules.gates_on.iter().filter(|name| OPTIONAL_GATES.iter().any(|gate| gate.name == *name));
    proof.chain(added.map(String::as_str))
}

impl Handle<PredicateNames> for GatesActor {
    fn handle(&self, _: PredicateNames, _: &Call) -> Result<Vec<String>> {
        Ok(predicates().map(|gate| gate.name.to_owned()).collect())
    }
}

impl Handle<ProofGateNames> for GatesActor {
    fn handle(&self, ProofGateNames(pinned): ProofGateNames, _: &Call) -> Result<Vec<String>> {
        Ok(closing_gates(&pinned.rules).map(str::to_owned).collect())
    }
}

/// A graph's gate that only repeats a proof gate lends it its message, and cannot make it advisory.
fn wanted(request: &Evaluate) -> Vec<GateDef> {
    let rules = &request.pinned.rules;
    let mut proof: Vec<_> = closing_gates(rules).filter(|_| request.finishing).map(GateDef::named).collect();
    let mut others = Vec::new();
    for def in request.named.iter().filter(|def| !rules.gates_off.contains(&def.name)) {
        let predicate = judge::predicate_of(def).filter(|_| !def.runs_code());
        match proof.iter_mut().find(|known| predicate.is_some_and(|gate| gate.name == known.name)) {
            Some(repeated) => repeated.message.clone_from(&def.message),
            None => others.push(def.clone()),
        }
    }
    [proof, others].concat()
}

impl Handle<Evaluate> for GatesActor {
    fn handle(&self, request: Evaluate, call: &Call) -> Result<Verdict> {
        let wanted = wanted(&request);
        let Evaluate { walk, to, pinned, plan, finishing, waivers, effort, .. } = request;
        let goes_by_receipts =
            |gate: &Gate| gate.name == checks_pass::GATE.name || optional::NEED_CHECKS.contains(&gate.name);
        let runs_checks = wanted.iter().filter_map(judge::predicate_of).any(goes_by_receipts);

        // Hooks and checks may rewrite files, so they run before anything is judged.
        let of_hooks = match wanted.iter().any(GateDef::runs_code) {
            true => gm_actor::in_parallel(&wanted, AT_ONCE, |def| hooks::run(def, &pinned, effort, call)),
            false => vec![Ok(Vec::new()); wanted.len()],
        };
        let wanted: Vec<_> = wanted.into_iter().zip(of_hooks.into_iter().collect::<Result<Vec<_>>>()?).collect();
        if effort != Effort::DryRun && runs_checks {
            let verify = checks_pass::verify_commands(&plan);
            match call.ask(Survey {
                pinned: pinned.clone(),
                verify,
                effort,
                keeps_failures: !waivers.is_empty(),
                picture: None,
            }) {
                // The gate meets that one again, and reports it beside the others.
                Err(error) if error.code == gm_messages::Code::InvalidConfig && error.message.contains(".json") => {}
                outcome => drop(outcome?),
            }
        }

        let freshness = if effort != Effort::DryRun && finishing { Freshness::Scanned } else { Freshness::Watched };
        let diff = call.ask(TakeDiff { pinned: pinned.clone(), freshness })?;
        let mut subject = Subject::new(self, call, walk.as_ref(), &pinned, &plan, &diff, effort);
        subject.to = to.as_deref();
        let mut gates = gm_actor::in_parallel(&wanted, AT_ONCE, |(def, of_hooks)| {
            judge::evaluate(def, &subject, of_hooks, &waivers)
        });
        call.cancel.check()?;
        let tiers = LazyCell::new(|| Tiers::of(&self.project));
        for (report, (def, _)) in gates.iter_mut().zip(&wanted).filter(|(report, _)| !report.hint.is_empty()) {
            judge::reword(report, def, &tiers);
        }

        let standings = runs_checks.then(|| subject.standings().ok()).flatten().unwrap_or_default();
        let checks = standings
            .iter()
            .filter_map(|it| Some(CheckResult::new(&it.spec.name, it.receipt.as_ref()?, false)))
            .collect();
        let attested = if finishing { subject.statements()?.notices(&diff) } else { Vec::new() };
        let mut notices = [subject.into_notices(), attested].concat();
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

impl GatesActor {
    /// Looks at the live walk as a gate would, for a verb that puts something on record about it.
    fn with_walk<T>(&self, call: &Call, look: impl FnOnce(&Subject, &Walk) -> Result<T>) -> Result<T> {
        let view = call.ask(CurrentWalk)?;
        let diff = call.ask(TakeDiff { pinned: view.pinned.clone(), freshness: Freshness::Watched })?;
        look(&Subject::new(self, call, Some(&view.walk), &view.pinned, &view.plan, &diff, Effort::DryRun), &view.walk)
    }
}
