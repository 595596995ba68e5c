//! The files of this folder, as compiled into the binary.

use include_dir::{Dir, include_dir};

pub static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");

static FOLDERS: [(&str, Dir); 5] = [
    ("packs", include_dir!("$CARGO_MANIFEST_DIR/packs")),
    ("prose", include_dir!("$CARGO_MANIFEST_DIR/prose")),
    ("gates", include_dir!("$CARGO_MANIFEST_DIR/gates")),
    ("residual", include_dir!("$CARGO_MANIFEST_DIR/residual")),
    ("workflows", include_dir!("$CARGO_MANIFEST_DIR/workflows")),
];

pub fn text(dir: &'static Dir, path: &str) -> Option<&'static str> {
    dir.get_file(path)?.contents_utf8()
}

fn folder(name: &str) -> Option<&'static Dir<'static>> {
    FOLDERS.iter().find(|(known, _)| *known == name).map(|(_, dir)| dir)
}

pub fn read(path: &str) -> Option<&'static str> {
    let (dir, name) = path.split_once('/')?;
    text(folder(dir)?, name)
}

pub fn list(dir: &str) -> impl Iterator<Item = &'static str> {
    folder(dir).into_iter().flat_map(Dir::files).filter_map(|file| file.path().to_str())
}
