//! One run of a command, and what its runners reported.

use std::{ffi::OsString, path::Path, time::Duration};

use gm_config::rules;
use gm_lab::Lab;
use gm_messages::{
    Error, Result,
    check::{CheckSpec, CheckStatus, PackageRuns, TestNames},
};
use gm_process::{Exit, Job};
use gm_runners::{
    Plan, Recording, Results,
    resolve::{self, Kind, Step},
};

use crate::{detect, excerpt, run::Bench};

pub type Env = Vec<(&'static str, OsString)>;

/// How a command is to be run.
#[derive(Default)]
pub struct Setup<'a> {
    pub lab: Option<&'a Lab<'a>>,
    pub env: Env,
    pub plan: Plan,
    /// Ends the progress message.
    pub how: String,
}

pub struct Attempt {
    pub status: CheckStatus,
    pub exit_code: Option<i32>,
    pub duration: Duration,
    pub output: String,
    pub results: Results,
    pub excerpt: Option<String>,
    /// Tests that failed and then passed.
    pub flaky: Vec<String>,
    pub why: Option<String>,
    pub packages: Option<PackageRuns>,
    pub unmeasured: Option<String>,
}

/// The steps of a command that runs in `dir`.
pub fn steps_of(command: &str, dir: &Path) -> Vec<Step> {
    resolve::steps(command, &|path| Some(detect::text(&dir.join(path))).filter(|text| !text.is_empty()))
}

impl Attempt {
    pub fn new(status: CheckStatus, duration: Duration, output: String, results: Results) -> Self {
        let (exit_code, excerpt, flaky, why, packages, unmeasured) = Default::default();
        Self { status, exit_code, duration, output, results, excerpt, flaky, why, packages, unmeasured }
    }

    /// A run that no lab could make.
    pub fn unmeasured(why: &str) -> Self {
        let attempt = Self::new(CheckStatus::CouldNotStart, Duration::ZERO, why.to_owned(), Results::default());
        Self { unmeasured: Some(why.to_owned()), ..attempt }
    }

    pub fn make(bench: &Bench, spec: &CheckSpec, dir: &Path, Setup { lab, env, plan, .. }: &Setup) -> Result<Self> {
        let files = lab.map_or_else(|| dir.to_owned(), |lab| lab.reach(dir));
        let run = lab.map_or_else(|| spec.run.clone(), |lab| lab.relocate(&spec.run));
        let steps = steps_of(&run, &files);
        let place = lab.map_or_else(std::env::temp_dir, |lab| lab.spare_folder().to_owned());
        let recording = Recording::new(&steps, plan, &place, bench.project.common_dir())
            .map_err(|cause| Error::io("make a folder for the tests' reports", &cause))?;
        let mut command = gm_process::shell(&recording.script(&run), dir);
        for name in rules::RUNNER_VARIABLES.iter().chain(&["MAKEFLAGS"]) {
            command.env_remove(name);
        }
        // Python's bytecode cache goes by size and whole seconds, so it could serve the code from before a quick edit.
        command.envs(&bench.runner_env).env("PYTHONDONTWRITEBYTECODE", "1").envs(env.iter().cloned());
        lab.map_or(Ok(()), |lab| lab.adopt(&mut command))?;
        recording.attach(&mut command);
        let job = Job { merge_streams: true, ..Job::new(command, Duration::from_millis(spec.timeout())) };
        let finished = job.run(&bench.call.cancel)?;
        gm_secrets::learn_below(dir, 2);
        let as_in_the_worktree = |text: &str| lab.map_or_else(|| text.to_owned(), |lab| lab.with_real_paths(text));
        let mut output =
            as_in_the_worktree(&gm_secrets::redact(&anstream::adapter::strip_str(&finished.stdout).to_string()));
        if finished.exit == Exit::TimedOut {
            output += &format!("\nstopped after {} ms", spec.timeout());
        }
        let top = format!("{}/", bench.project.root.display());
        let mut results = recording.results(&output, &files, &|id| as_in_the_worktree(id).replace(&top, ""));
        results.uses.retain(|folder| Path::new(folder).is_absolute());
        if finished.is_cut && results.runners.is_empty() && results.counts.is_some() {
            results.cut_short = true;
            output += "\nerror: the output is too long to read whole, and no runner gave a report; make it print less";
        }
        if plan.keep_going {
            name_what_did_not_run(&mut results, &steps, finished.exit);
        }
        let status = judge(finished.exit, &steps, &results, &output);
        Ok(Self { exit_code: finished.exit.code(), ..Self::new(status, finished.duration, output, results) })
    }

    pub fn excerpt(&self) -> String {
        match self.status {
            CheckStatus::Pass => String::new(),
            _ => self.excerpt.clone().unwrap_or_else(|| excerpt::of(&self.output)),
        }
    }
}

/// In a run that was to go on after failed tests, those must not stand for anything else that went wrong.
fn name_what_did_not_run(results: &mut Results, steps: &[Step], exit: Exit) {
    let working = steps.iter().filter(|step| !matches!(step.kind, Kind::Chore) && step.words[0] != "[");
    let has_stopped = exit != Exit::Code(0) && (!results.runners.is_empty() || working.count() > 1);
    if !results.names.failed.is_empty() && (has_stopped || results.cut_short) {
        results.names.failed.push(TestNames::THE_REST.to_owned());
    }
}

fn judge(exit: Exit, steps: &[Step], results: &Results, output: &str) -> CheckStatus {
    const MISSING_TOOL: [&str; 5] =
        ["No module named pytest", "Missing script:", "no such command:", "] Error 127", "Failed to spawn:"];
    let Exit::Code(code) = exit else { return CheckStatus::Timeout };
    let has_runner = steps.iter().any(|step| step.runner().is_some());
    // Some runners fail when they find no test: pytest with 5, most others with 1.
    let is_idle = code == 0 || code == 5 || (code == 1 && steps.len() == 1 && !results.runners.is_empty());
    match results.counts {
        Some(counts) if counts.failed > 0 => CheckStatus::Fail,
        Some(counts) if counts.passed == 0 && is_idle && !results.cut_short => CheckStatus::NoTests,
        None if [126, 127].contains(&code) => CheckStatus::CouldNotStart,
        None if code != 0 && MISSING_TOOL.iter().any(|sign| output.contains(sign)) => CheckStatus::CouldNotStart,
        _ if code != 0 => CheckStatus::Fail,
        None if output.starts_with("make") && output.lines().count() == 1 && output.contains("is up to date") => {
            CheckStatus::NoTests
        }
        None if has_runner => CheckStatus::NoSummary,
        _ if results.cut_short && (has_runner || results.counts.is_some()) => CheckStatus::NoSummary,
        _ => CheckStatus::Pass,
    }
}
