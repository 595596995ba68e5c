//! Writing to the index. Each commit stands by itself, so a build that is killed goes on from its last one.

use std::{fs, path::Path, time::Instant};

use gm_actor::Call;
use gm_messages::{Millis, Result};
use gm_syntax::paths;
use rayon::prelude::*;
use tantivy::{IndexWriter, Term, indexer::NoMergePolicy};

use crate::{
    corpus::FileId,
    document,
    store::{self, failed},
    trigrams::{GROUP, Group},
    view::{Segment, View},
};

/// The first commit comes soon, so that early queries find something. Later ones are larger, for fewer segments.
const FIRST_COMMIT: u64 = 64 << 20;
const LARGEST_COMMIT: u64 = 128 << 20;
const MOST_THREADS: usize = 4;
const MEMORY_A_THREAD: usize = 200 << 20;
/// Segments with fewer words than this are merged, once there are some. Large ones would cost more than they save.
const SMALL_SEGMENT: u64 = 500_000;
const MOST_SMALL_SEGMENTS: usize = 6;
/// Documents of other contents are kept up to a point, since a switch of branch may bring them back.
const STALE_KEPT: usize = 500;

/// Adds what `view` lacks, until `deadline`. The caller holds the index's lock, and took the picture at `pictured`.
pub fn run(folder: &Path, view: &View, pictured: Millis, deadline: Option<Instant>, call: &Call) -> Result<()> {
    if view.stored.segments.is_empty() {
        discard(folder);
        fs::create_dir_all(folder).map_err(failed)?;
        store::builder().create_in_dir(folder).map_err(failed)?;
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = if view.is_current() { 1 } else { cores.min(MOST_THREADS) };
    let mut writer: IndexWriter = store::open(folder)
        .and_then(|it| it.writer_with_num_threads(threads, threads * MEMORY_A_THREAD))
        .map_err(failed)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    tidy(&mut writer, view)?;

    // A pool of its own, so that scans and searches on the shared one do not queue behind it.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores).build().map_err(failed)?;
    let mut waiting = view.missing.clone();
    waiting.sort_by_cached_key(|(file, _)| !paths::is_source(view.path(*file)));
    let is_over = || call.cancel.is_cancelled() || deadline.is_some_and(|deadline| Instant::now() > deadline);
    let (mut rest, mut room) = (waiting.as_slice(), FIRST_COMMIT);
    while !rest.is_empty() && !is_over() {
        (call.progress)(&format!("indexing: {} files to go", rest.len()));
        let sizes = rest.iter().scan(0, |sum, (_, size)| Some(std::mem::replace(sum, *sum + size)));
        let batch;
        (batch, rest) = rest.split_at(sizes.take_while(|before| *before < room).count());
        let groups = batch.par_chunks(GROUP).with_max_len(1).filter(|_| !is_over());
        let added = pool.install(|| groups.try_for_each(|files| add_group(&writer, view, files, pictured)));
        // If adding failed, it is the commit that knows why.
        writer.commit().and(added).map_err(failed)?;
        room = LARGEST_COMMIT;
    }
    writer.wait_merging_threads().map_err(failed)
}

fn add_group(writer: &IndexWriter, view: &View, files: &[(FileId, u64)], pictured: Millis) -> tantivy::Result<()> {
    let (mut group, mut members) = (Group::default(), Vec::new());
    for (file, _) in files {
        if let Some(document) = view.document(*file, Some(pictured), |text| group.add(members.len(), text)) {
            writer.add_document(document)?;
            members.push(view.corpus.files[*file as usize].key);
        }
    }
    writer.add_document(document::of_group(&group, &members)).map(drop)
}

/// Removes this index, and those that other versions left.
pub fn discard(folder: &Path) {
    let siblings = folder.parent().and_then(|cache| cache.read_dir().ok()).into_iter().flatten().flatten();
    siblings
        .filter(|it| it.file_name().to_string_lossy().starts_with("search-"))
        .for_each(|it| _ = fs::remove_dir_all(it.path()));
}

fn tidy(writer: &mut IndexWriter, view: &View) -> Result<()> {
    let stale = view.parts.iter().flat_map(|part| {
        let is_stale = |at: &usize| {
            let is_of_use =
                part.files[*at].is_some() || part.segment.members(*at as u32).any(|key| view.by_key.contains_key(&key));
            !is_of_use && !part.segment.reader.is_deleted(*at as u32)
        };
        (0..part.files.len()).filter(is_stale).map(|at| part.segment.documents[at].0)
    });
    let stale: Vec<_> = stale.collect();
    let is_small = |segment: &Segment| {
        segment.reader.inverted_index(store::WORDS).is_ok_and(|index| index.total_num_tokens() < SMALL_SEGMENT)
    };
    let is_hollow = |segment: &Segment| segment.reader.num_docs() < segment.reader.num_deleted_docs();
    let merged = view.stored.segments.iter().filter(|segment| is_small(segment) || is_hollow(segment));
    let merged: Vec<_> = merged.map(|segment| segment.reader.segment_id()).collect();
    if merged.len() > MOST_SMALL_SEGMENTS || view.stored.segments.iter().any(|segment| is_hollow(segment)) {
        writer.merge(&merged).wait().map_err(failed)?;
    }
    if stale.len() > STALE_KEPT + view.corpus.files.len() / 4 {
        stale.into_iter().for_each(|key| _ = writer.delete_term(Term::from_field_u64(store::KEY, key)));
    }
    Ok(())
}
