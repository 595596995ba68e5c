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

pub fn runs(forge: &Forge, sha: &str) -> Result<Vec<Run>> {
    let mut pipelines = forge.session.list(&format!("{}/pipelines?sha={sha}&per_page=100", project(forge)), None)?;
    pipelines.retain(|pipeline| pipeline["sha"] == sha && pipeline["source"] != "schedule");
    pipelines.sort_by_key(|pipeline| (text(&pipeline["ref"]), std::cmp::Reverse(pipeline["id"].as_u64())));
    pipelines.dedup_by_key(|pipeline| text(&pipeline["ref"]));
    // A child pipeline's failure does not always fail its parent.
    for parent in pipelines.clone() {
        let bridges =
            forge.session.list(&format!("{}/pipelines/{}/bridges?per_page=100", project(forge), parent["id"]), None);
        let bridges = bridges.or_else(|error| {
            if error.fields.get("http_status").is_some_and(|status| status == 404) {
                Ok(Vec::new())
            } else {
                Err(error)
            }
        })?;
        let children = bridges
            .iter()
            .filter(|bridge| bridge["allow_failure"] != true)
            .map(|bridge| &bridge["downstream_pipeline"]);
        pipelines.extend(children.filter(|child| child["sha"] == sha).cloned());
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
