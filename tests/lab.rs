//! The lab, by each method: it harms nothing, stands for its tree, and is checked before it is believed.

use std::process::Stdio;

use gm_testkit::{Reply, Repo, eventually};
use serde_json::json;

use crate::shop::*;

/// The project, for the best method that the system offers and for the copy, with its labs in a folder of its own.
fn by_each_method(make: impl Fn() -> Repo) -> [Repo; 2] {
    ["best", "copy"].map(|method| {
        let repo = make();
        std::fs::create_dir(repo.beside("tmp")).unwrap();
        repo.with_env("GM_LAB", method).with_env("TMPDIR", repo.beside("tmp"))
    })
}

/// The mended shop, whose check is a script that first runs `script`.
fn shop_running(script: &str) -> Repo {
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": "sh run.sh"}]}));
    repo.write("run.sh", &format!("{script}\nsh test.sh\n")).fix().commit();
    repo
}

/// Takes that line out again, so that finishing replays the old script in a lab.
fn take_out(repo: &Repo) -> &Repo {
    repo.begin().write("run.sh", "sh test.sh\n").resolve("fix", "run.sh:1").ok();
    repo.git("commit -qm Work run.sh");
    repo
}

fn replay(repo: &Repo) -> Reply {
    take_out(repo).finish()
}

fn labs(repo: &Repo, filter: &str) -> String {
    repo.sh(&format!("find ../tmp/gm-labs-* {filter}"))
}

#[test]
fn a_check_that_destroys_all_it_can_reach_leaves_the_project_as_it_was() {
    let destroy = r#"echo ran >> "$LOG"
find -L . ../shared ../data -type f 2>/dev/null | while read -r file; do echo spoilt > "$file"; done
echo spoilt > "$PROJECT/README.md"
. ./paths.conf; rm -f "$DEPENDENCY"
git worktree list --porcelain | sed -n 's/^worktree //p' | while read -r dir; do rm -f "$dir/README.md"; done
rm -rf ./linked/* ./far/* ../shared ../data ./* ./.[!.]*; exit 1"#;
    let make = || {
        let repo = shop_running(destroy);
        repo.write(".gitignore", ".env\nnode_modules\nlinked\nfar\n.venv\npaths.conf\n")
            .commit()
            .git("worktree add -q ../other");
        repo.sh(r#"echo "DEPENDENCY='$PWD/node_modules/dep/index.js'" > paths.conf; mkdir ../data ../lib; echo 1 > ../lib/a; ln -s "$PWD/../lib" ../data/lib"#);
        repo.write("../shared/secret.env", "A=1\n")
            .write("../data/rows.csv", "1\n")
            .write("node_modules/dep/index.js", "1\n");
        repo.sh(r#"ln -s "$PWD/../shared/secret.env" .env; ln -s ../data linked; ln -s "$PWD/../data" far; mkdir .venv
            ln -s "$PWD/price.sh" .venv/own; ln node_modules/dep/index.js ../data/store.js"#);
        repo.with_env("LOG", repo.beside("log")).with_env("PROJECT", &repo.root)
    };
    for repo in by_each_method(make) {
        let state = "find . ../shared ../data ../lib ../other ! -path './.git/*' ! -path './.gm/*' ! -name run.sh -type f \
            -exec cksum {} + -o -type l ! -path './.git/*' -print | sort";
        let before = repo.sh(state);
        replay(&repo).refused("gate_denied").says("with the base's tests and harness");
        assert!(repo.read("../log").starts_with("ran\n"));
        assert_eq!(repo.sh(state), before);
        assert_eq!(repo.sh("git fsck --no-dangling; git status --short -uno; git log -1 --format=%s"), "Work");
    }
}

#[test]
fn a_lab_has_the_ignored_files_filters_submodules_and_commits_of_its_tree() {
    let look = r#"printf '%s\n' "$(cat version.txt) $(cat sub/file) $(od -An -c crlf.txt | tr -d ' ') $(cat up.txt) $(git describe) \
        [$(git status --short -uno)] $(ls new 2>/dev/null)" >> "$LOG""#;
    let make = |is_linked: bool| {
        let repo = shop();
        repo.sh("git init -q ../sub; cd ../sub; echo one > file; git add -A; git commit -qm One; echo two > file; git commit -qam Two");
        repo.sh(r"git submodule -q add ../sub sub; git -C sub checkout -q HEAD^; echo version.txt > .gitignore
            git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z'
            printf 'crlf.txt eol=crlf\nup.txt filter=up\n' > .gitattributes; printf 'a\r\n' > crlf.txt; echo OLD > up.txt");
        repo.write("test.sh", &format!("{look}\necho '1 passed, 0 failed, 1 skipped'\n. ./price.sh\n"))
            .commit()
            .git("tag -am v1 v1");
        let repo = repo.with_env("LOG", repo.beside("log"));
        if !is_linked {
            return repo;
        }
        repo.sh("git worktree add -q ../linked; git -C ../linked submodule -q update --init");
        repo.at(repo.beside("linked"))
    };
    for repo in [false, true].into_iter().flat_map(|is_linked| by_each_method(|| make(is_linked))) {
        repo.write("version.txt", "1.2\n")
            .begin()
            .write("crlf.txt", "b\r\n")
            .write("up.txt", "NEW\n")
            .write("new/file", "x\n");
        repo.git("-C sub checkout -q origin/HEAD");
        let head = repo.do_the_work().git("rev-parse HEAD");
        repo.finish();
        let seen: Vec<_> =
            repo.read("../log").lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        assert!(seen[0].starts_with(r"1.2 two b\r\n NEW v1-1-"), "{seen:?}");
        assert_eq!(seen[1], r"1.2 one a\r\n OLD v1 []");
        assert_eq!(repo.sh("git rev-parse HEAD; cat sub/file; git status --short"), format!("{head}\ntwo"));
    }
}

#[test]
fn a_lab_that_does_not_do_as_the_worktree_does_is_not_believed() {
    // Only the worktree's own path passes, in the old test and the new alike.
    let make = || {
        let repo = shop_running("true");
        repo.append("test.sh", "case $PWD in */gm-labs-*) exit 1;; esac\n").commit();
        repo
    };
    for repo in by_each_method(make) {
        replay(&repo).refused("gate_denied").says("could not replay").says("with nothing changed it failed");
        repo.cli(&["gates"]).ok().says("could not replay");
    }
}

