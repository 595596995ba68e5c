//! Fusing what words and meaning say, and then ranking for code.
//!
//! Files are ranked, each by its best chunk and by itself as a whole, so that hits come from several of them. The
//! weights were fitted on `loadtests/queries/tuning`; judge a change by `loadtests/queries/held-out`.

use foldhash::HashMap;
use gm_config::settings::Settings;
use gm_messages::Result;
use gm_syntax::paths;
use tantivy::{postings::Postings, schema::IndexRecordOption};

use super::{
    lexical::{self, Bm25},
    passages::{Sort, sort_of},
    query::Query,
};
use crate::{
    corpus::{self, FileId},
    document::{self, Position, Tag},
    scope::Scope,
    store,
    view::View,
    words,
};

/// The weights of a file's words and of its names, beside that of its best chunks.
const WHOLE_FILE: f32 = 0.6;
const ALL_NAMES: f32 = 0.2;
/// What a word adds to a chunk by being in the name of something that it defines.
const NAMES_IN_CHUNK: f32 = 0.35;
/// What a file's next best chunks add to its best.
const SECOND_BY_WORDS: f32 = 0.3;
const SECOND_BY_MEANING: f32 = 0.05;
/// The power of a file's worth that counts before fusing, so that tests do not take the first places of each list.
const WORTH_IN_LISTS: f32 = 0.3;
/// What it adds that a file's name or folder agrees with the query.
const NAME_SAYS_QUERY: f32 = 1.0;
const QUERY_SAYS_NAME: f32 = 0.3;
const FOLDER_SAYS_QUERY: f32 = 0.3;
/// How far `config` agrees with `configuration`.
const ABBREVIATION: f32 = 0.6;
const SHORTLIST: usize = 400;
const CANDIDATES: usize = 100;
/// What each further chunk of one file is worth beside the one before it.
const ANOTHER_CHUNK: f32 = 0.25;

#[derive(Default)]
struct Candidate {
    file: FileId,
    /// BM25 over its words, and over the names of its path and symbols.
    whole: f32,
    names: f32,
    chunks: HashMap<u32, f32>,
    /// Its chunks among the query's neighbours, nearest first, with their cosines.
    near: Vec<(u32, f32)>,
    /// How surely it defines what the query names, and in which chunk.
    defines: f32,
    definition: Option<u32>,
}

pub struct Ranker<'a> {
    view: &'a View,
    query: &'a Query,
    scope: &'a Scope,
    docs: Option<bool>,
    settings: &'a Settings,
    candidates: Vec<Candidate>,
    term_weights: Vec<f32>,
    meaning_weight: f32,
}

fn keep_best<T>(items: &mut Vec<(f32, T)>, most: usize) {
    // Stable, so that equals stay in order of path.
    if items.len() > most * 4 {
        let mut scores: Vec<_> = items.iter().map(|(score, _)| *score).collect();
        let least = *scores.select_nth_unstable_by(most, |one, other| other.total_cmp(one)).1;
        items.retain(|(score, _)| *score >= least);
    }
    items.sort_by(|one, other| other.0.total_cmp(&one.0));
    items.truncate(most);
}

