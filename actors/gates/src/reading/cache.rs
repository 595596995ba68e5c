//! Readings kept by content, so that asking again costs only what changed.

use std::{collections::HashMap, sync::Arc};

use gm_config::settings::Settings;
use gm_messages::{
    Error, Millis, Result,
    tree::{Change, Content, Oid},
};
use gm_storage::{cache, stamp::Stamp};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Reading, answers, large, read, read_secrets};
use crate::gate::Subject;

type Sides = (Option<Content>, Option<Content>);

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    /// Hard-coded answers are judged against the tests at this base.
    base: Option<Oid>,
    parses: bool,
    readings: HashMap<String, (Sides, Arc<Reading>)>,
}

/// Reading fewer files again is quicker than writing the cache.
const FEW: usize = 8;

/// A large file that has not changed for this long is taken to be what the scan hashed.
const SINCE_SCAN: Millis = 60_000;

impl Cache {
    pub fn read_all(&mut self, subject: &Subject) -> Result<Vec<Arc<Reading>>> {
        let (changes, file) = (&subject.diff.changes, subject.project.cache("readings"));
        let trusts_disk = !subject.pinned.origin.whole_range && changes.len() > FEW;
        if self.readings.is_empty() && trusts_disk {
            *self = cache::load(&file);
        }
        let is_off = |gate: &&str| subject.pinned.rules.gates_off.iter().any(|off| off == gate);
        let (base, parses) = (subject.pinned.origin.base, !crate::proof::NEED_SYNTAX.iter().all(is_off));
        if (self.base, self.parses) != (base, parses) {
            *self = Self { base, parses, readings: HashMap::new() };
        }
        self.readings.retain(|path, (sides, _)| {
            subject.diff.change(path).is_some_and(|change| (change.before, change.after) == *sides)
        });
        let unread: Vec<_> = changes.iter().filter(|change| !self.readings.contains_key(&change.path)).collect();
        let started = gm_storage::now();
        let read_one = |change: &&Change| {
            let (file, before) = (subject.project.root.join(&change.path), subject.text(&change.path, change.before)?);
            let (after, is_exact) =
                change.after.map_or((String::new(), true), |after| subject.git.checked_text(&change.path, after));
            let mut reading = match parses {
                true => read(&change.path, &before, &after, subject.is_written(change, &before, &after)),
                false => read_secrets(&change.path, &before, &after),
            };
            let stamp =
                Stamp::at(&file).filter(|_| !is_exact && after.is_empty() && file.is_file() && !file.is_symlink());
            // It was too large to be read whole, or could not be read at all.
            if let Some(stamp) = stamp {
                let unread = |cause| Error::io(format_args!("read {}", change.path), &cause);
                large::read(&mut reading, &file, &change.path, &before).map_err(unread)?;
                return Ok((reading, stamp.settled_by(started - SINCE_SCAN) && Stamp::at(&file) == Some(stamp)));
            }
            Ok((reading, is_exact))
        };
        let mut fresh = if unread.len() > 1 {
            unread.par_iter().map(read_one).collect()
        } else {
            unread.iter().map(read_one).collect::<Result<Vec<_>>>()
        }?;
        answers::settle(subject, unread.iter().copied().zip(fresh.iter_mut().map(|(reading, _)| reading)).collect())?;
        // A file that changed while it was read is judged, but not remembered under content that it does not have.
        let mut passing = HashMap::new();
        for (change, (reading, is_exact)) in unread.iter().zip(fresh) {
            if is_exact { &mut self.readings } else { &mut passing }
                .insert(change.path.clone(), ((change.before, change.after), Arc::new(reading)));
        }
        if trusts_disk && unread.len() - passing.len() > FEW {
            cache::save_within(Settings::cache_budget(subject.project), &file, self);
        }
        Ok(changes
            .iter()
            .filter_map(|change| Some(self.readings.get(&change.path).or(passing.get(&change.path))?.1.clone()))
            .collect())
    }
}
