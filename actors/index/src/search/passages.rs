//! Which files matter most to a search, and so the order in which their chunks get vectors.

use std::sync::{Arc, OnceLock};

use gm_config::settings::Settings;
use gm_messages::embed::Passage;
use gm_syntax::paths;

use crate::{corpus::FileId, document, view::View};

const ASIDE: [&str; 12] = [
    "example",
    "examples",
    "_examples",
    "sample",
    "samples",
    "demo",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "fuzz",
    "docs",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Source,
    /// Says what exists, and not how it works.
    Declarations,
    /// Tests, examples and benchmarks.
    Aside,
    Document,
    Data,
}

pub fn sort_of(path: &str) -> Sort {
    let is_aside =
        |folder: &str| ASIDE.iter().any(|known| folder.eq_ignore_ascii_case(known)) || folder.ends_with(".Tests");
    match () {
        () if paths::is_prose(path) => Sort::Document,
        () if !paths::is_code(path) => Sort::Data,
        // A Java package may well be called `example`.
        () if paths::is_test_side(path)
            || path.split("/java/").take(1).flat_map(|start| start.split('/')).any(is_aside) =>
        {
            Sort::Aside
        }
        () if [".d.ts", ".pyi", ".h"].iter().any(|ending| path.ends_with(ending)) => Sort::Declarations,
        () => Sort::Source,
    }
}

/// Source before the rest, and shallow files before deep ones. Each sort's files get their first chunks embedded
/// before any gets its later ones. Data and generated code get none.
pub fn by_use(
    view: Arc<View>,
    mut files: Vec<FileId>,
    settings: &Settings,
) -> Box<dyn Iterator<Item = Passage> + Send> {
    files.retain(|file| has_passages(&view, *file));
    files.sort_by_cached_key(|file| (sort_of(view.path(*file)), view.path(*file).matches('/').count()));
    let first = settings.index.max_chunks_per_file_per_pass;
    let (own, others) = files.split_at(files.partition_point(|file| sort_of(view.path(*file)) == Sort::Source));
    let turns = [own, others].into_iter().flat_map(|files| [(files, 0..first), (files, first..usize::MAX)]);
    let turns: Vec<_> =
        turns.flat_map(|(files, chunks)| files.iter().map(move |file| (*file, chunks.clone()))).collect();
    Box::new(turns.into_iter().flat_map(move |(file, wanted)| {
        let facts = (view.measures(file).chunks() > wanted.start).then(|| view.read_facts(file).ok()).flatten();
        let (view, text) = (view.clone(), Arc::new(OnceLock::new()));
        facts.unwrap_or_default().chunks.into_iter().take(wanted.end).skip(wanted.start).map(move |(chunk, id)| {
            let (view, text) = (view.clone(), text.clone());
            Passage {
                id,
                text: Box::new(move || {
                    document::passage(view.path(file), text.get_or_init(|| view.text(file)), &chunk, id)
                }),
            }
        })
    }))
}

fn has_passages(view: &View, file: FileId) -> bool {
    let path = view.path(file);
    sort_of(path) != Sort::Data && !paths::is_borrowed(path) && !view.measures(file).is_generated()
}

/// How many chunks of source there are, which is what vectors have to cover before they count in full.
pub fn of_source(view: &View) -> usize {
    let source =
        view.corpus.ids().filter(|file| sort_of(view.path(*file)) == Sort::Source && has_passages(view, *file));
    source.map(|file| view.measures(file).chunks()).sum()
}
