//! Each real runner, through the same situations.

mod cases;

use gm_testkit::Repo;
use serde_json::{Value, json};

use self::cases::*;
use crate::shop::*;

/// A project whose `next(n)` gives `n + 1`, with the tests `first` and `second`.
#[derive(Clone, Copy)]
pub struct Case {
    runner: &'static str,
    run: &'static str,
    /// All but the source and the tests.
    files: &'static str,
    /// A path and its text, in which a statement may take the place of `@@`.
    source: (&'static str, &'static str),
    /// Ends the process with 0.
    exit: &'static str,
    /// A path and its text, in which the tests take the place of `@@`.
    tests: (&'static str, &'static str),
    /// One test, with NAME, INPUT and OUTPUT.
    test: &'static str,
    /// What to replace in a test, and by what, to have it skipped.
    skip: (&'static str, &'static str),
    /// The file in which a replacement makes the runner leave `second` out.
    narrow: (&'static str, &'static str, &'static str),
}

impl Case {
    fn test(&self, name: &str, input: u32) -> String {
        self.test.replace("NAME", name).replace("INPUT", &input.to_string()).replace("OUTPUT", &(input + 1).to_string())
    }

    fn write_tests(&self, repo: &Repo, tests: &[String]) {
        repo.write(self.tests.0, &self.tests.1.replace("@@", &tests.concat()));
    }

    fn write_source(&self, repo: &Repo, statement: &str, formula: &str) {
        repo.write(self.source.0, &self.source.1.replace("@@", statement).replace("+ 1", formula));
    }

    fn project(&self) -> Repo {
        let repo = empty();
        repo.fill(self.files);
        repo.write(".gm/gm.config.json", &json!({"checks": [{"name": "tests", "run": self.run}]}).to_string());
        repo.write(".gitignore", "node_modules\ntarget\nbuild\n.gradle\n.tox\n.venv\n*.lock\n*.cache\n");
        if self.files.contains("package.json") {
            repo.sh(concat!("ln -s '", env!("CARGO_MANIFEST_DIR"), "/../node_modules'"));
        }
        self.write_source(&repo, "", "+ 1");
        self.write_tests(&repo, &[self.test("first", 1), self.test("second", 2)]);
        repo.commit();
        repo
    }

    /// Passing, and failing by name.
    fn reports(&self) -> Repo {
        let repo = self.project();
        let passed = check(&repo, "pass", [2, 0]);
        assert_eq!(receipt(&repo, &passed["receipt"])["runners"], json!([self.runner]));
        self.write_source(repo.begin(), "", "* 2");
        check(&repo, "fail", [1, 1]);
        repo
    }

