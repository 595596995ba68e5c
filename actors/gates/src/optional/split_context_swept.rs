use gm_actor::{Call, Handle};
use gm_messages::{
    Error, Result,
    gate::{Basis, Finding},
    hive::{Patch, RecordReview, WalkPatch},
    statement::{Review, Reviewed},
    text,
};

use crate::{
    GatesActor,
    gate::{Gate, Subject},
};

pub const GATE: Gate = Gate {
    name: "split-context-swept",
    basis: Basis::Attested,
    rationale: "Refuses when no review is on record for the walk's diff as it is now. Committing keeps a review; any edit ends it.",
    remedy: "Have an agent with fresh context read `git_diff {range: \"walk\"}`, deal with what it finds, and record `review {summary}`; or call `hive {review: true}`.",
    predicate: |subject| {
        if let Some(objection) = current_review(subject)?.and_then(|review| review.objection) {
            let message =
                format!("the models that reviewed this diff did not approve it: {}", text::clip(&objection, 300));
            return Ok(vec![Finding::needs_person(message).about([subject.diff.digest()])]);
        }
        let message = match subject.statements()?.review {
            _ if subject.diff.changes.is_empty() || current_review(subject)?.is_some() => return Ok(Vec::new()),
            Some(_) => "the diff has changed since its review",
            None => "the diff has not been reviewed",
        };
        Ok(vec![Finding::fail(message)])
    },
};

pub fn current_review(subject: &Subject) -> Result<Option<Reviewed>> {
    Ok(subject.statements()?.review.filter(|review| review.diff == subject.diff.digest()))
}

fn require_changes(subject: &Subject) -> Result<()> {
    let nothing =
        || Error::invalid("the walk has changed nothing, so there is no diff to review", "Review after the change.");
    subject.diff.changes.first().map(drop).ok_or_else(nothing)
}

fn record(subject: &Subject, session: String, independent: bool, summary: &str, approves: bool) -> Result<Reviewed> {
    let (diff, files) = (subject.diff.digest(), subject.diff.changes.len());
    let summary = gm_secrets::redact(summary);
    // Asking again, until someone agrees, takes no objection away.
    let objection = current_review(subject)?.and_then(|it| it.objection).or((!approves).then(|| summary.clone()));
    let review = Reviewed { diff, files, session, independent, summary, objection };
    subject.record(|statements| statements.review = Some(review.clone())).map(|()| review)
}

impl Handle<Review> for GatesActor {
    fn handle(&self, Review { summary }: Review, call: &Call) -> Result<Reviewed> {
        let summary = text::required("summary", &summary)?;
        self.with_walk(call, |subject, walk| {
            require_changes(subject)?;
            let independent = !walk.sessions.iter().any(|known| **known == *call.session);
            record(subject, call.session.to_string(), independent, &summary, true)
        })
    }
}

impl Handle<RecordReview> for GatesActor {
    fn handle(&self, RecordReview { digest, by, summary, approves }: RecordReview, call: &Call) -> Result<bool> {
        self.with_walk(call, |subject, _| {
            (subject.diff.digest() == digest)
                .then(|| record(subject, by, true, &summary, approves))
                .transpose()
                .map(|it| it.is_some())
        })
    }
}

impl Handle<WalkPatch> for GatesActor {
    fn handle(&self, _: WalkPatch, call: &Call) -> Result<Patch> {
        self.with_walk(call, |subject, walk| {
            require_changes(subject)?;
            let (mut text, written) = (String::new(), subject.added()?);
            for change in &subject.diff.changes {
                text += &format!("--- {}{}\n", change.path, if change.after.is_none() { " (deleted)" } else { "" });
                text += &match written.iter().any(|file| file.path == change.path) {
                    true => {
                        subject.texts(change).map(|(before, after)| gm_worktree::lines::unified(&before, &after))?
                    }
                    false => "(binary, generated or a lock file, and not shown)\n".to_owned(),
                };
            }
            Ok(Patch { digest: subject.diff.digest(), task: walk.prompt.clone(), text })
        })
    }
}
