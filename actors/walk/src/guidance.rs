//! Telling a caller where the walk is, and what to do there.

use gm_actor::{Call, Handle};
use gm_config::Tiers;
use gm_messages::{
    Code, Error, Result,
    config::FollowSources,
    gate::ProofGateNames,
    memory::Relevant,
    row::{List, RowState, Tracked},
    rules::Finish,
    text,
    tree::{Freshness, TakePicture},
    walk::{Guidance, Next, Outcome, PhaseStatus, Status},
};
use gm_storage::records;

use crate::{
    WalkActor,
    briefing::{self, Listener},
    desk::{BOTH, Desk, parked_notice},
};

/// In bytes of JSON. Memories are added only while a reply stays within it.
const LARGEST_REPLY: usize = 3000;
const ROOM_FOR_FINDINGS: usize = 900;

fn notices(desk: &Desk) -> Vec<String> {
    let parked = desk.parked().take(3).map(|walk| format!("Note that {}.", parked_notice(walk)));
    parked.chain(BOTH.iter().flat_map(|list| desk.shelf(*list).notices().into_iter().take(2))).collect()
}

fn is_too_long(guidance: &Guidance) -> bool {
    gm_messages::error::envelope(&Ok(serde_json::json!(guidance))).to_string().len() > LARGEST_REPLY
}

pub fn add_rules(guidance: &mut Guidance, task: &str, call: &Call) {
    guidance.rules = call.ask(gm_messages::advice::RulesFor(task.to_owned())).ok().flatten();
    if is_too_long(guidance) {
        guidance.rules = None;
    }
}

impl WalkActor {
    pub(crate) fn guidance(&self, call: &Call, listener: Listener) -> Result<Guidance> {
        call.ask(FollowSources { starts_walk: false })?;
        self.guidance_from(&Tiers::of(&self.project), call, listener)
    }

    /// Memories that cannot be read keep no walk from starting.
    pub(crate) fn add_memories(&self, guidance: &mut Guidance, call: &Call) {
        let relevant = guidance.task.clone().and_then(|task| call.ask(Relevant { task, walks: false }).ok());
        for hit in relevant.unwrap_or_default() {
            guidance.memories.push(format!("{} ({}): {}", hit.key, hit.status, text::clip(&hit.text, 200)));
            if is_too_long(guidance) {
                guidance.memories.pop();
            }
        }
    }

    fn guidance_from(&self, tiers: &Tiers, call: &Call, listener: Listener) -> Result<Guidance> {
        let (in_full, payload) =
            (matches!(listener, Listener::Joining(_)), tiers.settings().unwrap_or_default().instruction_payload);
        let mut desk = self.desk(BOTH, call)?;
        let mut notices = notices(&desk);
        notices.extend(in_full.then(|| crate::import::notice(&self.project)).flatten());
        let Some(walk) = desk.here().filter(|walk| walk.outcome.is_live() || !in_full).cloned() else {
            notices.extend(
                desk.here().map(|last| {
                    format!("The last walk here is {}: \"{}\".", last.outcome, text::clip(&last.prompt, 80))
                }),
            );
            let (phase, outcome) = desk.here().map(|last| (last.phase.clone(), last.outcome)).unzip();
            let guidance =
                Guidance { phase, outcome, instruction: tiers.filled("no-walk", &[]), notices, ..Guidance::default() };
            return Ok(self.deliver(guidance, tiers, None, listener, call));
        };
        let pinned = desk.pinned(&self.project, &walk)?;
        let shelf = desk.shelf(List::Rows);
        let ready = shelf
            .ready(&call.session, gm_storage::now())
            .0
            .take_while(|rank| !rank.backlog)
            .take(payload.ready_wave_limit);
        let ready = ready
            .filter_map(|rank| shelf.row(&rank.id))
            .map(|row| format!("{}: {}", row.id, text::clip(&row.subject, 100)))
            .collect();
        let backlog = shelf.count(true, RowState::Open);
        drop(desk);
        if in_full && backlog > 0 {
            notices.push(format!(
                "The backlog has {}; one counts only if you claim it.",
                text::count(backlog, "open row")
            ));
        }
        if walk.outcome == Outcome::Blocked {
            let reason = text::clip(walk.reason.as_deref().unwrap_or_default(), 300);
            notices.push(format!(
                "The walk waits for a person: {reason}. Once they have answered, go on with `transition`."
            ));
        }
        let graph = &pinned.rules.graph;
        let mut next = Vec::new();
        let mut parts = Vec::from_iter(graph.state(&walk.phase).map(|state| tiers.state_text(state)));
        if let Some(spec) =
            graph.state(&walk.phase).and_then(|state| state.artifact.as_ref()).filter(|_| walk.outcome.is_live())
        {
            parts.push(format!(
                "Then submit `artifact {{content}}`, with these sections:\n{}",
                spec.template().trim_end()
            ));
        }
        notices.extend(walk.cycle.open().filter(|_| walk.outcome.is_live()).map(|open| {
            format!("{} is submitted, and waits for `reflect` with the gate id {}.", open.file, open.gate_id)
        }));
        for edge in graph.edges_from(&walk.phase).filter(|_| walk.outcome.is_live()) {
            let mut gates = edge.gates.clone();
            if graph.completes(&edge.to) {
                gates.extend(
                    call.ask(ProofGateNames(pinned.clone()))?.into_iter().filter(|name| !edge.gates.contains(name)),
                );
                parts.push(match pinned.rules.finish {
                    Finish::Worktree => "Leave your changes uncommitted.".to_owned(),
                    Finish::Commit => {
                        "Commit first: `git_finalize {message}` commits the walk's files and no others.".to_owned()
                    }
                    Finish::Push => {
                        "First `git_finalize {message}`, which commits and pushes; CI must then pass.".to_owned()
                    }
                });
            }
            let kind = edge.kind.clone().filter(|_| !edge.is_forward());
            next.push(Next { to: edge.to.clone(), label: edge.label.clone(), gates, kind });
        }
        let entry = briefing::fill(&tiers.filled("entry", &[]), &walk, &pinned.rules);
        let guidance = Guidance {
            instruction: briefing::fill(&parts.join("\n\n"), &walk, &pinned.rules),
            carried: crate::cycle::carried(&walk, ROOM_FOR_FINDINGS),
            task: in_full.then(|| text::clip(walk.task(), payload.prompt_excerpt_chars)),
            phase: Some(walk.phase),
            outcome: Some(walk.outcome),
            ticket: in_full.then(|| crate::start::ticket(&walk.id, &call.session)),
            walk: in_full.then_some(walk.id),
            workflow: in_full.then(|| pinned.rules.workflow.clone()),

            next,
            ready,
            notices,
            ..Guidance::default()
        };
        Ok(self.deliver(guidance, tiers, Some((entry, &graph.policy)), listener, call))
    }

