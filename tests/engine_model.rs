//! Random walks, beside a model of the engine that fits on a page.

use std::collections::BTreeMap;

use serde_json::json;

use crate::shop::*;

#[derive(Default, Debug)]
struct Model {
    is_building: bool,
    /// Whether each is closed, and what it depends on.
    rows: BTreeMap<String, (bool, Option<String>)>,
    open_unknowns: Vec<String>,
    is_fixed: bool,
    is_fixed_in_head: bool,
}

impl Model {
    fn closed_gates(&self) -> Vec<&'static str> {
        let gates = [
            ("prd-all-closed", self.rows.is_empty() || self.rows.values().any(|(is_closed, _)| !is_closed)),
            ("mutables-all-resolved", !self.open_unknowns.is_empty()),
            ("checks-pass", !self.is_fixed),
            ("worktree-clean", self.is_fixed != self.is_fixed_in_head),
        ];
        gates.into_iter().filter(|(_, is_closed)| *is_closed).map(|(name, _)| name).collect()
    }
}

#[test]
fn the_engine_does_what_the_model_does() {
    let (mut completed, mut refused) = (0, 0);
    for seed in 0..6 {
        let (repo, mut random, mut model) = (shop(), fastrand::Rng::with_seed(seed), Model::default());
        let mut servers = [repo.mcp(), repo.mcp()];
        repo.gm("instruction", json!({"prompt": TASK, "workflow": "quick"})).ok();
        for step in 0..80 {
            let (server, new) = (&mut servers[random.usize(..2)], format!("n{step}"));
            let some_row = random.choice(model.rows.keys().cloned());
            let evidence = |id: &str| json!({"id": id, "witness_evidence": "README.md:1"});
            match (random.u8(..16), some_row) {
                (0, other) if model.rows.len() < 4 => {
                    let needs = Vec::from_iter(other.clone());
                    server
                        .gm("prd-add", json!({"id": new, "subject": "Read", "kind": "research", "depends_on": needs}))
                        .ok();
                    model.rows.insert(new, (false, other));
                }
                (1..5, Some(id)) => {
                    let may_close = model.rows[&id].1.as_ref().is_none_or(|other| model.rows[other].0);
                    assert_eq!(server.gm("prd-resolve", evidence(&id))["ok"], may_close, "{seed}: {model:?}");
                    model.rows.get_mut(&id).unwrap().0 = may_close;
                }
                (5, _) if random.bool() => {
                    server.gm("unknown-add", json!({"id": new, "question": "Why?"})).ok();
                    model.open_unknowns.push(new);
                }
                (6, _) => _ = model.open_unknowns.pop().map(|id| server.gm("unknown-resolve", evidence(&id)).ok()),
                (7, _) => {
                    let (from, to) = if model.is_fixed { (FIX, BUG) } else { (BUG, FIX) };
                    repo.swap("price.sh", from, to);
                    model.is_fixed ^= true;
                }
                (8 | 9, _) => model.is_fixed_in_head = repo.commit().read("price.sh").contains(FIX),
                (10, _) => *server = repo.mcp(),
                (11 | 12, Some(_)) => {
                    model.is_building = random.u8(..4) > 0;
                    server.gm("transition", json!({"to": if model.is_building { "BUILD" } else { "PLAN" }})).ok();
                }
                (13.., _) => {
                    let reply = server.gm("transition", json!({"to": "COMPLETE"}));
                    match (model.is_building, &model.closed_gates()[..]) {
                        (false, _) => _ = reply.refused("no_edge"),
                        (true, []) => {
                            assert_eq!(reply["outcome"], "complete", "{seed}: {}", reply.0);
                            completed += 1;
                            break;
                        }
                        (true, gates) => refused += usize::from(reply.denied_by(gates)["ok"] == false),
                    }
                }
                _ => {}
            }
            let listing = servers[random.usize(..2)].gm("prd-list", json!({"status": "open"}));
            assert_eq!(listing["total"], model.rows.values().filter(|(is_closed, _)| !is_closed).count(), "{seed}");
        }
    }
    assert!(completed > 0 && refused > 5, "{completed} {refused}");
}
