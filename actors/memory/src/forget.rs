//! `forget`. A memory that someone wrote may be in no commit, so its file is moved aside and not deleted.

use std::fs;

use gm_actor::{Call, Handle};
use gm_anchors::Sources;
use gm_messages::{
    Error, Result,
    memory::{Forget, Forgotten, MemoryStatus, MemoryTier},
};
use gm_storage::{
    disk::{self, Durability},
    records,
};

use crate::{
    MemoryActor,
    file::{self, Memory},
    keep::not_found,
    library::{Catalog, GENERATED},
    standing::DAY,
};

impl Handle<Forget> for MemoryActor {
    fn handle(&self, request: Forget, call: &Call) -> Result<Forgotten> {
        if request.key.is_none() && !request.stale && request.unused_days.is_none() {
            return Err(Error::invalid("nothing was named", "Pass a `key`, `stale: true` or `unused_days`."));
        }
        let is_in_bulk = request.stale || request.unused_days.is_some();
        if is_in_bulk && !request.dry_run && self.collection(&gm_config::Tiers::user_settings()?.chroma).is_some() {
            let message = "these memories are the team's, and what is stale or unused here may not be so for others";
            return Err(Error::invalid(message, "List them with `dry_run: true`, and forget each by its key."));
        }
        let (lock, catalog) = (self.lock(call)?, self.catalog()?);
        let mut keys = if is_in_bulk { self.stale_or_unused(&request, &catalog, call)? } else { Vec::new() };
        if let Some(key) = request.key.as_deref().map(str::trim) {
            if catalog.get(key).is_none() && !self.judge(&catalog)?.is_forgotten(key)? {
                return Err(not_found(key, &catalog));
            }
            keys.push(key.to_owned());
        }
        keys.sort();
        keys.dedup();
        let mut notices = Vec::new();
        if !request.dry_run && !keys.is_empty() {
            notices.extend(self.remove(&keys, &catalog)?);
        }
        drop(lock);
        notices.extend(self.share(true, call));
        Ok(Forgotten { forgotten: keys, dry_run: request.dry_run, notices })
    }
}

impl MemoryActor {
    fn stale_or_unused(&self, request: &Forget, catalog: &Catalog, call: &Call) -> Result<Vec<String>> {
        let others = self.project.worktrees().into_iter().filter(|root| *root != self.project.root);
        let others: Vec<_> = others.filter_map(|root| gm_worktree::locate(&root).ok()).collect();
        let mut others: Vec<_> = others.iter().map(Sources::new).collect();
        // The worktrees share their memories, and each has its own code.
        let mut holds_elsewhere = |memory: &Memory| {
            let (anchors, is_wrong) = (&memory.front().anchors, memory.front().invalid.is_some());
            !is_wrong
                && !anchors.is_empty()
                && others.iter_mut().any(|there| anchors.iter().all(|it| there.follow(it).is_ok()))
        };
        let before = request.unused_days.map(|days| gm_storage::now().saturating_sub(u64::from(days.get()) * DAY));
        let (mut judge, mut keys) = (self.judge(catalog)?, Vec::new());
        for memory in catalog.cards.iter().map(|card| &card.memory) {
            call.cancel.check()?;
            let (hit, used) = (judge.hit(memory)?, judge.usage(memory)?.last);
            // A file that a person wrote may have no date, and then has no age.
            let is_unused =
                hit.tier == MemoryTier::Working && memory.updated > 0 && Some(memory.updated.max(used)) < before;
            let is_stale = request.stale && hit.status >= MemoryStatus::Stale && !holds_elsewhere(memory);
            keys.extend((is_unused || is_stale).then_some(hit.key));
        }
        Ok(keys)
    }

    /// Says where the files went.
    fn remove(&self, keys: &[String], catalog: &Catalog) -> Result<Option<String>> {
        let (aside, mut files) = (self.project.shared("set-aside").join(gm_storage::random_suffix()), Vec::new());
        for (number, (home, dir)) in catalog.places.iter().enumerate() {
            let Ok(folder) = home.resolve(dir) else { continue };
            for name in keys.iter().map(|key| format!("{key}.md")) {
                let Some(bytes) = disk::read(&folder.join(&name), 16 * file::LARGEST)? else { continue };
                // Two worktrees may each have their own text under one key.
                let place = if aside.join(&name).exists() { format!("{name}.{number}") } else { name.clone() };
                if *dir != GENERATED.dir {
                    disk::write(&aside.join(place), &bytes, Durability::Rebuildable)?;
                }
                files.push(folder.join(name));
            }
        }
        // The mark comes first. It hides the copies that a checkout or a merge brings back.
        self.project.shared_store().write(|writer| {
            keys.iter().try_for_each(|key| {
                writer.put(&records::forgotten(key), &gm_storage::now())?;
                writer.remove(&records::usage(key))
            })
        })?;
        files.into_iter().for_each(|file| _ = fs::remove_file(file));
        let shown = aside.strip_prefix(&self.project.root).unwrap_or(&aside).display();
        Ok(aside.exists().then(|| format!("The files are kept in {shown}/.")))
    }
}
