//! Running checks, and binding each result to the content it ran on.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use gm_actor::Call;
use gm_config::{rules, settings};
use gm_messages::{
    Error, Result,
    check::{CheckSpec, CheckStatus, Receipt, Role, Standing, TestNames},
    digest::Digest,
    rules::Rules,
    text,
    tree::{Freshness, Picture, TakePicture, differences},
};
use gm_process::{Exit, Job};
use gm_storage::{Project, records};

use crate::{
    excerpt, junit, receipts,
    runner::{self, Runner},
    summary::{self, Summary},
    toolchain,
};

/// Checks mostly wait on their own workers, so even a small machine runs a few at once.
const FEWEST_AT_ONCE: usize = 4;

pub struct Bench<'a> {
    project: &'a Project,
    call: &'a Call,
    runner_env: BTreeMap<String, String>,
}

/// One run of a command.
pub struct Attempt {
    pub status: CheckStatus,
    pub exit: Exit,
    pub duration: Duration,
    pub output: String,
    pub summary: Summary,
}

/// What a receipt is valid for.
pub struct Binding {
    inputs: String,
    toolchain: String,
    pub fingerprint: String,
}

impl<'a> Bench<'a> {
    pub fn new(project: &'a Project, rules: Option<&Rules>, call: &'a Call) -> Self {
        Self { project, call, runner_env: rules.map_or_else(rules::runner_env, |rules| rules.runner_env.clone()) }
    }

    /// What is stored for this check on `picture`.
    pub fn standing(&self, spec: CheckSpec, role: Role, picture: &Picture) -> Result<Standing> {
        let receipt = self.latest(&self.bind(&spec, picture)?)?;
        Ok(Standing { spec, role, receipt, cached: true })
    }

    /// Gives every check a receipt for the worktree as it ends up. A check may rewrite files, its own inputs or
    /// another's, so those whose inputs moved are run once more.
    pub fn prove(&self, selected: Vec<(CheckSpec, Role)>, force: bool) -> Result<Vec<Standing>> {
        let width = std::thread::available_parallelism().map_or(1, usize::from).max(FEWEST_AT_ONCE);
        let first = gm_actor::in_parallel(&selected, width, |(spec, _)| self.run(spec, force));
        let first = first.into_iter().collect::<Result<Vec<_>>>()?;
        let picture = self.picture()?;
        let checks: Vec<_> = selected.into_iter().zip(first).collect();
        let settle = |((spec, role), (receipt, cached)): &((CheckSpec, Role), (Receipt, bool))| {
            let moved = receipt.inputs.as_ref() != Some(&self.bind(spec, &picture)?.inputs);
            let again = receipt.status == CheckStatus::Unstable || (moved && receipt.status != CheckStatus::Timeout);
            let (receipt, cached) = if again { self.run(spec, false)? } else { (receipt.clone(), *cached) };
            Ok(Standing { spec: spec.clone(), role: role.clone(), receipt: Some(receipt), cached })
        };
        gm_actor::in_parallel(&checks, width, settle).into_iter().collect()
    }

    fn picture(&self) -> Result<Arc<Picture>> {
        self.call.ask(TakePicture(Freshness::Watched))
    }

    pub fn bind(&self, spec: &CheckSpec, picture: &Picture) -> Result<Binding> {
        let globs = settings::input_globs(spec).map_err(Error::internal)?;
        let within = format!("{}/", spec.dir().trim_start_matches("./").trim_end_matches('/'));
        let is_input =
            |path: &str| globs.is_match(path) || path.strip_prefix(&within).is_some_and(|path| globs.is_match(path));
        // Patterns that match nothing would make one receipt last for ever.
        let narrowed = !spec.inputs.is_empty() && picture.files.keys().any(|path| is_input(path));
        let inputs = if narrowed { picture.digest_of(is_input) } else { picture.digest().to_owned() };
        let toolchain = toolchain::of(&spec.run, &self.project.root.join(spec.dir()));
        let env = self.runner_env.iter().flat_map(|(name, value)| [name.as_str(), value]);
        let fingerprint = Digest::of([&spec.run, spec.dir(), &inputs, &toolchain].into_iter().chain(env));
        Ok(Binding { inputs, toolchain, fingerprint })
    }

    pub fn latest(&self, binding: &Binding) -> Result<Option<Receipt>> {
        let reader = self.project.store.read()?;
        reader
            .get(&records::receipt_for(&binding.fingerprint))?
            .map_or(Ok(None), |id| reader.get(&records::receipt(&id)))
    }

