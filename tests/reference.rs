//! The pages that derive from the code. `UPDATE_DOCS=1 cargo test reference` rewrites them.

use std::{fmt::Write, path::Path};

use gm_messages::registry::{Access, Common, Field, VERBS};

fn assert_current(page: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == expected,
        "{page} is out of date; run UPDATE_DOCS=1 cargo test reference"
    );
}

fn table(fields: &[Field]) -> String {
    let row = |field: &Field| {
        format!(
            "| `{}`{} | {} | {} |\n",
            field.name,
            if field.required { " (required)" } else { "" },
            field.types.join(" or "),
            field.doc
        )
    };
    if fields.is_empty() {
        String::new()
    } else {
        format!("| Field | Type | Meaning |\n|---|---|---|\n{}\n", fields.iter().map(row).collect::<String>())
    }
}

fn quoted(names: impl Iterator<Item = impl std::fmt::Display>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_verbs_page() {
    let mut page = "# Verbs\n\nGenerated from the verb registry. Hyphen and underscore are the same in a name. Every body also accepts:\n\n".to_owned();
    page += &table(&Field::all_of(&Common::schema()));
    for verb in VERBS {
        let reads = if verb.access == Access::Reads { " Read-only." } else { "" };
        let aliases =
            if verb.aliases.is_empty() { String::new() } else { format!(" Also {}.", quoted(verb.aliases.iter())) };
        let reply = quoted(Field::all_of(&(verb.reply_schema)()).into_iter().map(|field| field.name));
        write!(
            page,
            "## {}\n\n{}.{reads}{aliases}\n\n{}Reply: {reply}.\n\n",
            verb.name,
            verb.doc,
            table(&verb.fields())
        )
        .unwrap();
    }
    assert_current("docs/verbs.md", &format!("{}\n", page.trim_end()));
}

#[test]
fn the_predicates_page() {
    let mut page =
        "# Predicates\n\nGenerated from the gates' source. A graph may name any of these on any edge.\n".to_owned();
    let groups = [
        ("Proof gates, which also guard the end of every walk", &gm_gates::PROOF_GATES[..]),
        ("Gates that apply only where a graph names them", &gm_gates::OPTIONAL_GATES),
    ];
    for (title, gates) in groups {
        write!(page, "\n## {title}\n").unwrap();
        for gate in gates {
            write!(page, "\n### {}\n\n{}\n\nRemedy: {}\n", gate.name, gate.rationale, gate.remedy).unwrap();
        }
    }
    assert_current("gm-config/fsm/predicates.md", &page);
}

#[test]
fn the_schemas_and_the_default_settings() {
    let schemas = [("gm.config", &gm_config::settings::SCHEMA), ("fsm/graph", &gm_config::graph::SCHEMA)];
    for (name, schema) in schemas {
        let mut schema = (**schema).clone();
        schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
        assert_current(&format!("gm-config/{name}.schema.json"), &format!("{schema:#}\n"));
    }
    let mut defaults = serde_json::json!(gm_config::settings::Settings::default());
    let unset =
        ["finish", "checks", "gates", "ci", "push_branches", "require_walk", "hive", "chroma", "stats", "layers"];
    defaults.as_object_mut().unwrap().retain(|key, _| !unset.contains(&key.as_str()));
    (defaults["workflow"], defaults["$schema"]) = ("auto".into(), "./gm.config.schema.json".into());
    assert_current("gm-config/gm.config.json", &format!("{defaults:#}\n"));
}
