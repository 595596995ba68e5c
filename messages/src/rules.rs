//! What a walk pins when it starts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{check::CheckSpec, graph::Graph, tree::Origin};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rules {
    pub workflow: String,
    pub graph: Graph,
    /// The source of the graph's hooks, by file name.
    pub hooks: BTreeMap<String, String>,
    pub claims: ClaimSettings,
    pub finish: Finish,
    pub checks: Vec<CheckSpec>,
    pub ci: crate::ci::CiAddress,
    /// Default branches that `git_finalize` may push to.
    pub push_branches: Vec<String>,
    /// Proof gates that the project switched off.
    pub gates_off: Vec<String>,
    /// Other gates that it has guard the end of every walk.
    #[serde(default)]
    pub gates_on: Vec<String>,
    #[serde(default)]
    pub counsel: crate::advice::Counsel,
    /// The values of the variables that change what a test runner runs.
    pub runner_env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClaimSettings {
    /// More words that make a line a claim that something has shipped.
    pub extra_shipped_claim_markers: Vec<String>,
    /// More files and folders in which `claim-audit` looks for claims.
    pub extra_scan_paths: Vec<String>,
}

/// Where a walk's changes must be for it to complete. Later ones go further.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    Worktree,
    #[default]
    Commit,
    Push,
}

impl std::fmt::Display for Finish {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// The part of a walk that never changes, and that a walk which takes it over inherits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pinned {
    pub origin: Origin,
    pub rules: Rules,
}
