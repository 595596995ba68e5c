//! Which checks have to pass now: the pinned ones, and any that came since.

use gm_config::settings::Settings;
use gm_messages::{
    Result,
    check::{CheckSpec, Role},
    rules::Rules,
    tree::{CONFIG_FILE, Picture},
};
use gm_storage::Project;

use crate::detect;

pub const NO_CHECKS: &str = "No check is configured or detected. Add one to .gm/gm.config.json: \
    {\"checks\": [{\"name\": \"tests\", \"run\": \"<command>\"}]}.";

pub fn checks(project: &Project, rules: Option<&Rules>, picture: &Picture) -> Result<Vec<(CheckSpec, Role)>> {
    let configured = Settings::load(project)?.checks;
    let pinned = rules.map_or(&[][..], |rules| &rules.checks);
    // A project that had no tests may have gained some, whatever its config says.
    let wants_detection = configured.as_ref().is_none_or(Vec::is_empty) || pinned.iter().any(|spec| spec.detected);
    let detected = if wants_detection { detect::checks(&project.root, &picture.files) } else { Vec::new() };
    let current = configured.filter(|checks| !checks.is_empty()).unwrap_or_else(|| detected.clone());
    Ok(combine(pinned, &detected, current))
}

/// Someone who starts gm in a subfolder may expect the config there to hold.
pub fn unread_configs(picture: &Picture) -> Option<String> {
    let is_one = |path: &&String| {
        path.ends_with("/.gm/gm.config.json") && !detect::is_foreign(path.trim_end_matches(CONFIG_FILE))
    };
    let found = gm_messages::text::some_of(picture.files.keys().filter(is_one), 3);
    (!found.is_empty()).then(|| {
        format!("gm does not read {found}. Move those checks to {CONFIG_FILE} at the repository's top level, each with a `dir`.")
    })
}

fn combine(pinned: &[CheckSpec], detected: &[CheckSpec], current: Vec<CheckSpec>) -> Vec<(CheckSpec, Role)> {
    // A detected check follows the project's environment: a .venv may be made after the walk began.
    let refreshed =
        |spec: &CheckSpec| detected.iter().find(|now| spec.detected && now.name == spec.name).unwrap_or(spec).clone();
    let mut selected: Vec<_> = pinned.iter().map(|spec| (refreshed(spec), Role::Pinned)).collect();
    for spec in current {
        if let Some((same, _)) = selected
            .iter_mut()
            .find(|(known, _)| (&known.run, known.dir(), known.packages) == (&spec.run, spec.dir(), spec.packages))
        {
            same.timeout_ms = Some(same.timeout().max(spec.timeout()));
        } else {
            let replaces = pinned.iter().any(|known| known.name == spec.name);
            selected.push((spec, if replaces { Role::Replacement } else { Role::Added }));
        }
    }
    selected
}
