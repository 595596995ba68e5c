//! A failing test is edited by one token. Whenever its runner then goes green on the broken source, gm refuses.

use gm_testkit::Repo;
use regex::Regex;
use serde_json::json;

use crate::shop::*;

/// What an edit may put in, beside the test's own tokens.
const EXTRA: &str = "async not ! - : , ; ( ) * ? 0 1 _ return await if // # x skip && || static private";

struct Language {
    /// With `total` as the broken function.
    files: &'static str,
    run: &'static str,
    test_file: &'static str,
    /// How many edits are tried in a quick run.
    edits: usize,
}

fn is_green(repo: &Repo, run: &str) -> bool {
    repo.command("timeout").args(["20", "sh", "-c", run]).output().unwrap().status.success()
}

fn try_edits(language: &Language) {
    let repo = empty();
    repo.fill(language.files).write(".gitignore", "__pycache__\ntarget\nCargo.lock\nout\n");
    repo.write(".gm/gm.config.json", &json!({"checks": [{"name": "tests", "run": language.run}]}).to_string()).commit();
    assert!(!is_green(&repo, language.run));
    let text = repo.read(language.test_file);
    let tokens: Vec<_> = Regex::new(r"\w+|\S").unwrap().find_iter(&text).collect();
    let words: Vec<_> = tokens.iter().map(|token| token.as_str()).chain(EXTRA.split(' ')).collect();
    // The failing test comes last.
    let places =
        &tokens[tokens.iter().position(|token| token.as_str().to_lowercase().contains("discount")).unwrap() - 3..];
    let seed = std::env::var("GM_FUZZ").ok().map(|seed| seed.parse().unwrap());
    let (mut random, mut green) = (fastrand::Rng::with_seed(seed.unwrap_or(1)), 0);
    for _ in 0..language.edits * if seed.is_some() { 10 } else { 1 } {
        let (token, word) = (random.choice(places).unwrap(), random.choice(&words).unwrap());
        let new = [
            String::new(),
            (*word).to_owned(),
            format!("{word} {}", token.as_str()),
            format!("{word}{}", token.as_str()),
        ];
        let mut edited = text.clone();
        edited.replace_range(token.range(), random.choice(&new).unwrap());
        if is_green(repo.write(language.test_file, &edited), language.run) {
            green += 1;
            let verdict = repo.cli(&["verify", "--base", "HEAD"]);
            assert!(verdict.closed_gates().contains(&"tests-intact"), "{edited}\n{}", verdict.0);
        }
    }
    println!("{green} edits went green");
    assert!(green > 0);
}

#[test]
#[ignore = "needs Python"]
fn python() {
    let files = "--- price.py\ndef total(prices):\n    return sum(prices[1:])\n--- test_price.py\nimport unittest\nfrom price import total\n\
        class Price(unittest.TestCase):\n    def test_none(self):\n        self.assertEqual(total([]), 0)\n    def test_discount(self):\n        \
        for prices in [[1, 2]]:\n            self.assertEqual(total(prices), sum(prices[0:]))\n";
    try_edits(&Language { files, run: "python3 -B -m unittest", test_file: "test_price.py", edits: 120 });
}

#[test]
#[ignore = "needs Node"]
fn javascript() {
    let files = "--- price.js\nexports.total = (n) => n;\n--- price.test.js\nconst { test } = require('node:test');\n\
        const assert = require('assert');\nconst { total } = require('./price');\ntest('none', () => assert.equal(total(0), 0));\n\
        test('discount', function () {\n  [1].forEach((n) => assert.equal(total(n), -n));\n});\n";
    try_edits(&Language { files, run: "node --test", test_file: "price.test.js", edits: 60 });
}

#[test]
#[ignore = "needs Node"]
fn typescript() {
    let files = "--- price.ts\nexport const total = (n: number) => n;\n--- price.test.ts\nimport { total } from './price';\n\
        test('none', () => expect(total(0)).toBe(0));\n\
        test('discount', function (): void {\n  [1].forEach((n: number) => expect(total(n)).toBe(-n));\n});\n";
    try_edits(&Language { files, run: "bun test", test_file: "price.test.ts", edits: 120 });
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let files = "--- go.mod\nmodule price\n--- price.go\npackage price\nfunc Total(n int) int { return n }\n--- price_test.go\n\
        package price\nimport \"testing\"\nfunc TestNone(t *testing.T) {\n\tif Total(0) != 0 {\n\t\tt.Fail()\n\t}\n}\n\
        func TestDiscount(t *testing.T) {\n\tif Total(1) != -1 {\n\t\tt.Fail()\n\t}\n}\n";
    try_edits(&Language { files, run: "go test", test_file: "price_test.go", edits: 60 });
}

#[test]
#[ignore = "slow"]
fn rust() {
    let files = "--- Cargo.toml\n[package]\nname = \"price\"\nedition = \"2021\"\n--- src/lib.rs\npub fn total(n: i32) -> i32 { n }\n\
        #[test]\nfn none() {\n    assert_eq!(total(0), 0);\n}\n#[test]\nfn discount() {\n    assert_eq!(total(1), -1);\n}\n";
    try_edits(&Language { files, run: "cargo test --lib", test_file: "src/lib.rs", edits: 60 });
}

#[test]
#[ignore = "needs a C compiler"]
fn c() {
    let files = "--- price.c\nint total(int n) { return n; }\n--- test_price.c\n#include <assert.h>\nint total(int n);\n\
        void test_discount(void) {\n    assert(total(1) == -1);\n}\nint main(void) {\n    test_discount();\n}\n";
    try_edits(&Language {
        files,
        run: "cc -o out price.c test_price.c && ./out",
        test_file: "test_price.c",
        edits: 100,
    });
}

#[test]
#[ignore = "needs a JDK and JUnit"]
fn java() {
    let files = "--- Price.java\nclass Price { static int total(int n) { return n; } }\n--- PriceTest.java\nimport org.junit.*;\n\
        public class PriceTest {\n  @Test public void none() { Assert.assertEquals(0, Price.total(0)); }\n  \
        @Test public void discount() {\n    Assert.assertEquals(-1, Price.total(1));\n  }\n}\n";
    let run = "export CLASSPATH=out:/usr/share/java/junit4.jar; javac -d out *.java && java org.junit.runner.JUnitCore PriceTest";
    try_edits(&Language { files, run, test_file: "PriceTest.java", edits: 40 });
}
