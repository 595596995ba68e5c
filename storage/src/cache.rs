//! Derived data in a file of its own. Losing one costs time and nothing else, so no failure here is an error.

use std::path::Path;

use serde::{Serialize, de::DeserializeOwned};

use crate::disk::{self, Durability};

/// The encoding has no field names, so a cache is only read by the version that wrote it.
const WRITER: &[u8] = concat!("gm ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

pub fn load<T: DeserializeOwned + Default>(path: &Path) -> T {
    let bytes = std::fs::read(path).unwrap_or_default();
    bytes.strip_prefix(WRITER).and_then(|rest| postcard::from_bytes(rest).ok()).unwrap_or_default()
}

pub fn save(path: &Path, value: &impl Serialize) {
    save_within(usize::MAX, path, value);
}

/// Keeps nothing that is larger than `budget` bytes.
pub fn save_within(budget: usize, path: &Path, value: &impl Serialize) {
    match postcard::to_extend(value, WRITER.to_vec()) {
        Ok(bytes) if bytes.len() <= budget => _ = disk::write(path, &bytes, Durability::Rebuildable),
        _ => _ = std::fs::remove_file(path),
    }
}
