//! Which crate may depend on which.

use std::path::{Path, PathBuf};

use toml_edit::DocumentMut;

/// From the bottom up.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Level {
    /// Libraries that use no other crate of gm's.
    Base,
    Messages,
    Storage,
    Config,
    Support,
    Actor,
    Supervisor,
    Mcp,
    Cli,
    Testing,
}

struct Crate {
    name: String,
    level: Level,
    uses: Vec<String>,
    source: String,
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    dir.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path())
}

fn source(path: PathBuf) -> String {
    if path.is_dir() { entries(&path).map(source).collect() } else { std::fs::read_to_string(path).unwrap() }
}

fn crates() -> Vec<Crate> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let dirs = ["", "actors", "actors/support", "tests"].into_iter().flat_map(|dir| entries(&root.join(dir)));
    let read = |dir: PathBuf| {
        let manifest: DocumentMut = std::fs::read_to_string(dir.join("Cargo.toml")).ok()?.parse().unwrap();
        let level = match dir.strip_prefix(root).unwrap().to_str().unwrap() {
            "actors/support/platform" | "actors/support/secrets" => Level::Base,
            "messages" => Level::Messages,
            "storage" => Level::Storage,
            "gm-config" => Level::Config,
            "actors/supervisor" => Level::Supervisor,
            "mcp-entry" => Level::Mcp,
            "cli-entry" => Level::Cli,
            "loadtests" | "tests/kit" => Level::Testing,
            path if path.starts_with("actors/support/") => Level::Support,
            path if path.starts_with("actors/") => Level::Actor,
            path => panic!("{path} needs a level"),
        };
        let tables = manifest.get("dependencies").and_then(|it| it.as_table());
        let uses = tables.into_iter().flatten().map(|(name, _)| name.to_owned()).collect();
        Some(Crate {
            name: manifest["package"]["name"].as_str()?.to_owned(),
            level,
            uses,
            source: source(dir.join("src")),
        })
    };
    dirs.filter_map(read).collect()
}

#[test]
fn a_crate_uses_only_those_below_it_and_only_the_supervisor_knows_the_actors() {
    let crates = crates();
    assert!(crates.len() > 20);
    for (user, used) in crates
        .iter()
        .flat_map(|it| crates.iter().filter(|other| it.uses.contains(&other.name)).map(move |other| (it, other)))
    {
        let is_allowed = match (user.level, used.level) {
            (Level::Support, Level::Support) | (Level::Testing, Level::Testing) => true,
            // For `gm models fetch`, which needs no project, and the gates' texts in SARIF.
            (Level::Cli, Level::Actor) => ["gm-embedder", "gm-gates"].contains(&used.name.as_str()),
            (level, Level::Actor) => level == Level::Supervisor,
            (level, other) => other < level,
        };
        assert!(is_allowed, "{} may not use {}", user.name, used.name);
    }
}

#[test]
fn each_protocol_has_one_home() {
    let crates = crates();
    for (library, home) in [
        ("rmcp", "gm-mcp"),
        ("rquickjs", "gm-mcp"),
        ("ractor", "gm-supervisor"),
        ("redb", "gm-storage"),
        ("ort", "gm-embedder"),
    ] {
        let users: Vec<_> =
            crates.iter().filter(|it| it.uses.iter().any(|name| name == library)).map(|it| &it.name).collect();
        assert_eq!(users, [home], "{library}");
    }
}

#[test]
fn every_dependency_is_used() {
    let crates = crates();
    let is_named = |it: &Crate, name: &str| {
        ["::", " as "].iter().any(|after| it.source.contains(&(name.replace('-', "_") + after)))
    };
    let unused =
        crates.iter().flat_map(|it| it.uses.iter().filter(|name| !is_named(it, name)).map(|name| (&it.name, name)));
    assert_eq!(unused.collect::<Vec<_>>(), []);
}
