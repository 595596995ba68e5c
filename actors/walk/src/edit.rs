//! One change to walks and rows. The journal commits first; the files follow.

use std::collections::BTreeMap;

use gm_actor::Call;
use gm_messages::{
    Result,
    journal::Event,
    memory::Learn,
    row::{List, Row, RowState, Tracked},
    rules::Pinned,
    text,
    walk::Walk,
};
use gm_storage::{
    disk::{self, Draft, Durability},
    records, row_file,
};

use crate::{WalkActor, desk::Desk};

const ENDED_WALKS_KEPT: usize = 30;

pub struct Edit<'a> {
    pub desk: &'a Desk,
    /// The live walk as it will be, whose lineage the tracked rows belong to.
    pub walk: Option<Walk>,
    pin: Option<Pinned>,
    /// Other walks that changed, and that no longer matter.
    pub retired: Vec<Walk>,
    pub events: Vec<Event>,
    /// The verdict on which the walk completes.
    pub proof: Option<gm_messages::report::Proof>,
    tracked: BTreeMap<(List, String), Tracked>,
    backlog: Vec<(List, Row)>,
}

impl Edit<'_> {
    pub fn live(&mut self) -> Result<&mut Walk> {
        let walk = self.walk.take().map_or_else(|| self.desk.require_live().cloned(), Ok)?;
        Ok(self.walk.insert(walk))
    }

    /// Records that a session works on the live walk, if there is one, so that the stop hook holds it to it.
    pub fn join(&mut self, name: &str) {
        if let Some(walk) = self.walk.as_mut().filter(|walk| !walk.sessions.iter().any(|known| known == name)) {
            walk.sessions.push(name.to_owned());
            self.events.push(Event::Joined { walk: walk.id.clone() });
        }
    }

    /// Makes a row count in the walk, with its dependencies, and returns it for changing.
    pub fn track(&mut self, list: List, row: Row) -> Result<&mut Tracked> {
        self.live()?;
        let shelf = self.desk.shelf(list);
        let is_fresh = self.pin.is_some();
        let tracked_so_far = |id: &str| shelf.tracked(id).filter(|_| !is_fresh);
        let key = (list, row.id.clone());
        let mut waiting = vec![row];
        while let Some(row) = waiting.pop() {
            for id in shelf.open_dependencies(&row) {
                if tracked_so_far(id).is_none() && !self.tracked.contains_key(&(list, id.clone())) && *id != row.id {
                    waiting.extend(shelf.row(id).cloned());
                }
            }
            let known = tracked_so_far(&row.id);
            let since = known.map_or(self.desk.seq + 1, |known| known.since);
            let (claim, evidence) =
                known.map(|known| (known.claim.clone(), known.evidence.clone())).unwrap_or_default();
            self.tracked.insert((list, row.id.clone()), Tracked { row, since, claim, evidence });
        }
        Ok(self.tracked.get_mut(&key).expect("inserted above"))
    }

    /// Writes a row without changing whether it counts in the walk.
    pub fn put(&mut self, list: List, row: Row) -> Result<()> {
        if self.desk.shelf(list).tracked(&row.id).is_some() {
            self.track(list, row)?;
        } else {
            self.backlog.push((list, row));
        }
        Ok(())
    }

    /// Gives a new walk its own rules, and none of the rows of the walk that it replaces.
    pub fn pin(&mut self, pinned: Pinned) {
        self.tracked.clear();
        self.pin = Some(pinned);
    }

    /// How many of the walk's rows will still be open.
    pub fn open_after(&self, list: List) -> usize {
        let shelf = self.desk.shelf(list);
        let edited = || self.tracked.iter().filter(|((of, _), _)| *of == list);
        let were = edited()
            .filter(|((_, id), _)| shelf.tracked(id).is_some_and(|old| old.row.state == RowState::Open))
            .count();
        shelf.count(false, RowState::Open) - were + edited().filter(|(_, new)| new.row.state == RowState::Open).count()
    }

    fn follow_head(&mut self) {
        let head = &self.desk.head;
        // A detached HEAD is usually a passing state, as in a rebase.
        if let Some(walk) = self.walk.as_mut().filter(|walk| head.branch.is_some() && walk.branch != head.branch) {
            walk.other_branches.retain(|other| Some(other) != head.branch.as_ref());
            (walk.branch, walk.head) = (head.branch.clone(), head.commit);
            self.events.push(Event::Followed { walk: walk.id.clone(), branch: head.branch.clone() });
        }
    }

    fn recent_walks(&self) -> Vec<&Walk> {
        let is_kept = |walk: &&Walk| !self.retired.iter().chain(&self.walk).any(|changed| changed.id == walk.id);
        let mut walks: Vec<_> = self.desk.walks.iter().filter(is_kept).chain(&self.walk).collect();
        let mut excess = walks.iter().filter(|walk| !walk.outcome.is_live()).count().saturating_sub(ENDED_WALKS_KEPT);
        walks.retain(|walk| walk.outcome.is_live() || excess.checked_sub(1).map(|less| excess = less).is_none());
        walks
    }
}

