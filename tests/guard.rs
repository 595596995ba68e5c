//! No git verb loses anything of the user's.

use std::collections::BTreeSet;

use gm_testkit::Repo;
use serde_json::{Value, json};

use crate::{git::with_remote, shop::*};

fn hook(repo: &Repo, name: &str, script: &str) {
    repo.write(&format!(".git/hooks/{name}"), &format!("#!/bin/sh\n{script}\n")).sh("chmod +x .git/hooks/*");
}

fn start_session(repo: &Repo, id: &str) {
    let payload = json!({"session_id": id, "cwd": repo.root}).to_string();
    assert!(repo.run(&["hook", "session-start", "--host", "claude"], &payload).status.success());
}

#[test]
fn a_commit_names_its_files_and_leaves_out_what_may_be_another_sessions() {
    let alone = shop();
    alone.begin().fix().write("NOTES.txt", "Mine\n").resolve("fix", "price.sh:2").ok();
    let reply = alone.cli(&["git_finalize"]).ok().says("3 files: NOTES.txt, price.sh, .gm/prd/fix.yml");
    assert_eq!(reply["files"], json!(["NOTES.txt", "price.sh", ".gm/prd/fix.yml"]));

    for order in [["mine", "other"], ["other", "mine"]] {
        let repo = shop();
        order.iter().for_each(|id| start_session(&repo, id));
        let repo = repo.with_env("CLAUDE_CODE_SESSION_ID", "mine");
        repo.begin()
            .fix()
            .write("draft.sh", "half(\n")
            .append("README.md", "Theirs.\n")
            .resolve("fix", "price.sh:2")
            .ok();
        let reply = repo.cli(&["git_finalize"]).ok().says("may be another session's");
        assert_eq!(reply["files"], json!(["price.sh", ".gm/prd/fix.yml"]));
        assert_eq!(reply["excluded"], json!(["README.md", "draft.sh"]));
        repo.completes().says("Not committed, since no row cites them");
    }
}

#[test]
fn an_edit_that_git_could_overlook_is_committed() {
    // Same size, and the time of the index: only the index's own time tells git to read the file.
    let repo = shop();
    repo.git("config core.trustctime false");
    repo.sh("touch -t 202401010000 README.md; git update-index --refresh; touch -r README.md .git/index");
    repo.begin().sh("echo '# Shoe' > README.md; touch -t 202401010000 README.md .git/index");
    repo.cli(&["git_commit", "Rename", "--paths", "README.md"]).ok();
    assert_eq!(repo.git("show HEAD:README.md"), "# Shoe");

    repo.git("update-index --assume-unchanged price.sh");
    repo.fix()
        .sh("mkdir ../pkg; echo A > ../pkg/old.txt; touch -t 202001010000 ../pkg/old.txt; cp -p ../pkg/old.txt .");
    repo.cli(&["git_finalize"]).ok().says("old.txt");
    assert!(repo.git("show HEAD:price.sh").contains(FIX));
    assert_eq!(repo.git("ls-files -v price.sh"), "h price.sh");
}

#[test]
fn the_index_and_the_hooks_end_as_after_git_commit() {
    let repo = shop();
    repo.write("VERSION", "1\n").commit();
    hook(
        &repo,
        "pre-commit",
        "echo 2 > VERSION; git add VERSION; sed -i.old 's/total() {/total () {/' price.sh; rm price.sh.old; git add -A",
    );
    repo.append("price.sh", "# staged\n").git("add price.sh");
    repo.swap("price.sh", "# staged", "# draft").write("notes", "mine\n");
    repo.begin().swap("price.sh", "shown as", "shown just as").cli(&["git_finalize"]).ok().says("VERSION");
    let committed = repo.git("show HEAD:price.sh");
    assert!(committed.contains("total () {") && committed.contains("just as") && !committed.contains("# draft"));
    assert_eq!(repo.git("status --short"), "MM price.sh\n?? notes");
    assert_eq!(repo.git("show :price.sh"), format!("{committed}\n# staged"));
    assert!(repo.read("price.sh").ends_with("# draft\n"));
}

