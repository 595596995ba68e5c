//! What happened, in order.

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    gate::GateReport,
    row::{List, Tracked},
    walk::Outcome,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub at: Millis,
    pub session: String,
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Started {
        walk: String,
        prompt: String,
        took_over: Option<String>,
    },
    Joined {
        walk: String,
    },
    /// HEAD went to a branch that carries the walk along.
    Followed {
        walk: String,
        branch: Option<String>,
    },
    Moved {
        walk: String,
        from: String,
        to: String,
        gates: Vec<GateReport>,
    },
    Refused {
        walk: String,
        to: String,
        gates: Vec<String>,
    },
    Outcome {
        walk: String,
        outcome: Outcome,
        reason: Option<String>,
    },
    Row {
        lineage: String,
        list: List,
        tracked: Box<Tracked>,
    },
    Receipt {
        id: String,
    },
    /// An artifact, a reflection or a grounding.
    Recorded {
        walk: String,
        what: String,
    },
    /// The store was made again from its copy, which has no journal.
    Restored,
    /// An agent tried to end its turn while the walk was open.
    Stopped {
        walk: String,
    },
    Waived {
        walk: String,
        waiver: crate::person::Waiver,
    },
}

impl Event {
    /// Whether the record of a walk changed with it.
    pub fn changes_a_walk(&self) -> bool {
        !matches!(self, Self::Row { .. } | Self::Receipt { .. })
    }
}
