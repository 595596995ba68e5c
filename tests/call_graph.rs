//! `callers`, `callees` and `impact`.

use gm_testkit::Reply;
use serde_json::{Value, json};

use crate::shop::*;

/// Each edge as `caller>callee`, with `?` if it is ambiguous.
fn edges(reply: Reply) -> Vec<String> {
    let edge = |it: &Value| {
        format!(
            "{}>{}{}",
            it["caller"].as_str().unwrap(),
            it["callee"].as_str().unwrap(),
            if it["ambiguous"] == true { "?" } else { "" }
        )
    };
    reply.ok()["edges"].as_array().unwrap().iter().map(edge).collect()
}

/// The sure callers of `run` in `path`. Every fixture has a namesake elsewhere, called by `wrong`.
#[track_caller]
fn check(path: &str, fixture: &str, expected: &[&str]) {
    let reply = project(fixture).gm("callers", json!({"symbol": "run", "path": path}));
    let mut callers: Vec<_> = edges(reply)
        .iter()
        .filter(|edge| !edge.ends_with('?'))
        .map(|edge| edge.split('>').next().unwrap().to_owned())
        .collect();
    callers.sort();
    assert_eq!(callers, expected);
}

#[test]
fn python_goes_by_imports_aliases_and_re_exports() {
    let fixture = "--- app/__init__.py\nfrom .jobs import run\n--- app/jobs.py\ndef run(): pass\ndef own(): run()\n--- app/other.py\ndef run(): pass\n\
        def wrong(): run()\n--- a.py\nfrom app import run as go\nimport app.jobs\nimport subprocess\ndef aliased(): go()\ndef dotted(): app.jobs.run()\n\
        def library(): subprocess.run()\n--- app/b.py\nfrom . import jobs\ndef relative(): jobs.run()\ndef shadowed():\n    def run(): pass\n    run()";
    check("app/jobs.py", fixture, &["aliased", "dotted", "own", "relative"]);
}

#[test]
fn rust_goes_by_paths_and_types() {
    let fixture = "--- Cargo.toml\n[package]\nname = \"my-app\"\n--- src/lib.rs\nmod jobs;\nmod other;\npub use jobs::run;\nfn by_module() { jobs::run() }\n\
        --- src/jobs.rs\npub fn run() {}\npub struct Job;\nimpl Job { fn run(&self) {} }\n--- src/other.rs\nuse crate::jobs::Job;\nfn run() {}\nfn wrong() { run() }\n\
        fn by_path() { super::jobs::run() }\nfn by_type(job: &Job) { job.run() }\nfn library(it: std::process::Command) { it.run() }\n\
        --- tests/a.rs\nuse my_app::run;\n#[test]\nfn in_a_macro() { assert_eq!(run(), ()); }";
    check("src/jobs.rs", fixture, &["by_module", "by_path", "by_type", "in_a_macro"]);
}

#[test]
fn scripts_go_by_imports_and_requires() {
    let fixture = "--- src/jobs.ts\nexport function run() {}\n--- src/index.ts\nexport * from './jobs.js';\n--- src/other.ts\nfunction run() {}\nconst wrong = () => run();\n\
        --- src/a.tsx\nimport { run as go } from '.';\nimport * as jobs from '@/jobs';\nimport { run } from 'library';\nconst aliased = () => go();\n\
        function starred() { jobs.run() }\nfunction library() { run() }\n--- b.cjs\nconst { run } = require('./src/jobs');\nfunction required() { run() }";
    check("src/jobs.ts", fixture, &["aliased", "required", "starred"]);
}

#[test]
fn a_default_export_is_found_under_any_name() {
    let fixture = "--- a.js\nmodule.exports = run;\nfunction run() {}\n--- index.js\nmodule.exports = require('./a');\n--- test/b.js\nconst app = require('..');\n\
        const other = require('../other');\nfunction renamed() { app() }\nfunction wrong() { other() }\n--- other.js\nexport default function run() {}";
    check("a.js", fixture, &["renamed"]);
}

#[test]
fn a_value_has_the_type_that_its_maker_returns() {
    let go = "--- a.go\npackage a\ntype E struct{}\nfunc (e *E) run() {}\nfunc New() (*E, error) { return nil, nil }\n--- b.go\npackage a\ntype F struct{}\n\
        func (f F) run() {}\nfunc Make() F { return F{} }\nfunc made() { e, _ := New(); e.run() }\nfunc wrong() { Make().run() }";
    check("a.go", go, &["made"]);
}

