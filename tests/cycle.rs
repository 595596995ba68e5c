//! The `m7` cycle. Numbers are those of M7's known faults.

use gm_testkit::{Mcp, Reply, Repo};
use serde_json::{Value, json};

use crate::shop::*;

const REVIEW: &str = "Objection: callers may still pass absolute amounts.\nAnswer: only test.sh calls total, with a percentage.\n\
    Objection: integer division drops fractions of a cent.\nAnswer: every price in this shop is already a whole number.\n\
    Reframing: no awkward fact was dropped to keep the plan.";

const ARTIFACTS: [(&str, &[(&str, &str)]); 7] = [
    (
        "INTAKE",
        &[
            ("Task Description", "Treat the discount argument as a percentage of the price."),
            ("Context", "Customers are overcharged whenever a sale is running."),
            ("Success Criteria", "200 less 15 percent comes to 170 in the shop's test."),
            ("Constraints", "None."),
            ("Open Questions", "None."),
        ],
    ),
    (
        "DISCOVERY",
        &[
            ("Relevant Files", "- `price.sh:1-3` computes totals"),
            ("Current State", "The second argument is subtracted from the first."),
            ("Dependencies", "None."),
            ("Findings", "One cause: subtraction where a proportion was meant. Labels were left unread."),
        ],
    ),
    (
        "ARCHITECTURE",
        &[
            ("Architecture Overview", "One shell library, price.sh, is sourced by its test."),
            ("Patterns Used", "Functions print their result and use integer arithmetic."),
            ("Integration Points", "Callers capture the printed total with command substitution."),
            ("Architectural Constraints", "No floating point is available."),
        ],
    ),
    (
        "SOLUTION",
        &[
            ("Solution Overview", "Multiply by the remaining percentage, which needs no external program."),
            ("Design", "Multiply first and divide last, so that little is rounded away."),
            ("Files to Change", "price.sh gets the new formula."),
            ("Implementation Steps", "Edit the expression, run the check, then commit."),
            ("Adversarial Review", REVIEW),
        ],
    ),
    (
        "IMPACT",
        &[
            ("Risk Assessment", "Minor: a discount above 100 gives a negative total."),
            ("Affected Components", "Only the total function and its single test."),
            ("Behavioral Equivalence", "A discount of zero gives the same price as before."),
            ("Rollback Strategy", "Revert the commit; no stored data changes."),
        ],
    ),
    (
        "SIMULATION",
        &[
            ("Code Simulation", "With 200 and a discount of 15, the product is 17000 and the quotient 170."),
            ("Review Checklist", "Zero, one hundred and odd prices were traced by hand, and all agree."),
        ],
    ),
    (
        "IMPLEMENTATION",
        &[
            ("Files Changed", "price.sh now applies the percentage."),
            ("Testing", "The shop's test ran, and both cases pass."),
            ("Deployment", "Nothing special."),
        ],
    ),
];

fn artifact(phase: &str) -> String {
    let (_, sections) = ARTIFACTS.iter().find(|(name, _)| *name == phase).unwrap();
    sections.iter().map(|(name, text)| format!("## {name}\n{text}\n\n")).collect()
}

fn step(reversibility: &str, premises: &[&str]) -> Value {
    json!({"id": "edit", "description": "Change the formula", "reversibility": reversibility, "rollback": "Revert", "premise_ids": premises})
}

fn grounding(reference: &str, step: Value) -> Value {
    json!({"premises": [{"id": "p", "claim": "It subtracts", "ref": reference}], "steps": [step]})
}

struct Cycle {
    repo: Repo,
    server: Mcp,
    largest: usize,
}

impl Cycle {
    fn start() -> Self {
        let repo = shop();
        let mut cycle = Self { server: repo.mcp(), repo, largest: 0 };
        cycle.gm("instruction", json!({"prompt": TASK, "workflow": "m7"})).ok();
        cycle
    }

    fn gm(&mut self, verb: &str, body: Value) -> Reply {
        self.server.gm(verb, body)
    }

    fn submit(&mut self, content: &str) -> String {
        self.gm("artifact", json!({ "content": content })).ok().text("/gate_id")
    }

    fn reflect(&mut self, gate: &str, decision: &str, more: Value) -> Reply {
        let mut body = json!({"gate_id": gate, "decision": decision, "summary": format!("Everything written for {gate} still holds up")});
        body.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        self.gm("reflect", body)
    }

    fn phase(&mut self) -> String {
        self.gm("phase-status", json!({})).text("/phase")
    }

