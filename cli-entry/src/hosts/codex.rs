//! gm's entry in Codex's `config.toml`.

use std::path::{Path, PathBuf};

use gm_config::json::invalid;
use gm_messages::Result;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::{Host, SERVER, json_file::rewrite, ownership::Server};

/// Codex starts a server with little but HOME and PATH. Checks, git and the forges need these too.
const FORWARDED: &str = "GM_HOME GM_PROJECT GM_OFFLINE GM_LOG ORT_DYLIB_PATH HF_ENDPOINT \
    GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GH_HOST GH_CONFIG_DIR GITHUB_API_URL GITLAB_TOKEN GITLAB_HOST GITLAB_API_URL \
    GITLAB_PRIVATE_TOKEN GL_TOKEN CI_API_V4_URL ANTHROPIC_API_KEY OPENAI_API_KEY \
    SSH_AUTH_SOCK GIT_SSH_COMMAND GIT_CONFIG_GLOBAL GNUPGHOME GPG_TTY \
    CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS \
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONPATH UV_CACHE_DIR UV_PROJECT_ENVIRONMENT \
    NODE_OPTIONS NODE_PATH NVM_DIR PNPM_HOME VOLTA_HOME GOPATH GOROOT GOCACHE GOMODCACHE GOFLAGS GOPROXY \
    JAVA_HOME MAVEN_OPTS GRADLE_USER_HOME ANDROID_HOME CC CXX PKG_CONFIG_PATH LD_LIBRARY_PATH \
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_RUNTIME_DIR TMPDIR LANG LC_ALL";

fn parse(path: &Path, source: &str) -> Result<DocumentMut> {
    source.parse().map_err(|cause: toml_edit::TomlError| invalid(&path.display().to_string(), cause.to_string().trim()))
}

fn text_at(path: &Path, keys: &[&str]) -> Result<Option<String>> {
    let document = parse(path, &super::json_file::text(path)?)?;
    Ok(keys.iter().try_fold(document.as_item(), |item, key| item.get(key)).and_then(Item::as_str).map(str::to_owned))
}

pub fn command(path: &Path) -> Result<Option<String>> {
    text_at(path, &[Host::Codex.container(), SERVER, "command"])
}

/// Codex keeps, for each hook that the user trusted, its place and a hash of its definition with the defaults filled in.
pub fn trusts(config: &Path, hooks_file: &Path, hooks: &[super::hooks::Installed]) -> Result<bool> {
    for hook in hooks {
        let event = hook.event.replace("SessionStart", "session_start").to_lowercase();
        let mut definition = serde_json::json!({"event_name": event, "hooks": [hook.definition]});
        definition["hooks"][0]["async"] = (hook.definition["async"] == true).into();
        definition.sort_all_objects();
        let hash = format!("sha256:{}", hex::encode(<sha2::Sha256 as sha2::Digest>::digest(definition.to_string())));
        let key = format!("{}:{event}:{}:{}", hooks_file.display(), hook.place.0, hook.place.1);
        if text_at(config, &["hooks", "state", &key, "trusted_hash"])? != Some(hash) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn edit(path: &Path, change: impl Fn(&mut DocumentMut) -> Option<()>) -> Result<Option<PathBuf>> {
    let name = path.display().to_string();
    rewrite(path, |source| {
        let mut document = parse(path, source)?;
        let before = document.to_string();
        change(&mut document).ok_or_else(|| invalid(&name, "`mcp_servers` is not a table"))?;
        let after = document.to_string();
        if after == before {
            return Ok(source.to_owned());
        }
        // Printing drops carriage returns.
        Ok(if source.contains("\r\n") { after.replace("\r\n", "\n").replace('\n', "\r\n") } else { after })
    })
}

fn server(path: &Path) -> Result<Server> {
    let document = parse(path, &super::json_file::text(path)?)?;
    let field = |name| document.get(Host::Codex.container())?.get(SERVER)?.get(name);
    let text = |name| field(name)?.as_str().map(str::to_owned);
    let arguments = field("args").and_then(Item::as_array).into_iter().flatten().filter_map(Value::as_str);
    Ok(Server { command: text("command"), arguments: arguments.map(str::to_owned).collect(), url: text("url") })
}

pub fn add(path: &Path, program: &str, unattended: bool) -> Result<Option<PathBuf>> {
    server(path)?.refuse_if_anothers(path)?;
    edit(path, |document| fill(document, program, unattended))
}

pub fn remove(path: &Path) -> Result<Option<PathBuf>> {
    if !server(path)?.is_ours() {
        return Ok(None);
    }
    edit(path, |document| {
        let servers = document.get_mut(Host::Codex.container()).and_then(Item::as_table_like_mut);
        servers.map(|servers| servers.remove(SERVER));
        Some(())
    })
}

pub fn printed(program: &str, unattended: bool) -> String {
    let mut document = DocumentMut::new();
    fill(&mut document, program, unattended);
    document.to_string()
}

fn fill(document: &mut DocumentMut, program: &str, unattended: bool) -> Option<()> {
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(Host::Codex.container()).or_insert(Item::Table(implicit));
    let empty =
        if servers.is_inline_table() { toml_edit::value(toml_edit::InlineTable::new()) } else { toml_edit::table() };
    let servers = servers.as_table_like_mut()?;
    if !servers.get(SERVER).is_some_and(Item::is_table_like) {
        servers.insert(SERVER, empty);
    }
    let entry = servers.get_mut(SERVER)?.as_table_like_mut()?;
    entry.remove("url");
    set_text(entry, "command", program);
    set_list(entry, "args", &["mcp".to_owned()]);
    let mut forwarded = entry.get("env_vars").and_then(Item::as_array).cloned().unwrap_or_default();
    let missing: Vec<_> = FORWARDED
        .split_whitespace()
        .filter(|name| !forwarded.iter().any(|known| known.as_str() == Some(name)))
        .collect();
    if !missing.is_empty() {
        forwarded.extend(missing);
        entry.insert("env_vars", toml_edit::value(forwarded));
    }
    if unattended {
        set_text(entry, "default_tools_approval_mode", "approve");
    }
    Some(())
}

fn set_text(entry: &mut dyn TableLike, key: &str, text: &str) {
    if entry.get(key).and_then(Item::as_str) != Some(text) {
        entry.insert(key, toml_edit::value(text));
    }
}

fn set_list(entry: &mut dyn TableLike, key: &str, items: &[String]) {
    let present = entry.get(key).and_then(Item::as_array);
    if !present
        .is_some_and(|present| present.iter().map(Value::as_str).eq(items.iter().map(|item| Some(item.as_str()))))
    {
        entry.insert(key, toml_edit::value(Array::from_iter(items)));
    }
}
