//! Reading a graph, and refusing one that a walk could not finish.

use std::{collections::HashSet, sync::LazyLock};

use gm_messages::{
    config::Fault,
    graph::{Graph, reach},
    registry,
};
use serde_json::Value;

use crate::document::Document;

pub static SCHEMA: LazyLock<Value> = LazyLock::new(registry::schema::<Graph>);

/// Finding a fault's line parses the file again, so only this many are reported.
const MOST_FAULTS: usize = 20;

/// What is wrong, by its dotted path in the file.
pub(crate) type Flaw = (String, String);

pub(crate) fn located(document: &Document, flaws: Vec<Flaw>) -> Vec<Fault> {
    flaws.into_iter().take(MOST_FAULTS).map(|(at, message)| document.fault(&at, message)).collect()
}

pub(crate) fn read(file: &str, source: &str) -> Result<(Document, Graph), Fault> {
    let document = Document::parse(file, source, &SCHEMA)?;
    document.decode().map(|graph| (document, graph))
}

pub fn parse(file: &str, source: &str) -> Result<Graph, Fault> {
    let (document, graph) = read(file, source)?;
    flaws(&graph).first().map_or(Ok(graph), |(at, message)| Err(document.fault(at, message)))
}

/// The keys, in upper case, of the states that a walk can be in.
pub(crate) fn walkable(graph: &Graph) -> HashSet<String> {
    let (Some(first), Some(last)) = (graph.initial(), graph.completing()) else { return HashSet::new() };
    let before_the_end = graph.edges.iter().filter(|edge| !edge.from.eq_ignore_ascii_case(&last.key));
    reach(before_the_end, &first.key, |edge| (&edge.from, &edge.to)).into_keys().collect()
}

/// What makes a graph unusable.
pub(crate) fn flaws(graph: &Graph) -> Vec<Flaw> {
    let (mut flaws, mut keys, mut names) = (Vec::new(), HashSet::new(), HashSet::new());
    for (at, state) in graph.states.iter().enumerate().filter(|(_, state)| !keys.insert(state.key.to_ascii_uppercase()))
    {
        flaws.push((format!("states.{at}"), format!("the state {} is declared twice", state.key)));
    }
    for (at, gate) in graph.gates.iter().enumerate().filter(|(_, gate)| !names.insert(gate.name.to_ascii_lowercase())) {
        flaws.push((format!("gates.{at}"), format!("the gate `{}` is declared twice", gate.name)));
    }
    for (at, edge) in graph.edges.iter().enumerate() {
        for key in [&edge.from, &edge.to].into_iter().filter(|key| !keys.contains(&key.to_ascii_uppercase())) {
            let message = format!("the edge {} -> {} names the undeclared state {key}", edge.from, edge.to);
            flaws.push((format!("edges.{at}"), message));
        }
    }
    let mut in_policy = |key: &str, message: &str| flaws.push((format!("policy.{key}"), message.to_owned()));
    match (graph.initial(), graph.completing()) {
        (None, _) => in_policy("initial_phase", "policy.initial_phase is not a state"),
        (_, None) => {
            in_policy("terminal_phase", "there is no state COMPLETE, and policy.terminal_phase names no other")
        }
        (Some(first), Some(last)) if first.key == last.key => in_policy("initial_phase", "a walk would start complete"),
        (Some(_), Some(last)) => {
            let (walkable, finishing) =
                (walkable(graph), reach(&graph.edges, &last.key, |edge| (&edge.to, &edge.from)));
            for (at, state) in graph.states.iter().enumerate() {
                let key = state.key.to_ascii_uppercase();
                if walkable.contains(&key) && !finishing.contains_key(&key) {
                    flaws.push((
                        format!("states.{at}"),
                        format!("dead end: no way leads from {} to {}", state.key, last.key),
                    ));
                }
            }
        }
    }
    flaws
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builtin;

    fn built_in(name: &str) -> Graph {
        parse(name, builtin::read(&format!("workflows/{name}")).unwrap()).unwrap()
    }

    #[test]
    fn every_builtin_workflow_is_sound_and_has_its_prose() {
        for graph in builtin::list("workflows").map(built_in) {
            assert!(graph.policy.allow_new_tests);
            assert_eq!(walkable(&graph).len(), graph.states.len());
            for state in graph.states {
                assert!(builtin::read(&format!("prose/{}.md", state.prose_key())).is_some(), "{}", state.key);
            }
        }
    }

    #[test]
    fn no_way_through_lean_avoids_a_gate_state() {
        let lean = built_in("lean.json");
        let of_kind = |kind: &'static str| lean.states.iter().filter(move |state| state.kind.as_deref() == Some(kind));
        assert_eq!(["principle", "tension", "gate", "terminal"].map(|kind| of_kind(kind).count()), [129, 8, 6, 3]);
        for gate in of_kind("gate") {
            // Leaving it by a side trip or a way back must not get a walk past it either.
            let others = lean.edges.iter().filter(|edge| edge.from != gate.key || edge.gates.is_empty());
            assert!(!reach(others, "JTBD", |edge| (&edge.from, &edge.to)).contains_key("COMPLETE"), "{}", gate.key);
        }
        let main_line = lean.route("JTBD", "COMPLETE").unwrap();
        assert!(main_line.len() <= 15 && main_line.iter().all(|edge| edge.is_forward()));
        assert_eq!(main_line.last().unwrap().gates.len(), 21);
        assert_eq!(lean.edges.iter().filter(|edge| edge.is_forward()).count(), main_line.len());
        assert!(lean.edges.iter().all(|edge| edge.label.is_some()));
    }

    #[test]
    fn a_dead_end_is_named_with_its_line() {
        let source = r#"{"States": [{"key": "A"},
            {"KEY": "PIT"}, {"key": "COMPLETE"}],
            "edges": [{"from": "a", "to": "pit"}, {"from": "A", "to": "COMPLETE"}]}"#;
        let fault = parse("g.json", source).unwrap_err();
        assert_eq!(fault.to_string(), "g.json, line 2: dead end: no way leads from PIT to COMPLETE");
    }
}
