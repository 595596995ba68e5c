//! Citing code so that a change to it is noticed. Moving it, indenting it or saving it with other line ends is none.

use std::{collections::HashMap, rc::Rc};

use gm_actor::Call;
use gm_messages::{
    Code, Error, Result,
    insight::{Action, CodeInsight},
    memory::Anchor,
    text,
};
use gm_outline::{Kind, Outline};
use gm_storage::{Project, disk};
use xxhash_rust::xxh3::xxh3_64;

const LARGEST: u64 = 16 << 20;

/// Reads and parses each file once.
pub struct Sources<'a> {
    project: &'a Project,
    files: HashMap<String, Option<Rc<Source>>>,
}

struct Source {
    text: String,
    outline: std::cell::OnceCell<Outline>,
}

/// The same for the same lines in the same order. Where indentation has meaning, a line's step in or out counts too.
fn hash<'a>(path: &str, lines: impl IntoIterator<Item = &'a str>) -> String {
    let goes_by_indent = [".py", ".pyi", ".yml", ".yaml"].iter().any(|ending| path.ends_with(ending));
    let (mut text, mut margins) = (String::new(), Vec::new());
    for line in lines.into_iter().map(str::trim_end).filter(|line| !line.is_empty()) {
        let margin = line.len() - line.trim_start().len();
        margins.retain(|outer| *outer < margin);
        text += &format!("{}{}\n", "\t".repeat(if goes_by_indent { margins.len() } else { 0 }), line.trim_start());
        margins.push(margin);
    }
    format!("h{:016x}", xxh3_64(text.as_bytes()))
}

fn refusal(message: String) -> Error {
    Error::new(
        Code::NotFound,
        message,
        "Cite `path`, `path:10-20`, `path#symbol`, or a symbol that has one definition.",
    )
}

impl Source {
    fn lines(&self, (first, last): (u32, u32)) -> impl Iterator<Item = &str> {
        self.text.lines().take(last as usize).skip(first.saturating_sub(1) as usize)
    }

    /// What the anchor's place holds now; empty if there is no such place.
    fn cited(&self, anchor: &Anchor) -> Vec<&str> {
        let Some(name) = &anchor.symbol else { return self.lines(anchor.lines.unwrap_or((1, u32::MAX))).collect() };
        let symbols = self.outline.get_or_init(|| Outline::of(&anchor.path, &self.text)).symbols.iter();
        let named = symbols.filter(|it| it.kind != Kind::Block && (it.name == *name || it.qualified() == *name));
        named.flat_map(|symbol| self.lines((symbol.line, symbol.end_line))).collect()
    }

    /// Where the anchor's lines are now, if they are anywhere.
    fn moved(&self, anchor: &Anchor) -> Option<(u32, u32)> {
        let (first, last) = anchor.lines?;
        let (lines, length) = (self.text.lines().collect::<Vec<_>>(), last.checked_sub(first)? as usize + 1);
        let at =
            lines.windows(length).position(|window| hash(&anchor.path, window.iter().copied()) == anchor.hash)? as u32;
        Some((at + 1, at + length as u32))
    }
}

/// Finding moved lines costs the file's length times theirs.
const MOST_LINES: u32 = 300;

