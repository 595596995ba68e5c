//! What `gm.config.json` may say, in any tier. The doc comments become its JSON schema.

use std::{
    collections::{BTreeMap, HashSet},
    sync::LazyLock,
};

use gm_messages::{
    Millis, Result,
    advice::{Layer, PackSettings},
    check::CheckSpec,
    config::Fault,
    registry,
    rules::{ClaimSettings, Finish},
};
use gm_storage::Project;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Tiers,
    document::Document,
    services::{ChromaSettings, HiveSettings, StatsSettings},
};

pub static SCHEMA: LazyLock<Value> = LazyLock::new(registry::schema::<Settings>);

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// `auto` by default; else the workflow that every walk uses.
    pub workflow: Option<String>,
    /// Where a walk's changes must be at the end; `commit` by default.
    pub finish: Option<Finish>,
    /// Detected from manifests if left out.
    pub checks: Option<Vec<CheckSpec>>,
    /// How many checks and packages one call runs at a time; the number of cores, and at least 4, by default.
    pub jobs: Option<std::num::NonZeroUsize>,
    /// A gate set to `false` is off. One set to `true` guards the end of every walk.
    pub gates: BTreeMap<String, bool>,
    pub ci: CiSettings,
    /// Default branches that `git_finalize` may push to. Counts only in the user's own configuration.
    pub push_branches: Vec<String>,
    /// Sends a session that changed files without a walk to start one.
    pub require_walk: Option<bool>,
    #[serde(flatten)]
    pub layout: Layout,
    pub sync: SyncSettings,
    pub instruction_payload: Payload,
    pub claim_audit: ClaimSettings,
    pub discipline_note: NoteSettings,
    pub cache: CacheSettings,
    pub index: IndexSettings,
    pub scoring: Scoring,
    pub embed: EmbedSettings,
    pub rules: PackSettings,
    /// From the top down, for `architecture` and the gate `layers-kept`.
    pub layers: Vec<Layer>,
    pub text: TextPolicy,

    /// Counts only in the user's own file.
    pub hive: HiveSettings,
    /// Counts only in the user's own file.
    pub chroma: ChromaSettings,
    /// Counts only in the user's own file.
    pub stats: StatsSettings,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CiSettings {
    /// Found from the remote if left out.
    pub provider: Option<gm_messages::ci::Provider>,
    /// As `owner/name`.
    pub repo: Option<String>,
}

/// Declares a section with each default beside its field.
macro_rules! sections {
    ($($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty = $default:expr,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }
    )*};
}

