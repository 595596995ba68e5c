//! Measures gm beside its peers, in one run on one machine. Every figure is printed with its target.

mod bench;
mod plans;
mod start;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;

use crate::bench::Bench;

#[derive(Parser)]
struct Options {
    /// The binary under test; build it with --release
    #[arg(long, default_value = "target/release/gm")]
    gm: PathBuf,
    /// Where install-peers.sh put the peers
    #[arg(long)]
    peers: PathBuf,
    /// Which benchmarks to run; all by default
    suites: Vec<Suite>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suite {
    /// MCP start-up, idle cost and reply sizes
    Start,
    /// Add, list-ready and close
    Plans,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let found = |path: &PathBuf| path.canonicalize().unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
    let mut bench = Bench::new(found(&options.gm), found(&options.peers));
    for suite in if options.suites.is_empty() { clap::ValueEnum::value_variants() } else { options.suites.as_slice() } {
        match suite {
            Suite::Start => start::run(&mut bench),
            Suite::Plans => plans::run(&mut bench),
        }
    }
    ExitCode::from(u8::from(bench.misses > 0))
}
