//! A tally of the checks that a receipt made needless. It is kept outside the store, so that a cached run syncs nothing.

use std::{fs::File, io::Write};

use gm_messages::Millis;

use crate::{Project, disk};

const LARGEST: u64 = 4 << 20;

/// Each entry is when, and how long the check had taken. An append this short is atomic.
pub fn record(project: &Project, saved: Millis) {
    let path = project.state("reuse");
    let Ok(mut file) = File::options().create(true).append(true).open(&path) else { return };
    file.write_all(&[crate::now().to_le_bytes(), saved.to_le_bytes()].concat()).ok();
    if file.metadata().is_ok_and(|metadata| metadata.len() > LARGEST) {
        std::fs::rename(&path, project.state("reuse.old")).ok();
    }
}

/// The time saved by each reuse since `then`.
pub fn since(project: &Project, then: Millis) -> Vec<Millis> {
    let files = ["reuse.old", "reuse"].map(|name| disk::read(&project.state(name), 2 * LARGEST).ok().flatten());
    let entries = files.iter().flatten().flat_map(|bytes| bytes.as_chunks::<8>().0.as_chunks::<2>().0);
    entries
        .map(|entry| entry.map(Millis::from_le_bytes))
        .filter(|[at, _]| *at >= then)
        .map(|[_, saved]| saved)
        .collect()
}
