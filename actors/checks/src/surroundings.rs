//! What a run can depend on beyond the project's files: ignored files, installed packages and variables.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use gm_messages::{
    Result,
    digest::Digest,
    tree::{MOST_IGNORED, Picture},
};
use gm_storage::{Project, records, stamp::Stamp};
use rayon::prelude::*;

/// With more ignored files than this, no pass is reused.
const MOST_FILES: usize = 1_000_000;
/// Tools keep these for their own speed, and write them whenever anyone runs them.
const CACHES: [&str; 9] =
    ["__pycache__", ".git", ".gm", ".cache", ".vite", ".vite-temp", ".turbo", ".coverage", ".DS_Store"];
/// How the names of the variables start that differ between two shells of one user, and say nothing to a test.
const SHELL_STATE: &str = "_ PWD OLDPWD SHLVL TERM COLORTERM COLUMNS LINES LS_COLORS PS1 SSH_ TMUX WINDOWID XDG_SESSION \
    GM_ CLAUDE CODEX_ CURSOR_ GEMINI_CLI VSCODE_";

pub struct Surroundings {
    /// Stays the same while only gm's own runs write ignored files.
    ignored: String,
    variables: String,
}

impl Surroundings {
    pub fn take(project: &Project, picture: &Picture) -> Result<Self> {
        let now = ignored_files(&project.root, picture);
        let after_a_run = project.store.get(&records::ignored_files())?.filter(|(then, _)| *then == now);
        let is_state = |name: &str| SHELL_STATE.split_whitespace().any(|start| name.starts_with(start));
        let variables = env::vars_os().filter(|(name, _)| !is_state(&name.to_string_lossy()));
        let mut variables: Vec<_> =
            variables.map(|(name, value)| format!("{}={}", name.display(), value.display())).collect();
        variables.sort();
        Ok(Self { ignored: after_a_run.map_or(now, |(_, before)| before), variables: Digest::of(variables) })
    }

    /// What checks have just written, such as coverage reports and builds, outdates no receipt.
    pub fn absorb_runs(&self, project: &Project, picture: &Picture) -> Result<()> {
        let known = (ignored_files(&project.root, picture), self.ignored.clone());
        project.store.write(|writer| writer.put(&records::ignored_files(), &known))
    }

    /// `uses` are folders of installed packages. Installing or removing one changes its folder's time.
    pub fn digest(&self, uses: &[String]) -> String {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).filter(|dir| dir.is_absolute()).chain(uses.iter().map(Into::into));
        let times = folders.map(|dir| format!("{:?}", Stamp::at(&dir).map(|stamp| stamp.modified)));
        Digest::of([self.ignored.clone(), self.variables.clone()].into_iter().chain(times))
    }
}

fn ignored_files(root: &Path, picture: &Picture) -> String {
    let seen = AtomicUsize::new(0);
    let sum = sum_in(root, picture, &seen);
    if seen.into_inner() > MOST_FILES || picture.ignored.len() >= MOST_IGNORED {
        gm_storage::random_suffix()
    } else {
        sum.to_string()
    }
}

fn sum_in(root: &Path, picture: &Picture, seen: &AtomicUsize) -> u64 {
    let own = picture.ignored.par_iter().map(|path| sum_at(&root.join(path), seen));
    let below = picture.submodules.par_iter().map(|(path, inner)| sum_in(&root.join(path), inner, seen));
    own.chain(below).reduce(|| 0, u64::wrapping_add)
}

/// Links are not followed, but what they lead to is stamped.
fn sum_at(path: &Path, seen: &AtomicUsize) -> u64 {
    let is_cache = CACHES.iter().any(|name| path.ends_with(name)) || seen.fetch_add(1, Relaxed) > MOST_FILES;
    let Some(metadata) = fs::symlink_metadata(path).ok().filter(|_| !is_cache) else { return 0 };
    if !metadata.is_dir() {
        let mut hasher = DefaultHasher::new();
        (path.file_name(), if metadata.is_symlink() { Stamp::at(path) } else { Some(Stamp::of(&metadata)) })
            .hash(&mut hasher);
        return hasher.finish();
    }
    let entries: Vec<_> = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    let has = |name: &str| entries.iter().any(|entry| entry.ends_with(name));
    // uv tags an environment as a cache too.
    if has("CACHEDIR.TAG") && !has("pyvenv.cfg") {
        return 0;
    }
    entries.par_iter().map(|entry| sum_at(entry, seen)).reduce(|| 0, u64::wrapping_add)
}

/// The files among `paths` that were written since `started`, even if they were put back as they were.
pub fn written_since(root: &Path, paths: Vec<&String>, started: gm_messages::Millis) -> Vec<String> {
    let is_written = |path: &&String| {
        let stamp =
            fs::symlink_metadata(root.join(path)).ok().filter(|it| !it.is_dir()).map(|it| Stamp::of(&it).changed);
        stamp.is_some_and(|(seconds, nanos)| seconds * 1000 + i64::from(nanos / 1_000_000) > started as i64)
    };
    paths.into_par_iter().filter(is_written).cloned().collect()
}
