//! The MCP server and its sandbox.

use gm_testkit::Mcp;
use serde_json::{Value, json};

use crate::shop::*;

#[test]
fn the_tool_description_alone_completes_a_walk() {
    let repo = shop();
    let mut server = repo.mcp();
    let tools = server.request("tools/list", json!({}));
    assert!(tools.to_string().len() < 2500, "{}", tools.to_string().len());
    assert_eq!(tools["tools"][1]["annotations"]["readOnlyHint"], true);
    let description =
        tools["tools"][0]["description"].as_str().unwrap().replace("<path>:<a line you changed>", "price.sh:2");
    let mut last = String::new();
    for line in description.lines().filter(|line| line.contains("await gm.")) {
        if line.starts_with("(edit") {
            repo.fix();
        }
        let (text, failed) =
            server.script(&line[if line.starts_with('(') { line.find("await").unwrap() } else { 0 }..]);
        assert!(!failed && text.len() < 3000, "{text}");
        last = text;
    }
    assert!(last.contains(r#""outcome":"complete""#), "{last}");
}

#[test]
fn the_stateless_era_needs_no_handshake() {
    let repo = shop();
    let mut server = Mcp::spawn(repo.command(&repo.binary).arg("mcp"));
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    assert!(
        server.request("server/discover", json!({"_meta": meta}))["supportedVersions"]
            .to_string()
            .contains("2026-07-28")
    );
    for (method, uri) in
        [("tools/list", None), ("prompts/list", None), ("resources/list", None), ("resources/read", Some("skill://gm"))]
    {
        let result = server.request(method, json!({"_meta": meta, "uri": uri}));
        assert!(
            result["ttlMs"].is_u64() && result["cacheScope"].is_string() && result["resultType"] == "complete",
            "{result}"
        );
    }
    let result = server.request(
        "tools/call",
        json!({"_meta": meta, "name": "gm_query", "arguments": {"code": "return 'hi'", "wait_for_previous": true}}),
    );
    assert_eq!((&result["content"][0]["text"], &result["structuredContent"]), (&json!("hi"), &Value::Null));
}

#[test]
fn skills_are_prompts_and_resources() {
    let repo = shop();
    let mut server = repo.begin().mcp();
    assert!(server.request("prompts/get", json!({"name": "gm"})).to_string().contains(TASK));
    let resources = server.request("resources/list", json!({}));
    for uri in ["skill://index", "skill://gm", "skill://gm/SKILL.md"] {
        assert!(resources.to_string().contains(uri));
        assert!(
            server.request("resources/read", json!({ "uri": uri }))["contents"][0]["text"]
                .as_str()
                .unwrap()
                .contains("gm")
        );
    }
    assert!(server.request("resources/read", json!({"uri": "skill://none"}))["code"].is_i64());
}

#[test]
fn a_refusal_throws_and_comes_first() {
    let repo = shop();
    let mut server = repo.begin().mcp();
    let (text, failed) = server
        .script("console.log('noise'); await gm.prd_add('More'); await gm.transition({to: 'COMPLETE'}); return 'done'");
    assert!(
        failed && text.starts_with("gate_denied") && text.contains("1 failed") && text.contains("did succeed: prd_add"),
        "{text}"
    );
    assert_eq!(
        server
            .script("try { await gm.transition('COMPLETE') } catch (e) { return e.error_code + e.reply.gates[0].name }")
            .0,
        "gate_deniedprd-all-closed"
    );
    assert!(
        server.script("gm.transition({to: 'COMPLETE'}); return 'done'").1,
        "a refusal that was not awaited is still reported"
    );
    assert!(server.script("await gm.prd_lst()").0.contains("prd-list"));
    assert!(
        server
            .script("return gm.describe('prd_add').input_schema.required[0] + gm.list().length")
            .0
            .starts_with("subject")
    );
}

#[test]
fn the_query_tool_changes_nothing() {
    let repo = shop();
    let mut server = repo.mcp();
    for verb in gm_messages::registry::VERBS.iter().filter(|verb| verb.access == gm_messages::registry::Access::Writes)
    {
        assert!(
            server.tool("gm_query", json!({"code": format!("await gm['{}']()", verb.name)})).0.starts_with("read_only")
        );
    }
    assert!(!server.tool("gm_query", json!({"code": "await gm.prd_list()"})).1);
}

#[test]
fn a_script_reaches_nothing_and_cannot_run_away() {
    let repo = shop();
    let mut server = repo.mcp();
    assert_eq!(
        server
            .script("return [typeof require, typeof process, typeof fetch, typeof std, typeof os, typeof host].join()")
            .0,
        ["undefined"; 6].join(",")
    );
    let cases = [
        ("await import('os')", "script_failed"),
        ("1;\nreturn oops", "script_failed: ReferenceError: oops is not defined (line 2)"),
        ("return (", "script_failed: SyntaxError"),
        ("await new Promise(() => {})", "script_failed"),
        ("const f = () => f() + 1; f()", "script_failed"),
        ("const all = []; for (;;) all.push(new Uint8Array(1 << 22))", "script_limit"),
        ("await gm.prd_list(); for (;;) try { for (;;); } catch {}", "script_limit"),
    ];
    for (code, verdict) in cases {
        let (text, failed) = server.script(code);
        assert!(failed && text.starts_with(verdict) && text.contains("next: "), "{code}: {text}");
    }
    server.gm("prd-list", json!({})).ok();
}

#[test]
fn slow_work_answers_pending_holds_nothing_up_and_never_runs_twice() {
    let repo = shop();
    let mut server = repo.mcp();
    let code =
        "return (await gm.bash('echo run >> ../runs; until [ -e ../go ]; do sleep 0.02; done; echo finished')).stdout";
    let pending: Value =
        serde_json::from_str(&server.tool("gm_codemode", json!({"code": code, "wait_ms": 50})).0).unwrap();
    assert_eq!(pending["status"], "pending");
    server.gm("prd-add", json!({"subject": "Meanwhile"})).ok();
    repo.sh("touch ../go");
    for _ in 0..2 {
        assert_eq!(server.tool("gm_codemode", json!({"resume": pending["id"]})).0, "finished\n");
    }
    assert_eq!(repo.runs(), 1);
}

#[test]
fn a_long_reply_is_cut_and_can_be_read_on() {
    let repo = shop();
    let mut server = repo.mcp();
    let (mut arguments, mut whole) = (json!({"code": "return 'é'.repeat(25000)"}), String::new());
    loop {
        let (text, _) = server.tool("gm_codemode", arguments);
        assert!(text.chars().count() <= 10_000);
        let Some((page, footer)) = text.split_once("\n[cut") else { break whole += &text };
        whole += page;
        arguments = serde_json::from_str(&footer[footer.find('{').unwrap()..footer.len() - 1]).unwrap();
    }
    assert_eq!(whole, "é".repeat(25_000));
}

#[test]
#[ignore = "needs Node and `npm ci`"]
fn the_official_client_walks_a_task_in_both_eras() {
    for era in ["legacy", "auto"] {
        let repo = shop();
        let client = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/clients/official.mjs");
        let output =
            repo.command("node").arg(client).arg(&repo.binary).args([era, "price.sh", BUG, FIX]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!(repo.cli(&["phase-status"])["outcome"], "complete");
    }
}
