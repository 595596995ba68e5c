//! Artifacts, reflections, grounding and scope: what a walk puts on record between its states.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, is_false, memory::Anchor, walk::Outcome};

/// What a state's artifact must hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ArtifactSpec {
    /// The state's key and `.md` by default.
    pub file: Option<String>,
    #[serde(default)]
    pub sections: Vec<SectionSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SectionSpec {
    /// Its heading.
    pub name: String,
    /// What the template says under it.
    #[serde(default)]
    pub hint: String,
    /// It must name a file of the project.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cites: bool,
    /// "None" will do.
    #[serde(default, skip_serializing_if = "is_false")]
    pub may_be_none: bool,
}

impl ArtifactSpec {
    pub fn template(&self) -> String {
        self.sections.iter().map(|section| format!("## {}\n<{}>\n", section.name, section.hint)).collect()
    }
}

/// A walk's record. The texts themselves are files in `folder`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cycle {
    /// Its name under `.gm/cycles/`; empty before the first artifact.
    pub folder: String,
    /// The task as the last pivot put it.
    pub framing: Option<String>,
    /// Every submission, in order.
    pub entries: Vec<Submission>,
    /// The state that each move back went to.
    pub rewinds: Vec<String>,
    pub grounding: Option<Grounding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub phase: String,
    pub file: String,
    pub gate_id: String,
    /// Of the whole text, and then of each section's words.
    pub hashes: Vec<String>,
    pub opening: String,
    /// What its adversarial review lacks; `None` if it has none.
    pub review_faults: Option<Vec<String>>,
    pub reflection: Option<Reflection>,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Its gate is open.
    Open,
    /// The walk went on from it.
    Passed,
    /// A later submission or a rewind replaced it.
    Replaced,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reflection {
    pub decision: Decision,
    pub summary: String,
    pub framing: Option<String>,
    /// The state that it leads to; none for an abort.
    pub to: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    #[serde(alias = "Continue", alias = "CONTINUE")]
    Continue,
    #[serde(alias = "Pivot", alias = "PIVOT")]
    Pivot,
    #[serde(alias = "Rewind", alias = "REWIND")]
    Rewind,
    #[serde(alias = "Abort", alias = "ABORT")]
    Abort,
}

impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl Cycle {
    /// The submission whose gate is open.
    pub fn open(&self) -> Option<&Submission> {
        self.entries.last().filter(|entry| entry.standing == Standing::Open)
    }

    pub fn current(&self) -> impl DoubleEndedIterator<Item = &Submission> {
        self.entries.iter().filter(|entry| entry.standing != Standing::Replaced)
    }

    pub fn dir(&self, is_archived: bool) -> String {
        format!("{CYCLES}/{}{}", if is_archived { "archive/" } else { "" }, self.folder)
    }

    /// Closes the open gate. Going back also undoes the target's artifact, and all that came after it.
    pub fn leave_for(&mut self, to: &str, is_back: bool) {
        let undone = self.entries.iter().position(|entry| entry.phase == to && entry.standing != Standing::Replaced);
        for (at, entry) in self.entries.iter_mut().enumerate() {
            if is_back && (entry.standing == Standing::Open || undone.is_some_and(|first| at >= first)) {
                entry.standing = Standing::Replaced;
            } else if entry.standing == Standing::Open {
                entry.standing = Standing::Passed;
                self.framing = entry.reflection.as_ref().and_then(|it| it.framing.clone()).or(self.framing.take());
            }
        }
        // The plan that is written next needs a grounding of its own.
        let rewritten = undone.filter(|_| is_back).map_or(&[][..], |first| &self.entries[first..]);
        self.grounding
            .take_if(|grounding| grounding.phase == to || rewritten.iter().any(|it| it.phase == grounding.phase));
        if is_back && !self.entries.is_empty() {
            self.rewinds.push(to.to_owned());
        }
    }
}

pub const CYCLES: &str = ".gm/cycles";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    /// Markdown, with a heading for each section of the state's template.
    #[serde(alias = "artifact_content")]
    pub content: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Submitted {
    pub path: String,
    /// What `reflect` must quote.
    pub gate_id: String,
    pub instruction: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reflect {
    /// As `artifact` gave it.
    #[serde(alias = "gate_instruction_id")]
    pub gate_id: String,
    /// Go on, go on with a changed task, go back, or give up.
    pub decision: Decision,
    /// What this state found, in a sentence or two. Every later state is told.
    pub summary: String,
    /// For `pivot`: the task as it now stands.
    #[serde(alias = "task_framing_update")]
    pub framing: Option<String>,
    /// For `rewind`: the earlier state. Otherwise needed only where several states lie ahead.
    #[serde(alias = "rewind_target")]
    pub to: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ground {
    /// `[{id, claim, ref, quote?}]`. `ref` is `path:10-20`, `path#symbol`, a symbol, a path or a memory's key.
    pub premises: Vec<Premise>,
    /// `[{id, description, reversibility, rollback?, premise_ids}]`. A `reversible` step says its `rollback`.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Premise {
    pub id: String,
    pub claim: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub quote: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: String,
    pub description: String,
    pub reversibility: Reversibility,
    pub rollback: Option<String>,
    #[serde(default)]
    pub premise_ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reversibility {
    Reversible,
    Irreversible,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grounding {
    /// The state in which it was recorded.
    #[serde(default)]
    pub phase: String,
    pub premises: Vec<(Premise, Footing)>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Footing {
    Code(Anchor),
    /// With a hash of its text.
    Memory(String),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Grounded {
    pub premises: usize,
    pub steps: usize,
    /// What `premises-grounded` would say now.
    pub findings: Vec<crate::gate::Finding>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cycles {
    /// 20 by default.
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Registry {
    /// The newest first.
    pub cycles: Vec<Listed>,
    pub total: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    pub walk: String,
    pub task: String,
    pub outcome: Outcome,
    pub phase: String,
    pub started: Millis,
    /// The states that it has been through.
    pub passed: Vec<String>,
    /// Each as `STATE decision: summary`.
    pub reflections: Vec<String>,
    #[serde(default)]
    pub path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeasureScope {}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScopeExtend {
    /// Why the task needs more than was budgeted. It goes into the report.
    pub reason: String,
    /// The new budget of changed files; what the diff has now by default.
    pub files: Option<usize>,
    /// The new budget of added lines; what the diff has now by default.
    pub lines: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ScopeUse {
    /// `green`, then `yellow` from half the budget, `orange` from 80%, and `red` past it.
    pub level: String,
    pub files: usize,
    pub files_budget: usize,
    pub lines: usize,
    pub lines_budget: usize,
    pub extensions: Vec<String>,
}

/// Replaces the walk's grounding.
pub struct SetGrounding(pub Grounding);

crate::messages! {
    SetGrounding => ();
}
