//! What only a person may do. None of it is a verb, so no agent can call it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, gate::Finding, walk::Status};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waiver {
    pub gate: String,
    /// The id of the finding that it covers.
    pub finding: String,
    pub message: String,
    pub reason: String,
    /// Where the person said so: `terminal` or `host prompt`.
    pub through: String,
    pub at: Millis,
}

/// A finding that a person could accept.
#[derive(Clone)]
pub struct Question {
    pub gate: String,
    pub finding: Finding,
}

/// Asks for the findings that need a person; with a gate's name, for all of that gate's that can be accepted.
pub struct Questions(pub Option<String>);

pub struct Waive {
    pub questions: Vec<Question>,
    pub reason: String,
    pub through: &'static str,
}

/// Ends the unfinished walk here, so that the next one starts afresh.
pub struct Discard;

crate::messages! {
    Questions => Vec<Question>;
    Waive => Status;
    Discard => String;
}
