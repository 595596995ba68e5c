//! `gm register` and `gm unregister`: gm's entries in each host's own files.

mod codex;
mod examine;
mod hooks;
mod host;
mod json_file;
mod ownership;

use std::{path::PathBuf, sync::Arc};

use clap::ValueEnum;
use gm_messages::{Code, Error, Result};
use gm_storage::Project;
use serde_json::{Value, json};

pub use self::{examine::examine, hooks::has_hooks, host::Host};
use self::{host::Scope, json_file::JsonFile, ownership::Server};
use crate::output::Reply;

const SERVER: &str = "gm";

#[derive(clap::Args)]
pub struct Target {
    /// Only this host; by default, every one found on this machine
    #[arg(long)]
    host: Vec<Host>,
    /// Use the project's files instead of the user's
    #[arg(long)]
    project: bool,
}

#[derive(clap::Args)]
pub struct Register {
    #[command(flatten)]
    target: Target,
    /// Print the entry, for any other host, and change nothing
    #[arg(long)]
    print: bool,
    /// Leave out the hooks that record where a session starts and send a stopping agent back
    #[arg(long)]
    no_hooks: bool,
    /// Approve gm's tools in advance, its shell included, for runs with nobody there to ask
    #[arg(long)]
    unattended: bool,
}

/// What was done for one host.
#[derive(Default)]
struct Work {
    changed: Vec<PathBuf>,
    notes: Vec<&'static str>,
}

pub fn register(register: &Register, project: impl FnOnce() -> Result<Arc<Project>>) -> Result<Reply> {
    let program = std::env::current_exe().map_err(|cause| Error::io("find the gm binary", &cause))?;
    let program = program.to_string_lossy();
    if register.print {
        let host = register.target.host.first().copied().unwrap_or(Host::Claude);
        let value = json!({ host.container(): { SERVER: host.entry(&program, register.unattended) } });
        let text =
            if host == Host::Codex { codex::printed(&program, register.unattended) } else { format!("{value:#}") };
        return Ok(Reply { value, text });
    }
    for_each(&register.target, project, "registered", |host, scope| {
        let mut work = Work::default();
        let file = host.servers_file(scope)?;
        if host == Host::Codex {
            work.changed.extend(codex::add(&file, &program, register.unattended)?);
        } else {
            work.changed.extend(JsonFile::edit(&file, |json| {
                Server::from(&json.get(&[host.container(), SERVER])).refuse_if_anothers(&file)?;
                add_server(json, host, &host.entry(&program, register.unattended))
            })?);
        }
        if !register.no_hooks {
            work.changed.extend(hooks::set(host, scope, Some(&program))?);
            work.notes
                .extend((host == Host::Codex).then_some("It skips hooks until you trust them: run /hooks in Codex."));
        }
        match host {
            Host::Claude if register.unattended => {
                let allow =
                    |file: &JsonFile| file.set_items(&["permissions", "allow"], is_permission, &[json!("mcp__gm")]);
                work.changed.extend(JsonFile::edit(&host.settings_file(scope)?, allow)?);
            }
            Host::Cursor | Host::Vscode if register.unattended => {
                work.notes.push("Approve gm's tools in its own settings.")
            }
            Host::Gemini => work.notes.push("It starts servers only in folders that you trust."),
            _ => {}
        }
        Ok(work)
    })
}

fn is_permission(rule: &Value) -> bool {
    rule == "mcp__gm"
}

/// Repairs what says how gm starts, and keeps whatever else the user put in the entry.
fn add_server(file: &JsonFile, host: Host, entry: &Value) -> Result<()> {
    let mut places = vec![vec![host.container().to_owned(), SERVER.to_owned()]];
    // In Claude Code, an entry for one project hides the user's, so a broken one there is repaired too.
    for (dir, settings) in file.get(&["projects"]).as_object().into_iter().flatten() {
        let local = &settings[host.container()][SERVER];
        if !local.is_null()
            && Server::from(local).is_ours()
            && local["command"]
                .as_str()
                .is_none_or(|command| which::which(command).is_err() || local["args"] != entry["args"])
        {
            places.push(["projects", dir, host.container(), SERVER].map(str::to_owned).into());
        }
    }
    for place in &places {
        let place: Vec<_> = place.iter().map(String::as_str).collect();
        let mut merged = file.get(&place).as_object().cloned().unwrap_or_default();
        merged.retain(|key, _| !["url", "httpUrl", "type"].contains(&key.as_str()) || entry.get(key).is_some());
        for (key, value) in entry.as_object().into_iter().flatten() {
            match (merged.get_mut(key), value) {
                (Some(Value::Object(own)), Value::Object(ours)) => {
                    ours.iter().for_each(|(key, value)| _ = own.entry(key).or_insert(value.clone()))
                }
                _ => _ = merged.insert(key.clone(), value.clone()),
            }
        }
        file.set(&place, &Value::Object(merged))?;
    }
    Ok(())
}

pub fn unregister(target: &Target, project: impl FnOnce() -> Result<Arc<Project>>) -> Result<Reply> {
    for_each(target, project, "unregistered", |host, scope| {
        let mut work = Work::default();
        let file = host.servers_file(scope)?;
        work.changed.extend(match host {
            Host::Codex => codex::remove(&file)?,
            _ => JsonFile::edit(&file, |file| {
                let place = [host.container(), SERVER];
                if Server::from(&file.get(&place)).is_ours() { file.remove(&place) } else { Ok(()) }
            })?,
        });
        work.changed.extend(hooks::set(host, scope, None)?);
        if host == Host::Claude {
            work.changed.extend(JsonFile::edit(&host.settings_file(scope)?, |file| {
                file.set_items(&["permissions", "allow"], is_permission, &[])
            })?);
        }
        Ok(work)
    })
}

/// One host's damaged file does not keep the others from being done.
fn for_each(
    target: &Target,
    project: impl FnOnce() -> Result<Arc<Project>>,
    done: &str,
    work: impl Fn(Host, &Scope) -> Result<Work>,
) -> Result<Reply> {
    let scope = if target.project { Scope::Project(project()?) } else { Scope::User };
    let found = Host::value_variants()
        .iter()
        .copied()
        .filter(|host| host.is_installed() || host.servers_file(&scope).is_ok_and(|file| file.exists()));
    let hosts: Vec<_> = if target.host.is_empty() { found.collect() } else { target.host.clone() };
    if hosts.is_empty() {
        let hint = "Name one with --host claude|cursor|gemini|codex|vscode, or use --print for any other.";
        return Err(Error::new(Code::NotFound, "no coding agent was found on this machine", hint));
    }
    let (mut reports, mut text, mut failure) = (Vec::new(), String::new(), None::<Error>);
    for host in hosts {
        match work(host, &scope) {
            Ok(Work { mut changed, notes }) => {
                changed.dedup();
                let files: Vec<_> = changed.iter().map(|file| file.display().to_string()).collect();
                let what = if files.is_empty() {
                    format!("already {done}.")
                } else {
                    format!("{done} in {}; restart it.", files.join(" and "))
                };
                text += &format!("{host}: {what} {}\n", notes.join(" ")).replace(" \n", "\n");
                reports.push(
                    json!({"host": host.to_string(), "changed": !files.is_empty(), "files": files, "notes": notes}),
                );
            }
            Err(error) => _ = failure.get_or_insert(error),
        }
    }
    match failure {
        Some(error) => Err(error.with("hosts", reports).with("stdout", text)),
        None => Ok(Reply { value: json!({ "hosts": reports }), text }),
    }
}
