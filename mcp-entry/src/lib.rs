//! gm as an MCP server on stdio. No other crate knows MCP.

mod asking;
mod catalog;
mod jobs;
mod report;
mod sandbox;
mod server;
mod stdio;

use std::sync::Arc;

use gm_messages::{Error, Result};
use gm_supervisor::{Caller, Supervisor};
use rmcp::ServiceExt;
use tokio::signal::unix::{SignalKind, signal};

/// Serves until the host closes stdin or sends a signal; hosts differ in which they use.
pub async fn serve(supervisor: Arc<Supervisor>, caller: Caller) -> Result<()> {
    let [mut interrupt, mut terminate] =
        [SignalKind::interrupt(), SignalKind::terminate()].map(|kind| signal(kind).ok());
    let received = async |signal: &mut Option<tokio::signal::unix::Signal>| match signal {
        Some(signal) => _ = signal.recv().await,
        None => std::future::pending().await,
    };
    let server = server::Server::new(supervisor, caller);
    let jobs = server.jobs.clone();
    let serving = async {
        match server.serve(stdio::open(jobs.clone())).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Error::internal),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(Error::invalid(
                format!("the MCP handshake failed: {cause}"),
                "`gm mcp` is for a host to start; see `gm register`.",
            )),
        }
    };
    let outcome = tokio::select! {
        outcome = serving => outcome,
        () = received(&mut interrupt) => Ok(()),
        () = received(&mut terminate) => Ok(()),
    };
    jobs.cancel_all();
    outcome
}
