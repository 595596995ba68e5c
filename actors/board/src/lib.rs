//! The board actor: reads the journal, for `stats` and for the board's page.

mod snapshot;
mod stats;

use std::sync::Arc;

use gm_actor::{Actor, Lifetime};
use gm_storage::Project;
use parking_lot::Mutex;

pub struct BoardActor {
    project: Arc<Project>,
    /// As far as it has been read, so that a page that polls reads only what is new.
    journal: Mutex<Vec<gm_messages::journal::Entry>>,
}

impl Actor for BoardActor {
    const NAME: &'static str = "board";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        Self { project, journal: Mutex::default() }
    }
}
