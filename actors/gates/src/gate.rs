//! What a gate is, and what it may look at.

use std::sync::Arc;

use gm_actor::Call;
use gm_messages::{
    Result,
    gate::{Basis, Counted, Finding},
    row::List,
    rules::Pinned,
    tree::Diff,
};
use gm_storage::Project;
use gm_worktree::Git;
use parking_lot::Mutex;

pub struct Gate {
    pub name: &'static str,
    pub basis: Basis,
    /// When it refuses, and why that matters.
    pub rationale: &'static str,
    pub remedy: &'static str,
    pub(crate) predicate: fn(&Subject) -> Result<Vec<Finding>>,
}

/// One walk at one moment.
pub struct Subject<'a> {
    pub project: &'a Project,
    pub git: &'a Git,
    pub call: &'a Call,
    pub pinned: &'a Arc<Pinned>,
    pub plan: &'a [Counted],
    pub diff: &'a Diff,
    pub notices: Mutex<Vec<String>>,
}

impl Subject<'_> {
    /// Says something that the verdict does not prove.
    pub fn notice(&self, notice: impl Into<String>) {
        self.notices.lock().push(notice.into());
    }

    pub fn list(&self, list: List) -> impl Iterator<Item = &Counted> {
        self.plan.iter().filter(move |counted| counted.list == list)
    }
}
