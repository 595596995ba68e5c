//! The health actor: says how the other actors and what they store are doing, and mends what it can.

mod mend;

use std::sync::Arc;

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_config::Tiers;
use gm_messages::{
    Error, Result,
    health::{Examine, Health, InspectIndex, Problem, UnreadableMemories, UnreadableRows, Vitals},
};
use gm_storage::{Project, panics};

pub struct HealthActor {
    project: Arc<Project>,
}

impl Actor for HealthActor {
    const NAME: &'static str = "health";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        Self { project }
    }
}

impl HealthActor {
    /// A part that cannot be asked is a problem, and keeps no other from being reported.
    fn vitals(&self, reads_all: bool, call: &Call) -> Result<Vitals> {
        let (actors, store) = (call.router.actors(), &self.project.store);
        let mut errors: Vec<Error> =
            Vec::from_iter(if reads_all { store.check() } else { store.read().map(drop) }.err());
        if errors.is_empty() {
            for files in [call.ask(UnreadableRows), call.ask(UnreadableMemories)] {
                match files {
                    Ok(files) => errors.extend(files.into_iter().map(|(_, error)| error)),
                    Err(error) => errors.push(error),
                }
            }
        }
        let tiers = Tiers::of(&self.project);
        errors.extend(tiers.settings().and_then(|_| tiers.configured_workflow()).err());
        let index = call.ask(InspectIndex { reads_all }).map_err(|error| errors.push(error)).ok();
        call.cancel.check()?;
        let mut problems: Vec<_> = errors.into_iter().map(Problem::from).collect();
        let hint = "`gm config-sync-now` tries again, and says what to do.";
        problems.extend(tiers.troubles().into_iter().map(|what| Problem { what, hint: hint.to_owned() }));
        problems.dedup_by(|one, other| one.what == other.what);
        Ok(Vitals {
            healthy: problems.is_empty(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            problems,
            actors,
            panics: panics::recent(&self.project),
            store_bytes: store.path().metadata().map_or(0, |metadata| metadata.len()),
            index,
            sources: tiers.sources.iter().map(|source| source.status()).collect(),
            fixed: Vec::new(),
        })
    }
}

impl Handle<Health> for HealthActor {
    fn handle(&self, _: Health, call: &Call) -> Result<Vitals> {
        self.vitals(false, call)
    }
}

impl Handle<Examine> for HealthActor {
    fn handle(&self, Examine { fix }: Examine, call: &Call) -> Result<Vitals> {
        let fixed = if fix { mend::everything(&self.project, call)? } else { Vec::new() };
        Ok(Vitals { fixed, ..self.vitals(true, call)? })
    }
}