sections! {
    Layout {
        instructions: ProseLayout = ProseLayout::default(),
        fsm: GraphLayout = GraphLayout::default(),
        messages: MessageLayout = MessageLayout::default(),
    }
    /// Where a configuration repository keeps the text of states.
    ProseLayout {
        dir: String = "prose".into(),
    }
    /// Where a configuration repository keeps its graph and hooks.
    GraphLayout {
        graph: String = "fsm/graph.json".into(),
        hooks_dir: String = "hooks".into(),
    }
    /// Where a configuration repository keeps the text of gates and of `residual-scan`.
    MessageLayout {
        gates_dir: String = "gates".into(),
        residual_dir: String = "residual".into(),
    }
    SyncSettings {
        /// The least time between two probes of a configuration repository.
        debounce_ms: Millis = 15_000,
        /// Fetch no history.
        shallow: bool = true,
    }
    Payload {
        /// How many ready rows an instruction lists.
        ready_wave_limit: usize = 3,
        /// How much of the task an instruction repeats.
        prompt_excerpt_chars: usize = 400,
        /// After this many verbs in one state, a reply repeats the rules. 0 is never.
        reinject_after_verbs: usize = 25,
    }
    IndexSettings {
        /// Without the index, `grep` reads every file and the other search verbs refuse.
        enabled: bool = true,
        /// How long a query builds the index before it answers with what there is. A server waits 10000 at most.
        wall_budget_ms: Millis = 45_000,
        /// Only `grep` reads larger files.
        max_file_bytes: usize = 1 << 20,
        /// How many chunks of each file get vectors before any file's later ones do.
        max_chunks_per_file_per_pass: usize = 8,
    }
    Scoring {
        /// How soon more uses of one word stop counting.
        bm25_k1: f32 = 1.25,
        /// How much length counts against a text, from 0 to 1.
        bm25_b: f32 = 0.75,
        /// The lower it is, the more the first places of each ranking count.
        fusion_rrf_k: f32 = 4.0,
        /// What defining a name in the query is worth.
        fusion_identifier_boost: f32 = 2.0,
        /// What meaning is worth beside the words of a chunk.
        fusion_vector_list_weight: f32 = 1.0,
    }
    EmbedSettings {
        /// Without vectors, search is lexical and no model is fetched.
        enabled: bool = true,
        /// The CPU time that one pass may spend on vectors.
        cpu_budget_ms: Millis = 180_000,
    }
    /// What `validate-text` holds a text to.
    TextPolicy {
        /// The longest title or subject.
        title_chars: usize = 72,
        /// The longest part for people. Code blocks and trailers do not count.
        max_chars: usize = 2000,
        /// More is a warning.
        max_sentences: usize = 15,
        /// Titles must follow Conventional Commits.
        conventional: bool = false,
        /// Text that every pull request must have, such as the headings of its template.
        sections: Vec<String> = Vec::new(),
    }
    NoteSettings {
        /// The longest note on a row, in characters.
        max_text_len: usize = 65_536,
    }
    /// The caches of parsed rows and of the gates' readings.
    CacheSettings {
        enabled: bool = true,
        /// A larger one is not kept.
        max_bytes_per_namespace: usize = 32 << 20,
    }
}

impl Settings {
    pub fn load(project: &Project) -> Result<Self> {
        Tiers::of(project).settings()
    }

    /// What one file says by itself.
    pub fn parse(file: &str, source: &str) -> Result<Self> {
        Ok(read(file, source)?.1)
    }

    /// The most that one cache may hold.
    pub fn cache_budget(project: &Project) -> usize {
        let cache = Self::load(project).unwrap_or_default().cache;
        if cache.enabled { cache.max_bytes_per_namespace } else { 0 }
    }
}

pub(crate) fn read(file: &str, source: &str) -> Result<(Document, Settings), Fault> {
    let mut document = Document::parse(file, source, &SCHEMA)?;
    if let Some(Value::String(name)) = document.value.get_mut("workflow") {
        *name = name.trim().to_lowercase();
    }
    let settings: Settings = document.decode()?;
    let mut names = HashSet::new();
    for (place, check) in settings.checks.iter().flatten().enumerate() {
        let fault = |fault: &str| {
            document.fault(&format!("checks.{place}"), format_args!("the check `{}` {fault}", check.name))
        };
        if check.run.trim().is_empty() {
            return Err(fault("has an empty `run`"));
        }
        if !names.insert(&check.name) {
            return Err(fault("is named twice"));
        }
        globs(&check.inputs).map_err(|cause| fault(&format!("has a bad `inputs` pattern: {cause}")))?;
    }
    for (place, layer) in settings.layers.iter().enumerate() {
        let fault = |fault: String| {
            document.fault(&format!("layers.{place}"), format_args!("the layer `{}` {fault}", layer.name))
        };
        globs(&layer.paths).map_err(|cause| fault(format!("has a bad pattern: {cause}")))?;
        if let Some(name) =
            layer.may_use.iter().flatten().find(|name| settings.layers.iter().all(|it| it.name != **name))
        {
            return Err(fault(format!("may use `{name}`, which is no layer")));
        }
    }
    Ok((document, settings))
}

/// A folder stands for everything in it.
pub fn globs(patterns: &[String]) -> Result<globset::GlobSet, globset::Error> {
    let mut globs = globset::GlobSet::builder();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        globs.add(globset::Glob::new(pattern)?).add(globset::Glob::new(&format!("{pattern}/**"))?);
    }
    globs.build()
}
