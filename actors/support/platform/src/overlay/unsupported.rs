use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
};

pub enum View {}

pub fn mount_points() -> io::Result<Vec<PathBuf>> {
    Err(io::ErrorKind::Unsupported.into())
}

impl View {
    pub fn start(_: &super::Plan) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn reach(&self, _: &Path) -> PathBuf {
        match *self {}
    }

    pub fn enter(&self, _: &mut Command, _: &Path) -> io::Result<()> {
        match *self {}
    }
}
