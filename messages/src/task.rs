//! Sizing a task up, drawing it, and handing it on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::memory::MemoryHit;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnalyzeTask {
    /// The task, in the user's words.
    #[serde(alias = "task", alias = "task_description")]
    pub prompt: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Analysis {
    /// `fix`, `feature`, `refactor`, `performance`, `test`, `docs`, `question` or `change`.
    pub kind: String,
    /// The workflow that a walk would get.
    pub route: String,
    pub reason: String,
    /// Each as `path:line symbol`.
    pub related: Vec<String>,
    pub blast_radius: BlastRadius,
    pub memories: Vec<MemoryHit>,
    pub similar_walks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct BlastRadius {
    /// The symbols that the task names, else the best matches for it.
    pub symbols: Vec<String>,
    /// How many files surely reach them within two calls.
    pub files: usize,
    /// Up to ten of the tests among those.
    pub tests: Vec<String>,
}

/// Asks which workflow `auto` gives a task, and why. It builds no index.
pub struct Route {
    pub prompt: String,
    /// How many rows the walk starts on.
    pub rows: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskGraph {
    /// Only what is linked to this row, unknown or walk.
    pub root: Option<String>,
    /// How many links away from `root`: 3 by default.
    pub depth: Option<usize>,
    /// Also draw it: `mermaid` or `dot`.
    pub format: Option<crate::config::Notation>,
    /// How many nodes: 100 by default.
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Tasks {
    pub nodes: Vec<Node>,
    pub links: Vec<TaskLink>,
    pub total: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Node {
    /// As in `row:fix`, `unknown:why` or `walk:w-3k2`.
    pub id: String,
    pub label: String,
    pub status: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct TaskLink {
    pub from: String,
    pub to: String,
    /// `has`, `depends_on`, `blocks` or `took_over`.
    pub kind: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskTransfer {
    /// Open rows to move out of the walk, for a later one. A person must accept that before this one completes.
    #[serde(default)]
    pub rows: Vec<String>,
    /// Why those rows move.
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Transfer {
    /// The brief to give a new chat, of at most 4,000 bytes.
    pub output: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<String>,
}

crate::messages! {
    Route => (&'static str, String);
}
