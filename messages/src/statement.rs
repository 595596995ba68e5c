//! What an agent asks gm to look at, or puts on record, for the gates of a workflow.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{text, tree::Diff};

/// What is on record for one walk. Each entry holds for the work as it was then.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Statements {
    /// The digest of the files, commit and plan in which a scan found nothing left over.
    pub clean_scan: Option<String>,
    pub growth: Option<Growth>,
    pub review: Option<Reviewed>,
    #[serde(default)]
    pub scope: Vec<crate::cycle::ScopeExtend>,
}

impl Statements {
    /// What a verdict on `diff` takes on an agent's word.
    pub fn notices(&self, diff: &Diff) -> Vec<String> {
        let growth =
            self.growth.iter().map(|it| format!("The agent's reason for growth: {}", text::clip(&it.reason, 200)));
        let review = self.review.iter().filter(|review| review.diff == diff.digest()).map(|review| {
            let by = if review.independent { &*review.session } else { "a session that works on the walk" };
            format!("The review is the word of {by}: {}", text::clip(&review.summary, 200))
        });
        let scope = self
            .scope
            .iter()
            .map(|it| format!("The agent's reason for a wider scope: {}", text::clip(&it.reason, 200)));
        growth.chain(review).chain(scope).collect()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResidualScan {}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScanOutcome {
    Fired,
    Skipped,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Scanned {
    /// `fired` if nothing is left over, which opens `residual-scan-fired`.
    pub scan: ScanOutcome,
    /// What is left over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imperative: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimAudit {}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Audited {
    pub scanned_lines: usize,
    pub claims_found: usize,
    /// How many name a commit that this repository does not have.
    pub stale: usize,
    pub findings: Vec<crate::gate::Finding>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JustifyGrowth {
    /// What the added lines buy.
    pub reason: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Growth {
    /// Lines added less lines removed, when the reason was given.
    pub net_lines: i64,
    pub reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// What was read, and what was found.
    pub summary: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reviewed {
    /// The digest of the diff that it holds for.
    pub diff: String,
    pub files: usize,
    pub session: String,
    /// The session is not one that works on the walk.
    pub independent: bool,
    pub summary: String,
    /// What a panel of models said of this diff, if it did not approve.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objection: Option<String>,
}
