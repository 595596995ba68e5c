//! Where configuration comes from, and the verbs that inspect it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Millis};

/// Earlier tiers win.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Project,
    ProjectSource,
    User,
    UserSource,
    BuiltIn,
}

impl fmt::Display for Tier {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// Something wrong in a file that people write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl Fault {
    pub fn new(file: &str, line: impl Into<Option<usize>>, message: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line: line.into(), message: message.to_string() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}, line {line}: {}", self.file, self.message),
            None => write!(out, "{}: {}", self.file, self.message),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(Code::InvalidConfig, fault.to_string(), format!("Correct {} and call again.", fault.file))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FsmVendor {
    /// Which built-in workflow; the one that the config names, or else `lean`.
    pub workflow: Option<String>,
    /// Write over files that differ.
    #[serde(default)]
    pub force: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Vendored {
    pub workflow: String,
    pub written: Vec<String>,
    /// Files that were there with other text, and were left.
    pub kept: Vec<String>,
    /// Files that now hide a configuration repository's.
    pub shadows_config_repo: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FsmValidate {
    /// Check this folder of the project as a configuration repository; `.` for the top level.
    pub path: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Validated {
    /// The config and graph files that were read.
    pub checked: Vec<String>,
    pub problems: Vec<Fault>,
    /// What works, but may not be meant.
    pub warnings: Vec<Fault>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigResolve {
    /// Only this key or section, such as `sync.debounce_ms`, or this prose key.
    pub key: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    pub values: Vec<Setting>,
    /// Where each text comes from that is not built in.
    pub prose: Vec<Setting>,
    /// Keys that a file sets and gm does not use.
    pub no_effect: Vec<Setting>,
    pub sources: Vec<SourceStatus>,
    pub notices: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    pub key: String,
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub value: serde_json::Value,
    pub tier: Tier,
    pub file: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SourceStatus {
    pub tier: Tier,
    pub repo: String,
    pub reference: Option<String>,
    pub trusted: bool,
    /// The commit that is served.
    pub commit: Option<String>,
    pub probed_at: Option<Millis>,
    /// Why the remote's present commit may not be the one that is served.
    pub error: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigSyncNow {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Synced {
    pub sources: Vec<SourceStatus>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Notation {
    #[default]
    Mermaid,
    Dot,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DrawGraph {
    /// Which workflow; by default the open walk's, or else the project's.
    pub workflow: Option<String>,
    /// `mermaid` by default.
    pub format: Option<Notation>,
    /// Leave out the side trips and the ways back.
    #[serde(default)]
    pub main_line: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Drawing {
    pub workflow: String,
    pub output: String,
}

/// Keeps the named configuration repositories current. It waits only in a one-shot call that starts a walk.
pub struct FollowSources {
    pub starts_walk: bool,
}

crate::messages! {
    FollowSources => ();
}
