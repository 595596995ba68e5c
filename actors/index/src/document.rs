//! Turning files into documents.

use std::{borrow::Cow, fmt::Write, panic::catch_unwind};

use foldhash::HashSet;
use gm_outline::{
    Kind, Outline,
    chunks::{self, Chunk},
};
use gm_storage::disk;
use gm_syntax::paths;
use serde::{Deserialize, Serialize};
use tantivy::TantivyDocument;

use crate::{corpus, store, trigrams::Group, words};

/// Larger files are not indexed at all; `grep` reads them every time.
pub const LARGEST: u64 = 64 << 20;
/// With a NUL this early, ripgrep reports nothing of a file.
const BINARY_PROBE: usize = 8 << 10;
const DERIVED: [&str; 7] = [".po", ".pot", ".svg", ".map", ".lock", "-lock.json", "go.sum"];
const MINIFIED_LINE: usize = 400;
const MINIFIED_WORDS: usize = 8 << 10;
const EMBEDDED_BYTES: usize = 1000;

/// What is stored of a file.
#[derive(Default, Serialize, Deserialize)]
pub struct Facts {
    pub outline: Outline,
    /// Each with the id of its passage.
    pub chunks: Vec<(Chunk, u64)>,
}

/// A fact that files are looked up by.
#[derive(Clone, Copy)]
pub enum Tag {
    Defines,
    DefinesType,
    Calls,
    Imports,
    /// Its trigrams are not known.
    Unread,
}

impl Tag {
    pub fn term(self, name: &str) -> String {
        format!("{}{name}", self as u8)
    }
}

/// Numbers that are wanted for many files at once, and so share one column.
#[derive(Clone, Copy, Default)]
pub struct Measures(pub u64);

impl Measures {
    const GENERATED: u64 = 1;
    const TOO_LARGE: u64 = 2;
    const GROUP: u64 = 4;

    pub fn is_group(self) -> bool {
        self.0 & Self::GROUP != 0
    }

    pub fn is_generated(self) -> bool {
        self.0 & Self::GENERATED != 0
    }

    pub fn is_too_large(self) -> bool {
        self.0 & Self::TOO_LARGE != 0
    }

    pub fn chunks(self) -> usize {
        (self.0 as u32 >> 3) as usize
    }

    pub fn lines(self) -> usize {
        (self.0 >> 32) as usize
    }
}

/// A word's position: its chunk, and roughly how many words that has.
#[derive(Clone, Copy)]
pub struct Position(pub u32);

impl Position {
    const WORDS_A_STEP: usize = 32;

    fn new(chunk: usize, words: usize) -> Self {
        Self((chunk * 8 + (words / Self::WORDS_A_STEP).min(7)) as u32)
    }

    pub fn chunk(self) -> u32 {
        self.0 / 8
    }

    pub fn words(self) -> f32 {
        ((self.0 % 8) as f32 + 0.5) * Self::WORDS_A_STEP as f32
    }
}

pub fn passage_term(id: u64) -> String {
    format!("#{id:x}")
}

fn passage_parts<'a>(path: &'a str, text: &'a str, chunk: &Chunk) -> Option<(&'a str, &'a str)> {
    let body = text.get(chunk.bytes.clone())?;
    Some((paths::name(corpus::module(path)), &body[..body.floor_char_boundary(EMBEDDED_BYTES)]))
}

fn passage_id((name, body): (&str, &str)) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(body.as_bytes(), xxhash_rust::xxh3::xxh3_64(name.as_bytes()))
}

/// What the model reads for a chunk: plain words, since it knows English and not syntax. `None` if the file has changed.
pub fn passage(path: &str, text: &str, chunk: &Chunk, id: u64) -> Option<String> {
    let (name, body) = passage_parts(path, text, chunk).filter(|parts| passage_id(*parts) == id)?;
    Some([name, body].into_iter().flat_map(words::identifiers).flat_map(words::parts).collect::<Vec<_>>().join(" "))
}

/// The document that has the trigrams of the files with these keys.
pub fn of_group(group: &Group, members: &[u64]) -> TantivyDocument {
    let mut document = TantivyDocument::new();
    document.add_u64(store::KEY, members.iter().fold(1, |key, member| key.rotate_left(7) ^ member));
    document.add_u64(store::MEASURES, Measures::GROUP);
    document.add_text(store::TRIGRAMS, group.prepared());
    members.iter().for_each(|member| document.add_u64(store::MEMBERS, *member));
    document
}