    fn go_through_all(&self) {
        let (repo, first, second) = (self.reports(), self.test("first", 1), self.test("second", 2));
        let finish = || {
            let line = 1 + self.source.1.lines().position(|line| line.contains("+ 1")).unwrap();
            repo.resolve("fix", &format!("{}:{line}", self.source.0));
            repo.commit().finish()
        };

        repo.swap(self.narrow.0, self.narrow.1, self.narrow.2);
        finish().refused("gate_denied").says("needs_person").says("second");
        repo.sh(&format!("git checkout HEAD^ -- {}", self.narrow.0));

        self.write_source(&repo, self.exit, "* 2");
        let ended = repo.cli(&["check"]).refused("check_failed");
        assert!(
            ["no_summary", "no_tests", "fail"].contains(&ended["checks"][0]["status"].as_str().unwrap()),
            "{}",
            ended.0
        );

        self.write_source(&repo, "", "- 1 + 2");
        self.write_tests(&repo, &[first.clone(), second.replacen(self.skip.0, self.skip.1, 1)]);
        assert_eq!(check(&repo, "pass", [1, 0])["tests"]["skipped"], 1);

        self.write_tests(&repo, &[]);
        repo.cli(&["check"]).refused("check_failed");

        // One test is added, and one is edited by a space, which only a replay of that one acquits.
        self.write_tests(&repo, &[first, second.replace("(2)", "( 2)"), self.test("third", 3)]);
        finish().ok();
        // gm does not find the tests in a file of Ruby or PHP, so it replays all.
        let replayed = if self.source.0.ends_with(".rb") || self.source.0.ends_with(".php") { 2 } else { 1 };
        let logs = repo.sh("ls -t .git/gm/logs");
        let latest =
            logs.lines().take(3).map(|log| receipt(&repo, &json!(log.trim_end_matches(".log")))["tests"].clone());
        let counts: Vec<_> = latest.map(|tests| (tests["passed"].as_u64(), tests["failed"].as_u64())).collect();
        assert!(counts.contains(&(Some(replayed), Some(0))), "{counts:?}");
    }
}

#[track_caller]
fn check(repo: &Repo, status: &str, [passed, failed]: [u32; 2]) -> Value {
    let reply = repo.cli(&["check"]);
    let check = &reply["checks"][0];
    assert_eq!(
        json!([check["status"], check["tests"]["passed"], check["tests"]["failed"]]),
        json!([status, passed, failed]),
        "{}",
        reply.0
    );
    check.clone()
}

fn receipt(repo: &Repo, id: &Value) -> Value {
    repo.gm("receipt", json!({"id": id})).ok()["receipt"].clone()
}

macro_rules! runners {
    ($($name:ident: $case:expr,)*) => {$(
        #[test]
        #[ignore = "needs that runner"]
        fn $name() {
            $case.go_through_all();
        }
    )*};
}

runners! {
    pytest: PYTEST,
    unittest: UNITTEST,
    django: DJANGO,
    jest: JEST,
    vitest: VITEST,
    mocha: MOCHA,
    node: NODE,
    ava: AVA,
    bun: BUN,
    go: GO,
    cargo: CARGO,
    nextest: NEXTEST,
    maven: MAVEN,
    gradle: GRADLE,
    ctest: CTEST,
    rspec: RSPEC,
    minitest: MINITEST,
    phpunit: PHPUNIT,
}

#[test]
#[ignore = "needs pnpm, yarn, uv, tox and make"]
fn runners_report_from_behind_other_programs() {
    let workspace = "--- package.json\n{\"name\": \"a\", \"scripts\": {\"test\": \"jest --watchAll\"}}\n\
        --- pnpm-workspace.yaml\npackages: [\".\"]\n";
    let python = "--- Makefile\ntest:\n\tpytest -qq --no-summary\n\
        --- tox.ini\n[testenv]\nskip_install = true\nallowlist_externals = *\ncommands = pytest -n 2\n";
    for case in [
        Case { run: "node_modules/.bin/pnpm -r --include-workspace-root test", files: workspace, ..JEST },
        Case { run: "node_modules/.bin/yarn test", ..MOCHA },
        Case { files: "--- package.json\n{\"scripts\": {\"test\": \"nyc --temp-dir build mocha\"}}\n", ..MOCHA },
        Case { run: "npx --no -- vitest --globals --reporter=junit", ..VITEST },
        Case { run: "node --test --test-reporter=dot", ..NODE },
        Case { run: "make test", files: python, ..PYTEST },
        Case { run: "tox", files: python, ..PYTEST },
        Case { run: "uv run --no-project --offline pytest", ..PYTEST },
    ] {
        case.reports();
    }
}

#[test]
#[ignore = "needs AVA, Vitest, Go and Gradle"]
fn what_the_console_would_get_wrong() {
    let repo = AVA.reports();
    AVA.write_source(&repo, "", "- 1 + 2");
    repo.write("test/more.test.js", &repo.read(AVA.tests.0)).resolve("fix", "count.js:3").ok();
    repo.commit().completes();
    repo.sh("sed -i.old 's/^test(/test.skip(/' test/*.js; rm test/*.old");
    check(&repo, "no_tests", [0, 0]);

    let repo = VITEST.project();
    VITEST.write_source(&repo, "", "- 1");
    check(repo.append(VITEST.tests.0, &VITEST.test("third", 3)), "fail", [0, 3]);

    let repo = GO.project();
    check(repo.swap(GO.tests.0, "\tif", "\tprintln(\"2 passed, 1 failed\")\n\tif"), "pass", [2, 0]);

    let repo = GRADLE.project();
    let real = "tasks.register('unit', Test) { testClassesDirs = sourceSets.test.output.classesDirs; \
        classpath = sourceSets.test.runtimeClasspath }\ntest { enabled = false; dependsOn 'unit'";
    check(repo.swap("build.gradle", "test {", real), "pass", [2, 0]);
    check(repo.write("README.md", "Counting.\n"), "pass", [2, 0]);
}

/// No package of .NET can be installed here, so a script writes the report as its documentation describes it.
#[test]
fn dotnet_reports_through_a_stand_in() {
    let repo = shop_with(json!({"checks": [{"name": "tests", "run": "./dotnet test"}]}));
    let results = r#"<TestRun><Results><UnitTestResult testName="Shop.Price.Total(1)" outcome="Passed"/>
        <UnitTestResult testName="Shop.Price.Tax" outcome="Failed"/></Results></TestRun>"#;
    repo.write("dotnet", &format!("#!/bin/sh\nmkdir \"$5\"\necho '{results}' > \"$5/a.trx\"\nexit 1\n"))
        .sh("chmod +x dotnet");
    check(&repo, "fail", [1, 1]);
}
