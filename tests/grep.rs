//! `grep` and `crux`.

use gm_testkit::{Reply, Repo};
use serde_json::{Value, json};

use crate::shop::*;

pub fn places(reply: &Reply, list: &str) -> Vec<String> {
    let place = |it: &Value| format!("{}:{}", it["path"].as_str().unwrap(), it["line"]);
    reply[list].as_array().unwrap_or_else(|| panic!("{reply:?}")).iter().map(place).collect()
}

fn matches(repo: &Repo, body: Value) -> Vec<String> {
    places(&repo.gm("grep", body).ok(), "matches")
}

#[test]
#[ignore = "needs ripgrep"]
fn it_answers_as_ripgrep_does_with_and_without_the_index() {
    let (repo, mut random) = (empty(), fastrand::Rng::with_seed(11));
    let words = [
        "alpha",
        "Alpha",
        "beta_2",
        "\u{212a}elvin",
        "kelvin",
        "größe",
        "GRÖSSE",
        "a.b(",
        " ",
        " ",
        "\t",
        "\n",
        "\r\n",
        "x9",
    ];
    for number in 0..40 {
        let text: String = (0..random.usize(0..14)).map(|_| words[random.usize(..words.len())]).collect();
        let bytes = match number % 8 {
            0 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            1 => [b"caf\xe9 ", text.as_bytes()].concat(),
            2 => [b"\0\n", text.as_bytes()].concat(),
            3 => format!("\u{feff}{text}").into_bytes(),
            _ => text.into_bytes(),
        };
        let path = format!(
            "{}/{number}.{}",
            ["src", "src/deep", ".hidden", "out", "skipped"][number % 5],
            ["rs", "txt", "py"][number % 3]
        );
        std::fs::write(repo.write(&path, "").root.join(&path), bytes).unwrap();
    }
    repo.write(".gitignore", "out\n").write(".ignore", "skipped/\n").commit().write("new.rs", "alpha x9");
    repo.sh("ln -s new.rs link.rs");
    let patterns = [
        "alpha",
        r"^alpha",
        r"x9$",
        r"kelvin|beta_\d",
        "größe",
        r"a\.b\(",
        r"\w+9",
        "(alpha)+beta",
        r"caf(?-u:\xe9)",
        "absent",
    ];
    let options = [
        ("", json!({})),
        ("-i", json!({"case_insensitive": true})),
        ("-w", json!({"whole_word": true})),
        ("-g '!deep' -g '!*.py'", json!({"glob": "!*.py", "exclude": "deep"})),
        ("src out", json!({"path": ["src", "out"]})),
        ("--no-ignore", json!({"no_ignore": true})),
    ];
    let mut found = 0;
    for is_indexed in [false, true] {
        is_indexed.then(|| repo.cli(&["codeinsight_index"]).ok());
        for (pattern, (flags, body)) in
            patterns.iter().flat_map(|pattern| options.iter().map(move |options| (pattern, options)))
        {
            let mut body = body.clone();
            (body["pattern"], body["regex"]) = (json!(pattern), json!(true));
            let theirs = repo.sh(&format!(
                "rg -n --no-config --hidden -g '!.git' -e '{pattern}' {flags} </dev/null | cut -d: -f1,2"
            ));
            let (mut theirs, mut ours): (Vec<_>, _) = (theirs.lines().collect(), matches(&repo, body));
            theirs.sort_unstable();
            ours.sort_unstable();
            assert_eq!(ours, theirs, "{pattern} {flags}");
            found += ours.len();
        }
    }
    assert!(found > 500, "{found}");
}

#[test]
fn the_index_spares_files_and_a_bound_is_owned_up_to() {
    let repo = project("--- a.txt\none\ntwo\nthree two\nfour\n--- b.txt\ntwo\n--- c.txt\nother");
    repo.cli(&["codeinsight_index"]).ok();
    let whole = repo.gm("grep", json!({"pattern": "two", "max_results": 3})).ok();
    assert_eq!((&whole["exhaustive"], &whole["files_scanned"]), (&json!(true), &json!(2)));
    for bound in ["max_results", "max_files"] {
        assert_eq!(repo.gm("grep", json!({"pattern": "two", bound: 1})).says(bound)["exhaustive"], false);
    }
    assert_eq!(repo.gm("grep", json!({"pattern": "two", "output_mode": "files"}))["files"], json!(["a.txt", "b.txt"]));
    assert_eq!(repo.gm("grep", json!({"pattern": "two", "output_mode": "count"}))["counts"][0]["count"], 2);
    let detailed = repo.gm("grep", json!({"pattern": r"e t\w+", "context": 1, "detail": true}));
    let expected = json!({"path": "a.txt", "line": 3, "text": "three two", "match": "e two", "column": 5, "before": ["two"], "after": ["four"]});
    assert_eq!(detailed["matches"], json!([expected]));
    let shown = repo.run(&["grep", "two", "--context", "1", "--path", "a.txt"], "").stdout;
    assert_eq!(String::from_utf8(shown).unwrap(), "a.txt-1-one\na.txt:2:two\na.txt:3:three two\na.txt-4-four\n");
}

#[test]
fn a_pattern_is_read_as_it_was_likely_meant() {
    let repo = project("--- a.rs\nif a || b { f(x[0]) } // note f\nlet note = \"// f\";");
    for (pattern, count) in [("a || b", 1), ("f(x[0])", 1), ("if|let", 2), (r"^let\b", 1), ("f(x|", 0)] {
        assert_eq!(matches(&repo, json!({ "pattern": pattern })).len(), count, "{pattern}");
    }
    repo.cli(&["grep", "if.*b"]).says("`regex: true` reads it the other way");
    assert_eq!(matches(&repo, json!({"pattern": "note", "mode": "comments"})), ["a.rs:1"]);
    repo.gm("grep", json!({"pattern": "(", "regex": true})).refused("invalid_args");
    repo.gm("grep", json!({"pattern": "a", "path": "*.rs"})).refused("not_found").says("use `glob`");
    repo.gm("grep", json!({"pattern": "a", "path": "../"})).refused("outside_project");
}

#[test]
fn submodules_are_searched_and_the_ignore_file_is_honoured() {
    let (repo, library) = (
        project("--- a.txt\nneedle\n--- gen/b.txt\nneedle\n--- .codesearchignore\ngen/"),
        project("--- lib.txt\nneedle"),
    );
    repo.git(&format!("submodule add -q '{}' lib", library.root.display()));
    let mut mcp = repo.commit().mcp();
    let mut search = || places(&mcp.gm("grep", json!({"pattern": "needle"})), "matches");
    assert_eq!(search(), ["a.txt:1", "lib/lib.txt:1"]);
    repo.write("lib/lib.txt", "\nneedle\n").write(".codesearchignore", "a.*\n");
    assert_eq!(search(), ["gen/b.txt:1", "lib/lib.txt:2"]);
}

#[test]
fn crux_finds_the_odd_line_of_a_file_or_a_receipt() {
    let repo = project("--- .gitignore\n*.log");
    let script = "seq -f 'request %g served' 3000; echo 'pool exhausted'; seq -f 'request %g served' 3000";
    let receipt = repo.cli(&["bash", &format!("({script}) | tee app.log")]).ok().text("/receipt");
    for body in [json!({"path": "app.log"}), json!({ "receipt": receipt })] {
        let reply = repo.gm("crux", body).ok();
        assert_eq!(
            (reply.text("/lines/0/text").as_str(), &reply["lines"][0]["line"], &reply["shapes"]),
            ("pool exhausted", &json!(3001), &json!(2))
        );
    }
    repo.cli(&["crux"]).refused("invalid_args");
}
