//! What agents keep from one walk to the next.

use std::{fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{check::CheckStatus, search::Texts, tree::Picture};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemoryTier {
    #[default]
    Working,
    #[serde(alias = "long-term", alias = "longterm")]
    LongTerm,
    Conceptual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemoryStatus {
    /// Its anchors hold, or it was confirmed.
    Known,
    /// Nothing backs it, or its author was unsure.
    Assumed,
    /// Another memory contradicts it.
    Contested,
    /// Code that it cites has changed.
    Stale,
    Invalid,
}

impl fmt::Display for MemoryStatus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Supports,
    Contradicts,
    Refines,
    DerivedFrom,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub relation: Relation,
    /// The other memory.
    pub key: String,
}

/// Some code as it was when it was cited: a file, lines of it, or a symbol in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// The first and the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<(u32, u32)>,
    pub hash: String,
}

impl fmt::Display for Anchor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.symbol, self.lines) {
            (Some(symbol), _) => write!(out, "{}#{symbol}", self.path),
            (None, Some((first, last))) if first == last => write!(out, "{}:{first}", self.path),
            (None, Some((first, last))) => write!(out, "{}:{first}-{last}", self.path),
            (None, None) => out.write_str(&self.path),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Memorize {
    /// One fact, in words that make sense without this conversation.
    pub text: String,
    /// The code that it is about: `path`, `path:10-20`, `path#symbol` or a symbol. It turns stale when that changes.
    pub anchors: Option<Texts>,
    /// Rewrites this memory, or names a new one.
    pub key: Option<String>,
    /// Such as `lesson` or `decision`; `note` by default.
    pub kind: Option<String>,
    /// A name to group it under; `default` by default.
    #[serde(alias = "ns")]
    pub namespace: Option<String>,
    /// `working` by default; use promotes it.
    pub tier: Option<MemoryTier>,
    /// From 0 to 1; 0.8 by default.
    pub confidence: Option<f32>,
    /// How it bears on other memories: `[{relation, key}]`, with `supports`, `contradicts`, `refines` or `derived_from`.
    #[serde(default)]
    pub links: Vec<Link>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Memorized {
    pub key: String,
    pub status: MemoryStatus,
    pub tier: MemoryTier,
    pub confidence: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recall {
    /// What you want to know, or a key; without it, the newest.
    pub query: Option<String>,
    /// 8 by default.
    #[serde(alias = "k")]
    pub limit: Option<usize>,
    /// Only those anchored in this file or folder.
    pub path: Option<String>,
    /// Only this kind. gm's records of past walks are the kind `walk`, and come only when asked for.
    pub kind: Option<String>,
    /// Only this namespace.
    #[serde(alias = "ns")]
    pub namespace: Option<String>,
    /// Only memories of this tier.
    pub tier: Option<MemoryTier>,
    /// Only this status; `invalid` ones come only when asked for.
    pub status: Option<MemoryStatus>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Recalled {
    pub hits: Vec<MemoryHit>,
    /// `hybrid`, or `lexical` without the model.
    pub ranking: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MemoryHit {
    pub key: String,
    pub text: String,
    pub score: f64,
    pub status: MemoryStatus,
    /// Why it is stale, contested or invalid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
    pub kind: String,
    pub tier: MemoryTier,
    /// As it has decayed since it was last written or confirmed.
    pub confidence: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<String>,
    /// Its own links, and those of others to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
    /// Memories that say nearly the same, and were left out for this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forget {
    /// The memory's key.
    pub key: Option<String>,
    /// All that are stale or invalid.
    #[serde(default)]
    pub stale: bool,
    /// All in the working tier that nobody has written, confirmed or used for this many days.
    pub unused_days: Option<std::num::NonZeroU32>,
    /// Only say which.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Forgotten {
    pub forgotten: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryConfirm {
    /// The memory's key.
    pub key: String,
    /// Replaces its anchors. Needed where cited lines have changed; files and symbols are taken as they are now.
    pub anchors: Option<Texts>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryInvalidate {
    /// The memory's key.
    pub key: String,
    /// What showed it to be wrong.
    pub reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryLink {
    /// The memory's key.
    pub key: String,
    /// What it does to the other.
    pub relation: Relation,
    /// The memory that it supports, contradicts, refines or is derived from.
    pub to: String,
    /// Take the link away.
    #[serde(default)]
    pub remove: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fog {
    /// Only this file or folder.
    pub path: Option<String>,
    /// How many paths: 50 by default.
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FogMap {
    /// The least certain first. Questions that name no path are under `.`.
    pub paths: Vec<Place>,
    pub total: usize,
    /// Files that the walk changed, and of which nothing is on record.
    pub unexplored: Vec<String>,
}

/// Each entry is a key or an id, and the start of its text.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Place {
    pub path: String,
    /// The least certain of `known`, `assumed`, `stale` and `unknown` that it has.
    pub state: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub known: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
}

/// Asks for the few memories that surely bear on a task, without waiting for vectors to be made.
pub struct Relevant {
    pub task: String,
    /// Past walks, in place of the other kinds.
    pub walks: bool,
}

/// Asks for one memory. Citing it counts as a use.
pub struct LookUp {
    pub key: String,
    pub cites: bool,
}

/// Has gm keep a memo of its own, which git ignores.
pub struct Learn {
    pub key: String,
    pub kind: &'static str,
    pub text: String,
}

/// Tells the error database how a run ended. The reply is what fixed this failure before.
pub struct CheckEnded {
    pub name: String,
    pub status: CheckStatus,
    pub failed_tests: Vec<String>,
    pub excerpt: String,
    pub picture: Arc<Picture>,
}

/// A failure that nothing has fixed yet, and the files that it was last seen on.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenFailure {
    pub fingerprint: String,
    pub summary: String,
    pub seen_on: crate::tree::Origin,
}

/// The occasions, each a walk or a day, on which a memory was of use.
#[derive(Default, Serialize, Deserialize)]
pub struct Usage {
    pub count: u32,
    pub recent: Vec<String>,
    pub last: crate::Millis,
}

crate::messages! {
    Relevant => Vec<MemoryHit>;
    LookUp => Option<MemoryHit>;
    Learn => ();
    CheckEnded => Option<String>;
}
