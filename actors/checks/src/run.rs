//! Running checks, and binding each result to the content it ran on.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use gm_actor::Call;
use gm_config::{rules, settings::Settings};
use gm_messages::{
    Code, Error, Millis, Result,
    check::{CheckSpec, CheckStatus, Receipt, Role, Standing, TestNames},
    digest::Digest,
    memory::CheckEnded,
    rules::Rules,
    text,
    tree::{Freshness, Picture, TakePicture, differences},
};
use gm_runners::Plan;
use gm_storage::{Project, lock::Lock, records};
use parking_lot::{Condvar, Mutex};

use crate::{
    attempt::{Attempt, Env, Setup},
    binding::{Binding, Narrowing},
    receipts,
    surroundings::{self, Surroundings},
    toolchain,
    why::News,
};

/// Checks mostly wait on their own workers, so even a small machine runs a few at once.
const FEWEST_AT_ONCE: usize = 4;
const PATIENCE_WITH_PACKAGES: Duration = Duration::from_secs(2 * 3600);

pub struct Bench<'a> {
    pub project: &'a Project,
    pub call: &'a Call,
    pub runner_env: BTreeMap<String, String>,
    pub keeps_failures: bool,
    /// The worktree as it was last seen: before the first run, and then after each.
    seen: Mutex<Arc<Picture>>,
    running: (Mutex<usize>, Condvar),
    jobs: OnceLock<usize>,
    surroundings: OnceLock<Result<Surroundings>>,
}

/// Which stored receipts will do.
#[derive(Clone, Copy)]
pub struct Reuse {
    asked_at: u64,
    pub force: bool,
    keeps_failures: bool,
}

impl Reuse {
    /// As a rule a failure is not reused from before the call: its cause may lie outside the inputs, and have been mended.
    fn allows(self, receipt: &Receipt, is_package: bool, surroundings: &Surroundings) -> bool {
        let is_settled = receipt.status == CheckStatus::Pass
            || (is_package && receipt.status == CheckStatus::NoTests)
            || (self.keeps_failures && receipt.tests.is_some_and(|tests| tests.failed > 0));
        receipt.seq > self.asked_at
            || (is_settled && !self.force && receipt.surroundings == Some(surroundings.digest(&receipt.uses)))
    }
}

/// What one receipt is for: a check, or a check in one package.
pub struct Unit<'a> {
    pub spec: &'a CheckSpec,
    pub is_package: bool,
    pub bind: &'a dyn Fn(&Picture) -> Result<Binding>,
    pub is_input: &'a dyn Fn(&str) -> bool,
    /// Is given the receipt that would not do, if there is one.
    pub work: &'a dyn Fn(&Picture, Option<&Receipt>) -> Result<Attempt>,
}

impl<'a> Bench<'a> {
    pub fn new(project: &'a Project, rules: Option<&Rules>, picture: Arc<Picture>, call: &'a Call) -> Self {
        Self {
            project,
            call,
            runner_env: rules.map_or_else(rules::runner_env, |rules| rules.runner_env.clone()),
            keeps_failures: false,
            seen: Mutex::new(picture),
            running: Default::default(),
            jobs: Default::default(),
            surroundings: Default::default(),
        }
    }

    pub fn jobs(&self) -> usize {
        let usual = || std::thread::available_parallelism().map_or(1, usize::from).max(FEWEST_AT_ONCE);
        *self
            .jobs
            .get_or_init(|| Settings::load(self.project).ok().and_then(|it| it.jobs).map_or_else(usual, usize::from))
    }

    /// What is stored for this check.
    pub fn standing(&self, spec: CheckSpec, role: Role) -> Result<Standing> {
        let receipt = self.latest(&self.bind(&spec, &self.seen())?)?;
        Ok(Standing { spec, role, receipt, cached: true })
    }

