//! A row or unknown as a YAML file, in the original gm's format.

use std::hash::Hasher;

use gm_messages::{
    Code, Error, Result,
    digest::Digest,
    row::{List, Row, RowKind, RowState},
    text,
};
use serde_json::{Map, Value, json};

use crate::disk;

pub const LARGEST: u64 = 4 << 20;
const LONGEST_STEM: usize = 80;

/// The file name for an id. An id that is not already a safe name gets a hash, so that two never share one.
pub fn name_for(id: &str) -> String {
    let mut stem = String::new();
    let mut in_gap = true;
    for letter in id.chars() {
        let kept = letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        if kept || !in_gap {
            stem.push(if kept { letter.to_ascii_lowercase() } else { '-' });
        }
        in_gap = !kept;
    }
    let stem = match stem.trim_end_matches(['-', '.']).trim_start_matches('.') {
        "" => "_no-id",
        stem => stem,
    };
    if stem == id && stem.len() <= LONGEST_STEM && !stem.contains(".tmp-") {
        return format!("{stem}.yml");
    }
    let mut hash = fnv::FnvHasher::default();
    hash.write(id.as_bytes());
    let suffix = format!("-{:08x}", hash.finish());
    format!("{}{suffix}.yml", stem[..stem.len().min(LONGEST_STEM - suffix.len())].replace(".tmp-", "-tmp-"))
}

pub fn is_row_file(name: &str) -> bool {
    (name.ends_with(".yml") || name.ends_with(".yaml")) && !name.starts_with('.') && !name.contains(".tmp-")
}

/// `path` is for messages, and gives the id of a row that states none.
pub fn parse(list: List, path: &str, source: &str) -> Result<Row> {
    from_document(list, path, document(path, source)?)
}

fn broken(path: &str, fault: String) -> Error {
    Error::new(Code::InvalidFile, format!("{path} {fault}"), format!("Repair {path} by hand; gm has not touched it."))
}

fn document(path: &str, source: &str) -> Result<Value> {
    if let Some(line) = disk::conflict_marker(source) {
        return Err(broken(path, format!("has merge conflict markers at line {line}")));
    }
    yaml(source).map_err(|cause| broken(path, format!("is not valid YAML: {}", text::clip(&cause.to_string(), 200))))
}

/// The rows of one of the original's single-file plans, in order. An id may have several versions.
pub fn parse_plan(list: List, path: &str, source: &str) -> Result<Vec<Row>> {
    let items = match document(path, source)? {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        Value::Object(mut fields) => match fields.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => items,
            _ => vec![Value::Object(fields)],
        },
        _ => return Err(broken(path, "does not hold a list of rows".into())),
    };
    let mut versions: Vec<Vec<Value>> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for item in items {
        let mut fields = Fields(match item {
            Value::Object(fields) => fields,
            line => Map::from_iter([(subject_key(list).to_owned(), line)]),
        });
        // The same row gets the same id in every import.
        let made_up = |fields: &Fields| format!("imported-{:.10}", Digest::of([json!(fields.0).to_string()]));
        let id = fields.take_text("id").map_or_else(|| made_up(&fields), |id| id.trim().to_owned());
        fields.0.insert("id".to_owned(), json!(id));
        let place = *places.entry(id).or_insert(versions.len());
        versions.resize_with(versions.len().max(place + 1), Vec::new);
        versions[place].push(Value::Object(fields.0));
    }
    versions.into_iter().map(|versions| from_document(list, path, Value::Array(versions))).collect()
}