impl<'a> Ranker<'a> {
    pub fn new(
        view: &'a View,
        query: &'a Query,
        scope: &'a Scope,
        docs: Option<bool>,
        settings: &'a Settings,
    ) -> Result<Self> {
        let bm25 = Bm25::new(settings);
        let (whole, term_weights) = lexical::files(view, query, store::WORDS, bm25)?;
        let (names, _) = lexical::files(view, query, store::NAMES, bm25)?;
        let mut defining = HashMap::<FileId, f32>::default();
        for (name, likelihood) in &query.names {
            for tag in [Tag::Defines, Tag::DefinesType] {
                let files = view.tagged(tag, name)?;
                // A name that many files define says little about any of them.
                let share = likelihood / if query.is_a_name { 1.0 } else { (files.len() as f32).sqrt() };
                files.into_iter().for_each(|file| *defining.entry(file).or_default() += share);
            }
        }
        // What a library defines, the file that re-exports it stands for.
        for (name, _) in query.names.iter().filter(|_| query.is_a_name && defining.is_empty()).collect::<Vec<_>>() {
            let is_facade = |file: &FileId| corpus::module(view.path(*file)) == corpus::folder(view.path(*file));
            defining.extend(view.tagged(Tag::Imports, name)?.into_iter().filter(is_facade).map(|file| (file, 0.5)));
        }
        let mut ranker =
            Self { view, query, scope, docs, settings, candidates: Vec::new(), term_weights, meaning_weight: 0.0 };
        let mut promise: Vec<_> = whole.iter().zip(&names).map(|(whole, names)| whole + names).collect();
        defining.iter().for_each(|(file, surely)| {
            promise[*file as usize] = (promise[*file as usize] + 1.0) * (1.0 + surely * 4.0)
        });
        let promising = promise
            .into_iter()
            .zip(0..)
            .filter(|(promise, file)| *promise > 0.0 && (scope.is_everything() || scope.has(view.path(*file))));
        let mut shortlist: Vec<(f32, FileId)> = promising.collect();
        keep_best(&mut shortlist, SHORTLIST);
        shortlist.iter_mut().for_each(|(promise, file)| *promise *= ranker.worth(*file));
        keep_best(&mut shortlist, CANDIDATES);

        let files: Vec<_> = shortlist.into_iter().map(|(_, file)| file).collect();
        let candidate = |file: &FileId| Candidate {
            file: *file,
            whole: whole[*file as usize],
            names: names[*file as usize],
            defines: defining.get(file).copied().unwrap_or(0.0),
            ..Candidate::default()
        };
        let mut candidates: Vec<_> = files.iter().map(candidate).collect();
        for (field, weight) in [(store::WORDS, 1.0), (store::NAMES, NAMES_IN_CHUNK)] {
            let add =
                |place: usize, chunk, score| *candidates[place].chunks.entry(chunk).or_default() += weight * score;
            lexical::chunks(view, query, &ranker.term_weights, field, bm25, &files, add)?;
        }
        for candidate in candidates.iter_mut().filter(|candidate| query.is_a_name && candidate.defines > 0.0) {
            let facts = view.facts(candidate.file)?;
            let named = facts
                .outline
                .symbols
                .iter()
                .filter(|symbol| query.names.last().is_some_and(|(name, _)| *name == symbol.name));
            let is_owned = |symbol: &gm_outline::Symbol| {
                query.names.iter().any(|(name, _)| *name == symbol.owner && *name != symbol.name)
            };
            let symbol = named.min_by_key(|symbol| {
                (!is_owned(symbol), !symbol.kind.is_type(), symbol.kind == gm_outline::Kind::Block)
            });
            candidate.definition =
                symbol.map(|symbol| facts.chunks.partition_point(|(chunk, _)| chunk.end_line < symbol.line) as u32);
        }
        ranker.candidates = candidates;
        Ok(ranker)
    }

    /// Vectors count for as much of the code as has them, since the nearest of a few may be far.
    pub fn add_meaning(&mut self, neighbours: &[(u64, f32)], coverage: f32) -> Result<()> {
        self.meaning_weight = self.settings.scoring.fusion_vector_list_weight * coverage;
        let mut positions = Vec::new();
        for (id, cosine) in neighbours {
            let term = document::passage_term(*id);
            for part in self.view.all_parts() {
                part.each(store::WORDS, &term, IndexRecordOption::WithFreqsAndPositions, |file, postings| {
                    if self.scope.has(self.view.path(file)) {
                        postings.positions(&mut positions);
                        let place = self.candidates.iter().position(|known| known.file == file).unwrap_or_else(|| {
                            self.candidates.push(Candidate { file, ..Candidate::default() });
                            self.candidates.len() - 1
                        });
                        self.candidates[place].near.push((Position(positions[0]).chunk(), *cosine));
                    }
                })?;
            }
        }
        Ok(())
    }

    /// How likely a file of its sort is to be what anyone is looking for.
    fn worth(&self, file: FileId) -> f32 {
        let path = self.view.path(file);
        match sort_of(path) {
            _ if self.view.measures(file).is_generated() || paths::is_borrowed(path) => 0.3,
            Sort::Source => 1.0,
            Sort::Declarations => 0.7,
            Sort::Aside if self.query.mentions_tests => 0.7,
            Sort::Aside => 0.35,
            Sort::Document => self.docs.map_or(0.35, |wanted| f32::from(u8::from(wanted))),
            Sort::Data => 0.35,
        }
    }

