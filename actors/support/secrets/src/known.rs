//! Credentials that have no telltale format, known by where they are kept: the environment and `.env` files.

use std::{collections::BTreeSet, ops::Range, path::Path, sync::LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use parking_lot::RwLock;

const FILES: [&str; 7] = [
    ".env",
    ".env.local",
    ".env.development",
    ".env.development.local",
    ".env.production",
    ".env.test.local",
    ".envrc",
];
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Default)]
struct Known {
    values: BTreeSet<String>,
    finder: Option<AhoCorasick>,
}

static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(|| {
    let mut known = Known::default();
    let variables = std::env::vars_os().filter_map(|(name, value)| secret_in(name.to_str()?, value.to_str()?));
    known.add(variables.collect());
    RwLock::new(known)
});

impl Known {
    fn add(&mut self, values: Vec<String>) {
        self.values.extend(values);
        let finder = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.values).ok();
        self.finder = (!self.values.is_empty()).then(finder).flatten();
    }
}

/// A plain word, such as the password `postgres`, is left alone: hiding it everywhere would garble replies.
fn secret_in(name: &str, value: &str) -> Option<String> {
    const SIGNS: [&str; 10] =
        ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASS", "PASSPHRASE", "KEY", "APIKEY", "CREDENTIALS", "PGPASSWORD"];
    let name = name.to_uppercase();
    let is_named_so = name.rsplit('_').take(2).any(|word| SIGNS.contains(&word)) && !name.starts_with("GIT_CONFIG");
    let is_a_reference = ["_FILE", "_PATH", "_ID", "_NAME", "_URL", "_ENV"].iter().any(|end| name.ends_with(end));
    let value = match value.split_once("://") {
        Some((_, address)) => address.split('/').next()?.rsplit_once('@')?.0.split_once(':')?.1,
        None if is_named_so && !is_a_reference && !value.starts_with(['/', '~', '.', '$']) => value,
        None => return None,
    };
    let is_mixed =
        value.contains(char::is_alphabetic) && value.contains(|it: char| !it.is_alphabetic() && !"_-. ".contains(it));
    (value.len() >= 20 || (value.len() >= 8 && is_mixed)).then(|| value.to_owned())
}

fn assigned(line: &str) -> Option<String> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = value.trim();
    let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split(quote).next());
    secret_in(name.trim(), quoted.or(value.split(" #").next())?.trim())
}

/// From now on, the credentials in this folder's `.env` files are hidden wherever they turn up.
pub fn learn_from(dir: &Path) {
    let is_small = |file: &std::path::PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE);
    let texts = FILES.iter().map(|name| dir.join(name)).filter(is_small).filter_map(|file| std::fs::read(file).ok());
    let values = texts.flat_map(|text| String::from_utf8_lossy(&text).lines().filter_map(assigned).collect::<Vec<_>>());
    let new: Vec<_> = values.filter(|value| !KNOWN.read().values.contains(value)).collect();
    if !new.is_empty() {
        KNOWN.write().add(new);
    }
}

/// As [`learn_from`], also for the folders up to `depth` below, where a monorepo has its packages.
pub fn learn_below(dir: &Path, depth: usize) {
    let mut has_one = false;
    for entry in dir.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        has_one |= FILES.contains(&name.as_str());
        let is_own = !name.starts_with('.') && name != "node_modules";
        if depth > 0 && is_own && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            learn_below(&entry.path(), depth - 1);
        }
    }
    if has_one {
        learn_from(dir);
    }
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    KNOWN.read().finder.iter().flat_map(|finder| finder.find_iter(text)).map(|found| found.range()).collect()
}
