use gm_messages::{
    Result,
    gate::{Basis, Finding},
    rules::Finish,
};
use gm_worktree::share::{self, Uncommitted};

use crate::gate::{Gate, Subject};

pub const GATE: Gate = Gate {
    name: "worktree-clean",
    basis: Basis::Proved,
    rationale: "Refuses when the walk's changes are not committed, unless `finish` is `worktree`. \
        What the user had changed before the walk does not count.",
    remedy: "Commit these files, and only these, as `git_finalize {message}` does; delete or git-ignore any that should not be kept.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    if subject.pinned.rules.finish == Finish::Worktree {
        return Ok(Vec::new());
    }
    let mut findings = Vec::new();
    for path in &subject.diff.uncommitted {
        let (committed, now) = (subject.diff.head_files.get(path), subject.diff.picture.files.get(path));
        let finding = match share::uncommitted(subject.git, &subject.pinned.origin, subject.diff, path)? {
            Uncommitted::Nothing => continue,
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
    Ok(findings)
}
