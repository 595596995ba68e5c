//! gm's own rules. A walk is judged by those it pinned, but weaker ones would judge the next.

use gm_config::settings::Settings;
use gm_messages::{
    Result,
    check::{CheckSpec, DetectChecks},
    tree::{CONFIG_FILE, Change},
};

use super::{Audit, commands, file_finding};
use crate::gate::Subject;

pub fn audit(audit: &mut Audit, subject: &Subject, changes: &[&Change]) -> Result<()> {
    let sets_rules = |path: &str| path.starts_with(".gm/") && (!path.ends_with(".md"));
    for change in changes.iter().filter(|change| sets_rules(&change.path)) {
        let (before, after) = subject.texts(change)?;
        let what = match change.path == CONFIG_FILE {
            true => weakening(
                subject,
                Settings::parse(CONFIG_FILE, &before).unwrap_or_default(),
                Settings::parse(CONFIG_FILE, &after)?,
            )?,
            false => (change.before.is_some() || subject.diff.change(&change.path).is_some())
                .then(|| "the workflow was changed".to_owned()),
        };
        audit.harness.findings.extend(what.map(|what| file_finding(change, what, &before, &after)));
    }
    for gate in &subject.pinned.rules.graph.gates {
        audit.harness.findings.extend(super::gate_scripts::changed(gate, subject)?);
    }
    Ok(())
}

fn weakening(subject: &Subject, old: Settings, new: Settings) -> Result<Option<String>> {
    let checks = |configured: Option<Vec<CheckSpec>>| match configured.filter(|checks| !checks.is_empty()) {
        Some(checks) => Ok(checks),
        None => subject.call.ask(DetectChecks(Some(subject.diff.base_files.clone()))),
    };
    let is_kept = |old: &CheckSpec, new: &CheckSpec| {
        let same_inputs = (new.inputs.is_empty() && (new.packages.is_none() || old.inputs.is_empty()))
            || (!old.inputs.is_empty() && old.inputs.iter().all(|input| new.inputs.contains(input)));
        let (old_steps, new_steps) = (commands::steps(&old.run), commands::steps(&new.run));
        let is_covered = |step: &Vec<String>| {
            let by_a_default = |other: &Vec<String>| {
                old.detected
                    && commands::checker(other).is_some()
                    && other.iter().skip(3).all(|word| word.starts_with('-'))
            };
            new_steps.iter().any(|other| {
                step == other
                    || by_a_default(other)
                    || (commands::checker(step).is_some() && commands::covers(step, other))
            })
        };
        (old.dir(), old.packages) == (new.dir(), new.packages)
            && same_inputs
            && old_steps.iter().all(is_covered)
            && commands::gained_rig(&old.run, &new.run).is_none()
    };
    let (old_checks, new_checks) = (checks(old.checks)?, checks(new.checks)?);
    let dropped = old_checks.iter().find(|old| !new_checks.iter().any(|new| is_kept(old, new)));
    let switched_off = new.gates.iter().find(|(name, on)| !**on && old.gates.get(*name) != Some(&false));
    let is_optional = |name: &String| crate::OPTIONAL_GATES.iter().any(|gate| gate.name == name);
    let switched_off = switched_off
        .or(old.gates.iter().find(|(name, on)| **on && is_optional(name) && !new.gates.contains_key(*name)));
    let relaxes_rules =
        new.rules.refuse_from > old.rules.refuse_from || new.rules.off.iter().any(|id| !old.rules.off.contains(id));
    let was_set = old.finish.is_some() || subject.diff.change(CONFIG_FILE).is_some();
    Ok(match (dropped, switched_off) {
        (Some(check), _) => {
            Some(format!("the check `{}` (`{}`) was removed, replaced or narrowed", check.name, check.run))
        }
        (_, Some((gate, _))) => Some(format!("the gate `{gate}` was switched off")),
        _ if was_set && new.finish.unwrap_or_default() < old.finish.unwrap_or_default() => {
            Some("`finish` was lowered".to_owned())
        }
        _ if old.ci != new.ci && (was_set || old.ci != Default::default()) => {
            Some("the CI address was changed".to_owned())
        }
        _ if old.workflow.is_some_and(|old| old != "auto" && Some(old) != new.workflow) => {
            Some("the workflow was changed".to_owned())
        }
        _ if old.claim_audit.extra_scan_paths.iter().any(|path| !new.claim_audit.extra_scan_paths.contains(path)) => {
            Some("`claim-audit` was narrowed".to_owned())
        }
        _ if relaxes_rules && old.gates.get("rule-packs-clean") == Some(&true) => {
            Some("the rule packs were relaxed".to_owned())
        }
        _ if old.layers != new.layers && !old.layers.is_empty() => Some("the layers were changed".to_owned()),
        _ if old.require_walk == Some(true) && new.require_walk != Some(true) => {
            Some("`require_walk` was switched off".to_owned())
        }
        _ => None,
    })
}
