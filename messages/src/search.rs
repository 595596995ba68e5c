//! The verbs that find text and code.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_false;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "text, or a list of texts")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Texts {
    pub fn all(given: &Option<Self>) -> &[String] {
        match given {
            None => &[],
            Some(Self::One(text)) => std::slice::from_ref(text),
            Some(Self::Many(texts)) => texts,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GrepMode {
    #[default]
    Pattern,
    Literal,
    Regex,
    Comments,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GrepOutput {
    #[default]
    Content,
    #[serde(alias = "files")]
    FilesWithMatches,
    Count,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    /// What to find. It is plain text unless it has a single `|`, `\w` or the like, a range such as `[a-z]`, or `^` or `$` at an end.
    #[serde(alias = "query")]
    pub pattern: String,
    /// Read the pattern as a regular expression (ripgrep's syntax), or never.
    pub regex: Option<bool>,
    /// The same as `regex: false`.
    #[serde(default)]
    pub fixed_strings: bool,
    /// Another way to say how to read it; `comments` matches only in comments.
    pub mode: Option<GrepMode>,
    /// Only these files or folders.
    #[serde(alias = "paths", alias = "files")]
    pub path: Option<Texts>,
    /// Only paths that match, such as `*.rs`; `!` negates.
    #[serde(alias = "include", alias = "path_glob")]
    pub glob: Option<Texts>,
    /// No paths that match.
    #[serde(alias = "exclude_glob", alias = "exclude_globs")]
    pub exclude: Option<Texts>,
    /// Lines (the default), file names, or the number of lines in each file.
    pub output_mode: Option<GrepOutput>,
    /// Letter case makes no difference.
    #[serde(default, alias = "ignore_case")]
    pub case_insensitive: bool,
    /// No letter may touch a match.
    #[serde(default)]
    pub whole_word: bool,
    /// Lines to show before and after each match, 50 at most.
    #[serde(default)]
    pub context: usize,
    /// Also give the text that matched, and its column in bytes.
    #[serde(default, alias = "columns")]
    pub detail: bool,
    /// How many lines or files to return: 200 by default, and 0 for the most there can be, 100000.
    #[serde(alias = "maxResults", alias = "limit", alias = "head_limit", alias = "max_matches", alias = "k")]
    pub max_results: Option<usize>,
    /// Stop after reading this many files.
    pub max_files: Option<usize>,
    /// Search ignored files too, without the index.
    #[serde(default, alias = "include_ignored")]
    pub no_ignore: bool,
    /// Look at every file for changes, rather than trust the watcher.
    #[serde(default, alias = "no_cache")]
    pub refresh: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Grepped {
    /// In order of path and line.
    pub matches: Vec<Match>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub counts: Vec<Count>,
    /// Nothing that matches was left out.
    pub exhaustive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial_reason: Option<String>,
    /// How many files were read; the index ruled the others out.
    pub files_scanned: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Match {
    pub path: String,
    pub line: u64,
    /// A line of more than 500 bytes is cut around the match.
    pub text: String,
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pub matched: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Count {
    pub path: String,
    pub count: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SearchMode {
    #[default]
    Dual,
    Literal,
    Regex,
    Comments,
    Filename,
    Commits,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Combine {
    #[default]
    Phrase,
    And,
    Or,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeSearch {
    /// A question, some words, or the name of a symbol.
    #[serde(alias = "pattern")]
    pub query: String,
    /// `dual` (the default) ranks by words and meaning; `commits` searches commit messages.
    pub mode: Option<SearchMode>,
    /// How many hits: 10 by default when they are ranked, else 50.
    #[serde(alias = "limit", alias = "max_results")]
    pub k: Option<usize>,
    /// Only these files or folders.
    #[serde(alias = "paths", alias = "files")]
    pub path: Option<Texts>,
    /// Only paths that match, such as `*.rs`; `!` negates.
    #[serde(alias = "include", alias = "path_glob")]
    pub glob: Option<Texts>,
    /// No paths that match.
    #[serde(alias = "exclude_glob", alias = "exclude_globs")]
    pub exclude: Option<Texts>,
    /// In `literal` mode, a line must have the whole phrase (the default), every word, or any word.
    pub combine: Option<Combine>,
    /// Documents rank below code; `true` ranks them alike, and `false` leaves them out.
    pub docs: Option<bool>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Found {
    pub hits: Vec<Hit>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<CommitHit>,
    /// Every file was searched as it is now.
    pub index_current: bool,
    /// `hybrid` or `lexical`, when hits are ranked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranking: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    pub path: String,
    pub line: u32,
    pub end_line: u32,
    pub symbol: Option<String>,
    /// The first few lines, from `line`.
    pub snippet: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct CommitHit {
    pub sha: String,
    pub date: String,
    pub subject: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Crux {
    /// Files or folders of the project, ignored ones too.
    #[serde(alias = "paths")]
    pub path: Option<Texts>,
    /// The output behind this receipt.
    pub receipt: Option<String>,
    /// The log itself.
    pub text: Option<String>,
    /// How many shapes; 20 by default.
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rarities {
    /// The rarest first, each as it first appears.
    pub lines: Vec<Rarity>,
    pub lines_scanned: usize,
    pub shapes: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rarity {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    pub line: u64,
    pub text: String,
    /// How many lines have this shape.
    pub count: usize,
}
