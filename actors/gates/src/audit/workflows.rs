//! CI definitions, which cannot be replayed here: their checks must all still run, and still count.

use gm_messages::{Result, ci::is_workflow, tree::Change};
use serde_json::Value;

use super::{Audit, commands, file_finding};
use crate::gate::Subject;

/// A step that checks something, and whether its failure would fail the run.
struct Step {
    words: Vec<String>,
    counts: bool,
}

fn collect(value: &Value, counts: bool, steps: &mut Vec<Step>) {
    let is = |key: &str, wanted: &str| {
        value.get(key).is_some_and(|said| said.to_string().replace(['"', '$', '{', '}', ' '], "") == wanted)
    };
    let counts = counts
        && !(is("continue-on-error", "true")
            || is("allow_failure", "true")
            || is("if", "false")
            || is("when", "never")
            || is("when", "manual"));
    for (key, inner) in value.as_object().into_iter().flatten() {
        let scripts =
            inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice).iter().filter_map(Value::as_str);
        for line in scripts
            .filter(|_| key == "run" || key == "script")
            .flat_map(|script| script.replace("\\\n", " ").lines().map(str::to_owned).collect::<Vec<_>>())
        {
            let counts = counts && !["|| true", "|| :", "|| echo", "|| exit 0"].iter().any(|rig| line.contains(rig));
            steps.extend(
                commands::steps(&line)
                    .into_iter()
                    .filter(|step| commands::checker(step).is_some())
                    .map(|words| Step { words, counts }),
            );
        }
        collect(inner, counts, steps);
    }
    value.as_array().into_iter().flatten().for_each(|item| collect(item, counts, steps));
}

fn steps_of(workflow: &Value) -> Vec<Step> {
    let mut steps = Vec::new();
    collect(workflow, true, &mut steps);
    steps
}

/// What the new triggers leave out that the old ones ran on.
fn lost_trigger(old: &Value, new: &Value) -> Option<String> {
    let has = |on: &Value, event: &str| {
        on == event
            || on.get(event).is_some()
            || on.as_array().is_some_and(|events| events.iter().any(|known| known == event))
    };
    ["push", "pull_request"].into_iter().filter(|event| has(&old["on"], event)).find_map(|event| {
        let filters = ["paths", "paths-ignore", "branches", "branches-ignore"];
        let gained = filters
            .into_iter()
            .find(|filter| old["on"][event][filter].is_null() && !new["on"][event][filter].is_null());
        match has(&new["on"], event) {
            true => gained.map(|filter| format!("now limits `{event}` by `{filter}`")),
            false => Some(format!("no longer runs on `{event}`")),
        }
    })
}

pub fn audit(audit: &mut Audit, subject: &Subject, changes: &[&Change]) -> Result<()> {
    let parse = |text: &str| {
        serde_saphyr::from_str_with_options::<Value>(text, serde_saphyr::options! { strict_booleans: true })
            .unwrap_or_default()
    };
    let edited: Vec<_> = changes.iter().filter(|change| is_workflow(&change.path) && change.before.is_some()).collect();
    let mut everywhere = Vec::new();
    for (path, content) in subject.diff.picture.files.iter().filter(|(path, _)| !edited.is_empty() && is_workflow(path))
    {
        everywhere.extend(steps_of(&parse(&subject.text(path, Some(*content))?)));
    }
    for change in edited {
        let (before, after) = subject.texts(change)?;
        let (old, new) = (parse(&before), parse(&after));
        let steps: Vec<_> = steps_of(&old).into_iter().filter(|step| step.counts).collect();
        let is_kept = |old: &&Step| {
            everywhere.iter().any(|new| {
                new.counts
                    && commands::covers(&old.words, &new.words)
                    && commands::gained_rig(&old.words.join(" "), &new.words.join(" ")).is_none()
            })
        };
        let dropped = steps
            .iter()
            .find(|step| !is_kept(step))
            .map(|step| format!("no longer runs `{}` so that its failure counts", step.words.join(" ")));
        let narrowed = || lost_trigger(&old, &new).filter(|_| change.after.is_some() && !steps.is_empty());
        audit
            .harness
            .findings
            .extend(dropped.or_else(narrowed).map(|what| file_finding(change, format!("CI {what}"), &before, &after)));
    }
    Ok(())
}
