//! The bodies and replies of the `prd-*` and `unknown-*` verbs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, is_false, row::RowKind};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrdAdd {
    /// One line: what will be true when the row is done.
    #[serde(alias = "title")]
    pub subject: String,
    /// Made from the subject, with a random ending, if left out.
    pub id: Option<String>,
    /// More detail.
    pub description: Option<String>,
    /// Ids of rows that must close first.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// A shell command that gm runs; it must pass at closing and at the end.
    pub verify: Option<String>,
    /// `change` (the default) closes on a changed line; `research` on any line.
    pub kind: Option<RowKind>,
    /// How to tell that it is done, in words.
    pub acceptance_criteria: Option<String>,
    /// How it will be shown, in words.
    pub witness_plan: Option<String>,
    /// Rewrite the row that has this id, and reopen it. `kind` and `verify` cannot be weakened.
    #[serde(default)]
    pub overwrite: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UnknownAdd {
    /// What is not known yet.
    #[serde(alias = "subject")]
    pub question: String,
    /// Made from the question, with a random ending, if left out.
    pub id: Option<String>,
    /// The row it belongs to.
    pub row: Option<String>,
    /// What sort of obligation it is, such as `invariant`, `replay`, `contention`, `injection` or `partial-failure`.
    pub obligation_kind: Option<String>,
    /// For a `resource-bound`: the most that may be measured.
    pub bound: Option<f64>,
    /// Ids of unknowns that must be answered first.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// Rewrite the unknown that has this id, and reopen it.
    #[serde(default, alias = "rescope")]
    pub overwrite: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Added {
    pub added: String,
    /// The same row was there already.
    #[serde(default, skip_serializing_if = "is_false")]
    pub already_identical: bool,
    /// No walk is open, so it counts in none yet.
    #[serde(default, skip_serializing_if = "is_false")]
    pub backlog: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrdList {
    /// Only this one, in full.
    pub id: Option<String>,
    /// `pending`, `in_progress`, `deferred`, `completed` or `all` (the default).
    pub status: Option<String>,
    /// Only open ones whose dependencies are closed and that no other session has claimed.
    #[serde(default)]
    pub ready: bool,
    /// Only those whose id or subject contains this, in any case.
    pub query: Option<String>,
    /// How many to return; 50 by default.
    pub limit: Option<usize>,
    /// How many to skip.
    #[serde(default)]
    pub offset: usize,
    /// Include descriptions and evidence.
    #[serde(default)]
    pub full: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct UnknownList(pub PrdList);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    pub items: Vec<Item>,
    /// How many match, on all pages.
    pub total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Item {
    pub id: String,
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    pub status: String,
    pub notes: Vec<String>,
    /// It does not count in the current walk.
    #[serde(skip_serializing_if = "is_false")]
    pub backlog: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<RowKind>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obligation_kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defer_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness_evidence: Option<String>,
    /// The file's other fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<serde_json::Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrdClaim {
    /// The row; the walk's first ready one if left out.
    pub id: Option<String>,
    /// Without an `id`: go on to the backlog if the walk has no row ready.
    #[serde(default)]
    pub backlog: bool,
    /// How long the claim lasts; 30 minutes by default. Claim again to extend it.
    pub ttl_ms: Option<Millis>,
    /// Give the claim up.
    #[serde(default)]
    pub release: bool,
    /// A note to add to the row.
    pub note: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Claimed {
    pub id: String,
    pub subject: String,
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_in_ms: Option<Millis>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrdNote {
    /// The row.
    pub id: String,
    /// The text to add.
    pub note: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrdDefer {
    /// The row.
    pub id: String,
    /// Why it cannot be done now, for the person who decides.
    pub reason: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Updated {
    pub id: String,
    pub status: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrdResolve {
    /// What to close.
    pub id: String,
    /// Text that holds a `path:line` (for a change row, one that the walk changed) or the id of a passing receipt.
    #[serde(alias = "evidence", alias = "witness")]
    pub witness_evidence: String,
    /// What was done or found; kept as a note.
    pub resolution: Option<String>,
    /// For an unknown that has a `bound`: what was measured.
    pub measured_value: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct UnknownResolve(pub PrdResolve);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Resolved {
    pub resolved: String,
    /// The part of the evidence that gm confirmed.
    pub confirmed: Vec<String>,
    /// How many of the walk's rows (or unknowns) are still open.
    pub open: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// One file to read; by default `.gm/prd.yml`, `.gm/mutables.yml` and the files in `.gm/mutables/`.
    pub path: Option<String>,
    /// That file holds unknowns; by default, if its path says `mutable` or `unknown`.
    pub unknowns: Option<bool>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Imported {
    pub files: Vec<String>,
    pub rows: usize,
    pub unknowns: usize,
    /// How many were left out, since they have a file already or the original's log has them as closed.
    pub skipped: usize,
}
