//! Editing a host's JSON file in place, so that its comments, order and layout stay.

use std::path::{Path, PathBuf};

use gm_config::json::invalid;
use gm_messages::Result;
use gm_storage::disk::{self, Durability};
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

/// Rewrites a file if `change` alters its text, and returns its path if so.
pub fn rewrite(path: &Path, change: impl Fn(&str) -> Result<String>) -> Result<Option<PathBuf>> {
    let read = || text(path);
    loop {
        let old = read()?;
        let new = change(&old)?;
        if new == old {
            return Ok(None);
        }
        let draft = disk::Draft::new(path, new.as_bytes(), Durability::Synced)?;
        // A running host may have rewritten its file meanwhile.
        if read()? == old {
            return draft.publish().map(|()| Some(path.to_owned()));
        }
    }
}

impl JsonFile {
    fn parse(path: &Path, source: &str) -> Result<Self> {
        let name = path.display().to_string();
        let root = CstRootNode::parse(source, &Default::default()).map_err(|cause| invalid(&name, cause))?;
        Ok(Self { name, root })
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &text(path)?)
    }

    pub fn edit(path: &Path, change: impl Fn(&Self) -> Result<()>) -> Result<Option<PathBuf>> {
        rewrite(path, |source| {
            let file = Self::parse(path, source)?;
            change(&file).map(|()| file.root.to_string())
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
