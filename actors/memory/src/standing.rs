//! What a memory is worth now: its status, tier and confidence. The status never depends on the clock.

use gm_actor::Call;
use gm_anchors::Sources;
use gm_messages::{
    Millis, Result,
    memory::{MemoryHit, MemoryStatus, MemoryTier, Relation, Usage},
    walk::PhaseStatus,
};
use gm_storage::{records, store::Reader};

use crate::{MemoryActor, file::Memory, library::Catalog};

pub const DAY: Millis = 24 * 3600 * 1000;
const SURE: f32 = 0.7;
/// Uses, with a confirmation counting as two, that earn the long-term tier, and the conceptual one.
const PROMOTIONS: [(u32, MemoryTier); 2] = [(10, MemoryTier::Conceptual), (3, MemoryTier::LongTerm)];
const LEAST_LEFT: f32 = 0.5;
const OCCASIONS_KEPT: usize = 8;

pub struct Judge<'a> {
    pub catalog: &'a Catalog,
    pub sources: Sources<'a>,
    store: Reader<'a>,
    now: Millis,
}

impl MemoryActor {
    pub(crate) fn judge<'a>(&'a self, catalog: &'a Catalog) -> Result<Judge<'a>> {
        let store = self.project.shared_store().read()?;
        Ok(Judge { catalog, sources: Sources::new(&self.project), store, now: gm_storage::now() })
    }

    /// The open walk, or else the day. Asking for a memory again on one occasion is no further use of it.
    pub(crate) fn occasion(&self, call: &Call) -> String {
        let status = call.ask(PhaseStatus::default()).unwrap_or_default();
        let walk = status.walk.filter(|_| status.outcome.is_some_and(|outcome| outcome.is_live()));
        walk.unwrap_or_else(|| format!("day-{}", gm_storage::now() / DAY))
    }

    /// A use that cannot be recorded fails nothing.
    pub(crate) fn count_uses(&self, keys: &[&str], call: &Call) {
        if keys.is_empty() {
            return;
        }
        let (store, occasion) = (self.project.shared_store(), self.occasion(call));
        let is_new = |usage: &Usage| !usage.recent.contains(&occasion);
        if keys.iter().any(|key| store.get(&records::usage(key)).is_ok_and(|usage| is_new(&usage.unwrap_or_default())))
        {
            let _ = store.write(|writer| {
                for key in keys.iter().map(|key| records::usage(key)) {
                    let Some(old) = Some(writer.get(&key)?.unwrap_or_default()).filter(is_new) else { continue };
                    let recent = [occasion.clone()].into_iter().chain(old.recent).take(OCCASIONS_KEPT).collect();
                    writer.put(&key, &Usage { count: old.count + 1, recent, last: gm_storage::now() })?;
                }
                Ok(())
            });
        }
    }
}

impl<'a> Judge<'a> {
    pub fn is_forgotten(&self, key: &str) -> Result<bool> {
        Ok(self.store.get(&records::forgotten(key))?.is_some())
    }

    pub fn find(&self, key: &str) -> Result<Option<&'a crate::library::Card>> {
        Ok(if self.is_forgotten(key)? { None } else { self.catalog.get(key) })
    }

    pub fn usage(&self, memory: &Memory) -> Result<Usage> {
        Ok(self.store.get(&records::usage(&memory.key))?.unwrap_or_default())
    }

    /// 1 for a memory written now, and half of that for each `days` since.
    pub fn freshness(&self, memory: &Memory, days: f32) -> f32 {
        0.5_f32.powf(self.now.saturating_sub(memory.updated) as f32 / DAY as f32 / days)
    }

    /// The links to it from memories that still stand.
    pub fn incoming(&self, memory: &Memory) -> Result<Vec<(Relation, &'a str)>> {
        let mut links = Vec::new();
        for (relation, key) in self.catalog.incoming.get(&memory.key).into_iter().flatten() {
            let stands = self.find(key)?.is_some_and(|card| card.memory.front().invalid.is_none());
            links.extend(stands.then_some((*relation, key.as_str())));
        }
        Ok(links)
    }

    pub fn hit(&mut self, memory: &Memory) -> Result<MemoryHit> {
        let (front, incoming) = (memory.front(), self.incoming(memory)?);
        let anchors: Vec<_> = front.anchors.iter().map(|anchor| self.sources.follow(anchor)).collect();
        let changed = anchors.iter().find_map(|anchor| anchor.clone().err());
        let rival = incoming.iter().find(|(relation, _)| *relation == Relation::Contradicts);
        let is_backed = !front.anchors.is_empty() || !front.confirmed_in.is_empty();
        let (status, because) = match (&front.invalid, changed, rival) {
            (Some(reason), ..) => (MemoryStatus::Invalid, Some(reason.clone())),
            (_, Some(change), _) => (MemoryStatus::Stale, Some(change)),
            (.., Some((_, key))) => (MemoryStatus::Contested, Some(format!("{key} contradicts it"))),
            _ if is_backed && front.confidence() >= SURE => (MemoryStatus::Known, None),
            _ => (MemoryStatus::Assumed, None),
        };
        let merit = self.usage(memory)?.count + 2 * front.confirmed_in.len() as u32;
        let earned = PROMOTIONS.iter().find(|(least, _)| merit >= *least).map(|(_, tier)| *tier);
        let tier = front.tier.max(earned).unwrap_or_default();
        let half_life = match tier {
            MemoryTier::Working => 30.0,
            MemoryTier::LongTerm => 180.0,
            MemoryTier::Conceptual => f32::INFINITY,
        };
        let confidence = front.confidence() * self.freshness(memory, half_life).max(LEAST_LEFT);
        let word = |relation: Relation| serde_json::json!(relation).as_str().unwrap_or_default().to_owned();
        let own = front.links.iter().map(|link| format!("it {} {}", word(link.relation), link.key));
        Ok(MemoryHit {
            key: memory.key.clone(),
            text: gm_secrets::redact(&memory.text),
            score: 1.0,
            status,
            because,
            kind: memory.kind.clone(),
            tier,
            confidence: f64::from(confidence * 100.0).round() / 100.0,
            anchors: anchors
                .iter()
                .zip(&front.anchors)
                .map(|(now, then)| now.as_ref().unwrap_or(then).to_string())
                .collect(),
            links: own.chain(incoming.iter().map(|(relation, key)| format!("{key} {} it", word(*relation)))).collect(),
            merged: Vec::new(),
        })
    }
}
