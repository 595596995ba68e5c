//! The verdict on a commit. No runs yet, a partial list and a forge that does not answer are never a pass.

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use gm_actor::{Call, Handle, Lifetime};
use gm_messages::{
    Code, Result,
    cancel::Cancel,
    ci::{AskForge, CiReport, CiStatus, FailingJob, Provider, Run, RunStatus, is_workflow},
    text,
    tree::{Freshness, Oid, TakeDiff},
};

use crate::{
    CiActor, State,
    triggers::{self, Push, Trigger},
};

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const DEFAULT_WAIT: Duration = Duration::from_secs(30 * 60);
const LONGEST_WATCH: Duration = Duration::from_secs(2 * 3600);
const SKIP_MARKS: [&str; 5] = ["[skip ci]", "[ci skip]", "[no ci]", "[skip actions]", "[actions skip]"];

/// The files of services that post their results to the forge.
const OTHER_SERVICES: [&str; 5] =
    [".circleci/config.yml", ".buildkite/pipeline.yml", ".buildkite/pipeline.yaml", "buildkite.yml", "Jenkinsfile"];

/// A workflow's path and its text.
type WorkflowFile = (String, String);

impl State {
    pub(crate) fn workflows(&self, commit: Oid) -> Result<(Vec<WorkflowFile>, Option<Provider>)> {
        let files = self.git.files(Some(commit))?;
        let found = files
            .iter()
            .filter(|(path, _)| is_workflow(path))
            .map(|(path, content)| Ok((path.clone(), self.git.text(Some(*content))?)));
        let found = found.collect::<Result<Vec<_>>>()?;
        let guess = found
            .first()
            .map(|(path, _)| if path.starts_with(".github") { Provider::Github } else { Provider::Gitlab });
        Ok((found, guess))
    }

    fn triggers(&self, request: &AskForge, workflows: &[WorkflowFile]) -> Result<Vec<(String, Trigger)>> {
        let (pushed_to, own) = (self.git.remote_branches_with(request.commit)?, self.git.head()?.branch);
        let branch = own
            .clone()
            .filter(|own| pushed_to.contains(own))
            .or(pushed_to.into_iter().find(|name| name != "HEAD"))
            .or(own)
            .unwrap_or_default();
        let last_changed: Vec<_> = self.git.changed_by(request.commit)?.into_iter().map(|change| change.path).collect();
        let changed = if request.changed.is_empty() { &last_changed } else { &request.changed };
        let push =
            Push { branch: &branch, default_branch: &self.git.default_branch()?, changed, last_changed: &last_changed };
        let message = self.git.describe(request.commit)?.0.to_lowercase();
        let has_trailer = message.lines().any(|line| line.replace(' ', "") == "skip-checks:true");
        let trigger = |(path, source): &WorkflowFile| match if path.starts_with(".github") {
            triggers::github(source, &push)
        } else {
            triggers::gitlab(source, &push)
        } {
            Trigger::Now
                if SKIP_MARKS.iter().any(|mark| message.contains(mark))
                    || has_trailer && path.starts_with(".github") =>
            {
                (path.clone(), Trigger::BeforeMerge)
            }
            trigger => (path.clone(), trigger),
        };
        Ok(workflows.iter().map(trigger).collect())
    }