#[test]
fn go_and_the_jvm_go_by_packages() {
    let go = "--- go.mod\nmodule x.org/app\n--- jobs/a.go\npackage jobs\nfunc run() {}\n--- jobs/b.go\npackage jobs\nfunc beside() { run() }\n\
        --- main.go\npackage main\nimport \"x.org/app/jobs\"\nfunc run() {}\nfunc wrong() { run() }\nfunc imported() { jobs.run() }";
    check("jobs", go, &["beside", "imported"]);
    let jvm = "--- src/main/java/a/Job.java\nclass Job { void run() {} void own() { run(); } }\n--- src/main/java/a/Sub.java\nclass Sub extends Job { void heir() { run(); } }\n\
        --- src/main/java/b/Other.java\nimport a.Job;\nclass Other { void run() {} void wrong() { run(); } void typed(Job job) { job.run(); } }\n\
        --- src/main/kotlin/b/K.kt\nimport a.Job\nfun kotlin(job: Job) {\n job.run()\n}";
    check("src/main/java/a", jvm, &["Job.own", "Other.typed", "Sub.heir", "kotlin"]);
}

#[test]
fn the_languages_with_global_names() {
    let c = "--- jobs.c\nint run(void) { return 1; }\n--- other.c\nstatic int run(void) { return 2; }\nint wrong(void) { return run(); }\n--- main.cpp\nint main() { return run(); }";
    check("jobs.c", c, &["main"]);
    let sharp = "--- Job.cs\nclass Job { public void run() {} }\n--- Other.cs\nclass Other { void run() {} void wrong() { run(); } void typed() { var job = new Job(); job.run(); } }";
    check("Job.cs", sharp, &["Other.typed"]);
    let ruby = "--- job.rb\nclass Job\n def run(a); end\nend\n--- other.rb\nclass Other\n def run(a); end\n def wrong; run(1); end\n def made; Job.new.run(1); end\nend";
    check("job.rb", ruby, &["Other.made"]);
    let php = "--- src/Job.php\n<?php namespace App; class Job { function run() {} }\n--- src/Web/Other.php\n<?php use App\\Job;\n\
        class Other { function run() {} function wrong() { $this->run(); } function typed(Job $job) { $job->run(); } }";
    check("src/Job.php", php, &["Other.typed"]);
    check(
        "lib.sh",
        "--- lib.sh\nrun() { :; }\n--- other.sh\nrun() { :; }\nwrong() { run; }\n--- a.sh\n. ./lib.sh\nsourced() { run; }",
        &["sourced"],
    );
}

const LAYERS: &str = "--- core.py
class Store:
    def save(self): write()
    def flush(self): self.save()
class Cache(Store):
    def __init__(self): pass
    def save(self): pass
def write(): print(1)
def spare(): pass
--- web.py
from core import Store, Cache
def handle(store: Store): store.flush()
def guess(thing): thing.save()
def make(): Cache()
--- test_web.py
import web
def test_handle(): web.handle(None)
def test_guess(): web.guess(None)";

#[test]
fn an_edge_that_could_go_elsewhere_is_marked_and_not_followed() {
    let repo = project(LAYERS);
    assert_eq!(edges(repo.cli(&["callers", "Cache.save"])), ["Store.flush>Cache.save?", "guess>Cache.save?"]);
    assert_eq!(edges(repo.cli(&["callers", "Cache.__init__"])), ["make>Cache.__init__"]);
    assert_eq!(edges(repo.cli(&["callers", "print"]).says("No definition")), ["write>print"]);
    let impact = |more: &[&str]| repo.cli(&[&["impact", "write"], more].concat());
    assert_eq!(
        edges(impact(&[])),
        ["Store.save>write", "Store.flush>Store.save", "handle>Store.flush", "guess>Store.save?"]
    );
    assert_eq!(impact(&["--through-ambiguous"]).text("/tests/0/symbol"), "test_guess");
    assert_eq!(edges(repo.cli(&["callees", "handle"])), ["handle>Store.flush"]);
    assert_eq!(
        edges(repo.cli(&["impact", "handle", "--direction", "downstream"])),
        ["handle>Store.flush", "Store.flush>Store.save", "Store.save>write"]
    );
    assert_eq!(impact(&["--limit", "1"])["truncated"], true);
    repo.cli(&["callers", "Flush"]).refused("not_found").says("Did you mean flush");
}

#[test]
fn with_no_symbol_it_starts_from_the_walks_diff() {
    let repo = project(LAYERS);
    repo.cli(&["impact"]).ok().says("Nothing has changed");
    repo.begin().swap("core.py", "self.save()", "return self.save()").commit();
    let reply = repo.cli(&["impact"]).ok();
    assert_eq!((reply.text("/defined_at/0/symbol"), &reply["tests"][1]), ("Store.flush".into(), &Value::Null));
    assert_eq!(reply.text("/tests/0/symbol"), "test_handle");
    assert!(
        edges(repo.swap("core.py", "def write(): print(1)\n", "").cli(&["impact"]))
            .contains(&"Store.save>write".to_owned())
    );
}
