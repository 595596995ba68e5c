//! The files that are searched: those of the picture and its submodules, less what an ignore file names.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use gm_messages::tree::{FileKind, Oid, Picture};
use ignore::gitignore::Gitignore;

/// Git's own are applied already. Of these, a later one overrules an earlier.
const IGNORE_FILES: [&str; 3] = [".ignore", ".rgignore", ".codesearchignore"];

/// A file's place in the corpus, which is in order of path.
pub type FileId = u32;

pub struct File {
    path: Range<u32>,
    pub content: Oid,
    /// Names its document, which is good for as long as the path and the content stay the same.
    pub key: u64,
}

#[derive(Default)]
pub struct Corpus {
    paths: String,
    pub files: Vec<File>,
    /// Untracked repositories inside this one, whose files are not its own.
    pub left_out: Vec<String>,
}

fn gather<'a>(picture: &'a Picture, prefix: &str, found: &mut Vec<(std::borrow::Cow<'a, str>, Oid)>) {
    let regular =
        picture.files.iter().filter(|(_, content)| matches!(content.kind, FileKind::File | FileKind::Executable));
    found.extend(regular.map(|(path, content)| {
        (if prefix.is_empty() { path.into() } else { format!("{prefix}{path}").into() }, content.id)
    }));
    for (path, inner) in &picture.submodules {
        gather(inner, &format!("{prefix}{path}/"), found);
    }
}

impl Corpus {
    /// `salt` stands for the settings that shape a document.
    pub fn of(root: &Path, picture: &Picture, salt: u64) -> Self {
        let mut found = Vec::with_capacity(picture.files.len());
        gather(picture, "", &mut found);
        if !picture.submodules.is_empty() {
            found.sort();
        }
        let ignore_file = |path: &str| {
            let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            let rank = IGNORE_FILES.iter().position(|known| *known == name)?;
            Some(((folder.len(), rank), folder.to_owned(), Gitignore::new(root.join(path)).0))
        };
        let mut rules: Vec<_> = found
            .iter()
            .filter(|(path, _)| path.ends_with("ignore"))
            .filter_map(|(path, _)| ignore_file(path))
            .collect();
        rules.sort_by_key(|(rank, ..)| std::cmp::Reverse(*rank));
        let is_ignored = |path: &str| {
            let verdicts = rules.iter().filter_map(|(_, folder, rules)| {
                Some(rules.matched_path_or_any_parents(path.strip_prefix(folder)?, false))
            });
            verdicts.into_iter().find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
        };
        let mut corpus = Self { left_out: picture.other_repositories.iter().cloned().collect(), ..Self::default() };
        for (path, content) in found.iter().filter(|(path, _)| !is_ignored(path)) {
            let start = corpus.paths.len() as u32;
            corpus.paths.push_str(path);
            let seed = xxhash_rust::xxh3::xxh3_64_with_seed(content.0.as_bytes(), salt);
            let key = xxhash_rust::xxh3::xxh3_64_with_seed(path.as_bytes(), seed);
            corpus.files.push(File { path: start..corpus.paths.len() as u32, content: *content, key });
        }
        corpus
    }

    fn path_of(&self, file: &File) -> &str {
        &self.paths[file.path.start as usize..file.path.end as usize]
    }

    pub fn path(&self, file: FileId) -> &str {
        self.path_of(&self.files[file as usize])
    }

    pub fn ids(&self) -> Range<FileId> {
        0..self.files.len() as FileId
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.files.binary_search_by(|file| self.path_of(file).cmp(path)).ok().map(|at| at as FileId)
    }

    /// The files whose paths start with `start`.
    pub fn starting(&self, start: &str) -> Range<FileId> {
        let first = self.files.partition_point(|file| self.path_of(file) < start);
        let count = self.files[first..].partition_point(|file| self.path_of(file).starts_with(start));
        first as FileId..(first + count) as FileId
    }
}

/// Where a file is. In its path, bytes that were not UTF-8 have been replaced, so such a name is looked for.
pub fn on_disk(root: &Path, path: &str) -> PathBuf {
    let inside = |dir: PathBuf, name: &str| {
        let mut entries = dir.read_dir().into_iter().flatten().flatten();
        entries
            .find(|entry| entry.file_name().to_string_lossy() == name)
            .map_or_else(|| dir.join(name), |entry| entry.path())
    };
    if path.contains(char::REPLACEMENT_CHARACTER) {
        path.split('/').fold(root.to_owned(), inside)
    } else {
        root.join(path)
    }
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// A path without its ending. A file that stands for its folder, such as `mod.rs`, is that folder.
pub fn module(path: &str) -> &str {
    let name = gm_syntax::paths::name(path);
    let bare = name
        .rsplit_once('.')
        .filter(|(stem, _)| !stem.is_empty())
        .map_or(path, |(_, ending)| &path[..path.len() - ending.len() - 1]);
    let stands_for_folder = ["__init__.py", "mod.rs", "lib.rs", "main.rs"].contains(&name)
        || (bare == "index" || bare.ends_with("/index")) && name.ends_with(['s', 'x']);
    if stands_for_folder { folder(path) } else { bare }
}
