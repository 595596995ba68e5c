//! Searching one file, with ripgrep's own searcher.

use std::{collections::HashSet, fs::File, io, path::Path};

use gm_messages::search::{Grep, GrepMode, GrepOutput, Match};
use gm_storage::disk;
use gm_syntax::{Language, Parsed};
use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};

use crate::{corpus, document};

const LONGEST_LINE: usize = 500;
const MOST_CONTEXT: usize = 50;

pub struct Finder<'a> {
    request: &'a Grep,
    matcher: RegexMatcher,
}

/// A line as text, cut to the part around `at` if it is long.
fn shown(line: &[u8], at: usize) -> String {
    let line = line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line));
    let start = at.saturating_sub(LONGEST_LINE / 4).min(line.len().saturating_sub(LONGEST_LINE));
    let end = line.len().min(start + LONGEST_LINE);
    let mark = |is_cut| if is_cut { "..." } else { "" };
    format!("{}{}{}", mark(start > 0), String::from_utf8_lossy(&line[start..end]), mark(end < line.len()))
}

impl<'a> Finder<'a> {
    pub fn new(request: &'a Grep, matcher: RegexMatcher) -> Self {
        Self { request, matcher }
    }

    /// How many lines match, and the first `room` of them if they are wanted.
    pub fn search(&self, root: &Path, path: &str, room: usize) -> io::Result<(usize, Vec<Match>)> {
        let real = corpus::on_disk(root, path);
        let file = match File::open(&real) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok((0, Vec::new())),
            file => file?,
        };
        let whole = std::cell::LazyCell::new(|| {
            disk::lossy(&disk::read(&real, document::LARGEST).ok().flatten().unwrap_or_default())
        });
        let commented = std::cell::LazyCell::new(|| self.in_comments(path, &whole));
        let (output, mut count, mut matches) = (self.request.output_mode.unwrap_or_default(), 0, Vec::new());
        let on_line = sinks::Bytes(|line, bytes| {
            if self.request.mode == Some(GrepMode::Comments) && !commented.contains(&line) {
                return Ok(true);
            }
            count += 1;
            if output == GrepOutput::Content {
                let place = (self.request.detail || bytes.len() > LONGEST_LINE)
                    .then(|| self.matcher.find(bytes).ok())
                    .flatten()
                    .flatten();
                let detail = place.filter(|_| self.request.detail);
                matches.push(Match {
                    path: path.to_owned(),
                    line,
                    text: shown(bytes, place.map_or(0, |place| place.start())),
                    matched: detail.map(|place| shown(&bytes[place], 0)),
                    column: detail.map(|place| place.start() + 1),
                    ..Match::default()
                });
            }
            Ok(output == GrepOutput::Count || (output == GrepOutput::Content && count < room))
        });
        // A searcher that is used again keeps a larger buffer, and would then see a late NUL sooner.
        SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).build().search_reader(
            &self.matcher,
            file,
            on_line,
        )?;
        let context = self.request.context.min(MOST_CONTEXT);
        if context > 0 && !matches.is_empty() {
            let lines: Vec<_> = whole.lines().collect();
            let some = |start: usize, end: usize| {
                lines.iter().take(end).skip(start).map(|line| shown(line.as_bytes(), 0)).collect()
            };
            for found in &mut matches {
                let at = found.line as usize - 1;
                (found.before, found.after) = (some(at.saturating_sub(context), at), some(at + 1, at + 1 + context));
            }
        }
        Ok((count, matches))
    }

    /// The lines on which a comment matches. In a language that gm does not parse, a comment is known by its sign.
    fn in_comments(&self, path: &str, text: &str) -> HashSet<u64> {
        let after_sign =
            |line: &'_ str| ["#", "//", "-- ", "/*", "<!--"].iter().filter_map(|sign| line.find(sign)).min();
        let comments = match Language::of(path).and_then(|language| Parsed::new(language, text)) {
            Some(parsed) => parsed.comments,
            None if !gm_syntax::paths::is_prose(path) => {
                (1..).zip(text.lines()).filter_map(|(at, line)| Some((at, &line[after_sign(line)?..]))).collect()
            }
            None => Vec::new(),
        };
        let lines = comments.into_iter().flat_map(|(first, comment)| (u64::from(first)..).zip(comment.lines()));
        lines.filter(|(_, line)| self.matcher.is_match(line.as_bytes()).unwrap_or(false)).map(|(at, _)| at).collect()
    }
}
