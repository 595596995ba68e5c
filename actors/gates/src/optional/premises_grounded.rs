use std::collections::{HashMap, HashSet};

use gm_actor::{Call, Handle};
use gm_anchors::Sources;
use gm_messages::{
    Code, Error, Result,
    cycle::{Footing, Ground, Grounded, Grounding, Premise, Reversibility, SetGrounding},
    digest::Digest,
    gate::{Basis, Finding, GateStatus},
    memory::{LookUp, MemoryStatus},
    text,
};
use gm_storage::Project;

use crate::{GatesActor, gate::Gate};

pub const GATE: Gate = Gate {
    name: "premises-grounded",
    basis: Basis::Proved,
    rationale: "Refuses when the plan has no grounding, or an irreversible step has no premise or one that is not sound: \
        the code that it cites has changed, or the memory that it cites is not `known`. For a reversible step that is only reported.",
    remedy: "Read the cited code again, correct the plan if need be, and record `ground {premises, steps}`.",
    predicate: |subject| match subject.walk.and_then(|walk| walk.cycle.grounding.as_ref()) {
        Some(grounding) => findings(grounding, subject.project, subject.call),
        None => Ok(vec![Finding::fail("the plan has no grounding")]),
    },
};

const MOST: usize = 100;

fn findings(grounding: &Grounding, project: &Project, call: &Call) -> Result<Vec<Finding>> {
    let (mut sources, mut doubts) = (Sources::new(project), HashMap::new());
    for (premise, footing) in &grounding.premises {
        let doubt = match footing {
            Footing::Code(anchor) => sources.follow(anchor).err(),
            Footing::Memory(hash) => match call.ask(LookUp { key: premise.reference.clone(), cites: false })? {
                None => Some(format!("{} was forgotten", premise.reference)),
                Some(hit) if Digest::of([&hit.text]) != *hash => Some(format!("{} was rewritten", hit.key)),
                Some(hit) => (hit.status != MemoryStatus::Known).then(|| format!("{} is {}", hit.key, hit.status)),
            },
        };
        doubts.extend(doubt.map(|doubt| (&premise.id, doubt)));
    }
    let mut findings = Vec::new();
    for step in &grounding.steps {
        let is_final = step.reversibility == Reversibility::Irreversible;
        let (status, which) =
            if is_final { (GateStatus::Fail, "irreversible step") } else { (GateStatus::Advisory, "step") };
        findings.extend(
            (is_final && step.premise_ids.is_empty())
                .then(|| Finding::fail(format!("the {which} `{}` has no premise", step.id))),
        );
        let unsound = step.premise_ids.iter().filter_map(|id| doubts.get_key_value(id));
        findings.extend(unsound.map(|(id, doubt)| {
            Finding::new(status, format!("the {which} `{}` rests on `{id}`, and {doubt}", step.id))
        }));
    }
    Ok(findings)
}

fn footing(premise: &Premise, sources: &mut Sources, call: &Call) -> Result<Footing> {
    let (footing, cited) = match call.ask(LookUp { key: premise.reference.clone(), cites: true })? {
        Some(hit) => (Footing::Memory(Digest::of([&hit.text])), hit.text),
        None => sources.cite(&premise.reference, call).map(|(anchor, text)| (Footing::Code(anchor), text))?,
    };
    let spaced = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    match premise.quote.as_deref().filter(|quote| !spaced(&cited).contains(&spaced(quote))) {
        Some(quote) => {
            let message = format!("{} does not say {:?}", premise.reference, text::clip(quote, 200));
            Err(Error::new(Code::EvidenceRefused, message, "Read it again, and quote it as it is."))
        }
        None => Ok(footing),
    }
}

impl Handle<Ground> for GatesActor {
    fn handle(&self, Ground { mut premises, mut steps }: Ground, call: &Call) -> Result<Grounded> {
        if steps.is_empty() || premises.is_empty() || steps.len().max(premises.len()) > MOST {
            return Err(Error::invalid(
                format!("a grounding has 1 to {MOST} premises and steps"),
                "List what you will do, and what it rests on.",
            ));
        }
        let clean = |field, words: &mut String| text::required(field, words).map(|it| *words = text::clip(&it, 1000));
        premises.iter_mut().try_for_each(|premise| clean("claim", &mut premise.claim))?;
        let ids: HashSet<_> = premises.iter().map(|premise| premise.id.clone()).collect();
        if ids.len() < premises.len() {
            return Err(Error::invalid("two premises have one id", "Give each its own."));
        }
        for step in &mut steps {
            clean("description", &mut step.description)?;
            if step.reversibility == Reversibility::Reversible
                && clean("rollback", step.rollback.get_or_insert_default()).is_err()
            {
                return Err(Error::invalid(
                    format!("the step `{}` is reversible, and does not say how", step.id),
                    "Give its `rollback`.",
                ));
            }
            if let Some(id) = step.premise_ids.iter().find(|id| !ids.contains(*id)) {
                return Err(Error::invalid(
                    format!("the step `{}` rests on `{id}`, which is no premise", step.id),
                    "Add it to `premises`.",
                ));
            }
        }
        let mut sources = Sources::new(&self.project);
        let placed = |premise: Premise| match footing(&premise, &mut sources, call) {
            Ok(footing) => Ok((Premise { quote: None, ..premise }, footing)),
            Err(error) => Err(Error { message: format!("the premise `{}`: {}", premise.id, error.message), ..error }),
        };
        let grounding = Grounding {
            phase: String::new(),
            premises: premises.into_iter().map(placed).collect::<Result<_>>()?,
            steps,
        };
        let reply = Grounded {
            premises: ids.len(),
            steps: grounding.steps.len(),
            findings: findings(&grounding, &self.project, call)?,
        };
        call.ask(SetGrounding(grounding)).map(|()| reply)
    }
}
