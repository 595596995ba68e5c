//! A check that runs in each package of a workspace. Each run has a receipt of its own, and one more sums them up.

use std::{
    ops::Deref,
    path::Path,
    sync::{Arc, Once},
    time::Instant,
};

use gm_messages::{
    Result,
    check::{CheckSpec, CheckStatus, PackageRun, PackageRuns, Receipt, TestCounts, TestNames, WorkspaceKind},
    text,
    tree::Picture,
};
use gm_runners::Results;
use gm_storage::disk;
use parking_lot::Mutex;

use crate::{
    attempt::{Attempt, Env},
    binding::{Binding, Narrowing},
    run::{Bench, Reuse, Unit},
    toolchain,
    why::News,
    workspace::{Inputs, Workspace},
};

const RUNS_LISTED: usize = 20;
const EXCERPTS_SHOWN: usize = 3;
const LARGEST_MANIFEST: u64 = 64 << 20;
/// A thread that waits for a package's dependencies holds no job, so there are more threads than jobs.
const THREADS_A_JOB: usize = 4;

/// A check as it runs in one package.
pub struct Part {
    pub at: usize,
    pub spec: CheckSpec,
    pub env: Env,
}

pub fn text_in(root: &Path, path: &str) -> Result<String> {
    Ok(disk::lossy(&disk::read(&root.join(path), LARGEST_MANIFEST)?.unwrap_or_default()))
}

/// `root` is where the files of `picture` are.
pub fn inputs(kind: WorkspaceKind, spec: &CheckSpec, picture: &Picture, root: &Path) -> Result<Inputs> {
    let workspace = Workspace::read(kind, spec, &picture.files, &|path| text_in(root, path))?;
    Ok(Inputs::new(workspace, Narrowing::of(spec, picture)?, picture))
}

