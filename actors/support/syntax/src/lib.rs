//! What code says, read from its syntax rather than its lines. Nothing here does I/O.

pub mod assertion;
pub mod compare;
mod language;
pub mod panics;
pub mod paths;
pub mod placeholder;
pub mod rigging;
mod shape;
pub mod units;
pub mod vacuity;

pub use language::Language;
pub use shape::{Class, Parsed, Shape, words};

/// Something found at a line, counted from 1.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Remark {
    pub line: u32,
    pub what: String,
}

impl Remark {
    pub fn new(line: u32, what: impl Into<String>) -> Self {
        Self { line, what: what.into() }
    }
}
