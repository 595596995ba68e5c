//! The CI gate and verbs, against a stand-in for each forge on loopback.

use std::sync::{Arc, Mutex};

use gm_testkit::{Repo, Response, Server, eventually};
use serde_json::{Value, json};

use crate::{git::with_remote, shop::*};

const TOKEN: &str = "the-users-token";

fn run(id: u64, sha: &str, conclusion: &str) -> Value {
    let status = if conclusion.is_empty() { "in_progress" } else { "completed" };
    json!({"id": id, "workflow_id": id, "name": format!("ci{id}"), "path": format!(".github/workflows/ci{id}.yml"), "event": "push", "head_sha": sha, "run_number": 1, "status": status, "conclusion": conclusion})
}

/// A GitHub whose list of runs is whatever `runs` answers for the commit and the request.
fn github(runs: impl Fn(&str, &str) -> Response + Send + 'static) -> Server {
    Server::start(move |request| match request.split("head_sha=").nth(1) {
        Some(rest) => runs(&rest[..40], request),
        None => nothing_else(),
    })
}

fn nothing_else() -> Response {
    Response::json(&json!({"check_runs": [], "statuses": [], "workflows": []}))
}

fn listed(runs: Vec<Value>) -> Response {
    Response::json(&json!({"total_count": runs.len(), "workflow_runs": runs}))
}

/// A finished walk whose work is pushed, with one workflow for each trigger.
fn pushed(forge: &Server, provider: &str, triggers: &[&str]) -> Repo {
    let repo = shop_with(
        json!({"finish": "push", "ci": {"provider": provider, "repo": "acme/shop"}, "checks": [{"name": "tests", "run": "sh test.sh"}]}),
    );
    for (number, on) in (1..).zip(triggers) {
        repo.write(
            &if provider == "github" { format!(".github/workflows/ci{number}.yml") } else { ".gitlab-ci.yml".into() },
            &format!("on: {on}\n"),
        );
    }
    let name = provider.to_uppercase();
    let repo = with_remote(repo.commit().clone())
        .with_env(&format!("{name}_API_URL"), &forge.url)
        .with_env(&format!("{name}_TOKEN"), TOKEN);
    repo.begin().do_the_work().finish().denied_by(&["ci-validated-fresh"]).says("not pushed");
    repo.git("push -q origin HEAD:work");
    repo
}

fn gate_status(repo: &Repo) -> Value {
    repo.finish().refused("gate_denied").gate("ci-validated-fresh")["status"].clone()
}

#[test]
fn only_every_run_finished_green_is_a_pass() {
    let conclusions = Arc::new(Mutex::new(Vec::<&str>::new()));
    let shared = conclusions.clone();
    let forge = github(move |sha, _| {
        listed((1..).zip(shared.lock().unwrap().iter()).map(|(id, conclusion)| run(id, sha, conclusion)).collect())
    });
    let repo = pushed(&forge, "github", &["push", "push"]);
    let cases = [
        (vec![], "pending"),
        (vec!["success"], "pending"),
        (vec!["success", ""], "pending"),
        (vec!["success", "cancelled"], "fail"),
        (vec!["novel", "success"], "fail"),
    ];
    for (now, status) in cases {
        *conclusions.lock().unwrap() = now;
        repo.write(".gm/exec-spool/.ci-validated", &json!({"head_sha": repo.git("rev-parse HEAD")}).to_string());
        assert_eq!(gate_status(&repo), status);
    }
    let own_forge = github(|sha, _| listed(vec![run(1, sha, "success"), run(2, sha, "success")]));
    assert_eq!(gate_status(&repo.with_env("GITHUB_API_URL", &own_forge.url)), "fail", "the address is pinned");
    *conclusions.lock().unwrap() = vec!["success", "success"];
    repo.completes().says("2 runs finished green");
    assert!(
        repo.read(".gm/exec-spool/.ci-validated").contains("success")
            && !repo.git("status --short").contains("exec-spool")
    );
}

#[test]
fn a_partial_list_an_error_or_no_answer_is_never_a_pass() {
    let answers: [fn(&str) -> Response; 4] = [
        |sha| Response::json(&json!({"total_count": 2, "workflow_runs": [run(1, sha, "success")]})),
        |_| Response::status(500),
        |_| Response::json(&json!({"hello": "proxy"})),
        |_| Response::status(302).header("location", "http://127.0.0.1:0/"),
    ];
    for answer in answers {
        assert_eq!(gate_status(&pushed(&github(move |sha, _| answer(sha)), "github", &["push"])), "fail");
    }
}

