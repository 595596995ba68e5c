//! The project that most tests walk: one bug, and one shell test that fails because of it.

use gm_testkit::{Reply, Repo};
use serde_json::{Value, json};

pub const BUG: &str = "$1 - $2";
pub const FIX: &str = "$1 * (100 - $2) / 100";
pub const TASK: &str = "Apply the discount as a percentage";

const SHOP: &str = r#"
--- price.sh
total() {
  echo $(($1 - $2))
}

# Names are shown as they are typed.

label() {
  echo "$1"
}
--- test.sh
. ./price.sh
echo run >> ../runs
if [ "$(total 200 15)" = 170 ] && [ "$(label tea)" = tea ]; then echo "2 passed, 0 failed"; else echo "1 passed, 1 failed"; exit 1; fi
--- README.md
# Shop
--- .gm/gm.config.json
{"checks": [{"name": "tests", "run": "sh test.sh"}]}
"#;

pub fn empty() -> Repo {
    Repo::empty(env!("CARGO_BIN_EXE_gm"))
}

pub fn project(fixture: &str) -> Repo {
    let repo = empty();
    repo.fill(fixture).commit();
    repo
}

pub fn shop() -> Repo {
    project(SHOP)
}

/// The shop, with these settings in place of its own.
pub fn shop_with(config: Value) -> Repo {
    let repo = shop();
    repo.write(".gm/gm.config.json", &config.to_string()).commit();
    repo
}

pub trait Agent {
    /// Starts a walk with the row `fix`, and moves to BUILD.
    fn begin(&self) -> &Self;
    fn fix(&self) -> &Self;
    fn resolve(&self, id: &str, evidence: &str) -> Reply;
    /// Fixes the bug, closes the row and commits.
    fn do_the_work(&self) -> &Self;
    fn finish(&self) -> Reply;
    fn completes(&self) -> Reply;
    /// How often the shop's test has run in this worktree.
    fn runs(&self) -> usize;
}

impl Agent for Repo {
    #[track_caller]
    fn begin(&self) -> &Self {
        self.gm("instruction", json!({"prompt": TASK, "workflow": "quick"})).ok();
        self.gm("prd-add", json!({"id": "fix", "subject": TASK})).ok();
        self.gm("transition", json!({"to": "BUILD"})).ok();
        self
    }

    #[track_caller]
    fn fix(&self) -> &Self {
        self.swap("price.sh", BUG, FIX)
    }

    fn resolve(&self, id: &str, evidence: &str) -> Reply {
        self.gm("prd-resolve", json!({"id": id, "witness_evidence": evidence}))
    }

    #[track_caller]
    fn do_the_work(&self) -> &Self {
        self.fix().resolve("fix", "price.sh:2").ok();
        self.commit()
    }

    fn finish(&self) -> Reply {
        self.gm("transition", json!({"to": "COMPLETE"}))
    }

    #[track_caller]
    fn completes(&self) -> Reply {
        let reply = self.finish().ok();
        assert_eq!(reply["outcome"], "complete");
        reply
    }

    fn runs(&self) -> usize {
        std::fs::read_to_string(self.beside("runs")).unwrap_or_default().lines().count()
    }
}

/// Runs gm on a terminal, types `answer`, and returns what was on the screen.
pub fn at_a_terminal(repo: &Repo, arguments: &str, answer: &str) -> String {
    repo.with_env("GM", &repo.binary)
        .sh(&format!("echo {answer} | script -qec '\"$GM\" {arguments}' /dev/null || true"))
}

/// Gives the project a graph whose move from BUILD to CHECKED has `gates`: names, or whole declarations.
pub fn guarded_by(repo: Repo, gates: Value, policy: Value) -> Repo {
    let all = gates.as_array().unwrap();
    let names: Vec<_> = all.iter().map(|gate| gate.get("name").unwrap_or(gate)).collect();
    let graph = json!({
        "states": [{"key": "PLAN"}, {"key": "BUILD"}, {"key": "CHECKED"}, {"key": "COMPLETE"}],
        "edges": [
            {"from": "PLAN", "to": "BUILD"}, {"from": "BUILD", "to": "CHECKED", "gates": names},
            {"from": "CHECKED", "to": "BUILD"}, {"from": "CHECKED", "to": "COMPLETE"},
        ],
        "gates": all.iter().filter(|gate| gate.is_object()).collect::<Vec<_>>(),
        "policy": policy,
    });
    repo.write(GRAPH, &graph.to_string()).commit();
    repo
}

pub const GRAPH: &str = ".gm/instructions/fsm/graph.json";

/// Asks for the guarded move, and comes back if it is allowed.
pub fn guarded_move(repo: &Repo) -> Reply {
    let reply = repo.cli(&["transition", "CHECKED"]);
    repo.cli(&["transition", "BUILD"]).ok();
    reply
}
