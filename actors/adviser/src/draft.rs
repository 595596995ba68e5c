//! `draft-text`: a commit message, pull request or issue, from the walk's report.

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    check::CheckStatus,
    prose::{DraftText, Drafted, TextKind, Wrapping},
    report::{Format, MakeReport, Report, ReportedRow},
    text,
    walk::{Outcome, PhaseStatus},
};
use serde_json::{Value, json};

use crate::{
    AdviserActor,
    lint::{self, BEGIN, END},
};

const MOST_TOLD: usize = 6;
const MOST_LISTED: usize = 100;

/// On one line, and cut at a word.
fn within(text: &str, most: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= most {
        return line;
    }
    let start: String = line.chars().take(most.saturating_sub(3)).collect();
    format!("{}...", start.rsplit_once(' ').map_or(&*start, |(words, _)| words))
}

/// A line that only introduces the task is passed over.
fn first_sentence(task: &str) -> &str {
    let line = task.lines().map(str::trim).find(|line| !line.is_empty() && !line.ends_with(':')).unwrap_or(task);
    let mut ends = line.match_indices(". ").map(|(at, _)| at);
    ends.find(|at| line[at + 2..].starts_with(char::is_uppercase)).map_or(line, |end| &line[..end])
}

/// Only what gm saw.
fn standing(report: &Report) -> String {
    let checks = &report.proof.checks;
    let named = |passed: bool| {
        text::some_of(checks.iter().filter(|it| (it.status == CheckStatus::Pass) == passed).map(|it| &it.name), 3)
    };
    let tested = match (named(true), named(false)) {
        _ if checks.is_empty() => "No check has run on these files.".to_owned(),
        (passed, failed) if failed.is_empty() => format!("gm ran {passed}, which passed."),
        (_, failed) => format!("gm ran {failed}, which did not pass."),
    };
    let waived = (!report.waivers.is_empty())
        .then(|| format!(" A person accepted {}.", text::count(report.waivers.len(), "finding")));
    tested + &waived.unwrap_or_default()
}

fn for_machines(report: &Report, kind: TextKind) -> Value {
    let row = |row: &ReportedRow| json!({"id": row.id, "subject": text::clip(&row.subject, 200), "status": row.status});
    let checks = report
        .proof
        .checks
        .iter()
        .map(|it| json!({"name": it.name, "run": it.run, "status": it.status, "tests": it.tests}));
    let facts = json!({
        "dcceVersion": "1",
        "contentType": kind,
        "provenance": {"actor": "agent", "tool": "gm"},
        "intent": text::clip(&report.task, 2000),
        "outcome": report.outcome,
        "base": report.base,
        "scope": report.proof.changed.iter().take(MOST_LISTED).collect::<Vec<_>>(),
        "rows": report.rows.iter().take(MOST_LISTED).map(row).collect::<Vec<_>>(),
        "testing": checks.collect::<Vec<_>>(),
        "ci": report.ci,
        "not_proved": report.proof.not_proved,
    });
    without_secrets(facts)
}

fn without_secrets(value: Value) -> Value {
    match value {
        Value::String(text) => gm_secrets::redact(&text).into(),
        Value::Array(items) => items.into_iter().map(without_secrets).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, without_secrets(value))).collect(),
        other => other,
    }
}

/// No text in it can end the comment, the block or the markers around it.
fn wrapped(machine: &Value, wrapping: Wrapping) -> String {
    let escapes = [("<", "\\u003c"), (">", "\\u003e"), ("`", "\\u0060"), ("--", "-\\u002d"), ("DCCE:", "DCCE\\u003a")];
    let json = escapes.iter().fold(machine.to_string(), |json, (sign, escape)| json.replace(sign, escape));
    match wrapping {
        Wrapping::Github => format!("\n<!-- {BEGIN}\n{json}\n{END} -->\n"),
        Wrapping::Markdown => {
            format!(
                "\n<details><summary>For machines</summary>\n\n<!-- {BEGIN} -->\n```json\n{json}\n```\n<!-- {END} -->\n</details>\n"
            )
        }
        Wrapping::Plain => String::new(),
    }
}

impl Handle<DraftText> for AdviserActor {
    fn handle(&self, request: DraftText, call: &Call) -> Result<Drafted> {
        let (report, policy) = (call.ask(MakeReport { format: Some(Format::Json) })?, self.policy(request.policy)?);
        let task = gm_secrets::redact(&call.ask(PhaseStatus::default())?.task.unwrap_or_default());
        let kind = request.kind.unwrap_or_default();
        let first_sentence = first_sentence(&task);
        let first_sentence = match &report.rows[..] {
            [only] if first_sentence.chars().count() > policy.title_chars => &gm_secrets::redact(&only.subject),
            _ => first_sentence,
        };
        let title = within(
            request.title.as_deref().filter(|it| !it.trim().is_empty()).unwrap_or(first_sentence).trim_end_matches('.'),
            policy.title_chars,
        );
        let subjects = |closed: bool| {
            let rows = report.rows.iter().filter(|row| (row.status == "completed") == closed);
            let subjects: Vec<_> =
                rows.map(|row| row.subject.trim_end_matches('.')).filter(|it| *it != title).collect();
            let rest = subjects.len().checked_sub(MOST_TOLD + 1).map(|more| format!("; and {} more", more + 1));
            gm_secrets::redact(&subjects[..subjects.len().min(MOST_TOLD)].join("; ")) + &rest.unwrap_or_default()
        };
        let mut facts = standing(&report);
        if kind != TextKind::Commit && report.outcome != Outcome::Complete {
            facts += &format!(" The work is not complete: the walk is {}.", report.outcome);
        }
        let story = match (kind, &report.reason) {
            (TextKind::Issue, Some(reason)) => gm_secrets::redact(reason),
            _ => subjects(kind != TextKind::Issue),
        };
        // Escaping makes it longer.
        let room = policy.max_chars.saturating_sub(facts.chars().count()) * 2 / 3;
        let story =
            (!story.is_empty()).then(|| format!("{}\n\n", within(&format!("{}.", story.trim_end_matches('.')), room)));
        let (body, machine) = (story.unwrap_or_default() + &facts, for_machines(&report, kind));
        let output = match kind {
            TextKind::Commit => {
                format!("{title}\n\n{}\n\nAssisted-by: an AI agent, checked by gm\n", textwrap::fill(&body, 72))
            }
            _ => format!(
                "{}\n\n{}\n\nWritten by an AI agent, and checked by gm.\n{}",
                title.replace('<', "&lt;"),
                text::as_plain_markdown(&body),
                wrapped(&machine, request.format.unwrap_or_default())
            ),
        };
        Ok(Drafted { notices: lint::lint(&output, kind, &policy, true).errors, output, machine })
    }
}