#[test]
fn pages_are_followed_and_asked_for_conditionally() {
    let forge = github(|sha, request| match (request.contains("if-none-match: \"v1\""), request.contains("&page=2")) {
        (true, _) => Response::status(304),
        (_, true) => listed(vec![run(2, sha, "failure")]).header("etag", "\"v1\""),
        _ => listed(vec![run(1, sha, "success")])
            .header("etag", "\"v1\"")
            .header("link", &format!("</repos/acme/shop/actions/runs?head_sha={sha}&page=2>; rel=\"next\"")),
    });
    let repo = pushed(&forge, "github", &["push"]);
    (0..2).for_each(|_| assert_eq!(repo.cli(&["ci-status"]).ok()["failing_runs"], json!(["ci2 (failure)"])));
    assert_eq!(forge.requests().iter().filter(|request| request.contains("if-none-match")).count(), 2);
}

#[test]
fn a_rate_limit_is_obeyed_by_every_process() {
    let forge = github(|_, _| Response::status(403).header("retry-after", "600"));
    let repo = pushed(&forge, "github", &["push"]);
    (0..3).for_each(|_| assert_eq!(repo.cli(&["ci-status"]).says("rate limit")["run_status"], "unknown"));
    assert_eq!(forge.requests().len(), 1);
}

#[test]
fn triggers_say_whether_ci_applies() {
    let forge = github(|_, _| listed(Vec::new()));
    pushed(&forge, "github", &["{push: {paths: ['web/**']}}", "workflow_dispatch"]).completes().says("CI did not run");
    assert_eq!(gate_status(&pushed(&forge, "github", &["pull_request"])), "needs_person");
}

#[test]
fn a_server_watches_in_the_background_and_the_cli_can_wait() {
    for over_mcp in [true, false] {
        let asked = Mutex::new(0);
        let forge = github(move |sha, _| {
            *asked.lock().unwrap() += 1;
            listed(vec![run(1, sha, if *asked.lock().unwrap() > 1 { "success" } else { "" })])
        });
        let repo = pushed(&forge, "github", &["push"]);
        let mut server = repo.mcp();
        if over_mcp {
            server.gm("git_finalize", json!({})).ok().says("ci-status")
        } else {
            repo.cli(&["ci-status", "--wait"]).says("finished green")
        };
        eventually("the marker is written", || repo.root.join(".gm/exec-spool/.ci-validated").exists());
    }
}

#[test]
fn logs_are_filtered_and_the_token_stays_with_its_host() {
    let log = format!(
        "\u{feff}2027-01-02T07:00:00.1000000Z Preparing\n2027-01-02T07:00:00.2000000Z ##[group]Run make\n2027-01-02T07:00:00.3000000Z ##[endgroup]\n\
         2027-01-02T07:00:01.0000000Z \u{1b}[31mFAIL\u{1b}[0m total, with {TOKEN}\ncontinued\n2027-01-02T07:00:02.0000000Z ##[error]Exit code 2\n2027-01-02T07:00:02.5000000Z Post job cleanup.\n"
    );
    let storage = Server::start(move |_| Response { body: log.clone(), ..Response::status(200) });
    let location = format!("{}/signed", storage.url);
    let step = |number: u32, name: &str, conclusion: &str, second: u32| json!({"number": number, "name": name, "status": "completed", "conclusion": conclusion, "started_at": format!("2027-01-02T07:00:0{second}Z")});
    let steps = [step(1, "Set up", "success", 0), step(2, "Test", "failure", 0), step(3, "Clean up", "success", 2)];
    let forge = Server::start(move |request| match request.split("head_sha=").nth(1) {
        Some(rest) => listed(vec![run(1, &rest[..40], "failure")]),
        None if request.contains("/jobs?") => Response::json(
            &json!({"jobs": [{"id": 7, "name": "linux", "status": "completed", "conclusion": "failure", "steps": steps}]}),
        ),
        None if request.contains("/logs") => Response::status(302).header("location", &location),
        None => nothing_else(),
    });
    let repo = pushed(&forge, "github", &["push"]);
    assert_eq!(repo.cli(&["ci-status"])["failing_jobs"][0]["job_id"], 7);
    let found = repo.cli(&["ci-log", "--pattern", "fail", "--ignore-case"]).ok();
    assert_eq!(
        found["lines"],
        json!([{"n": 4, "job": "linux", "step": "Test", "at": "2027-01-02T07:00:01.0000000Z", "text": "FAIL total, with ****"}])
    );
    let cut = repo.cli(&["ci-log", "--step", "test", "--max-lines", "2"]).ok();
    assert_eq!(
        (&cut["lines"][0]["text"], &cut["matched_lines"], &cut["truncated_by"]),
        (&json!("continued"), &json!(4), &json!("max_lines"))
    );
    assert_eq!(repo.cli(&["ci-log", "--failed-only"]).says("Exit code 2")["failures"][0]["step"], "Test");
    repo.cli(&["ci-log", "--job", "mac"]).refused("not_found").says("linux");
    assert!(
        forge.requests().iter().all(|request| request.contains(TOKEN)) && !storage.requests().concat().contains(TOKEN)
    );
}

