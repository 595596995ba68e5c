//! `prd-list` and `unknown-list`.

use gm_actor::{Call, Handle};
use gm_messages::{
    Error, Millis, Result,
    plan::{Item, Listing, PrdList, UnknownList},
    row::{List, Row, RowKind, RowState, checked_id},
};

use crate::{WalkActor, shelf::Shelf};

const PAGE: usize = 50;
const CLAIMED: &str = "in_progress";

pub fn status(list: List, row: &Row, is_claimed: bool) -> String {
    if is_claimed && row.state == RowState::Open { CLAIMED } else { row.state.word(list) }.to_owned()
}

impl Handle<PrdList> for WalkActor {
    fn handle(&self, query: PrdList, call: &Call) -> Result<Listing> {
        page(self.desk(&[List::Rows], call)?.shelf(List::Rows), &query, &call.session)
    }
}

impl Handle<UnknownList> for WalkActor {
    fn handle(&self, UnknownList(query): UnknownList, call: &Call) -> Result<Listing> {
        page(self.desk(&[List::Unknowns], call)?.shelf(List::Unknowns), &query, &call.session)
    }
}

fn page(shelf: &Shelf, query: &PrdList, session: &str) -> Result<Listing> {
    let now = gm_storage::now();
    if let Some(id) = &query.id {
        let items = vec![item(shelf, shelf.require(checked_id(id)?)?, true, now)];
        return Ok(Listing { items, total: 1, next_offset: None, notices: Vec::new() });
    }
    let word = query.status.as_deref().filter(|word| !word.eq_ignore_ascii_case("all"));
    let unknown_status = |word| {
        Error::invalid(format!("there is no status `{word}`"), "Use pending, in_progress, deferred, completed or all.")
    };
    let state = word.map(|word| RowState::from_word(word).ok_or_else(|| unknown_status(word))).transpose()?;
    let only_claimed = word.is_some_and(|word| word.replace('-', "_").eq_ignore_ascii_case(CLAIMED));
    let text = query.query.as_deref().map(str::to_lowercase);
    let matches = |row: &&Row| {
        state.is_none_or(|state| row.state == state)
            && (!only_claimed || shelf.live_claim(&row.id, now).is_some())
            && text
                .as_ref()
                .is_none_or(|text| row.id.to_lowercase().contains(text) || row.subject.to_lowercase().contains(text))
    };
    let candidates = || -> (Box<dyn Iterator<Item = &Row>>, usize) {
        if query.ready {
            let (ready, count) = shelf.ready(session, now);
            (Box::new(ready.filter_map(|rank| shelf.row(&rank.id))), count)
        } else {
            (Box::new(shelf.ranked.iter().filter_map(|rank| shelf.row(&rank.id))), shelf.ranked.len())
        }
    };
    let (rows, unfiltered) = candidates();
    let total = if state.is_none() && text.is_none() { unfiltered } else { candidates().0.filter(matches).count() };
    let rows = rows.filter(matches).skip(query.offset).take(query.limit.unwrap_or(PAGE));
    let items: Vec<_> = rows.map(|row| item(shelf, row, query.full, now)).collect();
    let next_offset = Some(query.offset.saturating_add(items.len())).filter(|next| *next < total);
    Ok(Listing { items, total, next_offset, notices: shelf.notices() })
}

fn item(shelf: &Shelf, row: &Row, full: bool, now: Millis) -> Item {
    let claim = shelf.live_claim(&row.id, now).filter(|_| row.state == RowState::Open);
    let in_full = |text: &Option<String>| text.clone().filter(|_| full);
    Item {
        id: row.id.clone(),
        subject: row.subject.clone(),
        question: (shelf.list == List::Unknowns).then(|| row.subject.clone()),
        status: status(shelf.list, row, claim.is_some()),
        notes: row.notes.clone(),
        backlog: shelf.tracked(&row.id).is_none() && row.state != RowState::Closed,
        kind: Some(row.kind).filter(|kind| *kind == RowKind::Research),
        depends_on: row.depends_on.clone(),
        claimed_by: claim.map(|claim| claim.session.clone()),
        verify: row.verify.clone(),
        row: row.row.clone(),
        obligation_kind: row.obligation_kind.clone(),
        description: in_full(&row.description),
        defer_reason: row.defer_reason.clone(),
        witness_evidence: in_full(&row.witness_evidence),
        fields: full.then(|| serde_json::from_str(&row.other).ok()).flatten(),
    }
}
