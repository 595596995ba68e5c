//! The default configuration repository, embedded, and the code that reads any configuration.

pub mod auto;
mod builtin;
mod document;
pub mod drawing;
pub mod explain;
pub mod graph;
pub mod json;
mod layer;
mod original;
pub mod packs;
pub mod prose;
pub mod rules;
pub mod services;
pub mod settings;
pub mod skills;
pub mod source;
mod tiers;
pub mod validate;
pub mod vendor;
pub mod workflow;

pub use tiers::Tiers;
