//! Hive, against stand-ins for Anthropic's and OpenAI's APIs.

use std::{
    io::Read,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
};

use gm_testkit::{Repo, Response, Server};
use serde_json::{Value, json};

use crate::shop::*;

const KEY: &str = "not-a-real-key-4711";

fn reply(request: &str, text: &str, is_cut_off: bool) -> Response {
    Response::json(&if request.starts_with("POST /v1/messages ") {
        json!({"content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": text}],
            "stop_reason": if is_cut_off { "max_tokens" } else { "end_turn" }, "usage": {"input_tokens": 100, "output_tokens": 50}})
    } else {
        assert!(request.starts_with("POST /v1/chat/completions "), "{request}");
        json!({"choices": [{"message": {"content": text}, "finish_reason": if is_cut_off { "length" } else { "stop" }}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 50}})
    })
}

/// The Anthropic one contests the other's answer, and the merge leaves that out.
fn debater(request: &str) -> Response {
    let is_first = request.contains("/v1/messages");
    let text = match () {
        () if request.contains("APPROVE or REJECT") => {
            let advice = if request.contains("more=1") { "REJECT: it is unused" } else { "**Approve.**" };
            json!({"answer": advice, "agreement": [], "dissent": [], "recommendation": advice})
        }
        () if request.contains("Merge these") => {
            json!({"agreement": ["Use whole cents"], "dissent": [], "recommendation": "Round down"})
        }
        () if request.contains("Judge each") && is_first => {
            json!({"verdicts": [{"on": "Answer B.", "verdict": "CONTEST", "why": "It overcharges"}], "answer": "Down"})
        }
        () if request.contains("Judge each") => {
            json!({"verdicts": [{"on": "A", "verdict": "confirm"}], "answer": "Up, on reflection"})
        }
        () => json!({"answer": if is_first { "Down" } else { "Up" }, "confidence": 0.7}),
    };
    reply(request, &format!("Here it is {{:\n```json\n{text}\n```"), false)
}

fn model(api: &str, server: &str) -> Value {
    json!({"model": api, "api": api, "url": server, "key_env": "HIVE_KEY", "input_price": 10, "output_price": 20})
}

fn with_models(repo: Repo, models: &[Value]) -> Repo {
    repo.configure_user(json!({"hive": {"models": models, "answer_tokens": 500}})).with_env("HIVE_KEY", KEY)
}

#[test]
fn two_models_debate_and_their_dissent_is_kept() {
    let server = Server::start(debater);
    let repo = with_models(shop(), &[model("anthropic", &server.url), model("openai", &server.url)]);
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3oR6");
    let reply =
        repo.gm("hive", json!({"question": format!("How should prices round? {token}"), "paths": ["price.sh"]})).ok();
    assert_eq!(
        (&reply["recommendation"], &reply["dissent"]),
        (&json!("Round down"), &json!(["anthropic contests openai: It overcharges"]))
    );
    assert_eq!((&reply["answers"][1]["answer"], &reply["spent"]["tokens"]), (&json!("Up, on reflection"), &json!(750)));
    assert!((reply["spent"]["usd"].as_f64().unwrap() - 0.01).abs() < 1e-9);
    repo.gm("recall", json!({"query": "prices round", "kind": "decision"})).says("It overcharges");
    let sent = server.requests().concat();
    for part in [&format!("x-api-key: {KEY}"), &format!("Bearer {KEY}"), "anthropic-version: 2023-06-01", "total()"] {
        assert!(sent.contains(part), "{part}");
    }
    assert!(!sent.contains(&token));
}

#[test]
fn errors_limits_and_cut_off_replies_of_either_api() {
    let refusal = |status: u16, text: &str| Response {
        body: json!({"error": {"message": text}}).to_string(),
        ..Response::status(status)
    };
    type Fault = Box<dyn Fn(&str) -> Response + Send>;
    for api in ["anthropic", "openai"] {
        // Each fault, how many requests meet it, how many are made, and what is reported.
        let cases: [(Fault, usize, usize, Option<&str>); 11] = [
            (
                Box::new(move |_| refusal(400, "No response_format here")),
                usize::from(api == "openai"),
                1 + usize::from(api == "openai"),
                None,
            ),
            (Box::new(move |_| refusal(429, "Slow down").header("retry-after", "0")), 2, 3, None),
            (Box::new(move |_| refusal(529, "Overloaded").header("retry-after", "0")), 9, 4, Some("529: Overloaded")),
            (Box::new(move |_| refusal(429, "Tomorrow").header("retry-after", "9000")), 9, 1, Some("429: Tomorrow")),
            (Box::new(move |_| refusal(401, &format!("Bad key {}", &KEY[..12]))), 9, 1, Some("the key was refused")),
            (Box::new(move |_| refusal(400, &format!("Too long for {KEY}"))), 9, 1, Some("Too long for ****")),
            (Box::new(|_| Response::status(307).header("location", "/elsewhere")), 9, 1, Some("307")),
            (Box::new(|request| reply(request, "{\"answer\": \"Do", true)), 1, 2, None),
            (Box::new(|request| reply(request, "{\"answer\": \"Do", true)), 9, 2, Some("cut off at 1000 tokens")),
            (
                Box::new(|_| Response { body: "{\"conte".to_owned(), ..Response::status(200) }),
                9,
                1,
                Some("not whole JSON"),
            ),
            (Box::new(move |_| refusal(400, "Use max_completion_tokens")), 1, 2, None),
        ];
        let (healthy, repo) = (Server::start(|request| reply(request, "Plain words", false)), shop());
        for (fault, times, requests, reported) in cases {
            let count = AtomicUsize::new(0);
            let sick =
                Server::start(
                    move |request| if count.fetch_add(1, SeqCst) < times { fault(request) } else { debater(request) },
                );
            let repo =
                with_models(repo.clone(), &[json!({"model": "well", "url": healthy.url}), model(api, &sick.url)]);
            let reply = repo.gm("hive", json!({"question": "Up or down?", "rounds": 0})).ok();
            assert_eq!(
                sick.requests().iter().filter(|it| !it.contains("Merge these")).count(),
                requests,
                "{}",
                reply.0
            );
            assert_eq!(
                reply["answers"].as_array().unwrap().len(),
                if reported.is_some() { 1 } else { 2 },
                "{}",
                reply.0
            );
            assert!(!reply.says(reported.unwrap_or("Round down")).to_string().contains(&KEY[..12]));
        }
        assert!(!healthy.requests().concat().contains(KEY));
    }
}