    /// How much of the query a name says, and how much of that name the query says.
    fn likeness(&self, name: &str) -> (f32, f32) {
        let own: Vec<_> = words::identifiers(name).flat_map(words::parts).map(|part| words::stem(&part)).collect();
        let whole = words::stem(&name.to_lowercase().replace(['_', '-', '.'], ""));
        let agreement = |term: &str, word: &str| match term.len().min(word.len()) {
            _ if term == word => 1.0,
            3.. if term.starts_with(word) || word.starts_with(term) => ABBREVIATION,
            _ => 0.0,
        };
        let said = || self.query.terms.iter().zip(&self.term_weights).filter(|(term, _)| term.is_said);
        let covered: f32 = said()
            .map(|(term, weight)| {
                weight * own.iter().chain([&whole]).map(|word| agreement(&term.text, word)).fold(0.0, f32::max)
            })
            .sum();
        let explained: f32 =
            own.iter().map(|word| said().map(|(term, _)| agreement(&term.text, word)).fold(0.0, f32::max)).sum();
        let is_spelled_out = self.query.terms.iter().any(|term| term.text == whole);
        (
            covered / said().map(|(_, weight)| weight).sum::<f32>().max(0.01),
            if is_spelled_out { 1.0 } else { explained / own.len().max(1) as f32 },
        )
    }

    fn fused(&self) -> Vec<f32> {
        let top_chunks = |it: &Candidate| {
            let mut scores: Vec<_> = it.chunks.values().copied().collect();
            scores.sort_by(|one, other| other.total_cmp(one));
            scores.iter().zip([1.0, SECOND_BY_WORDS, SECOND_BY_WORDS / 2.0]).map(|(score, share)| score * share).sum()
        };
        let nearness = |it: &Candidate| {
            it.near
                .iter()
                .zip([1.0, SECOND_BY_MEANING, SECOND_BY_MEANING])
                .map(|((_, cosine), share)| cosine * share)
                .sum()
        };
        type Score<'a> = &'a dyn Fn(&Candidate) -> f32;
        let lists: [(f32, Score); 4] = [
            (1.0, &top_chunks),
            (WHOLE_FILE, &|it| it.whole),
            (ALL_NAMES, &|it| it.names),
            (self.meaning_weight, &nearness),
        ];
        let k = self.settings.scoring.fusion_rrf_k.max(1.0);
        let worth: Vec<_> = self.candidates.iter().map(|it| self.worth(it.file).powf(WORTH_IN_LISTS)).collect();
        let mut fused = vec![0.0; self.candidates.len()];
        for (weight, score) in lists {
            let mut list: Vec<_> = self
                .candidates
                .iter()
                .zip(&worth)
                .map(|(it, worth)| score(it) * worth)
                .zip(0..)
                .filter(|(score, _)| *score > 0.0)
                .collect();
            keep_best(&mut list, usize::MAX / 4);
            list.iter()
                .enumerate()
                .for_each(|(rank, (_, place)): (_, &(f32, usize))| fused[*place] += weight * k / (k + rank as f32));
        }
        fused
    }

    /// Files with their chunks, best first.
    pub fn best(&self, most: usize) -> Vec<(FileId, u32)> {
        let mut hits = Vec::new();
        for (candidate, fused) in self.candidates.iter().zip(self.fused()) {
            let module = corpus::module(self.view.path(candidate.file));
            let ((covered, explained), (by_folder, _)) =
                (self.likeness(paths::name(module)), self.likeness(paths::name(corpus::folder(module))));
            let by_path = 1.0 + NAME_SAYS_QUERY * covered + QUERY_SAYS_NAME * explained + FOLDER_SAYS_QUERY * by_folder;
            let by_definition = 1.0 + self.settings.scoring.fusion_identifier_boost * candidate.defines;
            let score = (fused + 0.01) * by_path * by_definition * self.worth(candidate.file);
            let shares = std::iter::successors(Some(score), |share| Some(share * ANOTHER_CHUNK));
            hits.extend(
                shares
                    .zip(candidate.best_chunks(most))
                    .filter(|(score, _)| *score > 0.0)
                    .map(|(score, chunk)| (score, (candidate.file, chunk))),
            );
        }
        keep_best(&mut hits, most);
        hits.into_iter().map(|(_, hit)| hit).collect()
    }
}

impl Candidate {
    fn best_chunks(&self, most: usize) -> Vec<u32> {
        let (mut scores, top) =
            (self.chunks.clone(), self.chunks.values().fold(0.01, |top: f32, score| top.max(*score)));
        self.near
            .iter()
            .enumerate()
            .for_each(|(rank, (chunk, _))| *scores.entry(*chunk).or_default() += top / (rank + 2) as f32);
        scores.extend(self.definition.map(|chunk| (chunk, f32::MAX)).or(scores.is_empty().then_some((0, 0.0))));
        let mut chunks: Vec<_> = scores.into_iter().collect();
        chunks.sort_by(|one, other| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0)));
        chunks.into_iter().take(most).map(|(chunk, _)| chunk).collect()
    }
}
