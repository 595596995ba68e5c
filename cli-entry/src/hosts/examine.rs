//! Whether each host on this machine will start gm and run its hooks.

use std::sync::Arc;

use clap::ValueEnum;
use gm_messages::{Result, health::Problem};
use gm_storage::Project;
use serde::Serialize;

use super::{Host, SERVER, codex, hooks, host::Scope, json_file::JsonFile};

#[derive(Serialize)]
pub struct HostState {
    pub host: String,
    pub registered: bool,
    pub hooks: bool,
    pub state: String,
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

pub fn examine(project: Option<Arc<Project>>) -> Vec<HostState> {
    let scopes: Vec<_> = [Scope::User].into_iter().chain(project.map(Scope::Project)).collect();
    let has_a_file = |host: Host| scopes.iter().any(|scope| host.servers_file(scope).is_ok_and(|file| file.exists()));
    let state = |host: &Host| {
        let mut state = HostState {
            host: host.to_string(),
            registered: false,
            hooks: false,
            state: String::new(),
            problems: Vec::new(),
        };
        for scope in &scopes {
            let failure = look_at(*host, scope, &mut state).err();
            state.problems.extend(failure.map(Problem::from));
        }
        state.state = match (state.registered, state.hooks) {
            (false, _) => format!("not registered; `gm register --host {host}` does it"),
            (true, false) if *host != Host::Vscode => "registered, without hooks".to_owned(),
            (true, _) => "registered".to_owned(),
        };
        state
    };
    Host::value_variants().iter().filter(|host| host.is_installed() || has_a_file(**host)).map(state).collect()
}

fn look_at(host: Host, scope: &Scope, state: &mut HostState) -> Result<()> {
    let (servers, settings) = (host.servers_file(scope)?, host.settings_file(scope)?);
    let server = match host {
        Host::Codex => codex::command(&servers)?,
        _ => JsonFile::read(&servers)?.get(&[host.container(), SERVER, "command"]).as_str().map(str::to_owned),
    };
    let ours = hooks::installed(&JsonFile::read(&settings)?.get(&["hooks"]));
    (state.registered, state.hooks) = (state.registered || server.is_some(), state.hooks || !ours.is_empty());
    let programs =
        ours.iter().filter_map(|hook| shlex::split(hook.definition["command"].as_str()?)?.into_iter().next());
    if let Some(gone) = server.into_iter().chain(programs).find(|it| !it.contains('$') && which::which(it).is_err()) {
        let project = if matches!(scope, Scope::User) { "" } else { " --project" };
        let hint = format!("Run `gm register --host {host}{project}`.");
        state.problems.push(Problem { what: format!("{host} starts gm as {gone}, which is not there"), hint });
    }
    if host == Host::Codex && !codex::trusts(&host.servers_file(&Scope::User)?, &settings, &ours)? {
        let what = format!("Codex has not trusted gm's hooks in {} yet, and skips them", settings.display());
        state.problems.push(Problem { what, hint: "Run /hooks in Codex, and trust them.".to_owned() });
    }
    Ok(())
}
