//! Agents on several machines, who share a git remote.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, row::Row};

/// In the shared state folder of a clone that has joined.
pub const MEMBERSHIP: &str = "mesh.json";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeshSync {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeshStatus {}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Roster {
    /// This clone's name.
    pub name: String,
    pub peers: Vec<Presence>,
    pub claims: Vec<Holding>,
    /// Walks that wait for this clone, or for anyone.
    pub handovers: Vec<Offer>,
    pub unread: usize,
    /// Messages that the remote does not have yet.
    pub unsent: usize,
    pub notices: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Presence {
    pub name: String,
    pub seen_seconds_ago: u64,
    /// The peer's own words for its walk.
    pub untrusted_doing: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Holding {
    pub row: String,
    pub peer: String,
    /// The peer says that it closed the row. That closes nothing here.
    pub says_done: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    pub walk: String,
    pub from: String,
    pub untrusted_task: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeshSend {
    /// Up to 8,000 bytes.
    pub text: String,
    /// A peer's name; all others by default.
    pub to: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Posted {
    /// The remote has it. Otherwise it is kept here, and goes with the next mesh call.
    pub sent: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeshInbox {
    /// Show the newest messages again, read or not, and mark none.
    #[serde(default)]
    pub again: bool,
    /// How many: 20 by default.
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    pub messages: Vec<Letter>,
    /// How many are still unread.
    pub unread: usize,
    pub notices: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Letter {
    pub from: String,
    pub at: Millis,
    pub untrusted_text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeshHandover {
    /// Where the work stands, for whoever takes it.
    pub note: Option<String>,
    /// A peer's name; anyone by default.
    pub to: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeshAccept {
    /// From the `handovers` of `mesh-sync`.
    pub walk: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct HandedOver {
    pub walk: String,
    pub output: String,
}

/// For a person's command.
pub struct JoinMesh {
    pub name: Option<String>,
    pub remote: Option<String>,
}

/// Replies with a notice if the others could not be told.
pub struct LeaveMesh;

/// A row, as the mesh tells it from another clone's row of the same id.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RowKey {
    pub id: String,
    pub created: Option<Millis>,
}

impl From<&Row> for RowKey {
    fn from(row: &Row) -> Self {
        Self { id: row.id.clone(), created: row.created }
    }
}

/// Takes the first of these rows that nobody else holds, and replies with its id. `lasts: None` gives it up.
pub struct MeshClaim {
    pub rows: Vec<RowKey>,
    pub lasts: Option<Millis>,
}

pub struct MeshClosed(pub RowKey);

/// How the reason of a walk that was offered to the mesh starts.
pub const HANDED_OVER: &str = "handed over";

/// Takes the offer of this walk back. Fails if a peer has taken it.
pub struct MeshWithdraw(pub String);

/// What this clone has yet to tell the others.
#[derive(Default, Serialize, Deserialize)]
pub struct Outbox {
    pub last_number: u64,
    pub letters: Vec<Outgoing>,
    pub closed: Vec<RowKey>,
}

#[derive(Serialize, Deserialize)]
pub struct Outgoing {
    pub number: u64,
    pub to: Option<String>,
    pub at: Millis,
    pub text: String,
}

/// Oldest first, each under the id that it had on the remote.
#[derive(Default, Serialize, Deserialize)]
pub struct Received {
    pub letters: Vec<(String, Letter)>,
    /// How many of the first have been read.
    pub read: usize,
}

crate::messages! {
    JoinMesh => Roster;
    LeaveMesh => Option<String>;
    MeshClaim => String;
    MeshClosed => ();
    MeshWithdraw => ();
}
