//! The verbs that run an agent's own code.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, is_false};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// The source. A first line `timeoutMs=N` sets the time limit.
    #[serde(alias = "script", alias = "command", alias = "source", alias = "text", alias = "raw_body")]
    pub code: String,
    /// The time limit: 300000 by default, 900000 at most.
    #[serde(alias = "timeoutMs")]
    pub timeout_ms: Option<Millis>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ExecJs(pub Script);

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Bash(pub Script);

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Python(pub Script);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Executed {
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// What an `exec_js` script returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<serde_json::Value>,
    pub timed_out: bool,
    pub limit_ms: Millis,
    /// The middle of the output was left out; the `receipt` verb has it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    pub receipt: String,
}
