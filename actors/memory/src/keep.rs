//! Writing, changing and deleting memories.

use std::time::Duration;

use gm_actor::{Call, Handle};
use gm_anchors::Sources;
use gm_config::settings::Settings;
use gm_messages::{Code, Error, Result, health::UnreadableMemories, memory::*, search::Texts, text};
use gm_storage::{
    Project, aging,
    disk::{self, Durability},
    lock::Lock,
    records,
};

use crate::{
    MemoryActor,
    file::{self, Front, Memory},
    library::{Catalog, GENERATED, TEAM, WRITTEN},
    rank,
};

const PATIENCE: Duration = Duration::from_secs(20);
const MOST_ANCHORS: usize = 50;
const MOST_REPLACED: usize = 20;
const MOST_GENERATED: usize = 2000;
/// A confirmation closes this share of the gap to certainty.
const CONFIRMATION: f32 = 0.4;

pub fn checked_key(key: &str) -> Result<&str> {
    let key = key.trim().trim_end_matches(".md");
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    if key.is_empty() || key.len() > 200 || key.starts_with('.') || key == "README" || !key.chars().all(is_plain) {
        let hint = "Use letters, digits, `-`, `_` and `.`, or leave `key` out and gm makes one.";
        return Err(Error::invalid(format!("{:?} cannot be a memory's key", text::clip(key, 60)), hint));
    }
    Ok(key)
}

fn without_secrets(field: &str, value: &str) -> Result<String> {
    let value = text::verbatim(field, value)?.replace("\r\n", "\n");
    if gm_secrets::redact(&value) != value {
        let hint = "Say where the secret is kept, not what it is.";
        return Err(Error::new(
            Code::SecretRefused,
            format!("`{field}` holds a credential, and memories are shared"),
            hint,
        ));
    }
    // Indented, it cannot be mistaken for what a merge left in the file.
    Ok(value.replace("\n<<<<<<<", "\n <<<<<<<").replace("\n>>>>>>>", "\n >>>>>>>"))
}

pub fn not_found(key: &str, catalog: &Catalog) -> Error {
    let broken = catalog.unreadable.iter().find(|(path, _)| path.ends_with(&format!("/{key}.md")));
    let missing = || {
        Error::new(Code::NotFound, format!("there is no memory `{}`", text::clip(key, 80)), "`recall` gives the keys.")
    };
    broken.map_or_else(missing, |(_, error)| error.clone())
}

fn write(home: &Project, dir: &str, memory: &Memory) -> Result<()> {
    let (file, is_generated) = (home.resolve(&format!("{dir}/{}.md", memory.key))?, dir != WRITTEN.dir);
    if is_generated && !file.with_file_name(".gitignore").exists() {
        disk::write(&file.with_file_name(".gitignore"), b"*\n", Durability::Rebuildable)?;
    }
    disk::write(
        &file,
        memory.render()?.as_bytes(),
        if is_generated { Durability::Rebuildable } else { Durability::Synced },
    )
}

impl MemoryActor {
    pub(crate) fn lock(&self, call: &Call) -> Result<Lock> {
        Lock::take(&self.project.shared("locks/memories"), "the memories", PATIENCE, &call.cancel)
    }

    /// A new memory goes to the main worktree, so that it outlives this one, unless a sandbox forbids that.
    pub(crate) fn add(&self, dir: &str, memory: &Memory) -> Result<()> {
        let in_main = self.project.main_worktree().and_then(|main| write(&main, dir, memory).ok());
        in_main.map_or_else(|| write(&self.project, dir, memory), Ok)
    }

    fn unforget(&self, key: &str) -> Result<()> {
        let (store, tombstone) = (self.project.shared_store(), records::forgotten(key));
        store.get(&tombstone)?.map_or(Ok(()), |_| store.write(|writer| writer.remove(&tombstone)))
    }

