//! A workflow, in the format of `fsm/graph.json`.

use std::collections::{HashMap, VecDeque, hash_map::Entry};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, is_false, text};

const COMPLETE: &str = "COMPLETE";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Graph {
    pub states: Vec<State>,
    pub edges: Vec<Edge>,
    /// An edge may also name a predicate that is not declared here.
    #[serde(default)]
    pub gates: Vec<GateDef>,
    #[serde(default)]
    pub policy: Policy,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct State {
    pub key: String,
    /// Names the text that is served in it; the key in lower case by default.
    pub prose_key: Option<String>,
    pub label: Option<String>,
    /// Such as `principle`, `tension`, `gate` or `terminal`. It only shapes the drawing.
    pub kind: Option<String>,
    /// What `artifact` requires in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact: Option<crate::cycle::ArtifactSpec>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Edge {
    pub from: String,
    pub to: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<String>,
    /// When to take it.
    pub label: Option<String>,
    /// `forward` (the default), `side` or `backreference`.
    pub kind: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GateDef {
    pub name: String,
    /// One from predicates.md. A gate with no condition stands for the predicate of its own name.
    pub predicate: Option<String>,
    /// A JavaScript file in the hooks folder. It runs only if `hook_mode` says so.
    pub hook: Option<String>,
    #[serde(default)]
    pub hook_mode: HookMode,
    /// A shell command that must exit 0.
    pub run: Option<String>,
    /// The limit for the hook and the command; `policy.hook_timeout_ms` by default.
    pub timeout_ms: Option<Millis>,
    /// What a refused agent is told.
    pub message: Option<String>,
    /// Reports, and never blocks.
    #[serde(default, skip_serializing_if = "is_false")]
    pub advisory: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HookMode {
    #[default]
    PredicateOnly,
    HookOnly,
    Both,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Policy {
    /// The first state by default.
    pub initial_phase: Option<String>,
    /// Completes the walk, in a graph that has no state COMPLETE.
    pub terminal_phase: Option<String>,
    /// `no-synthetic-test-files` then refuses only tests that run none of the project's code.
    pub allow_new_tests: bool,
    pub hook_timeout_ms: Millis,
    /// A session that was silent for this long is told the rules again.
    pub longgap_threshold_ms: Millis,
    /// What `residual-scan` looks for: `prd-open`, `unknowns-open` and `dirty-tree`.
    pub residual_checks: Vec<String>,
    /// How often `reflect` may go back to one state.
    pub max_rewinds: usize,
    /// The budget of changed files for `diff-within-scope`.
    pub scope_files: usize,
    /// Its budget of added lines.
    pub scope_lines: usize,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            initial_phase: None,
            terminal_phase: None,
            allow_new_tests: false,
            max_rewinds: 2,
            scope_files: 15,
            scope_lines: 500,
            hook_timeout_ms: 15_000,
            longgap_threshold_ms: 300_000,
            residual_checks: ["prd-open", "unknowns-open", "dirty-tree"].map(str::to_owned).into(),
        }
    }
}

impl State {
    pub fn prose_key(&self) -> String {
        self.prose_key.clone().unwrap_or_else(|| self.key.to_lowercase())
    }
}

impl Edge {
    pub fn is_back(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("backreference"))
    }
    pub fn is_forward(&self) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case("forward"))
    }
}

impl GateDef {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn runs_hook(&self) -> bool {
        self.hook_mode != HookMode::PredicateOnly
    }

    /// Whether it runs the project's code, as a dry run may not.
    pub fn runs_code(&self) -> bool {
        self.runs_hook() || self.run.is_some()
    }

    /// What to say when none of `known` is its predicate.
    pub fn unknown_predicate<'a>(&self, known: impl IntoIterator<Item = &'a str>) -> String {
        let name = self.predicate().unwrap_or_default();
        let advice = match self.hook.is_some() && self.predicate.is_none() {
            true => "To have the hook decide, set `hook_mode` to hook-only.".to_owned(),
            false => text::suggest(&text::nearest(name, known)),
        };
        format!("fsm_unknown_predicate: there is no predicate `{name}`. {advice}").trim().to_owned()
    }

    /// The predicate that has to hold, if one has.
    pub fn predicate(&self) -> Option<&str> {
        let own_name = (self.run.is_none() || self.runs_hook()).then_some(self.name.as_str());
        self.predicate.as_deref().or(own_name).filter(|_| self.hook_mode != HookMode::HookOnly)
    }
}

/// Keys compare without regard to case.
impl Graph {
    pub fn state(&self, key: &str) -> Option<&State> {
        self.states.iter().find(|state| state.key.eq_ignore_ascii_case(key))
    }

    pub fn initial(&self) -> Option<&State> {
        self.policy.initial_phase.as_deref().map_or(self.states.first(), |key| self.state(key))
    }

    /// The state whose entry completes a walk.
    pub fn completing(&self) -> Option<&State> {
        self.state(COMPLETE).or_else(|| self.state(self.policy.terminal_phase.as_deref()?))
    }

    pub fn completes(&self, key: &str) -> bool {
        self.completing().is_some_and(|state| state.key.eq_ignore_ascii_case(key))
    }

    pub fn edges_from<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Edge> {
        self.edges.iter().filter(move |edge| edge.from.eq_ignore_ascii_case(key))
    }

    /// A name that the graph does not declare stands for the predicate of that name.
    pub fn gate(&self, name: &str) -> GateDef {
        let declared = self.gates.iter().find(|gate| gate.name.eq_ignore_ascii_case(name));
        declared.cloned().unwrap_or_else(|| GateDef::named(name))
    }

    /// The edges of a shortest way between two states.
    pub fn route(&self, from: &str, to: &str) -> Option<Vec<&Edge>> {
        let reached = reach(&self.edges, from, |edge| (&edge.from, &edge.to));
        let step_into = |key: &str| reached.get(&key.to_ascii_uppercase()).copied();
        let mut way: Vec<_> = std::iter::successors(step_into(to)?, |edge| step_into(&edge.from)?).collect();
        way.reverse();
        Some(way)
    }
}

/// Every state that `edges` lead to from `start`, by its key in upper case, with the last edge of a shortest way
/// there. `ends` says which way an edge is crossed.
pub fn reach<'a>(
    edges: impl IntoIterator<Item = &'a Edge>,
    start: &str,
    ends: fn(&Edge) -> (&String, &String),
) -> HashMap<String, Option<&'a Edge>> {
    let mut leaving = HashMap::<_, Vec<_>>::new();
    edges.into_iter().for_each(|edge| leaving.entry(ends(edge).0.to_ascii_uppercase()).or_default().push(edge));
    let mut reached = HashMap::from([(start.to_ascii_uppercase(), None)]);
    let mut queue = VecDeque::from([start.to_ascii_uppercase()]);
    while let Some(here) = queue.pop_front() {
        for edge in leaving.remove(&here).into_iter().flatten() {
            if let Entry::Vacant(new) = reached.entry(ends(edge).1.to_ascii_uppercase()) {
                queue.push_back(new.key().clone());
                new.insert(Some(edge));
            }
        }
    }
    reached
}