#[test]
fn nothing_is_sent_past_a_cap_without_a_key_or_on_a_projects_word() {
    let server = Server::start(debater);
    let repo = shop_with(json!({"hive": {"models": [{"model": "m", "url": server.url}]}}));
    repo.cli(&["hive", "Why?"]).refused("invalid_config");
    let models = [model("openai", &server.url)];
    repo.configure_user(json!({"hive": {"models": models}}))
        .cli(&["hive", "Why?"])
        .refused("service_failed")
        .says("HIVE_KEY is not set");
    let repo = repo.with_env("HIVE_KEY", KEY);
    repo.cli(&["hive", "Why?", "--max-usd", "0.01"]).refused("cap_reached");
    repo.write(".gitignore", ".env\n")
        .write(".env", "a=1\n")
        .cli(&["hive", "Why?", "--paths", ".env"])
        .refused("not_found");
    repo.configure_user(json!({"hive": {"models": models, "per_call": {"usd": 0.01}}}))
        .cli(&["hive", "Why?", "--max-usd", "9"])
        .refused("cap_reached");
    assert!(server.requests().is_empty());
    repo.configure_user(json!({"hive": {"models": models, "answer_tokens": 100, "per_day": {"tokens": 800}}}));
    let answered = (0..5).take_while(|_| repo.cli(&["hive", "Why?"])["ok"] == true).count();
    assert_eq!((answered, server.requests().len()), (2, 2));
    repo.cli(&["hive", "Why?"]).refused("cap_reached").says("per_day");
}

#[test]
fn a_review_opens_its_gate_for_that_diff_only() {
    let server = Server::start(debater);
    let repo =
        with_models(guarded_by(shop(), json!(["split-context-swept"]), json!({})), &[model("openai", &server.url)]);
    repo.begin().cli(&["hive", "--review"]).refused("invalid_args");
    repo.fix().write("new.sh", "untracked=1\n");
    guarded_move(&repo).denied_by(&["split-context-swept"]);
    assert_eq!(repo.cli(&["hive", "--review"]).ok()["review_recorded"], true);
    assert!(server.requests()[0].contains("+untracked=1") && server.requests()[0].contains(FIX));
    guarded_move(&repo).ok();
    repo.cli(&["report"]).says("the word of Hive (openai)");
    guarded_move(repo.append("new.sh", "more=1\n")).denied_by(&["split-context-swept"]);
    repo.cli(&["hive", "--review"]).ok();
    repo.cli(&["review", "Looks fine to me"]).ok();
    guarded_move(&repo).denied_by(&["split-context-swept"]).says("it is unused");
}

#[test]
fn cancelling_closes_the_connection() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let repo = with_models(shop(), &[model("openai", &format!("http://{}", listener.local_addr().unwrap()))]);
    let mut server = repo.mcp();
    let id = server.start("tools/call", json!({"name": "gm_codemode", "arguments": {"code": "await gm.hive('Why?')"}}));
    let (mut connection, _) = listener.accept().unwrap();
    server.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    connection.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    connection.read_to_end(&mut Vec::new()).expect("the request was left open");
    server.gm("recall", json!({})).ok();
}

#[test]
fn reasoning_that_only_the_total_counts_is_spent_too() {
    let server = Server::start(|request| {
        let mut answer: Value = serde_json::from_str(&debater(request).body).unwrap();
        answer["usage"]["total_tokens"] = json!(4150);
        Response::json(&answer)
    });
    let repo = with_models(shop(), &[model("openai", &server.url), model("anthropic", &server.url)]);
    let reply = repo.gm("hive", json!({"question": "How should prices round?"})).ok();
    assert_eq!(reply["spent"]["tokens"], 5 * 4150);
}
