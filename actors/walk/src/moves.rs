//! Moving a walk: through its graph, and to its outcome.

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    gate::{Counted, Effort, Evaluate, GateStatus, Gates, GatesReply, Verdict},
    graph::{Edge, GateDef, Graph},
    journal::Event,
    mesh::{HANDED_OVER, MeshWithdraw},
    text,
    tree::{Diff, Freshness, TakeDiff, TakePicture},
    walk::{CurrentWalk, Guidance, Outcome, Status, Transition, Walk, WalkAbort, WalkBlock, WalkView},
};

use crate::{WalkActor, briefing::Listener, desk::BOTH};

/// How often a verdict is reached again because the walk changed while it was being reached.
const ATTEMPTS: usize = 3;
const SEEN_CHANGES_KEPT: usize = 500;
const FINDINGS_KEPT: usize = 100;

fn gist_of(gate: &gm_messages::gate::GateReport) -> impl Iterator<Item = String> {
    let blocking = gate.findings.iter().filter(|finding| finding.status.blocks());
    blocking.map(|finding| {
        format!("{}: {}", gate.name, text::clip(finding.to_string().lines().next().unwrap_or_default(), 140))
    })
}

pub fn set_outcome(walk: &mut Walk, outcome: Outcome, reason: Option<String>) -> Event {
    (walk.outcome, walk.reason) = (outcome, reason.clone());
    if outcome == Outcome::Open {
        walk.stops = Default::default();
    }
    walk.ended = (!outcome.is_live()).then(gm_storage::now);
    Event::Outcome { walk: walk.id.clone(), outcome, reason }
}

fn note_changes(walk: &mut Walk, diff: &Diff) {
    walk.head = diff.head.commit;
    let room = SEEN_CHANGES_KEPT.saturating_sub(walk.seen_changes.len() / 2);
    walk.seen_changes.extend(diff.changes.iter().take(room).map(|change| (change.path.clone(), change.after)));
}

fn gates_of<'a>(graph: &Graph, edges: impl IntoIterator<Item = &'a Edge>) -> Vec<GateDef> {
    let mut names: Vec<_> = edges.into_iter().flat_map(|edge| &edge.gates).collect();
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(*name));
    names.into_iter().map(|name| graph.gate(name)).collect()
}

impl WalkActor {
    pub(crate) fn live_walk(&self, call: &Call) -> Result<WalkView> {
        let mut desk = self.desk(BOTH, call)?;
        let walk = desk.require_live()?.clone();
        Ok(WalkView {
            pinned: desk.pinned(&self.project, &walk)?,
            plan: desk.counted(),
            waivers: self.waivers(&walk)?,
            walk,
        })
    }

    /// Every gate between here and the end, on what is stored.
    pub(crate) fn dry_run(&self, call: &Call) -> Result<Verdict> {
        let WalkView { walk, pinned, plan, waivers } = self.live_walk(call)?;
        let graph = &pinned.rules.graph;
        let named =
            gates_of(graph, graph.completing().and_then(|end| graph.route(&walk.phase, &end.key)).unwrap_or_default());
        call.ask(Evaluate {
            walk: Some(walk),
            to: None,
            pinned: pinned.clone(),
            plan,
            named,
            finishing: true,
            waivers,
            effort: Effort::DryRun,
        })
    }

    /// Whether the walk completed on exactly the files that are here now, so that saying so again is true.
    fn is_still_complete(&self, to: &str, call: &Call) -> Result<bool> {
        let ended = self
            .desk(&[], call)?
            .here()
            .filter(|walk| walk.phase.eq_ignore_ascii_case(to))
            .and_then(|walk| walk.proved.clone());
        ended.map_or(Ok(false), |proved| Ok(call.ask(TakePicture(Freshness::Scanned))?.digest() == proved))
    }

    /// `None` if the walk changed while its gates were being evaluated.
    fn try_move(&self, to: &str, call: &Call) -> Result<Option<Option<Verdict>>> {
        let WalkView { walk, pinned, plan, waivers } = self.live_walk(call)?;
        let graph = &pinned.rules.graph;
        let edge = graph.edges_from(&walk.phase).find(|edge| edge.to.eq_ignore_ascii_case(to));
        if edge.is_none() && !walk.phase.eq_ignore_ascii_case(to) {
            return Err(no_edge(graph, &walk.phase, to));
        }
        let to = graph.state(to).map_or(to, |state| &state.key);
        if walk.reason.as_ref().is_some_and(|reason| reason.starts_with(HANDED_OVER)) && self.is_in_a_mesh() {
            call.ask(MeshWithdraw(walk.id.clone()))?;
        }
        let (named, finishing) = (gates_of(graph, edge), graph.completes(to));
        let evaluate = Evaluate {
            walk: Some(walk.clone()),
            to: Some(to.to_owned()),
            pinned: pinned.clone(),
            plan: plan.clone(),
            named,
            finishing,
            waivers,
            effort: Effort::Prove,
        };
        let verdict = (finishing || !evaluate.named.is_empty()).then(|| call.ask(evaluate)).transpose()?;
        let refused: Vec<_> = verdict.iter().flat_map(Verdict::blocking).map(|gate| gate.name.clone()).collect();
        let is_current = self.edit(BOTH, &Call { retryable: None, ..call.clone() }, |edit| {
            let gist = |plan: &[Counted]| {
                plan.iter()
                    .map(|it| (it.tracked.row.id.clone(), it.tracked.row.state, it.tracked.row.verify.clone()))
                    .collect::<Vec<_>>()
            };
            let same_plan = verdict.is_none() || gist(&edit.desk.counted()) == gist(&plan);
            let head = edit.desk.head.commit;
            edit.join(&call.session);
            let Some(now) = edit
                .walk
                .as_mut()
                .filter(|now| (&now.id, &now.phase, &now.cycle) == (&walk.id, &walk.phase, &walk.cycle))
            else {
                return Ok(false);
            };
            if refused.is_empty()
                && (!same_plan || verdict.as_ref().is_some_and(|verdict| verdict.diff.head.commit != head))
            {
                return Ok(false);
            }
            now.head = head;
            verdict.iter().for_each(|verdict| note_changes(now, &verdict.diff));
            now.last_refusal =
                verdict.iter().flat_map(Verdict::blocking).flat_map(gist_of).take(FINDINGS_KEPT).collect();
            if !refused.is_empty() {
                edit.events.push(Event::Refused { walk: walk.id.clone(), to: to.to_owned(), gates: refused.clone() });
                return Ok(true);
            }
            edge.inspect(|edge| now.cycle.leave_for(to, edge.is_back()));
            now.phase = to.to_owned();
            let gates = verdict.as_ref().map(|verdict| verdict.gates.clone()).unwrap_or_default();
            edit.events.push(Event::Moved {
                walk: walk.id.clone(),
                from: walk.phase.clone(),
                to: to.to_owned(),
                gates,
            });
            now.proved = verdict.as_ref().filter(|_| finishing).map(|verdict| verdict.diff.picture.digest().to_owned());
            edit.proof = verdict.as_ref().filter(|_| finishing).map(crate::report::proof);
            let outcome = if finishing { Outcome::Complete } else { Outcome::Open };
            edit.events.extend((now.outcome != outcome).then(|| set_outcome(now, outcome, None)));
            Ok(true)
        })?;
        if is_current && finishing && refused.is_empty() {
            self.restart_sessions(call)?;
        }
        match verdict {
            Some(verdict) if !refused.is_empty() => Err(denial(&walk, to, &verdict)),
            verdict => Ok(is_current.then_some(verdict)),
        }
    }

