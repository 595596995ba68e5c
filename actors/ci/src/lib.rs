//! The CI actor: asks GitHub or GitLab about a commit, and reads the logs of its runs.

mod forge;
mod github;
mod gitlab;
mod glance;
mod http;
mod logs;
mod status;
mod token;
mod triggers;

use std::{collections::HashSet, sync::Arc};

use gm_actor::{Actor, Call, Lifetime};
use gm_config::settings::Settings;
use gm_messages::{Result, check::CurrentRules, ci::CiAddress, tree::Oid};
use gm_storage::Project;
use gm_worktree::Git;
use parking_lot::Mutex;

/// Cloned by the threads that watch a commit.
#[derive(Clone)]
pub struct CiActor(Arc<State>);

struct State {
    project: Arc<Project>,
    git: Git,
    lifetime: Lifetime,
    web: http::Web,
    watched: Mutex<HashSet<Oid>>,
    pace: Mutex<glance::Pace>,
}

impl Actor for CiActor {
    const NAME: &'static str = "ci";

    fn start(project: Arc<Project>, lifetime: Lifetime) -> Self {
        let web = http::Web::new(project.cache("forge"));
        Self(Arc::new(State {
            git: Git::new(&project.root),
            project,
            lifetime,
            web,
            watched: Mutex::default(),
            pace: Mutex::default(),
        }))
    }
}

impl State {
    /// The address that the open walk pinned, or else the present one.
    fn address(&self, call: &Call) -> Result<CiAddress> {
        match call.ask(CurrentRules)? {
            Some(pinned) => Ok(pinned.rules.ci.clone()),
            None => Ok(gm_config::rules::ci_address(&Settings::load(&self.project)?.ci, None)),
        }
    }
}