    /// The report, and how long the forge asked to be left alone.
    fn ask(&self, request: &AskForge, ignored: &[String], cancel: &Cancel) -> Result<(CiReport, Duration)> {
        let (mut workflows, guess) = self.workflows(request.commit)?;
        let sha = request.commit.to_string();
        let forge = self.forge(&request.address, guess, cancel);
        // A project that is mirrored may hold the files of a forge that this is not.
        let is_github = forge.as_ref().ok().map(|forge| forge.provider == Provider::Github);
        workflows.retain(|(path, _)| is_github.is_none_or(|is_github| path.starts_with(".github") == is_github));
        let is_ignored =
            |name: &str| ignored.iter().any(|ignored| name == ignored || name.rsplit('/').next() == Some(ignored));
        let mut triggers = self.triggers(request, &workflows)?;
        let runs = forge.as_ref().map_err(Clone::clone).and_then(|forge| forge.runs(&sha));
        let (mut runs, trouble) = match runs {
            Err(error) if error.code != Code::ForgeUnreachable => return Err(error),
            runs => (runs.clone().unwrap_or_default(), runs.err()),
        };
        triggers.retain(|(path, _)| !is_ignored(path) && !runs.iter().any(|run| run.path.as_ref() == Some(path)));
        if trouble.is_none() && is_github == Some(true) && triggers.iter().any(|(_, it)| *it == Trigger::Now) {
            // If the forge will not say, they stay pending.
            let disabled = forge.iter().flat_map(|forge| crate::github::disabled_workflows(forge).unwrap_or_default());
            for path in disabled {
                let waiting = triggers.iter_mut().filter(|(known, it)| *known == path && *it == Trigger::Now);
                waiting.for_each(|(_, trigger)| *trigger = Trigger::BeforeMerge);
            }
        }
        if runs.iter().all(|run| run.path.is_some()) {
            // Beside workflows that ran, such a file may be a leftover.
            let trigger = if runs.is_empty() { Trigger::Now } else { Trigger::BeforeMerge };
            let files = self.git.files(Some(request.commit))?;
            let silent = OTHER_SERVICES.iter().filter(|path| files.contains_key(**path) && !is_ignored(path));
            triggers.extend(silent.map(|path| ((*path).to_owned(), trigger)));
        }
        runs.retain(|run| !is_ignored(&run.name) && !run.path.as_deref().is_some_and(is_ignored));
        let having = |wanted: Trigger| {
            triggers.iter().filter(move |(_, trigger)| *trigger == wanted).map(|(path, _)| path.clone())
        };
        let named = |status| {
            runs.iter().filter(move |run| run.status == status).map(|run| format!("{} ({})", run.name, run.conclusion))
        };
        let failing_runs: Vec<_> = named(RunStatus::Failure).collect();
        let pending: Vec<_> =
            named(RunStatus::Pending).chain(having(Trigger::Now).map(|path| format!("{path} (not started)"))).collect();
        let ran = runs.iter().filter(|run| run.conclusion != "skipped").count();
        let (run_status, summary) = match &trouble {
            // A forge that was asked and failed may have runs that no file here tells of.
            Some(_) if forge.is_err() && triggers.iter().all(|(_, trigger)| *trigger == Trigger::Never) => {
                (RunStatus::NoApplicableWorkflow, "no workflow applies to this commit".to_owned())
            }
            Some(error) => (RunStatus::Unknown, format!("{}. {}", error.message, error.hint.trim_end_matches('.'))),
            None if !failing_runs.is_empty() => (
                RunStatus::Failure,
                format!("CI failed for {}: {}", request.commit.short(), text::some_of(&failing_runs, 5)),
            ),
            None if !pending.is_empty() => (
                RunStatus::Pending,
                format!("CI has not finished for {}: {}", request.commit.short(), text::some_of(&pending, 5)),
            ),
            None if ran == 0 => (RunStatus::NoApplicableWorkflow, "no workflow applies to this commit".to_owned()),
            None => (
                RunStatus::Success,
                format!("{} finished green for {}", text::count(ran, "run"), request.commit.short()),
            ),
        };
        // What runs only on the merge is mostly deployment, and matters when there is nothing else.
        let not_run_yet = having(Trigger::BeforeMerge)
            .chain(having(Trigger::OnMerge).filter(|_| ran == 0))
            .filter(|_| trouble.is_none())
            .collect();
        let failing_jobs_of = |run: &Run| {
            let jobs =
                forge.as_ref().ok().zip(run.run_id).and_then(|(forge, id)| forge.jobs(id).ok()).unwrap_or_default();
            let failed = jobs.into_iter().filter(|job| job.status == RunStatus::Failure);
            failed
                .map(|job| FailingJob {
                    name: job.name,
                    workflow: run.name.clone(),
                    job_id: job.id,
                    run_id: run.run_id.unwrap_or(0),
                    log_url: job.url,
                })
                .collect::<Vec<_>>()
        };
        let failing_jobs =
            runs.iter().filter(|run| run.status == RunStatus::Failure).take(5).flat_map(failing_jobs_of).collect();
        let report = CiReport {
            run_status,
            sha,
            summary,
            pending_count: pending.len(),
            runs,
            failing_runs,
            failing_jobs,
            not_run_yet,
        };
        let left_alone = trouble.and_then(|error| error.fields.get("retry_after_ms")?.as_u64());
        Ok((report, Duration::from_millis(left_alone.unwrap_or(0))))
    }