    /// Gives every check a receipt for the worktree as it ends up. A check may rewrite files, its own inputs or
    /// another's, so those whose inputs moved are run once more.
    pub fn prove(&self, selected: Vec<(CheckSpec, Role)>, force: bool) -> Result<Vec<Standing>> {
        if selected.is_empty() {
            return Ok(Vec::new());
        }
        let (reuse, surroundings) = (self.reuse(force)?, self.surroundings()?);
        let first = gm_actor::in_parallel(&selected, self.jobs(), |(spec, _)| self.run_check(spec, reuse));
        let checks: Vec<_> = selected.into_iter().zip(first.into_iter().collect::<Result<Vec<_>>>()?).collect();
        let (picture, reuse) = (self.seen(), self.reuse(false)?);
        let settle = |((spec, role), (receipt, cached)): &((CheckSpec, Role), (Receipt, bool))| {
            let moved = receipt.inputs.as_ref() != Some(&self.bind(spec, &picture)?.inputs);
            let again = receipt.status == CheckStatus::Unstable || (moved && receipt.status != CheckStatus::Timeout);
            let (receipt, cached) = if again { self.run_check(spec, reuse)? } else { (receipt.clone(), *cached) };
            cached.then(|| gm_storage::reuse::record(self.project, receipt.duration_ms));
            Ok(Standing { spec: spec.clone(), role: role.clone(), receipt: Some(receipt), cached })
        };
        let standings: Vec<_> =
            gm_actor::in_parallel(&checks, self.jobs(), settle).into_iter().collect::<Result<_>>()?;
        for Standing { spec, receipt, .. } in standings.iter().filter(|standing| !standing.cached) {
            // A check that writes one of its inputs each time never has a receipt for the files as they end up.
            let binding = self.bind(spec, &self.seen())?;
            let is_adrift =
                |it: &&Receipt| it.status != CheckStatus::Pass && it.inputs.as_ref() != Some(&binding.inputs);
            if let Some(receipt) = receipt.as_ref().filter(is_adrift) {
                self.project
                    .store
                    .write(|writer| writer.put(&records::receipt_for(&binding.fingerprint), &receipt.id))?;
            }
        }
        if standings.iter().any(|standing| !standing.cached) {
            surroundings.absorb_runs(self.project, &self.seen())?;
        }
        Ok(standings)
    }

    /// As they were before this call ran anything.
    fn surroundings(&self) -> Result<&Surroundings> {
        self.surroundings.get_or_init(|| Surroundings::take(self.project, &self.seen())).as_ref().map_err(Clone::clone)
    }

    /// Whether a stored receipt was made with the same ignored files, packages and variables as there are now.
    pub fn is_current(&self, receipt: &Receipt) -> Result<bool> {
        Ok(receipt.surroundings == Some(self.surroundings()?.digest(&receipt.uses)))
    }

    fn reuse(&self, force: bool) -> Result<Reuse> {
        Ok(Reuse { asked_at: self.project.store.read()?.journal_end()?, force, keeps_failures: self.keeps_failures })
    }

    fn seen(&self) -> Arc<Picture> {
        self.seen.lock().clone()
    }

    fn look_again(&self) -> Result<Arc<Picture>> {
        let mut seen = self.seen.lock();
        *seen = self.call.ask(TakePicture(Freshness::Watched))?;
        Ok(seen.clone())
    }

    /// The receipt of a check by package sums up those of its packages, and is for all files.
    pub fn bind(&self, spec: &CheckSpec, picture: &Picture) -> Result<Binding> {
        let inputs = match Narrowing::of(spec, picture)?.filter(|_| spec.packages.is_none()) {
            Some(narrowing) => picture.digest_of(|path| narrowing.has(path)),
            None => picture.digest().to_owned(),
        };
        Ok(Binding::new(spec, inputs, toolchain::of(&spec.run, &self.project.root.join(spec.dir())), &self.runner_env))
    }

    pub fn latest(&self, binding: &Binding) -> Result<Option<Receipt>> {
        let id = self.project.here_or_shared(&records::receipt_for(&binding.fingerprint))?;
        id.map_or(Ok(None), |id| self.project.receipt(&id))
    }

