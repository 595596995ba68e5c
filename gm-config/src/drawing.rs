//! A graph as Mermaid or DOT. States get made-up ids, and all of the graph's own text is quoted.

use std::collections::HashMap;

use gm_messages::{
    config::Notation,
    graph::{Edge, Graph, State},
};

pub fn draw(graph: &Graph, notation: Notation, main_line: bool) -> String {
    let edges: Vec<_> = graph.edges.iter().filter(|edge| !main_line || edge.is_forward()).collect();
    let mut ids = HashMap::new();
    let alone = graph.states.iter().map(|state| &state.key).filter(|_| !main_line);
    for key in edges.iter().flat_map(|edge| [&edge.from, &edge.to]).chain(alone) {
        let next = format!("s{}", ids.len());
        ids.entry(key.to_ascii_uppercase()).or_insert(next);
    }
    let id = |key: &str| ids.get(&key.to_ascii_uppercase());
    let nodes = graph.states.iter().filter_map(|state| Some(node(notation, id(&state.key)?, state)));
    let arrows = edges.iter().filter_map(|edge| Some(arrow(notation, id(&edge.from)?, id(&edge.to)?, edge)));
    let body: String = nodes.chain(arrows).map(|line| format!("  {line}\n")).collect();
    match notation {
        Notation::Mermaid => format!("flowchart TD\n{body}"),
        Notation::Dot => format!("digraph workflow {{\n{body}}}\n"),
    }
}

fn node(notation: Notation, id: &str, state: &State) -> String {
    let name =
        quote(notation, &state.label.as_ref().map_or(state.key.clone(), |label| format!("{}: {label}", state.key)));
    let (open, close, shape) = match state.kind.as_deref() {
        Some("gate") => ("{{", "}}", "hexagon"),
        Some("terminal") => ("([", "])", "oval"),
        _ => ("[", "]", "box"),
    };
    match notation {
        Notation::Mermaid => format!("{id}{open}{name}{close}"),
        Notation::Dot => format!("{id} [label={name}, shape={shape}];"),
    }
}

fn arrow(notation: Notation, from: &str, to: &str, edge: &Edge) -> String {
    let gates = (!edge.gates.is_empty()).then(|| format!("[{}]", gm_messages::text::some_of(&edge.gates, 3)));
    let said = edge.label.iter().chain(&gates).map(String::as_str).collect::<Vec<_>>().join(" ");
    let (line, style) = if edge.is_forward() { ("-->", "solid") } else { ("-.->", "dashed") };
    match notation {
        Notation::Mermaid if said.trim().is_empty() => format!("{from} {line} {to}"),
        Notation::Mermaid => format!("{from} {line}|{}| {to}", quote(notation, &said)),
        Notation::Dot => format!("{from} -> {to} [label={}, style={style}];", quote(notation, &said)),
    }
}

fn quote(notation: Notation, text: &str) -> String {
    let text = &gm_messages::text::shown(text);
    let escape = |letter: char| match (notation, letter) {
        _ if letter.is_control() => " ".to_owned(),
        (Notation::Mermaid, '"' | '#' | '<' | '>' | '&' | '`' | '|' | '%') => format!("#{};", letter as u32),
        (Notation::Dot, '"' | '\\') => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
