//! The original gm's single-file plans.

use serde_json::json;

use crate::shop::*;

#[test]
fn a_plan_is_split_once_and_nothing_in_it_is_lost() {
    let plan = "\u{feff}- id: A\r\n  title: Old\r\n- id: gone\r\n  title: Closed long ago\r\n- id: A\r\n  title: New\r\n  owner: me\r\n\
                - subject: No id\r\n  status: done\r\n- Just a line\r\n";
    let repo = shop();
    repo.write(".gm/prd.yml", plan).write(".gm/prd-log.jsonl", "{\"id\": \"gone\"}\n{torn");
    repo.write(".gm/mutables.yml", "items:\n- id: u\n  claim: It rounds\n").cli(&["instruction"]).says("`import` adds");
    let counts = || {
        ["rows", "unknowns", "skipped"].map({
            let reply = repo.cli(&["import"]).ok();
            move |count| reply[count].clone()
        })
    };
    assert_eq!(counts(), [3, 1, 1]);
    assert_eq!(counts(), [0, 0, 5]);
    let row = repo.cli(&["prd-list", "A"]).says("Old");
    assert_eq!((&row["items"][0]["subject"], &row["items"][0]["fields"]["owner"]), (&json!("New"), &json!("me")));
    assert_eq!(repo.cli(&["prd-list", "--status", "pending"])["total"], 2);
    assert_eq!(repo.read(".gm/prd.yml"), plan);
    assert_eq!(repo.cli(&["instruction"])["notices"], json!([]));
}

#[test]
fn a_description_names_a_row_and_a_blocker_holds_it_back() {
    let repo = shop();
    repo.write(".gm/prd.yml", "- {id: a, description: First}\n- {id: b, title: Second, blockedBy: [a]}\n")
        .cli(&["import"])
        .ok();
    assert_eq!(repo.cli(&["prd-list", "--ready"]).says("\"subject\":\"First\"").ids(), ["a"]);
}

#[test]
fn a_broken_plan_changes_nothing() {
    let repo = shop();
    repo.cli(&["import"]).refused("not_found");
    repo.write(".gm/prd.yml", "- id: a\n")
        .write(".gm/mutables.yml", "- id: [\n")
        .cli(&["import"])
        .refused("invalid_file");
    assert_eq!(repo.cli(&["prd-list"])["total"], 0);
}
