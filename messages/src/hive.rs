//! Asking several models.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hive {
    /// What to ask, with all that the models need to know. They see nothing else but `paths` and the diff.
    #[serde(alias = "task")]
    pub question: Option<String>,
    /// Have them review the walk's diff, and record that as its review.
    #[serde(default)]
    pub review: bool,
    /// Files to show them.
    #[serde(default)]
    pub paths: Vec<String>,
    /// Names from the user's `hive.models`; all by default.
    #[serde(default)]
    pub models: Vec<String>,
    /// The most rounds of critique: 1 by default, 3 at most. They end early once all agree.
    #[serde(alias = "max_rounds")]
    pub rounds: Option<usize>,
    /// A lower cap than the user's, in dollars.
    pub max_usd: Option<f64>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conclusion {
    pub recommendation: String,
    pub agreement: Vec<String>,
    pub dissent: Vec<String>,
    /// What each model held in the end.
    pub answers: Vec<Position>,
    /// Each step that a model failed, or that the cap left no room for.
    pub failures: Vec<String>,
    pub rounds: usize,
    pub spent: Cost,
    /// The key of the memory that keeps it.
    pub memory: Option<String>,
    /// It now counts as the review of the walk's diff.
    pub review_recorded: bool,
    pub notices: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    pub model: String,
    pub answer: String,
    /// As the model states it.
    pub confidence: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    pub usd: f64,
    pub tokens: u64,
}

/// Asks for the walk's diff as text, new files included.
pub struct WalkPatch;

pub struct Patch {
    pub digest: String,
    pub task: String,
    pub text: String,
}

/// Records a review by others, if the walk's diff still has this digest, and replies whether it did.
pub struct RecordReview {
    pub digest: String,
    pub by: String,
    pub summary: String,
    pub approves: bool,
}

crate::messages! {
    WalkPatch => Patch;
    RecordReview => bool;
}
