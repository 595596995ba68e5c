//! BM25: first over whole files, which is cheap, and then over the chunks of the best of those.

use gm_config::settings::Settings;
use gm_messages::Result;
use tantivy::{
    DocSet,
    postings::Postings,
    schema::{Field, IndexRecordOption},
};

use super::query::Query;
use crate::{corpus::FileId, document::Position, store, view::View};

/// Among few files nearly every word is common, yet it is still rare among their chunks.
const LEAST_RARITY: f32 = 0.3;
const USUAL_CHUNK_WORDS: f32 = 90.0;

#[derive(Clone, Copy)]
pub struct Bm25 {
    k1: f32,
    b: f32,
}

impl Bm25 {
    pub fn new(settings: &Settings) -> Self {
        Self { k1: settings.scoring.bm25_k1.max(0.01), b: settings.scoring.bm25_b.clamp(0.0, 1.0) }
    }

    pub fn rarity(having: usize, all: usize) -> f32 {
        (1.0 + (all.saturating_sub(having) as f32 + 0.5) / (having as f32 + 0.5)).ln()
    }

    /// `length` is relative to the usual one.
    pub fn of(self, count: u32, length: f32) -> f32 {
        count as f32 * (self.k1 + 1.0) / (count as f32 + self.k1 * (1.0 - self.b + self.b * length))
    }
}

/// Each file's score in one field, and each term's weight in it.
pub fn files(view: &View, query: &Query, field: Field, bm25: Bm25) -> Result<(Vec<f32>, Vec<f32>)> {
    let parts: Vec<_> = view
        .all_parts()
        .map(|part| Ok((part, part.segment.reader.get_fieldnorms_reader(field).map_err(store::failed)?)))
        .collect::<Result<_>>()?;
    let (count, usual) = view.population(field)?;
    let (mut scores, mut weights, mut having) = (vec![0.0; view.corpus.files.len()], Vec::new(), Vec::new());
    for term in &query.terms {
        having.clear();
        for (part, lengths) in &parts {
            part.each(field, &term.text, IndexRecordOption::WithFreqs, |file, postings| {
                having.push((file, bm25.of(postings.term_freq(), lengths.fieldnorm(postings.doc()) as f32 / usual)));
            })?;
        }
        let weight = term.weight * (Bm25::rarity(having.len(), count) + LEAST_RARITY);
        having.iter().for_each(|(file, score)| scores[*file as usize] += weight * score);
        weights.push(weight);
    }
    Ok((scores, weights))
}

/// Calls `add` with the place of a file in `files`, one of its chunks, and what a term adds to that chunk's score.
pub fn chunks(
    view: &View,
    query: &Query,
    weights: &[f32],
    field: Field,
    bm25: Bm25,
    files: &[FileId],
    mut add: impl FnMut(usize, u32, f32),
) -> Result<()> {
    let mut positions = Vec::new();
    for part in view.all_parts() {
        let here = files.iter().enumerate().filter_map(|(place, file)| {
            Some((view.home(*file).filter(|(home, _)| std::ptr::eq(*home, part))?.1, place))
        });
        let mut here: Vec<_> = here.collect();
        here.sort_unstable();
        for (term, weight) in query.terms.iter().zip(weights).filter(|_| !here.is_empty()) {
            let Some(mut postings) = part.postings(field, &term.text, IndexRecordOption::WithFreqsAndPositions)? else {
                continue;
            };
            for (document, place) in &here {
                if postings.doc() <= *document && postings.seek(*document) == *document {
                    postings.positions(&mut positions);
                    for same in positions.chunk_by(|one, next| one == next) {
                        let position = Position(same[0]);
                        add(
                            *place,
                            position.chunk(),
                            weight * bm25.of(same.len() as u32, position.words() / USUAL_CHUNK_WORDS),
                        );
                    }
                }
            }
        }
    }
    Ok(())
}
