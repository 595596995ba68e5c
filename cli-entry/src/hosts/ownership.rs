//! Telling gm's entries in a host's files from others of the same name.

use std::path::Path;

use gm_messages::{Code, Error, Result, text};

pub fn is_gm(program: &str) -> bool {
    let program = Path::new(program);
    program.file_stem().is_some_and(|name| name == "gm") || std::env::current_exe().is_ok_and(|own| own == program)
}

/// A server entry, by how it starts. One that names nothing to start holds only settings.
pub struct Server {
    pub command: Option<String>,
    pub arguments: Vec<String>,
    pub url: Option<String>,
}

impl Server {
    /// This gm's, or the original's, which it replaces. That one ran a script, at times by a path that no host expands.
    pub fn is_ours(&self) -> bool {
        let is_original = |argument: &String| {
            let is_its_name = |part: &str| ["gm", "gm-mcp", "mcp-gm", ".gm-tools"].contains(&part);
            argument.split(['/', '\\', '@']).any(is_its_name) || argument.starts_with("$HOME/")
        };
        match &self.command {
            Some(command) => is_gm(command) || self.arguments.iter().any(is_original),
            None => self.url.is_none(),
        }
    }

    pub fn refuse_if_anothers(&self, file: &Path) -> Result<()> {
        if self.is_ours() {
            return Ok(());
        }
        let start = self.command.iter().chain(&self.arguments).chain(&self.url).cloned().collect::<Vec<_>>().join(" ");
        let message = format!("{} has another server named `gm` (`{}`)", file.display(), text::clip(&start, 120));
        Err(Error::new(
            Code::Conflict,
            message,
            "Rename or remove that entry, and run this again. It was left as it is.",
        ))
    }
}

impl From<&serde_json::Value> for Server {
    fn from(entry: &serde_json::Value) -> Self {
        let text = |value: &serde_json::Value| value.as_str().map(str::to_owned);
        Self {
            command: text(&entry["command"]),
            arguments: entry["args"].as_array().into_iter().flatten().filter_map(text).collect(),
            url: ["url", "httpUrl", "serverUrl"].iter().find_map(|key| text(&entry[key])),
        }
    }
}