    fn go_to(&mut self, wanted: &str) {
        while let Some(phase) = Some(self.phase()).filter(|phase| phase != wanted) {
            if phase == "SOLUTION" {
                self.gm("ground", grounding("price.sh#total", step("irreversible", &["p"]))).ok();
            }
            let gate = self.submit(&artifact(&phase));
            self.reflect(
                &gate,
                "continue",
                json!({"summary": "The findings of this state were read again and hold. ".repeat(3)}),
            )
            .ok();
            self.largest = self.largest.max(self.server.gm("instruction", json!({})).to_string().len());
        }
    }
}

/// 6, 7, 15, 18 and 19.
#[test]
fn a_cycle_completes_through_a_rewind_a_pivot_and_a_restart() {
    let mut cycle = Cycle::start();
    cycle.gm("transition", json!({"to": "DISCOVERY"})).denied_by(&["artifact-submitted", "reflection-recorded"]);
    cycle.go_to("SOLUTION");
    let gate = cycle.submit(&artifact("SOLUTION"));
    cycle
        .reflect(&gate, "rewind", json!({"to": "discovery", "summary": "Nobody read how labels use the total"}))
        .ok()
        .says("came back here because");
    cycle.gm("transition", json!({"to": "ARCHITECTURE"})).refused("gate_denied");
    let gate = cycle.submit(&artifact("DISCOVERY").replace("left unread", "read, and never use totals"));
    cycle.server = cycle.repo.mcp();
    cycle.gm("instruction", json!({})).says(&gate);
    let turn = json!({"framing": "Use percentages, and leave labels alone", "summary": "Labels are independent of the total price"});
    let carried = cycle.reflect(&gate, "pivot", turn).ok()["carried"].to_string();
    assert!(
        carried.contains("leave labels alone") && carried.contains("DISCOVERY.2.md (pivot): Labels are independent"),
        "{carried}"
    );
    assert!(!carried.contains("ARCHITECTURE.md") && !carried.contains("DISCOVERY.md"), "{carried}");

    assert!(cycle.gm("draft-text", json!({})).text("/output").starts_with("Use percentages, and leave labels alone"));
    cycle.gm("report", json!({})).says(TASK).says("The agent changed the task to: Use percentages");

    cycle.go_to("IMPLEMENTATION");
    cycle.gm("prd-add", json!({"id": "fix", "subject": TASK})).ok();
    let gate = cycle.submit(&artifact("IMPLEMENTATION"));
    cycle.reflect(&gate, "continue", json!({})).denied_by(&["prd-all-closed", "checks-pass"]);
    cycle.repo.do_the_work();
    for _twice in 0..2 {
        assert_eq!(cycle.reflect(&gate, "continue", json!({})).ok()["outcome"], "complete");
    }
    assert!(cycle.largest <= 3000, "{}", cycle.largest);
    let registry = cycle.repo.cli(&["cycles"]).ok();
    assert_eq!((&registry["total"], registry["cycles"][0]["passed"].as_array().unwrap().len()), (&json!(1), 7));
    let folder = registry.says(".gm/cycles/archive/apply-the-discount").text("/cycles/0/path");
    assert!(cycle.repo.read(&format!("{folder}/DISCOVERY.md")).contains("left unread"));
    cycle.repo.gm("recall", json!({"query": "labels", "kind": "lesson"})).says("it had to go back").says("it became");
}

/// 5, 52 and 54.
#[test]
fn filler_templates_and_copies_are_refused_however_often_they_come() {
    let mut cycle = Cycle::start();
    let template = cycle.gm("artifact", json!({"content": ""})).refused("artifact_refused").text("/template");
    let honest = artifact("INTAKE");
    let context = "Customers are overcharged whenever a sale is running.";
    let elsewhere = "## Task Description\nPenguins huddle together during polar storms.\n## Context\nGlaciers melt faster every passing summer.\n\
        ## Success Criteria\nSeals find enough herring nearby.\n## Constraints\nNone\n## Open Questions\nNone";
    for (content, says) in [
        (template, "still the template"),
        (honest.replace(context, "TBD"), "`Context` says too little"),
        (honest.replace(context, &"very important work indeed ".repeat(20)), "only repeats itself"),
        (honest.replace(context, "Treat the discount argument as a percentage of the price."), "a copy"),
        (honest.replace("## Context", "Context"), "`Context` is missing"),
        (elsewhere.to_owned(), "no word of the task"),
    ] {
        (0..4).for_each(|_| {
            _ = cycle.gm("artifact", json!({ "content": content })).refused("artifact_refused").says(says)
        });
    }
    cycle.gm("artifact", json!({"content": honest, "summary": "Both"})).refused("unknown_field");
    cycle.submit(
        &format!("\u{feff}# Intake\n{}", honest.replace("## Context", "### 2. context:")).replace('\n', "\r\n"),
    );
    cycle.go_to("DISCOVERY");
    cycle
        .gm("artifact", json!({"content": artifact("DISCOVERY").replace("price.sh", "pricing/engine.py")}))
        .says("names no file");
}

