//! Where a project's files and gm's state are, and the guard on paths that leave it.

use std::{
    env,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use gm_messages::{
    Code, Error, Result,
    cancel::Cancel,
    check::{Receipt, TestNames},
};
use serde::de::DeserializeOwned;

use crate::{
    disk::{self, Durability},
    lock::Lock,
    records,
    store::{Key, Store},
};

pub struct Project {
    /// The worktree's top level, with symlinks resolved.
    pub root: PathBuf,
    /// The git directory of this worktree.
    pub git_dir: PathBuf,
    pub store: Store,
    /// The git directory of the main worktree.
    common_dir: PathBuf,
    /// The main worktree's store, if this is another worktree.
    main_store: Option<Store>,
}

/// The folder for what projects share.
pub fn home() -> Option<PathBuf> {
    env::var_os("GM_HOME")
        .filter(|home| !home.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".gm")))
}

pub fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Whether `GM_OFFLINE` keeps gm from this host.
pub fn is_offline_for(host: &str) -> bool {
    !is_loopback(host) && env::var("GM_OFFLINE").is_ok_and(|value| !value.is_empty() && value != "0")
}

impl Project {
    pub fn new(root: PathBuf, git_dir: PathBuf) -> Self {
        let common = std::fs::read_to_string(git_dir.join("commondir")).ok().map(|common| git_dir.join(common.trim()));
        Self {
            store: Store::new(git_dir.join("gm")),
            common_dir: common.clone().unwrap_or_else(|| git_dir.clone()),
            main_store: common.map(|common| Store::new(common.join("gm"))),
            root,
            git_dir,
        }
    }

    /// Closes gm's folders to other users. Where that fails gm cannot write there either, and says so when it tries.
    pub fn make_private(&self) {
        for dir in [&self.git_dir].into_iter().chain(self.main_store.as_ref().map(|_| &self.common_dir)) {
            gm_platform::files::make_private_dir(&dir.join("gm")).ok();
        }
    }

    /// The git directory that the repository's worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// The store for what holds in every worktree of the repository.
    pub fn shared_store(&self) -> &Store {
        self.main_store.as_ref().unwrap_or(&self.store)
    }

    /// The main worktree, if this is another and the repository has one.
    pub fn main_worktree(&self) -> Option<Self> {
        let common = self.main_store.as_ref().and_then(|_| self.common_dir.canonicalize().ok())?;
        Some(Self::new(common.parent().filter(|_| common.ends_with(".git"))?.to_owned(), common))
    }

    pub fn main_store(&self) -> Option<&Store> {
        self.main_store.as_ref()
    }

    /// A record of this worktree, else of the main one.
    pub fn here_or_shared<T: DeserializeOwned>(&self, key: &Key<T>) -> Result<Option<T>> {
        Ok(self.store.get(key)?.or_else(|| self.main_store()?.get(key).ok()?))
    }

    /// One from another worktree has no place in this one's journal.
    pub fn receipt(&self, id: &str) -> Result<Option<Receipt>> {
        let shared = || Some(Receipt { seq: 0, ..self.main_store()?.get(&records::receipt(id)).ok()?? });
        Ok(self.store.get(&records::receipt(id))?.or_else(shared))
    }

    pub fn test_names(&self, receipt: &str) -> Result<TestNames> {
        Ok(self.here_or_shared(&records::test_names(receipt))?.unwrap_or_default())
    }

    /// As [`Self::state`], for what the worktrees of a repository share.
    pub fn shared(&self, name: &str) -> PathBuf {
        self.common_dir.join("gm").join(name)
    }

    /// A path in gm's folder of the git directory, which checkouts and `git clean` leave alone.
    pub fn state(&self, name: &str) -> PathBuf {
        self.git_dir.join("gm").join(name)
    }

    /// A new folder for content of the user's that gm is about to replace or remove. Nothing clears these.
    pub fn saved(&self) -> PathBuf {
        self.shared("saved").join(crate::random_suffix())
    }

    /// The top levels of all the repository's worktrees.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let linked = self.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
        let named = |dir: PathBuf| Some(dir.join(std::fs::read_to_string(dir.join("gitdir")).ok()?.trim_end()));
        let git_files = linked.filter_map(|entry| named(entry.path())).chain(self.common_dir.canonicalize());
        git_files.filter(|file| file.ends_with(".git")).filter_map(|it| it.parent()?.canonicalize().ok()).collect()
    }

    /// The output of the run behind a receipt.
    pub fn receipt_log(&self, id: &str) -> PathBuf {
        self.shared("logs").join(format!("{id}.log"))
    }

    /// A path for derived data, safe to delete.
    pub fn cache(&self, name: &str) -> PathBuf {
        self.state("cache").join(name)
    }

    pub fn lock(&self, name: &str, what: &str, patience: Duration, cancel: &Cancel) -> Result<Lock> {
        Lock::take(&self.state("locks").join(name), what, patience, cancel)
    }

    /// Writes a file of `.gm/exec-spool/`, which is for other tools and which git ignores.
    pub fn post(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let ignore_file = self.spool(".gitignore")?;
        if !ignore_file.exists() {
            gm_platform::files::make_private_dir(&self.spool("")?).ok();
            disk::write(&ignore_file, b"*\n", Durability::Rebuildable)?;
        }
        disk::write(&self.spool(name)?, bytes, Durability::Rebuildable)
    }

    pub fn spool(&self, name: &str) -> Result<PathBuf> {
        self.resolve(&format!(".gm/exec-spool/{name}"))
    }

    /// The form of `path` that replies use: from the top level, with `/`.
    pub fn relative(&self, path: &str) -> Result<String> {
        let given = Path::new(path);
        // An absolute path may reach the project through a symlink, as /tmp does on macOS.
        let top =
            given.ancestors().find(|dir| given.is_absolute() && dir.canonicalize().is_ok_and(|dir| dir == self.root));
        let mut parts = Vec::new();
        for component in top.and_then(|top| given.strip_prefix(top).ok()).unwrap_or(given).components() {
            match component {
                Component::Normal(part) => parts.push(part.to_string_lossy()),
                Component::CurDir => {}
                Component::ParentDir => return Err(outside(path, "contains `..`")),
                _ => return Err(outside(path, "is outside the project")),
            }
        }
        Ok(parts.join("/"))
    }

    /// Where `path` really is. Symlinks are followed only while they stay in the project and out of `.git`.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let mut real = self.root.clone();
        for part in self.relative(path)?.split('/').filter(|part| !part.is_empty()) {
            real.push(part);
            if real.is_symlink() {
                real = real.canonicalize().map_err(|_| outside(path, "goes through a symlink that leads nowhere"))?;
                if !real.starts_with(&self.root) {
                    return Err(outside(path, "goes through a symlink that leads out of the project"));
                }
            }
        }
        let inside = real.strip_prefix(&self.root).unwrap_or(&real);
        if real.starts_with(&self.git_dir) || inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            return Err(outside(path, "is inside the git directory"));
        }
        Ok(real)
    }
}

fn outside(path: &str, fault: &str) -> Error {
    let hint =
        "Use a path inside the project, relative to its top level; replace such a symlink with a real file or folder.";
    Error::new(Code::OutsideProject, format!("`{path}` {fault}"), hint)
}