    /// Asks until the runs end or `patience` does, more and more seldom.
    fn wait(&self, request: &AskForge, ignored: &[String], patience: Duration, call: &Call) -> Result<CiReport> {
        let (sender, cancelled) = mpsc::channel();
        call.cancel.on_cancel(move || _ = sender.send(()));
        let (started, mut pause, mut troubles) = (Instant::now(), FIRST_PAUSE, 0);
        loop {
            let (report, left_alone) = self.ask(request, ignored, &call.cancel)?;
            troubles = if report.run_status == RunStatus::Unknown && left_alone.is_zero() { troubles + 1 } else { 0 };
            let left = patience.saturating_sub(started.elapsed());
            if !matches!(report.run_status, RunStatus::Pending | RunStatus::Unknown)
                || left <= left_alone
                || troubles > 3
            {
                return Ok(report);
            }
            (call.progress)(&report.summary);
            cancelled.recv_timeout(pause.max(left_alone).min(left)).ok();
            call.cancel.check()?;
            pause = pause.mul_f32(1.5).min(LONGEST_PAUSE);
        }
    }

    /// The marker is for other tools. gm never reads it, so failing to write it fails nothing.
    fn mark(&self, report: &CiReport) -> Result<()> {
        let marker = self.project.spool(".ci-validated")?;
        if self.git.head()?.commit.is_none_or(|head| head.to_string() != report.sha) {
            return Ok(());
        }
        if !matches!(report.run_status, RunStatus::Success | RunStatus::NoApplicableWorkflow) {
            std::fs::remove_file(marker).ok();
            return Ok(());
        }
        let marker = serde_json::json!({"head_sha": report.sha, "reason": report.run_status});
        self.project.post(".ci-validated", marker.to_string().as_bytes())
    }
}

impl Handle<AskForge> for CiActor {
    fn handle(&self, request: AskForge, call: &Call) -> Result<CiReport> {
        let (report, _) = self.0.ask(&request, &[], &call.cancel)?;
        self.0.mark(&report).ok();
        let is_undecided = matches!(report.run_status, RunStatus::Pending | RunStatus::Unknown);
        if request.keep_watching
            && is_undecided
            && self.0.lifetime == Lifetime::Server
            && self.0.watched.lock().insert(request.commit)
        {
            let (state, call) = (
                self.0.clone(),
                Call { cancel: Cancel::default(), progress: std::sync::Arc::new(|_| {}), ..call.clone() },
            );
            std::thread::spawn(move || {
                std::thread::sleep(FIRST_PAUSE);
                state.wait(&request, &[], LONGEST_WATCH, &call).and_then(|report| state.mark(&report)).ok();
                state.watched.lock().remove(&request.commit);
            });
        }
        Ok(report)
    }
}

impl Handle<CiStatus> for CiActor {
    fn handle(&self, request: CiStatus, call: &Call) -> Result<CiReport> {
        let (mut address, commit) =
            (self.0.address(call)?, self.0.git.resolve(request.sha.as_deref().unwrap_or("HEAD"))?);
        let is_the_projects = request.github_repo.is_none() && request.ignore_workflows.is_empty();
        if let Some(repo) = request.github_repo {
            (address.provider, address.repo) = (Some(Provider::Github), Some(repo));
        }
        let diff = call
            .ask(gm_messages::check::CurrentRules)?
            .map(|pinned| call.ask(TakeDiff { pinned, freshness: Freshness::Watched }))
            .transpose()?;
        let changed = diff
            .iter()
            .filter(|diff| diff.head.commit == Some(commit))
            .flat_map(|diff| &diff.changes)
            .map(|change| change.path.clone())
            .collect();
        // Nothing will ever start for a commit that was not pushed.
        let waits = request.wait && !self.0.git.remote_branches_with(commit)?.is_empty();
        let patience =
            if waits { request.timeout_ms.map_or(DEFAULT_WAIT, Duration::from_millis) } else { Duration::ZERO };
        let mut report = self.0.wait(
            &AskForge { address, commit, changed, keep_watching: false },
            &request.ignore_workflows,
            patience,
            call,
        )?;
        if request.wait && !waits && report.run_status == RunStatus::Pending {
            report.summary += "; this commit is not pushed";
        }
        is_the_projects.then(|| self.0.mark(&report).ok());
        Ok(report)
    }
}
