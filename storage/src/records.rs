//! The layout of the store: every key, with the type stored under it.

use gm_messages::{
    Error, Result,
    check::{Receipt, TestNames},
    journal::{Entry, Event},
    row::{List, Tracked},
    rules::Pinned,
    walk::Walk,
};

use serde::{Deserialize, Serialize};

use crate::store::{Key, Reader, Writer};

pub(crate) const FORMAT: &str = "format";
const ENTRIES_KEPT: u64 = 20_000;

/// Ids of the walks that still matter, oldest first: the unfinished ones, and the last on each branch.
pub fn recent_walks() -> Key<Vec<String>> {
    Key::new("recent-walks")
}

pub fn walk(id: &str) -> Key<Walk> {
    Key::new(format!("walk/{id}"))
}

pub fn pinned(lineage: &str) -> Key<Pinned> {
    Key::new(format!("pinned/{lineage}"))
}

/// With an empty id, the prefix of the whole list.
pub fn row(lineage: &str, list: List, id: &str) -> Key<Tracked> {
    Key::new(format!("{}/{lineage}/{id}", list.noun()))
}

pub fn receipt(id: &str) -> Key<Receipt> {
    Key::passing(format!("receipt/{id}"))
}

pub fn test_names(receipt: &str) -> Key<TestNames> {
    Key::passing(format!("tests/{receipt}"))
}

/// The id of the latest receipt for one command on one content and toolchain.
pub fn receipt_for(fingerprint: &str) -> Key<String> {
    Key::passing(format!("receipt-for/{fingerprint}"))
}

/// The id of the latest receipt, on any content, in which this command named its tests.
pub fn last_named_run(dir: &str, command: &str) -> Key<String> {
    Key::new(format!("last-named-run/{}", gm_messages::digest::Digest::of([dir, command])))
}

/// A hash of the ignored files as the last run of checks left them, and one from before checks wrote any.
pub fn ignored_files() -> Key<(String, String)> {
    Key::new("ignored-files".to_owned())
}

/// The inputs that were written, and left as they were, during this command's last run.
pub fn rewritten_by(dir: &str, command: &str) -> Key<Vec<String>> {
    Key::new(format!("rewritten-by/{}", gm_messages::digest::Digest::of([dir, command])))
}

pub fn statements(lineage: &str) -> Key<gm_messages::statement::Statements> {
    Key::new(format!("statements/{lineage}"))
}

/// The verdict on which a walk completed.
pub fn verdict(walk: &str) -> Key<gm_messages::report::Proof> {
    Key::new(format!("verdict/{walk}"))
}

/// `scope` is a walk's lineage or, in the shared store, empty. With an empty `finding`, the prefix of all in it.
pub fn waiver(scope: &str, finding: &str) -> Key<gm_messages::person::Waiver> {
    Key::new(format!("waiver/{scope}/{finding}"))
}

/// With an empty id, the prefix of all.
pub fn session(id: &str) -> Key<gm_messages::session::Session> {
    Key::new(format!("session/{id}"))
}

/// In the shared store.
pub fn usage(memory: &str) -> Key<gm_messages::memory::Usage> {
    Key::new(format!("memory-use/{memory}"))
}

/// In the shared store: when a memory was deleted.
pub fn forgotten(memory: &str) -> Key<gm_messages::Millis> {
    Key::new(format!("memory-gone/{memory}"))
}

/// In the shared store.
pub fn mesh_outbox() -> Key<gm_messages::mesh::Outbox> {
    Key::new("mesh/outbox")
}

/// In the shared store.
pub fn mesh_inbox() -> Key<gm_messages::mesh::Received> {
    Key::new("mesh/inbox")
}

pub fn open_failures(check: &str) -> Key<Vec<gm_messages::memory::OpenFailure>> {
    Key::passing(format!("failures/{check}"))
}

/// The first answer to a call that had a `request_id`.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    /// A hash of the verb and its body.
    pub call: String,
    pub reply: Result<serde_json::Value>,
}

pub fn answer(request: &str) -> Key<Answer> {
    Key::passing(format!("answer/{request}"))
}

fn journal() -> Key<Entry> {
    Key::passing("journal/")
}

fn entry(seq: u64) -> Key<Entry> {
    Key::passing(format!("journal/{seq:012}"))
}

impl Reader<'_> {
    /// The position of the journal's last entry; 0 if it has none.
    pub fn journal_end(&self) -> Result<u64> {
        self.last_name(&journal())?.map_or(Ok(0), |seq| seq.parse().map_err(Error::internal))
    }

    pub fn journal_after(&self, seq: u64) -> Result<Vec<Entry>> {
        self.all_from(&journal(), &entry(seq + 1))
    }
}

impl Writer<'_> {
    /// Appends to the journal, and returns the new entry's position.
    pub fn log(&mut self, session: &str, event: Event) -> Result<u64> {
        let seq = self.journal_end()? + 1;
        // Each entry repeats a record that stays, so old ones can go. Going in batches spares most commits a page.
        if seq.is_multiple_of(500) {
            self.remove_before(&journal(), &entry(seq.saturating_sub(ENTRIES_KEPT)))?;
        }
        self.log_at(seq, session, event).map(|()| seq)
    }

    pub(crate) fn log_at(&mut self, seq: u64, session: &str, event: Event) -> Result<()> {
        self.put(&entry(seq), &Entry { seq, at: crate::now(), session: session.to_owned(), event })
    }

    /// Removes a walk that nothing refers to any more and, with `is_last`, what its lineage shared.
    pub fn forget(&mut self, old: &Walk, is_last: bool) -> Result<()> {
        self.remove(&walk(&old.id))?;
        self.remove(&verdict(&old.id))?;
        if is_last {
            self.remove(&pinned(&old.lineage))?;
            self.remove(&statements(&old.lineage))?;
            self.remove_all(&waiver(&old.lineage, ""))?;
            [List::Rows, List::Unknowns]
                .into_iter()
                .try_for_each(|list| self.remove_all(&row(&old.lineage, list, "")))?;
        }
        Ok(())
    }
}
