//! End-to-end tests of the built binary. Those marked `ignore` need more than Rust and git; `.ci/run` runs them too.

mod bad_input;
mod checks;
mod ci;
mod cli;
mod concurrency;
mod exec;
mod git;
mod history;
mod hooks;
mod hosts;
mod mcp;
mod ordinary_days;
mod people;
mod plan;
mod processes;
mod real_hosts;
mod reference;
mod runners;
mod shop;
mod shortcuts;
mod walks;
