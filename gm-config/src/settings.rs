//! `gm.config.json`: the project's values over the user's.

use std::collections::{BTreeMap, HashSet};

use gm_messages::{Result, check::CheckSpec, rules::Finish, text, tree::CONFIG_FILE};
use gm_storage::{Project, disk, project};
use serde::Deserialize;
use serde_json::Value;

use crate::json;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub workflow: Option<String>,
    pub finish: Option<Finish>,
    /// Detected from manifests if `None`.
    pub checks: Option<Vec<CheckSpec>>,
    /// A proof gate set to `false` is off.
    pub gates: BTreeMap<String, bool>,
    pub ci: CiSettings,
    pub push_branches: Vec<String>,
    /// Sends a session that changed files without a walk to start one.
    pub require_walk: Option<bool>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct CiSettings {
    pub provider: Option<gm_messages::ci::Provider>,
    pub repo: Option<String>,
}

const KEYS: [&str; 7] = ["workflow", "finish", "checks", "gates", "ci", "push_branches", "require_walk"];
const CHECK_KEYS: [&str; 5] = ["name", "run", "dir", "inputs", "timeout_ms"];

impl Settings {
    pub fn load(project: &Project) -> Result<Self> {
        let own = disk::read_text(&project.resolve(CONFIG_FILE)?, json::LARGEST)?;
        Self::over_user(own.as_deref())
    }

    /// The settings of a project whose config file holds `source`.
    pub fn over_user(source: Option<&str>) -> Result<Self> {
        let own = source.map_or(Ok(Self::default()), |source| Self::parse(CONFIG_FILE, source))?;
        let user = Self::user()?;
        Ok(Self {
            workflow: own.workflow.or(user.workflow),
            // The user's is a ceiling, which no project can raise.
            finish: own.finish.into_iter().chain(user.finish).min(),
            checks: own.checks.or(user.checks),
            gates: own.gates,
            ci: own.ci,
            push_branches: [own.push_branches, user.push_branches].concat(),
            require_walk: own.require_walk.or(user.require_walk),
        })
    }

    pub fn user() -> Result<Self> {
        let Some(path) = project::home().map(|home| home.join("gm.config.json")) else { return Ok(Self::default()) };
        let source = disk::read_text(&path, json::LARGEST)?;
        source.map_or(Ok(Self::default()), |source| Self::parse(&path.to_string_lossy(), &source))
    }

    pub fn parse(file: &str, source: &str) -> Result<Self> {
        let mut value = json::parse(file, source)?;
        if value.is_null() {
            return Ok(Self::default());
        }
        // Other keys may be the original gm's, and are left alone.
        respell(file, &mut value, &KEYS, 0.93)?;
        for check in value.get_mut("checks").and_then(Value::as_array_mut).into_iter().flatten() {
            respell(file, check, &CHECK_KEYS, 0.0)?;
        }
        for key in ["workflow", "finish"] {
            if let Some(Value::String(word)) = value.get_mut(key) {
                *word = word.trim().to_lowercase();
            }
        }
        let settings: Self = json::decode(file, &value)?;
        let mut names = HashSet::new();
        for check in settings.checks.iter().flatten() {
            let fault = |fault: &str| json::invalid(file, format_args!("the check `{}` {fault}", check.name));
            if check.run.trim().is_empty() {
                return Err(fault("has an empty `run`"));
            }
            if !names.insert(&check.name) {
                return Err(fault("is named twice"));
            }
            input_globs(check).map_err(|cause| fault(&format!("has a bad `inputs` pattern: {cause}")))?;
        }
        Ok(settings)
    }
}

/// Matches the inputs of a check that names some. A folder stands for everything in it.
pub fn input_globs(check: &CheckSpec) -> Result<globset::GlobSet, globset::Error> {
    let mut globs = globset::GlobSet::builder();
    for pattern in &check.inputs {
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        globs.add(globset::Glob::new(pattern)?).add(globset::Glob::new(&format!("{pattern}/**"))?);
    }
    globs.build()
}

/// Accepts `known` keys in any letter case, and refuses other keys that are at least `likeness` like one: a
/// misspelt setting that was passed over would silently change the rules.
fn respell(file: &str, value: &mut Value, known: &[&str], likeness: f64) -> Result<()> {
    let Some(object) = value.as_object_mut() else { return Ok(()) };
    let letters = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
    for (key, value) in std::mem::take(object).into_iter().filter(|(key, _)| !key.starts_with(['_', '$'])) {
        let proper = known.iter().find(|known| letters(known) == letters(&key));
        if proper.is_none() && known.iter().any(|known| strsim::jaro_winkler(known, &key) >= likeness) {
            let near = text::suggest(&text::nearest(&key, known.iter().copied()));
            return Err(json::invalid(file, format_args!("unknown key `{key}`. {near}Known: {}", known.join(", "))));
        }
        object.insert(proper.map_or(key, |proper| (*proper).to_owned()), value);
    }
    Ok(())
}
