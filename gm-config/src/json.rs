//! JSON as people write it, with comments and trailing commas.

use gm_messages::{Error, config::Fault};
use gm_storage::disk;
use serde_json::Value;

pub const LARGEST: u64 = 8 << 20;

pub fn invalid(file: &str, fault: impl std::fmt::Display) -> Error {
    Fault::new(file, None, fault).into()
}

pub fn parse(file: &str, source: &str) -> Result<Value, Fault> {
    if let Some(line) = disk::conflict_marker(source) {
        return Err(Fault::new(file, line, "merge conflict markers"));
    }
    jsonc_parser::parse_to_serde_value(source, &Default::default())
        .map_err(|cause| Fault::new(file, cause.line_display(), cause.kind()))
}
