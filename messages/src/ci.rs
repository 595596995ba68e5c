//! Continuous integration, as a forge reports it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, is_false, tree::Oid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    #[serde(alias = "GitHub")]
    Github,
    #[serde(alias = "GitLab")]
    Gitlab,
}

/// Everything that decides which forge is asked. A project's files give only the first two.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CiAddress {
    pub provider: Option<Provider>,
    pub repo: Option<String>,
    pub remote_url: Option<String>,
    pub github_api: Option<String>,
    pub gitlab_api: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Success,
    Failure,
    Pending,
    /// The forge could not be asked, or gave only part of its answer.
    Unknown,
    NoApplicableWorkflow,
}

impl std::fmt::Display for RunStatus {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CiStatus {
    /// The commit; HEAD by default.
    #[serde(alias = "rev")]
    pub sha: Option<String>,
    /// `owner/name`, if not the project's own.
    pub github_repo: Option<String>,
    /// Workflows to leave out of this answer, by name or file. The gate leaves none out.
    #[serde(default)]
    pub ignore_workflows: Vec<String>,
    /// Wait while runs are pending.
    #[serde(default)]
    pub wait: bool,
    /// How long to wait; 30 minutes by default.
    pub timeout_ms: Option<Millis>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// `null` for a check or status that another service posted.
    pub run_id: Option<u64>,
    pub name: String,
    /// The workflow's file.
    pub path: Option<String>,
    pub status: RunStatus,
    /// The forge's own word.
    pub conclusion: String,
    pub url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailingJob {
    pub name: String,
    pub workflow: String,
    pub job_id: u64,
    pub run_id: u64,
    pub log_url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CiReport {
    pub run_status: RunStatus,
    pub sha: String,
    /// The status, in a sentence.
    pub summary: String,
    pub runs: Vec<Run>,
    pub failing_runs: Vec<String>,
    pub failing_jobs: Vec<FailingJob>,
    pub pending_count: usize,
    /// Workflows that would run for a pull request or a merge, and have not run.
    pub not_run_yet: Vec<String>,
}

/// Asks the forge about a commit, once.
pub struct AskForge {
    pub address: CiAddress,
    pub commit: Oid,
    /// The files that the work changed, against which path filters are matched.
    pub changed: Vec<String>,
    /// In a server, goes on asking until the runs end.
    pub keep_watching: bool,
}

/// As [`AskForge`], for a dry run: a server does not wait for a slow forge, and answers `None`.
pub struct GlanceAtForge(pub AskForge);

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PatternMode {
    #[default]
    Literal,
    Regex,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CiLog {
    /// The commit whose runs to read; HEAD by default.
    #[serde(alias = "rev", alias = "ref")]
    pub sha: Option<String>,
    /// Only this run or pipeline.
    #[serde(alias = "run")]
    pub run_id: Option<u64>,
    /// Only this job.
    pub job_id: Option<u64>,
    /// Only jobs whose name contains this.
    pub job: Option<String>,
    /// Only steps whose name contains this.
    pub step: Option<String>,
    /// Only lines that match. Without it, the last lines are returned.
    #[serde(alias = "match", alias = "grep")]
    pub pattern: Option<String>,
    /// How to read `pattern`; `literal` by default.
    pub mode: Option<PatternMode>,
    /// Match `pattern` in any case.
    #[serde(default)]
    pub ignore_case: bool,
    /// Only failed jobs, each with its error lines and its end.
    #[serde(default)]
    pub failed_only: bool,
    /// 40 by default, 500 at most.
    pub max_lines: Option<usize>,
    /// 8000 by default, 40000 at most.
    pub max_chars: Option<usize>,
    /// How many lines before a failure to show; 10 by default, 100 at most.
    pub tail_lines: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogLine {
    pub n: usize,
    pub job: String,
    pub step: Option<String>,
    pub at: Option<String>,
    pub text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct JobFailure {
    pub job: String,
    pub job_id: u64,
    pub log_url: Option<String>,
    pub step: Option<String>,
    pub step_number: Option<u64>,
    pub error_lines: Vec<LogLine>,
    /// Earlier lines that are unlike the rest of the log.
    pub rare_lines: Vec<LogLine>,
    pub tail: Vec<LogLine>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LogLines {
    pub lines: Vec<LogLine>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<JobFailure>,
    pub lines_scanned: usize,
    pub matched_lines: usize,
    pub returned_lines: usize,
    #[serde(skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// `max_lines` or `max_chars`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated_by: Option<String>,
    pub notices: Vec<String>,
}

/// Whether a file defines CI.
pub fn is_workflow(path: &str) -> bool {
    let in_github = path
        .strip_prefix(".github/workflows/")
        .is_some_and(|name| !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml")));
    in_github || path == ".gitlab-ci.yml"
}

crate::messages! {
    AskForge => CiReport;
    GlanceAtForge => Option<CiReport>;
}
