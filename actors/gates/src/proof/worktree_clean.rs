use gm_messages::{
    Result,
    gate::{Basis, Finding},
    rules::Finish,
    text,
};
use gm_worktree::ownership::{Ownership, Uncommitted};

use crate::gate::{Gate, Subject};

pub const GATE: Gate = Gate {
    name: "worktree-clean",
    basis: Basis::Proved,
    rationale: "Refuses when the walk's changes are not committed, unless `finish` is `worktree`, and while a merge or the like is under way. \
        What the user had changed before the walk does not count.",
    remedy: "Commit these files, and only these, as `git_finalize {message}` does; delete or git-ignore any that should not be kept.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let unfinished =
        |operation| Finding::fail(format!("a `git {operation}` is under way; end it with `--continue` or `--abort`"));
    let mut findings = Vec::from_iter(subject.git.operation()?.map(unfinished));
    if subject.pinned.rules.finish == Finish::Worktree {
        return Ok(findings);
    }
    let mut ownership = Ownership::new(subject.git, &subject.pinned.origin, subject.diff, subject.plan);
    if let Some(walk) = subject.walk {
        ownership = ownership.among_sessions(subject.project, walk, &subject.call.session)?;
    }
    let mut anothers = Vec::new();
    for path in &subject.diff.uncommitted {
        let (committed, now) = (subject.diff.head_files.get(path), subject.diff.picture.files.get(path));
        let finding = match ownership.of(path)? {
            Uncommitted::Nothing => continue,
            Uncommitted::MaybeAnothers => {
                anothers.push(path);
                continue;
            }
            Uncommitted::Older => Finding::needs_person(
                "was there before the walk, under another name; put it back, or commit it by name in `paths` if it is the walk's",
            ),
            Uncommitted::Whole if committed.is_none() => Finding::fail("new, and not committed"),
            Uncommitted::Whole if now.is_none() => Finding::fail("deleted, and not committed"),
            Uncommitted::Whole => Finding::fail("changed, and not committed"),
            Uncommitted::Part(_) => {
                Finding::fail("changed, and not committed; it also holds edits of the user's, which may stay out")
            }
            Uncommitted::Entangled => Finding::needs_person(
                "the walk's edits are mixed with uncommitted ones of the user's; ask before committing it",
            ),
        };
        findings.push(finding.about([path]).at(path, None));
    }
    if !anothers.is_empty() {
        let names = text::some_of(anothers, 10);
        subject.notice(format!("Not committed, since no row cites them and another session is at work here: {names}."));
    }
    if !subject.diff.unignored.is_empty() {
        let names = text::some_of(&subject.diff.unignored, 10);
        subject.notice(format!(
            "Git no longer ignores these files of the user's, and the next `git add` may take them: {names}."
        ));
    }
    Ok(findings)
}
