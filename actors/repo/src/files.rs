//! `fs_read` and `fs_write`.

use std::time::Duration;

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    files::{FileText, FsRead, FsWrite, Lines, Written},
};
use gm_storage::disk::{self, Durability};

use crate::RepoActor;

const LARGEST: u64 = 256 << 20;
const DEFAULT_BYTES: usize = 64 << 10;

impl Handle<FsRead> for RepoActor {
    fn handle(&self, read: FsRead, _: &Call) -> Result<FileText> {
        let missing = || {
            Error::new(
                Code::NotFound,
                format!("there is no file {}", read.path),
                "Paths start at the project's top level.",
            )
        };
        let text = disk::lossy(&disk::read(&self.project.resolve(&read.path)?, LARGEST)?.ok_or_else(missing)?);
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
        Ok(FileText { content, start_line, end_line, total_lines, has_more_lines, next_start_line, truncated })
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
        let mut bytes = if write.append { disk::read(&file, LARGEST)?.unwrap_or_default() } else { Vec::new() };
        bytes.extend(content.bytes());
        disk::write(&file, &bytes, Durability::Synced)?;
        Ok(Written { path: self.project.relative(&write.path)?, bytes: content.len() })
    }
}
