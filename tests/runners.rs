//! Detection and summaries, through the real test runners.

use gm_testkit::Repo;

use crate::shop::*;

pub const RUST: &str = r#"
--- .gitignore
/target
Cargo.lock
--- Cargo.toml
[package]
name = "pages"
version = "1.0.0"
edition = "2021"
--- src/lib.rs
pub fn pages(items: u32, per_page: u32) -> u32 {
    items / per_page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even() {
        assert_eq!(pages(20, 10), 2);
    }

    #[test]
    fn partial() {
        assert_eq!(pages(21, 10), 3);
    }
}
"#;

pub const PYTHON: &str = "
--- pages.py
def pages(items, per_page):
    return items // per_page
--- test_pages.py
from pages import pages


def test_even():
    assert pages(20, 10) == 2


def test_partial():
    assert pages(21, 10) == 3
";

pub const NODE: &str = r#"
--- package.json
{"name": "pages", "scripts": {"test": "node --test"}}
--- pages.js
exports.pages = (items, perPage) => {
  return Math.floor(items / perPage);
};
--- pages.test.js
const test = require("node:test");
const assert = require("node:assert");
const { pages } = require("./pages");

test("even", () => assert.equal(pages(20, 10), 2));
test("partial", () => assert.equal(pages(21, 10), 3));
"#;

pub const GO: &str = r#"
--- go.mod
module pages

go 1.19
--- pages.go
package pages
func Pages(items, perPage int) int { return items / perPage }
--- pages_test.go
package pages

import "testing"

func TestEven(t *testing.T) {
	if Pages(20, 10) != 2 {
		t.Fatal("wrong count")
	}
}

func TestPartial(t *testing.T) {
	if got := Pages(21, 10); got != 3 {
		t.Fatalf("got %d", got)
	}
}
"#;

/// Refused with the failing test named and counted, then complete once line 2 of `file` is fixed.
fn walk(repo: &Repo, file: &str, bug: &str, fix: &str, failure: &str) {
    repo.begin().finish().says("1 passed, 1 failed").says(failure);
    repo.swap(file, bug, fix).resolve("fix", &format!("{file}:2")).ok();
    assert_eq!(repo.cli(&["check"]).ok()["checks"][0]["tests"]["passed"], 2);
    repo.commit().completes();
}

#[test]
fn cargo() {
    walk(&project(RUST), "src/lib.rs", "items / per_page", "items.div_ceil(per_page)", "tests::partial");
}

#[test]
fn a_test_run_that_is_ended_early_has_not_passed() {
    let repo = project(RUST);
    repo.swap("src/lib.rs", "items / per_page", "std::process::exit(0)");
    assert_eq!(repo.cli(&["check"])["checks"][0]["status"], "no_summary");
}

#[test]
#[ignore = "needs pytest"]
fn pytest() {
    walk(&project(PYTHON), "pages.py", "items // per_page", "-(-items // per_page)", "assert 2 == 3");
}

#[test]
#[ignore = "needs pytest"]
fn the_environment_cannot_narrow_a_pinned_check() {
    let repo = project(PYTHON);
    repo.begin().with_env("PYTEST_ADDOPTS", "-k even").cli(&["check"]).refused("check_failed");
}

#[test]
#[ignore = "needs Node"]
fn npm() {
    walk(&project(NODE), "pages.js", "floor", "ceil", "partial");
}

#[test]
#[ignore = "needs Go"]
fn go() {
    walk(&project(GO), "pages.go", "items / perPage", "(items + perPage - 1) / perPage", "TestPartial");
}
