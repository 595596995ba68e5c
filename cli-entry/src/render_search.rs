//! Search results as lines that editors and terminals can follow.

use gm_messages::{
    insight::{Definition, IndexStatus, Insight, Reach, Share},
    search::{Found, Grepped, Rarities},
    text,
};

use crate::render::notes;

fn or_none(lines: String) -> String {
    if lines.is_empty() { "none\n".to_owned() } else { lines }
}

pub fn grepped(reply: Grepped) -> String {
    let (mut out, mut shown) = (String::new(), None);
    for (at, found) in reply.matches.iter().enumerate() {
        let next = reply.matches.get(at + 1).filter(|next| next.path == found.path).map_or(u64::MAX, |next| next.line);
        let lines = found.before.iter().chain([&found.text]).chain(&found.after);
        for (line, text) in (found.line - found.before.len() as u64..next).zip(lines) {
            if shown < Some((&found.path, line)) {
                let mark = if line == found.line { ':' } else { '-' };
                out += &format!("{}{mark}{line}{mark}{text}\n", found.path);
                shown = Some((&found.path, line));
            }
        }
    }
    out.extend(reply.files.iter().map(|path| format!("{path}\n")));
    out.extend(reply.counts.iter().map(|it| format!("{}:{}\n", it.path, it.count)));
    or_none(out)
        + &notes(&Vec::from_iter(reply.partial_reason.map(|why| format!("Not complete: {why}."))))
        + &notes(&reply.notices)
}

pub fn found(reply: Found) -> String {
    let hits = reply.hits.iter().map(|hit| {
        if hit.snippet.is_empty() {
            return format!("{}\n", hit.path);
        }
        format!(
            "{}:{} {}\n{}",
            hit.path,
            hit.line,
            hit.symbol.as_deref().unwrap_or_default(),
            text::indent(&hit.snippet, 4)
        )
    });
    let commits = reply.commits.iter().map(|commit| format!("{:.10} {} {}\n", commit.sha, commit.date, commit.subject));
    or_none(hits.chain(commits).collect())
        + if reply.truncated { "note: There are more; raise --k.\n" } else { "" }
        + &notes(&reply.notices)
}

fn definitions(label: &str, all: &[Definition]) -> String {
    all.iter().map(|it| format!("{label}{}:{}-{} {} {}\n", it.path, it.line, it.end_line, it.kind, it.symbol)).collect()
}

pub fn reach(reply: Reach) -> String {
    let edges = reply.edges.iter().map(|edge| {
        let doubt = if edge.ambiguous { " (ambiguous)" } else { "" };
        format!(
            "{:width$}{}:{} {} -> {}{doubt}\n",
            "",
            edge.path,
            edge.line,
            edge.caller,
            edge.callee,
            width = edge.depth * 2 - 2
        )
    });
    let more = (reply.total > reply.edges.len())
        .then(|| format!("{} of {} edges; raise --limit for more.", reply.edges.len(), reply.total));
    definitions("at ", &reply.defined_at)
        + &or_none(edges.collect())
        + &definitions("test ", &reply.tests)
        + &notes(&Vec::from_iter(more))
        + &notes(&reply.notices)
}

pub fn status(it: IndexStatus) -> String {
    let lacking = if it.complete { String::new() } else { format!(", {} of them not indexed yet", it.files_missing) };
    format!(
        "{}{lacking}; {} chunks, {} vectors\n{}",
        text::count(it.files, "file"),
        it.chunks,
        it.vectors,
        notes(&it.notices)
    )
}

pub fn insight(reply: Insight) -> String {
    let share = |share: &Share| format!("{:>10} lines {:>7} files  {}\n", share.lines, share.files, share.name);
    let mut items: Vec<String> =
        reply.symbols.iter().flatten().map(|it| definitions("", std::slice::from_ref(it))).collect();
    items.extend(
        reply
            .imports
            .iter()
            .flatten()
            .map(|it| format!("{}:{} {}  {}\n", it.path, it.line, it.module, text::some_of(&it.files, 3))),
    );
    items.extend(reply.cycles.iter().flatten().map(|cycle| format!("{} -> {}\n", cycle.join(" -> "), cycle[0])));
    items.extend(
        reply
            .hotspots
            .iter()
            .flatten()
            .map(|it| format!("{:>5} commits {:>7} lines  {}\n", it.commits, it.lines, it.path)),
    );
    items.extend(reply.duplicates.iter().flatten().map(|group| definitions("", group) + "\n"));
    let more = (!items.is_empty() && reply.total > items.len())
        .then(|| format!("{} of {}; raise --limit for more.", items.len(), reply.total));
    items.extend(
        [&reply.languages, &reply.folders]
            .into_iter()
            .flatten()
            .map(|shares| shares.iter().map(share).collect::<String>() + "\n"),
    );
    items.extend(
        reply.entry_points.filter(|paths| !paths.is_empty()).map(|paths| format!("start at: {}\n", paths.join(", "))),
    );
    items.extend(reply.index.map(status));
    or_none(items.concat()) + &notes(&Vec::from_iter(more)) + &notes(&reply.notices)
}

pub fn rarities(reply: Rarities) -> String {
    let lines = reply.lines.iter().map(|it| {
        format!("{:>4}x {}: {}\n", it.count, format!("{}:{}", it.path, it.line).trim_start_matches(':'), it.text)
    });
    format!(
        "{}{} in {}\n{}",
        lines.collect::<String>(),
        text::count(reply.shapes, "shape"),
        text::count(reply.lines_scanned, "line"),
        notes(&reply.notices)
    )
}
