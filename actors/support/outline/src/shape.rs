//! A hash by which copies of a function are found.

use crate::Symbol;

const FEWEST_LINES: u32 = 6;
const FEWEST_BYTES: usize = 80;

pub fn fill(symbols: &mut [Symbol], text: &str) {
    let starts: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).collect();
    // Only outermost functions are hashed, so deep nesting costs no more than its length.
    let (mut skeleton, mut covered) = (Vec::new(), 0);
    for symbol in symbols.iter_mut().filter(|it| it.kind.is_code() && it.end_line - it.line + 1 >= FEWEST_LINES) {
        if symbol.end_line <= covered {
            continue;
        }
        covered = symbol.end_line;
        let start_of = |line: u32| starts.get(line as usize - 1).copied().unwrap_or(text.len());
        reduce(&text.as_bytes()[start_of(symbol.line)..start_of(symbol.end_line)], &mut skeleton);
        symbol.shape = if skeleton.len() < FEWEST_BYTES { 0 } else { xxhash_rust::xxh3::xxh3_64(&skeleton) };
    }
}

/// Keeps signs, numbers, members and the names that are called. Any other name becomes one mark.
fn reduce(mut body: &[u8], skeleton: &mut Vec<u8>) {
    skeleton.clear();
    while let [first, ..] = body {
        let length = body.iter().position(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').unwrap_or(body.len());
        let (token, rest) = body.split_at(length.max(1));
        match token {
            _ if first.is_ascii_whitespace() => {}
            _ if length == 0
                || first.is_ascii_digit()
                || rest.first() == Some(&b'(')
                || skeleton.last() == Some(&b'.') =>
            {
                skeleton.extend(token)
            }
            _ => skeleton.push(b'_'),
        }
        body = rest;
    }
}
