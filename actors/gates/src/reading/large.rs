//! Secrets and conflict markers in a file that is too large to hold in memory.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Read},
    path::Path,
};

use super::{Reading, new_secrets};
use crate::conflicts;

const CHUNK: u64 = 4 << 20;
/// Each chunk starts with this much of the last, so that nothing is missed where they meet.
const OVERLAP: usize = 8 << 10;

pub fn read(reading: &mut Reading, file: &Path, path: &str, before: &str) -> io::Result<()> {
    let (mut file, mut chunk) = (File::open(file)?, Vec::new());
    let (mut lines_before, mut seen) = (0, HashSet::new());
    while file.by_ref().take(CHUNK).read_to_end(&mut chunk)? > 0 {
        let text = String::from_utf8_lossy(&chunk);
        for (mut secret, id) in new_secrets(path, before, &text).into_iter().filter(|(_, id)| seen.insert(id.clone())) {
            secret.line += lines_before;
            reading.secrets.push((secret, id));
        }
        if let Some((mut remark, line)) = conflicts::new_marker(before, &text).filter(|_| reading.conflict.is_none()) {
            remark.line += lines_before;
            reading.conflict = Some((remark, line));
        }
        let passed = chunk.drain(..chunk.len().saturating_sub(OVERLAP));
        lines_before += passed.filter(|byte| *byte == b'\n').count() as u32;
    }
    Ok(())
}
