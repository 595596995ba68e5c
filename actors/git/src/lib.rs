//! The git actor. It runs the `git` program, so that the user's hooks, signing and credentials apply. No verb here
//! destroys uncommitted work or forces a push.

mod commit;
mod guard;
mod index;
mod look;
mod program;
mod publish;
mod rearrange;
mod worktrees;

use std::sync::Arc;

use gm_actor::{Actor, Lifetime};
use gm_storage::Project;
use gm_worktree::Git;

pub struct GitActor {
    project: Arc<Project>,
    git: Git,
}

impl Actor for GitActor {
    const NAME: &'static str = "git";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        Self { git: Git::new(&project.root), project }
    }
}
