//! One tier's files, and where in it each kind of file is.

use std::path::PathBuf;

use gm_messages::{
    Result,
    config::{Fault, Tier},
    tree::CONFIG_FILE,
};
use gm_storage::{Project, disk};

use crate::{
    builtin,
    document::Document,
    json,
    settings::{self, Layout, Settings},
};

pub const VENDORED: &str = ".gm/instructions";

/// Gives a file of the project as it was at some other time, or `None` to have the worktree's read.
pub type Earlier<'a> = Box<dyn Fn(&str) -> Result<Option<Option<String>>> + 'a>;

pub enum Files<'a> {
    Project(&'a Project, Earlier<'a>),
    /// `shown` stands before its paths in messages.
    Folder {
        root: PathBuf,
        shown: String,
    },
    BuiltIn,
}

pub struct Layer<'a> {
    pub tier: Tier,
    files: Files<'a>,
    pub config: Result<Option<(Document, Settings)>, Fault>,
    layout: Layout,
}

/// A relative path with `/`, unless it would leave its folder.
pub fn contained(path: &str) -> Option<String> {
    let parts: Vec<_> = path.trim().split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect();
    (!parts.contains(&"..") && !path.contains(char::is_control)).then(|| parts.join("/"))
}

impl<'a> Layer<'a> {
    pub fn open(tier: Tier, files: Files<'a>) -> Self {
        let mut layer = Self { tier, files, config: Ok(None), layout: Layout::default() };
        let path = if layer.is_project() { CONFIG_FILE } else { "gm.config.json" };
        let parse = |source: String| settings::read(&layer.shown(path), &source);
        layer.config = layer.read(path).and_then(|source| source.map(parse).transpose());
        match &layer.config {
            _ if layer.is_project() => layer.layout.instructions.dir.clear(),
            Ok(Some((_, settings))) => layer.layout = settings.layout.clone(),
            _ => {}
        }
        layer
    }

    fn is_project(&self) -> bool {
        matches!(self.files, Files::Project(..))
    }

    pub fn settings(&self) -> Option<&Settings> {
        self.config.as_ref().ok()?.as_ref().map(|(_, settings)| settings)
    }

    pub fn document(&self) -> Option<&Document> {
        self.config.as_ref().ok()?.as_ref().map(|(document, _)| document)
    }

    pub fn shown(&self, path: &str) -> String {
        match &self.files {
            Files::Project(..) => path.to_owned(),
            Files::Folder { shown, .. } => format!("{shown}{path}"),
            Files::BuiltIn => format!("built-in {path}"),
        }
    }

    pub fn read(&self, path: &str) -> Result<Option<String>, Fault> {
        let fault = |message: &str| Fault::new(&self.shown(path), None, message);
        let path = contained(path).ok_or_else(|| fault("the path leaves its folder"))?;
        let from_disk = |file: PathBuf| disk::read_text(&file, json::LARGEST);
        match &self.files {
            Files::Project(project, earlier) => {
                earlier(&path).and_then(|then| then.map_or_else(|| from_disk(project.resolve(&path)?), Ok))
            }
            Files::Folder { root, .. } => from_disk(root.join(&path)),
            Files::BuiltIn => Ok(builtin::read(&path).map(str::to_owned)),
        }
        .map_err(|error| fault(&error.message))
    }

    /// The names in a folder that end in `ending`, without it.
    pub fn list(&self, dir: &str, ending: &str) -> Vec<String> {
        let on_disk = |dir: Option<PathBuf>| {
            let entries = dir.and_then(|dir| dir.read_dir().ok()).into_iter().flatten().flatten();
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        };
        let mut names: Vec<String> = match &self.files {
            Files::Project(project, _) => on_disk(project.resolve(dir).ok()),
            Files::Folder { root, .. } => on_disk(contained(dir).map(|dir| root.join(dir))),
            Files::BuiltIn => builtin::list(dir).map(str::to_owned).collect(),
        };
        names.sort();
        names.iter().filter_map(|name| Some(name.strip_suffix(ending)?.to_owned())).collect()
    }

    fn place(&self, dir: &str, name: &str) -> String {
        let parts = [if self.is_project() { VENDORED } else { "" }, dir, name];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }

    /// The folders of text, each with what the keys in it start with. The last has all other keys.
    fn text_folders(&self) -> [(&str, &str); 3] {
        let Layout { instructions, messages, .. } = &self.layout;
        [("gates/", &messages.gates_dir), ("residual/", &messages.residual_dir), ("", &instructions.dir)]
    }

    pub fn text_path(&self, key: &str) -> String {
        let mut folders = self.text_folders().into_iter();
        let (name, dir) = folders.find_map(|(start, dir)| Some((key.strip_prefix(start)?, dir))).unwrap_or_default();
        self.place(dir, &format!("{name}.md"))
    }

    pub fn text_keys(&self) -> Vec<String> {
        let keys_in = |(start, dir): (&str, &str)| -> Vec<String> {
            self.list(&self.place(dir, ""), ".md").iter().map(|name| format!("{start}{name}")).collect()
        };
        self.text_folders().into_iter().flat_map(keys_in).collect()
    }

    pub fn graph_path(&self) -> String {
        self.place("", &self.layout.fsm.graph)
    }

    pub fn workflow_path(&self, name: &str) -> String {
        self.place("workflows", &format!("{name}.json"))
    }

    pub fn workflow_names(&self) -> Vec<String> {
        self.list(&self.place("workflows", ""), ".json")
    }

    /// M7 keeps each category in a folder of its own.
    pub fn pack_paths(&self) -> Vec<String> {
        let top = self.place("packs", "");
        let folders = self.list(&top, "").into_iter().map(|name| format!("{top}/{name}"));
        let in_folder = |dir: String| self.list(&dir, "").into_iter().map(move |name| format!("{dir}/{name}"));
        let is_yaml = |path: &String| [".yaml", ".yml"].iter().any(|ending| path.to_lowercase().ends_with(ending));
        [top.clone()].into_iter().chain(folders).flat_map(in_folder).filter(is_yaml).collect()
    }

    pub fn hook_path(&self, name: &str) -> String {
        self.place(&self.layout.fsm.hooks_dir, name.strip_prefix("hooks/").unwrap_or(name))
    }
}
