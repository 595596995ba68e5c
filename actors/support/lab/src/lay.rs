//! Putting other content into a lab. Git writes the files, so that line endings and filters apply as in a checkout.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

use gm_messages::{
    Code, Error, Result, text,
    tree::{Content, FileKind, Oid, Picture, differences, is_submodule},
};
use gm_platform::files;
use gm_process::Job;
use gm_storage::stamp::Stamp;

use crate::{Lab, copy::relocate_link, failed};

const PATIENCE: Duration = Duration::from_secs(600);

impl Lab<'_> {
    /// Turns the worktree's content into that of `tree`. With a `commit`, HEAD and the index are at that.
    pub fn lay(&self, tree: &Picture, commit: Option<Oid>) -> Result<()> {
        let mut changes = BTreeMap::new();
        let sides = [(&self.worktree.ignored_harness, &tree.ignored_harness), (&self.worktree.files, &tree.files)];
        for (path, now, _) in sides.into_iter().flat_map(|(now, wanted)| differences(now, wanted)) {
            changes.insert(path, (now, tree.files.get(path).or(tree.ignored_harness.get(path)).copied()));
        }
        let mut written = Vec::new();
        for (path, (now, wanted)) in &changes {
            if now.is_some() && !(is_submodule(*now) && is_submodule(*wanted)) {
                self.remove(path, wanted.is_none()).map_err(failed)?;
            }
            written.extend(wanted.filter(|it| it.kind != FileKind::Submodule).map(|content| (*path, content)));
        }
        self.check_out(&written)?;
        if let Some(commit) = commit.map(|commit| commit.to_string()) {
            self.git("", &["update-ref", "HEAD", &commit], None)?;
            self.git("", &["read-tree", "--reset", &commit], None)?;
        }
        for (path, content) in tree.files.iter().filter(|(_, content)| content.kind == FileKind::Submodule) {
            self.lay_submodule(path, content.id, tree)?;
        }
        if self.view.is_none() || !changes.is_empty() || commit.is_some() {
            // Else `git diff-index` would take a file with another time for a changed one.
            self.git("", &["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"], None).ok();
        }
        Ok(())
    }

    /// Replaces a regular file of the worktree's content.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let file = self.root().join(path);
        let write = || {
            let permissions = fs::symlink_metadata(&file).ok().filter(fs::Metadata::is_file).map(|it| it.permissions());
            self.remove(path, false)?;
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create_new(&file).and_then(|mut file| io::Write::write_all(&mut file, bytes))?;
            permissions.map_or(Ok(()), |permissions| fs::set_permissions(&file, permissions))?;
            self.mark_as_new(path)
        };
        write().map_err(failed)
    }

    fn remove(&self, path: &str, with_empty_folders: bool) -> io::Result<()> {
        let root = self.root();
        let folders = || Path::new(path).ancestors().skip(1).filter(|dir| *dir != Path::new(""));
        // Through a link, gm would be writing outside the lab.
        if folders().any(|dir| root.join(dir).is_symlink()) {
            return Err(io::Error::other(format!("{path} lies behind a link")));
        }
        files::remove_all(&root.join(path))?;
        if with_empty_folders {
            folders().try_for_each(|dir| fs::remove_dir(root.join(dir))).ok();
        }
        Ok(())
    }

    fn check_out(&self, files: &[(&str, Content)]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let entries = files.iter().map(|(path, content)| format!("{} {}\t{path}\0", content.kind.mode(), content.id));
        self.git("", &["update-index", "-z", "--index-info"], Some(entries.collect()))?;
        self.git("", &["checkout-index", "--force", "--all"], Some(String::new()))?;
        let finish = |(path, content): &(&str, Content)| {
            if content.kind != FileKind::Link {
                return self.mark_as_new(path);
            }
            let link = self.root().join(path);
            let text = fs::read_link(&link)?;
            let safe = relocate_link(&self.mirror, &self.project.root.join(path), &text);
            if safe == text { Ok(()) } else { fs::remove_file(&link).and_then(|()| files::symlink(&safe, &link)) }
        };
        files.iter().try_for_each(finish).map_err(failed)
    }

    /// Python trusts its compiled files while the source has the same size and whole second.
    fn mark_as_new(&self, path: &str) -> io::Result<()> {
        let file = self.root().join(path);
        let second = |file: &Path| Stamp::at(file).map(|stamp| stamp.modified.0);
        match second(&file) {
            Some(now) if second(&self.project.root.join(path)) == Some(now) => {
                File::open(file)?.set_modified(UNIX_EPOCH + Duration::from_secs(now as u64 + 1))
            }
            _ => Ok(()),
        }
    }

    fn lay_submodule(&self, path: &str, commit: Oid, tree: &Picture) -> Result<()> {
        let now = self.worktree.files.get(path).filter(|now| now.kind == FileKind::Submodule);
        if now.is_none() {
            let restore = ["-c", "protocol.allow=never", "submodule", "update", "--init", "--recursive", "--no-fetch"];
            return self.git("", &[&restore[..], &["--", path]].concat(), None);
        }
        // One that is not checked out is an empty folder at any commit.
        if !self.worktree.submodules.contains_key(path) {
            return Ok(());
        }
        let none = BTreeMap::new();
        let [edited, wanted] = [self.worktree, tree].map(|it| it.submodule_dirt.get(path).unwrap_or(&none));
        if let Some((file, _)) = wanted.iter().find(|(file, content)| edited.get(*file) != Some(content)) {
            let message = format!("{path}/{file} had uncommitted edits, and has changed since");
            return Err(Error::new(Code::NotFound, message, "Commit the submodule's files before a walk."));
        }
        let has_moved = now.is_some_and(|now| now.id != commit);
        if !has_moved && edited == wanted {
            return Ok(());
        }
        // What is to stay edited is the same as in the worktree, and is taken from there again.
        for file in edited.keys() {
            self.remove(&format!("{path}/{file}"), true).map_err(failed)?;
        }
        self.git(path, &["checkout", "--quiet", "--force", "--recurse-submodules", &commit.to_string()], None)?;
        for (file, content) in wanted {
            let file = format!("{path}/{file}");
            match content {
                Some(_) => self.write(&file, &fs::read(self.project.root.join(&file)).map_err(failed)?)?,
                None => self.remove(&file, true).map_err(failed)?,
            }
        }
        Ok(())
    }

    /// With `input`, git works on an index of the lab's own.
    fn git(&self, dir: &str, arguments: &[&str], input: Option<String>) -> Result<()> {
        let mut command = gm_process::command("git", &self.project.root.join(dir));
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"]);
        self.adopt(command.args(arguments))?;
        let git_dir = self.mirror.place_of(&self.project.git_dir);
        if dir.is_empty() && !arguments.contains(&"submodule") {
            // Named outright, so that no setting can lead git to the real ones.
            command.env("GIT_DIR", &git_dir).env("GIT_WORK_TREE", self.mirror.place_of(&self.project.root));
        }
        if input.is_some() {
            let kept = gm_worktree::private_objects(self.project.common_dir());
            command.env("GIT_INDEX_FILE", git_dir.join(format!("index-{}", self.mark)));
            command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("{kept:?}"));
        }
        let finished = Job { stdin: input.map(String::into_bytes), ..Job::new(command, PATIENCE) }.run(self.cancel)?;
        if finished.succeeded() {
            return Ok(());
        }
        let said = text::clip(self.with_real_paths(&finished.stderr).trim(), 300);
        Err(Error::new(Code::GitFailed, format!("git cannot lay the files out: {said}"), "`git fsck` may say more."))
    }
}
