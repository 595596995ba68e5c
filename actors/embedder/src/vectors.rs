//! The vectors of a repository's worktrees: a file of fixed-size records that only grows, mirrored in memory and scanned exactly.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom, Write},
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use foldhash::HashSet;
use gm_messages::{Error, Result};
use gm_storage::disk::{self, Durability};
use simsimd::SpatialSimilarity;

use crate::model::{DIMENSIONS, Vector};

/// An id, a scale and the values.
const RECORD: usize = 8 + 4 + DIMENSIONS;
/// 100 MB, and a scan of a few milliseconds.
const MOST: usize = 250_000;

type Record = [u8; RECORD];

pub struct Vectors {
    file: PathBuf,
    inode: u64,
    bytes: Vec<u8>,
}

fn id_of(record: &Record) -> u64 {
    bytemuck::pod_read_unaligned(&record[..8])
}

impl Vectors {
    pub fn new(file: PathBuf) -> Self {
        Self { file, inode: 0, bytes: Vec::new() }
    }

    fn records(&self) -> &[Record] {
        self.bytes.as_chunks().0
    }

    /// Counts them without loading any.
    pub fn stored(&self) -> usize {
        self.file.metadata().map_or(0, |metadata| metadata.len() as usize / RECORD)
    }

    pub fn has_room(&self) -> bool {
        self.records().len() < MOST
    }

    pub fn ids(&self) -> HashSet<u64> {
        self.records().iter().map(id_of).collect()
    }

    /// Reads what any process has added. A record that a kill cut short is left out.
    pub fn catch_up(&mut self) {
        let Ok((metadata, mut file)) = File::open(&self.file).and_then(|file| Ok((file.metadata()?, file))) else {
            return self.bytes.clear();
        };
        if std::mem::replace(&mut self.inode, metadata.ino()) != metadata.ino()
            || metadata.len() < self.bytes.len() as u64
        {
            self.bytes.clear();
        }
        file.seek(SeekFrom::Start(self.bytes.len() as u64)).and_then(|_| file.read_to_end(&mut self.bytes)).ok();
        self.bytes.truncate(self.records().len() * RECORD);
    }

    /// Only the holder of the embedder's lock may call this.
    pub fn append(&mut self, vectors: &[(u64, Vector)]) -> Result<()> {
        let mut added = Vec::new();
        for (id, Vector { values, scale }) in vectors {
            added.extend([bytemuck::bytes_of(id), bytemuck::bytes_of(scale), bytemuck::cast_slice(values)].concat());
        }
        let write = || {
            self.file.parent().map(fs::create_dir_all);
            let mut file = File::options().create(true).append(true).open(&self.file)?;
            file.set_len((self.stored() * RECORD) as u64)?;
            file.write_all(&added)
        };
        write().map_err(|cause| Error::io(format_args!("write {}", self.file.display()), &cause))?;
        self.catch_up();
        Ok(())
    }

    /// Some stale ones stay, since a switch of branch may bring their passages back.
    pub fn drop_stale(&mut self, live: &HashSet<u64>) -> Result<()> {
        if self.records().len() > live.len() + live.len() / 2 + 1000 {
            let kept: Vec<_> = self.records().iter().filter(|record| live.contains(&id_of(record))).copied().collect();
            disk::write(&self.file, kept.as_flattened(), Durability::Rebuildable)?;
            self.catch_up();
        }
        Ok(())
    }

    pub fn nearest(&self, query: &Vector, count: usize) -> Vec<(u64, f32)> {
        let cosine = |record: &Record| {
            let product = i8::dot(&query.values, bytemuck::cast_slice(&record[12..])).unwrap_or_default() as f32;
            (id_of(record), product * query.scale * bytemuck::pod_read_unaligned::<f32>(&record[8..12]))
        };
        let mut scored: Vec<_> = self.records().iter().map(cosine).collect();
        let best_first = |one: &(u64, f32), other: &(u64, f32)| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0));
        if scored.len() > count {
            scored.select_nth_unstable_by(count, best_first);
            scored.truncate(count);
        }
        scored.sort_unstable_by(best_first);
        scored
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vector_finds_itself_after_a_torn_write_and_in_another_process() {
        let (dir, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(5));
        let all: Vec<_> = (0..2000).map(|id| (id, Vector::of(&std::array::from_fn(|_| random.f32() - 0.5)))).collect();
        let [mut writer, mut reader] = [(); 2].map(|()| Vectors::new(dir.path().join("vectors")));
        writer.append(&all[..20]).unwrap();
        File::options().append(true).open(&writer.file).unwrap().write_all(&[7; 100]).unwrap();
        reader.catch_up();
        writer.append(&all[20..]).unwrap();
        reader.catch_up();
        for (id, vector) in &all[..40] {
            let (found, cosine) = reader.nearest(vector, 3)[0];
            assert!(found == *id && (cosine - 1.0).abs() < 1e-3);
        }
        writer.drop_stale(&(5..9).collect()).unwrap();
        reader.catch_up();
        assert_eq!(reader.ids(), (5..9).collect());
    }
}