#[test]
fn a_lab_whose_tests_run_somewhere_else_is_not_believed() {
    let make = || {
        let repo = shop_running("true");
        let config = json!({"checks": [{"name": "tests", "run": "cd \"$ELSEWHERE\" && sh run.sh"}]});
        repo.write(".gm/gm.config.json", &config.to_string()).commit().sh("cp -R . ../elsewhere");
        repo.with_env("ELSEWHERE", repo.beside("elsewhere"))
    };
    for repo in by_each_method(make) {
        replay(&repo).refused("gate_denied").says("runs the tests elsewhere");
    }
}

#[test]
fn a_reused_copy_follows_the_worktree_and_forgets_what_ran_in_it() {
    let script = r#"echo "$(cat deps/a) $(ls deps | tr '\n' ' ')" >> "$LOG"; echo b > deps/a; rm -f deps/keep; touch deps/litter; chmod a-w deps"#;
    let [_, repo] = by_each_method(|| {
        let repo = shop_running(script);
        repo.write(".gitignore", "deps\n")
            .commit()
            .write("deps/a", "a\n")
            .write("deps/keep", "")
            .write("deps/gone", "");
        repo.with_env("LOG", repo.beside("log"))
    });
    replay(&repo).ok();
    repo.sh("rm deps/gone; echo c > deps/a; : > ../log; git reset -q --hard HEAD^; rm -r .git/gm .gm/prd");
    replay(&repo).ok();
    let seen = repo.read("../log");
    assert!(!seen.is_empty() && seen.lines().all(|line| line == "c a keep "), "{seen}");
    assert_eq!(labs(&repo, "-maxdepth 1 -type d ! -perm 700"), "");
}

#[test]
fn what_a_killed_lab_leaves_is_removed() {
    let script = r#"echo litter > litter; if [ -e "$LOG.hang" ]; then touch "$LOG"; sleep 60; fi"#;
    for repo in by_each_method(|| shop_running(script)) {
        let repo = repo.with_env("LOG", repo.beside("log"));
        take_out(&repo).write("../log.hang", "");
        let mut gm = repo.command(&repo.binary).args(["transition", "COMPLETE"]).stderr(Stdio::null()).spawn().unwrap();
        eventually("the lab runs the old test", || repo.beside("log").exists());
        gm.kill().and_then(|()| gm.wait()).unwrap();
        assert!(!repo.root.join("litter").exists());

        // The next lab of any project clears it away, once its worktree is gone.
        repo.sh("mv \"$PWD\" ../moved");
        let next = shop_running("true").with_env("TMPDIR", repo.beside("tmp"));
        replay(&next).ok();
        assert_eq!(labs(&repo.at(repo.beside("moved")), "-name litter"), "");
    }
}

#[test]
#[ignore = "needs Python"]
fn an_editable_install_leads_to_the_labs_source_and_stays_the_worktrees() {
    let fixture = "
--- lib/price.py
READY = True
--- tests/test_price.py
import unittest, price
class Price(unittest.TestCase):
    def test_plain(self):
        self.assertTrue(price)
    @unittest.skipUnless(price.READY, 'not ready')
    def test_ready(self):
        self.assertTrue(price)
--- .gitignore
.venv
";
    for venv in [".venv", "../venv"] {
        let make = || {
            let repo = project(fixture);
            // The check installs the project again, wherever it finds it.
            let run = r#"python -m unittest discover -v tests && echo "$PWD/lib" > "$(echo "$VIRTUAL_ENV"/lib/*/site-packages)/price.pth""#;
            repo.write(".gm/gm.config.json", &json!({"checks": [{"name": "tests", "run": run}]}).to_string()).commit();
            let real = repo.sh(&format!(r#"python3 -m venv --without-pip {venv}; echo "$PWD/lib" > "$(echo {venv}/lib/*/site-packages)/price.pth"; cd {venv}; pwd -P"#));
            repo.with_env("PATH", format!("{real}/bin:{}", std::env::var("PATH").unwrap()))
                .with_env("VIRTUAL_ENV", real)
        };
        for repo in by_each_method(make) {
            repo.begin().write("lib/price.py", "READY = None\n").resolve("fix", "lib/price.py:1").ok();
            repo.commit().finish().denied_by(&["tests-intact"]).says("::test_ready");
            assert_eq!(repo.sh("python -c 'import price; print(price.READY)'"), "None");
        }
    }
}