#[test]
fn a_remotes_host_gets_only_the_token_that_git_keeps_for_it() {
    let forge = github(|_, _| listed(Vec::new()));
    let repo = shop_with(json!({"ci": {"provider": "github"}}))
        .with_env("GITHUB_TOKEN", TOKEN)
        .with_env("GH_ENTERPRISE_TOKEN", TOKEN);
    repo.sh(&format!("git remote add origin {}/acme/shop.git; git config credential.helper '!echo username=u; echo password=for-this-host #'", forge.url));
    repo.cli(&["ci-status"]).ok();
    let requests = forge.requests().concat();
    assert!(
        requests.contains("GET /api/v3/repos/acme/shop/")
            && requests.contains("Bearer for-this-host")
            && !requests.contains(TOKEN),
        "{requests}"
    );
}

#[test]
fn gitlab() {
    let status = Arc::new(Mutex::new("running"));
    let shared = status.clone();
    let forge = Server::start(move |request| match request.split("/projects/acme%2Fshop/pipelines?sha=").nth(1) {
        Some(rest) if request.contains("&page=2") => {
            Response::json(&json!([{"id": 2, "sha": &rest[..40], "ref": "work", "status": *shared.lock().unwrap()}]))
        }
        Some(rest) => Response::json(&json!([{"id": 1, "sha": &rest[..40], "ref": "work", "status": "canceled"}]))
            .header("x-next-page", "2"),
        None if request.contains("/2/jobs") => Response::json(&json!([{"id": 9, "name": "unit", "status": "failed"}])),
        None if request.contains("/trace") => {
            Response { body: "section_start:1:step_script\r\u{1b}[0KRunning\nboom\n".into(), ..Response::status(200) }
        }
        None => Response::json(&json!([])),
    });
    let repo = pushed(&forge, "gitlab", &["any"]);
    assert_eq!(gate_status(&repo), "pending");
    *status.lock().unwrap() = "failed";
    assert_eq!(gate_status(&repo), "fail");
    assert_eq!(repo.cli(&["ci-log", "--pattern", "boom"])["lines"][0]["step"], "step_script");
    *status.lock().unwrap() = "success";
    repo.completes();
    assert!(forge.requests()[0].contains(&format!("authorization: Bearer {TOKEN}")));
}

#[test]
fn a_server_does_not_hold_a_dry_run_for_a_forge_that_hangs() {
    let (release, gate) = std::sync::mpsc::channel::<()>();
    let forge = github(move |sha, _| {
        gate.recv().ok();
        listed(vec![run(1, sha, "success")])
    });
    let repo = pushed(&forge, "github", &["push"]);
    let mut server = repo.mcp();
    server.gm("gates", json!({})).ok().says("the forge is slow to answer");
    drop(release);
    eventually("the answer", || server.gm("gates", json!({})).gate("ci-validated-fresh")["status"] == "pass");
}