    fn stop(&self, outcome: Outcome, reason: &str, call: &Call) -> Result<Status> {
        let reason = text::required("reason", reason)?;
        let pinned = self.live_walk(call)?.pinned;
        // Stopping has to work even when the repository does not.
        let diff = call.ask(TakeDiff { pinned, freshness: Freshness::Scanned });
        self.edit(BOTH, &Call { retryable: None, ..call.clone() }, |edit| {
            let walk = edit.live()?;
            diff.iter().for_each(|diff| note_changes(walk, diff));
            let event = set_outcome(walk, outcome, Some(reason));
            edit.events.push(event);
            Ok(())
        })?;
        self.status(call)
    }
}

fn no_edge(graph: &Graph, from: &str, to: &str) -> Error {
    let next: Vec<_> = graph.edges_from(from).map(|edge| edge.to.as_str()).collect();
    let (message, hint) = match graph.state(to).map(|state| (state, graph.route(from, &state.key))) {
        None => (format!("the workflow has no state `{}`", text::clip(to, 60)), String::new()),
        Some((state, way)) => {
            let way = way.map(|way| {
                format!("The way there is {}. ", way.iter().map(|edge| edge.to.as_str()).collect::<Vec<_>>().join(", "))
            });
            (format!("no edge leads from {from} to {}", state.key), way.unwrap_or_default())
        }
    };
    Error::new(Code::NoEdge, message, format!("{hint}From {from} you can go to {}.", next.join(", ")))
        .with("phase", from)
}

fn denial(walk: &Walk, to: &str, verdict: &Verdict) -> Error {
    let names = text::some_of(verdict.blocking().map(|gate| &gate.name), 12);
    let hint = if verdict.blocking().all(|gate| gate.status == GateStatus::NeedsPerson) {
        "Fix what is yours to fix and ask again. What remains needs a person: call `walk-block {reason}`, and tell them that `gm waive` shows it."
    } else {
        "Fix each finding and ask again. The work is not done until this passes."
    };
    Error::new(Code::GateDenied, format!("{} -> {to} was refused by {names}", walk.phase), hint)
        .with("phase", &walk.phase)
        .with("gates", &verdict.gates)
        .with("notices", &verdict.notices)
}

impl Handle<Transition> for WalkActor {
    fn handle(&self, Transition { to }: Transition, call: &Call) -> Result<Guidance> {
        for _ in 0..ATTEMPTS {
            if self.is_still_complete(to.trim(), call)? {
                return self.guidance(call, Listener::Moving);
            }
            let Some(verdict) = self.try_move(to.trim(), call)? else { continue };
            let mut guidance = self.guidance(call, Listener::Moving)?;
            if let Some(verdict) = verdict {
                guidance.gates = verdict.gates;
                guidance.notices.extend(verdict.notices);
            }
            return Ok(guidance);
        }
        Err(Error::busy("the walk, which other sessions keep changing,"))
    }
}

impl Handle<Gates> for WalkActor {
    fn handle(&self, _: Gates, call: &Call) -> Result<GatesReply> {
        let verdict = self.dry_run(call)?;
        let would_complete = verdict.blocking().next().is_none();
        Ok(GatesReply { would_complete, gates: verdict.gates, notices: verdict.notices })
    }
}

impl Handle<WalkBlock> for WalkActor {
    fn handle(&self, WalkBlock { reason }: WalkBlock, call: &Call) -> Result<Status> {
        self.stop(Outcome::Blocked, &reason, call)
    }
}

impl Handle<WalkAbort> for WalkActor {
    fn handle(&self, WalkAbort { reason }: WalkAbort, call: &Call) -> Result<Status> {
        self.stop(Outcome::Aborted, &reason, call)
    }
}

impl Handle<CurrentWalk> for WalkActor {
    fn handle(&self, _: CurrentWalk, call: &Call) -> Result<WalkView> {
        self.live_walk(call)
    }
}
