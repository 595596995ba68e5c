//! What the clones share: one JSON file, on a commit of its own.

use std::collections::{BTreeMap, BTreeSet};

use gm_messages::{
    Code, Error, Millis, Result,
    mesh::{Letter, RowKey},
    row::{List, Row},
    tree::Oid,
};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
pub const DAY: Millis = 86_400_000;
/// How far two machines' clocks may differ.
const SKEW: Millis = 120_000;
const FORGOTTEN_AFTER: Millis = 30 * DAY;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    format: u32,
    pub peers: BTreeMap<String, Peer>,
    pub claims: Vec<Claim>,
    pub mail: Vec<Mail>,
    pub handovers: BTreeMap<String, Handover>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    pub id: String,
    pub seen: Millis,
    pub doing: String,
    /// The number of its last message that got here, so that none is posted twice.
    pub posted: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub row: RowKey,
    pub peer: String,
    pub session: String,
    pub until: Millis,
    pub is_done: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Mail {
    pub id: String,
    /// The peers that have not stored it yet.
    pub waiting: BTreeSet<String>,
    pub letter: Letter,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    pub from: String,
    pub to: Option<String>,
    pub taken_by: Option<String>,
    pub at: Millis,
    pub task: String,
    pub note: String,
    pub base: Oid,
    pub head: Oid,
    pub plan: Vec<(List, Row)>,
}

pub fn is_a_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    (1..=60).contains(&name.len()) && !name.starts_with('-') && name.chars().all(is_plain)
}

impl Claim {
    pub fn lasts(&self, now: Millis) -> bool {
        self.until.saturating_add(SKEW) > now
    }
}

impl Handover {
    pub fn is_open_to(&self, name: &str) -> bool {
        self.from != name && self.taken_by.as_ref().or(self.to.as_ref()).is_none_or(|it| it == name)
    }
}

impl Default for State {
    fn default() -> Self {
        Self {
            format: FORMAT,
            peers: BTreeMap::new(),
            claims: Vec::new(),
            mail: Vec::new(),
            handovers: BTreeMap::new(),
        }
    }
}

impl State {
    /// One that cannot be read is never written over.
    pub fn parse(text: &str) -> Result<Self> {
        let unusable = |cause: String| {
            let hint = "Update gm. If the ref is damaged, a person can delete refs/gm/mesh/state on the remote.";
            Error::new(
                Code::InvalidFile,
                format!("the mesh's state cannot be used: {}", crate::tame(&cause, 200)),
                hint,
            )
        };
        let state: Self = serde_json::from_str(text).map_err(|cause| unusable(cause.to_string()))?;
        let senders = state.mail.iter().map(|it| &it.letter.from).chain(state.handovers.values().map(|it| &it.from));
        let names = state.peers.keys().chain(state.handovers.keys()).chain(state.claims.iter().map(|it| &it.peer));
        match () {
            () if state.format != FORMAT => Err(unusable(format!("it has format {}", state.format))),
            () if !names.chain(senders).all(|name| is_a_name(name)) => Err(unusable("a name in it is no name".into())),
            () => Ok(state),
        }
    }

    pub fn drop_what_is_over(&mut self, now: Millis) {
        let is_recent = |then: Millis| then.saturating_add(FORGOTTEN_AFTER) > now;
        self.peers.retain(|_, peer| is_recent(peer.seen));
        self.claims.retain(|claim| claim.lasts(now));
        self.mail.retain(|mail| !mail.waiting.is_empty() && is_recent(mail.letter.at));
        self.handovers.retain(|_, handover| is_recent(handover.at));
    }

    pub fn require_peer(&self, name: &str) -> Result<()> {
        let hint = format!("The peers are: {}.", gm_messages::text::some_of(self.peers.keys(), 30));
        let missing = || Error::new(Code::NotFound, format!("there is no peer `{}`", crate::tame(name, 60)), hint);
        self.peers.get(name).map(drop).ok_or_else(missing)
    }
}
