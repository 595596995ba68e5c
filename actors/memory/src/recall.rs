//! Finding memories.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use gm_actor::{Call, Handle, Lifetime};
use gm_config::settings::Settings;
use gm_messages::{
    Error, Result,
    embed::{Embed, Lacking, Nearest, Passage, Shelf},
    memory::{LookUp, MemoryHit, MemoryStatus, Recall, Recalled, Relation, Relevant},
    text,
};

use crate::{
    MemoryActor,
    file::{Memory, WALK},
    library::Catalog,
    rank::{self, Match},
};

const USUAL_HITS: usize = 8;
const MOST_HITS: usize = 200;
const NEAREST: usize = 100;
/// A query waits this long for new memories to get their vectors. A server does the rest in the background.
const EMBEDDING_MS: u64 = 3000;
/// Each of age, doubt and a refinement takes up to this share off a score, so they order only close matches.
const AGE: f32 = 0.06;
const DOUBT: f32 = 0.06;
const REFINED: f32 = 0.15;
const OUTDATED: f32 = 0.15;
/// The least relevance of a memory that is offered unasked, or whose return counts as a use.
const SURELY_RELEVANT: f32 = 0.42;
const FEW: usize = 3;

/// By the ids of the texts, best first.
type Cosines = Vec<(u64, f32)>;

impl MemoryActor {
    fn embed(catalog: &Catalog, cpu_budget: u64, is_urgent: bool, call: &Call) -> Result<()> {
        let passage =
            |memory: Arc<Memory>| Passage { id: memory.text_id, text: Box::new(move || Some(memory.text.clone())) };
        let passages: Vec<_> = catalog.cards.iter().map(|card| passage(card.memory.clone())).collect();
        let request = Embed {
            shelf: Shelf::Memories,
            passages: Box::new(passages.into_iter()),
            are_all: true,
            cpu_budget,
            is_urgent,
        };
        call.ask(request).map(|is_through| catalog.is_embedded.store(is_through, Relaxed))
    }

    /// In a server, gets the model if need be and gives every memory its vector.
    pub(crate) fn embed_behind(&self, catalog: &Arc<Catalog>, settings: &Settings, call: &Call) {
        if self.lifetime == Lifetime::Server && settings.embed.enabled && !catalog.is_embedded.load(Relaxed) {
            let (catalog, budget, call) = (catalog.clone(), settings.embed.cpu_budget_ms, call.detached());
            self.embedding.start(move || _ = Self::embed(&catalog, budget, false, &call));
        }
    }

    fn nearest(
        &self,
        catalog: &Arc<Catalog>,
        query: &str,
        count: usize,
        waits: bool,
        call: &Call,
    ) -> Result<(Cosines, Option<String>)> {
        let settings = Settings::load(&self.project).unwrap_or_default();
        if !settings.embed.enabled {
            return Ok((Vec::new(), None));
        }
        let lacking = || call.ask(Lacking(Shelf::Memories, catalog.cards.iter().map(|card| card.text_id).collect()));
        let attempt = || {
            let mut left = if catalog.is_embedded.load(Relaxed) { 0 } else { lacking()? };
            if left > 0 && waits {
                // Another process may be at it, and then this one goes on with what there is.
                Self::embed(catalog, EMBEDDING_MS, true, call).ok();
                left = lacking()?;
            }
            catalog.is_embedded.store(left == 0, Relaxed);
            let notice = format!("{left} memories have no vector yet, and are found only by their words.");
            Ok((
                call.ask(Nearest { shelf: Shelf::Memories, query: query.to_owned(), count })?,
                (left > 0).then_some(notice),
            ))
        };
        let outcome = attempt();
        self.embed_behind(catalog, &settings, call);
        call.cancel.check()?;
        Ok(outcome.unwrap_or_else(|error: Error| {
            (Vec::new(), Some(format!("Recall is by words only: {}. {}", error.message, error.hint)))
        }))
    }