/// 1, 2, 3, 4, 11 and 51.
#[test]
fn a_reflection_needs_the_open_gate_and_moves_the_walk_once() {
    let mut cycle = Cycle::start();
    cycle.reflect("gate-x", "continue", json!({})).refused("conflict").says("no gate is open");
    cycle.repo.write(".gm/cycles", "In the way");
    cycle.gm("artifact", json!({"content": artifact("INTAKE")})).refused("io_failed");
    cycle.repo.sh("rm .gm/cycles");
    let replaced = cycle.submit(&artifact("INTAKE").replace("sale", "promotion"));
    let gate = cycle.submit(&artifact("INTAKE"));
    assert_eq!(cycle.submit(&artifact("INTAKE")), gate);
    cycle.reflect(&replaced, "continue", json!({})).refused("conflict").says(&gate);
    cycle.reflect(&gate, "onward", json!({})).refused("invalid_args");
    cycle.reflect(&gate, "pivot", json!({})).refused("invalid_args");
    cycle.reflect(&gate, "continue", json!({"summary": "ok"})).refused("invalid_args");
    cycle.reflect(&gate, "rewind", json!({})).refused("no_edge");
    cycle.reflect(&gate, "continue", json!({"to": "IMPACT"})).refused("no_edge");
    let body = json!({"gate_id": gate, "decision": "continue", "summary": "The task is clear and small enough"});
    let repo = cycle.repo.clone();
    let racers = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| repo.gm("reflect", body.clone()))).map(|it| it.join().unwrap())
    });
    assert!(racers.iter().all(|reply| reply["phase"] == "DISCOVERY"), "{racers:?}");

    for allowed in [true, true, false] {
        cycle.go_to("DISCOVERY");
        let gate = cycle.submit(&artifact("DISCOVERY"));
        cycle.reflect(&gate, "rewind", json!({"to": "SOLUTION"})).refused("no_edge");
        assert_eq!(cycle.reflect(&gate, "rewind", json!({}))["ok"], allowed);
    }
    cycle.gm("transition", json!({"to": "INTAKE"})).denied_by(&["reflection-recorded"]);
    let gate = cycle.submit(&artifact("DISCOVERY"));
    assert_eq!(cycle.reflect(&gate, "abort", json!({})).ok()["outcome"], "aborted");
    cycle.gm("artifact", json!({"content": artifact("DISCOVERY")})).refused("no_walk");
    cycle.reflect(&gate, "continue", json!({})).refused("no_walk");
    cycle.gm("phase-status", json!({"require_complete": true})).refused("not_complete");
    cycle.gm("cycles", json!({})).says("aborted").says("archive");
}

/// 8, 9, 10 and 53.
#[test]
fn an_irreversible_step_needs_premises_that_still_hold() {
    let mut cycle = Cycle::start();
    cycle.go_to("SOLUTION");
    let gate =
        cycle.submit(&artifact("SOLUTION").replace(REVIEW, "The plan was considered carefully and looks right."));
    cycle.reflect(&gate, "continue", json!({})).denied_by(&["premises-grounded", "adversarial-review-present"]);
    let gate = cycle.submit(&artifact("SOLUTION"));
    cycle.gm("ground", grounding("price.sh:2", step("irreversable", &["p"]))).refused("invalid_args");
    cycle.gm("ground", grounding("price.sh:2", step("irreversible", &["q"]))).refused("invalid_args");
    cycle.gm("ground", grounding("gone.sh", step("irreversible", &["p"]))).refused("not_found").says("the premise `p`");
    let mut quoting = grounding("price.sh:2", step("irreversible", &["p"]));
    quoting["premises"][0]["quote"] = json!("$1 * $2");
    cycle.gm("ground", quoting.clone()).refused("evidence_refused");
    let guess = cycle.gm("memorize", json!({"text": "Nobody else calls total"})).text("/key");
    for (body, says) in [
        (grounding("price.sh", step("irreversible", &[])), "has no premise"),
        (grounding(&guess, step("irreversible", &["p"])), "is assumed"),
    ] {
        cycle.gm("ground", body).ok();
        cycle.reflect(&gate, "continue", json!({})).denied_by(&["premises-grounded"]).says(says);
    }
    cycle.gm("ground", grounding(&guess, step("reversible", &["p"]))).ok().says("advisory");
    quoting["premises"][0]["quote"] = json!("$1 -  $2");
    cycle.gm("ground", quoting).ok();
    cycle.reflect(&gate, "continue", json!({})).ok();
    cycle.go_to("SIMULATION");
    let gate = cycle.submit(&artifact("SIMULATION"));
    cycle.repo.fix();
    cycle.reflect(&gate, "continue", json!({})).denied_by(&["premises-grounded"]).says("price.sh:2 has changed");
    cycle.repo.git("checkout price.sh");
    cycle.reflect(&gate, "rewind", json!({"to": "SOLUTION"})).ok();
    let gate = cycle.submit(&artifact("SOLUTION").replace("Multiply first", "Widen first"));
    cycle.reflect(&gate, "continue", json!({})).denied_by(&["premises-grounded"]);
}

