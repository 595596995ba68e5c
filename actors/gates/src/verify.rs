//! `gm verify`: the check and diff gates on a range of commits, trusting nothing that is stored.

use std::sync::Arc;

use gm_actor::{Call, Handle};
use gm_config::Tiers;
use gm_messages::{
    Code, Error, Result,
    check::DetectChecks,
    gate::{Effort, Evaluate, GateStatus, GatesReply, Verify},
    graph::GateDef,
    rules::Pinned,
    text,
    tree::Origin,
};

use crate::{GatesActor, proof};

impl Handle<Verify> for GatesActor {
    fn handle(&self, request: Verify, call: &Call) -> Result<GatesReply> {
        let revision = self.git.resolve(&request.base)?;
        let unrelated = || {
            Error::new(
                Code::NotFound,
                format!("`{}` and HEAD share no history here", request.base),
                "Fetch the whole history: `git fetch --unshallow`.",
            )
        };
        let base = self.git.merge_base(revision, self.git.resolve("HEAD")?)?.ok_or_else(unrelated)?;
        let tiers = Tiers::as_of(&self.project, |path| {
            self.git.content_at(Some(revision), path)?.map(|content| self.git.text(Some(content))).transpose().map(Some)
        });
        let detect = || call.ask(DetectChecks(Some(self.git.files(Some(base))?)));
        let rules = tiers.rules(tiers.settings()?, tiers.workflow_named("quick")?, None, detect)?;
        let origin = Origin { base: Some(base), attributed: true, whole_range: true, ..Origin::default() };
        let names =
            proof::CHECK_AND_DIFF.iter().filter(|name| request.run_checks || **name != proof::checks_pass::GATE.name);
        let advised = crate::optional::advised::NAMES.iter().filter(|name| rules.gates_on.iter().any(|on| on == *name));
        let named = names.chain(advised).map(|name| GateDef::named(name)).collect();
        let verdict = call.ask(Evaluate {
            pinned: Arc::new(Pinned { origin, rules }),
            walk: None,
            to: None,
            plan: Vec::new(),
            named,
            finishing: false,
            waivers: Vec::new(),
            effort: if request.run_checks { Effort::Afresh } else { Effort::DryRun },
        })?;
        let (mut gates, mut notices) = (verdict.gates, [verdict.notices, tiers.troubles()].concat());
        notices.extend(
            (!request.run_checks).then(|| "No check was run; what only a run could settle is advisory.".to_owned()),
        );
        for gate in &mut gates {
            for finding in &mut gate.findings {
                let by_id = !finding.id.is_empty() && request.accept.contains(&finding.id);
                let is_judgement =
                    [proof::JUDGEMENTS, crate::optional::advised::NAMES].concat().contains(&gate.name.as_str());
                finding.status = match finding.status {
                    GateStatus::NeedsPerson if by_id || request.accept.contains(&gate.name) => GateStatus::Waived,
                    GateStatus::Fail if by_id && is_judgement => GateStatus::Waived,
                    GateStatus::Pending if !request.run_checks => GateStatus::Advisory,
                    status => status,
                };
            }
            gate.status = gate.findings.iter().map(|finding| finding.status).max().unwrap_or(GateStatus::Pass);
        }
        let refused: Vec<_> = gates.iter().filter(|gate| gate.status.blocks()).map(|gate| gate.name.clone()).collect();
        let reply = GatesReply { would_complete: refused.is_empty(), gates, notices };
        let hint = "Fix each finding. A maintainer can accept one that needs a person with `--accept ID`.";
        match refused.is_empty() {
            true => Ok(reply),
            false => Err(Error::new(Code::GateDenied, format!("refused by {}", text::some_of(refused, 12)), hint)
                .with_reply(reply)),
        }
    }
}
