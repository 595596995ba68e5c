//! The gates on a state's artifact.

use gm_messages::{
    cycle::Submission,
    gate::{Basis, Finding, GateStatus},
};

use crate::gate::{Gate, Subject};

fn open<'a>(subject: &Subject<'a>) -> Option<&'a Submission> {
    subject.walk?.cycle.open()
}

pub const ARTIFACT: Gate = Gate {
    name: "artifact-submitted",
    basis: Basis::Attested,
    rationale: "Refuses when the state has no artifact since the walk last entered it. `artifact` accepts none that lacks \
        a section of the state's template, or that has filler, the template itself or a copy in one.",
    remedy: "Submit `artifact {content}`; `instruction` has the template.",
    predicate: |subject| {
        let phase = subject.walk.map_or("this state", |walk| &walk.phase);
        Ok(Vec::from_iter(open(subject).is_none().then(|| Finding::fail(format!("{phase} has no artifact")))))
    },
};

pub const REFLECTION: Gate = Gate {
    name: "reflection-recorded",
    basis: Basis::Attested,
    rationale: "Refuses a move that no reflection on the state's artifact decided on. A reflection quotes the artifact's \
        gate id, and may go back to one state `policy.max_rewinds` times.",
    remedy: "Call `reflect {gate_id, decision, summary}` with the gate id that `artifact` gave; it makes the move.",
    predicate: |subject| {
        let message = match open(subject).map(|entry| (entry, entry.reflection.as_ref())) {
            None => "there is no artifact to reflect on".to_owned(),
            Some((entry, None)) => format!("{} has had no reflection", entry.gate_id),
            Some((_, Some(said))) if subject.to.is_none_or(|to| said.to.as_deref() == Some(to)) => {
                return Ok(Vec::new());
            }
            Some((entry, Some(said))) => {
                format!("the reflection on {} decided `{}`, not this move", entry.gate_id, said.decision)
            }
        };
        Ok(vec![Finding::fail(message)])
    },
};

pub const REVIEW: Gate = Gate {
    name: "adversarial-review-present",
    basis: Basis::Attested,
    rationale: "Refuses unless the latest artifact with a section `Adversarial Review` has two objections to the plan, an \
        answer to each, and a check for reframing.",
    remedy: "Submit the artifact again, with lines `Objection:`, `Answer:` and `Reframing:` under `## Adversarial Review`.",
    predicate: |subject| {
        let reviewed = subject
            .walk
            .and_then(|walk| walk.cycle.current().rev().find_map(|it| Some((it, it.review_faults.as_ref()?))));
        Ok(match reviewed {
            None => vec![Finding::fail("no artifact has an adversarial review")],
            Some((entry, faults)) => {
                faults.iter().map(|fault| Finding::new(GateStatus::Fail, format!("{}: {fault}", entry.file))).collect()
            }
        })
    },
};