impl<'a> Sources<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, files: HashMap::new() }
    }

    fn source(&mut self, path: &str) -> Option<Rc<Source>> {
        let read = || {
            let bytes = disk::read(&self.project.resolve(path).ok()?, LARGEST).ok()??;
            Some(Rc::new(Source { text: disk::lossy(&bytes), outline: Default::default() }))
        };
        self.files.entry(path.to_owned()).or_insert_with(read).clone()
    }

    /// The anchor for a citation, and the text that it cites.
    pub fn cite(&mut self, citation: &str, call: &Call) -> Result<(Anchor, String)> {
        let citation = citation.trim().trim_matches('`').trim_start_matches("path:");
        let numbers = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            first.trim_start_matches('L').parse().ok().zip(last.trim_start_matches('L').parse().ok())
        };
        let (path, symbol, lines) =
            match citation.split_once("::").filter(|it| it.0.contains('.')).or(citation.rsplit_once([':', '#'])) {
                _ if self.project.resolve(citation)?.exists() => (citation.to_owned(), None, None),
                Some((path, range)) if numbers(range).is_some() => (path.to_owned(), None, numbers(range)),
                Some((path, name)) if self.source(path).is_some() => {
                    (path.to_owned(), Some(name.replace("::", ".")), None)
                }
                _ if citation.contains(['/', '#']) => {
                    return Err(refusal(format!("there is no file for `{}`", text::clip(citation, 200))));
                }
                _ => (defining(&citation.replace("::", "."), call)?, Some(citation.replace("::", ".")), None),
            };
        let mut anchor = Anchor { path: self.project.relative(&path)?, symbol, lines, hash: String::new() };
        let source =
            self.source(&anchor.path).ok_or_else(|| refusal(format!("{} is no file that can be read", anchor.path)))?;
        let cited = source.cited(&anchor);
        let has_all_lines = lines
            .is_none_or(|(first, last)| first > 0 && last.checked_sub(first) == (cited.len() as u32).checked_sub(1));
        if lines.is_some_and(|(first, last)| last.saturating_sub(first) >= MOST_LINES) {
            return Err(Error::new(
                Code::TooLarge,
                format!("{anchor} is more than {MOST_LINES} lines"),
                "Cite a symbol or the file.",
            ));
        }
        if (lines.is_some() || anchor.symbol.is_some())
            && (!has_all_lines || cited.iter().all(|line| line.trim().is_empty()))
        {
            return Err(refusal(format!("there is no code at {anchor}")));
        }
        anchor.hash = hash(&anchor.path, cited.iter().copied());
        Ok((anchor, cited.join("\n")))
    }

    /// The anchor where its code is now, or what became of that code.
    pub fn follow(&mut self, anchor: &Anchor) -> Result<Anchor, String> {
        let source = self.source(&anchor.path).ok_or_else(|| format!("{} is gone", anchor.path))?;
        let cited = source.cited(anchor);
        if hash(&anchor.path, cited.iter().copied()) == anchor.hash {
            return Ok(anchor.clone());
        }
        let what = if cited.is_empty() && anchor.symbol.is_some() { "is gone" } else { "has changed" };
        source
            .moved(anchor)
            .map(|lines| Anchor { lines: Some(lines), ..anchor.clone() })
            .ok_or(format!("{anchor} {what}"))
    }
}

fn defining(symbol: &str, call: &Call) -> Result<String> {
    let find = CodeInsight { action: Some(Action::Find), symbol: Some(symbol.to_owned()), ..CodeInsight::default() };
    let found = call.ask(find)?.symbols.unwrap_or_default();
    let is_it = |name: &str| name == symbol || name.strip_suffix(symbol).is_some_and(|owner| owner.ends_with('.'));
    let mut paths: Vec<_> = found.into_iter().filter(|it| is_it(&it.symbol)).map(|it| it.path).collect();
    paths.dedup();
    match &paths[..] {
        [only] => Ok(only.clone()),
        [] => Err(refusal(format!("there is no file or symbol `{}`", text::clip(symbol, 200)))),
        _ => Err(refusal(format!("`{symbol}` is defined in {}", text::some_of(&paths, 5)))),
    }
}

/// The files and folders of the project that some prose names.
pub fn paths_in(prose: &str, project: &Project) -> Vec<String> {
    let is_gap = |letter: char| letter.is_whitespace() || "`'\"()[]<>,;:#|*?!".contains(letter);
    let words = prose.split(is_gap).map(|word| word.trim_end_matches('.')).filter(|word| word.len() > 1);
    // A plain word may be a folder's name by chance.
    let exists =
        |word: &&str| project.resolve(word).is_ok_and(|it| it.is_file() || (word.contains('/') && it.is_dir()));
    let mut paths: Vec<_> = words.filter(exists).filter_map(|word| project.relative(word).ok()).collect();
    paths.retain(|path| !path.is_empty());
    paths.sort();
    paths.dedup();
    paths
}