    /// Returns the receipt, and whether it was there already. A failure is never reused from before this call:
    /// its cause may lie outside the inputs, and have been mended.
    fn run(&self, spec: &CheckSpec, force: bool) -> Result<(Receipt, bool)> {
        let asked_at = self.project.store.read()?.journal_end()?;
        let reusable = |receipt: &Receipt| receipt.seq > asked_at || (receipt.status == CheckStatus::Pass && !force);
        if let Some(receipt) = self.latest(&self.bind(spec, &*self.picture()?)?)?.filter(reusable) {
            return Ok((receipt, true));
        }
        let lock = format!("check-{}", &Digest::of([&spec.run, spec.dir()])[..16]);
        let patience = Duration::from_millis(spec.timeout().saturating_mul(2).saturating_add(10_000));
        let _only_run = self.project.lock(&lock, &format!("the check `{}`", spec.name), patience, &self.call.cancel)?;
        let before = self.picture()?;
        let binding = self.bind(spec, &before)?;
        let earlier = self.latest(&binding)?;
        if let Some(receipt) = earlier.clone().filter(reusable) {
            return Ok((receipt, true));
        }
        (self.call.progress)(&format!("running {}: {}", spec.name, text::clip(&spec.run, 80)));
        let dir = self.project.resolve(spec.dir())?;
        if !dir.is_dir() {
            let message = format!("the check `{}` runs in `{}`, which is not a folder", spec.name, spec.dir());
            return Err(Error::new(
                gm_messages::Code::InvalidConfig,
                message,
                "Put the folder back, or correct the check's `dir`.",
            ));
        }
        let mut failed_before = match &earlier {
            Some(receipt) => self.project.store.get(&records::test_names(&receipt.id))?.unwrap_or_default().failed,
            None => Vec::new(),
        };
        let mut attempt = self.attempt(spec, &dir, &[])?;
        if attempt.status == CheckStatus::Fail && !attempt.summary.names.failed.is_empty() && failed_before.is_empty() {
            (self.call.progress)(&format!("running {} again, in case the failure is flaky", spec.name));
            failed_before = attempt.summary.names.failed;
            attempt = self.attempt(spec, &dir, &[])?;
        }
        let after = self.picture()?;
        if attempt.status == CheckStatus::Pass && self.bind(spec, &after)?.inputs != binding.inputs {
            let changed = differences(&before.files, &after.files).map(|(path, ..)| path);
            attempt.status = CheckStatus::Unstable;
            attempt.output += &format!("\nerror: changed during the run: {}", text::some_of(changed, 10));
        }
        failed_before.retain(|name| attempt.status == CheckStatus::Pass || attempt.summary.names.passed.contains(name));
        Ok((self.keep(spec, binding, attempt, failed_before)?, false))
    }

    pub fn keep(&self, spec: &CheckSpec, binding: Binding, attempt: Attempt, flaky: Vec<String>) -> Result<Receipt> {
        let Attempt { status, exit, duration, output, summary } = attempt;
        let excerpt =
            if status == CheckStatus::Pass { String::new() } else { gm_secrets::redact(&excerpt::of(&output)) };
        let receipt = Receipt {
            id: receipts::new_id(),
            seq: 0,
            at: gm_storage::now(),
            name: spec.name.clone(),
            command: spec.run.clone(),
            dir: spec.dir().to_owned(),
            inputs: Some(binding.inputs),
            toolchain: binding.toolchain,
            status,
            exit_code: exit.code(),
            duration_ms: duration.as_millis() as u64,
            tests: summary.counts,
            flaky,
            excerpt,
        };
        receipts::keep(self.project, self.call, receipt, &output, |writer, receipt| {
            if summary.names != TestNames::default() {
                writer.put(&records::test_names(&receipt.id), &summary.names)?;
                writer.put(&records::last_named_run(spec.dir(), &spec.run), &receipt.id)?;
            }
            writer.put(&records::receipt_for(&binding.fingerprint), &receipt.id)
        })
    }

    pub fn attempt(&self, spec: &CheckSpec, dir: &Path, extra_env: &[(&str, std::ffi::OsString)]) -> Result<Attempt> {
        let runner = runner::of(&spec.run, dir);
        let mut command = gm_process::shell(&spec.run, dir);
        for name in rules::RUNNER_VARIABLES.iter().chain(&["MAKEFLAGS"]) {
            command.env_remove(name);
        }
        let with_flag =
            |name: &str, flag: &str| format!("{} {flag}", self.runner_env.get(name).map_or("", String::as_str));
        // CI keeps runners out of watch mode. Python's bytecode cache goes by size and whole seconds, so it could
        // serve the code from before a quick edit. The flags make runners name the tests they ran.
        command.envs(&self.runner_env).env("CI", "true").env("PYTHONDONTWRITEBYTECODE", "1");
        command.env("PYTEST_ADDOPTS", with_flag("PYTEST_ADDOPTS", "-rpfE")).envs(extra_env.iter().cloned());
        if runner == Some(Runner::Go) {
            command.env("GOFLAGS", with_flag("GOFLAGS", "-v"));
        }
        let started = SystemTime::now();
        let job = Job { merge_streams: true, ..Job::new(command, Duration::from_millis(spec.timeout())) };
        let finished = job.run(&self.call.cancel)?;
        let mut output = anstream::adapter::strip_str(&finished.stdout).to_string();
        if finished.exit == Exit::TimedOut {
            output += &format!("\nstopped after {} ms", spec.timeout());
        }
        let reports = (runner == Some(Runner::Jvm)).then(|| junit::read(dir, started)).flatten();
        let summary = reports.unwrap_or_else(|| summary::read(&output));
        let status = judge(finished.exit, runner.is_some(), &summary, &output);
        Ok(Attempt { status, exit: finished.exit, duration: finished.duration, output, summary })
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
