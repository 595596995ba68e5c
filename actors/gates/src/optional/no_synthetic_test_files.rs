use std::collections::HashSet;

use gm_messages::{
    Result,
    gate::{Basis, Finding},
};
use gm_syntax::{
    Language, Parsed, Shape,
    units::{self, Role, Unit},
    words,
};

use crate::{
    added,
    gate::{Gate, Subject},
    paths,
};

pub const GATE: Gate = Gate {
    name: "no-synthetic-test-files",
    basis: Basis::Proved,
    rationale: "Refuses any new test file. Under `policy.allow_new_tests`, as in the built-in workflows, it refuses only a \
                new file whose tests run none of the project's code.",
    remedy: "Make the tests call the project's code. If this workflow allows no new test file, put them in one that exists.",
    predicate,
};

/// Words with which a test reaches the project from outside, as a program, a service or files.
const FROM_OUTSIDE: [&str; 24] = [
    "subprocess",
    "process",
    "spawn",
    "exec",
    "popen",
    "system",
    "command",
    "runpy",
    "importlib",
    "fetch",
    "http",
    "request",
    "requests",
    "urlopen",
    "client",
    "page",
    "cy",
    "browser",
    "driver",
    "open",
    "read",
    "fs",
    "files",
    "include",
];

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let creates = added::creates(subject);
    let mut findings = Vec::new();
    for change in subject.diff.changes.iter().filter(|change| creates(change) && paths::is_test_side(&change.path)) {
        let message = match subject.pinned.rules.graph.policy.allow_new_tests {
            false => "this is a new test file, and the workflow does not set `policy.allow_new_tests`",
            true if is_synthetic(subject, &change.path, &subject.text(&change.path, change.after)?) => {
                "these tests run none of the project's code"
            }
            true => continue,
        };
        findings.push(Finding::fail(message).about([&change.path]).at(&change.path, None));
    }
    Ok(findings)
}

/// What gm cannot read has the benefit of the doubt.
fn is_synthetic(subject: &Subject, path: &str, text: &str) -> bool {
    let language = Language::of(path).filter(|_| !paths::is_test_data(path));
    let Some(parsed) = language.and_then(|language| Parsed::new(language, text)) else { return false };
    let (imports, rest): (Vec<_>, Vec<_>) =
        units::outline(&parsed, true).units.into_iter().partition(|unit| unit.role == Role::Import);
    let used: HashSet<_> = rest.iter().flat_map(|unit| unit.whole.names()).collect();
    let declared: HashSet<_> = rest.iter().map(|unit| unit.name.as_str()).collect();
    let calls = rest.iter().flat_map(|unit| unit.whole.all()).filter(|shape| shape.is_call());
    let goes_outside = calls
        .flat_map(Shape::callee)
        .any(|name| !declared.contains(name) && words(name).iter().any(|word| FROM_OUTSIDE.contains(&word.as_str())));
    if goes_outside || !rest.iter().any(|unit| unit.role == Role::Test) {
        return false;
    }
    let modules = module_names(subject, path);
    let is_ours = |shape: &Shape| {
        shape.kind == "relative_import"
            || shape
                .literals()
                .any(|literal| literal.starts_with(['.', '@', '~', '#']) && literal.contains('/') || literal == "..")
            || tokens(shape.text).any(|token| modules.contains(&token.to_lowercase().replace('-', "_")))
    };
    let binds_a_used_name = |import: &Unit| {
        let mut bound = import.whole.names().chain(import.whole.text.rsplit('/').next().into_iter().flat_map(tokens));
        import.whole.text.contains('*')
            || parsed.language.is_c_like()
            || bound.any(|name| used.contains(name) && !declared.contains(name))
    };
    let imports_ours = imports.iter().any(|import| {
        !import.whole.kind.starts_with("package")
            && import
                .whole
                .all()
                .any(|it| it.kind == "relative_import" || std::ptr::eq(it, import.whole) && is_ours(it))
            && binds_a_used_name(import)
    });
    // An import inside a test, or a path such as `shop::total`.
    let is_reference = |shape: &&Shape| {
        shape.kind.contains("import")
            || shape.kind.starts_with("scoped_")
            || shape.kind == "use_declaration"
            || shape.kind == "token_tree" && shape.text.contains("::")
            || shape.is_call() && shape.callee() == ["require"]
    };
    let names_ours = rest.iter().flat_map(|unit| unit.whole.all()).filter(is_reference).any(is_ours);
    !imports_ours && !names_ours && !uses_what_is_in_scope(subject, path, parsed.language, &(&used - &declared))
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter)).filter(|token| !token.is_empty())
}

/// Whatever an import of the project's code could say: its files, folders and packages.
fn module_names(subject: &Subject, own: &str) -> HashSet<String> {
    let mut names = vec!["crate".to_owned(), "super".to_owned()];
    for path in subject.diff.picture.files.keys().filter(|path| *path != own && !paths::is_borrowed(path)) {
        if paths::is_code(path) {
            names.extend(path.split('/').filter_map(|part| part.split('.').next()).map(str::to_owned));
        }
        if ["Cargo.toml", "package.json", "pyproject.toml", "go.mod"].contains(&paths::name(path)) {
            let manifest = subject.git.worktree_text(path).unwrap_or_default();
            let naming = manifest.lines().filter(|line| matches!(tokens(line).next(), Some("name" | "module")));
            names.extend(naming.filter_map(|line| tokens(line).last()).map(str::to_owned));
        }
    }
    let names = names.into_iter().map(|name| name.to_lowercase().replace('-', "_"));
    names.filter(|name| !["test", "tests", "testing"].contains(&name.as_str())).collect()
}

/// Go and Java see their own package without an import, and pytest hands out the fixtures of a conftest.
fn uses_what_is_in_scope(subject: &Subject, own: &str, language: Language, free: &HashSet<&str>) -> bool {
    let folder = |path: &'_ str| path.rsplit('/').nth(1).map(str::to_owned);
    let is_in_scope = |path: &&String| match language {
        Language::Python => paths::name(path) == "conftest.py",
        Language::Go | Language::Java | Language::C | Language::Cpp => {
            *path != own
                && Language::of(path) == Some(language)
                && (folder(path) == folder(own) || language.is_c_like() && paths::is_source(path))
        }
        _ => false,
    };
    subject.diff.picture.files.keys().filter(is_in_scope).any(|path| {
        let text = subject.git.worktree_text(path).unwrap_or_default();
        let defines = |parsed: Parsed| {
            units::outline(&parsed, true).units.iter().any(|unit| {
                unit.role == Role::Definition
                    && (free.contains(unit.name.as_str()) || unit.scope.split('/').any(|class| free.contains(class)))
            })
        };
        Parsed::new(language, &text).is_some_and(defines)
    })
}
