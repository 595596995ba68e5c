//! The default configuration repository, embedded, and the code that reads any configuration.

mod builtin;
pub mod graph;
pub mod json;
pub mod prose;
pub mod rules;
pub mod settings;
pub mod skills;
