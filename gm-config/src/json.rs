//! JSON as people write it, with comments and trailing commas.

use gm_messages::{Code, Error, Result};
use gm_storage::disk;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub const LARGEST: u64 = 8 << 20;

pub fn invalid(file: &str, fault: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidConfig, format!("{file}: {fault}"), format!("Correct {file} and call again."))
}

pub fn parse(file: &str, source: &str) -> Result<Value> {
    if let Some(line) = disk::conflict_marker(source) {
        return Err(invalid(file, format_args!("merge conflict markers at line {line}")));
    }
    jsonc_parser::parse_to_serde_value(source, &Default::default()).map_err(|cause| invalid(file, cause))
}

pub fn decode<T: DeserializeOwned>(file: &str, value: &Value) -> Result<T> {
    if !value.is_object() {
        return Err(invalid(file, "it must hold one JSON object, such as {}"));
    }
    serde_path_to_error::deserialize(value).map_err(|cause| invalid(file, cause))
}
