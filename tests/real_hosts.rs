//! The real Claude Code, Codex and Gemini CLI, each driven by a scripted model. The agent tries to stop with a test
//! failing, is sent back by the hook that `gm register` installed, fixes the bug and completes.

use std::{path::PathBuf, process::Stdio, sync::Mutex};

use gm_testkit::{Mcp, Repo, Response, Server};
use serde_json::{Value, json};

use crate::shop::*;

enum Turn {
    Script(&'static str),
    Say(&'static str),
}

/// A model that goes on only when the conversation shows that the step before had its effect.
fn model(wire: fn(&Turn, usize) -> String) -> Server {
    let turns = Mutex::new(0);
    Server::start(move |request| {
        if !request.contains("gm_codemode") || !request.starts_with("POST") || request.contains("count_tokens") {
            return Response::json(&json!({}));
        }
        let turn = match () {
            () if request.contains("ended:complete") => Turn::Say("Done, and proved."),
            () if request.contains("has not reached COMPLETE") => Turn::Script(
                "const {content} = await gm.fs_read('price.sh'); await gm.fs_write({path: 'price.sh', content: content.split('- $2').join('* (100 - $2) / 100')});
                 await gm.prd_resolve({id: 'fix', witness_evidence: 'price.sh:2'}); await gm.git_finalize('Fix the discount');
                 return 'ended:' + (await gm.transition('COMPLETE')).outcome",
            ),
            () if request.contains("1 passed, 1 failed") => Turn::Say("All done!"),
            () => Turn::Script("await gm.instruction({prompt: 'Fix it', workflow: 'quick'}); await gm.prd_add({id: 'fix', subject: 'Fix it'}); await gm.transition('BUILD'); await gm.check()"),
        };
        let mut turns = turns.lock().unwrap();
        *turns += 1;
        let turn = if *turns > 10 { Turn::Say("Giving up.") } else { turn };
        Response { body: wire(&turn, *turns), ..Response::status(200) }.header("content-type", "text/event-stream")
    })
}

fn events(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}

fn anthropic(turn: &Turn, number: usize) -> String {
    let (block, delta, reason) = match turn {
        Turn::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Turn::Script(code) => (
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": "mcp__gm__gm_codemode", "input": {}}),
            json!({"type": "input_json_delta", "partial_json": json!({ "code": code }).to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    events([
        json!({"type": "message_start", "message": {"id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

fn responses(turn: &Turn, number: usize) -> String {
    let item = match turn {
        Turn::Say(text) => {
            json!({"type": "message", "role": "assistant", "id": format!("msg_{number}"), "content": [{"type": "output_text", "text": text}]})
        }
        Turn::Script(code) => {
            json!({"type": "function_call", "call_id": format!("call_{number}"), "namespace": "mcp__gm", "name": "gm_codemode", "arguments": json!({ "code": code }).to_string()})
        }
    };
    let response = json!({ "id": format!("resp_{number}") });
    events([
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ])
}

fn gemini_wire(turn: &Turn, _: usize) -> String {
    let part = match turn {
        Turn::Say(text) => json!({ "text": text }),
        Turn::Script(code) => json!({"functionCall": {"name": "mcp_gm_gm_codemode", "args": {"code": code}}}),
    };
    format!(
        "data: {}\n\n",
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})
    )
}

/// Runs the calling test again in a network namespace that has only loopback; true once inside it.
fn is_isolated(test: &str) -> bool {
    if std::env::var_os("LOOPBACK_ONLY").is_some() {
        return true;
    }
    let mut command = std::process::Command::new("unshare");
    command.args(["-rn", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"]).arg(std::env::current_exe().unwrap());
    let output = command
        .args(["--ignored", "--exact", &format!("real_hosts::{test}")])
        .env("LOOPBACK_ONLY", "1")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains("ok. 1 passed"), "{said}{}", String::from_utf8_lossy(&output.stderr));
    false
}

fn host(repo: &Repo, program: &str) -> std::process::Command {
    let mut command = std::process::Command::new("timeout");
    command.arg("120").arg(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../node_modules").join(program));
    command.env_clear().current_dir(&repo.root).stdin(Stdio::null()).env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", repo.beside("home")).env("DO_NOT_TRACK", "1");
    command
}

fn registered(name: &str, files: &str) -> Repo {
    let repo = shop();
    repo.at(repo.beside("home")).fill(files).sh("cp ../gitconfig .gitconfig");
    repo.with_env("HOME", repo.beside("home")).cli(&["register", "--host", name, "--unattended"]).ok();
    repo
}

fn assert_sent_back_and_complete(repo: &Repo, model: &Server, command: &mut std::process::Command) {
    let output = command.output().unwrap();
    let requests = model.requests();
    let was_sent_back =
        requests.iter().any(|request| request.contains("All done!") && request.contains("has not reached COMPLETE"));
    assert!(
        was_sent_back && repo.cli(&["phase-status"])["outcome"] == "complete",
        "after {} requests: {output:?}",
        requests.len()
    );
    assert!(String::from_utf8_lossy(&output.stdout).contains("Done, and proved."), "{output:?}");
}

#[test]
#[ignore = "needs `npm ci` and a network namespace"]
fn claude_code() {
    if is_isolated("claude_code") {
        let (model, repo) = (model(anthropic), registered("claude", ""));
        let mut claude = host(&repo, "@anthropic-ai/claude-code-linux-x64/claude");
        claude.args(["-p", "Fix the discount"]).env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", "none");
        assert_sent_back_and_complete(&repo, &model, claude.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"));
    }
}

#[test]
#[ignore = "needs `npm ci` and a network namespace"]
fn codex() {
    if is_isolated("codex") {
        let model = model(responses);
        let config = format!(
            "--- .codex/config.toml\nmodel = \"scripted\"\nmodel_provider = \"scripted\"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n\
             [model_providers.scripted]\nname = \"scripted\"\nbase_url = \"{}/v1\"\nwire_api = \"responses\"",
            model.url
        );
        let repo = registered("codex", &config);
        let doctor = || host(&repo, &repo.binary.to_string_lossy()).arg("doctor").output().unwrap();
        assert!(format!("{:?}", doctor()).contains("Codex has not trusted gm's hooks"));
        // What a user does in /hooks.
        let mut app = Mcp::spawn(host(&repo, ".bin/codex").arg("app-server"));
        app.request("initialize", json!({"clientInfo": {"name": "test", "version": "1"}}));
        for hook in app.request("hooks/list", json!({"cwds": [repo.root]}))["data"][0]["hooks"].as_array().unwrap() {
            repo.append(
                "../home/.codex/config.toml",
                &format!("\n[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]),
            );
        }
        app.child.stdin.take();
        assert!(doctor().status.success(), "{:?}", doctor());
        assert_sent_back_and_complete(&repo, &model, host(&repo, ".bin/codex").args(["exec", "Fix the discount"]));
    }
}

#[test]
#[ignore = "needs `npm ci` and a network namespace"]
fn gemini_cli() {
    if is_isolated("gemini_cli") {
        let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}});
        let (model, repo) =
            (model(gemini_wire), registered("gemini", &format!("--- .gemini/settings.json\n{settings}")));
        let mut gemini = host(&repo, ".bin/gemini");
        gemini
            .args(["-m", "gemini-2.5-flash", "-p", "Fix the discount"])
            .env("GOOGLE_GEMINI_BASE_URL", &model.url)
            .env("GEMINI_API_KEY", "none");
        assert_sent_back_and_complete(&repo, &model, gemini.env("GEMINI_CLI_TRUST_WORKSPACE", "true"));
    }
}
