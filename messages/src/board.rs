//! Figures about past walks, and the board's picture of the present one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, check::Receipt, graph::Graph, plan::Item, report::Report, walk::Status};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stats {
    /// Only the last so many days; by default, all that the journal holds.
    pub days: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct StatsExport(pub Stats);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    pub walks: usize,
    pub complete: usize,
    pub blocked: usize,
    pub aborted: usize,
    /// The longest first. Time while a walk was blocked is left out.
    pub states: Vec<TimeIn>,
    /// The most frequent first.
    pub refusals: Vec<Refusals>,
    pub checks_run: usize,
    /// Checks that were asked for and had a valid receipt.
    pub cache_hits: usize,
    /// How long those had taken when they ran.
    pub saved_ms: Millis,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TimeIn {
    pub state: String,
    pub visits: usize,
    pub total_ms: Millis,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Refusals {
    pub gate: String,
    pub count: usize,
}

pub struct TakeSnapshot;

/// All that the board shows.
#[derive(Serialize)]
pub struct Snapshot {
    pub project: String,
    pub status: Status,
    pub report: Option<Report>,
    pub graph: Option<Graph>,
    /// The states that the walk has been in, in order.
    pub taken: Vec<String>,
    /// A shortest way from here to the end.
    pub ahead: Vec<String>,
    pub rows: Vec<Item>,
    pub rows_total: usize,
    pub unknowns: Vec<Item>,
    /// Newest first.
    pub receipts: Vec<Receipt>,
    pub timeline: Vec<Moment>,
}

#[derive(Serialize)]
pub struct Moment {
    pub at: Millis,
    /// `good`, `bad`, `wait` or `plain`.
    pub tone: &'static str,
    pub text: String,
    pub session: String,
}

crate::messages! {
    TakeSnapshot => Snapshot;
}
