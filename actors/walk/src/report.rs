//! `report`: what was asked, what was proved, and what was not.

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    gate::{GateStatus, Verdict},
    report::{Format, MakeReport, Proof, Report, ReportedRow},
    row::{Evidence, List},
    text,
    walk::Outcome,
};
use gm_storage::records;

use crate::WalkActor;

pub fn proof(verdict: &Verdict) -> Proof {
    Proof {
        changed: verdict.diff.changes.iter().map(|change| change.path.clone()).collect(),
        checks: verdict.checks.clone(),
        gates: verdict.gates.clone(),
        not_proved: verdict.notices.clone(),
    }
}

impl Handle<MakeReport> for WalkActor {
    fn handle(&self, MakeReport { format }: MakeReport, call: &Call) -> Result<Report> {
        let no_walk =
            || Error::new(Code::NoWalk, "there is no walk here to report on", "Start one with `instruction {prompt}`.");
        let walk = self.desk(crate::desk::BOTH, call)?.here().cloned().ok_or_else(no_walk)?;
        let mut proof = if walk.outcome.is_live() {
            proof(&self.dry_run(call)?)
        } else {
            self.project.store.get(&records::verdict(&walk.id))?.unwrap_or_default()
        };
        let [rows, unknowns] = [List::Rows, List::Unknowns]
            .map(|list| self.project.store.read()?.all(&records::row(&walk.lineage, list, "")));
        let (mut rows, unknowns) = (rows?, unknowns?);
        rows.sort_by_key(|tracked| tracked.since);
        let is_attested = |evidence: &Evidence| matches!(evidence, Evidence::Receipt { attested: true, .. });
        let attested: Vec<_> = rows
            .iter()
            .filter(|it| !it.evidence.is_empty() && it.evidence.iter().all(is_attested) && it.row.verify.is_none())
            .map(|it| &it.row.id)
            .collect();
        proof.not_proved.extend((!attested.is_empty()).then(|| {
            format!("Closed only on a command of the agent's own choosing: {}.", text::some_of(attested, 10))
        }));
        proof.not_proved.extend(walk.cycle.framing.iter().map(|task| format!("The agent changed the task to: {task}")));
        proof.not_proved.push("Passing checks prove what the checks test, and no more.".to_owned());
        let ci_gate = proof.gates.iter().find(|gate| gate.name == "ci-validated-fresh");
        let said = ci_gate
            .map(|gate| gate.findings.iter().map(|finding| finding.message.as_str()).collect::<Vec<_>>().join("; "));
        let is_used = |id: &String| {
            proof
                .gates
                .iter()
                .flat_map(|gate| &gate.findings)
                .any(|finding| finding.status == GateStatus::Waived && finding.id == *id)
        };
        let reported = |list: List, tracked: Vec<gm_messages::row::Tracked>| {
            let row = |tracked: gm_messages::row::Tracked| {
                let verified = tracked
                    .row
                    .verify
                    .as_ref()
                    .filter(|_| !tracked.evidence.is_empty())
                    .map(|command| format!("{command} (verify)"));
                let evidence = tracked.evidence.iter().map(ToString::to_string).chain(verified).collect();
                ReportedRow {
                    id: tracked.row.id,
                    subject: tracked.row.subject,
                    status: tracked.row.state.word(list).to_owned(),
                    evidence,
                }
            };
            tracked.into_iter().map(row).collect()
        };
        let mut report = Report {
            ci: said.filter(|said| !said.is_empty()).unwrap_or_else(|| "did not run".to_owned()),
            waivers: self.waivers(&walk)?.into_iter().filter(|waiver| is_used(&waiver.finding)).collect(),
            base: walk.base.map(|base| base.to_string()),
            head: if walk.outcome.is_live() { self.git.head()?.commit } else { walk.head }.map(|head| head.to_string()),
            task: walk.prompt,
            outcome: walk.outcome,
            reason: walk.reason,
            rows: reported(List::Rows, rows),
            unknowns: reported(List::Unknowns, unknowns),
            proof,
            text: None,
        };
        let format = format.unwrap_or_default();
        report.text = (format != Format::Json).then(|| render(&report, format == Format::Markdown));
        Ok(report)
    }
}

fn render(report: &Report, markdown: bool) -> String {
    let plain = |text: &str| {
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if markdown { text::as_plain_markdown(&line) } else { line }
    };
    let short = |commit: &Option<String>| commit.as_deref().map_or("nothing", |commit| &commit[..10]).to_owned();
    let verdict = if report.outcome == Outcome::Complete {
        "complete".to_owned()
    } else {
        format!("NOT done ({})", report.outcome)
    };
    let mut out = format!("{}gm: {verdict}\n\nAsked: {}\n", if markdown { "## " } else { "" }, plain(&report.task));
    out.extend(report.reason.iter().map(|reason| format!("\nReason: {}\n", plain(reason))));
    let mut section = |title: &str, items: Vec<String>| {
        if !items.is_empty() {
            out += &if markdown { format!("\n### {title}\n\n") } else { format!("\n{title}\n") };
            out.extend(items.iter().map(|item| format!("{}{}\n", if markdown { "- " } else { "  " }, plain(item))));
        }
    };
    let rows = |rows: &[ReportedRow]| {
        let evidence = |row: &ReportedRow| {
            if row.evidence.is_empty() { String::new() } else { format!("; evidence: {}", row.evidence.join(", ")) }
        };
        rows.iter().map(|row| format!("{} {}: {}{}", row.status, row.id, row.subject, evidence(row))).collect()
    };
    let Proof { changed, checks, gates, not_proved } = &report.proof;
    let range = format!("from {} to {}: {}", short(&report.base), short(&report.head), text::some_of(changed, 12));
    section("Changes", Vec::from_iter((!changed.is_empty()).then_some(range)));
    section("Rows", rows(&report.rows));
    section("Unknowns", rows(&report.unknowns));
    let tests =
        |check: &gm_messages::check::CheckResult| check.tests.map(|tests| format!("; {tests}")).unwrap_or_default();
    section(
        "Checks",
        checks.iter().map(|check| format!("{} {}: {}{}", check.status, check.name, check.run, tests(check))).collect(),
    );
    let open = gates.iter().filter(|gate| !gate.status.blocks()).count();
    let blocking = gates.iter().flat_map(|gate| {
        gate.findings.iter().filter(|finding| finding.status.blocks()).take(5).map(move |finding| (gate, finding))
    });
    let blocking = blocking.map(|(gate, finding)| {
        format!("{} {}: {}", finding.status, gate.name, finding.to_string().lines().next().unwrap_or_default())
    });
    section(
        "Gates",
        (!gates.is_empty()).then(|| format!("{open} of {} pass", gates.len())).into_iter().chain(blocking).collect(),
    );
    section("CI", vec![report.ci.clone()]);
    section(
        "Accepted by a person",
        report
            .waivers
            .iter()
            .map(|waiver| {
                format!("{}: {}; because: {} ({})", waiver.gate, waiver.message, waiver.reason, waiver.through)
            })
            .collect(),
    );
    section("Not proved", not_proved.clone());
    out
}
