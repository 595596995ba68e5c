//! Every refusal: what happened, and what to do next.

use std::{fmt, io};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::gate::GateReport;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    ArtifactRefused,
    Busy,
    Cancelled,
    CapReached,
    CheckFailed,
    Claimed,
    ConfigUnreachable,
    Conflict,
    DependencyCycle,
    DependencyOpen,
    EvidenceRefused,
    ExecFailed,
    ExecTimeout,
    FinishCeiling,
    ForgeUnreachable,
    GateDenied,
    GitFailed,
    IdInUse,
    IndexFailed,
    Internal,
    InvalidArgs,
    MeshUnreachable,
    ModelUnavailable,
    InvalidConfig,
    InvalidFile,
    IoFailed,
    NoEdge,
    NoRepository,
    NoWalk,
    NeedsPerson,
    NotComplete,
    NothingToCommit,
    NotFound,
    OutsideProject,
    ReadOnly,
    ScriptFailed,
    ScriptLimit,
    SecretRefused,
    ServiceFailed,
    StorageFull,
    StoreDamaged,
    TextRefused,
    TooLarge,
    Unhealthy,
    UnknownField,
    UnknownVerb,
    WalkInUse,
    WalkParked,
    WouldLoseWork,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    #[serde(rename = "error_code")]
    pub code: Code,
    #[serde(rename = "error")]
    pub message: String,
    pub hint: String,
    #[serde(flatten)]
    pub fields: Box<Map<String, Value>>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into(), fields: Box::default() }
    }

    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgs, message, hint)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        let hint = "Call again. If it repeats, report it with the output of the same call under GM_LOG=debug.";
        Self::new(Code::Internal, format!("internal fault: {cause}"), hint)
    }

    pub fn busy(what: impl fmt::Display) -> Self {
        Self::new(Code::Busy, format!("{what} is busy"), "Nothing was changed. Call again in a moment.")
    }

    /// `action` completes "cannot ...", as in `write .gm/prd/a.yml`.
    pub fn io(action: impl fmt::Display, cause: &io::Error) -> Self {
        use io::ErrorKind::*;
        let (code, hint) = match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                (Code::StorageFull, "The disk is full. Free some space and call again; earlier writes are safe.")
            }
            NotFound => (Code::NotFound, "Check the path; it is relative to the project's top level."),
            PermissionDenied | ReadOnlyFilesystem => {
                (Code::IoFailed, "Give this user, or the host's sandbox, access to that path and call again.")
            }
            _ => (Code::IoFailed, "Fix the cause named above and call again."),
        };
        Self::new(code, format!("cannot {action}: {cause}"), hint)
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.fields.insert(name.to_owned(), serde_json::json!(value));
        self
    }

    /// Adds every field of `reply`, for a verb that failed and still has results.
    pub fn with_reply(mut self, reply: impl Serialize) -> Self {
        if let Value::Object(fields) = serde_json::json!(reply) {
            self.fields.extend(fields);
        }
        self
    }

    pub fn redacted(mut self) -> Self {
        self.fields.values_mut().for_each(gm_secrets::redact_json);
        Self { message: gm_secrets::redact(&self.message), hint: gm_secrets::redact(&self.hint), ..self }
    }

    /// Whether the same call may succeed later with nothing else changed.
    pub fn is_transient(&self) -> bool {
        matches!(
            self.code,
            Code::Busy | Code::Cancelled | Code::Internal | Code::StorageFull | Code::IoFailed | Code::MeshUnreachable
        )
    }

    fn field<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> T {
        self.fields.get(name).and_then(|value| T::deserialize(value).ok()).unwrap_or_default()
    }

    pub fn gates(&self) -> Vec<GateReport> {
        self.field("gates")
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// The verdict, then whatever stands behind it, then the next step.
impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}: {}", self.code, self.message)?;
        for gate in self.gates().iter().filter(|gate| gate.status.blocks()) {
            write!(out, "{gate}")?;
        }
        for check in self.field::<Vec<crate::check::CheckResult>>("checks") {
            write!(out, "{check}")?;
        }
        for problem in self.field::<Vec<crate::config::Fault>>("problems") {
            writeln!(out, "  {problem}")?;
        }
        for stream in ["stdout", "stderr", "template"].map(|name| self.field::<String>(name)) {
            out.write_str(&crate::text::indent(&stream, 2))?;
        }
        write!(out, "next: {}", self.hint)
    }
}

impl std::error::Error for Error {}

/// A reply as callers see it: `{"ok": true, ...}` or `{"ok": false, "error_code": ...}`.
pub fn envelope(outcome: &Result<Value>) -> Value {
    let mut object = Map::from_iter([("ok".to_owned(), Value::Bool(outcome.is_ok()))]);
    if let Value::Object(fields) = outcome.clone().unwrap_or_else(|error| serde_json::json!(error)) {
        object.extend(fields);
    }
    Value::Object(object)
}
