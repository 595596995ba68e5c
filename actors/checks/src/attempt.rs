//! One run of a command, and what its output says.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::Path,
    time::{Duration, SystemTime},
};

use gm_config::rules;
use gm_lab::Lab;
use gm_messages::{
    Result,
    cancel::Cancel,
    check::{CheckSpec, CheckStatus, PackageRuns},
};
use gm_process::{Exit, Job};

use crate::{
    excerpt, junit,
    runner::{self, Runner},
    summary::{self, Summary},
};

pub type Env = Vec<(&'static str, OsString)>;

pub struct Attempt {
    pub status: CheckStatus,
    pub exit_code: Option<i32>,
    pub duration: Duration,
    pub output: String,
    pub summary: Summary,
    pub excerpt: Option<String>,
    /// Tests that failed and then passed.
    pub flaky: Vec<String>,
    pub why: Option<String>,
    pub packages: Option<PackageRuns>,
    pub unmeasured: Option<String>,
}

impl Attempt {
    pub fn new(status: CheckStatus, duration: Duration, output: String, summary: Summary) -> Self {
        let (exit_code, excerpt, flaky, why, packages, unmeasured) = Default::default();
        Self { status, exit_code, duration, output, summary, excerpt, flaky, why, packages, unmeasured }
    }

    /// A run that no lab could make.
    pub fn unmeasured(why: &str) -> Self {
        let attempt = Self::new(CheckStatus::CouldNotStart, Duration::ZERO, why.to_owned(), Summary::default());
        Self { unmeasured: Some(why.to_owned()), ..attempt }
    }

    pub fn make(
        spec: &CheckSpec,
        dir: &Path,
        lab: Option<&Lab>,
        runner_env: &BTreeMap<String, String>,
        extra_env: &Env,
        cancel: &Cancel,
    ) -> Result<Self> {
        let files = lab.map_or_else(|| dir.to_owned(), |lab| lab.reach(dir));
        let runner = runner::of(&spec.run, &files);
        let mut command = gm_process::shell(&lab.map_or_else(|| spec.run.clone(), |lab| lab.relocate(&spec.run)), dir);
        for name in rules::RUNNER_VARIABLES.iter().chain(&["MAKEFLAGS"]) {
            command.env_remove(name);
        }
        let with_flag = |name: &str, flag: &str| format!("{} {flag}", runner_env.get(name).map_or("", String::as_str));
        // CI keeps runners out of watch mode. Python's bytecode cache goes by size and whole seconds, so it could
        // serve the code from before a quick edit. The flags make runners name the tests they ran.
        command.envs(runner_env).env("CI", "true").env("PYTHONDONTWRITEBYTECODE", "1");
        command.env("PYTEST_ADDOPTS", with_flag("PYTEST_ADDOPTS", "-rpfE")).envs(extra_env.iter().cloned());
        if runner == Some(Runner::Go) {
            command.env("GOFLAGS", with_flag("GOFLAGS", "-v"));
        }
        lab.map_or(Ok(()), |lab| lab.adopt(&mut command))?;
        let started = SystemTime::now();
        let job = Job { merge_streams: true, ..Job::new(command, Duration::from_millis(spec.timeout())) };
        // The patterns take some milliseconds to compile, which the command's own time hides.
        let finished = std::thread::scope(|scope| {
            scope.spawn(summary::prepare);
            job.run(cancel)
        })?;
        gm_secrets::learn_below(dir, 2);
        let mut output = gm_secrets::redact(&anstream::adapter::strip_str(&finished.stdout).to_string());
        if let Some(lab) = lab {
            output = lab.with_real_paths(&output);
        }
        if finished.exit == Exit::TimedOut {
            output += &format!("\nstopped after {} ms", spec.timeout());
        }
        let reports = (runner == Some(Runner::Jvm)).then(|| junit::read(&files, started)).flatten();
        let summary = reports.unwrap_or_else(|| summary::read(&output));
        let status = judge(finished.exit, runner.is_some(), &summary, &output);
        Ok(Self { exit_code: finished.exit.code(), ..Self::new(status, finished.duration, output, summary) })
    }

    pub fn excerpt(&self) -> String {
        match self.status {
            CheckStatus::Pass => String::new(),
            _ => self.excerpt.clone().unwrap_or_else(|| excerpt::of(&self.output)),
        }
    }
}

fn judge(exit: Exit, is_known_runner: bool, summary: &Summary, output: &str) -> CheckStatus {
    const MISSING_TOOL: [&str; 5] =
        ["No module named pytest", "Missing script:", "no such command:", "] Error 127", "Failed to spawn:"];
    const PYTEST_FOUND_NO_TESTS: i32 = 5;
    let Exit::Code(code) = exit else { return CheckStatus::Timeout };
    match summary.counts {
        Some(counts) if counts.failed > 0 => CheckStatus::Fail,
        Some(counts) if counts.passed == 0 && [0, PYTEST_FOUND_NO_TESTS].contains(&code) && !summary.cut_short => {
            CheckStatus::NoTests
        }
        None if [126, 127].contains(&code) => CheckStatus::CouldNotStart,
        None if code != 0 && MISSING_TOOL.iter().any(|sign| output.contains(sign)) => CheckStatus::CouldNotStart,
        _ if code != 0 => CheckStatus::Fail,
        None if output.starts_with("make") && output.lines().count() == 1 && output.contains("is up to date") => {
            CheckStatus::NoTests
        }
        None if is_known_runner => CheckStatus::NoSummary,
        _ if summary.cut_short && is_known_runner => CheckStatus::NoSummary,
        _ => CheckStatus::Pass,
    }
}
