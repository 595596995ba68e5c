//! `gm init`.

use gm_messages::{
    Result,
    check::{CheckSpec, ProposeChecks},
    tree::{CONFIG_FILE, Freshness, TakePicture},
};
use gm_storage::{
    Project,
    disk::{self, Durability},
};
use gm_supervisor::{Caller, Supervisor};
use serde_json::json;

use crate::output::Reply;

const RULES_FILES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
const RULES_MARK: &str = "<!-- gm -->";
const RULES: &str = "## Finishing work

This project uses gm. Before you change a file, start a walk: `gm.instruction({prompt: \"<the task>\"})` in the
`gm_codemode` tool, or `gm instruction \"<the task>\"` in a shell. Follow its replies. Work is done when the walk
reaches COMPLETE, and not before.
";

pub async fn run(supervisor: &Supervisor, caller: &Caller, with_rules: bool) -> Result<Reply> {
    let project = supervisor.project(caller)?;
    let file = project.resolve(CONFIG_FILE)?;
    let mut written = Vec::new();
    let has_ci = supervisor
        .ask(TakePicture(Freshness::Watched), caller)
        .await?
        .files
        .keys()
        .any(|path| gm_messages::ci::is_workflow(path));
    let (checks, mut text) = if file.exists() {
        let checks = gm_config::settings::Settings::load(&project)?.checks.unwrap_or_default();
        (checks, format!("{CONFIG_FILE} is there already, and was left as it is.\n"))
    } else {
        let detected = supervisor.ask(ProposeChecks, caller).await?;
        let checks: Vec<_> = detected.into_iter().map(|check| CheckSpec { detected: false, ..check }).collect();
        // A default that was written down here would hide what a configuration repository sets.
        let mut config = json!({ "workflow": "auto" });
        if !checks.is_empty() {
            config["checks"] = json!(checks);
        }
        disk::write(&file, format!("{config:#}\n").as_bytes(), Durability::Synced)?;
        written.push(CONFIG_FILE);
        let none = if checks.is_empty() {
            "No tests were detected; add a check with a `name` and a `run` command.\n"
        } else {
            ""
        };
        (checks, format!("Wrote {CONFIG_FILE}; commit it.\n{none}"))
    };
    let place =
        |check: &CheckSpec| if check.packages.is_some() { ", in each package that a change reaches" } else { "" };
    text.extend(checks.iter().map(|check| format!("check {}: {}{}\n", check.name, check.run, place(check))));
    let offer = (has_ci && !written.is_empty()).then_some(
        "This project has CI. Set \"finish\": \"push\" and a walk also pushes to a branch of its own, and completes only when CI is green.",
    );
    text.extend(offer.map(|offer| format!("{offer}\n")));
    for name in if with_rules { add_rules(&project)? } else { Vec::new() } {
        text += &format!("Added gm's rules to {name}.\n");
        written.push(name);
    }
    Ok(Reply { value: json!({ "written": written, "checks": checks, "notices": Vec::from_iter(offer) }), text })
}

/// Adds to each rules file that exists, or else makes the first.
fn add_rules(project: &Project) -> Result<Vec<&'static str>> {
    let present: Vec<_> = RULES_FILES.into_iter().filter(|name| project.root.join(name).exists()).collect();
    let mut written = Vec::new();
    for name in if present.is_empty() { &RULES_FILES[..1] } else { &present } {
        let file = project.resolve(name)?;
        let bytes = disk::read(&file, gm_config::json::LARGEST)?.unwrap_or_default();
        let old = disk::text(&bytes, name)?;
        if !old.contains(RULES_MARK) {
            let gap = if old.is_empty() {
                ""
            } else if old.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            let added =
                format!("{gap}{RULES_MARK}\n{RULES}").replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" });
            disk::write_through(&file, &disk::encoded_like(&bytes, &(old + &added)))?;
            written.push(*name);
        }
    }
    Ok(written)
}
