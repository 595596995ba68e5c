//! The worktree as content, and a walk's diff.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Millis, digest::Digest};

/// A git object id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oid(pub gix_hash::ObjectId);

impl Oid {
    pub fn short(&self) -> String {
        self.0.to_hex_with_len(10).to_string()
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::str::FromStr for Oid {
    type Err = String;

    fn from_str(hex: &str) -> Result<Self, String> {
        gix_hash::ObjectId::from_hex(hex.as_bytes()).map(Self).map_err(|cause| cause.to_string())
    }
}

impl Serialize for Oid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Oid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    File,
    Executable,
    Link,
    Submodule,
}

impl FileKind {
    /// As git writes it.
    pub fn mode(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Submodule => "160000",
        }
    }

    pub fn from_mode(mode: &str) -> Option<Self> {
        [Self::File, Self::Executable, Self::Link, Self::Submodule].into_iter().find(|kind| kind.mode() == mode)
    }
}

/// What git would record for a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub id: Oid,
    pub kind: FileKind,
}

pub fn is_submodule(content: Option<Content>) -> bool {
    content.is_some_and(|it| it.kind == FileKind::Submodule)
}

pub type Files = BTreeMap<String, Content>;

pub const MOST_IGNORED: usize = 100_000;

pub const CONFIG_FILE: &str = ".gm/gm.config.json";

/// Whether `path` is one of gm's own records, which are no input to checks and no part of a diff. The files that
/// set gm's rules are not records: people write those.
pub fn is_record(path: &str) -> bool {
    let sets_rules =
        |rest: &str| ["", "gm.config.json", "config.source.json"].contains(&rest) || rest.starts_with("instructions/");
    path.strip_prefix(".gm/").is_some_and(|rest| !sets_rules(rest))
}

/// Whether test runners and build tools read a file of this name without being told to.
pub fn is_harness(path: &str) -> bool {
    const NAMES: [&str; 33] = [
        "Rakefile",
        "bunfig.toml",
        "noxfile.py",
        "node.config.json",
        "CMakePresets.json",
        "turbo.json",
        "turbo.jsonc",
        "nx.json",
        ".bazelrc",
        "conftest.py",
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        "tox.ini",
        "setup.cfg",
        "pyproject.toml",
        "sitecustomize.py",
        "usercustomize.py",
        "pytest.py",
        "package.json",
        ".npmrc",
        ".yarnrc",
        ".yarnrc.yml",
        "Makefile",
        "makefile",
        "GNUmakefile",
        "Cargo.toml",
        "build.rs",
        "go.work",
        "pom.xml",
        "build.gradle",
        "build.gradle.kts",
        "gradle.properties",
    ];
    const STARTS: [&str; 11] = [
        ".rspec",
        "phpunit.xml",
        "phpunit.dist.xml",
        ".runsettings",
        ".mocharc",
        "jest.config.",
        "jest.setup.",
        "vitest.config.",
        "vitest.setup.",
        "vitest.workspace.",
        "ava.config.",
    ];
    const ENDS: [&str; 4] = [".cargo/config", ".cargo/config.toml", ".mvn/maven.config", ".config/nextest.toml"];
    let name = path.rsplit('/').next().unwrap_or(path);
    NAMES.contains(&name)
        || STARTS.iter().any(|start| name.starts_with(start))
        || ENDS.iter().any(|end| path.ends_with(end))
}

/// The content of everything in the worktree that git does not ignore, less gm's records.
#[derive(Debug, Default)]
pub struct Picture {
    pub files: Files,
    /// Ignored files that a test runner reads all the same.
    pub ignored_harness: Files,
    /// The ignored files, and the outermost ignored folders, up to [`MOST_IGNORED`]. Some may be gone by now.
    pub ignored: Vec<String>,
    /// Uncommitted changes inside submodules, by the submodule's path and then the file's.
    pub submodule_dirt: BTreeMap<String, BTreeMap<String, Option<Content>>>,
    /// Untracked folders that are repositories of their own, and so are left out.
    pub other_repositories: BTreeSet<String>,
    /// What is in each submodule that is checked out.
    pub submodules: BTreeMap<String, Arc<Picture>>,
    /// Which scan this is an update of, and each path of `files` that an update has set since.
    pub scan: u64,
    pub touched: Vec<String>,
    whole_digest: OnceLock<String>,
}

/// A copy is made in order to be changed, so it starts without the digest.
impl Clone for Picture {
    fn clone(&self) -> Self {
        Self {
            files: self.files.clone(),
            ignored_harness: self.ignored_harness.clone(),
            ignored: self.ignored.clone(),
            submodule_dirt: self.submodule_dirt.clone(),
            other_repositories: self.other_repositories.clone(),
            submodules: self.submodules.clone(),
            scan: self.scan,
            touched: self.touched.clone(),
            whole_digest: OnceLock::new(),
        }
    }
}

