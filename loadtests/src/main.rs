//! Measures gm beside its peers, in one run on one machine. Every figure is printed with its target.

mod bench;
mod gates;
mod history;
mod plans;
mod sources;
mod start;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, ValueEnum};

use crate::bench::Bench;

#[derive(Parser)]
struct Options {
    /// The binary under test; build it with --release
    #[arg(long, global = true, default_value = "target/release/gm")]
    gm: PathBuf,
    #[command(subcommand)]
    task: Task,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Time gm beside its peers
    Peers {
        /// Where install-peers.sh put them
        dir: PathBuf,
        /// Which benchmarks to run; all by default
        suites: Vec<Suite>,
    },
    /// Put a repository's commits through the diff gates, newest first
    History {
        repository: PathBuf,
        #[arg(long, default_value_t = 0)]
        skip: usize,
        #[arg(long, default_value_t = 100)]
        count: usize,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// MCP start-up, idle cost and reply sizes
    Start,
    /// Add, list-ready and close
    Plans,
    /// The diff gates on a large diff
    Gates,
    /// Configuration repositories, healthy and not
    Sources,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let found = |path: &PathBuf| path.canonicalize().unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
    match options.task {
        Task::History { repository, skip, count } => {
            history::run(found(&options.gm), &found(&repository), skip, count);
            ExitCode::SUCCESS
        }
        Task::Peers { dir, suites } => {
            let mut bench = Bench::new(found(&options.gm), found(&dir));
            for suite in if suites.is_empty() { Suite::value_variants() } else { &suites } {
                match suite {
                    Suite::Start => start::run(&mut bench),
                    Suite::Plans => plans::run(&mut bench),
                    Suite::Gates => gates::run(&mut bench),
                    Suite::Sources => sources::run(&mut bench),
                }
            }
            ExitCode::from(u8::from(bench.misses > 0))
        }
    }
}
