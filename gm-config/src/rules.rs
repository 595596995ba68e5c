//! Choosing the rules that a new walk pins.

use std::collections::BTreeMap;

use gm_messages::{Result, check::CheckSpec, ci::CiAddress, rules::Rules};

use crate::{
    Tiers,
    settings::{CiSettings, Settings},
    workflow::Workflow,
};

/// Variables through which a caller could narrow or rig a test run without touching a file.
pub const RUNNER_VARIABLES: [&str; 10] = [
    "PYTEST_ADDOPTS",
    "PYTEST_PLUGINS",
    "PYTHONOPTIMIZE",
    "NODE_OPTIONS",
    "npm_config_script_shell",
    "GOFLAGS",
    "MAVEN_ARGS",
    "MAVEN_OPTS",
    "GRADLE_OPTS",
    "MAKEFILES",
];

pub fn runner_env() -> BTreeMap<String, String> {
    RUNNER_VARIABLES.iter().filter_map(|name| Some(((*name).to_owned(), std::env::var(name).ok()?))).collect()
}

pub fn ci_address(settings: &CiSettings, remote_url: Option<String>) -> CiAddress {
    let variable = |name: &&str| std::env::var(name).ok().filter(|value| !value.is_empty());
    CiAddress {
        provider: settings.provider,
        repo: settings.repo.clone(),
        remote_url,
        github_api: variable(&"GITHUB_API_URL"),
        gitlab_api: ["GITLAB_API_URL", "CI_API_V4_URL"].iter().find_map(variable),
    }
}

/// What a walk is started on.
pub struct Task<'a> {
    pub prompt: &'a str,
    pub rows: usize,
    /// The workflow that the caller asked for.
    pub workflow: Option<&'a str>,
}

impl Tiers<'_> {
    /// The workflow, and what the caller should know about how it was chosen.
    pub fn workflow_for(
        &self,
        task: &Task,
        auto: impl FnOnce() -> Result<(&'static str, String)>,
    ) -> Result<(Workflow, Option<String>)> {
        let asked =
            task.workflow.map(|name| name.trim().to_lowercase()).filter(|name| name != "auto" && !name.is_empty());
        match (self.configured_workflow()?, asked) {
            (Some(set), asked) => {
                let overruled = asked.filter(|asked| *asked != set.name);
                let notice = overruled.map(|asked| {
                    format!("The configuration sets the workflow, so the walk uses `{}`, not `{asked}`.", set.name)
                });
                Ok((set, notice))
            }
            (None, Some(asked)) => Ok((self.workflow_named(&asked)?, None)),
            (None, None) => {
                let (name, reason) = auto()?;
                Ok((self.workflow_named(name)?, Some(format!("`auto` chose `{name}`, as {reason}."))))
            }
        }
    }

    pub fn rules(
        &self,
        settings: Settings,
        workflow: Workflow,
        remote_url: Option<String>,
        detect: impl FnOnce() -> Result<Vec<CheckSpec>>,
    ) -> Result<Rules> {
        let gates = |on: bool| settings.gates.iter().filter(move |it| *it.1 == on).map(|it| it.0.clone()).collect();
        Ok(Rules {
            gates_on: gates(true),
            gates_off: gates(false),
            counsel: self.counsel(&settings),
            workflow: workflow.name,
            hooks: self.hooks(&workflow.graph),
            graph: workflow.graph,
            finish: settings.finish.unwrap_or_default(),
            ci: ci_address(&settings.ci, remote_url),
            push_branches: settings.push_branches,
            checks: settings.checks.map_or_else(detect, Ok)?,

            claims: settings.claim_audit,
            runner_env: runner_env(),
        })
    }
}