/// What `analyze_task` tells a later, similar walk.
fn memo(walk: &Walk) -> Learn {
    let mut text = format!("{} ({}, in {})", text::clip(&walk.prompt, 300), walk.outcome, walk.phase);
    text.extend(walk.reason.as_ref().map(|reason| format!(". Reason: {}", text::clip(reason, 300))));
    text.extend(
        (!walk.seen_changes.is_empty()).then(|| format!(". Changed: {}", text::some_of(walk.seen_changes.keys(), 8))),
    );
    Learn { key: format!("walk-{}", walk.id), kind: "walk", text }
}

impl WalkActor {
    /// Runs `change` on a desk that no other process can change meanwhile, and makes its result durable.
    pub(crate) fn edit<T: serde::Serialize>(
        &self,
        lists: &[List],
        call: &Call,
        change: impl FnOnce(&mut Edit) -> Result<T>,
    ) -> Result<T> {
        let mut ended = Vec::new();
        let reply = self.edit_in_turn(lists, call, change, &mut ended)?;
        // A memo that cannot be written does not undo the walk's end.
        ended.into_iter().for_each(|memo| _ = call.ask(memo));
        Ok(reply)
    }

    fn edit_in_turn<T: serde::Serialize>(
        &self,
        lists: &[List],
        call: &Call,
        change: impl FnOnce(&mut Edit) -> Result<T>,
        ended: &mut Vec<Learn>,
    ) -> Result<T> {
        let mut turn = self.project.store.turn()?;
        let mut writer = turn.writer()?;
        let mut desk = self.desk.lock();
        desk.catch_up(&self.project, &self.git, &writer, lists)?;
        let mut edit = Edit {
            desk: &desk,
            walk: desk.live().cloned(),
            pin: None,
            retired: Vec::new(),
            events: Vec::new(),
            proof: None,
            tracked: BTreeMap::new(),
            backlog: Vec::new(),
        };
        edit.follow_head();
        for &list in lists {
            desk.shelf(list).out_of_step().try_for_each(|row| edit.put(list, row.clone()))?;
        }
        let reply = change(&mut edit)?;

        let draft = |list: List, row: &Row, durability| {
            let file = self.project.resolve(&desk.shelf(list).path(&row.id))?;
            let old = disk::read_text(&file, row_file::LARGEST)?;
            Draft::new(&file, row_file::rewrite(list, row, old.as_deref())?.as_bytes(), durability)
        };
        let backlog =
            edit.backlog.iter().map(|(list, row)| draft(*list, row, Durability::Synced)).collect::<Result<Vec<_>>>()?;
        let mut following = Vec::new();
        for ((list, id), Tracked { row, .. }) in &edit.tracked {
            let in_file = desk.shelf(*list).in_file(id);
            // A file's text outranks the journal's, so the old text must not come back after a power cut.
            let rewords = in_file.is_some_and(|old| {
                (&old.subject, &old.description, &old.depends_on) != (&row.subject, &row.description, &row.depends_on)
            });
            // A rebase stops at a tracked file that changed under it.
            if in_file != Some(row) && (rewords || !desk.head.rebasing) {
                following.push(draft(*list, row, if rewords { Durability::Synced } else { Durability::Rebuildable })?);
            }
        }
        edit.tracked.retain(|(list, id), tracked| edit.pin.is_some() || desk.shelf(*list).tracked(id) != Some(tracked));
        backlog.into_iter().try_for_each(Draft::publish)?;
        if !edit.events.is_empty() || !edit.tracked.is_empty() || call.retryable.is_some() {
            if !edit.events.is_empty() {
                let kept = edit.recent_walks();
                writer.put(&records::recent_walks(), &kept.iter().map(|walk| walk.id.clone()).collect())?;
                for old in desk.walks.iter().filter(|old| kept.iter().all(|walk| walk.id != old.id)) {
                    writer.forget(old, kept.iter().all(|walk| walk.lineage != old.lineage))?;
                }
                edit.walk.iter().try_for_each(|walk| writer.put(&records::walk(&walk.id), walk))?;
            }
            let lineage = edit.walk.as_ref().map(|walk| walk.lineage.clone()).unwrap_or_default();
            edit.proof
                .iter()
                .zip(&edit.walk)
                .try_for_each(|(proof, walk)| writer.put(&records::verdict(&walk.id), proof))?;
            edit.pin.iter().try_for_each(|pinned| writer.put(&records::pinned(&lineage), pinned))?;
            for ((list, id), tracked) in edit.tracked {
                writer.put(&records::row(&lineage, list, &id), &tracked)?;
                edit.events.push(Event::Row { lineage: lineage.clone(), list, tracked: Box::new(tracked) });
            }
            let changed: Vec<_> =
                edit.retired.iter().chain(&edit.walk).filter(|walk| !desk.walks.contains(walk)).collect();
            edit.events.into_iter().try_for_each(|event| writer.log(&call.session, event).map(drop))?;
            call.remember(&mut writer, &reply)?;
            drop(writer);
            turn.commit()?;
            changed.iter().for_each(|walk| _ = crate::cycle::registry::publish(&self.project, walk));
            ended.extend(changed.into_iter().filter(|walk| !walk.outcome.is_live()).map(memo));
        }
        // The change is safe in the journal now, and a file that cannot follow is restored by a later call.
        following.into_iter().for_each(|draft| _ = draft.publish());
        Ok(reply)
    }
}
