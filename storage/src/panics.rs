//! The last panics of a worktree's actors, so that `gm doctor` can tell of those in servers.

use gm_messages::{health::Panic, text};

use crate::{Project, cache};

const KEPT: usize = 10;

pub fn recent(project: &Project) -> Vec<Panic> {
    cache::load(&project.state("panics"))
}

pub fn record(project: &Project, actor: &str, message: &str) {
    let latest = Panic { at: crate::now(), actor: actor.to_owned(), message: text::clip(message, 300) };
    let panics: Vec<_> = [latest].into_iter().chain(recent(project)).take(KEPT).collect();
    cache::save(&project.state("panics"), &panics);
}