#[test]
fn any_graph_can_use_these_gates_and_scope_grows_only_on_record() {
    let repo = guarded_by(
        shop(),
        json!(["diff-within-scope", "artifact-submitted"]),
        json!({"scope_files": 2, "scope_lines": 4}),
    );
    repo.begin().fix().gm("artifact", json!({"content": artifact("IMPACT")})).ok().says("BUILD.md");
    assert_eq!(repo.cli(&["scope"])["level"], "yellow");
    repo.cli(&["scope-extend", "Early"]).refused("invalid_args");
    repo.write("more.sh", "a=1\nb=2\nc=3\nd=4\n")
        .cli(&["transition", "CHECKED"])
        .denied_by(&["diff-within-scope"])
        .says("5 added lines");
    assert_eq!(repo.cli(&["scope-extend", "The rates needed a table"]).ok()["lines_budget"], 5);
    repo.cli(&["report"]).says("reason for a wider scope: The rates needed a table");
    guarded_move(&repo).ok();
    repo.append("more.sh", "e=5\n")
        .cli(&["transition", "CHECKED"])
        .denied_by(&["diff-within-scope", "artifact-submitted"]);
}

/// 20 and 21.
#[test]
fn any_title_gets_a_folder_of_its_own() {
    let repo = shop();
    let mut server = repo.mcp();
    for prompt in ["Скидка", "折扣", "🙂", "?!", "../..", "?!"] {
        server.gm("instruction", json!({"prompt": prompt, "workflow": "m7"})).ok();
        server.gm("artifact", json!({"content": artifact("INTAKE").replace("the price", "price.sh")})).ok();
        server.gm("walk-abort", json!({"reason": "Next"})).ok();
    }
    assert_eq!((repo.sh("ls .gm/cycles/archive | wc -l"), &repo.cli(&["cycles"])["total"]), ("6".into(), &json!(6)));
}

/// 22 and 30.
#[test]
fn the_task_graph_and_a_transfer() {
    let repo = shop();
    repo.begin().fix();
    for (id, needs) in [("left", &["fix"][..]), ("right", &["fix"]), ("top", &["right", "left"])] {
        repo.gm(
            "prd-add",
            json!({"id": id, "subject": format!("The \"{id}\" <b>{}", "long ".repeat(500)), "depends_on": needs}),
        )
        .ok();
    }
    repo.gm("unknown-add", json!({"id": "why", "question": "Why?", "row": "top"})).ok();
    let near = |depth: usize| repo.gm("task-graph", json!({"root": "fix", "depth": depth})).ok()["total"].clone();
    assert_eq!([0, 1, 2, 3].map(near), [1, 4, 5, 6]);
    let drawn = repo.cli(&["task-graph", "--format", "mermaid"]).ok().says("blocks").text("/output");
    assert!(
        drawn.starts_with("flowchart") && drawn.matches("depends_on").count() == 4 && !drawn.contains("<b>"),
        "{drawn}"
    );

    repo.gm("task-transfer", json!({"rows": ["top", "none"], "reason": "Later"})).refused("not_found");
    assert_eq!(repo.cli(&["phase-status"])["rows_deferred"], 0);
    let brief = repo.gm("task-transfer", json!({"rows": ["top"], "reason": "Later"})).ok();
    assert!(
        brief.says(TASK).says("Not committed: price.sh").says("a person must accept: top").text("/output").len()
            <= 4000
    );
    repo.cli(&["gates"]).says("needs_person");
}
