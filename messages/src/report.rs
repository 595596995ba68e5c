//! The account of a walk.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{check::CheckResult, gate::GateReport, person::Waiver, walk::Outcome};

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Text,
    #[serde(alias = "md")]
    Markdown,
    Json,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MakeReport {
    /// The form of the reply's `text`: `markdown` suits a pull request, and `json` leaves it out.
    pub format: Option<Format>,
}

/// What the gates found.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub changed: Vec<String>,
    pub checks: Vec<CheckResult>,
    pub gates: Vec<GateReport>,
    pub not_proved: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReportedRow {
    pub id: String,
    pub subject: String,
    pub status: String,
    pub evidence: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub task: String,
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub base: Option<String>,
    pub head: Option<String>,
    pub rows: Vec<ReportedRow>,
    pub unknowns: Vec<ReportedRow>,
    #[serde(flatten)]
    pub proof: Proof,
    /// What is known of CI, in a sentence.
    pub ci: String,
    pub waivers: Vec<Waiver>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}
