//! Test runners: finding them in a command, getting each test's result, and selecting tests.
//!
//! gm runs the project's own command, and meets the runner wherever that starts it. A runner that is a program is met
//! by a [shim](shim) on `PATH`, and one that is a library by a hook that its interpreter loads. Both write the same
//! events into the folder of a [`Recording`].

pub mod console;
pub mod inspections;
mod junit;
mod known;
mod launch;
mod plan;
mod recording;
mod report;
pub mod resolve;
pub mod shim;

use std::io;

pub use crate::{
    known::RUNNERS,
    plan::{Plan, own_name},
    recording::Recording,
    report::Results,
};
use crate::{launch::Launch, report::Report};

pub struct Runner {
    pub name: &'static str,
    /// Given a command from the program's bare name on, how many of its words it takes to say "run the tests".
    recognise: fn(&[&str]) -> Option<usize>,
    /// The extensions of the code that its tests exercise.
    pub exercises: &'static [&'static str],
    source: Source,
}

/// Where a runner's results come from.
enum Source {
    /// A shim takes the place of these programs, and runs the real one with this function.
    Shim(&'static [&'static str], fn(&mut Launch) -> io::Result<Option<Report>>),
    Hook,
    /// It has no report that gm could ask for.
    Console,
}

/// A runner in a command.
#[derive(Clone, Copy)]
pub struct Found {
    pub runner: &'static Runner,
    /// Which word is its program or script.
    program: usize,
    /// Which word is the first of its own arguments.
    arguments: usize,
}

impl Runner {
    /// Looks past what only launches another program, such as `npx` or `python -m`.
    pub fn find(words: &[String]) -> Option<Found> {
        let program = resolve::launched(words)?;
        let name = resolve::program_name(&words[program]);
        let command: Vec<_> = [name].into_iter().chain(words[program + 1..].iter().map(String::as_str)).collect();
        if command.iter().any(|word| ["--help", "--version"].contains(word)) {
            return None;
        }
        let found =
            |runner: &'static Self| Some(Found { runner, program, arguments: program + (runner.recognise)(&command)? });
        RUNNERS.iter().find_map(found)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        RUNNERS.iter().find(|runner| runner.name == name)
    }

    /// Whether gm can have it go on after a failure, and run only some tests.
    pub fn can_be_steered(&self) -> bool {
        !matches!(self.source, Source::Console)
    }
}
