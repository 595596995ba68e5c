//! Checks and their receipts.

use std::{fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, gate::Effort, is_false, rules::Pinned, text, tree::Picture};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckSpec {
    pub name: String,
    /// A shell command.
    pub run: String,
    /// Where it runs; the project's top level by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dir: Option<String>,
    /// Globs, from the project's top level, of the files it depends on; all files by default.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    /// Runs it in each package of the workspace at `dir`, if that package or what it depends on has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packages: Option<WorkspaceKind>,
    /// 600000 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<Millis>,
    /// It drives the app in a browser, as the two browser gates ask.
    #[serde(default, skip_serializing_if = "is_false")]
    pub browser: bool,
    /// Found from a manifest rather than configured.
    #[serde(default, skip_serializing_if = "is_false")]
    #[schemars(skip)]
    pub detected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceKind {
    Cargo,
    Go,
    /// pnpm and yarn too.
    #[serde(alias = "pnpm", alias = "yarn")]
    Npm,
    Uv,
}

impl CheckSpec {
    pub fn is_verify(&self) -> bool {
        self.name.starts_with("verify:")
    }
    pub fn dir(&self) -> &str {
        self.dir.as_deref().unwrap_or(".")
    }

    pub fn timeout(&self) -> Millis {
        self.timeout_ms.unwrap_or(600_000)
    }

    /// The check that stands for a row's `verify` command.
    pub fn verify(row: &str, command: &str) -> Self {
        Self { name: format!("verify:{row}"), run: command.to_owned(), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pass,
    Fail,
    Timeout,
    CouldNotStart,
    /// It exited 0, and a test runner did not get to its end.
    NoSummary,
    NoTests,
    /// Its inputs changed during two runs in a row.
    Unstable,
}

impl CheckStatus {
    /// Completes "the check ...".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Pass => "passed",
            Self::Fail => "failed",
            Self::Timeout => "ran out of time",
            Self::CouldNotStart => "could not start",
            Self::NoSummary => "exited 0 without its test runner's full results",
            Self::NoTests => "ran no test",
            Self::Unstable => "passed, but its inputs kept changing",
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::Pass => "",
            Self::Fail => {
                "Fix the code, not the test. If the cause is not your change, go on; at the end a person can accept it."
            }
            Self::Timeout => "Find what hangs, or raise the check's `timeout_ms` in .gm/gm.config.json.",
            Self::CouldNotStart => "Install the missing tool or the project's dependencies.",
            Self::NoSummary => "Remove whatever ends the test run early.",
            Self::NoTests => "Make it find and run at least one test.",
            Self::Unstable => "Git-ignore the files that the check writes, and edit nothing while it runs.",
        }
    }
}

impl fmt::Display for CheckStatus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestCounts {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
}

impl fmt::Display for TestCounts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestNames {
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    /// Those that the code could have switched off.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// Those that are skipped whatever the code does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disabled: Vec<String>,
}

impl TestNames {
    /// Stands among the failures if the command failed, or ended early, apart from the tests that are named.
    pub const THE_REST: &str = "[the rest of the command failed]";

    /// The name under which something other than a test stands among the failures.
    pub fn part_that_failed(part: &str) -> String {
        format!("[{part} failed]")
    }

    pub fn is_test(name: &str) -> bool {
        !name.ends_with("failed]")
    }

    pub fn lists(&mut self) -> [&mut Vec<String>; 4] {
        [&mut self.passed, &mut self.failed, &mut self.skipped, &mut self.disabled]
    }
}

/// Some of a check's tests. A runner may run more than these, where it cannot select so finely.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// From the project's top level; any file if there are none.
    pub files: Vec<String>,
    /// Without file, class or parameters.
    pub names: Vec<String>,
    /// All tests of `files` are wanted. `names` then serves the runners that know no files.
    pub whole_files: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub id: String,
    /// Its position in the journal.
    pub seq: u64,
    pub at: Millis,
    /// The check, or the verb for an exec.
    pub name: String,
    pub command: String,
    pub dir: String,
    /// A hash of the files it depends on. An exec has none, and so proves nothing about them.
    pub inputs: Option<String>,
    pub toolchain: String,
    pub status: CheckStatus,
    pub exit_code: Option<i32>,
    pub duration_ms: Millis,
    /// From the runners' reports, or else from a summary in the output.
    pub tests: Option<TestCounts>,
    /// Tests that failed and then passed on the same content.
    pub flaky: Vec<String>,
    pub excerpt: String,
    /// Why no earlier receipt would do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packages: Option<PackageRuns>,
    /// For a run in the lab, why its result cannot be believed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmeasured: Option<String>,
    /// The test runners that reported. With none, `tests` was read from the console.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runners: Vec<String>,
    /// Folders of installed packages, outside the project, that the run could load from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
    /// A hash of the ignored files, installed packages and variables that it ran with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surroundings: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PackageRuns {
    pub total: usize,
    /// The others had a receipt already.
    pub ran: usize,
    /// Up to 20 of those that ran, failures first.
    pub runs: Vec<PackageRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PackageRun {
    pub name: String,
    pub status: CheckStatus,
    pub receipt: String,
    pub why: Option<String>,
}

pub const RECEIPT_PREFIX: &str = "rc-";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// Only this check.
    pub name: Option<String>,
    /// Run even if a passing receipt is still valid.
    #[serde(default)]
    pub force: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Checked {
    pub checks: Vec<CheckResult>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub name: String,
    pub status: CheckStatus,
    pub cached: bool,
    pub receipt: String,
    pub run: String,
    pub duration_ms: Millis,
    pub tests: Option<TestCounts>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
    pub excerpt: String,
    /// Why it had to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packages: Option<PackageRuns>,
}

impl CheckResult {
    pub fn new(name: &str, receipt: &Receipt, cached: bool) -> Self {
        Self {
            name: name.to_owned(),
            status: receipt.status,
            cached,
            receipt: receipt.id.clone(),
            run: receipt.command.clone(),
            duration_ms: receipt.duration_ms,
            tests: receipt.tests,
            flaky: receipt.flaky.clone(),
            excerpt: receipt.excerpt.clone(),
            why: receipt.why.clone().filter(|_| !cached),
            packages: receipt.packages.as_ref().map(|packages| match cached {
                true => PackageRuns { total: packages.total, ran: 0, runs: Vec::new() },
                false => packages.clone(),
            }),
        }
    }
}

impl fmt::Display for CheckResult {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let tests = self.tests.map(|tests| format!(": {tests}")).unwrap_or_default();
        let time = if self.cached { "cached".to_owned() } else { format!("{:.1} s", self.duration_ms as f64 / 1e3) };
        writeln!(out, "{} {}{tests} ({time}, receipt {})", self.status, self.name, self.receipt)?;
        if let Some(PackageRuns { total, ran, runs }) = &self.packages {
            writeln!(out, "  ran in {ran} of {}", text::count(*total, "package"))?;
            for run in runs {
                writeln!(
                    out,
                    "  {} {} (ran because {})",
                    run.status,
                    run.name,
                    run.why.as_deref().unwrap_or_default()
                )?;
            }
        } else if let Some(why) = &self.why {
            writeln!(out, "  ran because {why}")?;
        }
        if !self.flaky.is_empty() {
            writeln!(out, "  flaky: {}", text::some_of(&self.flaky, 5))?;
        }
        out.write_str(&text::indent(&self.excerpt, 2))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadReceipt {
    /// The receipt.
    pub id: String,
    /// Where to start in the output, in bytes.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReceiptPage {
    pub receipt: Receipt,
    pub output: String,
    pub total_bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
}

/// Why a check has to pass.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// It is in the walk's rules.
    Pinned,
    /// It was configured or detected after the walk began.
    Added,
    /// The config now has this under the name of a pinned check.
    Replacement,
    /// A row's `verify`.
    Verify,
}

/// A check, and what is known of it for the worktree as it is.
#[derive(Clone, Debug)]
pub struct Standing {
    pub spec: CheckSpec,
    pub role: Role,
    pub receipt: Option<Receipt>,
    pub cached: bool,
}

/// Asks how a walk's checks, and `verify` commands, stand.
pub struct Survey {
    pub pinned: Arc<Pinned>,
    pub verify: Vec<CheckSpec>,
    pub effort: Effort,
    /// A person has accepted findings, so a run whose tests failed on the same content need not be made again.
    pub keeps_failures: bool,
    /// The worktree to which a dry run's receipts must apply; as it is now if `None`.
    pub picture: Option<Arc<Picture>>,
}

/// Runs one row's `verify`, unless its receipt is still valid.
pub struct RunVerify {
    pub pinned: Arc<Pinned>,
    pub spec: CheckSpec,
}

/// Asks for the checks that the project's manifests imply.
pub struct DetectChecks(
    /// Among these files; the worktree's if `None`.
    pub Option<Arc<crate::tree::Files>>,
);

/// Asks for the checks that `gm init` writes: the detected ones, by package where there is a workspace.
pub struct ProposeChecks;

/// Asks in which packages a check would run, by name and folder.
pub struct ListPackages {
    pub spec: CheckSpec,
    /// Among these files; the worktree's if `None`.
    pub files: Option<Arc<crate::tree::Files>>,
}

/// Runs a walk's pinned checks on other content than the worktree's, in a lab, unless that is known already.
pub struct Rehearse {
    pub pinned: Arc<Pinned>,
    /// What to call it in progress messages.
    pub label: &'static str,
    pub tree: Picture,
    /// Where HEAD is for that tree, if not where it is now.
    pub commit: Option<crate::tree::Oid>,
    pub worktree: Arc<Picture>,
    pub specs: Vec<CheckSpec>,
    /// The tests to run, if not all.
    pub only: Option<Selection>,
    pub effort: Effort,
}

/// Runs a command that lints, checks types or builds on a tree, in a lab, unless that is known already.
pub struct Inspect {
    pub pinned: Arc<Pinned>,
    pub tree: Picture,
    pub worktree: Arc<Picture>,
    pub spec: CheckSpec,
    pub effort: Effort,
}

/// Asks which of the tests that fail now failed before the walk too, by the check's name.
pub struct OldFailures;

/// Runs a gate's JavaScript or command. A failure is in the reply's error, with the output.
pub struct RunHook {
    pub code: HookCode,
    pub timeout_ms: Millis,
    pub base: Option<crate::tree::Oid>,
}

pub enum HookCode {
    JavaScript(String),
    Shell(String),
}

/// Asks for the rules of the unfinished walk on this branch.
pub struct CurrentRules;

crate::messages! {
    Survey => Vec<Standing>;
    RunVerify => Receipt;
    RunHook => crate::exec::Executed;
    Rehearse => Vec<Option<Receipt>>;
    Inspect => Option<Receipt>;
    OldFailures => Vec<(String, Vec<String>)>;
    DetectChecks => Vec<CheckSpec>;
    ProposeChecks => Vec<CheckSpec>;
    ListPackages => Vec<(String, String)>;
    CurrentRules => Option<Arc<Pinned>>;
}
