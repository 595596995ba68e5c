//! Sharing memories through a team's ChromaDB. Both sides hold everything, and the later version of each wins; a
//! text that its writer had not seen is kept under a key of its own. So
//! ranking and staleness stay local, and nothing is lost or hidden while the server is away.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use gm_actor::Call;
use gm_config::services::ChromaSettings;
use gm_messages::{Millis, Result, embed::Vectorise, text};
use gm_storage::{cache, records};

use crate::{
    MemoryActor,
    chroma::{BATCH, Collection, Record, Version},
    file::{self, Front, Memory},
    keep,
    library::{Catalog, GENERATED, TEAM, WRITTEN},
};

const DIMENSIONS: usize = 384;
/// A first exchange of thousands is spread over several calls.
const PATIENCE: Duration = Duration::from_secs(10);

struct Exchanged {
    is_whole: bool,
    notices: Vec<String>,
}

impl MemoryActor {
    /// Only the user can say this, or a cloned project could name another's collection and read it.
    pub(crate) fn collection(&self, chroma: &ChromaSettings) -> Option<String> {
        chroma.projects.keys().next()?;
        let plain = |address: &str| address.trim().trim_end_matches('/').trim_end_matches(".git").to_owned();
        let remote = gm_worktree::Git::new(&self.project.root).push_remote().ok().flatten().map(|(_, url)| plain(&url));
        let root = self.project.main_worktree().map_or(self.project.root.clone(), |main| main.root);
        let is_this = |name: &String| {
            remote == Some(plain(name))
                || root.join(name).canonicalize().is_ok_and(|it| it == root && name.starts_with('/'))
        };
        chroma.projects.iter().find(|(name, _)| is_this(name)).map(|(_, collection)| collection.clone())
    }

    /// Returns a notice if the team's memories could not be reached. A reader exchanges at most once a debounce window.
    pub(crate) fn share(&self, has_written: bool, call: &Call) -> Option<String> {
        let settings = gm_config::Tiers::user_settings().ok()?;
        let name = &self.collection(&settings.chroma)?;
        let Some(server) = settings.chroma.url.as_deref() else {
            return Some("This project is in `chroma.projects`, and `chroma.url` is not set.".to_owned());
        };
        let file = self.project.shared("cache/chroma");
        let (tried, notice): (Millis, Option<String>) = cache::load(&file);
        if tried.abs_diff(gm_storage::now()) < settings.sync.debounce_ms && (!has_written || notice.is_some()) {
            return notice;
        }
        let outcome =
            Collection::open(server, &settings.chroma, name, &call.cancel).and_then(|it| self.exchange(&it, call));
        let notice = match outcome {
            Ok(Exchanged { is_whole: true, notices }) => {
                cache::save(&file, &(gm_storage::now(), None::<String>));
                return (!notices.is_empty()).then(|| notices.join(" "));
            }
            Ok(_) => return Some("Not all memories have been exchanged with the team's ChromaDB yet.".to_owned()),
            Err(error) => Some(format!(
                "The team's ChromaDB cannot be used ({}), so gm goes by the local store and sends changes later.",
                error.message
            )),
        };
        cache::save(&file, &(gm_storage::now(), &notice));
        notice
    }

    /// Chroma needs a vector for each record. gm ranks by its own, so without the model any will do.
    fn records(&self, outgoing: &[(&str, Version, Option<&Memory>)], call: &Call) -> Result<Vec<Record>> {
        let texts = outgoing.iter().map(|(.., memory)| memory.map(|it| it.text.clone()).unwrap_or_default());
        let mut vectors = call.ask(Vectorise(texts.collect())).unwrap_or_default().into_iter();
        let record = |(key, version, memory): &(&str, Version, Option<&Memory>)| {
            let document = gm_secrets::redact(&memory.map(Memory::render).transpose()?.unwrap_or_default());
            let vector = vectors.next().unwrap_or_else(|| vec![1.0; DIMENSIONS]);
            Ok(Record { key: (*key).to_owned(), version: *version, document, vector })
        };
        outgoing.iter().map(record).collect()
    }

    fn fetch(&self, collection: &Collection, keys: &[&String]) -> Result<Vec<Arc<Memory>>> {
        let is_sound = |(key, document): &&(String, Option<String>)| {
            keys.contains(&key) && document.as_ref().is_some_and(|it| it.len() as u64 <= file::LARGEST)
        };
        let documents = collection.documents(keys)?;
        Ok(documents.iter().filter(is_sound).filter_map(|(key, it)| Memory::parse(key, it.as_ref()?).ok()).collect())
    }

