//! The memories of a repository: those of the main worktree, which every worktree reads and writes, and this one's own.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::AtomicBool},
};

use gm_folder::{Folder, Reading, Shape};
use gm_messages::{Error, Result, memory::Relation};
use gm_storage::Project;

use crate::{
    MemoryActor,
    file::{self, Memory},
};

const fn shape(dir: &'static str, cache: &'static str) -> Shape<Arc<Memory>> {
    Shape {
        dir,
        cache,
        is_its_file: |name| name.ends_with(".md") && !name.starts_with('.') && name != "README.md",
        largest: file::LARGEST,
        parse: Memory::parse,
    }
}

pub const WRITTEN: Shape<Arc<Memory>> = shape(".gm/memories", "memories");
/// What gm writes by itself, which git ignores.
pub const GENERATED: Shape<Arc<Memory>> = shape(".gm/memories/generated", "generated-memories");

/// Copies of what others wrote to the team's ChromaDB, which git ignores too.
pub const TEAM: Shape<Arc<Memory>> = shape(".gm/memories/team", "team-memories");

pub struct Library {
    folders: Vec<(Arc<Project>, Folder<Arc<Memory>>)>,
    catalog: Arc<Catalog>,
}

pub struct Card {
    pub memory: Arc<Memory>,
    /// A bit for each term, so that most memories are passed over without a look at their own.
    pub signature: [u64; 4],
    pub text_id: u64,
    pub is_walk: bool,
    /// Which of the catalog's places it is in.
    pub place: usize,
}

/// The memories at one moment.
#[derive(Default)]
pub struct Catalog {
    pub cards: Vec<Card>,
    by_key: HashMap<String, usize>,
    /// For a key, the links that others have to it.
    pub incoming: HashMap<String, Vec<(Relation, String)>>,
    pub places: Vec<(Arc<Project>, &'static str)>,
    pub average_length: f32,
    pub unreadable: Vec<(String, Error)>,
    pub is_embedded: AtomicBool,
}

pub fn bit(term: u32) -> (usize, u64) {
    (term as usize >> 6 & 3, 1 << (term & 63))
}

impl MemoryActor {
    pub(crate) fn catalog(&self) -> Result<Arc<Catalog>> {
        let mut library = self.library.lock();
        let library = library.get_or_insert_with(|| {
            let homes = self.project.main_worktree().map(Arc::new).into_iter().chain([self.project.clone()]);
            let folders = homes.flat_map(|home| {
                [TEAM, WRITTEN, GENERATED].map(|shape| (home.clone(), Folder::new(shape, self.lifetime)))
            });
            Library { folders: folders.collect(), catalog: Arc::default() }
        });
        // Taken, so that after a failure the next call does not miss what changed before it.
        let mut known = Some(std::mem::take(&mut library.catalog)).filter(|catalog| !catalog.places.is_empty());
        for (home, folder) in &mut library.folders {
            let has_changed = !folder.refresh(home)?.is_empty();
            known = known.filter(|_| !has_changed);
        }
        library.catalog = known.unwrap_or_else(|| Arc::new(Catalog::of(&library.folders)));
        Ok(library.catalog.clone())
    }
}

impl Catalog {
    /// Of two copies of a memory, the one that was written later counts, else this worktree's.
    fn of(folders: &[(Arc<Project>, Folder<Arc<Memory>>)]) -> Self {
        let mut catalog = Self::default();
        for (place, (home, folder)) in folders.iter().enumerate() {
            catalog.places.push((home.clone(), folder.shape.dir));
            for (name, file) in &folder.files {
                match &file.reading {
                    Reading::Read(memory) => catalog.add(memory, place),
                    Reading::Broken(error) => catalog.unreadable.push((folder.path(name), error.clone())),
                    Reading::Blank => {}
                }
            }
        }
        for memory in catalog.cards.iter().map(|card| &card.memory).filter(|memory| memory.has_links) {
            for link in &memory.front().links {
                catalog.incoming.entry(link.key.clone()).or_default().push((link.relation, memory.key.clone()));
            }
        }
        catalog.incoming.values_mut().for_each(|links| links.sort_by(|a, b| a.1.cmp(&b.1)));
        let lengths = catalog.cards.iter().map(|card| card.memory.terms.len());
        catalog.average_length = lengths.sum::<usize>() as f32 / catalog.cards.len().max(1) as f32;
        catalog
    }

    fn add(&mut self, memory: &Arc<Memory>, place: usize) {
        let mut signature = [0; 4];
        memory.terms.iter().map(|term| bit(*term)).for_each(|(word, bit)| signature[word] |= bit);
        let card = Card {
            memory: memory.clone(),
            signature,
            text_id: memory.text_id,
            is_walk: memory.kind == file::WALK,
            place,
        };
        let at = *self.by_key.entry(memory.key.clone()).or_insert(self.cards.len());
        match self.cards.get_mut(at) {
            Some(known) if known.memory.updated > memory.updated => {}
            Some(known) => *known = card,
            None => self.cards.push(card),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Card> {
        self.by_key.get(key).map(|at| &self.cards[*at])
    }

    pub fn notices(&self) -> Vec<String> {
        self.unreadable.iter().take(3).map(|(_, error)| format!("{}. {}", error.message, error.hint)).collect()
    }
}
