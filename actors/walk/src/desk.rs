//! What this process knows of the walks and the plan. Other processes write too, so every call starts by catching up.

use std::sync::Arc;

use gm_actor::{Call, Handle, Lifetime};
use gm_messages::{
    Code, Error, Result,
    check::CurrentRules,
    gate::Counted,
    health::UnreadableRows,
    journal::Event,
    row::{List, Tracked},
    rules::Pinned,
    text,
    tree::Head,
    walk::Walk,
};
use gm_storage::{Project, records, store::Reader};
use gm_worktree::Git;
use parking_lot::MutexGuard;

use crate::{WalkActor, place, shelf::Shelf};

pub const BOTH: &[List] = &[List::Rows, List::Unknowns];

pub struct Desk {
    pub head: Head,
    /// The journal's position as of the last catching up.
    pub seq: u64,
    pub walks: Vec<Walk>,
    here: Option<usize>,
    pinned: Option<(String, Arc<Pinned>)>,
    shelves: [Shelf; 2],
    /// For each shelf, the lineage that its tracked rows are of and the position that they are current to.
    shelved: [Option<(Option<String>, u64)>; 2],
}

impl Desk {
    pub fn new(lifetime: Lifetime) -> Self {
        Self {
            head: Head { commit: None, branch: None, rebasing: false },
            seq: 0,
            walks: Vec::new(),
            here: None,
            pinned: None,
            shelves: [List::Rows, List::Unknowns].map(|list| Shelf::new(list, lifetime)),
            shelved: [None, None],
        }
    }

    /// Only the shelves of `lists` are brought up to date.
    pub fn catch_up(&mut self, project: &Project, git: &Git, reader: &Reader, lists: &[List]) -> Result<()> {
        self.head = git.head()?;
        let end = reader.journal_end()?;
        // Far behind, it is quicker to load the present than to read how it came about.
        let is_near = |seq: u64| seq > 0 && end.checked_sub(seq).is_some_and(|behind| behind < 500);
        let seen = self.shelved.iter().flatten().map(|(_, seq)| *seq).filter(|seq| is_near(*seq));
        let from = seen.chain(Some(self.seq).filter(|seq| is_near(*seq))).min().unwrap_or(end);
        let news = if from < end { reader.journal_after(from)? } else { Vec::new() };
        if !is_near(self.seq) || news.iter().any(|entry| entry.seq > self.seq && entry.event.changes_a_walk()) {
            let ids = reader.get(&records::recent_walks())?.unwrap_or_default();
            self.walks =
                ids.iter().filter_map(|id| reader.get(&records::walk(id)).transpose()).collect::<Result<_>>()?;
        }
        self.seq = end;
        self.here = place::find(git, &self.head, &self.walks)?;
        let lineage = self.live().map(|walk| walk.lineage.clone());
        for &list in BOTH {
            let known = self.shelved[list as usize]
                .take()
                .filter(|(known, seq)| *known == lineage && (is_near(*seq) || *seq == end));
            let since = known.as_ref().map_or(0, |(_, seq)| *seq);
            let changed = news.iter().filter(|entry| entry.seq > since).filter_map(|entry| match &entry.event {
                Event::Row { lineage: of, list: on, tracked } if Some(of) == lineage.as_ref() && *on == list => {
                    Some((**tracked).clone())
                }
                _ => None,
            });
            let journalled = match (&known, &lineage) {
                (None, _) if !lists.contains(&list) => continue,
                (None, Some(lineage)) => reader.all(&records::row(lineage, list, ""))?,
                _ => changed.collect(),
            };
            if lists.contains(&list) || !journalled.is_empty() {
                self.shelves[list as usize].refresh(project, journalled, known.is_none())?;
            }
            self.shelved[list as usize] = Some((lineage.clone(), end));
        }
        Ok(())
    }

    pub fn shelf(&self, list: List) -> &Shelf {
        &self.shelves[list as usize]
    }

    /// The walk that HEAD is in, even if it has ended.
    pub fn here(&self) -> Option<&Walk> {
        self.walks.get(self.here?)
    }

