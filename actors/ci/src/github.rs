//! GitHub's REST API.

use gm_messages::{
    Result,
    ci::{Run, RunStatus},
};
use serde_json::Value;

use crate::forge::{Forge, Job, Step};

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Statuses and conclusions are free text, so one that is not known has not passed.
fn status(item: &Value) -> (RunStatus, String) {
    match (text(&item["status"]), text(&item["conclusion"])) {
        (status, _) if status != "completed" => (RunStatus::Pending, status),
        (_, conclusion) if ["success", "neutral", "skipped"].contains(&conclusion.as_str()) => {
            (RunStatus::Success, conclusion)
        }
        (_, conclusion) => (RunStatus::Failure, conclusion),
    }
}

pub fn runs(forge: &Forge, sha: &str) -> Result<Vec<Run>> {
    let list =
        |path: &str, key: &str| forge.session.list(&format!("repos/{}/{path}per_page=100", forge.repo), Some(key));
    let mut listed = list(&format!("actions/runs?head_sha={sha}&"), "workflow_runs")?;
    // A schedule, a comment or another workflow also starts runs at the newest commit, and says nothing about it.
    listed.retain(|run| {
        run["head_sha"] == sha
            && !["schedule", "issue_comment", "issues", "dynamic", "workflow_run"]
                .iter()
                .any(|event| run["event"] == *event)
    });
    let workflow = |run: &Value| (run["workflow_id"].as_u64(), text(&run["path"]), text(&run["event"]));
    listed.sort_by_key(|run| {
        (workflow(run), std::cmp::Reverse([&run["run_number"], &run["run_attempt"], &run["id"]].map(Value::as_u64)))
    });
    listed.dedup_by_key(|run| workflow(run));
    let run = |item: &Value, run_id, name: &str, (status, conclusion), link: &str| Run {
        run_id,
        name: text(&item[name]),
        path: item["path"].as_str().and_then(|path| path.split('@').next()).map(str::to_owned),
        status,
        conclusion,
        url: item[link].as_str().map(str::to_owned),
    };
    let mut runs: Vec<_> =
        listed.iter().map(|item| run(item, item["id"].as_u64(), "name", status(item), "html_url")).collect();
    // Other services report through these two lists, so one that the token may not read leaves the verdict unknown.
    let checks = list(&format!("commits/{sha}/check-runs?filter=latest&"), "check_runs")?;
    let is_of_a_listed_run = |check: &&Value| check["app"]["slug"] == "github-actions";
    runs.extend(
        checks
            .iter()
            .filter(|check| !is_of_a_listed_run(check))
            .map(|check| run(check, None, "name", status(check), "html_url")),
    );
    for posted in list(&format!("commits/{sha}/status?"), "statuses")? {
        let state = text(&posted["state"]);
        let status = [("success", RunStatus::Success), ("pending", RunStatus::Pending)]
            .into_iter()
            .find(|(word, _)| *word == state)
            .map_or(RunStatus::Failure, |known| known.1);
        runs.push(run(&posted, None, "context", (status, state), "target_url"));
    }
    Ok(runs)
}

/// The paths of the workflows that start for nothing, as in a fork whose owner has not turned Actions on.
pub fn disabled_workflows(forge: &Forge) -> Result<Vec<String>> {
    let all = forge.session.list(&format!("repos/{}/actions/workflows?per_page=100", forge.repo), Some("workflows"))?;
    Ok(all.iter().filter(|it| text(&it["state"]).starts_with("disabled")).map(|it| text(&it["path"])).collect())
}

pub fn jobs(forge: &Forge, run: u64) -> Result<Vec<Job>> {
    let step = |step: &Value| Step {
        number: step["number"].as_u64().unwrap_or(0),
        name: text(&step["name"]),
        failed: status(step).0 == RunStatus::Failure,
        started: text(&step["started_at"]).chars().take(19).collect(),
    };
    let job = |job: &Value| Job {
        id: job["id"].as_u64().unwrap_or(0),
        name: text(&job["name"]),
        status: status(job).0,
        url: job["html_url"].as_str().map(str::to_owned),
        steps: job["steps"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|step| step["conclusion"] != "skipped")
            .map(step)
            .collect(),
    };
    let path = format!("repos/{}/actions/runs/{run}/jobs?filter=latest&per_page=100", forge.repo);
    Ok(forge.session.list(&path, Some("jobs"))?.iter().filter(|job| job["conclusion"] != "skipped").map(job).collect())
}

pub fn log_path(forge: &Forge, job: u64) -> String {
    format!("repos/{}/actions/jobs/{job}/logs", forge.repo)
}
