//! Cutting a file into pieces that each say one thing: at definitions and headings, else at blank lines.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Outline;

/// Small neighbours are joined up to this many bytes.
const SMALL: usize = 500;
/// Past this a blank line ends a chunk, and past the next any line does.
const LARGE: usize = 900;
const LARGEST: usize = 1600;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chunk {
    pub line: u32,
    pub end_line: u32,
    pub bytes: Range<usize>,
}

pub fn of(text: &str, outline: &Outline) -> Vec<Chunk> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut opens: Vec<_> = lines
        .iter()
        .map(|line| {
            outline.symbols.is_empty() && line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
        })
        .collect();
    for symbol in &outline.symbols {
        if symbol.parent.is_none_or(|parent| !outline.symbols[parent as usize].kind.is_code()) {
            let first = (symbol.line as usize - 1).min(lines.len().saturating_sub(1));
            let leading = lines[..first].iter().rev().take(60).take_while(|line| introduces(line)).count();
            opens.get_mut(first - leading).into_iter().for_each(|opens| *opens = true);
        }
    }
    let (mut chunks, mut start) = (Vec::<Chunk>::new(), 0);
    for (at, line) in lines.iter().enumerate() {
        let end = start + line.len();
        let ends_before = |chunk: &&mut Chunk| match chunk.bytes.len() {
            size if opens[at] => {
                let section = lines[at..]
                    .iter()
                    .zip(&opens[at..])
                    .enumerate()
                    .take_while(|(step, (_, opens))| *step == 0 || !**opens);
                size > SMALL / 4 && size + section.take(SMALL).map(|(_, (line, _))| line.len()).sum::<usize>() > SMALL
            }
            size => size > LARGEST || (size > LARGE && lines[at - 1].trim().is_empty()),
        };
        match chunks.last_mut().filter(|chunk| !ends_before(chunk)) {
            Some(chunk) => (chunk.end_line, chunk.bytes.end) = (at as u32 + 1, end),
            None => chunks.push(Chunk { line: at as u32 + 1, end_line: at as u32 + 1, bytes: start..end }),
        }
        start = end;
    }
    chunks
}

/// Whether a line is a comment or a decorator, and so belongs to the definition below it.
fn introduces(line: &str) -> bool {
    ["//", "/*", "*", "# ", "#[", "@", "["].iter().any(|start| line.trim_start().starts_with(start))
        || line.trim() == "#"
}