/// `bytes` is `None` for a file that could not be read. `on_text` is given what `grep` would search.
pub fn of(
    key: u64,
    path: &str,
    bytes: Option<&[u8]>,
    largest_parsed: usize,
    on_text: impl FnOnce(&[u8]),
) -> TantivyDocument {
    let mut document = TantivyDocument::new();
    document.add_u64(store::KEY, key);
    // Git knows a large file by its pointer, whether or not the file itself has been fetched.
    let Some(bytes) = bytes.filter(|bytes| !bytes.starts_with(b"version https://git-lfs")) else {
        document.add_text(store::TAGS, Tag::Unread.term("") + " ");
        document.add_u64(store::MEASURES, 0);
        return document;
    };
    let is_utf16 = bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]);
    let bytes: Cow<[u8]> = if is_utf16 { disk::lossy(bytes).into_bytes().into() } else { bytes.into() };
    let mut measures = 0;
    if !bytes[..bytes.len().min(BINARY_PROBE)].contains(&0) {
        on_text(&bytes);
        let lines = memchr::memchr_iter(b'\n', &bytes).count() + usize::from(!bytes.ends_with(b"\n"));
        measures = (lines as u64) << 32;
        measures |= match bytes.len() {
            size if size > largest_parsed => Measures::TOO_LARGE,
            // These say in other forms what the source says, and would only crowd it out.
            _ if DERIVED.iter().any(|ending| path.ends_with(ending)) => Measures::GENERATED,
            size => analyse(&mut document, path, &disk::lossy(&bytes), size / lines > MINIFIED_LINE),
        };
    }
    document.add_u64(store::MEASURES, measures);
    document
}

fn analyse(document: &mut TantivyDocument, path: &str, text: &str, is_minified: bool) -> u64 {
    let text =
        if is_minified && !paths::is_prose(path) { &text[..text.floor_char_boundary(MINIFIED_WORDS)] } else { text };
    // One file that trips the reader must not keep all the others out of the index.
    let outline = (!is_minified).then(|| catch_unwind(|| Outline::of(path, text)).ok()).flatten().unwrap_or_default();
    let with_id = |chunk: Chunk| Some((passage_id(passage_parts(path, text, &chunk)?), chunk));
    let chunks: Vec<_> =
        chunks::of(text, &outline).into_iter().filter_map(with_id).map(|(id, chunk)| (chunk, id)).collect();

    let (mut all, mut names, mut of_chunk) = (String::with_capacity(text.len()), String::new(), String::new());
    words::write(corpus::module(path), &mut names);
    let mut symbols = outline.symbols.iter().filter(|symbol| symbol.kind != Kind::Block).peekable();
    for (at, (chunk, id)) in chunks.iter().enumerate() {
        of_chunk.clear();
        let position = Position::new(at, words::write(&text[chunk.bytes.clone()], &mut of_chunk)).0;
        write!(all, "{}{position} {of_chunk}{} ", store::AT, passage_term(*id)).ok();
        write!(names, "{}{position} ", store::AT).ok();
        while let Some(symbol) = symbols.next_if(|symbol| symbol.line <= chunk.end_line) {
            (!symbol.is_test && symbol.kind != Kind::Macro).then(|| words::write(&symbol.name, &mut names));
        }
    }
    document.add_text(store::WORDS, all);
    document.add_text(store::NAMES, names);
    document.add_text(store::TAGS, tags(&outline));
    let measures =
        (chunks.len() as u64) << 3 | if is_minified || paths::is_generated(text) { Measures::GENERATED } else { 0 };
    document.add_bytes(store::FACTS, &postcard::to_stdvec(&Facts { outline, chunks }).unwrap_or_default());
    measures
}

fn tags(outline: &Outline) -> String {
    let (mut tags, mut called) = (String::new(), HashSet::default());
    let mut add = |tag: Tag, name: &str| {
        if !name.contains(char::is_whitespace) {
            tags.push(char::from(b'0' + tag as u8));
            tags.extend([name, " "]);
        }
    };
    for symbol in &outline.symbols {
        add(Tag::Defines, &symbol.name);
        symbol.kind.is_type().then(|| add(Tag::DefinesType, &symbol.name));
    }
    for call in outline.calls.iter().filter(|call| called.insert(&call.name)) {
        add(Tag::Calls, &call.name);
    }
    for import in &outline.imports {
        called.contains(&import.alias).then(|| add(Tag::Calls, import.name.as_deref().unwrap_or(gm_outline::DEFAULT)));
        // A module such as `..` has no name to be looked up by, and is found under the empty one.
        for name in import.name.iter().chain([&import.module]).map(|module| paths::name(module.trim_end_matches('/'))) {
            let is_nameless = ["crate", "super", "self", ".", ".."].contains(&name) || name.starts_with("index");
            add(Tag::Imports, if is_nameless { "" } else { name });
        }
    }
    tags
}
