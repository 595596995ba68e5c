//! The index actor: text search, ranked search, and who calls what.
//!
//! The index holds one document for each path and content. A query goes by the picture of the worktree, uses the
//! documents whose content is there now, and reads the other files itself. So the index can be behind, never wrong.

mod build;
mod calls;
mod corpus;
mod crux;
mod declarations;
mod document;
mod grep;
mod history;
mod insight;
mod scope;
mod search;
mod store;
mod trigrams;
mod upkeep;
mod view;
use gm_words as words;

use std::sync::Arc;

use gm_actor::{Actor, Lifetime};
use gm_storage::Project;
use gm_worktree::Git;
use parking_lot::Mutex;

use crate::{history::History, upkeep::Keeper};

pub struct IndexActor {
    project: Arc<Project>,
    git: Git,
    keeper: Arc<Keeper>,
    history: Mutex<History>,
}

impl Actor for IndexActor {
    const NAME: &'static str = "index";

    fn start(project: Arc<Project>, lifetime: Lifetime) -> Self {
        let keeper = Arc::new(Keeper::new(project.clone(), lifetime));
        Self { git: Git::new(&project.root), project, keeper, history: Mutex::default() }
    }
}
