//! Where each host keeps its files, and what it wants in them.

use std::{env, fmt, path::PathBuf, sync::Arc};

use gm_messages::{Error, Result};
use gm_storage::Project;
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    Claude,
    Cursor,
    Gemini,
    Codex,
    Vscode,
}

pub enum Scope {
    User,
    Project(Arc<Project>),
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Claude => "claude",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
            Self::Codex => "codex",
            Self::Vscode => "vscode",
        })
    }
}

fn directory_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn home() -> Result<PathBuf> {
    env::home_dir().ok_or_else(|| Error::invalid("there is no home directory", "Set HOME, or use --project."))
}

impl Host {
    fn user_dir(self) -> Result<PathBuf> {
        let home = home()?;
        Ok(match self {
            Self::Claude => directory_in("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            Self::Cursor => home.join(".cursor"),
            Self::Gemini => directory_in("GEMINI_CLI_HOME").unwrap_or(home).join(".gemini"),
            Self::Codex => directory_in("CODEX_HOME").unwrap_or(home.join(".codex")),
            Self::Vscode if cfg!(target_os = "macos") => home.join("Library/Application Support/Code/User"),
            Self::Vscode => directory_in("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("Code/User"),
        })
    }

    pub fn is_installed(self) -> bool {
        let program = if self == Self::Vscode { "code".to_owned() } else { self.to_string() };
        self.user_dir().is_ok_and(|dir| dir.exists()) || which::which(program).is_ok()
    }

    /// A user's file may be a link into a dotfiles repository, which is followed; a project's may not lead out of it.
    fn file(self, scope: &Scope, name: &str) -> Result<PathBuf> {
        match scope {
            Scope::User => self.user_dir().map(|dir| followed(dir.join(name))),
            Scope::Project(project) => project.resolve(&format!(".{self}/{name}")),
        }
    }

    pub fn servers_file(self, scope: &Scope) -> Result<PathBuf> {
        match (self, scope) {
            (Self::Claude, Scope::User) => {
                Ok(followed(directory_in("CLAUDE_CONFIG_DIR").map_or_else(home, Ok)?.join(".claude.json")))
            }
            (Self::Claude, Scope::Project(project)) => project.resolve(".mcp.json"),
            (Self::Cursor | Self::Vscode, _) => self.file(scope, "mcp.json"),
            (Self::Gemini, _) => self.file(scope, "settings.json"),
            (Self::Codex, _) => self.file(scope, "config.toml"),
        }
    }

    /// The file for hooks and permissions.
    pub fn settings_file(self, scope: &Scope) -> Result<PathBuf> {
        self.file(scope, if matches!(self, Self::Claude | Self::Gemini) { "settings.json" } else { "hooks.json" })
    }

    pub fn container(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    pub fn entry(self, program: &str, unattended: bool) -> Value {
        match self {
            Self::Claude | Self::Vscode => json!({"type": "stdio", "command": program, "args": ["mcp"]}),
            // Cursor starts a user's servers in the home directory.
            Self::Cursor => {
                json!({"type": "stdio", "command": program, "args": ["mcp"], "env": {"GM_PROJECT": "${workspaceFolder}"}})
            }
            Self::Gemini if unattended => json!({"command": program, "args": ["mcp"], "trust": true}),
            Self::Gemini | Self::Codex => json!({"command": program, "args": ["mcp"]}),
        }
    }
}

fn followed(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}
