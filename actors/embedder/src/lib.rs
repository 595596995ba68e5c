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
    Result,
    embed::{CountVectors, Embed, Nearest},
};
use gm_storage::{Project, lock::Lock};
use parking_lot::{Mutex, RwLock};

use crate::{model::Model, vectors::Vectors};

/// Each batch is stored when it is done, so a kill loses no more than one.
const BATCH: usize = 32;
const PATIENCE: Duration = Duration::from_secs(3600);

pub struct EmbedderActor {
    project: Arc<Project>,
    vectors: RwLock<Vectors>,
    /// Queries have a model of their own, so that none waits for a thread of low priority.
    for_queries: Mutex<Option<Model>>,
}

impl Actor for EmbedderActor {
    const NAME: &'static str = "embedder";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        let vectors = RwLock::new(Vectors::new(project.shared(&format!("cache/vectors/{}", fetch::MODEL))));
        Self { project, vectors, for_queries: Mutex::default() }
    }
}

impl Handle<CountVectors> for EmbedderActor {
    fn handle(&self, _: CountVectors, _: &Call) -> Result<usize> {
        Ok(self.vectors.read().stored())
    }
}

impl Handle<Nearest> for EmbedderActor {
    fn handle(&self, Nearest { query, count }: Nearest, _: &Call) -> Result<Vec<(u64, f32)>> {
        let embed = || {
            let mut slot = self.for_queries.lock();
            let model = slot.take().map_or_else(|| Model::load(&fetch::present()?), Ok)?;
            slot.insert(model).embed(&query)
        };
        self.vectors.write().catch_up();
        let vector = embed()?;
        Ok(self.vectors.read().nearest(&vector, count))
    }
}

impl Handle<Embed> for EmbedderActor {
    fn handle(&self, request: Embed, call: &Call) -> Result<bool> {
        let files = fetch::ensure(&call.cancel, &*call.progress)?;
        let patience = if request.is_urgent { PATIENCE } else { Duration::ZERO };
        let _only_embedder =
            Lock::take(&self.project.shared("locks/embedder"), "the embedder", patience, &call.cancel)?;
        self.vectors.write().catch_up();
        let known = self.vectors.read().ids();

        let (mut seen, spent) = (HashSet::default(), AtomicU64::new(0));
        let wanted =
            Mutex::new(request.passages.filter(|passage| seen.insert(passage.id) && !known.contains(&passage.id)));
        let work = |_: &()| {
            let (mut model, mut clock) = (None, gm_process::thread_time());
            while spent.load(Relaxed) < request.cpu_budget && self.vectors.read().has_room() {
                call.cancel.check()?;
                let batch: Vec<_> = wanted.lock().by_ref().take(BATCH).collect();
                if batch.is_empty() {
                    return Ok(true);
                }
                let model = match &mut model {
                    Some(model) => model,
                    none => none.insert(Model::load(&files)?),
                };
                let texts = batch.into_iter().filter_map(|passage| Some((passage.id, (passage.text)()?)));
                let vectors = texts.map(|(id, text)| Ok((id, model.embed(&text)?))).collect::<Result<Vec<_>>>()?;
                self.vectors.write().append(&vectors)?;
                (call.progress)(&format!("embedding: {} chunks have vectors", self.vectors.read().stored()));
                let before = std::mem::replace(&mut clock, gm_process::thread_time());
                spent.fetch_add((clock - before).as_millis() as u64, Relaxed);
            }
            Ok(false)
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
            self.vectors.write().drop_stale(&seen)?;
        }
        Ok(is_through)
    }
}
