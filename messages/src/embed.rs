//! What the embedder is asked.

use crate::Millis;

/// Text that may need a vector. The text is made only if it does.
pub struct Passage {
    /// A hash of the text.
    pub id: u64,
    pub text: Box<dyn FnOnce() -> Option<String> + Send>,
}

/// Each is a set of vectors of its own.
#[derive(Clone, Copy)]
pub enum Shelf {
    Code,
    Memories,
}

/// Asks how many of these passages have no vector. Fails if the model is not here.
pub struct Lacking(pub Shelf, pub Vec<u64>);

/// Gives passages their vectors, in order, and replies whether it got through them all.
pub struct Embed {
    pub shelf: Shelf,
    pub passages: Box<dyn Iterator<Item = Passage> + Send>,
    /// They are all that the project has, so other vectors may be dropped.
    pub are_all: bool,
    pub cpu_budget: Millis,
    /// Someone is waiting, so it uses every core.
    pub is_urgent: bool,
}

/// Asks for the ids of the passages that are nearest in meaning, best first, with their cosines.
pub struct Nearest {
    pub shelf: Shelf,
    pub query: String,
    pub count: usize,
}

pub struct CountVectors;

/// Asks for the unit vector of each text, and stores none. Fails if the model is not here.
pub struct Vectorise(pub Vec<String>);

crate::messages! {
    Embed => bool;
    Lacking => usize;
    Nearest => Vec<(u64, f32)>;
    CountVectors => usize;
    Vectorise => Vec<Vec<f32>>;
}
