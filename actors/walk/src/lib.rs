//! The walk actor: walks, their plans, and the journal of both.

mod briefing;
mod claims;
mod cycle;
mod desk;
mod edit;
mod evidence;
mod guidance;
mod import;
mod listing;
mod moves;
mod person;
mod place;
mod report;
mod rows;
mod sessions;
mod shelf;
mod start;
mod tasks;

use std::sync::Arc;

use gm_actor::{Actor, Lifetime};
use gm_storage::Project;
use gm_worktree::Git;
use parking_lot::Mutex;

use crate::desk::Desk;

pub struct WalkActor {
    project: Arc<Project>,
    git: Git,
    /// Held only for work in memory and one short transaction; checks and scans run without it.
    desk: Mutex<Desk>,
}

impl Actor for WalkActor {
    const NAME: &'static str = "walk";

    fn start(project: Arc<Project>, lifetime: Lifetime) -> Self {
        Self { git: Git::new(&project.root), desk: Mutex::new(Desk::new(lifetime)), project }
    }
}