    fn run_check(&self, spec: &CheckSpec, reuse: Reuse) -> Result<(Receipt, bool)> {
        let narrowing = Narrowing::of(spec, &self.seen())?.filter(|_| spec.packages.is_none());
        let is_input = |path: &str| narrowing.as_ref().is_none_or(|narrowing| narrowing.has(path));
        let work = |before: &Picture, earlier: Option<&Receipt>| {
            let news = LazyLock::new(|| News::take(self.project, spec, before));
            let attempt = match spec.packages {
                Some(kind) => self.run_packages(kind, spec, before, &news, reuse)?,
                None => self.attempt_twice(spec, &Env::new(), earlier)?,
            };
            let why = news.why(earlier, reuse.force, is_input);
            let (name, status, excerpt) = (spec.name.clone(), attempt.status, attempt.excerpt());
            let (failed_tests, picture) = (attempt.results.names.failed.clone(), self.seen());
            let ended = CheckEnded { name, status, failed_tests, excerpt: excerpt.clone(), picture };
            let known_fix = (!spec.is_verify()).then(|| self.call.ask(ended).ok()?).flatten();
            let excerpt = known_fix.map(|fix| format!("{excerpt}\n{fix}")).or(attempt.excerpt);
            Ok(Attempt { why: Some(why).filter(|_| !spec.is_verify()), excerpt, ..attempt })
        };
        self.run(
            &Unit {
                spec,
                is_package: false,
                bind: &|picture| self.bind(spec, picture),
                is_input: &is_input,
                work: &work,
            },
            reuse,
        )
    }

    /// Returns the receipt, and whether it was there already.
    pub fn run(&self, unit: &Unit, reuse: Reuse) -> Result<(Receipt, bool)> {
        let surroundings = self.surroundings()?;
        let will_do = |receipt: &Receipt| reuse.allows(receipt, unit.is_package, surroundings);
        let first = (unit.bind)(&self.seen())?;
        if let Some(receipt) = self.latest(&first)?.filter(will_do) {
            return Ok((receipt, true));
        }
        let _only_run = self.lock(unit.spec, &first)?;
        let before = self.seen();
        let binding = (unit.bind)(&before)?;
        let earlier = self.latest(&binding)?;
        if let Some(receipt) = earlier.clone().filter(will_do) {
            return Ok((receipt, true));
        }
        let started = gm_storage::now();
        let mut attempt = (unit.work)(&before, earlier.as_ref())?;
        // Each of a check's packages has just looked.
        let after = if unit.spec.packages.is_some() { self.seen() } else { self.look_again()? };
        let is_of_use =
            attempt.status == CheckStatus::Pass || (unit.is_package && attempt.status == CheckStatus::NoTests);
        let put_back =
            if unit.spec.packages.is_none() { self.changed_and_put_back(unit, &after, started)? } else { None };
        let changed = match is_of_use {
            true if (unit.bind)(&after)?.inputs != binding.inputs => {
                Some(differences(&before.files, &after.files).map(|(path, ..)| path.to_owned()).collect())
            }
            true => put_back,
            false => None,
        };
        if let Some(changed) = changed {
            (attempt.status, attempt.excerpt) = (CheckStatus::Unstable, None);
            attempt.output += &format!("\nerror: changed during the run: {}", text::some_of(changed, 10));
        }
        Ok((self.keep(unit.spec, binding, attempt)?, false))
    }

    /// The run may have seen other content in these. Those that its last run wrote too are taken for its own output.
    fn changed_and_put_back(&self, unit: &Unit, picture: &Picture, started: Millis) -> Result<Option<Vec<String>>> {
        let inputs = picture.files.keys().filter(|path| (unit.is_input)(path)).collect();
        let written = surroundings::written_since(&self.project.root, inputs, started);
        let key = records::rewritten_by(unit.spec.dir(), &unit.spec.run);
        let usual = self.project.store.get(&key)?.unwrap_or_default();
        if written != usual {
            self.project.store.write(|writer| writer.put(&key, &written))?;
        }
        Ok(written.iter().any(|path| usual.binary_search(path).is_err()).then_some(written))
    }

    /// One run of a command in this worktree, and one on this content in the repository. Names share lock files, so
    /// that their number is bounded; checks by package have their own, since they take others while they hold theirs.
    fn lock(&self, spec: &CheckSpec, binding: &Binding) -> Result<[Option<Lock>; 2]> {
        let (kind, patience) = match spec.packages {
            Some(_) => ("packages", PATIENCE_WITH_PACKAGES),
            None => ("check", Duration::from_millis(spec.timeout().saturating_mul(2).saturating_add(10_000))),
        };
        let (what, mut has_waited) = (format!("the check `{}`", spec.name), false);
        let mut take = |path: &Path| {
            Lock::take(path, &what, Duration::ZERO, &self.call.cancel).or_else(|_| {
                has_waited = true;
                (self.call.progress)(&format!("waiting for another caller's run of {}", spec.name));
                Lock::take(path, &what, patience, &self.call.cancel)
            })
        };
        let here = take(&self.project.state(&format!("locks/{kind}-{}", &Digest::of([&spec.run, spec.dir()])[..4])))?;
        let anywhere = take(&self.project.shared(&format!("locks/{kind}-on-{}", &binding.fingerprint[..3]))).ok();
        has_waited.then(|| self.look_again()).transpose()?;
        Ok([Some(here), anywhere])
    }

