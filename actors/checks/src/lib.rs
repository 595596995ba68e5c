//! The checks actor: finds a project's checks, runs them, and keeps a receipt of each run.

mod attempt;
mod binding;
mod detect;
mod excerpt;
mod exec;
mod experiment;
mod inspect;
mod orchestrators;
mod packages;
mod propose;
mod receipts;
mod rehearse;
mod run;
mod select;
mod surroundings;
mod toolchain;
mod why;
mod workspace;

use std::sync::Arc;

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_messages::{
    Code, Error, Result,
    check::*,
    gate::Effort,
    text,
    tree::{Freshness, TakePicture},
};
use gm_storage::Project;

use crate::run::Bench;

pub struct ChecksActor {
    project: Arc<Project>,
}

impl Actor for ChecksActor {
    const NAME: &'static str = "checks";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        Self { project }
    }
}

impl Handle<DetectChecks> for ChecksActor {
    fn handle(&self, DetectChecks(files): DetectChecks, call: &Call) -> Result<Vec<CheckSpec>> {
        Ok(match files {
            Some(files) => detect::checks(&self.project.root, &files),
            None => detect::checks(&self.project.root, &call.ask(TakePicture(Freshness::Watched))?.files),
        })
    }
}

impl Handle<ProposeChecks> for ChecksActor {
    fn handle(&self, _: ProposeChecks, call: &Call) -> Result<Vec<CheckSpec>> {
        propose::checks(&self.project.root, &call.ask(TakePicture(Freshness::Watched))?.files)
    }
}

impl Handle<ListPackages> for ChecksActor {
    fn handle(&self, ListPackages { spec, files }: ListPackages, call: &Call) -> Result<Vec<(String, String)>> {
        let Some(kind) = spec.packages else { return Ok(Vec::new()) };
        let (now, git) = (call.ask(TakePicture(Freshness::Watched))?, gm_worktree::Git::new(&self.project.root));
        let files = files.as_deref().unwrap_or(&now.files);
        let read = |path: &str| match files.get(path) == now.files.get(path) {
            true => packages::text_in(&self.project.root, path),
            false => git.text(files.get(path).copied()),
        };
        let packages = workspace::Workspace::read(kind, &spec, files, &read)?.packages;
        Ok(packages.into_iter().filter(|it| it.is_checked).map(|it| (it.name, it.dir)).collect())
    }
}

impl Handle<Check> for ChecksActor {
    fn handle(&self, check: Check, call: &Call) -> Result<Checked> {
        let pinned = call.ask(CurrentRules)?;
        let picture = call.ask(TakePicture(Freshness::Watched))?;
        let rules = pinned.as_ref().map(|pinned| &pinned.rules);
        let mut selected = select::checks(&self.project, rules, &picture)?;
        let mut notices: Vec<_> = selected
            .iter()
            .filter(|(_, role)| *role == Role::Replacement)
            .map(|(spec, _)| {
                format!("The config changed `{}` during the walk, so the pinned command still runs too.", spec.name)
            })
            .collect();
        if let Some(name) = &check.name {
            let names: Vec<_> = selected.iter().map(|(spec, _)| spec.name.clone()).collect();
            selected.retain(|(spec, _)| spec.name == *name);
            if selected.is_empty() {
                let hint = format!(
                    "The checks are: {}.",
                    if names.is_empty() { "none".into() } else { text::some_of(names, 20) }
                );
                return Err(Error::new(Code::NotFound, format!("there is no check `{name}`"), hint));
            }
        }
        if selected.is_empty() {
            notices.push(select::NO_CHECKS.to_owned());
        }
        notices.extend(select::unread_configs(&picture));
        let standings = Bench::new(&self.project, rules, picture, call).prove(selected, check.force)?;
        let result = |standing: &Standing| {
            Some(CheckResult::new(&standing.spec.name, standing.receipt.as_ref()?, standing.cached))
        };
        if pinned.is_some()
            && standings.iter().any(|it| it.receipt.as_ref().and_then(|it| it.tests).is_some_and(|it| it.failed > 0))
        {
            // The check's own result stands, whatever comes of this.
            notices.extend(call.ask(OldFailures).unwrap_or_default().into_iter().map(|(name, tests)| {
                format!("These failed in `{name}` before the walk too: {}.", text::some_of(tests, 8))
            }));
        }
        let checked = Checked { checks: standings.iter().filter_map(result).collect(), notices };
        let Some(first) = checked.checks.iter().find(|check| check.status != CheckStatus::Pass) else {
            return Ok(checked);
        };
        let failed = checked.checks.iter().filter(|check| check.status != CheckStatus::Pass).map(|check| &check.name);
        let hint = format!("{} `receipt {{id: \"{}\"}}` has the whole output.", first.status.remedy(), first.receipt);
        Err(Error::new(Code::CheckFailed, format!("not passing: {}", text::some_of(failed, 10)), hint)
            .with_reply(&checked))
    }
}

impl Handle<Survey> for ChecksActor {
    fn handle(&self, survey: Survey, call: &Call) -> Result<Vec<Standing>> {
        let rules = Some(&survey.pinned.rules);
        let picture = survey.picture.map_or_else(|| call.ask(TakePicture(Freshness::Watched)), Ok)?;
        let mut selected = select::checks(&self.project, rules, &picture)?;
        selected.extend(survey.verify.into_iter().map(|spec| (spec, Role::Verify)));
        let mut bench = Bench::new(&self.project, rules, picture, call);
        bench.keeps_failures = survey.keeps_failures;
        match survey.effort {
            Effort::DryRun => selected.into_iter().map(|(spec, role)| bench.standing(spec, role)).collect(),
            effort => bench.prove(selected, effort == Effort::Afresh),
        }
    }
}

impl Handle<RunVerify> for ChecksActor {
    fn handle(&self, RunVerify { pinned, spec }: RunVerify, call: &Call) -> Result<Receipt> {
        let bench = Bench::new(&self.project, Some(&pinned.rules), call.ask(TakePicture(Freshness::Watched))?, call);
        let mut standings = bench.prove(vec![(spec, Role::Verify)], false)?;
        standings.pop().and_then(|standing| standing.receipt).ok_or_else(|| Error::internal("a run left no receipt"))
    }
}
