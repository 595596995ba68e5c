//! The verbs that know symbols, calls and imports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_false;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Callers {
    /// A name, or `Type.name`.
    #[serde(alias = "name")]
    pub symbol: String,
    /// Only its definitions in this file or folder.
    #[serde(alias = "root")]
    pub path: Option<String>,
    /// How many calls away: 1 by default.
    pub max_depth: Option<usize>,
    /// As for `impact`; by default, the way that the verb's name says.
    pub direction: Option<Direction>,
    /// How many edges: 25 by default.
    #[serde(alias = "k")]
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Callees(pub Callers);

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[default]
    #[serde(alias = "callers")]
    Upstream,
    #[serde(alias = "callees")]
    Downstream,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Impact {
    /// A name, or `Type.name`; without it, all that the walk changed, or else what is not committed.
    #[serde(alias = "name")]
    pub symbol: Option<String>,
    /// Only its definitions in this file or folder.
    #[serde(alias = "root")]
    pub path: Option<String>,
    /// `upstream` (the default) follows callers, and `downstream` callees.
    pub direction: Option<Direction>,
    /// How many calls away: 3 by default, 10 at most.
    pub max_depth: Option<usize>,
    /// Go on through ambiguous edges too; otherwise they are only listed.
    #[serde(default)]
    pub through_ambiguous: bool,
    /// How many edges: 50 by default.
    #[serde(alias = "k")]
    pub limit: Option<usize>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Reach {
    /// Where it starts: the symbol's definitions, or the symbols that changed.
    pub defined_at: Vec<Definition>,
    /// Sure ones first, then by depth, path and line.
    pub edges: Vec<CallEdge>,
    /// The tests that are reached.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<Definition>,
    /// How many edges were found.
    pub total: usize,
    pub truncated: bool,
    pub index_current: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Definition {
    pub path: String,
    pub line: u32,
    pub end_line: u32,
    pub symbol: String,
    pub kind: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct CallEdge {
    /// The call may go to something else of that name.
    #[serde(default, skip_serializing_if = "is_false")]
    pub ambiguous: bool,
    pub depth: usize,
    /// Where the call is.
    pub path: String,
    pub line: u32,
    pub caller: String,
    pub callee: String,
    /// Where the callee is defined, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub callee_path: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Overview,
    Status,
    Outline,
    Find,
    Imports,
    Importers,
    Cycles,
    Hotspots,
    Orphans,
    Duplicates,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeInsight {
    /// What to tell; `overview` by default.
    #[serde(alias = "verb", alias = "mode")]
    pub action: Option<Action>,
    /// The file for `outline`, `imports` and `importers`; for the others, the folder to look in.
    #[serde(alias = "root")]
    pub path: Option<String>,
    /// For `find`: a name, a part of one, or `Type.name`.
    #[serde(alias = "name", alias = "query")]
    pub symbol: Option<String>,
    /// Only symbols of this kind, such as `function`, `method` or `class`.
    pub kind: Option<String>,
    /// Only files of this language, such as `python`.
    pub language: Option<String>,
    /// How many items: 50 by default, and 500 for `outline`.
    #[serde(alias = "k")]
    pub limit: Option<usize>,
}

/// Each action fills the fields that it has something for.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Insight {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbols: Option<Vec<Definition>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imports: Option<Vec<ImportEdge>>,
    /// Each is files that import the next, and the last the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<Vec<Vec<String>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hotspots: Option<Vec<Hotspot>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<Vec<Vec<Definition>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub languages: Option<Vec<Share>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folders: Option<Vec<Share>>,
    /// The files that say how it is built and started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry_points: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<IndexStatus>,
    /// How many items there are, before `limit`.
    pub total: usize,
    pub index_current: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ImportEdge {
    pub path: String,
    pub line: u32,
    pub module: String,
    /// The project's files that it stands for; none for a library.
    pub files: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Hotspot {
    pub path: String,
    pub commits: usize,
    pub lines: usize,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub name: String,
    pub files: usize,
    pub lines: usize,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BuildIndex {
    /// Also get the model if need be, and embed for up to `embed.cpu_budget_ms`.
    #[serde(default)]
    pub embeddings: bool,
    /// Throw the index away first.
    #[serde(default)]
    pub rebuild: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct IndexStatus {
    /// Every file is in the index as it is now.
    pub complete: bool,
    pub files: usize,
    pub files_missing: usize,
    pub chunks: usize,
    pub vectors: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}
