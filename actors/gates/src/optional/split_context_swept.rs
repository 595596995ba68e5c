use gm_actor::{Call, Handle};
use gm_messages::{
    Error, Result,
    gate::{Basis, Finding},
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
    remedy: "Have an agent with fresh context read `git_diff {range: \"walk\"}`, deal with what it finds, and record `review {summary}`.",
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

impl Handle<Review> for GatesActor {
    fn handle(&self, Review { summary }: Review, call: &Call) -> Result<Reviewed> {
        let summary = gm_secrets::redact(&text::required("summary", &summary)?);
        self.with_walk(call, |subject, walk| {
            if subject.diff.changes.is_empty() {
                return Err(Error::invalid(
                    "the walk has changed nothing, so there is no diff to review",
                    "Review after the change.",
                ));
            }
            let review = Reviewed {
                diff: subject.diff.digest(),
                files: subject.diff.changes.len(),
                session: call.session.to_string(),
                independent: !walk.sessions.iter().any(|known| **known == *call.session),
                summary,
            };
            subject.record(|statements| statements.review = Some(review.clone())).map(|()| review)
        })
    }
}