    /// Runs it in the worktree, and once more if tests fail that are not known to. Wherever tests are known to fail, the
    /// run goes on after them, so that they hide no other test or step.
    pub fn attempt_twice(&self, spec: &CheckSpec, env: &Env, earlier: Option<&Receipt>) -> Result<Attempt> {
        let dir = self.project.resolve(spec.dir())?;
        if !dir.is_dir() {
            let message = format!("the check `{}` runs in `{}`, which is not a folder", spec.name, spec.dir());
            return Err(Error::new(Code::InvalidConfig, message, "Put the folder back, or correct the check's `dir`."));
        }
        let last_run = self.project.here_or_shared(&records::last_named_run(spec.dir(), &spec.run))?;
        let last_run = earlier.map(|it| it.id.clone()).or(last_run);
        let known = last_run.map(|id| self.project.test_names(&id)).transpose()?.unwrap_or_default().failed;
        let run = |keep_going: bool, how: String| {
            self.attempt(spec, &dir, &Setup { lab: None, env: env.clone(), plan: Plan { keep_going, only: None }, how })
        };
        let mut attempt = run(!known.is_empty(), format!(": {}", text::clip(&spec.run, 80)))?;
        let mut flaky = if earlier.is_some() { known.clone() } else { Vec::new() };
        if attempt.status == CheckStatus::Fail && attempt.results.names.failed.iter().any(|it| !known.contains(it)) {
            flaky = attempt.results.names.failed;
            attempt = run(true, " again, to its end, in case the failure is flaky".to_owned())?;
        }
        flaky.retain(|name| attempt.status == CheckStatus::Pass || attempt.results.names.passed.contains(name));
        flaky.retain(|name| name != TestNames::THE_REST);
        Ok(Attempt { flaky, ..attempt })
    }

    /// Waits until fewer than `jobs` commands are running.
    pub fn attempt(&self, spec: &CheckSpec, dir: &Path, setup: &Setup) -> Result<Attempt> {
        struct Slot<'a>(&'a (Mutex<usize>, Condvar));
        impl Drop for Slot<'_> {
            fn drop(&mut self) {
                *self.0.0.lock() -= 1;
                self.0.1.notify_one();
            }
        }
        let mut running = self.running.0.lock();
        self.running.1.wait_while(&mut running, |running| *running >= self.jobs());
        *running += 1;
        drop(running);
        let _slot = Slot(&self.running);
        (self.call.progress)(&format!("running {}{}", spec.name, setup.how));
        Attempt::make(self, spec, dir, setup)
    }

    pub fn keep(&self, spec: &CheckSpec, binding: Binding, attempt: Attempt) -> Result<Receipt> {
        let uses: Vec<_> = attempt.results.uses.iter().cloned().collect();
        let receipt = Receipt {
            runners: attempt.results.runners.iter().cloned().collect(),
            surroundings: Some(self.surroundings()?.digest(&uses)),
            uses,
            id: receipts::new_id(),
            seq: 0,
            at: gm_storage::now(),
            name: spec.name.clone(),
            command: spec.run.clone(),
            dir: spec.dir().to_owned(),
            inputs: Some(binding.inputs),
            toolchain: binding.toolchain,
            status: attempt.status,
            exit_code: attempt.exit_code,
            duration_ms: attempt.duration.as_millis() as u64,
            tests: attempt.results.counts,
            excerpt: attempt.excerpt(),
            flaky: attempt.flaky,
            why: attempt.why,
            packages: attempt.packages,
            unmeasured: attempt.unmeasured,
        };
        let names = Some(&attempt.results.names).filter(|names| **names != TestNames::default());
        receipts::keep(self.project, self.call, receipt, &attempt.output, Some(&binding.fingerprint), names)
    }
}