    fn save(&self, lock: Lock, catalog: &Catalog, memory: Memory, call: &Call) -> Result<Memorized> {
        match catalog.get(&memory.key).map(|card| &catalog.places[card.place]) {
            Some((home, dir)) if *dir != TEAM.dir => {
                write(home, dir, &memory).or_else(|_| write(&self.project, dir, &memory))
            }
            _ => self.add(WRITTEN.dir, &memory),
        }?;
        self.unforget(&memory.key)?;
        let hit = self.judge(catalog)?.hit(&memory)?;
        drop(lock);
        if self.lifetime == gm_actor::Lifetime::Server {
            self.embed_behind(&self.catalog()?, &Settings::load(&self.project).unwrap_or_default(), call);
        }
        Ok(Memorized {
            key: hit.key,
            status: hit.status,
            tier: hit.tier,
            confidence: hit.confidence,
            notices: Vec::from_iter(self.share(true, call)),
        })
    }

    /// `updated` only grows, since it decides between two copies.
    fn change(
        &self,
        key: &str,
        call: &Call,
        change: impl FnOnce(&mut Front, &Catalog) -> Result<()>,
    ) -> Result<Memorized> {
        let (lock, catalog) = (self.lock(call)?, self.catalog()?);
        let old = &self.judge(&catalog)?.find(key.trim())?.ok_or_else(|| not_found(key, &catalog))?.memory;
        let mut front = Front { updated: gm_storage::now().max(old.updated + 1), ..old.front().clone() };
        change(&mut front, &catalog)?;
        self.save(lock, &catalog, Memory::new(&old.key, &old.text, front), call)
    }

    fn anchors(&self, citations: &Option<Texts>, call: &Call) -> Result<Vec<Anchor>> {
        let (citations, mut sources) = (Texts::all(citations), Sources::new(&self.project));
        if citations.len() > MOST_ANCHORS {
            return Err(Error::new(
                Code::TooLarge,
                format!("a memory has at most {MOST_ANCHORS} anchors"),
                "Split it.",
            ));
        }
        citations.iter().map(|citation| Ok(sources.cite(citation, call)?.0)).collect()
    }

    fn link(&self, key: &str, front: &mut Front, link: Link, catalog: &Catalog) -> Result<()> {
        if link.key == key {
            return Err(Error::invalid("a memory cannot link to itself", "Name another memory."));
        }
        self.judge(catalog)?.find(&link.key)?.ok_or_else(|| not_found(&link.key, catalog))?;
        front.links.retain(|known| known.key != link.key);
        front.links.push(link);
        Ok(())
    }
}

impl Handle<Memorize> for MemoryActor {
    fn handle(&self, request: Memorize, call: &Call) -> Result<Memorized> {
        let text = without_secrets("text", &request.text)?;
        let text = if disk::conflict_marker(&text).is_some() { format!("`{text}") } else { text };
        if request.confidence.is_some_and(|confidence| !(0.0..=1.0).contains(&confidence)) {
            return Err(Error::invalid("`confidence` must be from 0 to 1", "Leave it out for 0.8."));
        }
        let [kind, namespace] = [("kind", request.kind), ("namespace", request.namespace)]
            .map(|(field, it)| it.map(|it| without_secrets(field, &it)).transpose());
        let (kind, namespace, anchors) = (kind?, namespace?, self.anchors(&request.anchors, call)?);
        let made_key = file::key_for(namespace.as_deref().unwrap_or("default"), &text);
        let key = request.key.as_deref().map_or(Ok(made_key.as_str()), checked_key)?;
        without_secrets("key", key)?;

        let (lock, catalog) = (self.lock(call)?, self.catalog()?);
        if not_found(key, &catalog).code != Code::NotFound {
            return Err(not_found(key, &catalog));
        }
        let (now, old) = (gm_storage::now(), self.judge(&catalog)?.find(key)?.map(|card| &card.memory));
        let mut front = old.map_or(Front { created: now, ..Front::default() }, |old| old.front().clone());
        front.updated = now.max(catalog.get(key).map_or(0, |card| card.memory.updated + 1));
        if let Some(old) = old.filter(|old| old.text != text) {
            front.replaces.insert(0, old.text_mark());
            front.replaces.truncate(MOST_REPLACED);
            (front.confirmed_in, front.invalid, front.confidence) = (Vec::new(), None, None);
        }
        (front.kind, front.ns, front.tier) = (kind.or(front.kind), namespace.or(front.ns), request.tier.or(front.tier));
        request.confidence.inspect(|confidence| front.set_confidence(*confidence));
        if request.anchors.is_some() {
            front.anchors = anchors;
        }
        request.links.into_iter().try_for_each(|link| self.link(key, &mut front, link, &catalog))?;
        let memory = Memory::new(key, &text, front);
        let judge = self.judge(&catalog)?;
        let is_alike = |other: &&Memory| {
            other.key != key
                && rank::are_alike(&other.terms, &memory.terms)
                && matches!(judge.is_forgotten(&other.key), Ok(false))
        };
        let alike = text::some_of(catalog.cards.iter().map(|card| &*card.memory).filter(is_alike).map(|it| &it.key), 3);
        let notice = format!("It says nearly the same as {alike}; `recall` shows the newest in place of the others.");
        let mut notices = Vec::from_iter((!alike.is_empty()).then_some(notice));
        let reason = memory.front().invalid.as_ref();
        notices.extend(reason.map(|it| format!("It was marked as wrong ({it}), and stays so until `memory-confirm`.")));
        let mut saved = self.save(lock, &catalog, memory, call)?;
        saved.notices.extend(notices);
        Ok(saved)
    }
}

