//! Waivers, starting afresh, and the report.

use gm_testkit::{Mcp, Repo};
use serde_json::{Value, json};

use crate::shop::*;

/// A walk whose only obstacle is a test that was changed.
fn needing_a_person() -> Repo {
    let repo = shop();
    repo.begin().swap("test.sh", "= 170", "-gt 169").do_the_work().finish().denied_by(&["tests-intact"]);
    repo
}

#[test]
fn an_agent_cannot_waive_or_start_afresh() {
    let repo = needing_a_person().with_env("CLAUDECODE", "1");
    repo.cli(&["waive", "--reason", "trust me"]).refused("needs_person");
    repo.cli(&["abort"]).refused("needs_person");
    assert!(repo.mcp().script("await gm.waive({reason: 'x'})").0.starts_with("unknown_verb"));
    repo.finish().denied_by(&["tests-intact"]);
}

#[test]
#[ignore = "needs util-linux's `script`"]
fn a_waiver_covers_that_finding_at_that_syntax_and_is_reported() {
    let repo = needing_a_person();
    repo.cli(&["walk-block", "The rule changed"]).ok();
    repo.with_env("GM", &repo.binary)
        .cli(&["bash", "echo yes | script -qec '\"$GM\" waive --reason x' /dev/null"])
        .says("an agent started this");
    assert!(at_a_terminal(&repo, "waive --reason agreed", "no").contains("+ if [ \"$(total 200 15)\" -gt 169"));
    repo.finish().denied_by(&["tests-intact"]);
    assert!(at_a_terminal(&repo, "waive --reason agreed", "yes").contains("Accepted 1 finding"));
    repo.swap("test.sh", "-gt 169", "-gt 0").commit().finish().denied_by(&["tests-intact"]);
    repo.swap("test.sh", "-gt 0", "-gt  169").commit().completes().says("A person accepted 1 finding");
    assert_eq!(repo.cli(&["report"]).ok()["waivers"][0]["reason"], "agreed");
}

#[test]
#[ignore = "needs util-linux's `script`"]
fn a_failure_from_before_is_accepted_once_for_the_repository_and_new_ones_still_block() {
    let tests = ". ./price.sh\necho 'not ok 1 - old'\nif [ -e broken ]; then echo 'not ok 2 - new'; echo '1 passed, 2 failed'; else echo 'ok 2 - new'; echo '2 passed, 1 failed'; fi\nexit 1\n";
    let repo = shop();
    repo.write("test.sh", tests)
        .commit()
        .begin()
        .do_the_work()
        .finish()
        .denied_by(&["checks-pass"])
        .says("as it did before");
    at_a_terminal(&repo, "waive --reason known", "yes");
    repo.completes();
    repo.git("worktree add -q ../second -b second HEAD^");
    let second = repo.at(repo.beside("second"));
    second.begin().write("broken", "").do_the_work().finish().denied_by(&["checks-pass"]);
    second.sh("rm broken");
    second.commit().completes();
}

#[test]
#[ignore = "needs util-linux's `script`"]
fn a_person_can_start_afresh() {
    let repo = needing_a_person();
    assert!(at_a_terminal(&repo, "abort", "yes").contains("The walk is ended"));
    repo.cli(&["instruction", "Another task"]).ok();
    assert_eq!(repo.cli(&["phase-status"])["base"], repo.git("rev-parse HEAD"));
}

const FINISH: &str = "return (await gm.transition({to: 'COMPLETE'})).outcome";

#[test]
fn the_host_asks_its_user_once() {
    for accept in [false, true] {
        let repo = needing_a_person();
        let mut server = Mcp::spawn(repo.command(&repo.binary).arg("mcp"));
        server.initialize_with(json!({"elicitation": {"form": {}}}));
        let id = server.start("tools/call", json!({"name": "gm_codemode", "arguments": {"code": FINISH}}));
        let question = server.receive().unwrap();
        assert!(question["method"] == "elicitation/create" && question.to_string().contains("-gt 169"), "{question}");
        server.send(json!({"id": question["id"], "result": {"action": "accept", "content": {"accept": accept, "reason": "agreed"}}}));
        assert_eq!(server.answer(id).unwrap()["isError"], !accept);
        assert!(server.script(FINISH).0.starts_with(if accept { "complete" } else { "gate_denied" }));
    }
}

#[test]
fn a_stateless_host_answers_in_its_next_request() {
    let repo = needing_a_person();
    let mut server = Mcp::spawn(repo.command(&repo.binary).arg("mcp"));
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}});
    let mut call = json!({"_meta": meta, "name": "gm_codemode", "arguments": {"code": "await gm.walk_block({reason: 'The rule changed'})"}});
    let asked = server.request("tools/call", call.clone());
    assert_eq!(asked["resultType"], "input_required");
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    call["inputResponses"] = json!({ key: {"action": "accept", "content": {"accept": true}} });
    call["requestState"] = json!("guessed");
    server.request("tools/call", call.clone());
    repo.finish().denied_by(&["tests-intact"]);
    call["requestState"] = asked["requestState"].clone();
    server.request("tools/call", call);
    repo.completes();
    assert_eq!(repo.cli(&["report"])["waivers"][0]["through"], "host prompt");
}

#[test]
fn the_report_says_what_was_proved_and_keeps_text_as_text() {
    let repo = shop();
    repo.begin().cli(&["prd-add", "Tell @everyone <img src=x>\n# loudly", "--id", "tell"]).ok();
    assert!(repo.cli(&["report"]).text("/text").starts_with("gm: NOT done"));
    repo.do_the_work().resolve("tell", &repo.cli(&["bash", "true"]).text("/receipt")).ok();
    repo.completes();
    let markdown = repo.cli(&["report", "--format", "markdown"]).text("/text");
    for expected in
        ["## gm: complete", "price.sh:2 (changed)", "2 passed", "CI did not run", "own choosing: tell", "&lt;img"]
    {
        assert!(markdown.contains(expected), "{markdown}");
    }
    assert!(!markdown.contains("@everyone") && !markdown.contains("\n# loudly"));
    assert_eq!(repo.cli(&["report", "--format", "json"])["text"], Value::Null);
}
