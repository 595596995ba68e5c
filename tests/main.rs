//! End-to-end tests of the built binary. Those marked `ignore` need more than Rust and git; `.ci/run` runs them too.

mod bad_input;
mod checks;
mod cli;
mod concurrency;
mod exec;
mod history;
mod hosts;
mod mcp;
mod ordinary_days;
mod plan;
mod processes;
mod reference;
mod runners;
mod shop;
mod walks;