#[test]
fn a_skipped_pipeline_is_no_run_and_one_on_merged_results_counts() {
    let (merge, head) = ("b".repeat(40), Arc::new(Mutex::new(String::new())));
    let has_request = Arc::new(Mutex::new(false));
    let shared = has_request.clone();
    let forge = Server::start(move |request| {
        let mut head = head.lock().unwrap();
        request.split("pipelines?sha=").nth(1).inspect(|rest| *head = rest[..40].to_owned());
        Response::json(&match () {
            () if request.contains("pipelines?sha=") => {
                json!([{"id": 1, "sha": *head, "ref": "work", "status": "skipped"}])
            }
            () if !*shared.lock().unwrap() || request.contains("/trigger_jobs") => return Response::status(404),
            () if request.contains("/merge_requests?") => json!([{"iid": 7, "sha": *head, "state": "opened"}]),
            () if request.contains("/merge_requests/7/") => {
                json!([{"id": 2, "sha": merge, "ref": "refs/merge-requests/7/merge", "status": "failed"}])
            }
            () if request.contains(&merge) => json!({"parent_ids": ["a".repeat(40), *head]}),
            () => json!([]),
        })
    });
    let repo = pushed(&forge, "gitlab", &["any"]);
    assert_eq!(gate_status(&repo), "pending");
    *has_request.lock().unwrap() = true;
    assert_eq!(gate_status(&repo), "fail");
}

#[test]
fn a_limit_that_shows_only_in_words_hides_no_check() {
    let forge = Server::start(|request| match request.split("head_sha=").nth(1) {
        Some(rest) => listed(vec![run(1, &rest[..40], "success")]),
        None => {
            Response { status: 403, ..Response::json(&json!({"message": "You have exceeded a secondary rate limit"})) }
        }
    });
    pushed(&forge, "github", &["push"]).finish().denied_by(&["ci-validated-fresh"]).says("rate limit");
}

#[test]
fn another_services_silence_and_a_forges_error_are_not_no_ci() {
    let status = Arc::new(Mutex::new(200));
    let shared = status.clone();
    let forge = github(move |_, _| Response { status: *shared.lock().unwrap(), ..listed(Vec::new()) });
    let repo = pushed(&forge, "github", &[]);
    for error in [500, 404, 401] {
        *status.lock().unwrap() = error;
        assert_eq!(repo.cli(&["ci-status"])["run_status"], "unknown");
    }
    *status.lock().unwrap() = 200;
    assert_eq!(repo.cli(&["ci-status"])["run_status"], "no_applicable_workflow");
    repo.write(".circleci/config.yml", "version: 2.1\n").commit().git("push -q origin HEAD:work");
    assert_eq!(gate_status(&repo), "pending");
}

#[test]
fn a_list_that_may_not_be_read_is_not_empty() {
    let github = Server::start(|request| match request.split("head_sha=").nth(1) {
        Some(rest) => listed(vec![run(1, &rest[..40], "success")]),
        None if request.contains("/check-runs") => Response::status(403),
        None => nothing_else(),
    });
    pushed(&github, "github", &["push"]).finish().denied_by(&["ci-validated-fresh"]).says("403");
    let gitlab = Server::start(|request| match request.split("pipelines?sha=").nth(1) {
        Some(rest) => Response::json(&json!([{"id": 1, "sha": &rest[..40], "ref": "work", "status": "success"}])),
        None => Response::status(404),
    });
    pushed(&gitlab, "gitlab", &["any"]).finish().denied_by(&["ci-validated-fresh"]).says("404");
}

#[test]
fn what_will_never_start_is_not_pending() {
    let fork = Server::start(|request| match request.contains("/actions/workflows") {
        true => {
            Response::json(&json!({"workflows": [{"path": ".github/workflows/ci1.yml", "state": "disabled_fork"}]}))
        }
        false if request.contains("head_sha=") => listed(Vec::new()),
        false => nothing_else(),
    });
    assert_eq!(gate_status(&pushed(&fork, "github", &["push"])), "needs_person");
    let silent = github(|_, _| listed(Vec::new()));
    let repo = pushed(&silent, "github", &["push"]);
    repo.git("commit -q --amend -m Work -m 'skip-checks: true' && git push -qf origin HEAD:work");
    assert_eq!(gate_status(&repo), "needs_person");
}

#[test]
fn a_run_that_another_workflow_started_says_nothing_of_the_commit() {
    let forge = github(|sha, _| {
        let mut unrelated = run(2, sha, "failure");
        unrelated["event"] = json!("workflow_run");
        listed(vec![run(1, sha, "success"), unrelated])
    });
    pushed(&forge, "github", &["push"]).completes();
}