    pub(crate) fn status(&self, call: &Call) -> Result<Status> {
        let mut desk = self.desk(BOTH, call)?;
        let status = Status {
            backlog: desk.shelf(List::Rows).count(true, RowState::Open),
            notices: notices(&desk),
            ..Status::default()
        };
        let Some(walk) = desk.here().cloned() else { return Ok(status) };
        let pinned = desk.pinned(&self.project, &walk)?;
        // The rows of a walk that has ended are off the desk.
        let stored = |list| {
            if walk.outcome.is_live() {
                Ok(Vec::new())
            } else {
                self.project.store.read()?.all(&records::row(&walk.lineage, list, ""))
            }
        };
        let stored: [Vec<Tracked>; 2] = [stored(List::Rows)?, stored(List::Unknowns)?];
        let count = |list: List, state| {
            desk.shelf(list).count(false, state)
                + stored[list as usize].iter().filter(|tracked| tracked.row.state == state).count()
        };
        Ok(Status {
            task: Some(walk.task().to_owned()),
            phase: Some(walk.phase),
            outcome: Some(walk.outcome),
            walk: Some(walk.id),
            workflow: Some(pinned.rules.workflow.clone()),

            base: walk.base.map(|base| base.to_string()),
            branch: desk.head.branch.clone(),
            finish: Some(pinned.rules.finish),
            reason: walk.reason,
            rows_open: count(List::Rows, RowState::Open),
            rows_deferred: count(List::Rows, RowState::Deferred),
            rows_closed: count(List::Rows, RowState::Closed),
            unknowns_open: count(List::Unknowns, RowState::Open),
            ..status
        })
    }
}

impl Handle<PhaseStatus> for WalkActor {
    fn handle(&self, PhaseStatus { require_complete }: PhaseStatus, call: &Call) -> Result<Status> {
        let status = self.status(call)?;
        if !require_complete {
            return Ok(status);
        }
        let proved = self.desk(&[], call)?.here().and_then(|walk| walk.proved.clone());
        let (message, hint) = match (status.outcome, proved) {
            (_, Some(proved)) if call.ask(TakePicture(Freshness::Scanned))?.digest() == proved => return Ok(status),
            (_, Some(_)) => ("files have changed since the walk completed".to_owned(), "Prove them with a new walk."),
            (Some(outcome), _) => (format!("the walk is {outcome}, not complete"), "`gates` says what is missing."),
            (None, _) => ("there is no walk here".to_owned(), "Start one with `instruction {prompt}`."),
        };
        Err(Error::new(Code::NotComplete, message, hint).with_reply(status))
    }
}
