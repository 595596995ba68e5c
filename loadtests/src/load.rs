//! 64 agents over 8 servers on the Linux tree: calm, then with everything slow going on at once, then calm again.

mod agent;

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use gm_testkit::{GitServer, Repo, Response, Server, SharedMcp};
use serde_json::json;

use self::agent::Agent;
use crate::bench::Bench;

const SERVERS: usize = 8;
const AGENTS: usize = 64;
/// Seconds of each stage: warming up, calm, troubled, and calm again.
const STAGES: [u64; 4] = [20, 100, 300, 180];
const CALM: usize = 1;
const TROUBLED: usize = 2;

/// For each call: the stage in which it began, its verb, and its milliseconds.
type Times = Mutex<Vec<(usize, &'static str, f64)>>;

fn configure(repo: &Repo, embeds: bool) {
    // It keeps one of the cores busy.
    let long = "timeout 100 sh -c 'while :; do :; done'; echo '1 passed, 0 failed'";
    let config = json!({"checks": [{"name": "long", "run": long}], "ci": {"provider": "github", "repo": "acme/linux"}});
    repo.write(".gm/gm.config.json", &config.to_string());
    let user = repo.at(repo.beside("home/.gm"));
    user.write("next.json", &json!({"embed": {"enabled": embeds}}).to_string()).sh("mv next.json gm.config.json");
}

/// What the servers have allocated, in MB. Pages of the index are left out, which the system drops as it needs to.
fn memory(servers: &[SharedMcp]) -> f64 {
    let of = |server: &SharedMcp| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid)).unwrap();
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse::<f64>().ok())
    };
    (servers.iter().filter_map(of).sum::<f64>() / 1024.0).round()
}

pub fn run(bench: &mut Bench) {
    let (remote, hangs) = (GitServer::start(bench.repo()), Arc::new(AtomicBool::new(false)));
    let is_hanging = hangs.clone();
    let forge = Server::start(move |_| {
        while is_hanging.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(100));
        }
        Response::json(&json!({"total_count": 0, "workflow_runs": []}))
    });
    let linux = bench.clone_of(&bench.peers.join("linux-source-6.1")).with_env("GITHUB_API_URL", &forge.url);
    configure(&linux, false);
    std::os::unix::fs::symlink(bench.peers.join("gm-home/models"), linux.beside("home/.gm/models")).unwrap();
    linux.name_users_source(json!({ "repo": remote.url })).cli(&["config-sync-now"]).ok();
    linux.write(".github/workflows/ci.yml", "on: push\n").sh("git add -f .gm .github; git commit -qm Set-up");
    linux.gm("instruction", json!({"prompt": "Study the kernel", "workflow": "quick"})).ok();
    // The walk's own commit is on a remote branch, so `gates` asks the forge.
    linux
        .append("README", "\n")
        .sh("git commit -qam Work; git update-ref -m 'update by push' refs/remotes/origin/work HEAD");
    linux.cli(&["codeinsight_index"]).ok();

    let servers: Vec<_> = (0..SERVERS).map(|_| SharedMcp::new(linux.mcp())).collect();
    let (stage, times) = (Mutex::new(0), Times::default());
    let now = || *stage.lock().unwrap();
    let mut samples = Vec::new();
    let agents = std::thread::scope(|scope| {
        let (servers, times, now) = (&servers, &times, &now);
        let work = |number: usize| {
            scope.spawn(move || {
                let mut agent = Agent::new(number, &servers[number % SERVERS]);
                while now() < STAGES.len() {
                    agent.think();
                    let stage = now();
                    let (verb, elapsed) = agent.act();
                    times.lock().unwrap().push((stage, verb, elapsed));
                }
                agent
            })
        };
        let agents: Vec<_> = (0..AGENTS).map(work).collect();
        for (number, seconds) in STAGES.into_iter().enumerate() {
            *stage.lock().unwrap() = number;
            configure(&linux, number == TROUBLED);
            remote.hang(number == TROUBLED);
            hangs.store(number == TROUBLED, SeqCst);
            if number == TROUBLED {
                linux.sh("mv .git/gm/cache/search-* ../discarded");
                for (server, verb) in servers.iter().zip(["check({force: true})", "ci_status()", "config_sync_now()"]) {
                    scope.spawn(move || {
                        while now() == TROUBLED {
                            server.call(json!({"code": format!("await gm.{verb}.catch(() => {{}}); return 0")}));
                            std::thread::sleep(Duration::from_secs(1));
                        }
                    });
                }
            }
            for _ in 0..seconds / 10 {
                std::thread::sleep(Duration::from_secs(10));
                samples.push(memory(servers));
            }
            let index = servers[SERVERS - 1].call(json!({"code": "return (await gm.health()).index"}));
            eprintln!("after stage {number}: {index:.110}");
            if number == TROUBLED && index.contains("\"vectors\":0") {
                bench.below("The troubled stage ended before embedding began", 1.0, "times", 0.0);
            }
        }
        *stage.lock().unwrap() = STAGES.len();
        agents.into_iter().map(|agent| agent.join().unwrap()).collect::<Vec<_>>()
    });
    let wrong: usize = agents.into_iter().map(Agent::wrong_in_the_end).sum();
    report(bench, &times.into_inner().unwrap(), wrong, &samples);
}

fn report(bench: &mut Bench, times: &[(usize, &str, f64)], wrong: usize, memory: &[f64]) {
    let percentile = |stage: usize, verbs: &[&str], share: usize| {
        let mut times: Vec<_> =
            times.iter().filter(|it| it.0 == stage && verbs.contains(&it.1)).map(|it| it.2).collect();
        times.sort_by(f64::total_cmp);
        times.get(times.len() * share / 100).copied().unwrap_or_default()
    };
    for (verb, _) in agent::MIX {
        let figures = [CALM, TROUBLED].map(|stage| [50, 99].map(|share| percentile(stage, &[verb], share)));
        eprintln!("{verb}: median and p99, calm and troubled: {figures:.1?} ms");
    }
    let groups: [(&str, &[&str]); 2] = [
        ("walk", &["instruction", "phase-status", "transition", "gates"]),
        ("plan", &["prd-list", "prd-add", "prd-claim", "prd-note", "prd-resolve"]),
    ];
    for (group, verbs) in groups {
        let [calm, troubled] = [CALM, TROUBLED].map(|stage| percentile(stage, verbs, 99));
        bench.within(&format!("p99 of {group} verbs under trouble"), troubled, "calm", calm, 3.0);
    }
    bench.below(&format!("Of {} calls, lost or answered wrongly", times.len()), wrong as f64, "calls", 0.0);
    eprintln!("MB in all servers, each 10 s: {memory:?}");
    let most = |samples: &[f64]| samples.iter().copied().fold(0.0, f64::max);
    let (earlier, last) = memory.split_at(memory.len() - 12);
    let growth = (most(last) / most(earlier) * 100.0).round() - 100.0;
    bench.below(
        &format!("Peak memory of the last two minutes ({} MB) above the peak before", most(last)),
        growth,
        "%",
        5.0,
    );
}
