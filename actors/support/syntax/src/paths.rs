//! What sort of file a path names.

use gm_messages::tree::is_harness;

use crate::{Language, words};

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn is_under(path: &str, folders: &[&str]) -> bool {
    path.split('/').rev().skip(1).any(|folder| folders.contains(&folder))
}

const DATA_FOLDERS: [&str; 9] = [
    "testdata",
    "test_data",
    "test-data",
    "fixtures",
    "__fixtures__",
    "__snapshots__",
    "snapshots",
    "golden",
    "expected",
];
const TEST_FOLDERS: [&str; 9] =
    ["test", "tests", "__tests__", "__mocks__", "spec", "e2e", "testsuite", "Tests", "runtime-tests"];

/// Whether a file is for people to read, so that changing it needs no test.
pub fn is_prose(path: &str) -> bool {
    let name = name(path).to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_build_file = stem == "cmakelists" || stem.starts_with("requirements") || stem.starts_with("constraints");
    let documents = [
        "md", "markdown", "mdx", "rst", "adoc", "txt", "org", "tex", "pdf", "png", "jpg", "jpeg", "gif", "svg", "webp",
    ];
    let notices =
        ["readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes", "codeowners"];
    path.starts_with(".gm/")
        || [".gitignore", ".editorconfig", ".mailmap"].contains(&name.as_str())
        || (documents.contains(&extension) && !is_build_file)
        || (extension.is_empty() && notices.iter().any(|notice| stem.starts_with(notice)))
}

/// Code, in a language that gm parses or not.
pub fn is_code(path: &str) -> bool {
    let others = [
        "rb", "php", "cs", "kt", "kts", "scala", "swift", "m", "mm", "sh", "bash", "zsh", "bats", "ps1", "pl", "pm",
        "t", "lua", "dart", "ex", "exs", "erl", "hs", "ml", "clj", "r", "R", "jl", "zig", "nim", "groovy", "vue",
        "svelte", "sql", "fs", "sol",
    ];
    Language::of(path).is_some() || others.contains(&extension(path))
}

/// Someone else's code, or a program's output.
pub fn is_borrowed(path: &str) -> bool {
    is_under(path, &["vendor", "_vendor", "third_party", "node_modules", "dist", "generated"])
        || name(path).contains(".min.")
        || name(path).contains(".pb.")
}

pub fn is_generated(text: &str) -> bool {
    text.lines().take(5).any(|line| line.contains("DO NOT EDIT") || line.contains("@generated"))
}

pub fn runs_in_a_browser(path: &str) -> bool {
    let is_page = ["html", "htm", "css", "scss", "sass", "less", "jsx", "tsx", "vue", "svelte", "astro"]
        .contains(&extension(path));
    let is_served_script = Language::of(path).is_some_and(Language::is_script)
        && is_under(path, &["public", "static", "www", "client", "frontend", "browser", "assets"]);
    (is_page || is_served_script) && !is_test_side(path) && !is_borrowed(path) && !name(path).contains(".config.")
}

fn stem(path: &str) -> &str {
    name(path).rsplit_once('.').map_or(name(path), |(stem, _)| stem)
}

pub fn is_test_by_name(path: &str) -> bool {
    let stem = stem(path);
    let words = words(stem);
    let is_test_word = |word: Option<&String>| word.is_some_and(|word| ["test", "tests"].contains(&word.as_str()));
    match Language::of(path) {
        Some(Language::Go) => stem.ends_with("_test"),
        Some(Language::Java) => is_test_word(words.last()) && !path.contains("src/main/"),
        _ => {
            is_test_word(words.first())
                || is_test_word(words.last())
                || stem.ends_with(".spec")
                || stem.ends_with("_spec")
                || stem.ends_with("_unittest")
        }
    }
}

/// Whether all of a file is a test, or is there for tests.
pub fn is_test_side(path: &str) -> bool {
    let is_golden = ["snap", "golden", "ambr", "expected"].contains(&extension(path))
        || (is_under(path, &DATA_FOLDERS) && !is_under(path, &["docs"]) && !is_code(path));
    let stem = stem(path).to_lowercase();
    let is_about_tests = ["readme", "license", "cmakelists", "requirements", "tsconfig", "deno", ""]
        .contains(&stem.as_str())
        || (extension(path) == "md" && !is_golden)
        || extension(path) == "lock";
    let in_folder = is_under(path, &TEST_FOLDERS) || is_under(path, &["testdata"]);
    !is_harness(path)
        && !is_about_tests
        && !is_borrowed(path)
        && !path.starts_with('.')
        && (is_golden || in_folder || (is_code(path) && is_test_by_name(path)))
}

/// Code that tests use as data, and that is not run as a test itself.
pub fn is_test_data(path: &str) -> bool {
    is_under(path, &DATA_FOLDERS) || !is_code(path)
}

/// The project's own code, other than its tests.
pub fn is_source(path: &str) -> bool {
    is_code(path)
        && !is_test_side(path)
        && !is_borrowed(path)
        && !is_harness(path)
        && !path.starts_with(".gm/")
        && !name(path).contains(".config.")
}