fn from_document(list: List, path: &str, document: Value) -> Result<Row> {
    let broken = |fault| broken(path, fault);
    let mut fields = Fields(match document {
        Value::Object(fields) => fields,
        // The original appends versions of one row to a list; the last is the row.
        Value::Array(mut versions) => match versions.pop() {
            Some(Value::Object(last)) if versions.iter().any(|earlier| earlier.get("id") != last.get("id")) => {
                return Err(broken("holds several rows; give each a file of its own".into()));
            }
            Some(Value::Object(mut last)) => {
                last.extend((!versions.is_empty()).then(|| ("earlier_versions".to_owned(), Value::Array(versions))));
                last
            }
            _ => return Err(broken("is a list without a row in it".into())),
        },
        _ => return Err(broken("does not hold `key: value` fields".into())),
    });
    let stem = || path.rsplit('/').next().and_then(|name| name.rsplit_once('.')).map_or(path, |(stem, _)| stem);
    let id = fields.take_text("id").map_or_else(|| stem().to_owned(), |id| id.trim().to_owned());
    let subject = fields.take_text(subject_key(list));
    let subject =
        subject.or_else(|| ["subject", "title", "text", "claim"].iter().find_map(|key| scalar(fields.get(key)?)));
    let status = fields.get("status").and_then(scalar);
    let state = status.as_deref().and_then(RowState::from_word);
    // The original defers by this field, and leaves the status alone.
    let external =
        fields.get("blockedBy").is_some_and(|by| by.as_array().is_some_and(|by| by.contains(&json!("external"))));
    if state.is_some() {
        fields.take("status");
    }
    let kind = match fields.get("kind").and_then(scalar).map(|kind| kind.to_lowercase()).as_deref() {
        Some("research") => Some(RowKind::Research),
        Some("change") => Some(RowKind::Change),
        _ => None,
    };
    if kind.is_some() {
        fields.take("kind");
    }
    let created = fields.get("created").and_then(Value::as_u64);
    if created.is_some() {
        fields.take("created");
    }
    if fields.get("verify").is_some_and(|verify| verify.is_array() || verify.is_object()) {
        return Err(broken("has a `verify` that is not one command; join the commands with &&".into()));
    }
    Ok(Row {
        id,
        subject: subject.unwrap_or_default(),
        description: fields.take_text("description"),
        state: if external && state != Some(RowState::Closed) { RowState::Deferred } else { state.unwrap_or_default() },
        kind: kind.unwrap_or_default(),
        verify: fields.take_text("verify"),
        depends_on: fields.take_list("depends_on"),
        notes: fields.take_list("notes"),
        defer_reason: fields.take_text("deferReason"),
        witness_evidence: fields.take_text("witness_evidence"),
        row: fields.take_text("row"),
        obligation_kind: fields.take_text("obligation_kind"),
        created,
        other: if fields.0.is_empty() { String::new() } else { Value::Object(fields.0).to_string() },
    })
}

pub fn yaml(source: &str) -> Result<Value, serde_saphyr::Error> {
    let options =
        serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true, with_snippet: false };
    serde_saphyr::from_str_with_options(source, options)
}

/// The file's next text. Comments, and fields whose value is the same, keep the very words that they had in `old`.
pub fn rewrite(list: List, row: &Row, old: Option<&str>) -> Result<String> {
    let mut fields = fields(list, row);
    let render = |fields: &Map<String, Value>| serde_saphyr::to_string(fields).map_err(Error::internal);
    let Some(old) = old else { return render(&fields) };
    let (whole, mut text, mut blocks) = (fields.clone(), String::new(), Vec::<String>::new());
    for line in old.lines() {
        let is_in_a_field = |block: &&mut String| {
            !block.starts_with(['#', '\n']) && (line.is_empty() || line.starts_with([' ', '\t', '-']))
        };
        match blocks.last_mut().filter(is_in_a_field) {
            Some(block) => *block += &format!("{line}\n"),
            None => blocks.push(format!("{line}\n")),
        }
    }
    for block in blocks {
        let field = yaml(&block).ok().and_then(|field| field.as_object()?.clone().into_iter().next());
        match field.map(|(key, old)| (fields.shift_remove_entry(&key), old)) {
            Some((Some((_, new)), old)) if new == old || (new.is_string() && scalar(&new) == scalar(&old)) => {
                text += &block
            }
            Some((Some(changed), _)) => text += &render(&Map::from_iter([changed]))?,
            Some((None, _)) => {}
            None => text += &block,
        }
    }
    text += &if fields.is_empty() { String::new() } else { render(&fields)? };
    // A layout that does not split into fields, such as one flow mapping, is written afresh.
    let text = if parse(list, "", &text).is_ok_and(|read| self::fields(list, &read) == whole) {
        text
    } else {
        render(&whole)?
    };
    Ok(if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
}

fn fields(list: List, row: &Row) -> Map<String, Value> {
    let mut other: Map<String, Value> = serde_json::from_str(&row.other).unwrap_or_default();
    // A status that gm has no word for stays, for as long as the row is open.
    let status = other.shift_remove("status").filter(|_| row.state == RowState::Open);
    if let Some(Value::Array(by)) = other.get_mut("blockedBy").filter(|_| row.state != RowState::Deferred) {
        by.retain(|cause| cause != "external");
    }
    let known = [
        ("id", json!(row.id)),
        (subject_key(list), json!(row.subject)),
        ("status", status.unwrap_or(json!(row.state.word(list)))),
        ("kind", json!((row.kind == RowKind::Research).then_some(row.kind))),
        ("description", json!(row.description)),
        ("row", json!(row.row)),
        ("obligation_kind", json!(row.obligation_kind)),
        ("depends_on", json!(row.depends_on)),
        ("verify", json!(row.verify)),
        ("notes", json!(row.notes)),
        ("deferReason", json!(row.defer_reason)),
        ("witness_evidence", json!(row.witness_evidence)),
        ("created", json!(row.created)),
    ];
    let said = |value: &Value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty());
    let mut fields: Map<_, _> =
        known.into_iter().filter(|(_, value)| said(value)).map(|(key, value)| (key.to_owned(), value)).collect();
    for (key, value) in other {
        fields.entry(key).or_insert(value);
    }
    fields
}

