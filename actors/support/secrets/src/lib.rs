//! Finds credentials in text, and hides them. One pass looks for every rule's keywords; a rule's pattern is compiled
//! and run only where its keyword occurs.

mod hiding;
mod known;
mod rules;

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use crate::rules::{RULES, Sureness};
pub use crate::{
    hiding::{redact, redact_json},
    known::{learn_below, learn_from},
};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Secret {
    pub line: u32,
    /// Such as "a GitHub token".
    pub kind: String,
    /// Its first few characters, and no more.
    pub redacted: String,
    /// Found by its name and randomness, not by a provider's format.
    pub is_guess: bool,
    /// Its line carries a scanner's allow mark.
    pub is_allowed: bool,
    range: Range<usize>,
}

impl Secret {
    /// The secret itself, out of the text that it was found in.
    pub fn value<'a>(&self, text: &'a str) -> &'a str {
        text.get(self.range.clone()).unwrap_or_default()
    }
}

/// How far around a keyword a pattern is tried.
const BEFORE: usize = 80;
const AFTER: usize = 1200;

static KEYWORDS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let pairs = RULES.iter().enumerate().flat_map(|(at, rule)| rule.keywords.iter().map(move |keyword| (*keyword, at)));
    let (keywords, rules): (Vec<_>, Vec<_>) = pairs.unzip();
    (AhoCorasick::builder().ascii_case_insensitive(true).build(keywords).expect("a small set of keywords"), rules)
});

fn pattern(rule: usize) -> &'static Regex {
    static PATTERNS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    PATTERNS[rule].get_or_init(|| Regex::new(&format!("(?-u){}", RULES[rule].pattern)).expect("a valid pattern"))
}

pub fn find(text: &str) -> Vec<Secret> {
    let (keywords, rules) = &*KEYWORDS;
    let bytes = text.as_bytes();
    let mut found: Vec<(Range<usize>, usize)> = Vec::new();
    let mut searched_to = [0; RULES.len()];
    for hit in keywords.find_overlapping_iter(bytes) {
        let rule = rules[hit.pattern()];
        if hit.end() <= searched_to[rule] {
            continue;
        }
        let (earliest, latest) = (hit.start().saturating_sub(BEFORE), bytes.len().min(hit.end() + AFTER));
        let start = bytes[earliest..hit.start()]
            .iter()
            .rposition(|byte| *byte == b'\n')
            .map_or(earliest, |at| earliest + at + 1);
        let line_end = bytes[hit.end()..latest].iter().position(|byte| *byte == b'\n').map(|at| hit.end() + at);
        let end = line_end.filter(|_| RULES[rule].sureness != Sureness::KeyBlock).unwrap_or(latest);
        searched_to[rule] = if line_end == Some(end) { end } else { hit.end() };
        let window = &bytes[start..end];
        let (mut joined, origins) = join_literals(window);
        if RULES[rule].sureness == Sureness::Format {
            blank_escapes(&mut joined);
        }
        for captures in pattern(rule).captures_iter(&joined) {
            let Some(secret) = captures.get(1).filter(|secret| is_real(secret.as_bytes(), RULES[rule].sureness)) else {
                continue;
            };
            found.push((start + origins[secret.start()]..start + origins[secret.end() - 1] + 1, rule));
        }
    }
    found.sort_by_key(|(range, rule)| (range.start, *rule));
    found.dedup_by(|(later, _), (earlier, _)| later.start < earlier.end);
    let (mut line, mut counted_to) = (1, 0);
    let describe = |(range, rule): (Range<usize>, usize)| {
        line += bytes[counted_to..range.start].iter().filter(|byte| **byte == b'\n').count() as u32;
        counted_to = range.start;
        let rest_of_line = text.get(range.end..).and_then(|rest| rest.lines().next()).unwrap_or_default();
        Secret {
            line,
            kind: RULES[rule].kind.to_owned(),
            redacted: format!(
                "{}****",
                String::from_utf8_lossy(&bytes[range.start..range.start + (range.len() / 5).min(4)])
            ),
            is_guess: RULES[rule].sureness == Sureness::Guess,
            is_allowed: ["gitleaks:allow", "allowlist secret", "kingfisher:ignore"]
                .iter()
                .any(|mark| rest_of_line.contains(mark)),
            range,
        }
    };
    found.into_iter().map(describe).collect()
}

/// Drops what stands between two string literals that are added together, and says where each kept byte was.
fn join_literals(window: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let is_quote = |at: usize| window.get(at).is_some_and(|byte| b"\"'".contains(byte));
    let (mut joined, mut origins, mut at) = (Vec::with_capacity(window.len()), Vec::with_capacity(window.len()), 0);
    while at < window.len() {
        let gap = if is_quote(at) {
            window[at + 1..].iter().take(3).take_while(|byte| b" +.".contains(byte)).count()
        } else {
            0
        };
        if gap > 0 && is_quote(at + gap + 1) {
            at += gap + 2;
        } else {
            joined.push(window[at]);
            origins.push(at);
            at += 1;
        }
    }
    (joined, origins)
}

