//! The index as it applies to the worktree at one moment.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, OnceLock, Weak},
};

use foldhash::HashMap;
use gm_messages::{Millis, Result, text, tree::Picture};
use gm_storage::{disk, stamp::Stamp};
use parking_lot::Mutex;
use rayon::prelude::*;
use tantivy::{
    DocId, DocSet, Index, SegmentReader, TERMINATED, TantivyDocument, Term,
    postings::SegmentPostings,
    schema::{Field, IndexRecordOption, Value},
    store::StoreReader,
};

use crate::{
    calls::Modules,
    corpus::{Corpus, FileId, on_disk},
    document::{self, Facts, Measures, Tag},
    store,
};

/// So much that the index lacks is read on the spot, in a few tenths of a second at most.
const FEW_FILES: usize = 100;
const FEW_BYTES: u64 = 2 << 20;
const FACTS_KEPT: usize = 3000;

pub struct Segment {
    pub reader: SegmentReader,
    store: StoreReader,
    members: Option<tantivy::fastfield::Column<u64>>,
    /// For each document, its key and measures.
    pub documents: Vec<(u64, Measures)>,
}

/// What is on disk, as of one commit.
#[derive(Default)]
pub struct Stored {
    pub stamp: Option<Stamp>,
    pub segments: Vec<Arc<Segment>>,
}

/// A segment, with the file that each of its documents is of now.
pub struct Part {
    pub segment: Arc<Segment>,
    pub files: Vec<Option<FileId>>,
}

pub struct View {
    pub root: PathBuf,
    /// Weak, so that the picture's owner can change it without making a copy.
    pub picture: Weak<Picture>,
    pub largest_parsed: usize,
    pub corpus: Corpus,
    pub by_key: HashMap<u64, FileId>,
    pub stored: Arc<Stored>,
    pub parts: Vec<Part>,
    /// For each file, its part and document.
    homes: Vec<Option<(u32, DocId)>>,
    /// The files that the index lacks, with their sizes.
    pub missing: Vec<(FileId, u64)>,
    /// Those, in memory, if they are few.
    overlay: OnceLock<Option<Part>>,
    facts: Mutex<HashMap<FileId, Arc<Facts>>>,
    pub modules: OnceLock<Modules>,
    pub source_chunks: OnceLock<usize>,
    populations: Mutex<HashMap<Field, (usize, f32)>>,
}

impl Segment {
    pub fn groups(&self) -> impl Iterator<Item = DocId> {
        (0..).zip(&self.documents).filter(|(_, (_, measures))| measures.is_group()).map(|(group, _)| group)
    }

    /// The keys of a group's files; none for a file's own document.
    pub fn members(&self, group: DocId) -> impl Iterator<Item = u64> {
        self.members.iter().flat_map(move |members| members.values_for_doc(group))
    }
    fn all_of(index: &Index, known: &[Arc<Self>]) -> tantivy::Result<Vec<Arc<Self>>> {
        let open = |segment: &tantivy::Segment| {
            let is_same = |known: &&Arc<Self>| {
                (known.reader.segment_id(), known.reader.delete_opstamp())
                    == (segment.id(), segment.meta().delete_opstamp())
            };
            if let Some(known) = known.iter().find(is_same) {
                return Ok(known.clone());
            }
            let reader = SegmentReader::open(segment)?;
            let (keys, measures) = (reader.fast_fields().u64("key")?, reader.fast_fields().u64("measures")?);
            let documents = (0..reader.max_doc())
                .map(|at| (keys.first(at).unwrap_or(0), Measures(measures.first(at).unwrap_or(0))))
                .collect();
            Ok(Arc::new(Self {
                members: reader.fast_fields().column_opt("members")?,
                store: reader.get_store_reader(1)?,
                reader,
                documents,
            }))
        };
        index.searchable_segments()?.iter().map(open).collect()
    }
}

impl Stored {
    /// An index that is missing or damaged holds nothing.
    pub fn open(folder: &std::path::Path, last: Arc<Self>) -> Arc<Self> {
        let commit = || Stamp::at(&folder.join("meta.json"));
        loop {
            let stamp = commit();
            if stamp == last.stamp {
                return last;
            }
            match store::open(folder).and_then(|index| Segment::all_of(&index, &last.segments)) {
                // Another process may have merged segments away between the reading of their names and of them.
                Err(_) if commit() != stamp => {}
                segments => return Arc::new(Self { stamp, segments: segments.unwrap_or_default() }),
            }
        }
    }
}

