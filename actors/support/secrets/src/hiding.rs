//! Replacing credentials by a few of their characters.

use std::ops::Range;

use serde_json::Value;

use crate::{Secret, find, known};

/// No credential is shorter.
const SHORTEST: usize = 8;

/// A key's body goes on past the part that was matched, up to its last line.
fn whole_range(secret: &Secret, text: &str) -> Range<usize> {
    let Range { start, end } = secret.range;
    if !secret.kind.contains("private key") {
        return start..end;
    }
    let is_body =
        |letter: char| letter.is_ascii_alphanumeric() || letter.is_whitespace() || "/+=\\\"',".contains(letter);
    let body = text[end..].find(|letter| !is_body(letter)).map_or(text.len(), |length| end + length);
    start..if text[body..].starts_with("-----END") || body == text.len() { body } else { end }
}

pub fn redact(text: &str) -> String {
    changed(text).unwrap_or_else(|| text.to_owned())
}

fn changed(text: &str) -> Option<String> {
    if text.len() < SHORTEST {
        return None;
    }
    let secrets = find(text).into_iter().filter(|secret| !secret.value(text).is_empty());
    let mut spans: Vec<_> = secrets.map(|secret| (whole_range(&secret, text), secret.redacted)).collect();
    spans.extend(known::find(text).into_iter().map(|range| (range, "****".to_owned())));
    spans.sort_by_key(|(range, _)| range.start);
    let (mut hidden, mut copied_to) = (String::new(), 0);
    for (range, mask) in &spans {
        if range.start >= copied_to {
            hidden.extend([&text[copied_to..range.start], mask]);
        }
        copied_to = copied_to.max(range.end);
    }
    (!spans.is_empty()).then(|| hidden + &text[copied_to..])
}

/// Every text in it.
pub fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => changed(text).into_iter().for_each(|hidden| *text = hidden),
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(fields) => fields.values_mut().for_each(redact_json),
        _ => {}
    }
}
