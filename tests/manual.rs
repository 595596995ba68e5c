//! Runs the examples of the README and the manual.
//!
//! Each page starts in the project that docs/first-walk.md sets up. A comment `<!-- run: SCRIPT -->` prepares what the
//! page only describes. Each `$` line of a `console` block is run and must print the lines below it, where `...` stands
//! for any text. Each `json` block that follows `<!-- settings -->` must be valid settings.

use std::path::{Path, PathBuf};

use gm_testkit::Repo;
use regex::Regex;

use crate::shop::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.is_file())
        .chain([root().join("README.md")])
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// Without what differs from run to run: ids, hashes, times and sizes.
fn steady(text: &str) -> String {
    let varying =
        r"\b(rc|w|gate)-[0-9a-z]{8}\b|\b[0-9a-f]{7,}\b|\b[0-9][0-9.,]* ?(ms|s|[KM]B|bytes)\b|\b\d{4}-\d\d-\d\d\b";
    Regex::new(varying).unwrap().replace_all(text, "#").lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn fault_in(block: &str, shop: &Repo) -> Option<String> {
    format!("\n{block}").split("\n$ ").skip(1).find_map(|example| {
        let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
        let printed =
            shop.sh(&format!("echo .; {{ {command}\n}} 2>&1 || true"))[1..].trim_start_matches('\n').to_owned();
        let pattern = regex::escape(&steady(shown))
            .replace("\\.\\.\\.\n", "...")
            .replace("\\.\\.\\.", "...")
            .replace("...", "(?s:.*)");
        let is_as_shown = Regex::new(&format!("^{pattern}$")).unwrap().is_match(&steady(&printed));
        (!is_as_shown).then(|| format!("`{command}` prints:\n{printed}"))
    })
}

#[test]
#[ignore = "needs Python and Node"]
fn every_example_prints_what_the_page_shows() {
    let steps = Regex::new(
        r"(?s)<!-- run:(?<run>.*?)-->|```console\n(?<console>.*?)```|<!-- settings -->\s*```json\n(?<json>.*?)```",
    )
    .unwrap();
    let first = std::fs::read_to_string(root().join("docs/first-walk.md")).unwrap();
    let set_up = first.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    let (mut faults, mut examples) = (Vec::new(), 0);
    for (path, page) in pages().iter().filter(|(_, page)| steps.is_match(page)) {
        let outside = empty();
        let search = format!("{}:{}", outside.binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let outside =
            outside.at(outside.beside("home")).with_env("PATH", search).with_env("HOME", outside.beside("home"));
        let shop = outside.at(outside.root.join("shop")).with_env("PYTHONDONTWRITEBYTECODE", "1");
        outside.sh(&format!("git config --global init.defaultBranch main\n{set_up}"));
        for step in steps.captures_iter(page) {
            step.name("run").map(|script| shop.sh(script.as_str()));
            let of_settings = step.name("json").and_then(|json| {
                let reply = empty().write(".gm/gm.config.json", json.as_str()).cli(&["fsm-validate"]);
                (reply["ok"] != true).then(|| reply.to_string())
            });
            let fault = of_settings.or_else(|| fault_in(step.name("console")?.as_str(), &shop));
            faults.extend(fault.map(|fault| format!("{}: {fault}", path.display())));
            examples += 1;
        }
    }
    assert!(faults.is_empty() && examples > 10, "{}", faults.join("\n\n"));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let slug = |line: &str| {
        let title = line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        title.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name("").join(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == wanted.as_str())
            };
            broken.extend(
                (!target.exists() || !found.get(2).is_none_or(has_heading))
                    .then(|| format!("{}: {}", path.display(), &found[0])),
            );
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
