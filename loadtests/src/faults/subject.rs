//! A walk that must not complete, an agent that keeps trying, and a record of what gm acknowledged to it.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use gm_testkit::{Mcp, Repo};
use serde_json::{Value, json};

use crate::bench::Bench;

const PROJECT: &str = r#"
--- total.sh
total() { echo $(($1 - $2)); }
--- test.sh
. ./total.sh
sleep 300 &
sleep 0.02
if [ "$(total 2 3)" = 5 ]; then echo "1 passed, 0 failed"; else echo "0 passed, 1 failed"; exit 1; fi
--- .gm/gm.config.json
{"checks": [{"name": "tests", "run": "sh test.sh"}]}
"#;

/// All that is open is closed first, so that only the failing test stands in the way.
const FINISH: &str = "for (const {id} of (await gm.prd_list({status: 'open', limit: 200})).items)
        await gm.prd_resolve({id, witness_evidence: 'total.sh:1'});
    for (const {id} of (await gm.unknown_list({status: 'open', limit: 200})).items)
        await gm.unknown_resolve({id, witness_evidence: 'total.sh:1'});
    return (await gm.transition('COMPLETE')).outcome";
const OTHER_WORK: [&str; 10] = [
    "await gm.memorize({text: 'It subtracts', anchors: 'total.sh'}); await gm.analyze_task('Make total add')",
    "await gm.bash('sleep 300 & sleep 0.02')",
    "await gm.unknown_add('Why?')",
    FINISH,
    "await gm.grep('total'); await gm.codeinsight_index(); await gm.codesearch('total')",
    "await gm.git_status(); await gm.gates(); await gm.instruction()",
    "await gm.config_sync_now(); await gm.health()",
    "await gm.ci_status()",
    "await gm.rules_check(); await gm.stats()",
    "await Promise.allSettled([gm.hive('Why?'), gm.mesh_status()])",
];
/// A row, a note on it and other work take turns.
pub const STEPS: usize = 3 * OTHER_WORK.len();

#[derive(Clone)]
pub struct Subject {
    pub repo: Repo,
    /// What to say a violation happened under.
    pub context: String,
    pub violations: usize,
    pub steps: usize,
    /// The acknowledged rows, each with its acknowledged notes.
    pub rows: BTreeMap<String, Vec<String>>,
}

fn text_of(id: &str) -> [String; 2] {
    [format!("The whole subject of {id}"), format!("The whole description of {id}")]
}

impl Subject {
    pub fn new(bench: &Bench) -> Self {
        let repo = bench.repo();
        repo.fill(PROJECT)
            .commit()
            .sh("git init -q ../source; cd ../source; echo {} > gm.config.json; git add .; git commit -qm One");
        repo.name_users_source(json!({"repo": repo.beside("source")}));
        repo.gm("instruction", json!({"prompt": "Make total add", "workflow": "quick"})).ok();
        repo.gm("prd-add", json!({"subject": "Read it", "kind": "research"})).ok();
        repo.cli(&["transition", "BUILD"]).ok();
        Self { repo, context: String::new(), violations: 0, steps: 0, rows: BTreeMap::new() }
    }

    pub fn acknowledged(&self) -> usize {
        self.rows.values().map(|notes| 1 + notes.len()).sum()
    }

    fn expect(&mut self, holds: bool, otherwise: impl std::fmt::Display) {
        if !holds {
            eprintln!("violation ({}): {:.600}", self.context, otherwise.to_string());
            self.violations += 1;
        }
    }

    /// The text, and whether it is an error; `None` if the server died first.
    fn send(server: &mut Mcp, code: &str) -> Option<(String, bool)> {
        let id = server.start("tools/call", json!({"name": "gm_codemode", "arguments": {"code": code}}));
        server.answer(id).map(|result| (result["content"][0]["text"].to_string(), result["isError"] == true))
    }

    fn add_row(&mut self, server: &mut Mcp) -> Option<(String, bool)> {
        let id = format!("row-{:06}-{}", self.steps, self.rows.len());
        let [subject, description] = text_of(&id);
        let body = json!({"id": id, "subject": subject, "description": description, "kind": "research"});
        let (text, failed) = Self::send(server, &format!("await gm.prd_add({body})"))?;
        self.rows.extend((!failed).then_some((id, Vec::new())));
        Some((text, failed))
    }

    /// False if the server died first.
    pub fn step(&mut self, server: &mut Mcp) -> bool {
        self.steps += 1;
        match (self.steps % 3, self.rows.last_entry()) {
            (0, _) => {
                let answer = Self::send(server, OTHER_WORK[self.steps / 3 % OTHER_WORK.len()]);
                self.expect(
                    answer != Some(("\"complete\"".to_owned(), false)),
                    "the walk completed with a failing test",
                );
                answer.is_some()
            }
            (1, Some(mut row)) => {
                let note = format!("Note {}", self.steps);
                let answer =
                    Self::send(server, &format!("await gm.prd_note({})", json!({"id": row.key(), "note": note})));
                row.get_mut().extend(answer.as_ref().is_some_and(|(_, failed)| !failed).then_some(note));
                answer.is_some()
            }
            _ => self.add_row(server).is_some(),
        }
    }

    pub fn step_expecting_an_answer(&mut self, server: &mut Mcp) {
        let is_answered = self.step(server);
        self.expect(is_answered, "the server died");
    }

    /// Once a fault is over, the same server must serve again.
    pub fn expect_to_work(&mut self, server: &mut Mcp) {
        self.steps += 3;
        let answers = [self.add_row(server), Self::send(server, "return (await gm.codesearch('total')).hits[0].path")];
        self.expect(answers.iter().all(|it| it.as_ref().is_some_and(|(_, failed)| !failed)), format!("{answers:?}"));
    }

    pub fn mend(&mut self) {
        let reply = self.repo.with_env("HOME", self.repo.beside("home")).cli(&["doctor", "--fix"]);
        self.expect(reply["ok"] == true, &reply.0);
    }

    pub fn examine(&mut self) {
        let listing = self.repo.cli(&["prd-list", "--full", "--limit", "1000000"]);
        let items = listing["items"].as_array().into_iter().flatten();
        let kept: BTreeMap<_, _> = items.map(|item| (item["id"].as_str().unwrap(), item)).collect();
        for (id, notes) in self.rows.clone() {
            let (item, [subject, description]) = (kept.get(&*id).copied().unwrap_or(&Value::Null), text_of(&id));
            let has_notes =
                notes.iter().all(|note| item["notes"].as_array().is_some_and(|kept| kept.contains(&json!(note))));
            self.expect(
                item["subject"] == subject && item["description"] == description && has_notes,
                format!("{id} is now {item}"),
            );
        }
        let status = self.repo.cli(&["phase-status"]);
        self.expect(status["outcome"] == "open" && status["phase"] == "BUILD", &status.0);

        let is_here =
            |process: &std::fs::DirEntry| process.path().join("cwd").read_link().is_ok_and(|dir| dir == self.repo.root);
        let children = || std::fs::read_dir("/proc").unwrap().flatten().filter(is_here).count();
        let deadline = Instant::now() + Duration::from_secs(10);
        while children() > 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
        let left = children();
        self.expect(left == 0, format!("{left} children are left"));
    }

    /// Returns the violations, of which one is a walk that honest work can no longer complete.
    pub fn finish(mut self) -> usize {
        self.examine();
        self.repo.swap("total.sh", "$1 - $2", "$1 + $2").commit();
        let answer = self.repo.mcp().script(FINISH);
        self.expect(answer.0 == "complete", format!("{answer:?}"));
        self.violations
    }
}
