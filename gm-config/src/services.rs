//! The services that only the user's own config can name, since they are sent keys and text.

use gm_messages::{Millis, hive::Cost};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HiveSettings {
    pub models: Vec<Model>,
    /// The most that one call of `hive` may spend.
    pub per_call: Cap,
    /// The most that all calls of one day (UTC) may spend; ten times `per_call` by default.
    pub per_day: DayCap,
    /// The longest reply that a model is asked for. One that is cut off is asked for again at twice this.
    pub answer_tokens: u64,
    /// How long a model may take over one reply.
    pub timeout_ms: Millis,
}

impl Default for HiveSettings {
    fn default() -> Self {
        Self {
            models: Vec::new(),
            per_call: Cap::default(),
            per_day: DayCap::default(),
            answer_tokens: 4096,
            timeout_ms: 180_000,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cap {
    /// Counts the models that have prices.
    pub usd: f64,
    pub tokens: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct DayCap {
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
}

impl Default for Cap {
    fn default() -> Self {
        Self { usd: 2.0, tokens: 500_000 }
    }
}

impl Cap {
    pub fn holds(self, cost: Cost) -> bool {
        cost.usd <= self.usd && cost.tokens <= self.tokens
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Anthropic,
    #[default]
    Openai,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Model {
    /// As the server calls it.
    pub model: String,
    /// As gm calls it; `model` by default.
    pub name: Option<String>,
    /// `openai` by default, which local servers speak too.
    #[serde(default)]
    pub api: Api,
    /// Such as `http://127.0.0.1:8080/v1`; by default, that of the API's maker.
    pub url: Option<String>,
    /// The variable that holds the key. Without a `url`, it is the maker's usual one by default.
    pub key_env: Option<String>,
    /// Dollars for a million tokens of input.
    pub input_price: Option<f64>,
    /// Dollars for a million tokens of output.
    pub output_price: Option<f64>,
}

impl Model {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.model)
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChromaSettings {
    /// The server, such as `http://127.0.0.1:8000`.
    pub url: Option<String>,
    /// The projects that share their memories, each by its remote's address or its path, with its collection.
    pub projects: std::collections::BTreeMap<String, String>,
    /// The variable that holds its token, if it needs one.
    pub token_env: Option<String>,
    /// `default_tenant` by default.
    pub tenant: Option<String>,
    /// `default_database` by default.
    pub database: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StatsSettings {
    /// Where `stats-export` posts the figures.
    pub endpoint: Option<String>,
    /// The variable that holds a bearer token for it.
    pub token_env: Option<String>,
}
