//! Reading a repository: its refs and objects, the picture of its worktree, and what a walk changed.

mod baseline;
mod git;
mod hashing;
pub mod lines;
pub mod ownership;
mod private;
mod refs;
mod remote;
mod scan;
pub mod share;
mod state;

pub use baseline::Baseline;
pub use git::{Git, locate};
pub use hashing::is_blob;
pub use private::private_objects;
pub use scan::Scanner;
pub use state::{IndexEntry, Operation};
