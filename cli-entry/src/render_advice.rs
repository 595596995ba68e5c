//! The replies of the advisers, Hive, the mesh and `stats`, as text.

use gm_messages::{
    advice::{Advice, RuleList, Structure},
    board::Figures,
    hive::Conclusion,
    mesh::{Inbox, Roster},
    prose::{Drafted, Linted},
    text,
};

use crate::render::notes;

pub fn rules(list: RuleList) -> String {
    let mut out = String::new();
    for rule in &list.rules {
        out += &format!("{:8} {}: {}\n", rule.severity.to_string(), rule.id, rule.name);
        out += &text::indent(rule.detail.as_deref().unwrap_or_default(), 2);
    }
    let stack = if list.stack.is_empty() { "this project".to_owned() } else { list.stack.join(", ") };
    format!("{out}{} for {stack}\n{}", text::count(list.rules.len(), "rule"), notes(&list.notices))
}

pub fn advice(advice: Advice) -> String {
    let mut out: String = advice.habits.iter().map(|habit| format!("habit: {habit}\n")).collect();
    for it in &advice.findings {
        out += &format!("{}:{}: {} {}: {}\n  {}\n", it.path, it.line, it.severity, it.rule, it.message, it.text);
    }
    let (total, files) = (text::count(advice.total, "finding"), text::count(advice.files, "file"));
    format!("{out}{total} in {files}{}\n{}", shown(advice.findings.len(), advice.total), notes(&advice.notices))
}

fn shown(count: usize, total: usize) -> String {
    if count < total { format!("; {count} are shown, and `--limit` shows more") } else { String::new() }
}

pub fn structure(it: Structure) -> String {
    let mut out: String = it.cycles.iter().map(|knot| format!("cycle among {}\n", knot.join(", "))).collect();
    out.extend(
        it.edges
            .iter()
            .map(|it| format!("{} -> {}  {}, as at {}\n", it.from, it.to, text::count(it.imports, "import"), it.at)),
    );
    out.extend(
        it.hubs.iter().map(|it| format!("{}  imported by {}, imports {}\n", it.path, it.imported_by, it.imports)),
    );
    out.extend(it.hotspots.iter().map(|it| format!("{}  {} commits, {} lines\n", it.path, it.commits, it.lines)));
    out.extend(it.existing.iter().map(|place| format!("{place}\n")));
    let count = it.edges.len() + it.hubs.len() + it.hotspots.len() + it.existing.len();
    it.output.unwrap_or_else(|| format!("{out}{} found{}\n{}", it.total, shown(count, it.total), notes(&it.notices)))
}

pub fn linted(it: Linted) -> String {
    format!("pass {} characters, {}\n{}", it.characters, text::count(it.sentences, "sentence"), notes(&it.warnings))
}

pub fn drafted(it: Drafted) -> String {
    // The draft may be on its way into `git commit -F -`.
    eprint!("{}", gm_messages::text::printable(&notes(&it.notices)));
    it.output
}

pub fn conclusion(it: Conclusion) -> String {
    let mut out = format!("{}\n", it.recommendation);
    for (word, lines) in [("agreed", &it.agreement), ("dissent", &it.dissent), ("failed", &it.failures)] {
        out.extend(lines.iter().map(|line| format!("{word}: {line}\n")));
    }
    let (models, rounds) = (text::count(it.answers.len(), "model"), text::count(it.rounds, "round"));
    out += &format!("{models}, {rounds} of critique, {} tokens, ${:.4}\n", it.spent.tokens, it.spent.usd);
    out.extend(it.memory.map(|key| format!("kept as {key}\n")));
    out.extend(it.review_recorded.then_some("recorded as the review of the diff\n"));
    out + &notes(&it.notices)
}

pub fn roster(it: Roster) -> String {
    let mut out = format!("This clone is {}: {} unread, {} unsent\n", it.name, it.unread, it.unsent);
    out.extend(
        it.peers
            .iter()
            .map(|it| format!("peer {}, {} s ago: {:?}\n", it.name, it.seen_seconds_ago, it.untrusted_doing)),
    );
    out.extend(
        it.claims
            .iter()
            .map(|it| format!("{} {} {}\n", it.peer, if it.says_done { "says it closed" } else { "holds" }, it.row)),
    );
    out.extend(it.handovers.iter().map(|it| format!("{} offers {}: {:?}\n", it.from, it.walk, it.untrusted_task)));
    out + &notes(&it.notices)
}

pub fn inbox(it: Inbox) -> String {
    let quoted = |text: &str| text.lines().map(|line| format!("> {line}\n")).collect::<String>();
    let letters: String =
        it.messages.iter().map(|it| format!("from {}:\n{}", it.from, quoted(&it.untrusted_text))).collect();
    format!("{letters}{}, {} more unread\n{}", text::count(it.messages.len(), "message"), it.unread, notes(&it.notices))
}

pub fn figures(it: Figures) -> String {
    let time = |ms: u64| match ms / 1000 {
        0..60 => format!("{:.1} s", ms as f64 / 1e3),
        60..5400 => format!("{} min", ms / 60_000),
        _ => format!("{:.1} h", ms as f64 / 3.6e6),
    };
    let walks = text::count(it.walks, "walk");
    let mut out = format!("{walks}: {} complete, {} aborted, {} blocked\n", it.complete, it.aborted, it.blocked);
    out += &format!("checks: {} run, {} reused, which saved {}\n", it.checks_run, it.cache_hits, time(it.saved_ms));
    out.extend(
        it.states
            .iter()
            .map(|it| format!("{:>9}  in {}, {}\n", time(it.total_ms), it.state, text::count(it.visits, "visit"))),
    );
    out.extend(it.refusals.iter().map(|it| format!("{:>9}  refused by {}\n", it.count, it.gate)));
    out
}
