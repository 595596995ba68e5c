//! A second copy of the store's lasting records, from which a lost store is made again.
//!
//! The first line is the size of the copy when it was last written whole. Each other line is one transaction: a JSON
//! list of names and values. A line is added before its commit, so the copy lacks nothing that was acknowledged. It is
//! not synced, since the store is.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Write},
    os::unix::fs::FileExt,
    path::Path,
};

use gm_messages::{Error, Result};
use serde_json::Value;

use crate::disk::{self, Durability};

const HEADER: usize = 16;
/// The copy is written whole again when it has doubled, and grown by this much.
const SLACK: u64 = 4 << 20;

#[derive(Default)]
pub struct Changes(Vec<u8>);

impl Changes {
    /// `value` is JSON on one line; `None` removes the record.
    pub fn add(&mut self, name: &str, value: Option<&[u8]>) {
        let start = if self.0.is_empty() { "\n[" } else { "," };
        self.0.extend([format!("{start}[{},", Value::from(name)).as_bytes(), value.unwrap_or(b"null"), b"]"].concat());
    }

    /// Adds these to the copy, or replaces it with `everything`.
    pub fn keep(mut self, path: &Path, everything: impl FnOnce() -> Result<Self>) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let Some(mut file) = open_with_room(path) else { return everything()?.replace(path) };
        self.0.push(b']');
        file.write_all(&self.0).map_err(|cause| Error::io(format_args!("write {}", path.display()), &cause))
    }

    pub fn replace(self, path: &Path) -> Result<()> {
        let header = format!("{:0HEADER$}", HEADER + self.0.len() + 1);
        disk::write(path, &[header.as_bytes(), &self.0, b"]"].concat(), Durability::Rebuildable)
    }
}

fn open_with_room(path: &Path) -> Option<File> {
    let (file, mut header) = (File::options().read(true).append(true).open(path).ok()?, [0; HEADER]);
    file.read_exact_at(&mut header, 0).ok()?;
    let whole: u64 = str::from_utf8(&header).ok()?.parse().ok()?;
    (whole..2 * whole + SLACK).contains(&file.metadata().ok()?.len()).then_some(file)
}

/// The records that the copy ends up with. A line that a kill or a full disk cut short was never committed.
pub fn read(path: &Path) -> io::Result<BTreeMap<String, Value>> {
    let bytes = match std::fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    let lines = bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let mut records: BTreeMap<_, _> = lines.flat_map(|changes: Vec<(String, Value)>| changes).collect();
    records.retain(|_, value| !value.is_null());
    Ok(records)
}
