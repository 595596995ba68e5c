//! Plan rows and unknowns, as gm keeps them.

use std::{fmt, ops::Range};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Millis, Result, text};

/// The two lists that make a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    Rows,
    Unknowns,
}

impl List {
    pub fn dir(self) -> &'static str {
        match self {
            Self::Rows => ".gm/prd",
            Self::Unknowns => ".gm/unknowns",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Rows => "row",
            Self::Unknowns => "unknown",
        }
    }

    /// What its verbs start with.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Rows => "prd",
            Self::Unknowns => "unknown",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    #[default]
    Change,
    Research,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowState {
    #[default]
    Open,
    Deferred,
    Closed,
}

impl RowState {
    /// The word for it in files and replies.
    pub fn word(self, list: List) -> &'static str {
        match (self, list) {
            (Self::Open, List::Rows) => "pending",
            (Self::Open, List::Unknowns) => "unknown",
            (Self::Deferred, _) => "deferred",
            (Self::Closed, List::Rows) => "completed",
            (Self::Closed, List::Unknowns) => "witnessed",
        }
    }

    pub fn from_word(word: &str) -> Option<Self> {
        match word.trim().to_lowercase().replace('-', "_").as_str() {
            "done" | "complete" | "completed" | "resolved" | "witnessed" | "closed" => Some(Self::Closed),
            "deferred" => Some(Self::Deferred),
            "pending" | "unknown" | "open" | "ready" | "blocked" | "in_progress" => Some(Self::Open),
            _ => None,
        }
    }
}

/// What a row's file says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub id: String,
    /// For an unknown, its question.
    pub subject: String,
    pub description: Option<String>,
    pub state: RowState,
    pub kind: RowKind,
    pub verify: Option<String>,
    pub depends_on: Vec<String>,
    pub notes: Vec<String>,
    pub defer_reason: Option<String>,
    pub witness_evidence: Option<String>,
    /// For an unknown, the row it belongs to.
    pub row: Option<String>,
    pub obligation_kind: Option<String>,
    pub created: Option<Millis>,
    /// Fields gm does not know, as a JSON object; empty if there are none.
    pub other: String,
}

/// A row that counts in a walk. The journal holds it whole, and is the authority on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tracked {
    pub row: Row,
    /// The journal's position when it began to count; only later receipts are evidence for it.
    pub since: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
}

impl Tracked {
    /// The session whose claim on the open row still lasts.
    pub fn holder(&self, now: Millis) -> Option<&str> {
        let live = self.claim.as_ref().filter(|claim| claim.until > now && self.row.state == RowState::Open);
        live.map(|claim| claim.session.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub session: String,
    pub until: Millis,
}

/// What gm confirmed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Evidence {
    /// A line the walk changed. `replaced` (lines of the base, from 0) and `text` find that change again later.
    Change { path: String, line: u32, replaced: Range<u32>, text: String },
    /// A line that exists.
    Line { path: String, line: u32 },
    /// A passing receipt; an exec's is only attested.
    Receipt { id: String, attested: bool },
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Change { path, line, .. } => write!(out, "{path}:{line} (changed)"),
            Self::Line { path, line } => write!(out, "{path}:{line} (research)"),
            Self::Receipt { id, attested } => write!(out, "{id} ({})", if *attested { "attested" } else { "passed" }),
        }
    }
}

const LONGEST_ID: usize = 200;

/// Trims an id, and refuses one that could be mistaken for a path.
pub fn checked_id(id: &str) -> Result<&str> {
    let id = id.trim();
    let fault = match id {
        "" => "is empty",
        _ if id.contains("..") => "contains `..`",
        _ if id.starts_with(['/', '\\']) => "starts with a slash",
        _ if id.contains(char::is_control) => "contains a control character",
        _ if gm_secrets::redact(id) != id => "holds a credential",
        _ if id.len() > LONGEST_ID => "is longer than 200 bytes",
        _ => return Ok(id),
    };
    let hint = "Use a short name such as `fix-login`, or leave `id` out and gm makes one.";
    Err(Error::new(Code::InvalidArgs, format!("the id {:?} {fault}", text::clip(id, 60)), hint))
}
