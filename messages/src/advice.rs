//! The advisers: rule packs, architecture and style.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{config::Notation, insight::Hotspot, rules::Pinned, search::Texts};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    #[default]
    Medium,
    High,
    Critical,
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PackSettings {
    /// Ids of rules, or categories, that do not apply here.
    pub off: Vec<String>,
    /// The least severity that `rule-packs-clean` refuses; `medium` by default.
    pub refuse_from: Severity,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Layer {
    pub name: String,
    /// Folders, files or globs. A file belongs to the first layer that has it.
    pub paths: Vec<String>,
    /// The layers that it may import; by default, those listed after it.
    pub may_use: Option<Vec<String>>,
}

/// What the advisers go by. A walk pins it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counsel {
    pub settings: PackSettings,
    pub layers: Vec<Layer>,
    /// The packs that are not built in, as file and text, from the lowest tier up.
    pub packs: Vec<(String, String)>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRules {
    /// Only those about these words, best first; or one rule's id, for all that it says.
    #[serde(alias = "id", alias = "task")]
    pub query: Option<String>,
    /// `security`, `performance`, `architecture`, `testing`, `deployment` or `maintenance`.
    pub category: Option<String>,
    /// Those for this technology, or `all`, in place of the project's stack.
    pub technology: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct RuleList {
    /// The technologies found in the project that some rule is about.
    pub stack: Vec<String>,
    pub rules: Vec<ListedRule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListedRule {
    pub id: String,
    pub severity: Severity,
    pub name: String,
    /// For one rule: its reason, remedy and examples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckRules {
    /// Whole files or folders to read; by default, the lines that the walk added.
    #[serde(alias = "path")]
    pub paths: Option<Texts>,
    /// How many findings: 50 by default.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct CheckStyle(pub CheckRules);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Advice {
    /// The most severe first.
    pub findings: Vec<Remark>,
    pub total: usize,
    /// How many files were read.
    pub files: usize,
    /// What `style` learned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub habits: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    pub rule: String,
    pub severity: Severity,
    pub path: String,
    pub line: u32,
    pub message: String,
    /// The line, or the name or import that is meant.
    pub text: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    #[default]
    Modules,
    Path,
    Cycles,
    Hubs,
    Hotspots,
    Exists,
    Layers,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    /// What to tell; `modules` by default.
    pub action: Option<Aspect>,
    /// Only this folder.
    pub path: Option<String>,
    /// How many folders deep a module is; by default, the least that shows several.
    pub depth: Option<usize>,
    /// For `path`: the file or folder that imports.
    pub from: Option<String>,
    /// For `path`: the file or folder that it reaches.
    pub to: Option<String>,
    /// For `exists`: the name that you would give it, what it does, or both.
    pub query: Option<String>,
    /// Also draw the edges: `mermaid` or `dot`.
    pub format: Option<Notation>,
    /// How many items: 40 by default.
    pub limit: Option<usize>,
}

/// Each action fills the fields that it has something for.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Structure {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edges: Vec<Dependency>,
    /// Each is modules that all reach one another; `edges` has their imports, the fewest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cycles: Vec<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hubs: Vec<Hub>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hotspots: Vec<Hotspot>,
    /// Each as `path:line symbol`, with why it is listed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub existing: Vec<String>,
    /// How many items there are, before `limit`.
    pub total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    pub from: String,
    pub to: String,
    pub imports: usize,
    /// The first of them, as `path:line`.
    pub at: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Hub {
    pub path: String,
    pub imported_by: usize,
    pub imports: usize,
}

/// The lines, from 1, that are to be judged in each file.
pub type NewLines = BTreeMap<String, HashSet<u32>>;

/// Asks for the lines that the open walk added.
pub struct WalkLines;

#[derive(Clone, Copy)]
pub enum Adviser {
    Packs,
    Layers,
    Style,
}

/// Asks an adviser on behalf of a gate. It fails where a verb would answer in part.
pub struct Consult {
    pub adviser: Adviser,
    pub pinned: Arc<Pinned>,
    pub lines: NewLines,
}

/// Asks for one line about the rules that bear on a task.
pub struct RulesFor(pub String);

/// Asks what is wrong in these packs, each given as file and text. Every rule is run on its own examples.
pub struct ProvePacks(pub Vec<(String, String)>);

/// Asks which rules of these packs are for a technology that the project does not use.
pub struct IdleRules(pub Vec<(String, String)>);

/// Asks the index what these files define and import.
pub struct Declarations(pub Vec<String>);

pub struct Declared {
    pub files: Vec<DeclaredIn>,
    /// Why some are missing, if the index is not complete.
    pub notices: Vec<String>,
}

pub struct DeclaredIn {
    pub path: String,
    pub names: Vec<Name>,
    pub imports: Vec<ImportLine>,
}

pub struct Name {
    pub name: String,
    pub kind: String,
    pub line: u32,
    /// It is a test, is decorated, or may override, so something else may have chosen it.
    pub is_dictated: bool,
}

pub struct ImportLine {
    /// With `/` between its parts. One that starts with a dot is relative.
    pub module: String,
    pub name: Option<String>,
    pub alias: String,
    pub line: u32,
    /// The project's files that it stands for.
    pub files: Vec<String>,
}

crate::messages! {
    WalkLines => NewLines;
    Consult => Vec<Remark>;
    RulesFor => Option<String>;
    ProvePacks => Vec<crate::config::Fault>;
    IdleRules => Vec<crate::config::Fault>;
    Declarations => Declared;
}
