//! The commands that are not verbs.

use std::sync::Arc;

use gm_config::source;
use gm_messages::{
    Result,
    config::FollowSources,
    mesh::{JoinMesh, LeaveMesh},
};
use gm_supervisor::{Caller, Supervisor};

use crate::{
    board, demo, doctor, hook, hosts, init, manuals,
    output::{Output, Reply},
    person, render_advice, spool, verify,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve MCP on stdio; hosts start this
    Mcp,
    /// Walk a small task in a temporary repository: refused, then complete
    Demo,
    /// Write .gm/gm.config.json with the checks that gm detects; overwrites nothing
    Init {
        /// Also add a few lines about gm to the agent's rules file
        #[arg(long)]
        rules: bool,
    },
    /// Add gm to the coding agents on this machine
    Register(hosts::Register),
    /// Take gm out of the coding agents on this machine
    Unregister(hosts::Target),
    /// Examine gm's state here, and its entries in the coding agents on this machine
    Doctor {
        /// Rebuild what is derived, restore what has a copy, and move damaged files aside
        #[arg(long)]
        fix: bool,
    },
    /// Judge everything since a commit, for CI: the checks and the diff gates
    Verify(verify::Options),
    /// For a person at a terminal: accept the findings that need one
    Waive {
        /// Only this gate's findings, its failures included
        gate: Option<String>,
        /// Why; it goes into the report
        #[arg(long)]
        reason: String,
    },
    /// For a person at a terminal: end the walk, so that the next starts afresh
    Abort,
    /// For a person at a terminal: let gm fetch and use the configuration repository that this project names
    Trust {
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
    },
    /// Show the walk on a live, read-only page on this machine
    Board(board::Options),
    /// Share claims, messages and walks with other clones, through a ref of the git remote
    #[command(subcommand)]
    Mesh(Membership),
    /// Serve verbs as files in .gm/exec-spool/, for agents without MCP, until stopped
    Spool,
    /// Get the embedding model and its runtime now, rather than on first use
    Models { action: ModelsAction },
    /// Print a script that completes gm's commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page; read it with `gm man | man -l -`
    Man,
    /// Answer a host's hook; hosts start this
    Hook {
        event: hook::Event,
        /// Whose dialect to speak
        #[arg(long)]
        host: hosts::Host,
    },
}

#[derive(clap::Subcommand)]
pub enum Membership {
    /// Join; from then on `prd-claim` asks the remote
    Join {
        /// What the others call this clone
        #[arg(long)]
        name: Option<String>,
        /// By default, the remote that a push goes to
        #[arg(long)]
        remote: Option<String>,
    },
    /// Give up this clone's claims, and leave
    Leave,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ModelsAction {
    Fetch,
}

impl Command {
    pub async fn run(self, supervisor: &Arc<Supervisor>, caller: Caller, output: Output) -> Result<Reply> {
        match self {
            Self::Mcp => {
                follow_sources(supervisor.clone(), caller.clone());
                gm_mcp::serve(supervisor.clone(), caller).await.map(|()| Reply::silent())
            }
            Self::Spool => {
                follow_sources(supervisor.clone(), caller.clone());
                spool::run(supervisor, caller, output).await.map(|()| Reply::silent())
            }
            Self::Models { action: ModelsAction::Fetch } => {
                let fetch = move || gm_embedder::fetch::ensure(&caller.cancel, &*caller.progress);
                let folder = tokio::task::spawn_blocking(fetch).await.map_err(gm_messages::Error::internal)??.folder;
                Ok(Reply {
                    text: format!("The embedding model is in {}.", folder.display()),
                    value: serde_json::json!({ "folder": folder }),
                })
            }
            Self::Board(options) => board::run(options, supervisor, caller, output).await,
            Self::Mesh(Membership::Join { name, remote }) => {
                let roster = supervisor.ask(JoinMesh { name, remote }, &caller).await?;
                Ok(Reply { value: serde_json::json!(roster), text: render_advice::roster(roster) })
            }
            Self::Mesh(Membership::Leave) => {
                let notices = Vec::from_iter(supervisor.ask(LeaveMesh, &caller).await?);
                let text = format!("This clone is in no mesh now.\n{}", crate::render::notes(&notices));
                Ok(Reply { value: serde_json::json!({ "notices": notices }), text })
            }
            Self::Completions { shell } => Ok(manuals::completions(shell)),
            Self::Man => manuals::man(),
            Self::Trust { revoke } => person::trust(supervisor, &caller, revoke).await,
            Self::Verify(options) => verify::run(options, supervisor, &caller).await,
            Self::Waive { gate, reason } => person::waive(supervisor, &caller, gate, reason).await,
            Self::Abort => person::abort(supervisor, &caller).await,
            Self::Hook { event, host } => {
                hook::run(event, host, supervisor, caller).await;
                Ok(Reply::silent())
            }
            Self::Doctor { fix } => doctor::run(supervisor, &caller, fix).await,
            Self::Demo => demo::run(supervisor, caller, output).await,
            Self::Init { rules } => init::run(supervisor, &caller, rules).await,
            Self::Register(register) => hosts::register(&register, || supervisor.project(&caller)),
            Self::Unregister(target) => hosts::unregister(&target, || supervisor.project(&caller)),
        }
    }
}

/// No verb waits for a sync, so a server starts one before the first walk can pin old rules. Opening the project
/// costs memory, and is left for later where nothing names a source.
fn follow_sources(supervisor: Arc<Supervisor>, caller: Caller) {
    let own = caller.directory().ancestors().any(|dir| dir.join(".gm").join(source::FILE).exists());
    if own || gm_storage::project::home().is_some_and(|home| home.join(source::FILE).exists()) {
        tokio::spawn(async move { supervisor.ask(FollowSources { starts_walk: false }, &caller).await });
    }
}
