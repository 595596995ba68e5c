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

fn record(subject: &Subject, session: String, independent: bool, summary: &str) -> Result<Reviewed> {
    let (diff, files) = (subject.diff.digest(), subject.diff.changes.len());
    let review = Reviewed { diff, files, session, independent, summary: gm_secrets::redact(summary) };
    subject.record(|statements| statements.review = Some(review.clone())).map(|()| review)
}

impl Handle<Review> for GatesActor {
    fn handle(&self, Review { summary }: Review, call: &Call) -> Result<Reviewed> {
        let summary = text::required("summary", &summary)?;
        self.with_walk(call, |subject, walk| {
            require_changes(subject)?;
            let independent = !walk.sessions.iter().any(|known| **known == *call.session);
            record(subject, call.session.to_string(), independent, &summary)
        })
    }
}

impl Handle<RecordReview> for GatesActor {
    fn handle(&self, RecordReview { digest, by, summary }: RecordReview, call: &Call) -> Result<bool> {
        self.with_walk(call, |subject, _| {
            (subject.diff.digest() == digest)
                .then(|| record(subject, by, true, &summary))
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
