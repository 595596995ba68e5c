//! False alarms: a public project's real commits, each judged as if an agent had made it.

use std::path::{Path, PathBuf};

use gm_testkit::Repo;

/// Prints every finding that would block, for reading, and then the counts.
pub fn run(gm: PathBuf, source: &Path, skip: usize, count: usize) {
    let scratch = Repo::empty(gm);
    scratch.with_env("SOURCE", source).git("clone -q --shared \"$SOURCE\" ../clone");
    let repo = scratch.at(scratch.beside("clone"));
    let commits = repo.git(&format!("rev-list --no-merges --min-parents=1 --skip={skip} --max-count={count} HEAD"));
    let mut tally = [("fail", 0), ("needs_person", 0), ("advisory", 0)];
    let mut judged = 0;
    for commit in commits.lines() {
        // A partial copy of a repository may lack a large file.
        if repo.git(&format!("checkout -qf {commit} 2>&1 || true")).contains("error") {
            continue;
        }
        judged += 1;
        let reply = repo.cli(&["verify", "--base", "HEAD^", "--no-checks"]);
        let gates = reply["gates"].as_array().unwrap_or_else(|| panic!("{commit}: {reply:?}"));
        let findings = gates
            .iter()
            .flat_map(|gate| gate["findings"].as_array().into_iter().flatten().map(move |finding| (gate, finding)));
        for (gate, finding) in findings.filter(|(_, finding)| finding["status"] != "advisory") {
            let [status, name, path, message, detail] =
                [&finding["status"], &gate["name"], &finding["path"], &finding["message"], &finding["detail"]]
                    .map(|text| text.as_str().unwrap_or_default());
            println!("{commit:.8} {status} {name} {path}:{} {message} {detail:?}", finding["line"]);
        }
        let worst = tally.iter_mut().find(|(status, _)| gates.iter().any(|gate| gate["status"] == *status));
        worst.into_iter().for_each(|(_, commits)| *commits += 1);
    }
    let [failed, asked, replayed] = tally.map(|(_, commits)| commits);
    println!("{judged} commits: {failed} fail, {asked} ask a person, {replayed} would be replayed");
}
