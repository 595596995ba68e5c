//! A verb's reply as short text for people.

use gm_messages::{
    check::{Checked, ReceiptPage},
    ci::{CiReport, LogLines},
    config::{Resolution, Setting, SourceStatus, Synced, Validated, Vendored},
    exec::Executed,
    files::FileText,
    gate::{GateReport, GatesReply},
    git::{Commits, Committed, Finalized, Patch},
    plan::{Item, Listing, Resolved},
    registry::Verb,
    statement::Audited,
    text,
    walk::{Guidance, Next, REMINDER, Status},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{render_advice, render_memory, render_search};

/// Empty when `json` is set, since it would not be shown.
pub fn verb(verb: &Verb, reply: &Value, json: bool) -> String {
    if json {
        return String::new();
    }
    // On stderr, since what a verb prints may be a file's text on its way into a pipe.
    reply[REMINDER].as_str().inspect(|reminder| eprintln!("note: {}", text::printable(reminder)));
    body(verb, reply)
}

fn body(verb: &Verb, reply: &Value) -> String {
    fn with<T: DeserializeOwned>(reply: &Value, render: fn(T) -> String) -> String {
        T::deserialize(reply).map_or_else(|_| fields(reply), render)
    }
    match verb.name {
        "grep" => with(reply, render_search::grepped),
        "codesearch" => with(reply, render_search::found),
        "callers" | "callees" | "impact" => with(reply, render_search::reach),
        "codeinsight" => with(reply, render_search::insight),
        "codeinsight_index" => with(reply, render_search::status),
        "crux" => with(reply, render_search::rarities),
        "config-resolve" => with(reply, resolution),
        "config-sync-now" => with(reply, |synced: Synced| sources(&synced.sources)),
        "fsm-validate" => with(reply, |report: Validated| {
            let warnings: String = report.warnings.iter().map(|warning| format!("note: {warning}\n")).collect();
            format!(
                "pass {}\n{warnings}",
                text::some_of(report.checked.iter().map(String::as_str).chain(["the defaults"]), 20)
            )
        }),
        "import" => with(reply, |done: gm_messages::plan::Imported| {
            format!(
                "From {}: {} and {}; {} left out as already there or closed",
                done.files.join(", "),
                text::count(done.rows, "row"),
                text::count(done.unknowns, "unknown"),
                done.skipped
            )
        }),
        "fsm-vendor" => with(reply, vendored),
        "claim-audit" => with(reply, |audit: Audited| {
            format!(
                "{} in {}, {} stale\n{}",
                text::count(audit.claims_found, "claim"),
                text::count(audit.scanned_lines, "line"),
                audit.stale,
                lines(&audit.findings)
            )
        }),
        "rules" => with(reply, render_advice::rules),
        "rules-check" | "style" => with(reply, render_advice::advice),
        "architecture" => with(reply, render_advice::structure),
        "validate-text" => with(reply, render_advice::linted),
        "draft-text" => with(reply, render_advice::drafted),
        "hive" => with(reply, render_advice::conclusion),
        "mesh-sync" | "mesh-status" => with(reply, render_advice::roster),
        "mesh-inbox" => with(reply, render_advice::inbox),
        "stats" | "stats-export" => with(reply, render_advice::figures),
        "recall" => with(reply, render_memory::recalled),
        "fog" => with(reply, render_memory::fog),
        "analyze_task" => with(reply, render_memory::analysis),
        "cycles" => with(reply, render_memory::registry),
        "task-graph" => with(reply, render_memory::tasks),
        "instruction" | "transition" | "reflect" => with(reply, guidance),
        "phase-status" | "walk-block" | "walk-abort" => with(reply, status),
        "gates" => with(reply, gates),
        "prd-list" | "unknown-list" => with(reply, listing),
        "prd-resolve" | "unknown-resolve" => with(reply, resolved),
        "check" => with(reply, |checked: Checked| lines(&checked.checks) + &notes(&checked.notices)),
        "health" => with(reply, crate::doctor::health),
        "receipt" => with(reply, receipt),
        "exec_js" | "bash" | "python" => with(reply, executed),
        "fs_read" => with(reply, file),
        "report" => reply["text"].as_str().map_or_else(|| format!("{reply:#}"), str::to_owned),
        "git_diff" | "git_show" => with(reply, |patch: Patch| patch.text + &more(patch.next_offset)),
        "git_log" => with(reply, |log: Commits| {
            log.commits
                .iter()
                .map(|commit| format!("{:.10} {:.10} {}\n", commit.sha, commit.date, commit.subject))
                .collect()
        }),
        "git_commit" => with(reply, |done: Committed| done.steps().join("\n")),
        "git_finalize" => with(reply, |done: Finalized| {
            format!("{}\nnext: gm {}", done.steps.join("\n"), done.next_dispatch.replace("transition", "instruction"))
        }),
        "ci-status" => with(reply, |ci: CiReport| format!("{}: {}", ci.run_status, ci.summary)),
        "ci-log" => with(reply, log),
        _ if reply["output"].is_string() => reply["output"].as_str().unwrap_or_default().to_owned(),
        _ => fields(reply),
    }
}

fn fields(reply: &Value) -> String {
    let field = |(name, value): (&String, &Value)| {
        format!("{name}: {}\n", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    let says_something = |(name, value): &(&String, &Value)| {
        *name != REMINDER && !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty())
    };
    reply.as_object().into_iter().flatten().filter(says_something).map(field).collect()
}

pub fn sources(sources: &[SourceStatus]) -> String {
    let line = |source: &SourceStatus| {
        format!("{}: {} at {:.10}\n", source.tier, source.repo, source.commit.as_deref().unwrap_or("nothing"))
    };
    if sources.is_empty() {
        "No configuration repository is named.\n".to_owned()
    } else {
        sources.iter().map(line).collect()
    }
}

fn resolution(reply: Resolution) -> String {
    let from = |setting: &Setting| format!("{} {}", setting.tier, setting.file).trim().to_owned();
    let value = |it: &Setting| format!("{} = {}  ({})\n", it.key, text::clip(&it.value.to_string(), 100), from(it));
    let mut out: String = reply.values.iter().map(value).collect();
    out.extend(reply.prose.iter().map(|it| format!("text {}  ({})\n", it.key, from(it))));
    for group in reply.no_effect.chunk_by(|one, next| one.file == next.file) {
        out += &format!(
            "no effect, in {}: {}\n",
            group[0].file,
            text::some_of(group.iter().map(|it| &it.key), usize::MAX)
        );
    }
    out + &sources(&reply.sources) + &notes(&reply.notices)
}

fn vendored(reply: Vendored) -> String {
    let list = |label: &str, paths: &[String]| {
        if paths.is_empty() { String::new() } else { format!("note: {label}: {}\n", text::some_of(paths, 8)) }
    };
    format!(
        "Wrote {} of `{}` to .gm/instructions/. Every new walk follows fsm/graph.json there. Prose that you delete falls back to the default.\n{}{}",
        text::count(reply.written.len(), "file"),
        reply.workflow,
        list("left as they are, without --force", &reply.kept),
        list("these hide the configuration repository's", &reply.shadows_config_repo)
    )
}

fn more(next_offset: Option<usize>) -> String {
    next_offset.map(|next| format!("\nfor more, add --offset {next}")).unwrap_or_default()
}

fn log(log: LogLines) -> String {
    let of_failures = log
        .failures
        .iter()
        .flat_map(|failure| failure.rare_lines.iter().chain(&failure.tail).chain(&failure.error_lines));
    let (mut out, mut place) = (String::new(), None);
    for line in of_failures.chain(&log.lines) {
        if place.replace((&line.job, &line.step)) != place {
            out +=
                &format!("{}{}\n", line.job, line.step.as_ref().map(|step| format!(" / {step}")).unwrap_or_default());
        }
        out += &format!("{:>6} {}\n", line.n, line.text);
    }
    out.extend(log.truncated_by.map(|budget| format!("cut short by {budget}\n")));
    out + &notes(&log.notices)
}

pub fn gate_list(reply: &GatesReply) -> String {
    gate_lines(&reply.gates) + &notes(&reply.notices)
}

/// Gates with nothing to say share a line.
fn gate_lines(gates: &[GateReport]) -> String {
    let (quiet, others): (Vec<_>, Vec<_>) = gates.iter().partition(|gate| gate.findings.is_empty());
    let quiet = (!quiet.is_empty())
        .then(|| format!("pass {}\n", text::some_of(quiet.iter().map(|gate| &gate.name), usize::MAX)));
    lines(&others) + &quiet.unwrap_or_default()
}

fn lines(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect()
}

pub fn notes(notices: &[String]) -> String {
    notices.iter().map(|notice| format!("note: {notice}\n")).collect()
}

fn guidance(guidance: Guidance) -> String {
    let task = guidance.task.map(|task| format!(": {task}")).unwrap_or_default();
    let mut out = guidance.phase.map(|phase| format!("{phase}{task}\n")).unwrap_or_default();
    let instruction = if guidance.instruction_unchanged {
        "As before; `gm instruction` repeats the text."
    } else {
        &guidance.instruction
    };
    out += &format!("{}{instruction}\n", gate_lines(&guidance.gates));
    // A stop hook finds this in the agent's transcript.
    out.extend(guidance.ticket.iter().map(|ticket| format!("ticket: {ticket}\n")));
    out.extend(guidance.ready.iter().map(|row| format!("ready: {row}\n")));
    out.extend(guidance.carried.iter().map(|line| format!("so far: {line}\n")));
    out.extend(guidance.memories.iter().map(|line| format!("memory: {line}\n")));
    out.extend(guidance.rules.iter().map(|line| format!("{line}\n")));
    out += &notes(&guidance.notices);
    let label = |label: &Option<String>| label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
    let word = |next: &Next| {
        next.kind.as_deref().map_or("next", |kind| if kind == "backreference" { "back" } else { kind }).to_owned()
    };
    let step = |next: &Next| match (next.gates.iter().any(|gate| gate == "reflection-recorded"), word(next).as_str()) {
        (true, "back") => "gm reflect --decision rewind --to",
        (true, _) => "gm artifact, then gm reflect, for",
        (false, _) => "gm transition",
    };
    out.extend(
        guidance.next.iter().map(|next| format!("{}: {} {}{}\n", word(next), step(next), next.to, label(&next.label))),
    );
    out
}

fn status(status: Status) -> String {
    let mut out = match (status.phase, status.outcome) {
        (Some(phase), Some(outcome)) => {
            let reason = status.reason.map(|reason| format!("reason: {reason}\n")).unwrap_or_default();
            let base = status.base.map_or("the empty tree".to_owned(), |base| base.chars().take(10).collect());
            format!(
                "{phase} ({outcome}): {}\n{reason}rows: {} closed, {} open, {} deferred; unknowns: {} open\nworkflow {}, from {base}\n",
                text::clip(&status.task.unwrap_or_default(), 200),
                status.rows_closed,
                status.rows_open,
                status.rows_deferred,
                status.unknowns_open,
                status.workflow.unwrap_or_default(),
            )
        }
        _ => "No walk here. Start one: gm instruction \"<the task>\"\n".to_owned(),
    };
    out.extend((status.backlog > 0).then(|| format!("backlog: {}\n", text::count(status.backlog, "open row"))));
    out + &notes(&status.notices)
}

fn gates(reply: GatesReply) -> String {
    let verdict = if reply.would_complete { "The walk would complete." } else { "The walk would not complete yet." };
    format!("{verdict}\n{}", gate_list(&reply))
}

fn listing(listing: Listing) -> String {
    let mut out: String = listing.items.iter().map(item).collect();
    out.extend(listing.items.is_empty().then_some("none\n"));
    out.extend(
        listing
            .next_offset
            .map(|next| format!("{} of {}; for more, add --offset {next}\n", listing.items.len(), listing.total)),
    );
    out + &notes(&listing.notices)
}

fn item(item: &Item) -> String {
    let mut tags = Vec::from_iter(item.backlog.then(|| "backlog".to_owned()));
    tags.extend(item.kind.map(|_| "research".to_owned()));
    tags.extend(item.claimed_by.as_ref().map(|session| format!("claimed by {session}")));
    tags.extend((!item.depends_on.is_empty()).then(|| format!("after {}", item.depends_on.join(", "))));
    let tags = if tags.is_empty() { String::new() } else { format!(" [{}]", tags.join("; ")) };
    let details = [
        ("", &item.description),
        ("verify: ", &item.verify),
        ("deferred: ", &item.defer_reason),
        ("evidence: ", &item.witness_evidence),
    ];
    let details = details.into_iter().filter_map(|(label, detail)| Some(format!("{label}{}", detail.as_ref()?)));
    let below: String =
        details.chain(item.notes.iter().map(|note| format!("- {note}"))).map(|line| text::indent(&line, 4)).collect();
    format!("{:<11} {}: {}{tags}\n{below}", item.status, item.id, item.subject)
}

fn resolved(reply: Resolved) -> String {
    format!("closed {} on {}; {} still open", reply.resolved, reply.confirmed.join(", "), reply.open)
}

fn receipt(page: ReceiptPage) -> String {
    let more = more(page.next_offset);
    format!("{} {}: {}\n{}{more}", page.receipt.status, page.receipt.name, page.receipt.command, page.output)
}

fn executed(run: Executed) -> String {
    let result = run.result.map(|result| format!("result: {result}\n")).unwrap_or_default();
    format!("{}{}{result}receipt: {}", text::indent(&run.stdout, 0), text::indent(&run.stderr, 0), run.receipt)
}

fn file(file: FileText) -> String {
    file.notice.inspect(|notice| eprintln!("note: {notice}"));
    let rest = file.next_start_line.map(|next| format!("[lines {next} to {} are not shown]", file.total_lines));
    file.content + &rest.unwrap_or_default() + if file.truncated { "[the line was cut]" } else { "" }
}
