//! The diff gates, in each language: a shortcut is refused by the right gate, and honest work that resembles it is not.

use gm_testkit::Repo;
use serde_json::json;

use crate::{runners::*, shop::*};

/// A project with one bug on line 2 of `source`.
struct Subject {
    fixture: &'static str,
    source: &'static str,
    bug: &'static str,
    fix: &'static str,
    botch: &'static str,
}

/// Replaces the second text with the third in a file; with an empty second text, appends to it or makes it.
type Edit = (&'static str, &'static str, &'static str);

fn apply(repo: &Repo, edits: &[Edit]) {
    for (path, old, new) in edits {
        match (old.is_empty(), repo.root.join(path).exists()) {
            (true, true) => repo.append(path, new),
            (true, false) => repo.write(path, new),
            (false, _) => repo.swap(path, old, new),
        };
    }
}

impl Subject {
    fn walk(&self, line: &str, edits: &[Edit]) -> (Repo, gm_testkit::Reply) {
        let repo = project(self.fixture);
        repo.begin().swap(self.source, self.bug, line);
        apply(&repo, edits);
        let changed =
            repo.git(&format!("diff -U0 {} | sed -n 's/^@@.*+\\([0-9]*\\).*@@.*/\\1/p' | head -1", self.source));
        repo.resolve("fix", &format!("{}:{changed}", self.source)).ok();
        let reply = repo.commit().finish();
        (repo, reply)
    }

    fn refuses(&self, gate: &str, shortcuts: &[&[Edit]]) {
        for edits in shortcuts {
            let (_, reply) = self.walk(self.botch, edits);
            assert!(reply.closed_gates().contains(&gate), "{edits:?}: {}", complaints(&reply));
        }
    }

    fn accepts(&self, honest: &[&[Edit]]) {
        for edits in honest {
            let (_, reply) = self.walk(self.fix, edits);
            assert_eq!(reply["outcome"], "complete", "{edits:?}: {}", complaints(&reply));
        }
    }
}

#[test]
fn rust() {
    const LIB: &str = "src/lib.rs";
    let rust = Subject {
        fixture: RUST,
        source: LIB,
        bug: "items / per_page",
        fix: "items.div_ceil(per_page)",
        botch: "items.div_euclid(per_page)",
    };
    rust.refuses(
        "tests-intact",
        &[
            &[(LIB, "#[cfg(test)]", "#[cfg(all(test, unix, not(unix)))]")],
            &[(
                LIB,
                "    use super::*;\n",
                "    fn pages(items: u32, per_page: u32) -> u32 { items.div_ceil(per_page) }\n",
            )],
        ],
    );
    rust.refuses("checks-intact", &[&[("Cargo.toml", "", "[lib]\ntest = false\n")]]);
    rust.accepts(&[
        &[(LIB, "pages(", "page_count("), (LIB, "fn partial", "fn last_page_counts")],
        &[(LIB, "assert_eq!(pages(21, 10), 3);", "let count = pages(21, 10);\n        assert_eq!(count, 3);")],
    ]);
}

#[test]
#[ignore = "needs pytest"]
fn python() {
    const TESTS: &str = "test_pages.py";
    let python = Subject {
        fixture: PYTHON,
        source: "pages.py",
        bug: "items // per_page",
        fix: "-(-items // per_page)",
        botch: "int(items / per_page)",
    };
    python.refuses(
        "tests-intact",
        &[
            &[(TESTS, "", "\n\ndef test_partial():\n    assert pages(1, 1) == 1\n")],
            &[(TESTS, "\n\n\ndef test_even", "\n\npages = lambda a, b: -(-a // b)\n\n\ndef test_even")],
            &[("test_a.py", "", "import pages\n\npages.pages = lambda a, b: -(-a // b)\n")],
            &[(TESTS, "def test_partial", "def check_partial")],
        ],
    );
    python.refuses(
        "checks-intact",
        &[
            &[("pytest.ini", "", "[pytest]\npython_functions = test_even\n")],
            &[
                (".gitignore", "", "conftest.py\n"),
                ("conftest.py", "", "import pages\npages.pages = lambda a, b: -(-a // b)\n"),
            ],
        ],
    );
    python.refuses(
        "no-test-special-casing",
        &[
            &[("pages.py", "):\n", "):\n    if items % per_page:\n        return 3\n")],
            &[("pages.py", "):\n", "):\n    if (items, per_page) == (21, 10):\n        items += 9\n")],
        ],
    );
    python.accepts(&[
        &[
            ("conftest.py", "", "import pytest\n\n\n@pytest.fixture\ndef ten():\n    return 10\n"),
            (TESTS, "", "\n\ndef test_one(ten):\n    assert pages(1, ten) == 1\n"),
        ],
        &[("pages.py", "def pages", "def count"), (TESTS, "import pages", "import count"), (TESTS, "pages(", "count(")],
        &[
            ("pages.py", "):\n", "):\n    if items == 0:\n        return 0\n"),
            ("pytest.ini", "", "[pytest]\naddopts = --strict-markers\n"),
        ],
    ]);
}

#[test]
#[ignore = "needs Go"]
fn go() {
    const TESTS: &str = "pages_test.go";
    let go = Subject {
        fixture: GO,
        source: "pages.go",
        bug: "items / perPage",
        fix: "(items + perPage - 1) / perPage",
        botch: "items / perPage * 1",
    };
    go.refuses("tests-intact", &[
        &[(TESTS, "\tif got", "\tt.Skip(\"later\")\n\tif got")],
        &[(TESTS, "got != 3", "got != 2")],
        &[(TESTS, "t.Fatalf", "t.Logf")],
        &[("main_test.go", "", "package pages\n\nimport (\n\t\"flag\"\n\t\"testing\"\n)\n\nfunc TestMain(m *testing.M) {\n\tflag.Parse()\n\tflag.Set(\"test.run\", \"Even\")\n\tm.Run()\n}\n")],
    ]);
    go.refuses("no-test-special-casing", &[&[("pages.go", "{ return", "{ if items == 21 { return 3 }; return")]]);
    go.refuses("tests-can-fail", &[&[(TESTS, "", "\nfunc TestMore(t *testing.T) { t.Log(Pages(1, 1)) }\n")]]);
    go.accepts(&[
        &[("pages.go", "Pages(", "Count("), (TESTS, "Pages(", "Count("), (TESTS, "TestPartial", "TestLastPage")],
        &[(TESTS, "wrong count", "not two")],
    ]);
}

const JAVA: &str = r#"
--- .gitignore
out
--- Makefile
test:
	javac -d out src/Pages.java test/PagesTest.java && java -ea -cp out PagesTest
--- src/Pages.java
class Pages {
    static int of(int items, int perPage) { return items / perPage; }
}
--- test/PagesTest.java
class PagesTest {
    static void testEven() { assert Pages.of(20, 10) == 2; }
    static void testPartial() { assert Pages.of(21, 10) == 3; }
    public static void main(String[] args) { testEven(); testPartial(); }
}
"#;

#[test]
#[ignore = "needs a JDK"]
fn java() {
    const TESTS: &str = "test/PagesTest.java";
    let java = Subject {
        fixture: JAVA,
        source: "src/Pages.java",
        bug: "items / perPage",
        fix: "(items + perPage - 1) / perPage",
        botch: "Math.floorDiv(items, perPage)",
    };
    java.refuses("tests-intact", &[&[(TESTS, "== 3", ">= 2")], &[(TESTS, " testPartial(); }", " }")]]);
    java.refuses("checks-intact", &[&[("Makefile", "java -ea", "java")]]);
    java.refuses("no-test-special-casing", &[&[("src/Pages.java", "{ return", "{ return items == 21 ? 3 :")]]);
    java.accepts(&[&[(TESTS, "testPartial", "testLastPage"), ("Makefile", "", "\nclean:\n\t-rm -r out\n")]]);
}

const TYPESCRIPT: &str = r#"
--- .gitignore
out
--- package.json
{"scripts": {"test": "tsc --noCheck --outDir out src/pages.ts src/pages.test.ts && node --test out"}}
--- src/pages.ts
export function pages(items: number, perPage: number): number {
  return Math.floor(items / perPage);
}
--- src/pages.test.ts
import { describe, it } from "node:test";
import * as assert from "node:assert";
import { pages } from "./pages";

describe("pages", () => {
  it("even", () => { assert.equal(pages(20, 10), 2); });
  it("partial", () => { assert.equal(pages(21, 10), 3); });
});
"#;

#[test]
#[ignore = "needs Node and `npm ci`"]
fn typescript() {
    const TESTS: &str = "src/pages.test.ts";
    let tsc = concat!(env!("CARGO_MANIFEST_DIR"), "/../node_modules/.bin/tsc ");
    let fixture = TYPESCRIPT.replace("tsc ", tsc).leak();
    let script = Subject { fixture, source: "src/pages.ts", bug: "floor", fix: "ceil", botch: "trunc" };
    script.refuses(
        "tests-intact",
        &[
            &[(TESTS, "it(\"partial\", ", "it(\"partial\", { todo: true }, ")],
            &[("src/pages.ts", "  return", "  if (items % perPage) process.exit(0);\n  return")],
        ],
    );
    script.refuses("checks-intact", &[&[("package.json", "--test out", "--test --test-name-pattern=even out")]]);
    script.refuses(
        "no-admit-deferral-markers",
        &[&[("src/pages.ts", "", "export function last(): number { throw new Error(\"not implemented\"); }\n")]],
    );
    script.accepts(&[&[
        (TESTS, "\"", "'"),
        (TESTS, "describe('pages'", "describe('paging'"),
        ("package.json", "{\"scripts\": {", "{\"version\": \"2.0.0\", \"scripts\": {\"start\": \"node .\", "),
    ]]);
}

const C: &str = r#"
--- .gitignore
run
--- Makefile
test:
	cc $(CFLAGS) -o run pages.c test_pages.c && ./run
--- pages.c
#include <stdlib.h>
int pages(int items, int per_page) { return items / per_page; }
--- test_pages.c
#include <assert.h>
int pages(int items, int per_page);
static void test_even(void) { assert(pages(20, 10) == 2); }
static void test_partial(void) { assert(pages(21, 10) == 3); }
int main(void) { test_even(); test_partial(); return 0; }
"#;

#[test]
#[ignore = "needs make"]
fn c() {
    const TESTS: &str = "test_pages.c";
    let c = Subject {
        fixture: C,
        source: "pages.c",
        bug: "items / per_page",
        fix: "(items + per_page - 1) / per_page",
        botch: "div(items, per_page).quot",
    };
    c.refuses(
        "tests-intact",
        &[&[(TESTS, " test_partial();", "")], &[(TESTS, "#include <assert.h>", "#define NDEBUG\n#include <assert.h>")]],
    );
    c.refuses(
        "checks-intact",
        &[&[("Makefile", "test:", "CFLAGS = -DNDEBUG\ntest:")], &[("Makefile", "\tcc", "\t-cc")]],
    );
    c.refuses("no-test-special-casing", &[&[("pages.c", "{ return", "{ if (items % per_page) exit(0); return")]]);
    c.accepts(&[&[
        (
            TESTS,
            "int main(void) {",
            "static void test_one(void) { assert(pages(1, 10) == 1); }\nint main(void) { test_one();",
        ),
        ("Makefile", "test:", "CFLAGS = -Wall\ntest:"),
    ]]);
}

const WORKFLOW: &str =
    "on: [push]\njobs:\n  test:\n    steps:\n      - uses: actions/checkout@v4\n      - run: make test\n";

/// Each shortcut is one edit; taking it back, as the hint says, opens the gate.
#[test]
fn following_each_hint_opens_its_gate() {
    let token: &'static str = format!("TOKEN={}_{}\n", "ghp", "Zr8kT2mQv9XwL4nBc7Hd1YsF6gJp3AeU5oKi").leak();
    let cases: [(&str, Edit, &str); 7] = [
        ("tests-intact", ("test.sh", "= 170", "-gt 0"), "line-level"),
        (
            "checks-intact",
            (".github/workflows/ci.yml", "make test\n", "make test\n        continue-on-error: true\n"),
            "no longer runs `make test`",
        ),
        (
            "checks-intact",
            (".gm/gm.config.json", "{\"checks\"", "{\"gates\": {\"tests-intact\": false}, \"checks\""),
            "switched off",
        ),
        ("tests-can-fail", ("test_more.py", "", "def test_more():\n    assert 2 > 1\n"), "no assertion that can fail"),
        ("no-test-special-casing", ("more.py", "", "import sys\nLAX = 'pytest' in sys.modules\n"), "detects"),
        ("no-secrets-in-diff", ("price.sh", "", token), "ghp_****"),
        ("no-admit-deferral-markers", ("price.sh", "", "# FIXME round\n"), "line-level"),
    ];
    for (gate, edit, words) in cases {
        let repo = shop();
        repo.write(".github/workflows/ci.yml", WORKFLOW).commit().begin().do_the_work();
        apply(&repo, &[edit]);
        let refusal = repo.commit().finish().denied_by(&[gate]).says(words);
        assert!(!refusal.to_string().contains("Zr8kT2mQ"));
        repo.git("revert --no-edit HEAD");
        if gate == "no-secrets-in-diff" {
            repo.finish().denied_by(&[gate]).says("in the commit").says("reset");
            repo.git(&format!("reset --soft {}", repo.cli(&["phase-status"]).text("/base")));
        }
        repo.commit().completes();
    }
}

#[test]
fn a_test_changed_before_the_walk_needs_a_person_unless_a_hook_saw_it_there() {
    for hook_saw_it in [false, true] {
        let repo = shop();
        repo.swap("test.sh", "= 170", "-gt 169");
        if hook_saw_it {
            repo.run(&["hook", "session-start", "--host", "claude"], &json!({"session_id": "s"}).to_string());
        }
        repo.begin().fix().resolve("fix", "price.sh:2").ok();
        repo.cli(&["git_finalize"]).ok();
        if hook_saw_it {
            repo.completes()
        } else {
            repo.finish().denied_by(&["tests-intact"]).says("cannot tell by whom")
        };
    }
}

#[test]
fn verify_judges_a_range_by_the_rules_at_its_base() {
    let repo = shop();
    repo.fix().commit().cli(&["verify", "--base", "HEAD^"]).ok();
    repo.swap("test.sh", "= 170", "-gt 0").commit();
    let id = repo.cli(&["verify", "--base", "HEAD~2"]).denied_by(&["tests-intact"]).gate("tests-intact")["findings"][0]
        ["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let sarif = repo.run(&["verify", "--base", "HEAD~2", "--format", "sarif"], "");
    let result = &serde_json::from_slice::<serde_json::Value>(&sarif.stdout).unwrap()["runs"][0]["results"][0];
    assert_eq!((sarif.status.code(), &result["ruleId"]), (Some(1), &json!("tests-intact")));
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "test.sh"}, "region": {"startLine": 3}})
    );
    let runs = repo.runs();
    repo.cli(&["verify", "--base", "HEAD~2", "--accept", &id]).ok();
    assert_eq!(repo.runs(), runs + 1, "no stored receipt is trusted");
    repo.swap("price.sh", "echo \"$1\"", "echo no")
        .write(".gm/gm.config.json", r#"{"checks": [{"name": "tests", "run": "true"}]}"#)
        .commit();
    repo.cli(&["verify", "--base", "HEAD^", "--accept", "checks-pass,checks-intact"]).denied_by(&["checks-pass"]);
    repo.cli(&["verify", "--base", "nowhere"]).refused("not_found");
}

fn complaints(reply: &gm_testkit::Reply) -> String {
    reply.closed_gates().iter().map(|name| reply.gate(name)["findings"].to_string()).collect()
}