impl Part {
    pub fn postings(&self, field: Field, term: &str, detail: IndexRecordOption) -> Result<Option<SegmentPostings>> {
        let index = self.segment.reader.inverted_index(field).map_err(store::failed)?;
        index.read_postings(&Term::from_field_text(field, term), detail).map_err(store::failed)
    }

    /// Calls `visit` for each file that has the term, with the postings standing at it.
    pub fn each(
        &self,
        field: Field,
        term: &str,
        detail: IndexRecordOption,
        mut visit: impl FnMut(FileId, &mut SegmentPostings),
    ) -> Result<()> {
        let Some(mut postings) = self.postings(field, term, detail)? else { return Ok(()) };
        while postings.doc() != TERMINATED {
            self.files[postings.doc() as usize].inspect(|file| visit(*file, &mut postings));
            postings.advance();
        }
        Ok(())
    }
}

impl View {
    pub fn new(
        root: PathBuf,
        picture: &Arc<Picture>,
        stored: Arc<Stored>,
        largest_parsed: usize,
        last: Option<&Self>,
    ) -> Self {
        let corpus = Corpus::of(&root, picture, largest_parsed as u64);
        let by_key: HashMap<_, _> = corpus.files.iter().map(|file| file.key).zip(0..).collect();
        let mut homes = vec![None; corpus.files.len()];
        let part = |(number, segment): (u32, &Arc<Segment>)| {
            let claim = |(document, (key, _)): (DocId, &(u64, Measures))| {
                let file: FileId = *by_key.get(key).filter(|_| !segment.reader.is_deleted(document))?;
                homes[file as usize].is_none().then(|| homes[file as usize] = Some((number, document)))?;
                Some(file)
            };
            Part { files: (0..).zip(&segment.documents).map(claim).collect(), segment: segment.clone() }
        };
        let parts = (0..).zip(&stored.segments).map(part).collect();
        // A sparse checkout has files that are not there.
        let sized = |file: FileId| match fs::metadata(on_disk(&root, corpus.path(file))) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => None,
            metadata => Some((file, metadata.map_or(0, |metadata| metadata.len()))),
        };
        // During a first build nearly all are missing, and were measured for the last view.
        let known = |file: FileId| {
            let last = last?;
            let then = last.by_key.get(&corpus.files[file as usize].key)?;
            Some((file, last.missing[last.missing.binary_search_by_key(then, |(file, _)| *file).ok()?].1))
        };
        let missing = corpus.ids().filter(|file| homes[*file as usize].is_none());
        let missing = missing.filter_map(|file| known(file).or_else(|| sized(file))).collect();
        Self {
            picture: Arc::downgrade(picture),
            root,
            largest_parsed,
            corpus,
            by_key,
            stored,
            parts,
            homes,
            missing,
            overlay: OnceLock::new(),
            facts: Mutex::default(),
            modules: OnceLock::new(),
            source_chunks: OnceLock::new(),
            populations: Mutex::default(),
        }
    }

    pub fn path(&self, file: FileId) -> &str {
        self.corpus.path(file)
    }

    pub fn text(&self, file: FileId) -> String {
        disk::lossy(&self.bytes(file).unwrap_or_default())
    }

    fn bytes(&self, file: FileId) -> Option<Vec<u8>> {
        disk::read(&on_disk(&self.root, self.path(file)), document::LARGEST).ok()?
    }

    /// `None` if the file has changed since `pictured`, so that its document would belie its key.
    pub fn document(
        &self,
        file: FileId,
        pictured: Option<Millis>,
        on_text: impl FnOnce(&[u8]),
    ) -> Option<TantivyDocument> {
        let (bytes, path, known) = (self.bytes(file), self.path(file), &self.corpus.files[file as usize]);
        let is_as_pictured = |pictured| {
            let is_settled = Stamp::at(&on_disk(&self.root, path)).is_some_and(|stamp| stamp.settled_by(pictured));
            is_settled || bytes.as_ref().is_some_and(|bytes| gm_worktree::is_blob(known.content, bytes))
        };
        pictured
            .is_none_or(is_as_pictured)
            .then(|| document::of(known.key, path, bytes.as_deref(), self.largest_parsed, on_text))
    }

    /// Whether ranked search and the call graph see every file.
    pub fn is_current(&self) -> bool {
        let parsed = self.missing.iter().map(|(_, size)| *size);
        self.missing.len() <= FEW_FILES && parsed.sum::<u64>() <= FEW_BYTES
    }

    pub fn notices(&self) -> Vec<String> {
        let names = || text::some_of(self.missing.iter().map(|(file, _)| self.path(*file)), 3);
        let lacking = || {
            format!(
                "{} of {} files are not indexed yet and were left out: {}. `grep` is complete; `codeinsight_index` waits for the rest.",
                self.missing.len(),
                self.corpus.files.len(),
                names()
            )
        };
        Vec::from_iter((!self.is_current()).then(lacking))
    }

    fn overlay(&self) -> Option<&Part> {
        let build = || {
            let documents: Vec<_> =
                self.missing.par_iter().filter_map(|(file, _)| self.document(*file, None, |_| {})).collect();
            let mut writer =
                store::builder().single_segment_index_writer(tantivy::directory::RamDirectory::create(), 1 << 20)?;
            documents.into_iter().try_for_each(|document| writer.add_document(document))?;
            Segment::all_of(&writer.finalize()?, &[])
        };
        let part = || {
            let segment = build().expect("an index in memory does no I/O").pop()?;
            Some(Part { segment, files: self.missing.iter().map(|(file, _)| Some(*file)).collect() })
        };
        // Built outside the lock, since a thread that waits in rayon may be handed a job that asks again.
        if self.overlay.get().is_none() {
            self.overlay.set((!self.missing.is_empty() && self.is_current()).then(part).flatten()).ok();
        }
        self.overlay.get()?.as_ref()
    }

    pub fn all_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().chain(self.overlay())
    }

    pub fn home(&self, file: FileId) -> Option<(&Part, DocId)> {
        match self.homes[file as usize] {
            Some((part, document)) => Some((&self.parts[part as usize], document)),
            None => Some((self.overlay()?, self.missing.binary_search_by_key(&file, |(file, _)| *file).ok()? as DocId)),
        }
    }

    pub fn measures(&self, file: FileId) -> Measures {
        self.home(file).map(|(part, document)| part.segment.documents[document as usize].1).unwrap_or_default()
    }

    pub fn chunks(&self) -> usize {
        let live = self
            .all_parts()
            .flat_map(|part| part.files.iter().zip(&part.segment.documents))
            .filter(|(file, _)| file.is_some());
        live.map(|(_, (_, measures))| measures.chunks()).sum()
    }

    /// How many files have words in a field, and how many they have on average.
    pub fn population(&self, field: Field) -> Result<(usize, f32)> {
        if let Some(known) = self.populations.lock().get(&field) {
            return Ok(*known);
        }
        let (mut count, mut words) = (0, 0);
        for part in self.all_parts() {
            let lengths = part.segment.reader.get_fieldnorms_reader(field).map_err(store::failed)?;
            for length in (0..).zip(&part.files).filter(|(_, file)| file.is_some()).map(|(at, _)| lengths.fieldnorm(at))
            {
                (count, words) = (count + usize::from(length > 0), words + u64::from(length));
            }
        }
        Ok(*self.populations.lock().entry(field).or_insert((count, words as f32 / count.max(1) as f32)))
    }

    /// In order of path.
    pub fn tagged(&self, tag: Tag, name: &str) -> Result<Vec<FileId>> {
        let (mut files, term) = (Vec::new(), tag.term(name));
        self.all_parts()
            .try_for_each(|part| part.each(store::TAGS, &term, IndexRecordOption::Basic, |file, _| files.push(file)))?;
        files.sort_unstable();
        Ok(files)
    }

    /// For a pass over many files, which would only empty the cache.
    pub fn read_facts(&self, file: FileId) -> Result<Facts> {
        let Some((part, document)) = self.home(file) else { return Ok(Facts::default()) };
        let stored: TantivyDocument = part.segment.store.get(document).map_err(store::failed)?;
        let bytes = stored.get_first(store::FACTS).and_then(|value| value.as_bytes());
        bytes.map_or(Ok(Facts::default()), |bytes| postcard::from_bytes(bytes).map_err(store::failed))
    }

    pub fn facts(&self, file: FileId) -> Result<Arc<Facts>> {
        if let Some(known) = self.facts.lock().get(&file) {
            return Ok(known.clone());
        }
        let facts = Arc::new(self.read_facts(file)?);
        let mut kept = self.facts.lock();
        if kept.len() == FACTS_KEPT {
            kept.clear();
        }
        Ok(kept.entry(file).or_insert(facts).clone())
    }
}
