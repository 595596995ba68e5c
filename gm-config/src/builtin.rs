//! The files of this folder, as compiled into the binary.

use include_dir::{Dir, include_dir};

pub static PROSE: Dir = include_dir!("$CARGO_MANIFEST_DIR/prose");
pub static WORKFLOWS: Dir = include_dir!("$CARGO_MANIFEST_DIR/workflows");
pub static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");

pub fn text(dir: &'static Dir, path: &str) -> Option<&'static str> {
    dir.get_file(path)?.contents_utf8()
}
