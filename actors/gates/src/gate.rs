//! What a gate is, and what it may look at.

use std::sync::{Arc, OnceLock};

use gm_actor::Call;
use gm_messages::{
    Result,
    check::{Receipt, Role, Standing, Survey, TestNames},
    gate::{Basis, Counted, Effort, Finding},
    row::List,
    rules::Pinned,
    statement::Statements,
    tree::{Change, Content, Diff},
    walk::Walk,
};
use gm_storage::{Project, records};
use gm_worktree::Git;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::{
    GatesActor,
    added::{self, Added},
    audit::Audit,
    proof::checks_pass,
    reading::{self, Reading},
};

pub struct Gate {
    pub name: &'static str,
    pub basis: Basis,
    /// When it refuses, and why that matters.
    pub rationale: &'static str,
    pub remedy: &'static str,
    pub(crate) predicate: fn(&Subject) -> Result<Vec<Finding>>,
}

/// One walk at one moment. What several gates need is worked out once, by the first that asks.
pub struct Subject<'a> {
    pub project: &'a Project,
    pub git: &'a Git,
    pub call: &'a Call,
    pub pinned: &'a Arc<Pinned>,
    pub plan: &'a [Counted],
    pub diff: &'a Diff,
    pub effort: Effort,
    pub walk: Option<&'a Walk>,
    /// The state that the walk asks to move to.
    pub to: Option<&'a str>,
    added: OnceLock<Result<Vec<Added>>>,
    cache: &'a Mutex<reading::Cache>,
    notices: Mutex<Vec<String>>,
    standings: OnceLock<Result<Vec<Standing>>>,
    readings: OnceLock<Result<Vec<Arc<Reading>>>>,
    audit: OnceLock<Result<Audit>>,
    pub(crate) base_run: OnceLock<Result<Vec<Option<Receipt>>>>,
}

fn shared<T>(slot: &OnceLock<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    slot.get_or_init(make).as_ref().map_err(Clone::clone)
}

impl<'a> Subject<'a> {
    pub fn new(
        actor: &'a GatesActor,
        call: &'a Call,
        walk: Option<&'a Walk>,
        pinned: &'a Arc<Pinned>,
        plan: &'a [Counted],
        diff: &'a Diff,
        effort: Effort,
    ) -> Self {
        Self {
            walk,
            to: None,
            added: OnceLock::new(),
            project: &actor.project,
            git: &actor.git,
            cache: &actor.readings,
            call,
            pinned,
            plan,
            diff,
            effort,
            notices: Mutex::default(),
            standings: OnceLock::new(),
            readings: OnceLock::new(),
            audit: OnceLock::new(),
            base_run: OnceLock::new(),
        }
    }

    /// Says something that the verdict does not prove.
    pub fn notice(&self, notice: impl Into<String>) {
        self.notices.lock().push(notice.into());
    }

    pub fn into_notices(self) -> Vec<String> {
        let mut notices = self.notices.into_inner();
        notices.sort();
        notices
    }

    pub fn list(&self, list: List) -> impl Iterator<Item = &Counted> {
        self.plan.iter().filter(move |counted| counted.list == list)
    }

    /// How each check stands on the files that are being judged.
    pub fn standings(&self) -> Result<&[Standing]> {
        let survey = || Survey {
            pinned: self.pinned.clone(),
            verify: checks_pass::verify_commands(self.plan),
            effort: Effort::DryRun,
            keeps_failures: false,
            picture: Some(self.diff.picture.clone()),
        };
        shared(&self.standings, || self.call.ask(survey())).map(Vec::as_slice)
    }

    pub fn pinned_checks(&self) -> Result<Vec<&Standing>> {
        Ok(self.standings()?.iter().filter(|standing| standing.role == Role::Pinned).collect())
    }

    pub fn test_names(&self, receipt: &Receipt) -> Result<TestNames> {
        self.project.test_names(&receipt.id)
    }

    /// Each change of the diff, with what was found in it.
    pub fn readings(&self) -> Result<impl Iterator<Item = (&Change, &Reading)>> {
        let readings = shared(&self.readings, || self.cache.lock().read_all(self))?;
        Ok(self.diff.changes.iter().zip(readings.iter().map(Arc::as_ref)))
    }

    pub fn added(&self) -> Result<&[Added]> {
        shared(&self.added, || added::read_all(self)).map(Vec::as_slice)
    }

    pub fn in_each_added(&self, judge: fn(&Added) -> Vec<Finding>) -> Result<Vec<Finding>> {
        Ok(self.added()?.par_iter().flat_map_iter(judge).collect())
    }

    pub fn statements(&self) -> Result<Statements> {
        let stored = self.walk.map(|walk| self.project.store.get(&records::statements(&walk.lineage))).transpose()?;
        Ok(stored.flatten().unwrap_or_default())
    }

    pub fn record(&self, change: impl FnOnce(&mut Statements)) -> Result<()> {
        let key = records::statements(self.walk.map_or("", |walk| &walk.lineage));
        self.project.store.write(|writer| {
            let mut statements = writer.get(&key)?.unwrap_or_default();
            change(&mut statements);
            writer.put(&key, &statements)
        })
    }

    pub fn audit(&self) -> Result<&Audit> {
        shared(&self.audit, || Audit::of(self))
    }

    /// The text of some content of `path`, from the worktree if it is there. Nothing is the empty text.
    pub fn text(&self, path: &str, content: Option<Content>) -> Result<String> {
        let picture = &self.diff.picture;
        let Some(content) = content else { return Ok(String::new()) };
        if picture.files.get(path).or(picture.ignored_harness.get(path)) == Some(&content) {
            self.git.worktree_text(path).map_or_else(|| self.git.text(Some(content)), Ok)
        } else if self.diff.base_files.get(path) == Some(&content) {
            self.git.committed_text(path, content)
        } else {
            self.git.text(Some(content))
        }
    }

    pub fn texts(&self, change: &Change) -> Result<(String, String)> {
        Ok((self.text(&change.path, change.before)?, self.text(&change.path, change.after)?))
    }
}
