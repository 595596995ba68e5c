//! The memory actor: keeps memories as files, finds them again, and knows when the code has moved on from one.

mod chroma;
mod failures;
mod file;
mod fog;
mod forget;
mod keep;
mod library;
mod rank;
mod recall;
mod standing;
mod team;

use std::sync::Arc;

use gm_actor::{Actor, Chore, Lifetime};
use gm_storage::Project;
use parking_lot::Mutex;

use crate::library::Library;

pub struct MemoryActor {
    project: Arc<Project>,
    lifetime: Lifetime,
    library: Mutex<Option<Library>>,
    embedding: Chore,
}

impl Actor for MemoryActor {
    const NAME: &'static str = "memory";

    fn start(project: Arc<Project>, lifetime: Lifetime) -> Self {
        Self { project, lifetime, library: Mutex::default(), embedding: Chore::default() }
    }
}
