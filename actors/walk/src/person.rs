//! A person's decisions: accepting findings, and starting afresh.

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    gate::GateStatus,
    journal::Event,
    person::{Discard, Question, Questions, Waive, Waiver},
    text,
    walk::{Outcome, Status, Walk},
};
use gm_storage::records;

use crate::{WalkActor, moves::set_outcome};

impl WalkActor {
    pub(crate) fn waivers(&self, walk: &Walk) -> Result<Vec<Waiver>> {
        let mut waivers = self.project.store.read()?.all(&records::waiver(&walk.lineage, ""))?;
        waivers.extend(self.project.shared_store().read()?.all(&records::waiver("", ""))?);
        Ok(waivers)
    }
}

impl Handle<Questions> for WalkActor {
    fn handle(&self, Questions(only): Questions, call: &Call) -> Result<Vec<Question>> {
        let gates = self.dry_run(call)?.gates;
        let rules = call.ask(gm_messages::check::CurrentRules)?;
        let runs_code = |name: &str| rules.as_ref().is_some_and(|pinned| pinned.rules.graph.gate(name).runs_code());
        if let Some(name) = only.as_ref().filter(|name| !gates.iter().any(|gate| gate.name == **name)) {
            let near = text::nearest(name, gates.iter().map(|gate| gate.name.as_str()));
            return Err(Error::new(
                Code::NotFound,
                format!("there is no gate `{name}`"),
                format!("{}`gm gates` lists them.", text::suggest(&near)),
            ));
        }
        let mut questions = Vec::new();
        for gate in gates.into_iter().filter(|gate| only.as_ref().is_none_or(|name| gate.name == *name)) {
            // A check that has not run has shown nothing that could be accepted; CI that never answers has,
            // and so has a hook, whose refusals a dry run cannot repeat.
            let is_offered = |status| match status {
                GateStatus::NeedsPerson => true,
                GateStatus::Fail => only.is_some(),
                GateStatus::Pending => only.is_some() && (gate.name.starts_with("ci-") || runs_code(&gate.name)),
                _ => false,
            };
            let offered = gate.findings.iter().filter(|finding| is_offered(finding.status) && !finding.id.is_empty());
            questions.extend(offered.map(|finding| Question { gate: gate.name.clone(), finding: finding.clone() }));
        }
        Ok(questions)
    }
}

impl Handle<Waive> for WalkActor {
    fn handle(&self, Waive { questions, reason, through }: Waive, call: &Call) -> Result<Status> {
        let reason = text::required("reason", &reason)?;
        let walk = self.desk(&[], call)?.require_live()?.clone();
        let waiver = |Question { gate, finding }: &Question| Waiver {
            gate: gate.clone(),
            finding: finding.id.clone(),
            message: finding.to_string().lines().next().unwrap_or_default().to_owned(),
            reason: reason.clone(),
            through: through.to_owned(),
            at: gm_storage::now(),
        };
        for (store, scope, lasting) in
            [(&self.project.store, walk.lineage.as_str(), false), (self.project.shared_store(), "", true)]
        {
            let mut own = questions.iter().filter(|question| question.finding.lasting == lasting).map(waiver);
            store.write(|writer| {
                own.try_for_each(|waiver| {
                    writer.put(&records::waiver(scope, &format!("{}/{}", waiver.gate, waiver.finding)), &waiver)
                })
            })?;
        }
        self.edit(&[], call, |edit| {
            let walk = edit.live()?;
            let mut events: Vec<_> = questions
                .iter()
                .map(|question| Event::Waived { walk: walk.id.clone(), waiver: waiver(question) })
                .collect();
            events.extend((walk.outcome == Outcome::Blocked).then(|| set_outcome(walk, Outcome::Open, None)));
            edit.events.extend(events);
            Ok(())
        })?;
        self.status(call)
    }
}

impl Handle<Discard> for WalkActor {
    fn handle(&self, _: Discard, call: &Call) -> Result<String> {
        let task = self.edit(&[], call, |edit| {
            let unfinished =
                edit.desk.here().filter(|walk| walk.outcome != Outcome::Complete).or_else(|| edit.desk.parked().last());
            let mut walk = unfinished
                .ok_or_else(|| Error::new(Code::NoWalk, "there is no unfinished walk", "Nothing needs to be done."))?
                .clone();
            edit.events.push(set_outcome(&mut walk, Outcome::Aborted, Some("a person ended it".to_owned())));
            walk.discarded = true;
            Ok(edit.walk.insert(walk).prompt.clone())
        })?;
        self.restart_sessions(call).map(|()| task)
    }
}