#[test]
fn a_staged_version_that_cannot_stay_is_saved() {
    let repo = shop();
    repo.begin().swap("price.sh", BUG, "staged by hand").git("add price.sh");
    let saved = repo.swap("price.sh", "staged by hand", FIX).cli(&["git_finalize"]).ok().text("/saved");
    let folder = saved.split(' ').find(|word| word.starts_with(".git/gm/saved/")).unwrap().trim_end_matches(':');
    assert!(repo.read(&format!("{folder}staged/price.sh")).contains("staged by hand"));
    assert_eq!(repo.git("status --short"), "");
}

#[test]
fn conflict_markers_are_not_committed_and_complete_no_walk() {
    for operation in ["merge side", "rebase side", "cherry-pick side"] {
        let repo = shop();
        repo.sh("git checkout -qb side; echo A > README.md; git commit -qam A; git checkout -q main");
        repo.begin().write("README.md", "B\n").do_the_work();
        repo.sh(&format!("! git {operation} >/dev/null 2>&1"));
        repo.cli(&["git_finalize"]).refused("conflict").says("under way");
        repo.cli(&["git_add", "--paths", "README.md"]).refused("conflict");
        repo.cli(&["git_commit", "Done", "--add-all"]).refused("conflict");
        repo.cli(&["git_checkout", "other", "--create"]).refused("conflict");
        assert!(repo.finish().closed_gates().contains(&"worktree-clean"), "{operation}");
        repo.sh(&format!("git add -A; GIT_EDITOR=true git {} --continue", operation.trim_end_matches(" side")));
        repo.finish().denied_by(&["no-admit-deferral-markers"]).says("merge conflict");
    }
}

#[test]
fn markers_are_found_in_a_memory_and_after_indenting() {
    for (path, indent) in [(".gm/memories/rates.md", ""), ("rates.yml", "  ")] {
        let repo = shop();
        let conflict = ["<".repeat(7) + " HEAD", "a".into(), "=".repeat(7), "b".into(), ">".repeat(7) + " side"];
        repo.begin().write(path, &conflict.map(|line| format!("{indent}{line}\n")).concat()).do_the_work();
        repo.finish().denied_by(&["no-admit-deferral-markers"]).says(path);
    }
}

#[test]
fn what_git_ignores_or_overlooks_is_not_overwritten() {
    let cases = [
        ("ln -s /nowhere data", "mkdir data; echo mine > data/a", "data/a"),
        ("mkdir data; echo x > data/a", "echo mine > data", "data"),
        ("echo x >> README.md", "echo mine > README.md; git update-index --assume-unchanged README.md", "README.md"),
        ("git rm -q README.md", "echo mine > README.md; git update-index --skip-worktree README.md", "README.md"),
    ];
    for (theirs, mine, file) in cases {
        let repo = with_remote(shop());
        repo.sh(&format!(
            "git checkout -qb side; {theirs}; git add -A; git commit -qm Theirs; git push -q origin side:main"
        ));
        repo.sh(&format!("git checkout -q main; echo data > .git/info/exclude; {mine}"));
        let verbs: [&[&str]; 4] =
            [&["git_pull"], &["git_pull", "--rebase"], &["git_merge", "side"], &["git_checkout", "side"]];
        verbs.iter().for_each(|verb| _ = repo.cli(verb).refused("would_lose_work").says(file));
        assert_eq!(repo.read(file), "mine\n");
    }
}

#[test]
fn a_rebase_through_a_commit_that_had_an_ignored_file_is_refused() {
    let repo = with_remote(shop());
    repo.sh("git commit -q --allow-empty -m Theirs; git push -q; git reset -q --hard HEAD^");
    repo.write(".env", "old\n").commit().sh("git rm -q .env; echo .env > .gitignore");
    repo.commit().write(".env", "mine\n").cli(&["git_pull", "--rebase"]).refused("would_lose_work");
    assert_eq!(repo.read(".env"), "mine\n");
}

#[test]
fn a_worktree_is_not_removed_whatever_status_is_told_to_show() {
    for holds in ["echo a > new", "echo a > .env", "echo a >> README.md; git update-index --assume-unchanged README.md"]
    {
        let repo = shop();
        repo.sh("git config status.showUntrackedFiles no; echo .env > .git/info/exclude; git worktree add -q ../task");
        repo.at(repo.beside("task")).sh(holds);
        repo.cli(&["git_worktree", "--action", "remove", "--path", "../task"]).refused("would_lose_work");
    }
}

