//! Commit messages, pull requests and issues.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TextKind {
    #[default]
    Commit,
    #[serde(alias = "pr")]
    PullRequest,
    Issue,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NamedPolicy {
    GenericOss,
    RustLang,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ValidateText {
    /// The title or subject on the first line, then the rest.
    pub text: String,
    /// What it is; `commit` by default.
    pub kind: Option<TextKind>,
    /// Tighter limits than the project's: 500 characters and 5 sentences, or 400 and 4.
    pub policy: Option<NamedPolicy>,
    /// `false` if a person wrote it. Otherwise it must say, where people see it, that an agent did.
    pub by_agent: Option<bool>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Linted {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// Of the part for people, below the title.
    pub characters: usize,
    pub sentences: usize,
    /// The part for machines, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Wrapping {
    #[default]
    Github,
    Markdown,
    Plain,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DraftText {
    /// What to draft; `commit` by default.
    pub kind: Option<TextKind>,
    /// In place of the task's first sentence.
    pub title: Option<String>,
    /// Where the part for machines goes: in a comment (`github`, the default), in a folded block, or nowhere.
    pub format: Option<Wrapping>,
    /// As for `validate-text`.
    pub policy: Option<NamedPolicy>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Drafted {
    /// The title, an empty line, and the body.
    pub output: String,
    pub machine: serde_json::Value,
    /// What `validate-text` would still refuse in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}
