//! One simulated agent, which knows what every answer must be.

use std::time::Duration;

use gm_testkit::SharedMcp;
use serde_json::{Value, json};

use crate::bench::time;

/// Calls in a hundred.
pub const MIX: [(&str, usize); 16] = [
    ("instruction", 6),
    ("phase-status", 8),
    ("transition", 2),
    ("gates", 4),
    ("prd-list", 12),
    ("prd-add", 5),
    ("prd-claim", 3),
    ("prd-note", 6),
    ("prd-resolve", 4),
    ("fs_read", 18),
    ("fs_write", 4),
    ("grep", 14),
    ("codesearch", 7),
    ("callers", 3),
    ("git_status", 2),
    ("git_diff", 2),
];
/// Each function, and where it is defined.
const FUNCTIONS: [(&str, &str); 4] = [
    ("tcp_v4_do_rcv", "net/ipv4/tcp_ipv4.c"),
    ("ext4_do_update_inode", "fs/ext4/inode.c"),
    ("oom_kill_process", "mm/oom_kill.c"),
    ("update_curr_rt", "kernel/sched/rt.c"),
];
const QUESTIONS: [&str; 3] = ["wake a sleeping task", "allocate huge pages", "parse the kernel command line"];

pub struct Agent<'a> {
    name: String,
    server: &'a SharedMcp,
    random: fastrand::Rng,
    /// For each row that it added, how many notes it has and whether it is closed.
    rows: Vec<(usize, bool)>,
    edits: usize,
    wrong: usize,
}

impl<'a> Agent<'a> {
    pub fn new(number: usize, server: &'a SharedMcp) -> Self {
        let random = fastrand::Rng::with_seed(number as u64);
        Self { name: format!("agent{number}"), server, random, rows: Vec::new(), edits: 0, wrong: 0 }
    }

    /// A model takes seconds over each turn.
    pub fn think(&mut self) {
        std::thread::sleep(Duration::from_millis(self.random.u64(1000..5000)));
    }

    /// `is_right` is JavaScript about the reply `r`, which may be too long to send.
    fn call(&mut self, verb: &str, body: Value, is_right: &str) -> f64 {
        let request = json!({"verb": verb, "body": body});
        let code = format!("const r = await gm.gm({request}); return [r.reminder, ({is_right}) || r]");
        let (elapsed, answer) = time(|| self.server.call(json!({"code": code, "session_id": self.name})));
        if !answer.ends_with(",true]") {
            eprintln!("wrong answer to {request}: {answer:.400}");
            self.wrong += 1;
        }
        elapsed
    }

    fn look_at_row(&mut self, row: usize) -> f64 {
        let (notes, is_closed) = self.rows[row];
        let is_right =
            format!("(r.items[0].notes ?? []).length == {notes} && (r.items[0].status == 'completed') == {is_closed}");
        self.call("prd-list", json!({"id": format!("{}-{row}", self.name)}), &is_right)
    }

    pub fn act(&mut self) -> (&'static str, f64) {
        let choices = MIX.iter().flat_map(|(verb, share)| std::iter::repeat_n(*verb, *share));
        let mut verb = self.random.choice(choices.collect::<Vec<_>>()).unwrap();
        let open = self.rows.iter().position(|(_, is_closed)| !is_closed);
        if verb.starts_with("prd") && open.is_none() && (verb != "prd-list" || self.rows.is_empty()) {
            verb = "prd-add";
        }
        let (row, own_file) = (open.unwrap_or(0), format!("lib/{}.c", self.name));
        let (id, (function, file)) = (format!("{}-{row}", self.name), self.random.choice(FUNCTIONS).unwrap());
        let own_function = |edits: usize| format!("{}_edit_{edits}", self.name);
        let (body, is_right) = match verb {
            "instruction" | "phase-status" => (json!({}), "r.outcome == 'open'".to_owned()),
            "transition" if self.rows.is_empty() => return self.act(),
            "transition" => (json!({"to": "BUILD"}), "r.phase == 'BUILD'".to_owned()),
            "gates" => (json!({}), "!r.would_complete".to_owned()),
            "prd-list" if self.random.bool() => {
                (json!({"ready": true, "limit": 10}), "r.total >= r.items.length".to_owned())
            }
            "prd-list" => return (verb, self.look_at_row(row)),
            "prd-add" => {
                let id = format!("{}-{}", self.name, self.rows.len());
                self.rows.push((0, false));
                (
                    json!({"id": id, "subject": format!("Study {function}"), "kind": "research"}),
                    format!("r.added == '{id}'"),
                )
            }
            "prd-claim" => (json!({ "id": id }), format!("r.id == '{id}'")),
            "prd-note" => {
                self.rows[row].0 += 1;
                (json!({"id": id, "note": format!("Note {}", self.rows[row].0)}), "r.ok".to_owned())
            }
            "prd-resolve" => {
                self.rows[row].1 = true;
                (json!({"id": id, "witness_evidence": format!("{file}:10")}), "r.ok".to_owned())
            }
            "fs_read" => (json!({"path": file, "max_bytes": 200_000}), format!("r.content.includes('{function}(')")),
            "fs_write" => {
                let content = format!("int {}(void)\n{{\n\treturn 1;\n}}\n", own_function(self.edits + 1));
                self.edits += 1;
                (json!({"path": own_file, "content": content}), "r.ok".to_owned())
            }
            "grep" if self.edits > 0 && self.random.bool() => {
                let is_right = format!("r.exhaustive && r.matches.map((it) => it.path).join() == '{own_file}'");
                (json!({"pattern": format!("int {}(", own_function(self.edits))}), is_right)
            }
            "grep" => {
                (json!({ "pattern": function }), format!("r.exhaustive && r.matches.some((it) => it.path == '{file}')"))
            }
            "codesearch" => {
                (json!({"query": self.random.choice(QUESTIONS)}), "r.hits.length > 0 || !r.index_current".to_owned())
            }
            "callers" => (
                json!({ "symbol": function }),
                format!("r.edges.some((it) => it.path == '{file}') || !r.index_current"),
            ),
            "git_status" => (json!({}), "r.ok".to_owned()),
            _ => (json!({"paths": [file]}), "r.ok".to_owned()),
        };
        (verb, self.call(verb, body, &is_right))
    }

    pub fn wrong_in_the_end(mut self) -> usize {
        (0..self.rows.len()).for_each(|row| _ = self.look_at_row(row));
        self.wrong
    }
}
