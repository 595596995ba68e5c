//! What the board shows of the walk here.

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    board::{Moment, Snapshot, TakeSnapshot},
    check::{CheckStatus, Receipt},
    journal::{Entry, Event},
    plan::{PrdList, UnknownList},
    report::{Format, MakeReport},
    row::RowState,
    text,
    walk::{Outcome, PhaseStatus, Walk},
};
use gm_storage::records;

use crate::BoardActor;

const MOST_ROWS: usize = 5000;
const MOST_MOMENTS: usize = 300;
const MOST_RECEIPTS: usize = 30;
const MOST_ENTRIES: usize = 20_000;

fn moment(entry: &Entry, of: &Walk, receipt: Option<&Receipt>) -> Option<Moment> {
    let (tone, text) = match &entry.event {
        Event::Started { walk, .. } if *walk == of.id => ("plain", "Started".to_owned()),
        Event::Joined { walk } if *walk == of.id => ("plain", format!("{} joined", text::clip(&entry.session, 24))),
        Event::Moved { walk, from, to, .. } if *walk == of.id => ("good", format!("{from} → {to}")),
        Event::Refused { walk, to, gates } if *walk == of.id => {
            ("bad", format!("{to} refused by {}", text::some_of(gates, 4)))
        }
        Event::Outcome { walk, outcome, reason } if *walk == of.id => {
            let reason = reason.as_ref().map(|reason| format!(": {}", text::clip(reason, 300)));
            (
                if *outcome == Outcome::Complete { "good" } else { "wait" },
                format!("The walk is {outcome}{}", reason.unwrap_or_default()),
            )
        }
        Event::Row { lineage, list, tracked } if *lineage == of.lineage => {
            let (tone, word) = match tracked.row.state {
                RowState::Closed => ("good", "closed"),
                RowState::Deferred => ("wait", "deferred"),
                RowState::Open if tracked.claim.is_some() => ("plain", "claimed"),
                RowState::Open => ("plain", if tracked.since + 1 >= entry.seq { "added" } else { "is open" }),
            };
            (tone, format!("{} {} {word}", list.noun(), tracked.row.id))
        }
        Event::Receipt { .. } => {
            let receipt = receipt?;
            (
                if receipt.status == CheckStatus::Pass { "good" } else { "bad" },
                format!("{} {}", receipt.name, receipt.status.phrase()),
            )
        }
        Event::Recorded { walk, what } if *walk == of.id => ("plain", text::clip(what, 200)),
        Event::Stopped { walk } if *walk == of.id => ("wait", "An agent tried to stop".to_owned()),
        Event::Waived { walk, waiver } if *walk == of.id => {
            ("wait", format!("A person accepted a finding of {}", waiver.gate))
        }
        _ => return None,
    };
    Some(Moment { at: entry.at, tone, text, session: entry.session.clone() })
}

impl BoardActor {
    fn add_history(&self, walk: &Walk, snapshot: &mut Snapshot) -> Result<()> {
        let (reader, mut journal) = (self.project.store.read()?, self.journal.lock());
        let (end, last) = (reader.journal_end()?, journal.last().map_or(0, |entry| entry.seq));
        journal.retain(|entry| last <= end && entry.seq + MOST_ENTRIES as u64 > end);
        let news = reader.journal_after(journal.last().map_or(0, |entry| entry.seq))?;
        journal.extend(news);
        let is_start = |entry: &Entry| matches!(&entry.event, Event::Started { walk: id, .. } if *id == walk.id);
        let entries = &journal[journal.iter().position(is_start).unwrap_or(0)..];
        for entry in entries {
            if let Event::Moved { walk: id, from, .. } = &entry.event {
                snapshot.taken.extend((*id == walk.id).then(|| from.clone()));
            }
        }
        snapshot.taken.push(walk.phase.clone());
        snapshot.taken.dedup();
        let mut rows_shown = 0;
        for entry in entries.iter().rev().filter(|entry| walk.ended.is_none_or(|ended| entry.at <= ended + 1000)) {
            // A large plan would crowd out all else.
            rows_shown += usize::from(matches!(entry.event, Event::Row { .. }));
            if snapshot.timeline.len() == MOST_MOMENTS
                || (matches!(entry.event, Event::Row { .. }) && rows_shown > MOST_MOMENTS / 3)
            {
                continue;
            }
            let receipt =
                if let Event::Receipt { id } = &entry.event { reader.get(&records::receipt(id))? } else { None };
            snapshot.timeline.extend(moment(entry, walk, receipt.as_ref()));
            snapshot.receipts.extend(receipt.filter(|_| snapshot.receipts.len() < MOST_RECEIPTS));
        }
        Ok(())
    }
}

impl Handle<TakeSnapshot> for BoardActor {
    fn handle(&self, _: TakeSnapshot, call: &Call) -> Result<Snapshot> {
        let (status, all) = (call.ask(PhaseStatus::default())?, || PrdList {
            limit: Some(MOST_ROWS),
            full: true,
            ..PrdList::default()
        });
        let store = &self.project.store;
        let walk = status.walk.as_ref().map(|id| store.get(&records::walk(id))).transpose()?.flatten();
        let pinned = walk.as_ref().map(|walk| store.get(&records::pinned(&walk.lineage))).transpose()?.flatten();
        let (mut rows, graph) = (call.ask(all())?, pinned.map(|pinned| pinned.rules.graph));
        let way = walk
            .as_ref()
            .zip(graph.as_ref())
            .and_then(|(walk, graph)| graph.route(&walk.phase, &graph.completing()?.key));
        let report = walk.as_ref().map(|_| call.ask(MakeReport { format: Some(Format::Json) })).transpose()?;
        // What earlier walks closed is no part of this one.
        let own: std::collections::HashSet<_> = report.iter().flat_map(|it| &it.rows).map(|row| &row.id).collect();
        let old = rows.items.extract_if(.., |row| row.status == "completed" && !own.contains(&row.id)).count();
        rows.total = if old > 0 { rows.items.len() } else { rows.total };
        let mut snapshot = Snapshot {
            project: self.project.root.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            report: report.map(|report| gm_messages::report::Report {
                rows: Vec::new(),
                unknowns: Vec::new(),
                ..report
            }),
            ahead: way.into_iter().flatten().map(|edge| edge.to.clone()).collect(),
            unknowns: call.ask(UnknownList(all()))?.items,
            rows: rows.items,
            rows_total: rows.total,
            status,
            graph,
            taken: Vec::new(),
            receipts: Vec::new(),
            timeline: Vec::new(),
        };
        walk.iter().try_for_each(|walk| self.add_history(walk, &mut snapshot))?;
        Ok(snapshot)
    }
}
