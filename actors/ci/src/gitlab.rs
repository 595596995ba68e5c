//! GitLab's REST API.

use gm_messages::{
    Result,
    ci::{Run, RunStatus},
};
use serde_json::Value;

use crate::{
    forge::{Forge, Job},
    github::text,
};

fn project(forge: &Forge) -> String {
    format!("projects/{}", forge.repo.replace('/', "%2F"))
}

/// A pipeline that waits for someone to press a button has not passed, and will not by waiting.
fn status(item: &Value) -> RunStatus {
    match item["status"].as_str().unwrap_or_default() {
        "success" | "skipped" => RunStatus::Success,
        "created"
        | "waiting_for_resource"
        | "preparing"
        | "pending"
        | "running"
        | "scheduled"
        | "canceling"
        | "waiting_for_callback" => RunStatus::Pending,
        _ => RunStatus::Failure,
    }
}

fn is_not_found(error: &gm_messages::Error) -> bool {
    error.fields.get("http_status").is_some_and(|status| status == 404)
}

/// A list that an older or more closed GitLab does not have is empty.
fn optional(forge: &Forge, path: &str, key: Option<&str>) -> Result<Vec<Value>> {
    match forge.session.list(&format!("{}/{path}", project(forge)), key) {
        Err(error) if is_not_found(&error) => Ok(Vec::new()),
        other => other,
    }
}

/// A merged-results pipeline runs on a commit of GitLab's own, which has ours as a parent.
fn on_merged_results(forge: &Forge, sha: &str) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for request in optional(forge, &format!("repository/commits/{sha}/merge_requests?per_page=100"), None)? {
        let is_current = request["sha"] == sha && request["state"] == "opened";
        let Some(number) = request["iid"].as_u64().filter(|_| is_current) else { continue };
        let pipelines = optional(forge, &format!("merge_requests/{number}/pipelines?per_page=100"), None)?;
        let Some(newest) = pipelines.into_iter().max_by_key(|it| it["id"].as_u64()).filter(|it| it["sha"] != sha)
        else {
            continue;
        };
        let Ok(merge) = text(&newest["sha"]).parse::<gm_messages::tree::Oid>() else { continue };
        let parents = optional(forge, &format!("repository/commits/{merge}"), Some("parent_ids"))?;
        found.extend(parents.iter().any(|parent| parent == sha).then_some(newest));
    }
    Ok(found)
}

pub fn runs(forge: &Forge, sha: &str) -> Result<Vec<Run>> {
    let mut pipelines = forge.session.list(&format!("{}/pipelines?sha={sha}&per_page=100", project(forge)), None)?;
    // `[skip ci]` leaves a skipped pipeline, which is no run.
    pipelines.retain(|it| it["sha"] == sha && it["source"] != "schedule" && it["status"] != "skipped");
    pipelines.extend(on_merged_results(forge, sha)?);
    pipelines.sort_by_key(|pipeline| (text(&pipeline["ref"]), std::cmp::Reverse(pipeline["id"].as_u64())));
    pipelines.dedup_by_key(|pipeline| text(&pipeline["ref"]));
    // A child pipeline's failure does not always fail its parent.
    for parent in pipelines.clone() {
        let list = |name: &str| {
            forge.session.list(&format!("{}/pipelines/{}/{name}?per_page=100", project(forge), parent["id"]), None)
        };
        // GitLab 19.2 gave this list its new name.
        let bridges =
            list("trigger_jobs").or_else(|error| if is_not_found(&error) { list("bridges") } else { Err(error) })?;
        let children = bridges
            .iter()
            .filter(|bridge| bridge["allow_failure"] != true)
            .map(|bridge| &bridge["downstream_pipeline"]);
        pipelines.extend(children.filter(|child| child["sha"] == parent["sha"]).cloned());
    }
    let run = |pipeline: &Value| Run {
        run_id: pipeline["id"].as_u64(),
        name: format!("pipeline {} on {}", pipeline["id"], text(&pipeline["ref"])),
        path: Some(".gitlab-ci.yml".to_owned()),
        status: status(pipeline),
        conclusion: text(&pipeline["status"]),
        url: pipeline["web_url"].as_str().map(str::to_owned),
    };
    Ok(pipelines.iter().map(run).collect())
}

pub fn jobs(forge: &Forge, pipeline: u64) -> Result<Vec<Job>> {
    let job = |job: &Value| Job {
        id: job["id"].as_u64().unwrap_or(0),
        name: text(&job["name"]),
        status: if job["allow_failure"] == true { RunStatus::Success } else { status(job) },
        url: job["web_url"].as_str().map(str::to_owned),
        steps: Vec::new(),
    };
    Ok(forge
        .session
        .list(&format!("{}/pipelines/{pipeline}/jobs?per_page=100", project(forge)), None)?
        .iter()
        .map(job)
        .collect())
}

pub fn log_path(forge: &Forge, job: u64) -> String {
    format!("{}/jobs/{job}/trace", project(forge))
}