#[test]
fn a_file_that_the_walk_stops_ignoring_stays_the_users() {
    let repo = shop();
    repo.write(".gitignore", ".env\n").commit().write(".env", "A=1\n");
    repo.begin().fix().write(".gitignore", "*.o\n").append(".env", "B=2\n").resolve("fix", "price.sh:2").ok();
    assert_eq!(repo.cli(&["git_finalize"]).ok()["excluded"], json!([".env"]));
    repo.completes().says("no longer ignores");
}

#[test]
fn only_the_user_can_let_gm_push_a_default_branch() {
    let config =
        json!({"finish": "push", "push_branches": ["main"], "checks": [{"name": "tests", "run": "sh test.sh"}]});
    let repo = with_remote(shop_with(config.clone()));
    assert!(repo.begin().fix().cli(&["git_finalize"]).ok().text("/branch").starts_with("gm/"));
    assert_eq!(repo.git("-C ../remote.git rev-parse main"), repo.git("rev-parse main"));
    let repo = with_remote(shop_with(config));
    repo.configure_user(json!({"push_branches": ["main"]}));
    assert_eq!(repo.begin().fix().cli(&["git_finalize"]).ok()["branch"], "main");
}

const NAMES: [&str; 9] = ["a", "b", "d", "d/x", "d/e/y", "e/z", "-odd name*", "ü \"q\"", "build/out"];

/// A worktree that is changed at random. Each line that the user writes is unlike any other.
struct Messy {
    repo: Repo,
    random: fastrand::Rng,
    written: usize,
    story: Vec<String>,
}

impl Messy {
    fn sh(&mut self, script: String) {
        self.repo.sh(&format!("({script}) >/dev/null 2>&1 || true"));
        self.story.push(script);
    }