    /// With each hit's relevance.
    fn search(&self, request: &Recall, waits: bool, call: &Call) -> Result<(Recalled, Vec<f32>)> {
        let catalog = self.catalog()?;
        let (query, limit) =
            (request.query.as_deref().unwrap_or_default().trim(), request.limit.unwrap_or(USUAL_HITS).min(MOST_HITS));
        let kind = request.kind.as_ref().map(|kind| kind.trim().to_lowercase());
        let wants_walks = kind.as_deref() == Some(WALK);
        let mut reply = Recalled { ranking: "lexical".to_owned(), notices: catalog.notices(), hits: Vec::new() };
        if catalog.cards.iter().all(|card| card.is_walk != wants_walks) {
            return Ok((reply, Vec::new()));
        }
        let path = request.path.as_deref().map(|path| self.project.relative(path)).transpose()?;
        let is_filtered = path.is_some()
            || kind.is_some()
            || request.namespace.is_some()
            || request.tier.is_some()
            || request.status.is_some();
        let named = catalog.get(query);
        let matches = match named {
            Some(card) => vec![Match { card, relevance: 1.0 }],
            None if query.is_empty() => {
                let mut all: Vec<_> = catalog.cards.iter().map(|card| Match { card, relevance: 0.0 }).collect();
                all.sort_by_key(|it| (std::cmp::Reverse(it.card.memory.updated), it.card.text_id));
                all
            }
            None => {
                let count = if is_filtered {
                    usize::MAX
                } else {
                    NEAREST + limit + catalog.cards.iter().filter(|it| it.is_walk).count()
                };
                let (nearest, notice) = self.nearest(&catalog, query, count, waits, call)?;
                reply.notices.extend(notice);
                reply.ranking = if nearest.is_empty() { "lexical" } else { "hybrid" }.to_owned();
                rank::matches(&catalog, query, &nearest)
            }
        };

        let mut judge = self.judge(&catalog)?;
        let is_below = |anchor: &str| path.as_ref().is_none_or(|path| std::path::Path::new(anchor).starts_with(path));
        let mut found: Vec<(MemoryHit, &Memory, f32)> = Vec::new();
        // More than are wanted, since age and doubt reorder them; a few more each, for their near-duplicates.
        for Match { card, relevance } in
            matches.into_iter().filter(|it| named.is_some() || it.card.is_walk == wants_walks).take_while(|_| limit > 0)
        {
            let (memory, front) = (&*card.memory, card.memory.front());
            if kind.as_ref().is_some_and(|kind| *kind != memory.kind)
                || request.namespace.as_ref().is_some_and(|wanted| wanted != front.namespace())
                || (path.is_some() && !front.anchors.iter().any(|anchor| is_below(&anchor.path)))
                || judge.is_forgotten(&memory.key)?
            {
                continue;
            }
            let mut hit = judge.hit(memory)?;
            let is_hidden = hit.status == MemoryStatus::Invalid && named.is_none();
            if request.status.map_or(is_hidden, |wanted| wanted != hit.status)
                || request.tier.is_some_and(|tier| tier != hit.tier)
            {
                continue;
            }
            let is_refined = judge.incoming(memory)?.iter().any(|(relation, _)| *relation == Relation::Refines);
            let losses = [
                AGE * (1.0 - judge.freshness(memory, 30.0)),
                DOUBT * (1.0 - hit.confidence as f32),
                if is_refined { REFINED } else { 0.0 },
                if hit.status > MemoryStatus::Assumed { OUTDATED } else { 0.0 },
            ];
            hit.score =
                f64::from(losses.iter().fold(relevance, |score, loss| score * (1.0 - loss)) * 1000.0).round() / 1000.0;
            match found.iter_mut().find(|(_, known, _)| rank::are_alike(&known.terms, &memory.terms)) {
                Some((known, its_memory, _)) => {
                    let worth =
                        |hit: &MemoryHit, memory: &Memory| (hit.status <= MemoryStatus::Assumed, memory.updated);
                    if worth(&hit, memory) > worth(known, its_memory) {
                        (hit.score, hit.merged, *its_memory) =
                            (hit.score.max(known.score), std::mem::take(&mut known.merged), memory);
                        std::mem::swap(known, &mut hit);
                    }
                    known.merged.push(hit.key);
                }
                None => found.push((hit, memory, relevance)),
            }
            if found.len() >= 2 * limit + 4
                || found.iter().map(|(hit, ..)| hit.merged.len()).sum::<usize>() >= MOST_HITS
            {
                break;
            }
        }
        found.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
        let relevances;
        (reply.hits, relevances) = found.into_iter().take(limit).map(|(hit, _, relevance)| (hit, relevance)).unzip();
        Ok((reply, relevances))
    }
}

impl Handle<Recall> for MemoryActor {
    fn handle(&self, request: Recall, call: &Call) -> Result<Recalled> {
        request
            .query
            .as_deref()
            .filter(|query| !query.trim().is_empty())
            .map(|query| text::required("query", query))
            .transpose()?;
        let notice = self.share(false, call);
        let (mut reply, relevances) = self.search(&request, true, call)?;
        reply.notices.extend(notice);
        let used = reply.hits.iter().zip(relevances).take(FEW).filter(|(_, relevance)| *relevance >= SURELY_RELEVANT);
        self.count_uses(&used.map(|(hit, _)| hit.key.as_str()).collect::<Vec<_>>(), call);
        Ok(reply)
    }
}

impl Handle<Relevant> for MemoryActor {
    fn handle(&self, Relevant { task, walks }: Relevant, call: &Call) -> Result<Vec<MemoryHit>> {
        let request =
            Recall { query: Some(task), limit: Some(FEW), kind: walks.then(|| WALK.to_owned()), ..Recall::default() };
        let (reply, relevances) = self.search(&request, false, call)?;
        // By words alone, a long task shares only a small part of itself with any memory.
        let least = if reply.ranking == "hybrid" { SURELY_RELEVANT } else { SURELY_RELEVANT / 2.0 };
        Ok(reply
            .hits
            .into_iter()
            .zip(relevances)
            .filter(|(_, relevance)| *relevance >= least)
            .map(|(hit, _)| hit)
            .collect())
    }
}

impl Handle<LookUp> for MemoryActor {
    fn handle(&self, LookUp { key, cites }: LookUp, call: &Call) -> Result<Option<MemoryHit>> {
        let catalog = self.catalog()?;
        let mut judge = self.judge(&catalog)?;
        let hit = judge.find(&key)?.map(|card| judge.hit(&card.memory)).transpose()?;
        if cites && hit.is_some() {
            self.count_uses(&[&key], call);
        }
        Ok(hit)
    }
}
