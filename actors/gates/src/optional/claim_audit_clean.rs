use std::collections::HashSet;

use gm_actor::{Call, Handle};
use gm_config::settings::Settings;
use gm_messages::{
    Result,
    check::CurrentRules,
    gate::{Basis, Finding, GateStatus},
    rules::ClaimSettings,
    statement::{Audited, ClaimAudit},
    text,
    tree::Oid,
};
use gm_storage::{Project, disk};
use gm_worktree::Git;

use crate::{GatesActor, gate::Gate};

pub const GATE: Gate = Gate {
    name: "claim-audit-clean",
    basis: Basis::Proved,
    rationale: "Refuses when a new line of the agents' rules files or memories says that work has shipped, and names a \
                commit that this repository does not have. Older lines are only reported. gm audits them itself.",
    remedy: "Name the real commit, or take the claim out. `claim-audit` lists them.",
    predicate: |subject| {
        Ok(audit(subject.project, subject.git, &subject.pinned.rules.claims, subject.pinned.origin.base)?.findings)
    },
};

const PLACES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".gm/memories"];
const MARKERS: [&str; 6] = ["shipped", "validated", "confirmed live", "landed in", "fixed in", "live-witnessed"];
const OLD_ONES_SHOWN: usize = 5;

impl Handle<ClaimAudit> for GatesActor {
    fn handle(&self, _: ClaimAudit, call: &Call) -> Result<Audited> {
        match call.ask(CurrentRules)? {
            Some(pinned) => audit(&self.project, &self.git, &pinned.rules.claims, pinned.origin.base),
            None => audit(&self.project, &self.git, &Settings::load(&self.project)?.claim_audit, None),
        }
    }
}

fn audit(project: &Project, git: &Git, settings: &ClaimSettings, base: Option<Oid>) -> Result<Audited> {
    let extra = settings.extra_shipped_claim_markers.iter().map(|marker| marker.to_lowercase());
    let markers: Vec<_> = MARKERS.map(str::to_owned).into_iter().chain(extra.filter(|it| !it.is_empty())).collect();
    let mut waiting: Vec<_> = PLACES.map(str::to_owned).into_iter().chain(settings.extra_scan_paths.clone()).collect();
    let (mut audited, mut seen, mut old_ones) = (Audited::default(), HashSet::new(), 0);
    while let Some(path) = waiting.pop() {
        // A rules file is often a link to another, or to the user's own outside the project.
        let Some(file) = project.resolve(&path).ok().filter(|file| seen.insert(file.clone())) else { continue };
        if let Ok(entries) = file.read_dir() {
            waiting.extend(entries.flatten().map(|entry| format!("{path}/{}", entry.file_name().display())));
            continue;
        }
        let path = project.relative(&file.to_string_lossy())?;
        let source = disk::lossy(&disk::read(&file, gm_config::json::LARGEST)?.unwrap_or_default());
        for (number, line) in (1..).zip(source.lines()) {
            audited.scanned_lines += 1;
            let lowered = line.to_lowercase();
            let is_claim = markers.iter().any(|marker| lowered.contains(marker));
            for hash in hashes(&lowered).filter(|_| is_claim) {
                audited.claims_found += 1;
                if git.resolve(hash).is_ok() {
                    continue;
                }
                audited.stale += 1;
                let is_old = git.text(git.content_at(base, &path)?)?.contains(line.trim());
                old_ones += usize::from(is_old);
                let status = if is_old { GateStatus::Advisory } else { GateStatus::Fail };
                let finding = Finding::new(status, format!("{hash} is no commit of this repository"));
                let finding = finding.at(&path, number).showing(text::clip(line.trim(), 160));
                audited.findings.extend((!is_old || old_ones <= OLD_ONES_SHOWN).then_some(finding));
            }
        }
    }
    Ok(audited)
}

/// A plain number, a word such as `defaced`, a colour, a checksum and a part of a UUID or address are no commits.
fn hashes(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|letter: char| !letter.is_alphanumeric() && !"-_#/".contains(letter));
    words.filter(|word| {
        let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
        let is_hex = !has(|byte| !byte.is_ascii_hexdigit()) && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
        is_hex && (7..=40).contains(&word.len()) && word.len() != 32
    })
}