    /// Keeps the text of `loser` as a memory of its own, unless `winner` was written to replace it. Every clone
    /// makes the same key.
    fn keep_clash(&self, winner: &Memory, loser: &Memory, catalog: &Catalog) -> Result<Option<Memory>> {
        let key = format!("{}.{}", &loser.key[..loser.key.floor_char_boundary(100)], loser.text_mark());
        let is_known =
            catalog.get(&key).is_some() || self.project.shared_store().get(&records::forgotten(&key))?.is_some();
        if is_known || winner.knows(loser) || gm_secrets::redact(&winner.text) == gm_secrets::redact(&loser.text) {
            return Ok(None);
        }
        let kept = Memory::new(&key, &loser.text, Front { key: None, replaces: Vec::new(), ..loser.front().clone() });
        self.add(WRITTEN.dir, &kept).map(|()| Some(kept))
    }

    fn exchange(&self, collection: &Collection, call: &Call) -> Result<Exchanged> {
        let (started, mut theirs) = (Instant::now(), collection.versions()?);
        theirs.retain(|key, _| keep::checked_key(key).is_ok_and(|checked| checked == key));
        let (lock, catalog, store) = (self.lock(call)?, self.catalog()?, self.project.shared_store());
        let reader = store.read()?;
        let (mut incoming, mut buried, mut outgoing) = (Vec::new(), Vec::new(), Vec::new());
        let (mut overwritten, mut clashes) = (Vec::new(), Vec::new());
        for (key, version) in &theirs {
            let (memory, gone) = (catalog.get(key).map(|card| &*card.memory), reader.get(&records::forgotten(key))?);
            let ours = memory.map(|it| it.updated).max(gone);
            match (ours.cmp(&Some(version.updated)), gone) {
                (std::cmp::Ordering::Less, _) if version.gone => buried.push((key, version.updated)),
                (std::cmp::Ordering::Less, _) => incoming.push(key),
                (_, Some(_)) if version.gone => {}
                (_, Some(then)) => {
                    outgoing.push((&**key, Version { updated: then.max(version.updated + 1), gone: true }, None))
                }
                (std::cmp::Ordering::Greater, None) => {
                    overwritten.extend((!version.gone).then_some(key));
                    outgoing.push((key, Version { updated: ours.unwrap_or(0), gone: false }, memory))
                }
                (std::cmp::Ordering::Equal, None) => {}
            }
        }
        let unshared = catalog
            .cards
            .iter()
            .filter(|it| catalog.places[it.place].1 != GENERATED.dir && !theirs.contains_key(&it.memory.key));
        for memory in unshared.map(|card| &*card.memory) {
            let version = Version { updated: memory.updated, gone: false };
            outgoing.extend(reader.get(&records::forgotten(&memory.key))?.is_none().then_some((
                &*memory.key,
                version,
                Some(memory),
            )));
        }
        drop(reader);
        if !buried.is_empty() {
            store
                .write(|writer| buried.iter().try_for_each(|(key, then)| writer.put(&records::forgotten(key), then)))?;
        }
        for keys in incoming.chunks(BATCH).take_while(|_| started.elapsed() < PATIENCE) {
            let memories = self.fetch(collection, keys)?;
            for (theirs, ours) in memories.iter().filter_map(|it| Some((it, catalog.get(&it.key)?))) {
                clashes.extend(self.keep_clash(theirs, &ours.memory, &catalog)?);
            }
            memories.iter().try_for_each(|memory| self.add(TEAM.dir, memory))?;
            store.write(|writer| {
                memories.iter().try_for_each(|memory| writer.remove(&records::forgotten(&memory.key)))
            })?;
        }
        for keys in overwritten.chunks(BATCH) {
            for (theirs, ours) in
                self.fetch(collection, keys)?.iter().filter_map(|it| Some((it, catalog.get(&it.key)?)))
            {
                clashes.extend(self.keep_clash(&ours.memory, theirs, &catalog)?);
            }
        }
        drop(lock);
        outgoing
            .splice(0..0, clashes.iter().map(|it| (&*it.key, Version { updated: it.updated, gone: false }, Some(it))));
        let mut refused = Vec::new();
        for batch in outgoing.chunks(BATCH).take_while(|_| started.elapsed() < PATIENCE) {
            refused.extend(collection.upsert(self.records(batch, call)?)?);
        }
        let mut notices = Vec::new();
        if !clashes.is_empty() {
            let keys = text::some_of(clashes.iter().map(|it| &it.key), 5);
            notices.push(format!("Two clones wrote different texts under one key. The earlier is kept as {keys}."));
        }
        if !refused.is_empty() {
            let keys = text::some_of(refused, 5);
            notices.push(format!(
                "The team's ChromaDB takes no text or key as long as those of {keys}, so they stay in this clone."
            ));
        }
        Ok(Exchanged { is_whole: started.elapsed() < PATIENCE, notices })
    }
}
