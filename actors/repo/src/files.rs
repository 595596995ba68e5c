//! `fs_read` and `fs_write`.

use std::time::Duration;

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    digest::Digest,
    files::{FileText, FsRead, FsWrite, Lines, Written},
};
use gm_storage::{
    cache,
    disk::{self, Durability},
};
use gm_worktree::share;

use crate::RepoActor;

const LARGEST: u64 = 256 << 20;
const DEFAULT_BYTES: usize = 64 << 10;
const WRITES_REMEMBERED: usize = 1000;
const NOT_UTF8: &str =
    "This file is not UTF-8, so some bytes are shown as U+FFFD. Edit it with the `bash` or `python` verb.";

impl Handle<FsRead> for RepoActor {
    fn handle(&self, read: FsRead, _: &Call) -> Result<FileText> {
        let missing = || {
            Error::new(
                Code::NotFound,
                format!("there is no file {}", read.path),
                "Paths start at the project's top level.",
            )
        };
        let bytes = disk::read(&self.project.resolve(&read.path)?, LARGEST)?.ok_or_else(missing)?;
        let notice = disk::text(&bytes, "").is_err().then(|| NOT_UTF8.to_owned());
        let text = disk::lossy(&bytes);
        if text.contains('\0') {
            return Err(Error::new(
                Code::InvalidFile,
                format!("{} is not text", read.path),
                "Inspect it with the `bash` verb.",
            ));
        }
        let total_lines = text.split_inclusive('\n').count();
        let start_line = read.start_line.unwrap_or(1);
        let last = read.end_line.unwrap_or(usize::MAX);
        if start_line == 0 || start_line > total_lines.max(1) || last < start_line {
            let message = format!("{} has {total_lines} lines, and that range holds none of them", read.path);
            return Err(Error::invalid(message, "Lines count from 1, and `end_line` is included."));
        }
        let room = read.max_bytes.unwrap_or(DEFAULT_BYTES);
        let (mut content, mut end_line) = (String::new(), start_line - 1);
        for line in text.split_inclusive('\n').take(last).skip(start_line - 1) {
            if content.len() + line.len() > room && !content.is_empty() {
                break;
            }
            content.push_str(line);
            end_line += 1;
        }
        let truncated = content.len() > room;
        content.truncate(content.floor_char_boundary(room));
        let has_more_lines = end_line < total_lines;
        let next_start_line = has_more_lines.then_some(end_line + 1);
        Ok(FileText { content, start_line, end_line, total_lines, has_more_lines, next_start_line, truncated, notice })
    }
}

impl Handle<FsWrite> for RepoActor {
    fn handle(&self, write: FsWrite, call: &Call) -> Result<Written> {
        let file = self.project.resolve(&write.path)?;
        if file.is_dir() || write.path.ends_with('/') {
            return Err(Error::invalid(format!("`{}` is a directory", write.path), "Name a file."));
        }
        let content = match write.content {
            Lines::Text(text) => text,
            Lines::List(lines) => lines.into_iter().map(|line| line + "\n").collect(),
        };
        let has_content = file.metadata().is_ok_and(|old| old.len() > 0);
        if content.is_empty() && has_content && !write.append && !write.allow_empty {
            return Err(Error::invalid(
                format!("this would empty {}", write.path),
                "Pass `allow_empty: true` if you mean to.",
            ));
        }
        let _one_writer = self.project.lock("files", "another fs_write", Duration::from_secs(20), &call.cancel)?;
        let (path, old) = (self.project.relative(&write.path)?, disk::read(&file, LARGEST)?.unwrap_or_default());
        let bytes = if write.append {
            let mark = disk::encoded_like(&old, "").len();
            [&old, &disk::encoded_like(&old, &content)[mark..]].concat()
        } else {
            refuse_stand_ins(&path, &old, &content)?;
            disk::encoded_like(&old, &content)
        };
        let saved = self.save_if_lost(&path, &old, &bytes)?;
        disk::write(&file, &bytes, Durability::Synced)?;
        Ok(Written { path, bytes: content.len(), saved })
    }
}

/// What gm shows in place of a stray byte or a credential must not be written over the real one.
fn refuse_stand_ins(path: &str, old: &[u8], content: &str) -> Result<()> {
    let refused =
        |what: &str, hint| Err(Error::new(Code::WouldLoseWork, format!("this would replace {what} in {path}"), hint));
    if content.contains(char::REPLACEMENT_CHARACTER) && disk::text(old, "").is_err() {
        return refused("bytes that are not UTF-8 by U+FFFD", NOT_UTF8);
    }
    let old = disk::lossy(old);
    let is_masked = |line: &str| line.contains("****") && !old.contains(line) && content.contains(line);
    if content.contains("****") && gm_secrets::redact(&old).lines().any(is_masked) {
        return refused("a credential by the mask that gm shows for it", "`fs_read` gives the file as it is.");
    }
    Ok(())
}

impl RepoActor {
    /// Saves a file's old content, unless the new one or git has all of it, or `fs_write` itself wrote it.
    fn save_if_lost(&self, path: &str, old: &[u8], new: &[u8]) -> Result<Option<String>> {
        let record = self.project.cache("written");
        let mut written: Vec<String> = cache::load(&record);
        let committed = self.git.content_at(self.git.head()?.commit, path)?.map(|it| self.git.blob(it)).transpose()?;
        let committed = committed.flatten().unwrap_or_default();
        let is_kept =
            new.starts_with(old) || written.contains(&Digest::of([old])) || share::holds(&committed, new, old);
        let place = self.project.saved().join("files").join(path);
        if !is_kept {
            disk::write(&place, old, Durability::Synced)?;
        }
        // Content that was only added to still holds the user's.
        if !is_kept || old.is_empty() || old == committed || written.contains(&Digest::of([old])) {
            written.insert(0, Digest::of([new]));
            written.truncate(WRITES_REMEMBERED);
            cache::save(&record, &written);
        }
        let shown = place.strip_prefix(&self.project.root).unwrap_or(&place).display();
        Ok((!is_kept).then(|| format!("Its earlier content was in no commit, and is saved as {shown}.")))
    }
}
