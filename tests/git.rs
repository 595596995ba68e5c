//! The git verbs, against real git.

use gm_testkit::Repo;
use serde_json::json;

use crate::shop::*;

pub fn with_remote(repo: Repo) -> Repo {
    repo.sh("git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git push -qu origin main");
    repo
}

fn pushing() -> Repo {
    with_remote(shop_with(json!({"finish": "push", "checks": [{"name": "tests", "run": "sh test.sh"}]})))
}

#[test]
fn finalize_commits_the_walks_work_and_leaves_the_users() {
    let repo = with_remote(shop());
    repo.append("README.md", "Staged.\n").append("price.sh", "# mine\n").write("scratch", "x").git("add README.md");
    repo.begin().fix().write("-odd name*.sh", "true\n").resolve("fix", "price.sh:2").ok();
    let reply = repo.cli(&["git_finalize", "--message=--amend; #1 $(id)"]).ok();
    assert_eq!((&reply["pushed"], &reply["excluded"]), (&json!(false), &json!(["README.md", "price.sh", "scratch"])));
    assert_eq!(
        repo.git("show --name-only --format=%s"),
        "--amend; #1 $(id)\n\n-odd name*.sh\n.gm/prd/fix.yml\nprice.sh"
    );
    assert_eq!(repo.git("status --short"), "M  README.md\n M price.sh\n?? scratch");
    assert!(!repo.git("show HEAD:price.sh").contains("# mine") && repo.read("price.sh").contains("# mine"));
    repo.completes().says("CI did not run");
    assert_ne!(repo.git("rev-parse HEAD"), repo.git("-C ../remote.git rev-parse main"));
}

#[test]
fn finalize_makes_the_first_commit_and_runs_the_users_hooks() {
    let repo = empty();
    repo.begin()
        .write("a.md", "A\n")
        .write(".git/hooks/pre-commit", "#!/bin/sh\necho not today; exit 1\n")
        .sh("chmod +x .git/hooks/pre-commit");
    repo.cli(&["git_finalize"]).refused("git_failed").says("not today");
    assert_eq!(repo.sh("rm .git/hooks/pre-commit; git ls-files"), "");
    repo.cli(&["git_finalize"]).ok();
    assert_eq!(repo.cli(&["git_log"])["commits"][0]["subject"], TASK);
    repo.cli(&["git_commit", "Again"]).refused("nothing_to_commit");
}

#[test]
fn a_secret_is_neither_committed_nor_pushed() {
    let repo = with_remote(shop());
    let head = repo.git("rev-parse HEAD");
    repo.begin().write("env.sh", &format!("KEY={}_{}\n", "ghp", "Zr8kT2mQv9XwL4nBc7Hd1YsF6gJp3AeU5oKi"));
    assert!(!repo.cli(&["git_finalize"]).refused("secret_refused").says("env.sh").to_string().contains("Zr8kT2"));
    assert_eq!(repo.git("rev-parse HEAD"), head);
    repo.commit().sh("git rm -q env.sh");
    repo.commit().cli(&["git_push"]).refused("secret_refused");
}

#[test]
fn under_push_the_work_goes_to_a_branch_of_its_own() {
    let repo = pushing();
    let main = repo.git("rev-parse main");
    repo.begin().fix().resolve("fix", "price.sh:2").ok();
    let branch = repo.cli(&["git_finalize", "Fix"]).ok().text("/branch");
    assert!(branch.starts_with("gm/w-"));
    assert_eq!([repo.git("rev-parse main"), repo.git("-C ../remote.git rev-parse main")], [main.clone(), main]);
    assert_eq!(repo.git(&format!("-C ../remote.git rev-parse {branch}")), repo.git("rev-parse HEAD"));
    repo.completes().says("no workflow applies");
}