impl Picture {
    pub fn of(files: Files, ignored_harness: Files) -> Self {
        Self { files, ignored_harness, ..Self::default() }
    }
    pub fn edit(this: &mut Arc<Self>) -> &mut Self {
        let picture = Arc::make_mut(this);
        picture.whole_digest.take();
        picture
    }

    /// Covers every input of a check that names none.
    pub fn digest(&self) -> &str {
        self.whole_digest.get_or_init(|| self.digest_of(|_| true))
    }

    pub fn digest_of(&self, wanted: impl Fn(&str) -> bool) -> String {
        let mut digest = Digest::default();
        self.each_input(wanted, |path, content| digest.add_file(path, content));
        digest.finish()
    }

    /// The `wanted` files, and what no pattern can leave out: ignored harness files, and edits inside submodules.
    pub fn each_input(&self, wanted: impl Fn(&str) -> bool, mut visit: impl FnMut(&str, Option<&Content>)) {
        let files = self.files.iter().filter(|(path, _)| !path.starts_with(".gm/") && wanted(path));
        files.chain(&self.ignored_harness).for_each(|(path, content)| visit(path, Some(content)));
        for (submodule, dirt) in &self.submodule_dirt {
            dirt.iter().for_each(|(path, content)| visit(&format!("{submodule}/{path}"), content.as_ref()));
        }
    }
}

/// The paths at which two sets of files differ, with what each side has there.
pub fn differences<'a>(
    old: &'a Files,
    new: &'a Files,
) -> impl Iterator<Item = (&'a str, Option<Content>, Option<Content>)> {
    let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
    std::iter::from_fn(move || {
        let order = match (old.peek(), new.peek()) {
            (Some(a), Some(b)) => a.0.cmp(b.0),
            (Some(_), None) => std::cmp::Ordering::Less,
            (None, _) => std::cmp::Ordering::Greater,
        };
        let (a, b) = (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge()));
        Some((a.or(b)?.0.as_str(), a.map(|a| *a.1), b.map(|b| *b.1)))
    })
    .filter(|(_, old, new)| old != new)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// `None` before the first commit.
    pub commit: Option<Oid>,
    /// `None` when detached. During a rebase, the branch that is being rebased.
    pub branch: Option<String>,
    pub rebasing: bool,
}

/// The state of the repository when the work began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// `None` stands for the empty tree.
    pub base: Option<Oid>,
    pub branch: Option<String>,
    pub at: Millis,
    /// How many entries HEAD's reflog had; later ones tell which commits were made here.
    pub reflog_length: usize,
    /// Taken before any agent acted, as when a session starts, so the files below are surely the user's.
    pub attributed: bool,
    /// Every commit since the base is under review, whoever made it.
    pub whole_range: bool,
    /// Files that already differed from the base, with their content then (`None` if deleted). They are the user's.
    pub user_files: BTreeMap<String, Option<Content>>,
    pub ignored_harness: Files,
    /// Files and folders that git ignored. They stay the user's if the walk changes what is ignored.
    #[serde(default)]
    pub ignored: BTreeSet<String>,
    pub submodule_dirt: BTreeMap<String, BTreeMap<String, Option<Content>>>,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub path: String,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

/// Everything from a walk's base to the worktree, less the user's files and other people's commits.
#[derive(Debug)]
pub struct Diff {
    pub head: Head,
    /// In order of path.
    pub changes: Vec<Change>,
    /// The walk's own commits, oldest first.
    pub commits: Vec<Oid>,
    /// The base, with other people's commits applied.
    pub base_files: Arc<Files>,
    pub head_files: Arc<Files>,
    /// The paths at which the worktree differs from HEAD, in order.
    pub uncommitted: Vec<String>,
    /// Files of the user's that git ignored when the walk began, and no longer does. They are in neither list above.
    pub unignored: BTreeSet<String>,
    pub picture: Arc<Picture>,
}

impl Diff {
    /// The same for the same changes, whether or not they are committed.
    pub fn digest(&self) -> String {
        let content = |side: Option<Content>| side.map(|content| content.id.to_string()).unwrap_or_default();
        Digest::of(self.changes.iter().flat_map(|change| [change.path.clone(), content(change.after)]))
    }
    pub fn change(&self, path: &str) -> Option<&Change> {
        self.changes.binary_search_by(|change| change.path.as_str().cmp(path)).ok().map(|at| &self.changes[at])
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// Trust the watcher where there is one.
    Watched,
    /// Look at every file, as a verdict that ends a walk does.
    Scanned,
}

pub struct TakePicture(pub Freshness);

/// Records the repository as it is now, for work that begins now.
pub struct TakeOrigin;

/// Asks for the only paths at which the worktree can differ from HEAD, if a watcher makes that quick.
pub struct SuspectPaths;

pub struct TakeDiff {
    pub pinned: Arc<crate::rules::Pinned>,
    pub freshness: Freshness,
}

crate::messages! {
    TakePicture => Arc<Picture>;
    TakeOrigin => Origin;
    SuspectPaths => Option<Vec<String>>;
    TakeDiff => Arc<Diff>;
}
