//! How gm itself is doing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Millis, config::SourceStatus, insight::IndexStatus};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Health {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Vitals {
    /// There is no problem.
    pub healthy: bool,
    pub version: String,
    pub problems: Vec<Problem>,
    /// Those of the process that answers.
    pub actors: Vec<ActorState>,
    /// The last few, in any process of this worktree.
    pub panics: Vec<Panic>,
    pub store_bytes: u64,
    pub index: Option<IndexStatus>,
    pub sources: Vec<SourceStatus>,
    /// What `gm doctor --fix` did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixed: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub what: String,
    pub hint: String,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self { what: error.message, hint: error.hint }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ActorState {
    pub name: String,
    /// Messages so far; an actor starts with its first.
    pub messages: u64,
    /// Messages that are waiting or running.
    pub queued: usize,
    /// Messages that were answered `busy` because the queue was full.
    pub refused: u64,
    pub restarts: u64,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Panic {
    pub at: Millis,
    pub actor: String,
    pub message: String,
}

/// As `health`, but reads everything that is stored, and may mend it.
pub struct Examine {
    pub fix: bool,
}

/// Asks how the search index stands, and builds nothing. Fails if it is damaged.
pub struct InspectIndex {
    pub reads_all: bool,
}

/// Asks for the files of rows and unknowns that cannot be read, having restored those that the journal can.
pub struct UnreadableRows;

/// As that, for memories.
pub struct UnreadableMemories;

crate::messages! {
    UnreadableMemories => Vec<(String, Error)>;
    Examine => Vitals;
    InspectIndex => IndexStatus;
    UnreadableRows => Vec<(String, Error)>;
}
