//! Small helpers for the wording of replies.

use std::fmt::Display;

use crate::{Code, Error, Result};

/// Up to three of `names` that `wanted` may be a misspelling of, best first.
pub fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let wanted = clip(&wanted.to_lowercase(), 200);
    let mut scored: Vec<_> = names
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&wanted, &name.to_lowercase()), name))
        .filter(|(score, _)| *score > 0.7)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

/// Whether two names differ at most in letter case and in what joins their words.
pub fn same_word(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

const LONGEST_FIELD: usize = 64 << 10;

/// The trimmed value of a field that has to say something. All that a caller writes for the record comes through
/// here, so no credential is stored.
pub fn required(field: &str, value: &str) -> Result<String> {
    verbatim(field, value).map(|text| gm_secrets::redact(&text))
}

/// As [`required`], for text that is run or judged, and so must stay as it is.
pub fn verbatim(field: &str, value: &str) -> Result<String> {
    match value.trim() {
        "" => Err(Error::invalid(format!("`{field}` is empty"), format!("Say something in `{field}`."))),
        text if text.len() > LONGEST_FIELD => {
            let message = format!("`{field}` has {} bytes, and the limit is {LONGEST_FIELD}", text.len());
            Err(Error::new(Code::TooLarge, message, "Put long text in a file, and name the file."))
        }
        text => Ok(text.to_owned()),
    }
}

/// Whether one line could be an edit of the other.
pub fn is_alike(one: &str, other: &str) -> bool {
    strsim::sorensen_dice(one, other) > 0.5
}

/// "Did you mean a, b? ", or nothing.
pub fn suggest(near: &[&str]) -> String {
    if near.is_empty() { String::new() } else { format!("Did you mean {}? ", near.join(", ")) }
}

/// The first `most` items, and how many more there are.
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// At most `most` bytes of `text`, with an ellipsis where it was cut.
pub fn clip(text: &str, most: usize) -> String {
    const LONGEST_CREDENTIAL: usize = 2000;
    if text.len() <= most {
        return text.to_owned();
    }
    // Half of a credential could no longer be recognised.
    let start = gm_secrets::redact(&text[..text.floor_char_boundary(most.saturating_add(LONGEST_CREDENTIAL))]);
    let is_whole = start.len() <= most && text.len() <= most + LONGEST_CREDENTIAL;
    format!("{}{}", &start[..start.floor_char_boundary(most)], if is_whole { "" } else { "..." })
}

/// Spells out what could drive a terminal or reorder a line. Tabs, form feeds and line ends stay.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        let is_layout = matches!(letter, '\n' | '\t' | '\x0c') || text[at..].starts_with("\r\n");
        let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (letter.is_control() && !is_layout) || reorders {
            shown.extend(letter.escape_unicode());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// Any text on its way to a person or an agent.
pub fn shown(text: &str) -> String {
    printable(&gm_secrets::redact(text))
}

pub fn indent(text: &str, spaces: usize) -> String {
    text.lines().map(|line| format!("{:spaces$}{line}\n", "")).collect()
}

/// Keeps anyone's text from becoming markup, a mention or a link in a pull request.
pub fn as_plain_markdown(text: &str) -> String {
    let escape = |letter: char| match letter {
        '@' | '#' => format!("{letter}&#8203;"),
        '<' => "&lt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    shown(text).chars().map(escape).collect()
}