#[test]
fn the_users_finish_is_a_ceiling() {
    let repo = pushing();
    repo.write("../home/.gm/gm.config.json", r#"{"finish": "commit"}"#).begin().fix();
    assert_eq!(repo.cli(&["git_finalize"]).ok()["pushed"], false);
    repo.cli(&["git_push"]).refused("finish_ceiling");
    repo.write("../home/.gm/gm.config.json", r#"{"finish": "worktree"}"#)
        .cli(&["git_commit", "No", "--allow-empty"])
        .refused("finish_ceiling");
}

#[test]
fn no_push_is_forced() {
    let repo = with_remote(shop());
    repo.sh("git clone -q ../remote.git ../other; cd ../other; git commit -q --allow-empty -m Theirs; git push -q");
    repo.fix().commit().cli(&["git_push"]).refused("git_failed").says("git_pull");
    repo.cli(&["git_push", "--force"]).refused("would_lose_work");
    for body in [json!({"branch": "+main"}), json!({"branch": "a:main"}), json!({"rev": "--force"})] {
        repo.gm("git_push", body).refused("invalid_args");
    }
    repo.gm("git_push", json!({"remote": repo.beside("remote.git")})).refused("not_found");
    repo.cli(&["git_push", "--recover-remote-moved"]).ok();
    assert!(repo.git("-C ../remote.git log --format=%s main").contains("Theirs"));
    repo.cli(&["git_commit", "Reword", "--amend"]).refused("would_lose_work");
}

#[test]
fn no_verb_destroys_uncommitted_work() {
    let repo = shop();
    repo.sh("git checkout -qb other; echo theirs > README.md; echo theirs > local; git add -A; git commit -qm Other; git checkout -q main; echo local > .git/info/exclude; git worktree add -q ../tree");
    repo.write("local", "mine\n").write("../tree/local", "mine\n");
    repo.cli(&["git_merge", "other"]).refused("would_lose_work");
    repo.write("README.md", "mine\n");
    let refused = [
        ("git_checkout", json!({"ref": "other"})),
        ("git_checkout", json!({"paths": ["README.md"]})),
        ("git_checkout", json!({"ref": "README.md"})),
        ("git_checkout", json!({"ref": "-f"})),
        ("git_branch", json!({"delete": "other"})),
        ("git_worktree", json!({"action": "remove", "path": "../tree"})),
        ("git_diff", json!({"range": "--output=README.md"})),
    ];
    for (verb, body) in refused {
        assert_eq!(repo.gm(verb, body.clone())["ok"], false, "{verb} {body}");
    }
    assert_eq!(repo.sh("cat README.md local ../tree/local"), "mine\nmine\nmine");
}

#[test]
fn stash_merge_revert_and_the_verbs_that_look() {
    let repo = shop();
    repo.begin().fix().cli(&["git_diff", "walk"]).ok().says("100 - $2");
    assert_eq!(repo.cli(&["git_status"])["modified"], json!(["price.sh"]));
    repo.cli(&["git_stash"]).ok();
    assert!(repo.read("price.sh").contains(BUG) && repo.root.join(".gm/prd/fix.yml").exists());
    repo.cli(&["git_stash", "--action", "pop"]).ok();
    repo.cli(&["git_checkout", "side", "--create"]).ok();
    repo.cli(&["git_commit", "Fix", "--paths", "price.sh"]).ok();
    repo.cli(&["git_checkout", "main"]).ok();
    repo.swap("price.sh", BUG, "$1").git("commit -qam Clash");
    assert_eq!(repo.cli(&["git_merge", "side"]).refused("conflict")["conflicts"], json!(["price.sh"]));
    let saved = repo.write("price.sh", "half resolved\n").cli(&["git_merge", "--abort"]).ok().text("/output");
    let saved = saved.rsplit(' ').next().unwrap().trim_end_matches('.');
    assert_eq!(repo.cli(&["git_show", saved, "--path", "price.sh"])["text"], "half resolved\n");
    repo.cli(&["git_revert", "HEAD"]).ok();
    assert!(repo.read("price.sh").contains(BUG));
    repo.cli(&["git_worktree", "--action", "add", "--path", "../task"]).ok();
    assert_eq!(repo.cli(&["git_branch"])["branches"], json!(["main", "side", "task"]));
    repo.cli(&["git_worktree", "--action", "remove", "--path", "../task"]).ok();
}

#[test]
fn a_users_file_that_only_looks_new_is_not_committed() {
    let repo = shop();
    repo.write(".gitignore", ".env\n")
        .commit()
        .sh("echo A=1 > .env; echo mine > notes; touch -t 202001010000 .env notes");
    repo.begin().fix().write(".gitignore", "\n").sh("mv notes notes2; mv README.md GUIDE.md");
    assert_eq!(repo.cli(&["git_finalize"]).ok()["excluded"], json!([".env", "notes2"]));
}

#[test]
fn staged_edits_detached_commits_and_earlier_commits_are_not_lost() {
    let repo = shop();
    repo.begin().fix().sh("echo staged > README.md; git add README.md; git show HEAD:README.md > README.md");
    repo.cli(&["git_stash"]).ok();
    repo.cli(&["git_stash", "--action", "pop"]).ok();
    assert_eq!(repo.git("show :README.md"), "staged");
    repo.sh("git worktree add -q --detach ../loose; git -C ../loose commit -q --allow-empty -m Loose");
    repo.cli(&["git_worktree", "--action", "remove", "--path", "../loose"]).refused("would_lose_work");
    repo.cli(&["git_commit", "Mine now", "--amend"]).refused("would_lose_work");
}

#[test]
fn a_servers_status_and_diff_are_those_of_a_fresh_look_after_any_steps() {
    let steps = [
        "echo NUMBER >> FILE",
        "echo NUMBER >> FILE",
        "echo NUMBER >> FILE",
        "rm -f FILE",
        "chmod +x FILE",
        "git add -f FILE",
        "git add -N FILE",
        "git rm -q --cached FILE",
        "git checkout -q HEAD FILE",
        "git commit -qm Step",
        "git reset -q",
        "git stash -q",
    ];
    let files = ["price.sh", "new.txt", "sub/a.txt", "ignored/b.txt", "sub/c.log"];
    for seed in 0..3 {
        let (repo, mut random) = (shop(), fastrand::Rng::with_seed(seed));
        repo.write(".gitignore", "ignored/\n*.log\n").commit().begin();
        let (mut server, mut done) = (repo.mcp(), Vec::new());
        for number in 0..40 {
            let step = random.choice(steps).unwrap().replace("FILE", random.choice(files).unwrap());
            repo.sh(&format!("mkdir -p sub ignored; {} || true", step.replace("NUMBER", &number.to_string())));
            done.push(step);
            for (verb, body, part) in [("git_status", json!({}), ""), ("report", json!({"format": "json"}), "/changed")]
            {
                let [kept, fresh] = [server.gm(verb, body.clone()), repo.gm(verb, body)].map(|reply| {
                    let mut reply = reply.ok().0;
                    reply.as_object_mut().unwrap().shift_remove("reminder");
                    reply.pointer(part).cloned().unwrap()
                });
                assert_eq!(kept, fresh, "{done:?}");
            }
        }
    }
}