fn subject_key(list: List) -> &'static str {
    match list {
        List::Rows => "subject",
        List::Unknowns => "question",
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A file's fields, found however a person spelled the key: `dependsOn`, `Depends-On`.
struct Fields(Map<String, Value>);

impl Fields {
    fn key(&self, wanted: &str) -> Option<&String> {
        let mut keys = self.0.keys();
        keys.clone().find(|key| *key == wanted).or_else(|| keys.find(|key| text::same_word(key, wanted)))
    }

    fn get(&self, wanted: &str) -> Option<&Value> {
        self.0.get(self.key(wanted)?)
    }

    fn take(&mut self, wanted: &str) -> Option<Value> {
        let key = self.key(wanted)?.clone();
        self.0.shift_remove(&key)
    }

    /// A value of another shape stays among the fields that gm does not know.
    fn take_text(&mut self, wanted: &str) -> Option<String> {
        let text = scalar(self.get(wanted)?)?;
        self.take(wanted);
        Some(text)
    }

    fn take_list(&mut self, wanted: &str) -> Vec<String> {
        let items = match self.take(wanted) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(items)) => items,
            Some(one) => vec![one],
        };
        items
            .iter()
            .filter(|item| !item.is_null())
            .map(|item| scalar(item).unwrap_or_else(|| item.to_string()))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_follow_the_original() {
        assert_eq!(name_for("fix-login"), "fix-login.yml");
        assert_eq!(name_for("CODESEARCH-TRIPLE-20"), "codesearch-triple-20-84566554108f8bd8.yml");
        assert!(name_for("a/b c").starts_with("a-b-c-"));
        assert_eq!(name_for(&"x".repeat(150)).len(), LONGEST_STEM + ".yml".len());
        assert!(is_row_file(&name_for("a.tmp-b")));
    }

    #[test]
    fn any_text_survives_a_round_trip() {
        let pieces = [
            "no",
            "null",
            "~",
            "007",
            "1.10",
            "1e3",
            "0x1f",
            ": ",
            " #",
            "- ",
            "\n",
            "\r\n",
            "\t",
            " ",
            "'",
            "\"",
            "\\",
            "<<<<<<< a",
            "---",
            "é",
            "\u{1b}",
            "\u{85}",
            "\u{feff}",
            "\u{2028}",
            "{",
            "*a",
            "|",
            "word",
            "true",
            "a long run of words that goes on until a writer would want to fold it over several lines of text",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut earlier = String::new();
        for _ in 0..800 {
            let mut text = || (0..random.usize(1..5)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
            let row = Row {
                id: "a".into(),
                subject: text(),
                description: Some(text()),
                notes: vec![text(), text()],
                other: json!({ "extra": { "nested": [text(), 3, true] } }).to_string(),
                ..Row::default()
            };
            let source = rewrite(List::Rows, &row, Some(&earlier)).unwrap();
            earlier.clone_from(&source);
            assert_eq!(parse(List::Rows, "a.yml", &source).unwrap(), row, "{source}");
        }
    }

    #[test]
    fn a_rewrite_keeps_what_a_person_wrote() {
        let old = "# Ours\nid: 12\nsubject: Fix it  # soon\nversion: 1.10\nstatus: pending\n";
        let row =
            Row { state: RowState::Closed, notes: vec!["hi".into()], ..parse(List::Rows, "12.yml", old).unwrap() };
        assert_eq!(
            rewrite(List::Rows, &row, Some(old)).unwrap(),
            old.replace("pending\n", "completed\nnotes:\n- hi\n")
        );
    }

    #[test]
    fn a_row_as_a_person_types_it() {
        let row = parse(List::Rows, ".gm/prd/typed.yml", "Title: Fix it\r\nStatus: DONE\r\ndependsOn: 12\r\n").unwrap();
        assert_eq!((row.id.as_str(), row.subject.as_str(), row.state), ("typed", "Fix it", RowState::Closed));
        assert_eq!(row.depends_on, ["12"]);
    }
}
