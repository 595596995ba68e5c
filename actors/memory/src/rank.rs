//! How well each memory answers a query, by meaning and by words.

use foldhash::HashMap;

use crate::{
    file,
    library::{Card, Catalog, bit},
};

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// What having every word of the query is worth, beside a cosine. It goes by the square of the share, since notes on one
/// topic share a word or two by chance.
const WORDS: f32 = 0.35;
/// Texts on different subjects come below this.
const UNRELATED: f32 = 0.2;

pub struct Match<'a> {
    pub card: &'a Card,
    pub relevance: f32,
}

/// Those that bear on the query at all, best first. `nearest` has the best cosines, by the ids of their texts.
pub fn matches<'a>(catalog: &'a Catalog, query: &str, nearest: &[(u64, f32)]) -> Vec<Match<'a>> {
    let mut wanted = file::terms(query);
    wanted.dedup();
    let (mut having, mut counts) = (vec![0.0_f32; wanted.len()], Vec::new());
    for (at, card) in catalog.cards.iter().enumerate() {
        for (place, term) in
            wanted.iter().enumerate().filter(|(_, term)| card.signature[bit(**term).0] & bit(**term).1 != 0)
        {
            let terms = &card.memory.terms;
            let count =
                terms[terms.partition_point(|it| it < term)..].iter().take_while(|it| *it == term).count() as f32;
            if count > 0.0 {
                having[place] += 1.0;
                let length = 1.0 - B + B * terms.len() as f32 / catalog.average_length;
                counts.push((at, place, count * (K1 + 1.0) / (count + K1 * length)));
            }
        }
    }
    let all = catalog.cards.len() as f32;
    // A word that no memory has counts as the rarest that one has.
    let rarity: Vec<_> = having.iter().map(|it| (1.0 + (all - it.max(1.0) + 0.5) / (it.max(1.0) + 0.5)).ln()).collect();
    let (whole, mut shares) = (rarity.iter().sum::<f32>(), vec![0.0; catalog.cards.len()]);
    counts.into_iter().for_each(|(at, place, weight)| shares[at] += weight * rarity[place] / whole);

    let cosines: HashMap<_, _> = nearest.iter().copied().collect();
    let lowest = nearest.last().map(|(_, cosine)| cosine.min(UNRELATED));
    let judge = |(card, share): (&'a Card, f32)| {
        let cosine = cosines.get(&card.text_id).copied().or(lowest);
        let relevance = cosine.map_or(share, |cosine| cosine.max(0.0) + WORDS * share * share);
        (share > 0.0 || cosine > Some(UNRELATED)).then_some(Match { card, relevance })
    };
    let mut matches: Vec<_> = catalog.cards.iter().zip(shares).filter_map(judge).collect();
    matches.sort_unstable_by(|a, b| b.relevance.total_cmp(&a.relevance).then(a.card.text_id.cmp(&b.card.text_id)));
    matches
}

/// Whether two texts share seven in ten of their words.
pub fn are_alike(one: &[u32], other: &[u32]) -> bool {
    let distinct = |terms: &[u32]| terms.chunk_by(PartialEq::eq).count();
    let shared = one.chunk_by(PartialEq::eq).filter(|run| other.binary_search(&run[0]).is_ok()).count();
    shared > 0 && 10 * shared >= 7 * (distinct(one) + distinct(other) - shared)
}
