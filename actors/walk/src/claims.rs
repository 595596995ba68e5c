//! `prd-claim`: who works on a row, among the sessions here and the clones of a mesh.

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Millis, Result,
    mesh::{MEMBERSHIP, MeshClaim},
    plan::{Claimed, PrdClaim},
    row::{Claim, List, Row, checked_id},
};

use crate::{
    WalkActor, listing,
    rows::{optional_text, refuse_if_closed, reopened},
    shelf::Shelf,
};

const CLAIM_LASTS: Millis = 30 * 60 * 1000;

/// The rows that the claim could take here, best first; at least one.
fn candidates<'a>(shelf: &'a Shelf, claim: &PrdClaim, most: usize, session: &str) -> Result<Vec<&'a Row>> {
    let now = gm_storage::now();
    let Some(id) = &claim.id else {
        if claim.release {
            return Err(Error::invalid("`release` needs an `id`", "Name the row to give up."));
        }
        let ready = shelf.unblocked.iter().take_while(|rank| claim.backlog || !rank.backlog);
        let free = ready.filter(|rank| shelf.live_claim(&rank.id, now).is_none());
        let rows: Vec<_> = free.filter_map(|rank| shelf.row(&rank.id)).take(most).collect();
        let hint = "`prd-list` shows what is claimed or waiting; `backlog: true` takes a row of the backlog.";
        let none = || Error::new(Code::NotFound, "no row of the walk is ready and unclaimed", hint);
        return Some(rows).filter(|rows| !rows.is_empty()).ok_or_else(none);
    };
    let row = shelf.require(checked_id(id)?)?;
    refuse_if_closed(row)?;
    if let Some(held) = shelf.live_claim(&row.id, now).filter(|held| held.session != session) {
        let seconds = (held.until - now).div_ceil(1000);
        let message = format!("`{}` is claimed by {} for {seconds} more seconds", row.id, held.session);
        return Err(Error::new(Code::Claimed, message, "Take another: `prd-claim` with no id picks a free one."));
    }
    Ok(vec![row])
}

impl WalkActor {
    pub(crate) fn is_in_a_mesh(&self) -> bool {
        self.project.shared(MEMBERSHIP).exists()
    }
}

impl Handle<PrdClaim> for WalkActor {
    fn handle(&self, mut claim: PrdClaim, call: &Call) -> Result<Claimed> {
        let note = optional_text("note", claim.note.take())?.map(|note| self.checked_note(&note)).transpose()?;
        let lasts = (!claim.release).then(|| claim.ttl_ms.unwrap_or(CLAIM_LASTS));
        if self.is_in_a_mesh() {
            let desk = self.desk(&[List::Rows], call)?;
            desk.require_live()?;
            let rows = candidates(desk.shelf(List::Rows), &claim, usize::MAX, &call.session)?;
            let rows = rows.into_iter().map(Into::into).collect();
            drop(desk);
            claim.id = Some(call.ask(MeshClaim { rows, lasts })?);
        }
        self.edit(&[List::Rows], call, |edit| {
            edit.live()?;
            edit.join(&call.session);
            let shelf = edit.desk.shelf(List::Rows);
            let mut row = candidates(shelf, &claim, 1, &call.session)?[0].clone();
            row.notes.extend(note);
            let until = lasts.map(|lasts| gm_storage::now().saturating_add(lasts));
            let held = until.map(|until| Claim { session: call.session.to_string(), until });
            let row = if claim.release { row } else { reopened(row) };
            let status = listing::status(List::Rows, &row, held.is_some());
            let claimed = Claimed { id: row.id.clone(), subject: row.subject.clone(), status, expires_in_ms: lasts };
            if held.is_some() || shelf.tracked(&row.id).is_some() {
                edit.track(List::Rows, row)?.claim = held;
            }
            Ok(claimed)
        })
    }
}