/// An escape such as `\n`, `%3D` or a colour code ends in a letter or digit, and yet a token can start right after it.
fn blank_escapes(text: &mut [u8]) {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\\(?:[nrtbf0]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4})|%[[:xdigit:]]{2}|\[[0-9;]*[mK]")
            .expect("a valid pattern")
    });
    if text.iter().any(|byte| b"\\%[".contains(byte)) {
        let escapes: Vec<_> = ESCAPE.find_iter(text).map(|escape| escape.range()).collect();
        escapes.into_iter().for_each(|escape| text[escape].fill(b' '));
    }
}

/// Bits for each character.
fn entropy(value: &[u8]) -> f64 {
    let mut counts = [0u32; 256];
    value.iter().for_each(|byte| counts[usize::from(*byte)] += 1);
    counts
        .iter()
        .filter(|count| **count > 0)
        .map(|count| f64::from(*count) / value.len() as f64)
        .map(|share| -share * share.log2())
        .sum()
}

/// False for the examples and blanks that documentation uses.
fn is_real(value: &[u8], sureness: Sureness) -> bool {
    let lower = String::from_utf8_lossy(value).to_lowercase();
    let has = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    if sureness == Sureness::KeyBlock {
        return entropy(value) > 2.0;
    }
    let is_example = has(&["example", "xxxxx", "your", "placeholder", "redacted", "changeme", "dummy", "0000000000"])
        || rules::DOCUMENTED.iter().any(|known| lower.ends_with(known));
    let has_class = |test: fn(&u8) -> bool| value.iter().any(test);
    let looks_random = has_class(u8::is_ascii_digit)
        && has_class(u8::is_ascii_alphabetic)
        && !has(&["test", "fake", "sample", "secret", "passw", "12345", "abcde", "${", "{{", "%s", "://"]);
    let reads_as_words = lower
        .split(['_', '-', '.', '/'])
        .filter(|part| part.len() > 2 && part.bytes().all(|byte| byte.is_ascii_lowercase()))
        .count()
        >= 2;
    match sureness {
        _ if is_example => false,
        Sureness::Guess => looks_random && !reads_as_words && entropy(value) > 3.4,
        Sureness::InAddress => looks_random && entropy(value) > 2.7,
        _ => entropy(value) > 2.5,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random(length: usize, alphabet: &str) -> String {
        let mut random = fastrand::Rng::with_seed(length as u64);
        (0..length).filter_map(|_| random.choice(alphabet.chars().collect::<Vec<_>>())).collect()
    }

    fn mixed(length: usize) -> String {
        random(length, "abcdefghijkmnpqrstuvwzABCDEFGHJKLMNPQRSTUVWZ23456789")
    }

    #[test]
    fn every_pattern_compiles_and_captures() {
        (0..RULES.len()).for_each(|rule| assert_eq!(pattern(rule).captures_len(), 2, "{}", RULES[rule].kind));
    }

    #[test]
    fn credentials_are_found_and_never_shown() {
        let cases = [
            (format!("TOKEN = 'ghp_{}'", mixed(36)), "GitHub"),
            (format!("t = \"ghp_\" + \"{}\"", mixed(36)), "GitHub"),
            (format!("\"deploy\\nghp_{}\"", mixed(36)), "GitHub"),
            (format!("?next=key%3Dghp_{}", mixed(36)), "GitHub"),
            (format!("\x1b[31mghp_{}\x1b[0m", mixed(36)), "GitHub"),
            (format!("id: AKIA{}", random(16, "ABCDEFGHJKLMNPQRSTUVW234567")), "AWS"),
            (format!("k=sk-ant-api03-{}", mixed(90)), "Anthropic"),
            (format!("xoxb-{}-{}", random(12, "123456789"), mixed(24)), "Slack"),
            (format!("postgres://app:{}7@db.internal/shop", mixed(14)), "address"),
            (format!("-----BEGIN RSA PRIVATE {}-----\n{}\n", "KEY", mixed(64)), "private key"),
            (format!("db_password = \"{}4\"", mixed(24)), "password"),
            (format!("API_KEY={}4", mixed(30)), "password"),
        ];
        for (line, kind) in cases {
            let text = format!("é\n{line}\n");
            let found = find(&text);
            assert!(found.len() == 1 && found[0].kind.contains(kind) && found[0].line >= 2, "{line}: {found:?}");
            assert!(!redact(&text).contains(found[0].value(&text)));
        }
    }

    #[test]
    fn examples_and_references_are_not_credentials() {
        let fine = [
            "AKIAIOSFODNN7EXAMPLE",
            &format!("ghp_{}", "x".repeat(36)),
            "password = os.environ['DB_PASSWORD']",
            "postgres://user:password@localhost/db",
            "token = \"${{ secrets.GITHUB_TOKEN }}\"",
            "secret_name = \"prod/api-v2/signing-key\"",
            "\"-----BEGIN PRIVATE KEY-----\" in text",
            "let token = next_token_from_utf8_stream;",
        ];
        fine.iter().for_each(|text| assert_eq!(find(text), [], "{text}"));
    }
}
