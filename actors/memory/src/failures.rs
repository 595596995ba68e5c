//! The error database: each failure of a check is linked to the change after which that check passed.

use std::collections::BTreeSet;

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    check::CheckStatus,
    digest::Digest,
    memory::{CheckEnded, Learn, LookUp, MemoryStatus, OpenFailure},
    text,
    tree::{Picture, TakeOrigin, differences},
};
use gm_storage::records;
use gm_syntax::paths;
use gm_worktree::{Git, lines};

use crate::MemoryActor;

const OPEN_KEPT: usize = 4;
/// More files than this changed for other reasons too, and show no fix.
const MOST_FILES: usize = 12;
const LONGEST_PATCH: usize = 1200;
const FIXED_BY: &str = "It passed after this change:\n";

/// The lines that say what went wrong. Those that say where, or how long it took, differ from run to run.
fn telling_lines(excerpt: &str) -> Vec<&str> {
    let signs = ["error", "assert", "expect", "exception", "panic", "not ok", "undefined", "cannot"];
    let lines = || excerpt.lines().map(str::trim).filter(|line| !line.is_empty());
    let telling: Vec<_> = lines().filter(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign))).collect();
    if telling.is_empty() { lines().collect() } else { telling }
}

fn fingerprint(ended: &CheckEnded) -> String {
    let is_stable =
        |word: &&str| !word.contains('/') && !word.contains("rc-") && !word.contains(|it: char| it.is_ascii_digit());
    let shape = |line: &str| line.split_whitespace().filter(is_stable).collect::<Vec<_>>().join(" ");
    let shapes: BTreeSet<_> = telling_lines(&ended.excerpt).into_iter().map(shape).collect();
    Digest::of([&ended.name].into_iter().chain(&ended.failed_tests).chain(&shapes))[..16].to_owned()
}

impl MemoryActor {
    /// `None` if it shows no fix. Changing a test is none, and is never offered as one.
    fn patch(&self, failure: &OpenFailure, now: &Picture) -> Result<Option<String>> {
        let git = Git::new(&self.project.root);
        let mut then = (*git.files(failure.seen_on.base)?).clone();
        for (path, content) in &failure.seen_on.user_files {
            then.remove(path);
            then.extend(content.map(|content| (path.clone(), content)));
        }
        let changed: Vec<_> =
            differences(&then, &now.files).filter(|(path, ..)| !paths::is_prose(path)).take(MOST_FILES + 1).collect();
        let mut patch = String::new();
        for (path, before, _) in
            changed.iter().filter(|(path, ..)| !paths::is_test_side(path) && !path.starts_with(".gm/"))
        {
            let (before, after) = (git.text(*before)?, git.worktree_text(path).unwrap_or_default());
            let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
            for hunk in lines::hunks(&before, &after).into_iter().filter(|_| !after.contains('\0')) {
                patch += &format!("{path}:{}\n", hunk.place().start());
                patch.extend(hunk.before.map(|at| format!("- {}\n", text::clip(old[at as usize].trim(), 160))));
                patch.extend(hunk.after.map(|at| format!("+ {}\n", text::clip(new[at as usize].trim(), 160))));
            }
        }
        Ok((!patch.is_empty() && changed.len() <= MOST_FILES)
            .then(|| text::clip(&gm_secrets::redact(&patch), LONGEST_PATCH)))
    }
}

impl Handle<CheckEnded> for MemoryActor {
    fn handle(&self, ended: CheckEnded, call: &Call) -> Result<Option<String>> {
        let (store, key) = (&self.project.store, records::open_failures(&ended.name));
        let mut open = store.get(&key)?.unwrap_or_default();
        match ended.status {
            CheckStatus::Pass if !open.is_empty() => {
                for failure in &open {
                    let Some(patch) = self.patch(failure, &ended.picture)? else { continue };
                    let text = format!("{}\n{FIXED_BY}{patch}", failure.summary);
                    self.handle(Learn { key: format!("fix-{}", failure.fingerprint), kind: "fix", text }, call)?;
                }
                store.write(|writer| writer.remove(&key)).map(|()| None)
            }
            CheckStatus::Fail => {
                let (fingerprint, tests) = (fingerprint(&ended), text::some_of(&ended.failed_tests, 3));
                let said = text::clip(&telling_lines(&ended.excerpt).join(" | "), 300);
                let summary = format!(
                    "The check `{}` failed{}{tests}: {said}",
                    ended.name,
                    if tests.is_empty() { "" } else { " in " }
                );
                let known = self.handle(LookUp { key: format!("fix-{fingerprint}"), cites: true }, call)?;
                open.retain(|failure| failure.fingerprint != fingerprint);
                open.insert(0, OpenFailure { fingerprint, summary, seen_on: call.ask(TakeOrigin)? });
                open.truncate(OPEN_KEPT);
                store.write(|writer| writer.aging(gm_storage::aging::RECEIPTS, |writer| writer.put(&key, &open)))?;
                let fix = known.filter(|hit| hit.status != MemoryStatus::Invalid);
                Ok(fix.and_then(|hit| {
                    Some(format!(
                        "This failure was seen before ({}). {FIXED_BY}{}",
                        hit.key,
                        hit.text.split_once(FIXED_BY)?.1
                    ))
                }))
            }
            _ => Ok(None),
        }
    }
}
