//! What one source file defines, calls and imports, and how it divides into chunks. Nothing here does I/O.

mod c;
pub mod chunks;
mod family;
mod imports;
mod names;
mod shape;
mod tree;
mod variables;

use serde::{Deserialize, Serialize};

pub use crate::family::Family;

#[derive(Default, Debug, Serialize, Deserialize)]
pub struct Outline {
    /// In order of their first lines, so a parent comes before what is in it.
    pub symbols: Vec<Symbol>,
    pub calls: Vec<Call>,
    pub imports: Vec<Import>,
    /// Some of the file did not parse, so symbols may be missing.
    pub has_errors: bool,
}

/// What stands for a JavaScript module's default export, which each importer names as it likes.
pub const DEFAULT: &str = "default";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Function,
    Method,
    Class,
    Struct,
    Enum,
    Interface,
    Type,
    Module,
    Macro,
    Variable,
    /// A Rust `impl`, or a block of tests: it holds symbols and defines none.
    Block,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub kind: Kind,
    pub line: u32,
    pub end_line: u32,
    pub parent: Option<u32>,
    /// The type that it is a member of; empty if there is none.
    pub owner: String,
    /// The types that it extends or implements.
    pub bases: Vec<String>,
    /// The type that a function says it returns.
    pub returns: Option<String>,
    pub is_default: bool,
    pub is_test: bool,
    /// No other file can name it, as with C's `static`.
    pub is_private: bool,
    /// It has a decorator or attribute, through which something may call it.
    pub is_marked: bool,
    /// The same for bodies that differ only in layout and in the names of variables; 0 for a short one.
    pub shape: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// As it is written here, which may be an import's alias.
    pub name: String,
    pub line: u32,
    pub caller: Option<u32>,
    pub receiver: Receiver,
}

/// What stands before the name in a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Receiver {
    None,
    /// `self` or `this`.
    Own,
    /// `super` or `base`.
    Parent,
    /// Names joined by dots: a module, a type, or a variable of unknown type.
    Path(String),
    /// A value of the type at this path.
    Value(String),
    /// What a call of this path gave, whether that is a function or a type.
    Outcome(String),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    /// With `/` between its parts. One that starts with a dot is relative to the file.
    pub module: String,
    /// What is taken from it, which may be a module too.
    pub name: Option<String>,
    /// What this file calls it; `*` if everything in it comes into scope.
    pub alias: String,
    pub line: u32,
}

impl Kind {
    pub fn is_type(self) -> bool {
        matches!(self, Self::Class | Self::Struct | Self::Enum | Self::Interface | Self::Type | Self::Module)
    }

    pub fn is_code(self) -> bool {
        matches!(self, Self::Function | Self::Method)
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl Symbol {
    pub fn qualified(&self) -> String {
        if self.owner.is_empty() { self.name.clone() } else { format!("{}.{}", self.owner, self.name) }
    }

    /// Whether a call to its type runs it.
    pub fn is_constructor(&self) -> bool {
        !self.owner.is_empty()
            && ["__init__", "__new__", "constructor", "initialize", "__construct"].contains(&self.name.as_str())
    }
}

impl Import {
    pub fn is_wildcard(&self) -> bool {
        self.alias == "*"
    }

    /// The module and the name together.
    pub fn whole(&self) -> String {
        self.name.as_ref().map_or(self.module.clone(), |name| format!("{}/{name}", self.module))
    }
}

impl Outline {
    /// Empty for a language that gm does not parse, and for a file that takes too long to.
    pub fn of(path: &str, text: &str) -> Self {
        let mut outline = match Family::of(path) {
            None => return Self::default(),
            Some(Family::C) if c::is_plain(path, text) => c::outline(text),
            Some(family) => tree::outline(family, path, text).unwrap_or_default(),
        };
        shape::fill(&mut outline.symbols, text);
        outline
    }

    /// The innermost symbol around a line.
    pub fn symbol_at(&self, line: u32) -> Option<u32> {
        let last_begun = self.symbols.partition_point(|symbol| symbol.line <= line).checked_sub(1)?;
        self.around(Some(last_begun as u32)).find(|(_, symbol)| line <= symbol.end_line).map(|(at, _)| at)
    }

    /// A symbol and those that hold it, from the inside out.
    pub fn around(&self, symbol: Option<u32>) -> impl Iterator<Item = (u32, &Symbol)> {
        std::iter::successors(symbol, |at| self.symbols[*at as usize].parent).map(|at| (at, &self.symbols[at as usize]))
    }
}

#[cfg(test)]
mod tests;