impl Bench<'_> {
    pub fn run_packages(
        &self,
        kind: WorkspaceKind,
        spec: &CheckSpec,
        before: &Picture,
        news: &(impl Deref<Target = News> + Sync),
        reuse: Reuse,
    ) -> Result<Attempt> {
        let root = &self.project.root;
        let first = inputs(kind, spec, before, root).map(Arc::new);
        let toolchain = toolchain::of(&spec.run, &root.join(spec.dir()));
        let latest = Mutex::new((before.digest().to_owned(), first.clone()));
        self.each_package(spec, root, first.as_deref(), |inputs, part| {
            let dir = &inputs.workspace.packages[part.at].dir;
            let bind = |picture: &Picture| {
                let mut latest = latest.lock();
                if latest.0 != picture.digest() {
                    *latest = (picture.digest().to_owned(), self::inputs(kind, spec, picture, root).map(Arc::new));
                }
                let digest = |now: &Arc<Inputs>| {
                    Some(now.digest(now.workspace.packages.iter().position(|package| package.dir == *dir)?))
                };
                // Where the package can no longer be found, it depends on all files.
                let digest = latest.1.as_ref().ok().and_then(digest).unwrap_or_else(|| latest.0.clone());
                Ok(Binding::new(&part.spec, digest, toolchain.clone(), &self.runner_env))
            };
            let work = |_: &Picture, earlier: Option<&Receipt>| {
                let why = Some(news.why(earlier, reuse.force, |path| inputs.has(part.at, path)));
                Ok(Attempt { why, ..self.attempt_twice(&part.spec, &part.env, earlier)? })
            };
            self.run(
                &Unit {
                    spec: &part.spec,
                    is_package: true,
                    bind: &bind,
                    is_input: &|path| inputs.has(part.at, path),
                    work: &work,
                },
                reuse,
            )
        })
    }

    /// Gets a receipt from `run` for each package, after those of its dependencies, whether or not they pass.
    pub fn each_package(
        &self,
        spec: &CheckSpec,
        root: &Path,
        inputs: Result<&Inputs, &gm_messages::Error>,
        run: impl Fn(&Inputs, &Part) -> Result<(Receipt, bool)> + Sync,
    ) -> Result<Attempt> {
        let started = Instant::now();
        let inputs = match inputs {
            Ok(inputs) => inputs,
            Err(error) => {
                let output = format!("error: {}", error.message);
                return Ok(Attempt::new(CheckStatus::Fail, started.elapsed(), output, Results::default()));
            }
        };
        let workspace = &inputs.workspace;
        let ended: Vec<_> = workspace.packages.iter().map(|_| Once::new()).collect();
        let run_one = |at: &usize| {
            let package = &workspace.packages[*at];
            let part = Part {
                at: *at,
                spec: CheckSpec {
                    name: format!("{}:{}", spec.name, package.name),
                    dir: Some(package.dir.trim_end_matches('/').to_owned()).filter(|dir| !dir.is_empty()),
                    packages: None,
                    ..spec.clone()
                },
                env: vec![("GM_PACKAGE", (&package.name).into()), ("GM_WORKSPACE", root.join(spec.dir()).into())],
            };
            let mut outcome = None;
            ended[*at].call_once(|| {
                workspace.waits_for(*at).for_each(|other| ended[other].wait());
                outcome = Some(self.call.cancel.check().and_then(|()| run(inputs, &part)));
            });
            outcome
                .expect("each package is taken once")
                .map(|(receipt, cached)| (package.name.as_str(), receipt, cached))
        };
        let runs = gm_actor::in_parallel(&workspace.order(), self.jobs() * THREADS_A_JOB, run_one);
        self.sum_up(&runs.into_iter().collect::<Result<Vec<_>>>()?, started)
    }

    fn sum_up(&self, runs: &[(&str, Receipt, bool)], started: Instant) -> Result<Attempt> {
        let (mut summary, mut output) = (Results::default(), String::new());
        for (name, receipt, _) in runs {
            output += &format!("{} {name} (receipt {})\n", receipt.status, receipt.id);
            if let Some(tests) = receipt.tests {
                let (sum, mut names) = (summary.counts.unwrap_or_default(), self.project.test_names(&receipt.id)?);
                summary.counts = Some(TestCounts {
                    passed: sum.passed.saturating_add(tests.passed),
                    failed: sum.failed.saturating_add(tests.failed),
                    skipped: sum.skipped.saturating_add(tests.skipped),
                });
                summary.names.lists().into_iter().zip(names.lists()).for_each(|(all, more)| all.append(more));
            }
            summary.runners.extend(receipt.runners.iter().cloned());
            summary.uses.extend(receipt.uses.iter().cloned());
        }
        // One package may have no tests, as long as another has.
        let is_fine = |receipt: &Receipt| matches!(receipt.status, CheckStatus::Pass | CheckStatus::NoTests);
        let failing: Vec<_> = runs.iter().filter(|(_, receipt, _)| !is_fine(receipt)).collect();
        for (name, receipt, _) in &failing {
            // Else a package that does not even build could hide behind tests that failed before the walk.
            if receipt.status != CheckStatus::Fail || self.project.test_names(&receipt.id)?.failed.is_empty() {
                summary.names.failed.push(TestNames::part_that_failed(name));
            }
        }
        summary.names.lists().into_iter().for_each(|names| names.sort());
        let any = |status| runs.iter().any(|(_, receipt, _)| receipt.status == status);
        let status = match failing.first() {
            _ if any(CheckStatus::Fail) => CheckStatus::Fail,
            Some((_, receipt, _)) => receipt.status,
            None if any(CheckStatus::Pass) => CheckStatus::Pass,
            None => CheckStatus::NoTests,
        };
        let shown = failing.iter().take(EXCERPTS_SHOWN).map(|(name, receipt, _)| {
            format!(
                "{name} {} (receipt {}):\n{}",
                receipt.status.phrase(),
                receipt.id,
                text::indent(&receipt.excerpt, 2)
            )
        });
        let mut ran: Vec<_> = runs.iter().filter(|(.., cached)| !cached).collect();
        ran.sort_by_key(|(_, receipt, _)| is_fine(receipt));
        let listed = ran.iter().take(RUNS_LISTED).map(|(name, receipt, _)| PackageRun {
            name: (*name).to_owned(),
            status: receipt.status,
            receipt: receipt.id.clone(),
            why: receipt.why.clone(),
        });
        Ok(Attempt {
            excerpt: Some(if runs.is_empty() {
                "the workspace has no package to run it in".into()
            } else {
                shown.collect()
            }),
            flaky: runs.iter().flat_map(|(_, receipt, _)| receipt.flaky.clone()).collect(),
            packages: Some(PackageRuns { total: runs.len(), ran: ran.len(), runs: listed.collect() }),
            ..Attempt::new(status, started.elapsed(), output, summary)
        })
    }
}
