//! `gm board` and `stats`.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Stdio,
};

use gm_testkit::{Repo, Response, Server};
use serde_json::{Value, json};

use crate::shop::*;

const HOSTILE: &str = "</script><img src=x onerror=\"document.title='taken'\">";

fn walked() -> Repo {
    let repo = shop();
    repo.begin().gm("prd-add", json!({"id": "odd", "subject": HOSTILE, "depends_on": ["fix"]})).ok();
    repo.finish().refused("gate_denied");
    repo
}

#[test]
fn the_live_page_answers_only_this_machines_browser() {
    let repo = walked();
    repo.cli(&["board", "--html", "price.sh"]).refused("invalid_args");
    let mut board = repo.command(&repo.binary).args(["board", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let said: Value =
        serde_json::from_str(&BufReader::new(board.stdout.take().unwrap()).lines().next().unwrap().unwrap()).unwrap();
    let (host, path) = said["url"].as_str().unwrap().strip_prefix("http://").unwrap().split_once('/').unwrap();
    let ask = |line: &str, headers: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(host).unwrap(), String::new());
        write!(stream, "{line} HTTP/1.1\r\n{headers}\r\nconnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).map(|_| answer).unwrap()
    };
    let (ours, state) = (format!("host: {host}"), format!("GET /{path}state"));
    let first = ask(&state, &ours);
    let known =
        format!("{ours}\r\nif-none-match: {}", first.lines().find_map(|line| line.strip_prefix("etag: ")).unwrap());
    let answers = [
        ask(&format!("GET /{path}"), &ours),
        ask(&state, &known),
        ask(&state, "host: shop.example"),
        ask(&state, &format!("{ours}\r\norigin: http://shop.example")),
        ask(&state, &format!("{ours}\r\norigin: null")),
        ask(&format!("POST /{path}state"), &ours),
        ask("GET /state", &ours),
    ];
    repo.cli(&["prd-claim", "fix"]).ok();
    let later = ask(&state, &known);
    board.kill().and_then(|()| board.wait()).unwrap();
    assert_eq!(answers.each_ref().map(|answer| &answer[9..12]), ["200", "304", "403", "403", "403", "405", "404"]);
    assert!(
        host.starts_with("127.0.0.1:") && !answers.concat().contains("access-control") && !answers[0].contains("<img")
    );
    assert!(
        first.contains("COMPLETE refused by")
            && first.contains("\"taken\":[\"PLAN\",\"BUILD\"]")
            && later.contains("row fix claimed")
    );
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_the_file_shows_the_walk_and_keeps_text_as_text() {
    let repo = walked();
    repo.cli(&["board", "--html", "../board.html"]).ok();
    let quiet = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    let as_root = if rustix::process::geteuid().is_root() { "--no-sandbox" } else { "" };
    let script = format!(
        "chromium --headless {quiet} {as_root} --user-data-dir=\"$HOME/chromium\" --dump-dom \"file://$HOME/../board.html\""
    );
    let page = repo.with_env("HOME", repo.beside("home")).sh(&script);
    let shown = page.split("<script").next().unwrap();
    for part in
        ["<title>BUILD", "&lt;img src=x", "after fix", "<path class=\"good\"", "prd-all-closed", "1 passed, 1 failed"]
    {
        assert!(shown.contains(part), "no {part} in {shown}");
    }
}

#[test]
fn stats_count_what_happened_and_leave_only_for_the_users_endpoint() {
    let endpoint = Server::start(|_| Response::status(204));
    let config = json!({"stats": {"endpoint": endpoint.url}, "checks": [{"name": "tests", "run": "sh test.sh"}]});
    let repo = shop_with(config.clone());
    repo.begin().finish().refused("gate_denied");
    repo.do_the_work().cli(&["check"]).ok();
    repo.completes();
    let stats = repo.cli(&["stats"]).ok();
    assert_eq!(["walks", "complete", "cache_hits"].map(|name| &stats[name]), [1, 1, 1]);
    assert!(stats["checks_run"].as_u64() >= Some(2) && stats["states"].as_array().unwrap().len() == 2);
    assert_eq!(stats["refusals"], json!([{"gate": "checks-pass", "count": 1}, {"gate": "prd-all-closed", "count": 1}]));
    repo.cli(&["stats-export"]).refused("invalid_config");
    assert!(endpoint.requests().is_empty());
    repo.configure_user(config).cli(&["stats-export"]).ok();
    assert!(matches!(&endpoint.requests()[..], [sent] if sent.contains("checks-pass") && !sent.contains("discount")));
}
