//! The types that every other crate speaks in. Nothing here does I/O.

pub mod advice;
pub mod board;
pub mod cancel;
pub mod check;
pub mod ci;
pub mod config;
pub mod cycle;
pub mod digest;
pub mod embed;
pub mod error;
pub mod exec;
pub mod files;
pub mod gate;
pub mod git;
pub mod graph;
pub mod health;
pub mod hive;
pub mod insight;
pub mod journal;
pub mod memory;
pub mod mesh;
pub mod obligation;
pub mod person;
pub mod plan;
pub mod prose;
pub mod registry;
pub mod report;
pub mod row;
pub mod rules;
pub mod search;
pub mod session;
pub mod statement;
pub mod task;
pub mod text;
pub mod tree;
pub mod walk;

pub use error::{Code, Error, Result};

/// Something an actor can be asked.
pub trait Message: Send + 'static {
    type Reply: Send + 'static;
}

/// Declares the replies of messages that only actors send. Verbs are declared in [`registry`].
macro_rules! messages {
    ($($message:ty => $reply:ty;)*) => {
        $(impl $crate::Message for $message { type Reply = $reply; })*
    };
}
pub(crate) use messages;

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

fn is_false(flag: &bool) -> bool {
    !flag
}
