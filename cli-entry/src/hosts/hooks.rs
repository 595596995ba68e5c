//! gm's two hooks, in each host's settings.

use std::path::{Path, PathBuf};

use gm_messages::Result;
use serde_json::{Value, json};

use super::{Host, host::Scope, json_file::JsonFile, ownership::is_gm};

const TIMEOUT_SECONDS: u32 = 30;

/// A call of gm's hook and nothing more. A command that also does something else is the user's.
fn is_our_command(hook: &Value) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [program, "hook", "stop" | "session-start", "--host", host] => {
            is_gm(program) && !program.contains([';', '&', '|']) && host.chars().all(char::is_alphanumeric)
        }
        _ => false,
    }
}

/// Whether a command of the user's own already makes this call.
fn is_called_by_user(hooks: &Value, call: &str) -> bool {
    let groups = hooks.as_array().into_iter().flatten();
    let mut all = groups.flat_map(|group| group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice));
    all.any(|hook| !is_our_command(hook) && hook["command"].as_str().is_some_and(|command| command.contains(call)))
}

/// One of gm's hooks as a host's file has it.
pub struct Installed {
    pub event: String,
    /// Its group among the event's, and its place in that group.
    pub place: (usize, usize),
    pub definition: Value,
}

/// gm's among the `hooks` of a host's settings.
pub fn installed(hooks: &Value) -> Vec<Installed> {
    let mut ours = Vec::new();
    for (event, groups) in hooks.as_object().into_iter().flatten() {
        for (at, group) in groups.as_array().into_iter().flatten().enumerate() {
            let hooks = group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice).iter().enumerate();
            let found = |(inner, hook): (_, &Value)| Installed {
                event: event.clone(),
                place: (at, inner),
                definition: hook.clone(),
            };
            ours.extend(hooks.filter(|(_, hook)| is_our_command(hook)).map(found));
        }
    }
    ours
}

fn is_ours(entry: &Value) -> bool {
    is_our_command(entry)
        || entry["hooks"].as_array().is_some_and(|hooks| !hooks.is_empty() && hooks.iter().all(is_our_command))
}

/// Installs the hooks that start `program`, or with `None` removes them. VS Code reads Claude Code's.
pub fn set(host: Host, scope: &Scope, program: Option<&str>) -> Result<Option<PathBuf>> {
    let events = match host {
        Host::Vscode => return Ok(None),
        Host::Claude | Host::Codex => ["Stop", "SessionStart"],
        Host::Gemini => ["AfterAgent", "SessionStart"],
        Host::Cursor => ["stop", "sessionStart"],
    };
    JsonFile::edit(&host.settings_file(scope)?, |file| {
        for (event, name) in events.into_iter().zip(["stop", "session-start"]) {
            let quoted = program.and_then(|program| shlex::try_quote(program).ok());
            let command = quoted.map(|program| format!("{program} hook {name} --host {host}"));
            let entry = command.filter(|it| !is_called_by_user(&file.get(&["hooks", event]), it)).map(|command| {
                match host {
                    // gm counts stops itself, and gives up before this limit.
                    Host::Cursor if name == "stop" => {
                        json!({"command": command, "timeout": TIMEOUT_SECONDS, "loop_limit": 10})
                    }
                    Host::Cursor => json!({"command": command, "timeout": TIMEOUT_SECONDS}),
                    Host::Gemini => {
                        json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS * 1000}]})
                    }
                    _ => json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}),
                }
            });
            file.remove_nested(&["hooks", event], "hooks", is_our_command);
            file.set_items(&["hooks", event], is_ours, entry.as_slice())?;
        }
        if host == Host::Cursor && program.is_some() && file.get(&["version"]).is_null() {
            file.set(&["version"], &json!(1))?;
        }
        Ok(())
    })
}

/// Whether gm's hooks are in the host's settings, for the user or for the project at `root`.
pub fn has_hooks(host: Host, root: Option<&Path>) -> bool {
    let files = host
        .settings_file(&Scope::User)
        .ok()
        .into_iter()
        .chain(root.map(|root| root.join(format!(".{host}/hooks.json"))));
    files
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .any(|text| text.contains(&format!(" hook stop --host {host}")))
}
