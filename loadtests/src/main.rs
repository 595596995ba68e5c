//! Measures gm beside its peers, in one run on one machine. Every figure is printed with its target.

mod bench;
mod callers;
mod faults;
mod gates;
mod history;
mod lab;
mod load;
mod memory;
mod plans;
mod quality;
mod search;
mod sources;
mod start;
mod tree;
mod vectors;
mod verbs;
mod workspace;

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
    /// Score ranked search on labelled queries, beside semble
    Quality {
        /// Where install-peers.sh put the peers
        dir: PathBuf,
        /// A folder with repos.json and one file of queries for each repository
        set: PathBuf,
        /// A folder with a clone of each, by its name
        clones: PathBuf,
        #[arg(long, default_value_t = 0.87)]
        target: f64,
    },
    /// Compare `callers` with a language server, on a sample of a Python or Go repository
    Callers {
        repository: PathBuf,
        /// Where to take the sample from
        folder: String,
        #[arg(long, default_value_t = 1)]
        seed: u64,
        /// The server's command
        #[arg(last = true)]
        server: Vec<String>,
    },
    /// Panic each actor, kill servers, fill the disk, cut files short and jump the clock
    Faults {
        #[arg(long, default_value_t = 1000)]
        kills: usize,
        #[arg(long, default_value_t = 1)]
        seed: u64,
        /// Which faults; all by default
        kinds: Vec<faults::Kind>,
    },
    /// Time every verb over MCP and on the CLI, in a clone of each repository
    Verbs { repositories: Vec<PathBuf> },
    /// Compare a project's tests in each kind of lab with the worktree's, and time the lab beside `cp -r`
    Lab {
        repository: PathBuf,
        /// A shell command that prints one line for each test, with its outcome
        results: String,
    },
    /// Time the exact scan of vectors beside a graph index
    Vectors,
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
    /// Indexing, searching and seeing an edit
    Search,
    /// The quality and the time of `recall`
    Memory,
    /// Checks in 200 packages
    Workspace,
    /// `gates` on Linux
    Tree,
    /// 64 agents on Linux for ten minutes, with and without trouble
    Load,
    /// As the `faults` command
    Faults,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let found = |path: &PathBuf| path.canonicalize().unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
    match options.task {
        Task::History { repository, skip, count } => {
            history::run(found(&options.gm), &found(&repository), skip, count);
            ExitCode::SUCCESS
        }
        Task::Callers { repository, folder, seed, server } => {
            callers::run(&found(&options.gm), &found(&repository), &folder, &server, seed);
            ExitCode::SUCCESS
        }
        Task::Faults { kills, seed, kinds } => {
            let mut bench = Bench::new(found(&options.gm), PathBuf::new());
            faults::run(&mut bench, &kinds, kills, seed);
            ExitCode::from(u8::from(bench.misses > 0))
        }
        Task::Verbs { repositories } => {
            verbs::run(found(&options.gm), &repositories.iter().map(found).collect::<Vec<_>>());
            ExitCode::SUCCESS
        }
        Task::Lab { repository, results } => {
            let mut bench = Bench::new(options.gm, PathBuf::new());
            lab::run(&mut bench, &found(&repository), &results);
            ExitCode::from(u8::from(bench.misses > 0))
        }
        Task::Vectors => {
            vectors::run();
            ExitCode::SUCCESS
        }
        Task::Quality { dir, set, clones, target } => {
            let mut bench = Bench::new(found(&options.gm), found(&dir));
            quality::run(&mut bench, &set, &found(&clones), target);
            ExitCode::from(u8::from(bench.misses > 0))
        }
        Task::Peers { dir, suites } => {
            let mut bench = Bench::new(found(&options.gm), found(&dir));
            for suite in if suites.is_empty() { Suite::value_variants() } else { &suites } {
                match suite {
                    Suite::Start => start::run(&mut bench),
                    Suite::Plans => plans::run(&mut bench),
                    Suite::Gates => gates::run(&mut bench),
                    Suite::Search => search::run(&mut bench),
                    Suite::Sources => sources::run(&mut bench),
                    Suite::Workspace => workspace::run(&mut bench),
                    Suite::Memory => memory::run(&mut bench),
                    Suite::Tree => tree::run(&mut bench),
                    Suite::Load => load::run(&mut bench),
                    Suite::Faults => faults::run(&mut bench, &[], 1000, 1),
                }
            }
            ExitCode::from(u8::from(bench.misses > 0))
        }
    }
}
