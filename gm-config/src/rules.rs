//! Choosing the rules that a new walk pins.

use std::collections::BTreeMap;

use gm_messages::{Result, check::CheckSpec, ci::CiAddress, graph::Graph, rules::Rules};
use gm_storage::{Project, disk};

use crate::{
    graph, json,
    settings::{CiSettings, Settings},
};

const GRAPH_FILE: &str = ".gm/instructions/fsm/graph.json";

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

/// Returns the rules, and what the caller should know about how they were chosen.
pub fn choose(
    project: &Project,
    settings: Settings,
    remote_url: Option<String>,
    asked: Option<&str>,
    detect: impl FnOnce() -> Result<Vec<CheckSpec>>,
) -> Result<(Rules, Vec<String>)> {
    let asked = asked.map(|name| name.trim().to_lowercase()).filter(|name| name != "auto");
    let (workflow, graph) = workflow(project, settings.workflow.as_deref(), asked.as_deref())?;
    let overruled = asked.filter(|asked| *asked != workflow);
    let notices =
        overruled.map(|asked| format!("This project sets its workflow, so the walk uses `{workflow}`, not `{asked}`."));
    let rules = Rules {
        workflow,
        graph,
        finish: settings.finish.unwrap_or_default(),
        ci: ci_address(&settings.ci, remote_url),
        push_branches: settings.push_branches,
        checks: settings.checks.map_or_else(detect, Ok)?,
        gates_off: settings.gates.into_iter().filter(|(_, on)| !on).map(|(name, _)| name).collect(),
        runner_env: runner_env(),
    };
    Ok((rules, notices.into_iter().collect()))
}

fn workflow(project: &Project, configured: Option<&str>, asked: Option<&str>) -> Result<(String, Graph)> {
    if let Some(source) = disk::read_text(&project.resolve(GRAPH_FILE)?, json::LARGEST)? {
        return Ok(("project".to_owned(), graph::parse(GRAPH_FILE, &source)?));
    }
    let name = configured.filter(|name| *name != "auto").or(asked).unwrap_or("quick");
    Ok((name.to_owned(), graph::builtin(name)?))
}