    pub fn live(&self) -> Option<&Walk> {
        self.here().filter(|walk| walk.outcome.is_live())
    }

    pub fn parked(&self) -> impl Iterator<Item = &Walk> {
        self.walks.iter().filter(|walk| walk.outcome.is_live() && self.here().is_none_or(|here| here.id != walk.id))
    }

    pub fn require_live(&self) -> Result<&Walk> {
        self.live().ok_or_else(|| match (self.parked().last(), self.here()) {
            (Some(parked), _) => {
                let hint = "Switch back to it (make the branch again if it was deleted), or start a walk for this branch with `instruction {prompt}`.";
                Error::new(Code::WalkParked, parked_notice(parked), hint)
            }
            (None, ended) => {
                let message = ended
                    .map_or("no walk is open".to_owned(), |walk| format!("the last walk here is {}", walk.outcome));
                Error::new(Code::NoWalk, message, "Start one with `instruction {prompt}`, before changing files.")
            }
        })
    }

    pub fn pinned(&mut self, project: &Project, walk: &Walk) -> Result<Arc<Pinned>> {
        if let Some((_, pinned)) = self.pinned.as_ref().filter(|(lineage, _)| *lineage == walk.lineage) {
            return Ok(pinned.clone());
        }
        let pinned = project
            .store
            .get(&records::pinned(&walk.lineage))?
            .ok_or_else(|| Error::internal("a walk has no rules"))?;
        Ok(self.pinned.insert((walk.lineage.clone(), Arc::new(pinned))).1.clone())
    }

    /// The rows and unknowns that count in the live walk.
    pub fn counted(&self) -> Vec<Counted> {
        let count = |shelf: &Shelf, id: &str| {
            let tracked = Tracked { row: shelf.row(id)?.clone(), ..shelf.tracked(id)?.clone() };
            let broken = shelf.check_readable(id).err().map(|error| error.message);
            Some(Counted { list: shelf.list, path: shelf.path(id), tracked, broken })
        };
        self.shelves.iter().flat_map(|shelf| shelf.tracked_ids().filter_map(move |id| count(shelf, id))).collect()
    }
}

pub fn parked_notice(walk: &Walk) -> String {
    let place = match (&walk.branch, walk.head) {
        (Some(branch), _) => format!("the branch `{branch}`"),
        (None, commit) => format!("the commit {}", commit.map(|commit| commit.short()).unwrap_or_default()),
    };
    format!("the walk \"{}\" is parked on {place}", text::clip(&walk.prompt, 80))
}

impl WalkActor {
    /// The desk, caught up. Row files that are missing or out of step are put right on the way.
    pub(crate) fn desk(&self, lists: &[List], call: &Call) -> Result<MutexGuard<'_, Desk>> {
        let mut desk = self.desk.lock();
        desk.catch_up(&self.project, &self.git, &self.project.store.read()?, lists)?;
        // A file that is in a stash must stay away, or the stash could not be popped.
        if lists.iter().any(|list| desk.shelf(*list).out_of_step().next().is_some()) && !self.git.has_stash()? {
            drop(desk);
            // The journal answers without the files, so a full disk here stops no reader.
            self.edit(lists, &Call { retryable: None, ..call.clone() }, |_| Ok(())).ok();
            desk = self.desk.lock();
            desk.catch_up(&self.project, &self.git, &self.project.store.read()?, lists)?;
        }
        Ok(desk)
    }
}

impl Handle<CurrentRules> for WalkActor {
    fn handle(&self, _: CurrentRules, call: &Call) -> Result<Option<Arc<Pinned>>> {
        let mut desk = self.desk(&[], call)?;
        desk.live().cloned().map(|walk| desk.pinned(&self.project, &walk)).transpose()
    }
}

impl Handle<UnreadableRows> for WalkActor {
    fn handle(&self, _: UnreadableRows, call: &Call) -> Result<Vec<(String, Error)>> {
        let desk = self.desk(BOTH, call)?;
        Ok(desk.shelves.iter().flat_map(Shelf::unreadable).map(|(path, error)| (path, error.clone())).collect())
    }
}
