//! Gates and what they find.

use std::{fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    digest::Digest,
    graph::GateDef,
    row::{List, Tracked},
    rules::Pinned,
    text,
    tree::Diff,
};

/// Ordered from best to worst; a gate has the status of its worst finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    Pass,
    Advisory,
    Waived,
    Pending,
    NeedsPerson,
    Fail,
}

impl GateStatus {
    pub fn blocks(self) -> bool {
        self >= Self::Pending
    }
}

impl fmt::Display for GateStatus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Proved,
    Attested,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Stays the same while the thing found does.
    pub id: String,
    pub status: GateStatus,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    /// Lines that show it: a failure's output, or the code before and after.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Accepting it holds for the repository, not just for this walk.
    #[serde(skip)]
    pub lasting: bool,
}

impl Finding {
    pub fn new(status: GateStatus, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            id: String::new(),
            status,
            path: None,
            line: None,
            detail: None,
            lasting: false,
            message: message.clone(),
        }
        .about([message])
    }

    pub fn fail(message: impl Into<String>) -> Self {
        Self::new(GateStatus::Fail, message)
    }

    pub fn needs_person(message: impl Into<String>) -> Self {
        Self::new(GateStatus::NeedsPerson, message)
    }

    pub fn at(mut self, path: impl Into<String>, line: impl Into<Option<u32>>) -> Self {
        (self.path, self.line) = (Some(path.into()), line.into());
        self
    }

    pub fn showing(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into()).filter(|detail| !detail.is_empty());
        self
    }

    /// Derives the id from what a person who accepts the finding would be accepting.
    pub fn about<T: AsRef<[u8]>>(mut self, subject: impl IntoIterator<Item = T>) -> Self {
        self.id = Digest::of(subject)[..12].to_owned();
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(out, "{path}:{line}: ")?,
            (Some(path), None) => write!(out, "{path}: ")?,
            _ => {}
        }
        writeln!(out, "{}", self.message)?;
        out.write_str(&text::indent(self.detail.as_deref().unwrap_or_default(), 2))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GateReport {
    pub name: String,
    pub status: GateStatus,
    pub basis: Basis,
    pub findings: Vec<Finding>,
    /// What opens the gate; empty if it is open.
    pub hint: String,
}

const FINDINGS_SHOWN: usize = 21;

impl fmt::Display for GateReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{} {}", self.status, self.name)?;
        for finding in self.findings.iter().take(FINDINGS_SHOWN) {
            let id =
                if finding.status == GateStatus::NeedsPerson { format!("[{}] ", finding.id) } else { String::new() };
            out.write_str(&text::indent(&format!("{id}{finding}"), 2))?;
        }
        if self.findings.len() > FINDINGS_SHOWN {
            writeln!(out, "  and {} more; `gates` as JSON has all", self.findings.len() - FINDINGS_SHOWN)?;
        }
        if !self.hint.is_empty() { writeln!(out, "  fix: {}", self.hint) } else { Ok(()) }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gates {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GatesReply {
    /// No gate blocks.
    pub would_complete: bool,
    pub gates: Vec<GateReport>,
    pub notices: Vec<String>,
}

/// One row or unknown that counts in the walk.
#[derive(Clone)]
pub struct Counted {
    pub list: List,
    pub path: String,
    pub tracked: Tracked,
    /// Why its file cannot be read.
    pub broken: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Use only what is stored.
    DryRun,
    /// Run whatever has no valid receipt.
    Prove,
    /// Run everything, and trust no stored receipt.
    Afresh,
}

pub struct Evaluate {
    pub walk: Option<crate::walk::Walk>,
    /// The state that it asks to move to; `None` in a dry run.
    pub to: Option<String>,
    pub pinned: Arc<Pinned>,
    pub plan: Vec<Counted>,
    /// The gates that the graph names.
    pub named: Vec<GateDef>,
    /// Adds the proof gates.
    pub finishing: bool,
    pub waivers: Vec<crate::person::Waiver>,
    pub effort: Effort,
}

pub struct Verdict {
    pub gates: Vec<GateReport>,
    /// What the verdict does not prove.
    pub notices: Vec<String>,
    pub checks: Vec<crate::check::CheckResult>,
    /// What was judged.
    pub diff: Arc<Diff>,
}

impl Verdict {
    pub fn blocking(&self) -> impl Iterator<Item = &GateReport> {
        self.gates.iter().filter(|gate| gate.status.blocks())
    }
}

/// Asks for the names of the gates that guard completion under these rules.
pub struct ProofGateNames(pub Arc<Pinned>);

/// Asks for the name of every predicate.
pub struct PredicateNames;

/// Judges everything since `base` by the rules as they were there, with no walk.
pub struct Verify {
    pub base: String,
    /// Ids of findings, or names of gates, that a person accepts.
    pub accept: Vec<String>,
    pub run_checks: bool,
}

/// Asks for the credentials in what is about to be committed or pushed.
#[derive(Default)]
pub struct FindSecrets {
    pub changes: Vec<crate::tree::Change>,
    pub commits: Vec<crate::tree::Oid>,
    pub message: String,
}

/// Asks for the conflict markers that these changes add.
pub struct FindConflictMarkers(pub Vec<crate::tree::Change>);

crate::messages! {
    FindConflictMarkers => Vec<Finding>;
    FindSecrets => Vec<Finding>;
    Verify => GatesReply;
    PredicateNames => Vec<String>;
    Evaluate => Verdict;
    ProofGateNames => Vec<String>;
}
