//! A walk, and the verbs that move it.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    gate::GateReport,
    rules::Finish,
    tree::{Content, Oid},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Open,
    Complete,
    Blocked,
    Aborted,
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl Outcome {
    /// Whether the walk can still move.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Open | Self::Blocked)
    }
}

/// One task on one branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Walk {
    pub id: String,
    /// The walk whose base, rules and rows this one has: itself, unless it took another over.
    pub lineage: String,
    pub prompt: String,
    pub phase: String,
    pub outcome: Outcome,
    /// Why it is blocked or aborted.
    pub reason: Option<String>,
    /// `None` on a detached HEAD.
    pub branch: Option<String>,
    pub base: Option<Oid>,
    /// HEAD when gm last moved the walk.
    pub head: Option<Oid>,
    /// Branches that were there before the walk, and so were not created from it.
    pub other_branches: Vec<String>,
    /// The walk's changes as gm last saw them, by which a later walk is known to hold them.
    pub seen_changes: BTreeMap<String, Option<Content>>,
    /// The digest of the files on which it completed.
    pub proved: Option<String>,
    /// The sessions that joined it, and the tickets that they were given.
    pub sessions: Vec<String>,
    /// One line for each finding of the last refusal.
    pub last_refusal: Vec<String>,
    pub stops: crate::session::Stops,
    /// A person ended it, so no later walk takes it over.
    pub discarded: bool,
    #[serde(default)]
    pub cycle: crate::cycle::Cycle,
    pub started: Millis,
    pub ended: Option<Millis>,
}

impl Walk {
    /// The prompt, or what a pivot made of it.
    pub fn task(&self) -> &str {
        self.cycle.framing.as_deref().unwrap_or(&self.prompt)
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Instruction {
    /// The task, in the user's words. Starts a walk; leave it out to join the open one.
    pub prompt: Option<String>,
    /// The workflow for a new walk, unless the project names one.
    pub workflow: Option<String>,
    /// Backlog rows that the walk takes on: their ids, or `"all"`.
    pub rows: Option<RowChoice>,
    /// The `instruction_hash` of an earlier reply; if the text is the same, it is not sent again.
    #[serde(alias = "instruction_hash", alias = "ih")]
    pub known_instruction_hash: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a list of row ids, or \"all\"")]
pub enum RowChoice {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transition {
    /// The state to move to, from `next`.
    #[serde(alias = "phase")]
    pub to: String,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Guidance {
    /// `null` when there is no walk.
    pub phase: Option<String>,
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub walk: Option<String>,
    /// Shows, in the host's transcript, that this session joined the walk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub instruction: String,
    pub instruction_hash: String,
    /// The caller has this state's text already, so `instruction` is empty.
    #[serde(skip_serializing_if = "crate::is_false")]
    pub instruction_unchanged: bool,
    /// A tier of the configuration could not be used; `notices` says why.
    #[serde(skip_serializing_if = "crate::is_false")]
    pub prose_tier_degraded: bool,
    pub next: Vec<Next>,
    /// The first few of the walk's rows that are ready, as `id: subject`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ready: Vec<String>,
    /// What the states with an artifact have found so far.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<String>,
    /// The few that bear most on the task, as `key (status): text`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memories: Vec<String>,
    /// In a walk's first state, the rules of the project's stack that bear on the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    pub notices: Vec<String>,
    /// The gates that were evaluated for this move.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<GateReport>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Next {
    pub to: String,
    pub label: Option<String>,
    pub gates: Vec<String>,
    /// `side` or `backreference`; left out for a step forward.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PhaseStatus {
    /// Fail unless the walk is complete; for scripts.
    #[serde(default)]
    pub require_complete: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Status {
    /// `null` when there is no walk.
    pub phase: Option<String>,
    pub outcome: Option<Outcome>,
    pub walk: Option<String>,
    pub workflow: Option<String>,
    pub task: Option<String>,
    /// The commit the work began at; `null` in a repository that had none.
    pub base: Option<String>,
    pub branch: Option<String>,
    pub finish: Option<Finish>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub rows_open: usize,
    pub rows_deferred: usize,
    pub rows_closed: usize,
    pub unknowns_open: usize,
    /// Open rows that do not count in the walk.
    pub backlog: usize,
    pub notices: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WalkBlock {
    /// What a person must decide or do.
    pub reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WalkAbort {
    /// Why the task is given up.
    pub reason: String,
}

/// The live walk on this branch, for the actors that act on its behalf.
pub struct WalkView {
    pub walk: Walk,
    pub pinned: std::sync::Arc<crate::rules::Pinned>,
    pub plan: Vec<crate::gate::Counted>,
    pub waivers: Vec<crate::person::Waiver>,
}

pub struct CurrentWalk;

/// Asks for the rules in a few lines, if a walk is open; with the length of the silence, if that is the cause.
pub struct Remind(pub Option<Millis>);

/// The field in which any verb's reply may carry those lines.
pub const REMINDER: &str = "reminder";

crate::messages! {
    Remind => Option<String>;
    CurrentWalk => WalkView;
}
