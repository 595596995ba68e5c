//! The verbs that read and write the project's files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FsRead {
    /// Relative to the project's top level.
    pub path: String,
    /// The first line to return, from 1.
    #[serde(alias = "startLine", alias = "start")]
    pub start_line: Option<usize>,
    /// The last line to return.
    #[serde(alias = "endLine", alias = "end")]
    pub end_line: Option<usize>,
    /// Stop before the line that would pass this size; 65536 by default.
    pub max_bytes: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FileText {
    pub content: String,
    pub start_line: usize,
    pub end_line: usize,
    pub total_lines: usize,
    pub has_more_lines: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_start_line: Option<usize>,
    /// The only line returned is longer than `max_bytes`, and was cut.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub truncated: bool,
    /// Says so if the text is not exactly what the file holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FsWrite {
    /// Relative to the project's top level; missing directories are made.
    pub path: String,
    /// The text, or a list of lines.
    pub content: Lines,
    /// Add to the end of the file.
    #[serde(default)]
    pub append: bool,
    /// Needed to replace a file that has content with nothing.
    #[serde(default)]
    pub allow_empty: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "text, or a list of lines")]
pub enum Lines {
    Text(String),
    List(Vec<String>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Written {
    pub path: String,
    pub bytes: usize,
    /// Where the earlier content is, if it would have been lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
}
