//! The embedder actor: gives passages vectors, and finds those nearest to a query.

pub mod fetch;
mod model;
mod vectors;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use foldhash::HashSet;
use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_messages::{
    Code, Error, Result,
    embed::{CountVectors, Embed, Lacking, Nearest, Shelf, Vectorise},
};
use gm_storage::{Project, lock::Lock};
use parking_lot::{Mutex, RwLock};

use crate::{model::Model, vectors::Vectors};

/// Each batch is stored when it is done, so a kill loses no more than one.
const BATCH: usize = 32;

pub struct EmbedderActor {
    project: Arc<Project>,
    shelves: [RwLock<Vectors>; 2],
    /// A model that is loaded and not in use. Whoever finds none loads another, so no query waits for background work.
    spare: Mutex<Option<Model>>,
}

const SHELVES: [&str; 2] = ["code", "memories"];

impl Actor for EmbedderActor {
    const NAME: &'static str = "embedder";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        let shelf = |name| RwLock::new(Vectors::new(project.shared(&format!("cache/vectors/{name}-{}", fetch::MODEL))));
        Self { shelves: SHELVES.map(shelf), project, spare: Mutex::default() }
    }
}

impl EmbedderActor {
    fn with_model<T>(&self, work: impl FnOnce(&mut Model) -> Result<T>) -> Result<T> {
        let spare = self.spare.lock().take();
        let mut model = spare.map_or_else(|| Model::load(&fetch::present()?), Ok)?;
        let outcome = work(&mut model);
        self.spare.lock().get_or_insert(model);
        outcome
    }
}

impl Handle<CountVectors> for EmbedderActor {
    fn handle(&self, _: CountVectors, _: &Call) -> Result<usize> {
        Ok(self.shelves[Shelf::Code as usize].read().stored())
    }
}

impl Handle<Lacking> for EmbedderActor {
    fn handle(&self, Lacking(shelf, ids): Lacking, _: &Call) -> Result<usize> {
        fetch::present()?;
        let vectors = &self.shelves[shelf as usize];
        vectors.write().catch_up();
        let known = vectors.read().ids();
        Ok(ids.iter().filter(|id| !known.contains(id)).count())
    }
}

impl Handle<Nearest> for EmbedderActor {
    fn handle(&self, Nearest { shelf, query, count }: Nearest, _: &Call) -> Result<Vec<(u64, f32)>> {
        let vectors = &self.shelves[shelf as usize];
        vectors.write().catch_up();
        let vector = self.with_model(|model| model.embed(&query))?;
        Ok(vectors.read().nearest(&vector, count))
    }
}

impl Handle<Vectorise> for EmbedderActor {
    fn handle(&self, Vectorise(texts): Vectorise, _: &Call) -> Result<Vec<Vec<f32>>> {
        let floats = |vector: model::Vector| vector.values.map(|value| f32::from(value) * vector.scale).to_vec();
        self.with_model(|model| texts.iter().map(|text| model.embed(text).map(floats)).collect())
    }
}

impl Handle<Embed> for EmbedderActor {
    fn handle(&self, request: Embed, call: &Call) -> Result<bool> {
        // Callers fall back on the defaults when a project's config is broken, and the user's word must hold even then.
        if fetch::present().is_err() && !gm_config::Tiers::user_settings()?.embed.enabled {
            return Err(Error::new(
                Code::ModelUnavailable,
                "`embed.enabled` is false",
                "Only the user can change that.",
            ));
        }
        fetch::ensure(&call.cancel, &*call.progress)?;
        let shelf = &self.shelves[request.shelf as usize];
        let patience = if request.is_urgent { Duration::from_millis(request.cpu_budget) } else { Duration::ZERO };
        let lock = self.project.shared(&format!("locks/embedder-{}", SHELVES[request.shelf as usize]));
        let _only_embedder = Lock::take(&lock, "the embedder", patience.saturating_mul(2), &call.cancel)?;
        shelf.write().catch_up();
        let known = shelf.read().ids();

        let (mut seen, spent) = (HashSet::default(), AtomicU64::new(0));
        let wanted = Mutex::new(
            request.passages.filter(|passage| seen.insert(passage.id) && !known.contains(&passage.id)).peekable(),
        );
        let work_with = |model: &mut Model| {
            let mut clock = gm_process::thread_time();
            while spent.load(Relaxed) < request.cpu_budget && shelf.read().has_room() {
                call.cancel.check()?;
                let batch: Vec<_> = wanted.lock().by_ref().take(BATCH).collect();
                if batch.is_empty() {
                    return Ok(true);
                }
                let texts = batch.into_iter().filter_map(|passage| Some((passage.id, (passage.text)()?)));
                let embed = |(id, text): (u64, String)| Ok((id, model.embed(&text)?));
                let vectors = texts.map(embed).collect::<Result<Vec<_>>>()?;
                shelf.write().append(&vectors)?;
                (call.progress)(&format!("embedding: {} chunks have vectors", shelf.read().stored()));
                let before = std::mem::replace(&mut clock, gm_process::thread_time());
                spent.fetch_add((clock - before).as_millis() as u64, Relaxed);
            }
            Ok(false)
        };
        // A thread that would find nothing left loads no model.
        let work = |_: &()| {
            let is_left = wanted.lock().peek().is_some();
            if is_left { self.with_model(work_with) } else { Ok(true) }
        };
        let outcomes = match request.is_urgent {
            true => {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                gm_actor::in_parallel(&vec![(); cores], cores, work)
            }
            false => vec![gm_process::at_low_priority(|| work(&()))],
        };
        let is_through = outcomes.into_iter().collect::<Result<Vec<_>>>()?.contains(&true);
        drop(wanted);
        if is_through && request.are_all {
            shelf.write().drop_stale(&seen)?;
        }
        Ok(is_through)
    }
}
