use gm_actor::{Call, Handle};
use gm_config::Tiers;
use gm_messages::{
    Result,
    digest::Digest,
    gate::{Basis, Finding, GateStatus},
    row::{List, RowState},
    statement::{ResidualScan, ScanOutcome, Scanned},
    text,
};

use crate::{
    GatesActor,
    gate::{Gate, Subject},
    proof::worktree_clean,
};

pub const GATE: Gate = Gate {
    name: "residual-scan-fired",
    basis: Basis::Proved,
    rationale: "Refuses until `residual-scan` has found nothing left over in the files and the plan as they are now.",
    remedy: "Call `residual-scan`, and deal with what it names until it says `fired`.",
    predicate: |subject| {
        let message = match subject.statements()?.clean_scan {
            Some(scanned) if scanned == work(subject) => return Ok(Vec::new()),
            Some(_) => "the files or the plan have changed since the last clean scan",
            None => "there has been no clean scan",
        };
        Ok(vec![Finding::fail(message)])
    },
};

fn work(subject: &Subject) -> String {
    let rows = subject.plan.iter().flat_map(|it| [it.tracked.row.id.as_str(), it.tracked.row.state.word(it.list)]);
    Digest::of(rows.chain([subject.diff.digest().as_str()]))
}

impl Handle<ResidualScan> for GatesActor {
    fn handle(&self, _: ResidualScan, call: &Call) -> Result<Scanned> {
        self.with_walk(call, |subject, _| {
            let tiers = Tiers::of(&self.project);
            let left = left_over(subject, &tiers)?;
            subject.record(|statements| statements.clean_scan = left.is_empty().then(|| work(subject)))?;
            Ok(match left.is_empty() {
                true => {
                    Scanned { scan: ScanOutcome::Fired, reason: None, imperative: tiers.text("residual/imperative") }
                }
                false => Scanned { scan: ScanOutcome::Skipped, reason: Some(left.join("\n")), imperative: None },
            })
        })
    }
}

fn left_over(subject: &Subject, tiers: &Tiers) -> Result<Vec<String>> {
    let is_wanted =
        |check: &str| subject.pinned.rules.graph.policy.residual_checks.iter().any(|it| text::same_word(it, check));
    let mut left = Vec::new();
    for (list, check, name) in [(List::Rows, "prd-open", "rows"), (List::Unknowns, "unknowns-open", "unknowns")] {
        let open = subject.list(list).map(|it| &it.tracked.row).filter(|row| row.state == RowState::Open);
        let ids = text::some_of(open.map(|row| &row.id), 10);
        left.extend(
            (is_wanted(check) && !ids.is_empty()).then(|| tiers.filled(&format!("residual/{check}"), &[(name, &ids)])),
        );
    }
    let dirt = (worktree_clean::GATE.predicate)(subject)?.into_iter().filter(|it| it.status == GateStatus::Fail);
    let (modified, untracked): (Vec<_>, Vec<_>) =
        dirt.filter_map(|it| it.path).partition(|path| subject.diff.head_files.contains_key(path));
    if is_wanted("dirty-tree") && modified.len() + untracked.len() > 0 {
        let counts = [modified.len(), untracked.len()].map(|count| count.to_string());
        left.push(tiers.filled("residual/dirty-tree", &[("modified", &counts[0]), ("untracked", &counts[1])]));
    }
    Ok(left)
}
