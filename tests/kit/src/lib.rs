//! Throw-away repositories and an MCP client, for tests and benchmarks. Everything here panics on failure.

mod fuzz;
mod git_server;
mod mcp;
mod repo;
mod server;

use std::time::{Duration, Instant};

pub use fuzz::mutants;
pub use git_server::GitServer;
pub use mcp::{Mcp, SharedMcp};
pub use repo::{Reply, Repo};
pub use server::{Response, Server};

/// Waits for something that another process is about to do. Background work needs an idle core, so it may have to wait
/// for the other tests to end.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(600);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
