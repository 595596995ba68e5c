//! Reading a workflow, and refusing one that a walk could not finish.

use std::collections::HashSet;

use gm_messages::{Error, Result, graph::Graph, text};

use crate::{builtin, json};

pub fn builtin_names() -> Vec<&'static str> {
    builtin::WORKFLOWS.files().filter_map(|file| file.path().file_stem()?.to_str()).collect()
}

pub fn builtin(name: &str) -> Result<Graph> {
    let file = format!("{name}.json");
    let source = builtin::text(&builtin::WORKFLOWS, &file).ok_or_else(|| {
        let hint = format!("Use one of: auto, {}.", builtin_names().join(", "));
        Error::invalid(format!("there is no workflow `{}`", text::clip(name, 60)), hint)
    })?;
    parse(&file, source)
}

pub fn parse(file: &str, source: &str) -> Result<Graph> {
    let graph: Graph = json::decode(file, &json::parse(file, source)?)?;
    match faults(&graph).as_slice() {
        [] => Ok(graph),
        faults => Err(json::invalid(file, text::some_of(faults, 5))),
    }
}

fn faults(graph: &Graph) -> Vec<String> {
    let mut faults = Vec::new();
    let mut keys = HashSet::new();
    for state in graph.states.iter().filter(|state| !keys.insert(state.key.to_ascii_uppercase())) {
        faults.push(format!("the state {} is declared twice", state.key));
    }
    for edge in &graph.edges {
        for key in [&edge.from, &edge.to].into_iter().filter(|key| graph.state(key).is_none()) {
            faults.push(format!("the edge {} -> {} names the undeclared state {key}", edge.from, edge.to));
        }
    }
    match (graph.initial(), graph.completing()) {
        (None, _) => faults.push("policy.initial_phase is not a state".into()),
        (_, None) => faults.push("there is no state COMPLETE, and policy.terminal_phase names no other".into()),
        (Some(first), Some(last)) if first.key == last.key => faults.push("a walk would start complete".into()),
        (Some(_), Some(last)) => {
            for state in graph.states.iter().filter(|state| graph.route(&state.key, &last.key).is_none()) {
                // A state that is only entered after the end traps nobody.
                let before_the_end = |edge: &gm_messages::graph::Edge| !graph.completes(&edge.from);
                let entered =
                    graph.edges.iter().any(|edge| edge.to.eq_ignore_ascii_case(&state.key) && before_the_end(edge));
                if entered || graph.initial().is_some_and(|first| first.key == state.key) {
                    faults.push(format!("no way leads from {} to {}", state.key, last.key));
                }
            }
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_builtin_workflow_is_sound_and_has_its_prose() {
        for name in builtin_names() {
            for state in builtin(name).unwrap().states {
                let file = format!("{}.md", state.prose_key.unwrap());
                assert!(builtin::text(&builtin::PROSE, &file).is_some(), "{name} lacks {file}");
            }
        }
    }

    #[test]
    fn a_dead_end_is_named() {
        let source = r#"{"states": [{"key": "A"}, {"key": "PIT"}, {"key": "COMPLETE"}],
            "edges": [{"from": "a", "to": "pit"}, {"from": "A", "to": "COMPLETE"}]}"#;
        assert_eq!(parse("g.json", source).unwrap_err().message, "g.json: no way leads from PIT to COMPLETE");
    }
}