impl Handle<MemoryConfirm> for MemoryActor {
    fn handle(&self, MemoryConfirm { key, anchors }: MemoryConfirm, call: &Call) -> Result<Memorized> {
        let (occasion, given, mut sources) =
            (self.occasion(call), self.anchors(&anchors, call)?, Sources::new(&self.project));
        self.change(&key, call, |front, _| {
            let renew = |old: &Anchor| match sources.follow(old) {
                Err(change) if old.lines.is_some() => Err(Error::invalid(
                    format!("{change}, so gm cannot tell which lines are meant"),
                    "Pass `anchors` again.",
                )),
                followed => followed.or_else(|_| Ok(sources.cite(&old.to_string(), call)?.0)),
            };
            front.anchors =
                if anchors.is_some() { given } else { front.anchors.iter().map(renew).collect::<Result<_>>()? };
            front.invalid = None;
            // Saying so again in one walk adds nothing.
            if !front.confirmed_in.contains(&occasion) {
                front.set_confidence(front.confidence() + (1.0 - front.confidence()) * CONFIRMATION);
                front.confirmed_in.insert(0, occasion);
                front.confirmed_in.truncate(10);
            }
            Ok(())
        })
    }
}

impl Handle<MemoryInvalidate> for MemoryActor {
    fn handle(&self, MemoryInvalidate { key, reason }: MemoryInvalidate, call: &Call) -> Result<Memorized> {
        self.change(&key, call, |front, _| {
            without_secrets("reason", &reason).map(|reason| front.invalid = Some(reason))
        })
    }
}

impl Handle<MemoryLink> for MemoryActor {
    fn handle(&self, MemoryLink { key, relation, to, remove }: MemoryLink, call: &Call) -> Result<Memorized> {
        let link = Link { relation, key: to.trim().to_owned() };
        self.change(&key, call, |front, catalog| {
            front.links.retain(|known| *known != link);
            if remove { Ok(()) } else { self.link(key.trim(), front, link, catalog) }
        })
    }
}

impl Handle<Learn> for MemoryActor {
    fn handle(&self, Learn { key, kind, text }: Learn, _: &Call) -> Result<()> {
        let now = gm_storage::now();
        let front = Front { created: now, updated: now, kind: Some(kind.to_owned()), ..Front::default() };
        let text = gm_secrets::redact(&text).replace("\n<<<<<<<", "\n <<<<<<<").replace("\n>>>>>>>", "\n >>>>>>>");
        self.add(GENERATED.dir, &Memory::new(&key, &text, front))?;
        self.unforget(&key)?;
        let main = self.project.main_worktree();
        let file = main.as_ref().unwrap_or(&self.project).resolve(&format!("{}/{key}.md", GENERATED.dir))?;
        aging::trim_folder(&file, MOST_GENERATED, u64::MAX);
        Ok(())
    }
}

impl Handle<UnreadableMemories> for MemoryActor {
    fn handle(&self, _: UnreadableMemories, _: &Call) -> Result<Vec<(String, Error)>> {
        Ok(self.catalog()?.unreadable.clone())
    }
}
