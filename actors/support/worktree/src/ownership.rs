//! Whose the uncommitted files are: the walk's, the user's, or perhaps another session's.

use std::{collections::HashSet, sync::OnceLock};

use gm_messages::{
    Millis, Result,
    gate::Counted,
    row::Evidence,
    session::Session,
    tree::{Content, Diff, Oid, Origin},
    walk::Walk,
};
use gm_storage::{Project, records};

use crate::{Git, share};

/// How long a session that has not yet ended a turn is taken to be at work.
const FIRST_TURN: Millis = 2 * 3600 * 1000;

/// What a walk still has to commit at one path.
#[derive(Debug, PartialEq)]
pub enum Uncommitted {
    Nothing,
    /// The file as it is in the worktree.
    Whole,
    /// This content, which leaves out the edits that the user had made before.
    Part(Content),
    /// The walk edited lines that the user had changed and not committed.
    Entangled,
    /// A file from before the walk, under a new name. It is committed only if it is named.
    Older,
    /// Another session is at work here, and no row cites the file. It is committed only if it is named.
    MaybeAnothers,
}

pub struct Ownership<'a> {
    git: &'a Git,
    origin: &'a Origin,
    diff: &'a Diff,
    cited: HashSet<&'a str>,
    has_company: bool,
    committed_ids: OnceLock<HashSet<Oid>>,
}

/// Whether the hosts' hooks have seen another session at work since the caller's began.
fn has_company(sessions: &[Session], walk: &Walk, origin: &Origin, caller: &str) -> bool {
    let before_the_walk = || sessions.iter().filter(|it| it.started <= walk.started).max_by_key(|it| it.started);
    let own = sessions.iter().find(|it| it.id == caller);
    let own = own.or_else(|| sessions.iter().rfind(|it| walk.sessions.contains(&it.id))).or_else(before_the_walk);
    let since = own.map_or(0, |own| own.started).max(origin.at);
    let is_at_work = |other: &Session| match other.stopped {
        Some(stopped) => stopped.max(other.started) > since,
        None => other.started + FIRST_TURN > gm_storage::now() && !walk.sessions.contains(&other.id),
    };
    own.is_some_and(|own| sessions.iter().any(|other| other.id != own.id && is_at_work(other)))
}

impl<'a> Ownership<'a> {
    pub fn new(git: &'a Git, origin: &'a Origin, diff: &'a Diff, plan: &'a [Counted]) -> Self {
        let cited = plan.iter().flat_map(|counted| &counted.tracked.evidence).filter_map(|evidence| match evidence {
            Evidence::Change { path, .. } => Some(path.as_str()),
            _ => None,
        });
        Self { git, origin, diff, cited: cited.collect(), has_company: false, committed_ids: OnceLock::new() }
    }

    /// Takes the worktree's other sessions into account. Rows that cite no file tell nobody's apart.
    pub fn among_sessions(self, project: &Project, walk: &Walk, caller: &str) -> Result<Self> {
        let sessions = project.store.read()?.all(&records::session(""))?;
        Ok(Self { has_company: !self.cited.is_empty() && has_company(&sessions, walk, self.origin, caller), ..self })
    }

    pub fn of(&self, path: &str) -> Result<Uncommitted> {
        let (committed, now) = (self.diff.head_files.get(path).copied(), self.diff.picture.files.get(path).copied());
        let users = self.origin.user_files.get(path).copied();
        if committed == now || users == Some(now) {
            return Ok(Uncommitted::Nothing);
        }
        if !self.cited.contains(path) {
            if committed.is_none() && users.is_none() && now.is_some_and(|now| self.is_older(path, now)) {
                return Ok(Uncommitted::Older);
            }
            if self.has_company && committed == self.diff.base_files.get(path).copied() {
                return Ok(Uncommitted::MaybeAnothers);
            }
        }
        // Once HEAD has moved on at this path, the user's edits may be in it.
        let Some(users) = users.filter(|users| *users != committed) else { return Ok(Uncommitted::Whole) };
        if now.is_some() && self.git.keep_file(path)? != now.map(|now| now.id) {
            return Ok(Uncommitted::Entangled);
        }
        Ok(match share::merge(self.git, users, committed, now)? {
            Some(merged) if merged == committed => Uncommitted::Nothing,
            Some(merged) if merged == now => Uncommitted::Whole,
            Some(Some(merged)) => Uncommitted::Part(merged),
            _ => Uncommitted::Entangled,
        })
    }

    /// A committed file that was renamed is as old, and is the walk's.
    fn is_older(&self, path: &str, now: Content) -> bool {
        let ids = || self.diff.head_files.values().map(|content| content.id).collect();
        share::is_older_than(&self.git.root.join(path), self.origin)
            && !self.committed_ids.get_or_init(ids).contains(&now.id)
    }
}
