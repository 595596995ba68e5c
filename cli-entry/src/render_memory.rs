//! The replies of memory and the cycle, as text.

use gm_messages::{
    cycle::Registry,
    memory::{FogMap, MemoryHit, Recalled},
    task::{Analysis, Tasks},
    text,
};

use crate::render::notes;

fn hit(hit: &MemoryHit) -> String {
    let because = hit.because.as_ref().map(|because| format!(": {because}")).unwrap_or_default();
    let more = [("at", &hit.anchors), ("links:", &hit.links), ("also", &hit.merged)]
        .into_iter()
        .filter(|(_, list)| !list.is_empty());
    let more: String = more.map(|(word, list)| format!("  {word} {}\n", text::some_of(list, 5))).collect();
    format!("{} ({}{because})\n{}{more}", hit.key, hit.status, text::indent(&hit.text, 2))
}

pub fn recalled(reply: Recalled) -> String {
    let hits =
        if reply.hits.is_empty() { "No memory matches.\n".to_owned() } else { reply.hits.iter().map(hit).collect() };
    hits + &notes(&reply.notices)
}

pub fn fog(map: FogMap) -> String {
    let mut out = String::new();
    for patch in &map.paths {
        out += &format!("{} {}\n", patch.state, patch.path);
        for (state, list) in
            [("unknown", &patch.unknown), ("stale", &patch.stale), ("assumed", &patch.assumed), ("known", &patch.known)]
        {
            out.extend(list.iter().map(|entry| format!("  {state}: {entry}\n")));
        }
    }
    out.extend(map.unexplored.iter().map(|path| format!("unexplored {path}\n")));
    if out.is_empty() { "No memory is anchored here, and no question is open.".to_owned() } else { out }
}

pub fn analysis(analysis: Analysis) -> String {
    let radius = &analysis.blast_radius;
    let mut out = format!("{}; route: {}, as {}\n", analysis.kind, analysis.route, analysis.reason);
    out.extend(analysis.related.iter().map(|place| format!("related: {place}\n")));
    if !radius.symbols.is_empty() {
        out += &format!("blast radius of {}: {}\n", radius.symbols.join(", "), text::count(radius.files, "file"));
    }
    out.extend(radius.tests.iter().map(|test| format!("test: {test}\n")));
    out.extend(analysis.similar_walks.iter().map(|walk| format!("before: {walk}\n")));
    out + &analysis.memories.iter().map(hit).collect::<String>() + &notes(&analysis.notices)
}

pub fn registry(registry: Registry) -> String {
    let line = |it: &gm_messages::cycle::Listed| {
        format!("{} in {}: {}\n  {}\n", it.outcome, it.phase, text::clip(&it.task, 100), it.path)
    };
    format!(
        "{}{}\n{}",
        registry.cycles.iter().map(line).collect::<String>(),
        text::count(registry.total, "cycle"),
        notes(&registry.notices)
    )
}

pub fn tasks(tasks: Tasks) -> String {
    let nodes = tasks.nodes.iter().map(|node| format!("{} {}: {}\n", node.status, node.id, node.label));
    let links = tasks
        .links
        .iter()
        .filter(|link| link.kind != "has")
        .map(|link| format!("{} {} {}\n", link.from, link.kind, link.to));
    tasks.output.unwrap_or_else(|| nodes.chain(links).collect())
}
