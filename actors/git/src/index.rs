//! Git's index: a copy to work in, what differs in it, and setting entries.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use gm_actor::Call;
use gm_messages::{
    Error, Result,
    tree::{Change, Content, FileKind},
};
use gm_platform::files;

use crate::{GitActor, program::Invocation};

/// One path at which two sides differ.
#[derive(Clone)]
pub struct Difference {
    pub path: PathBuf,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

impl Difference {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    pub fn change(&self) -> Change {
        Change { path: self.name(), before: self.before, after: self.after }
    }
}

pub fn nul_separated(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_ref().as_os_str().as_encoded_bytes(), b"\0"].concat()).collect()
}

impl Invocation<'_> {
    /// For one of the plumbing commands that compare, which the user's settings do not bend.
    pub fn differences(self, sides: &[&str]) -> Result<Vec<Difference>> {
        let raw = self.args(["-r", "--raw", "-z", "--no-abbrev", "--no-renames"]).args(sides).arg("--").fields()?;
        let difference = |pair: &[PathBuf]| {
            let header = pair[0].to_string_lossy();
            let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
            let content = |mode: usize, id: usize| {
                Some(Content { kind: FileKind::from_mode(words.get(mode)?)?, id: words.get(id)?.parse().ok()? })
            };
            Difference { path: pair[1].clone(), before: content(0, 2), after: content(1, 3) }
        };
        Ok(raw.chunks_exact(2).map(difference).collect())
    }
}

/// A copy of an index, removed when dropped.
pub struct IndexCopy(tempfile::TempDir);

impl IndexCopy {
    /// The copy has the original's time, by which git knows the files that it must read and not only look at.
    pub fn of(git_dir: &Path) -> Result<Self> {
        let make = || {
            files::make_private_dir(&git_dir.join("gm"))?;
            let copy = Self(tempfile::Builder::new().prefix(".tmp-").tempdir_in(git_dir.join("gm"))?);
            match File::open(git_dir.join("index")) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                original => {
                    let (mut original, mut file) = (original?, fs::File::create(copy.path())?);
                    io::copy(&mut original, &mut file)?;
                    file.set_modified(original.metadata()?.modified()?)?;
                }
            }
            Ok(copy)
        };
        make().map_err(|cause: io::Error| Error::io("copy git's index", &cause))
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("index")
    }
}

impl GitActor {
    /// HEAD's commit, or the empty tree before the first one.
    pub(crate) fn head_or_empty(&self, call: &Call) -> Result<String> {
        self.git.head()?.commit.map_or_else(|| self.empty_tree(call), |commit| Ok(commit.to_string()))
    }

    pub(crate) fn empty_tree(&self, call: &Call) -> Result<String> {
        Ok(self.run("hash-object", call).args(["-t", "tree", "--stdin"]).stdin("").output()?.trim().to_owned())
    }

    /// How an index, the user's by default, differs from HEAD.
    pub(crate) fn staged(&self, index: Option<&IndexCopy>, call: &Call) -> Result<Vec<Difference>> {
        let sides = ["--cached", "--ita-invisible-in-index", "--ignore-submodules=none", &self.head_or_empty(call)?];
        self.run("diff-index", call).index(index).differences(&sides)
    }

    /// `None` takes a path out. Git then knows nothing of the file on disk, and reads it when it next looks.
    pub(crate) fn set_entries<'a>(
        &self,
        index: Option<&IndexCopy>,
        entries: impl IntoIterator<Item = (&'a Path, Option<Content>)>,
        call: &Call,
    ) -> Result<()> {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if entries.is_empty() {
            return Ok(());
        }
        entries.sort_by_key(|(_, content)| content.is_some());
        let (nothing, mut lines) = (self.git.null_id()?, Vec::new());
        for (path, content) in entries {
            let (mode, id) = content.map_or(("0", nothing), |content| (content.kind.mode(), content.id));
            lines.extend(format!("{mode} {id}\t").into_bytes().into_iter().chain(nul_separated([path])));
        }
        self.run("update-index", call).index(index).args(["-z", "--index-info"]).stdin(lines).output().map(drop)
    }

    /// Sets or clears one of an entry's flags, such as `--assume-unchanged`.
    pub(crate) fn flag_entries(
        &self,
        index: Option<&IndexCopy>,
        flag: &str,
        paths: Vec<&Path>,
        call: &Call,
    ) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let update = self.run("update-index", call).index(index).args([flag, "-z", "--stdin"]);
        update.stdin(nul_separated(paths)).output().map(drop)
    }
}
