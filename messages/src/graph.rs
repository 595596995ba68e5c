//! A workflow, in the format of `fsm/graph.json`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const COMPLETE: &str = "COMPLETE";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Graph {
    pub states: Vec<State>,
    pub edges: Vec<Edge>,
    #[serde(default)]
    pub gates: Vec<GateDef>,
    #[serde(default)]
    pub policy: Policy,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub key: String,
    pub prose_key: Option<String>,
    pub label: Option<String>,
    pub kind: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    #[serde(default)]
    pub gates: Vec<String>,
    pub label: Option<String>,
    pub kind: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GateDef {
    pub name: String,
    pub predicate: Option<String>,
    pub hook: Option<String>,
    #[serde(default)]
    pub hook_mode: HookMode,
    pub message: Option<String>,
    #[serde(default)]
    pub advisory: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookMode {
    #[default]
    PredicateOnly,
    HookOnly,
    Both,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    pub initial_phase: Option<String>,
    pub terminal_phase: Option<String>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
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

    pub fn gate(&self, name: &str) -> Option<&GateDef> {
        self.gates.iter().find(|gate| gate.name.eq_ignore_ascii_case(name))
    }

    /// The edges of a shortest way between two states.
    pub fn route<'a>(&'a self, from: &'a str, to: &str) -> Option<Vec<&'a Edge>> {
        let mut seen = std::collections::HashSet::from([from.to_ascii_uppercase()]);
        let mut queue = std::collections::VecDeque::from([(from, Vec::new())]);
        while let Some((here, way)) = queue.pop_front() {
            if here.eq_ignore_ascii_case(to) {
                return Some(way);
            }
            for edge in self.edges_from(here).filter(|edge| seen.insert(edge.to.to_ascii_uppercase())) {
                queue.push_back((&edge.to, [way.as_slice(), &[edge]].concat()));
            }
        }
        None
    }
}
