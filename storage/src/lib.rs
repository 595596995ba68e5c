//! Everything gm keeps on disk, and the care it takes in writing it.

pub mod aging;
pub mod briefing;
pub mod cache;
mod copy;
pub mod disk;
pub mod lock;
pub mod panics;
pub mod project;
pub mod records;
pub mod reuse;
pub mod row_file;
pub mod stamp;
pub mod store;

use std::time::{SystemTime, UNIX_EPOCH};

pub use project::Project;

pub fn now() -> gm_messages::Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

/// Eight characters, 40 bits: ids made in different clones do not collide.
pub fn random_suffix() -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    // The standard hasher is keyed by the operating system; a clock seed could repeat between processes.
    let bits = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
    (0..8).map(|place| ALPHABET[(bits >> (5 * place)) as usize % 32] as char).collect()
}