    fn change(&mut self, label: &str, steps: &[&str]) {
        self.written += 1;
        let (name, step) = (self.random.choice(NAMES).unwrap(), self.random.choice(steps).unwrap());
        let room = r#"p=$f; while p=$(dirname "$p"); [ "$p" != . ]; do [ -d "$p" ] || rm -f "$p"; done; mkdir -p "$(dirname "$f")""#;
        let step = step.replace("LINE", &format!("{label}-{}.", self.written));
        self.sh(format!(r#"f='./{name}'; export GIT_LITERAL_PATHSPECS=1; {room}; {step}"#));
    }

    fn history(&mut self, branch: &str) {
        let steps = [
            r#"rm -rf "$f"; echo LINE > "$f""#,
            r#"rm -rf "$f"; echo LINE > "$f""#,
            r#"rm -rf "$f""#,
            r#"rm -rf "$f"; ln -s LINE "$f""#,
        ];
        self.sh(format!("git checkout -qB {branch}"));
        for _ in 0..2 {
            (0..3).for_each(|_| self.change("committed", &steps));
            self.sh("git add -Af; git commit -m Step".into());
        }
    }

    fn mess(&mut self) {
        let steps = [
            r#"[ -L "$f" ] || echo LINE >> "$f""#,
            r#"rm -rf "$f"; echo LINE > "$f""#,
            r#"rm -rf "$f"; echo LINE > "$f"; git add -f "$f""#,
            r#"rm -rf "$f"; echo LINE > "$f"; git add -f "$f"; echo laterLINE > "$f""#,
            r#"rm -rf "$f"; echo LINE > "$f"; git add -f "$f"; rm "$f""#,
            r#"rm -rf "$f"; ln -s LINE "$f""#,
            r#"rm -rf "$f"; mkdir "$f"; echo LINE > "$f/inner""#,
            r#"git rm -r --cached "$f"; rm -rf "$f"; echo LINE > "$f"; echo "${f#.}" >> .git/info/exclude"#,
            r#"rm -rf "$f"; echo LINE > "$f"; echo "${f#.}" >> .git/info/exclude"#,
            r#"git update-index --assume-unchanged "$f"; rm -rf "$f"; echo LINE > "$f""#,
            r#"git update-index --skip-worktree "$f"; rm -rf "$f"; echo LINE > "$f""#,
        ];
        (0..self.random.usize(1..4)).for_each(|_| self.change("mine", &steps));
    }

    /// The user's lines in these folders' files and links, and with `git` in the index and all commits.
    fn lines(&self, folders: &str, git: &str) -> BTreeSet<String> {
        let files =
            format!(r"find {folders} -name .git -prune -o -type f -exec cat {{}} + -o -type l -exec readlink {{}} +");
        let blobs = format!("{{ git ls-files -s | cut -d' ' -f2; {git}; }} | git cat-file --batch");
        let all = self.repo.sh(&format!("{{ {files}; {blobs}; }} | grep -aoE '(later)?mine-[0-9]+\\.' || true"));
        all.lines().map(str::to_owned).collect()
    }

    fn verb(&mut self) -> (&'static str, Value) {
        let (path, other) = (self.random.choice(NAMES).unwrap(), self.random.choice(["side", "main"]).unwrap());
        let verbs = [
            ("git_checkout", json!({"ref": other})),
            ("git_checkout", json!({"ref": other, "paths": [path]})),
            ("git_checkout", json!({"ref": other, "paths": ["."]})),
            ("git_merge", json!({"ref": other})),
            ("git_merge", json!({"abort": true})),
            (
                "git_pull",
                json!({"remote": "origin", "branch": "side", "rebase": self.random.bool(), "autostash": self.random.bool()}),
            ),
            ("git_revert", json!({"ref": "HEAD"})),
            ("git_stash", json!({"include_untracked": self.random.bool()})),
            ("git_stash", json!({"paths": [path]})),
            ("git_stash", json!({"action": "pop"})),
            ("git_add", json!({"paths": [self.random.choice([path, "."])]})),
            ("git_commit", json!({"message": "Some", "paths": [path]})),
            ("git_commit", json!({"message": "All", "add_all": true})),
            ("git_finalize", json!({})),
        ];
        self.random.choice(verbs).unwrap()
    }
}

#[test]
fn every_line_of_the_users_survives_random_verbs() {
    let first = std::env::var("GM_FUZZ").ok().map(|seed| seed.parse::<u64>().unwrap());
    let (mut succeeded, mut saved) = (0, 0);
    for seed in first.map_or((0..12).chain(172..173), |first| (first..first + 300).chain(0..0)) {
        let mut it = Messy { repo: shop(), random: fastrand::Rng::with_seed(seed), written: 0, story: Vec::new() };
        it.history("main");
        it.history("side");
        it.sh("git clone --bare . ../remote.git; git remote add origin ../remote.git; git checkout main".into());
        if it.random.bool() {
            it.history("main");
        }
        let setting = ["status.showUntrackedFiles no", "merge.autoStash true", "core.ignoreStat true", "gc.auto 0"];
        let (setting, operation) =
            (it.random.choice(setting).unwrap(), ["merge", "rebase", "cherry-pick"].get(it.random.usize(..9)));
        it.sh(format!("git config {setting}"));
        it.mess();
        it.repo.begin();
        operation.into_iter().for_each(|operation| it.sh(format!("git {operation} side")));
        for _ in 0..6 {
            it.mess();
            let (before, (verb, body)) = (it.lines(".", "true"), it.verb());
            let reply = it.repo.gm(verb, body.clone());
            it.story.push(format!("{verb} {body} -> {}", reply.0));
            assert_ne!(reply["error_code"], "internal", "{}", reply.0);
            let said = reply.0.to_string();
            let named: Vec<_> = said.split([' ', ':']).filter(|word| word.starts_with(".git/gm/saved/")).collect();
            (succeeded, saved) = (succeeded + usize::from(reply["ok"] == true), saved + named.len().min(1));
            let commits = "git rev-list --objects --no-object-names --all HEAD $(git stash list --format=%H) $(cat .git/rebase-merge/autostash 2>/dev/null)";
            let after = it.lines(&format!(". {}", named.join(" ")), commits);
            let lost: Vec<_> = before.difference(&after).collect();
            assert!(lost.is_empty(), "seed {seed} lost {lost:?} after:\n{}", it.story.join("\n"));
        }
    }
    assert!(succeeded >= 20 && saved >= 2, "{succeeded} verbs succeeded, and {saved} saved something");
}
