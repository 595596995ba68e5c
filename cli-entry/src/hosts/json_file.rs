//! Editing a host's JSON file in place, so that its comments, order and layout stay.

use std::path::{Path, PathBuf};

use gm_config::json::invalid;
use gm_messages::{Error, Result};
use gm_storage::disk;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

const LARGEST: u64 = 256 << 20;

pub struct JsonFile {
    name: String,
    root: CstRootNode,
}

/// A missing file is the empty text.
pub fn text(path: &Path) -> Result<String> {
    disk::read_text(path, LARGEST).map(Option::unwrap_or_default)
}

/// Rewrites a file if `change` alters its text, and returns its path if so. Its encoding and its links stay.
pub fn rewrite(path: &Path, change: impl Fn(&str) -> Result<String>) -> Result<Option<PathBuf>> {
    let read = || disk::read(path, LARGEST).map(Option::unwrap_or_default);
    loop {
        let bytes = read()?;
        let old = disk::text(&bytes, path.display())?;
        let new = change(&old)?;
        if new == old {
            return Ok(None);
        }
        let refused =
            |why: &str, hint| Err(Error::invalid(format!("{} {why}, so it was left as it is", path.display()), hint));
        if path.ancestors().any(|it| it.is_symlink() && !it.exists()) {
            return refused("is behind a link that leads nowhere", "Mend or remove the link, and run this again.");
        }
        if path.metadata().is_ok_and(|it| it.permissions().readonly()) {
            return refused("is read-only", "Make it writable, or add what `gm register --print` shows yourself.");
        }
        // A running host may have rewritten its file meanwhile.
        if read()? == bytes {
            return disk::write_through(path, &disk::encoded_like(&bytes, &new)).map(|()| Some(path.to_owned()));
        }
    }
}

/// Stands for `\u` where that starts half of a surrogate pair. JavaScript writes and reads one half without the other,
/// and the parser refuses it.
const SURROGATE: &str = "\u{10fffe}\u{10ffff}";

fn mask_surrogates(source: &str) -> String {
    let mask = |part: &str| {
        let mut pieces = part.split("\\u");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |masked, piece| {
            let unit = piece.get(..4).and_then(|hex| u16::from_str_radix(hex, 16).ok());
            masked + if unit.is_some_and(|it| (0xd800..0xe000).contains(&it)) { SURROGATE } else { "\\u" } + piece
        })
    };
    source.split("\\\\").map(mask).collect::<Vec<_>>().join("\\\\")
}

impl JsonFile {
    fn parse(path: &Path, source: &str) -> Result<Self> {
        let name = path.display().to_string();
        let root =
            CstRootNode::parse(&mask_surrogates(source), &Default::default()).map_err(|cause| invalid(&name, cause))?;
        Ok(Self { name, root })
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &text(path)?)
    }

    pub fn edit(path: &Path, change: impl Fn(&Self) -> Result<()>) -> Result<Option<PathBuf>> {
        rewrite(path, |source| {
            let file = Self::parse(path, source)?;
            change(&file).map(|()| file.root.to_string().replace(SURROGATE, "\\u"))
        })
    }

    fn object(&self, path: &[&str]) -> Option<CstObject> {
        path.iter().try_fold(self.root.object_value()?, |object, key| object.object_value(key))
    }

    fn object_or_create(&self, path: &[&str]) -> Result<CstObject> {
        let root =
            self.root.object_value_or_create().ok_or_else(|| invalid(&self.name, "it does not hold a JSON object"))?;
        path.iter().try_fold(root, |object, key| {
            let is_null = object.get(key).and_then(|property| property.to_serde_value()) == Some(Value::Null);
            let inner =
                if is_null { Some(object.object_value_or_set(key)) } else { object.object_value_or_create(key) };
            inner.ok_or_else(|| invalid(&self.name, format_args!("`{key}` is not an object")))
        })
    }

    pub fn get(&self, path: &[&str]) -> Value {
        let found = path.split_last().and_then(|(key, parents)| self.object(parents)?.get(key)?.to_serde_value());
        found.unwrap_or_default()
    }

    pub fn set(&self, path: &[&str], value: &Value) -> Result<()> {
        let Some((key, parents)) = path.split_last().filter(|_| self.get(path) != *value) else { return Ok(()) };
        let parent = self.object_or_create(parents)?;
        match parent.get(key) {
            Some(property) => property.set_value(input(value)),
            None => _ = parent.append(key, input(value)),
        }
        Ok(())
    }

    pub fn remove(&self, path: &[&str]) -> Result<()> {
        path.split_last()
            .and_then(|(key, parents)| self.object(parents)?.get(key))
            .into_iter()
            .for_each(|property| property.remove());
        Ok(())
    }

    /// Takes our items out of the list `inner` of each item of a list, where others stand beside them.
    pub fn remove_nested(&self, path: &[&str], inner: &str, is_ours: impl Fn(&Value) -> bool) {
        let list = path.split_last().and_then(|(key, parents)| self.object(parents)?.array_value(key));
        let groups = list.into_iter().flat_map(|list| list.elements());
        for group in groups.filter_map(|group| group.as_object()?.array_value(inner)) {
            let items = group.elements().into_iter();
            let (ours, others): (Vec<_>, Vec<_>) =
                items.partition(|it| it.to_serde_value().is_some_and(|it| is_ours(&it)));
            ours.into_iter().filter(|_| !others.is_empty()).for_each(|item| item.remove());
        }
    }

    /// Makes `wanted` the only items of a list that are ours, and leaves the others alone.
    pub fn set_items(&self, path: &[&str], is_ours: impl Fn(&Value) -> bool, wanted: &[Value]) -> Result<()> {
        let present = self.get(path);
        let is_right = present.as_array().into_iter().flatten().filter(|item| is_ours(item)).eq(wanted);
        let Some((key, parents)) = path.split_last().filter(|_| !is_right) else { return Ok(()) };
        let not_a_list = || invalid(&self.name, format_args!("`{key}` is not a list"));
        let list = self.object_or_create(parents)?.array_value_or_create(key).ok_or_else(not_a_list)?;
        let ours = list.elements().into_iter().filter(|item| item.to_serde_value().is_some_and(|item| is_ours(&item)));
        ours.for_each(|item| item.remove());
        wanted.iter().for_each(|item| _ = list.append(input(item)));
        if list.elements().is_empty() { self.remove(path) } else { Ok(()) }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
