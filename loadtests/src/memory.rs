//! How well `recall` finds a memory from a paraphrase, and how its time grows with the number of memories.

use std::collections::HashMap;

use gm_testkit::{Mcp, Repo};
use serde_json::json;

use crate::bench::{Bench, median, time};

const MEMORIES: &str = include_str!("../queries/memory/memories.txt");
const SETS: [(&str, &str); 2] = [
    ("everyday", include_str!("../queries/memory/everyday.tsv")),
    ("distant", include_str!("../queries/memory/distant.tsv")),
];

/// Every third query may be used for tuning. Each is the line of its memory, and its text.
fn queries(set: &str, for_tuning: bool) -> Vec<(usize, &str)> {
    let all =
        set.lines().map(|line| line.split_once('\t').map(|(line, query)| (line.parse().unwrap(), query)).unwrap());
    all.enumerate().filter(|(at, _)| (at % 3 == 0) == for_tuning).map(|(_, query)| query).collect()
}

/// Past the thousand, a memory is half of one and half of another. Ages are spread over a year.
fn filled(bench: &Bench, count: usize) -> (Repo, Mcp) {
    let (repo, mut random) =
        (bench.repo().with_env("GM_HOME", bench.peers.join("gm-home")), fastrand::Rng::with_seed(1));
    let (texts, now) =
        (MEMORIES.lines().collect::<Vec<_>>(), std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64);
    for line in 1..=count {
        let [one, other] = [(); 2].map(|()| random.choice(&texts).unwrap().split(' ').collect::<Vec<_>>());
        let mixed = [&one[..one.len() / 2], &other[other.len() / 2..]].concat().join(" ");
        let (text, then) = (texts.get(line - 1).copied().unwrap_or(&mixed), now - random.u64(..365 * 86_400_000));
        repo.write(
            &format!(".gm/memories/m{line}.md"),
            &format!("---\ncreated: {then}\nupdated: {then}\n---\n\n{text}\n"),
        );
    }
    while repo.cli(&["recall", "warm up"]).ok().to_string().contains("no vector yet") {}
    let server = repo.mcp();
    (repo, server)
}

/// The lines of the best five by plain BM25, over lower-case words.
fn by_bm25(query: &str) -> Vec<usize> {
    let words = |text: &str| {
        text.to_lowercase()
            .split(|it: char| !it.is_alphanumeric())
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect()
    };
    let texts: Vec<Vec<String>> = MEMORIES.lines().map(words).collect();
    let average = texts.iter().map(Vec::len).sum::<usize>() as f64 / texts.len() as f64;
    let mut scores = HashMap::<usize, f64>::new();
    for word in words(query) {
        let counts = (1..)
            .zip(&texts)
            .map(|(line, text)| (line, text.len() as f64, text.iter().filter(|it| **it == word).count() as f64));
        let having: Vec<_> = counts.filter(|(.., count)| *count > 0.0).collect();
        let rarity = ((texts.len() as f64 + 1.0) / (having.len() as f64 + 0.5)).ln();
        for (line, length, count) in having {
            *scores.entry(line).or_default() += rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / average));
        }
    }
    let mut best: Vec<_> = scores.into_iter().collect();
    best.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    best.into_iter().take(5).map(|(line, _)| line).collect()
}

pub fn run(bench: &mut Bench) {
    let mut small = filled(bench, 1000);
    for ((kind, set), for_tuning) in SETS.into_iter().flat_map(|set| [(set, true), (set, false)]) {
        let (queries, name) = (queries(set, for_tuning), if for_tuning { "tuning" } else { "held-out" });
        let share = |is_found: &mut dyn FnMut(usize, &str) -> bool| {
            queries.iter().filter(|(line, query)| is_found(*line, query)).count() as f64 / queries.len() as f64
        };
        let ours = share(&mut |line, query| {
            let reply = small.1.gm("recall", json!({"query": query, "limit": 5})).ok().says("hybrid");
            reply["hits"].as_array().unwrap().iter().any(|hit| hit["key"] == format!("m{line}"))
        });
        let plain = share(&mut |line, query| by_bm25(query).contains(&line));
        bench.above(
            &format!("recall@5, {} {name} {kind} queries", queries.len()),
            ours,
            &format!("plain BM25, {plain:.3}"),
            0.9,
        );
    }
    let mut sides = [small, filled(bench, 10_000)];
    for (way, over_mcp, rounds) in [("over MCP", true, 120), ("on the CLI", false, 21)] {
        let both = |(_, query): &(usize, &str)| {
            let body = json!({ "query": query });
            // The first call may record a use.
            sides.each_mut().map(|(repo, server)| {
                server.gm("recall", body.clone()).ok();
                time(|| if over_mcp { server.gm("recall", body.clone()) } else { repo.gm("recall", body.clone()) }.ok())
                    .0
            })
        };
        let times: Vec<_> = queries(SETS[0].1, false).iter().take(rounds).map(both).collect();
        let [few, many] = [0, 1].map(|side| median(times.iter().map(|pair| pair[side])));
        bench.within(&format!("`recall` of 10,000 {way}"), many, "of 1,000", few, 2.0);
    }
}
