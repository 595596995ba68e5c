//! `fog`: what is known, assumed, stale or unknown, by path.

use std::{collections::BTreeMap, path::Path};

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    memory::{Fog, FogMap, MemoryStatus, Place},
    plan::{PrdList, UnknownList},
    text,
    tree::{Freshness, TakeDiff},
    walk::CurrentWalk,
};

use crate::MemoryActor;

const ENTRIES_SHOWN: usize = 5;
const STATES: [&str; 4] = ["unknown", "stale", "assumed", "known"];

impl Handle<Fog> for MemoryActor {
    fn handle(&self, request: Fog, call: &Call) -> Result<FogMap> {
        let (catalog, top) = (self.catalog()?, self.project.relative(request.path.as_deref().unwrap_or_default())?);
        let is_wanted = |path: &str| Path::new(path).starts_with(&top);
        let (mut judge, mut lists) = (self.judge(&catalog)?, BTreeMap::<String, [Vec<String>; 4]>::new());
        let mut add = |path: &str, state: usize, name: &str, words: &str| {
            lists.entry(path.to_owned()).or_default()[state].push(format!("{name}: {}", text::clip(words, 100)));
        };
        for memory in catalog.cards.iter().map(|card| &card.memory) {
            let anchors: Vec<_> = memory.front().anchors.iter().filter(|anchor| is_wanted(&anchor.path)).collect();
            if anchors.is_empty() || judge.is_forgotten(&memory.key)? {
                continue;
            }
            call.cancel.check()?;
            let hit = judge.hit(memory)?;
            let state = match hit.status {
                MemoryStatus::Invalid => continue,
                MemoryStatus::Stale => 1,
                MemoryStatus::Assumed | MemoryStatus::Contested => 2,
                MemoryStatus::Known => 3,
            };
            anchors.iter().for_each(|anchor| add(&anchor.path, state, &hit.key, &hit.text));
        }
        let open = PrdList { status: Some("open".to_owned()), limit: Some(usize::MAX), ..PrdList::default() };
        for unknown in call.ask(UnknownList(open))?.items {
            let paths = gm_anchors::paths_in(&unknown.subject, &self.project);
            let nowhere = (paths.is_empty() && top.is_empty()).then_some(".");
            let paths =
                paths.iter().map(String::as_str).filter(|path| is_wanted(path) || Path::new(&top).starts_with(path));
            paths.chain(nowhere).for_each(|path| add(path, 0, &unknown.id, &unknown.subject));
        }
        let diff = call
            .ask(CurrentWalk)
            .and_then(|view| call.ask(TakeDiff { pinned: view.pinned, freshness: Freshness::Watched }));
        let changed = diff.iter().flat_map(|diff| &diff.changes).map(|change| change.path.clone());
        let limit = request.limit.unwrap_or(50);
        let unexplored = changed.filter(|path| is_wanted(path) && !lists.contains_key(path)).take(limit).collect();
        let patch = |(path, mut lists): (String, [Vec<String>; 4])| {
            let worst = lists.iter().position(|list| !list.is_empty()).unwrap_or(0);
            for list in &mut lists {
                list.sort();
                list.dedup();
                let more = list.drain(list.len().min(ENTRIES_SHOWN)..).count();
                list.extend((more > 0).then(|| format!("and {more} more")));
            }
            let [unknown, stale, assumed, known] = lists;
            (worst, Place { path, state: STATES[worst].to_owned(), known, assumed, stale, unknown })
        };
        let mut paths: Vec<_> = lists.into_iter().map(patch).collect();
        paths.sort_by_key(|(worst, _)| *worst);
        Ok(FogMap {
            total: paths.len(),
            paths: paths.into_iter().take(limit).map(|(_, patch)| patch).collect(),
            unexplored,
        })
    }
}
