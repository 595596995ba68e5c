//! `gm hook`: a host's JSON on stdin, its dialect on stdout. Whatever goes wrong, the agent is let through.

use std::{io::Read, path::Path, sync::OnceLock};

use gm_messages::{
    Result,
    session::{SessionStarted, StopAnswer, Stopping, TICKET_PREFIX},
    text,
};
use gm_storage::disk;
use gm_supervisor::{Caller, Supervisor};
use serde_json::{Value, json};

use crate::hosts::Host;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Event {
    Stop,
    SessionStart,
}

const LARGEST_PAYLOAD: u64 = 64 << 20;
const LARGEST_TRANSCRIPT: u64 = 512 << 20;

pub async fn run(event: Event, host: Host, supervisor: &Supervisor, caller: Caller) {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    let payload: Value =
        serde_json::from_reader(std::io::BufReader::new(std::io::stdin().take(LARGEST_PAYLOAD))).unwrap_or_default();
    match answer(event, host, &payload, supervisor, caller).await {
        Ok(Some(mut answer)) => {
            gm_secrets::redact_json(&mut answer);
            println!("{answer}");
        }
        Ok(None) => {}
        Err(error) => tracing::warn!("the hook let the agent through: {error}"),
    }
}

async fn answer(
    event: Event,
    host: Host,
    payload: &Value,
    supervisor: &Supervisor,
    caller: Caller,
) -> Result<Option<Value>> {
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let is_cursor = !payload["cursor_version"].is_null();
    // Cursor also runs the hooks in Claude Code's settings, so one of the two has to stay quiet.
    if is_cursor
        && host != Host::Cursor
        && crate::hosts::has_hooks(Host::Cursor, text(&payload["workspace_roots"][0]).as_deref().map(Path::new))
    {
        return Ok(None);
    }
    let host = if is_cursor { Host::Cursor } else { host };
    let Some(session) = text(&payload["conversation_id"]).or(text(&payload["session_id"])) else { return Ok(None) };
    let at_start = caller.with(Some(session), None);
    let caller = at_start.clone().with(None, text(&payload["cwd"]).or(text(&payload["workspace_roots"][0])));
    if event == Event::SessionStart {
        return Ok(supervisor.ask(SessionStarted, &caller).await?.map(|context| text::printable(&context)).map(
            |context| match host {
                Host::Cursor => json!({ "additional_context": context }),
                _ => json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}}),
            },
        ));
    }
    let is_waiting = ["background_tasks", "session_crons"]
        .iter()
        .any(|key| payload[key].as_array().is_some_and(|jobs| !jobs.is_empty()));
    if is_waiting || payload["status"].as_str().is_some_and(|status| status != "completed") {
        return Ok(None);
    }
    let stopping = || Stopping { is_this_session: Box::new(recogniser(host, text(&payload["transcript_path"]))) };
    let mut answer = supervisor.ask(stopping(), &caller).await;
    // The payload's `cwd` follows the agent's shell, while its server stays where the host started.
    let root = |caller| supervisor.project(caller).ok().map(|project| project.root.clone());
    if matches!(answer, Ok(StopAnswer::Allow) | Err(_)) && root(&at_start).is_some_and(|it| Some(it) != root(&caller)) {
        answer = supervisor.ask(stopping(), &at_start).await;
    }
    Ok(match (answer?, host) {
        // VS Code runs Claude Code's hooks and reads only the nested form. Claude Code always names its mode.
        (StopAnswer::SendBack(reason), Host::Claude) if payload["permission_mode"].is_null() => {
            let nested = json!({"hookEventName": "Stop", "decision": "block", "reason": reason});
            Some(json!({"decision": "block", "reason": reason, "hookSpecificOutput": nested}))
        }
        (StopAnswer::Allow, _) | (StopAnswer::GiveUp(_), Host::Cursor) => None,
        (StopAnswer::GiveUp(message), _) => Some(json!({ "systemMessage": text::printable(&message) })),
        (StopAnswer::SendBack(reason), Host::Cursor) => Some(json!({ "followup_message": reason })),
        (StopAnswer::SendBack(reason), Host::Vscode) => {
            Some(json!({"hookSpecificOutput": {"hookEventName": "Stop", "decision": "block", "reason": reason}}))
        }
        (StopAnswer::SendBack(reason), _) => Some(json!({"decision": "block", "reason": reason})),
    })
}

/// Not every host tells its MCP server which session is calling. A session is known all the same by the ticket in
/// its transcript or, in Gemini CLI, which has one session to a process, by the process that started the server.
fn recogniser(host: Host, transcript: Option<String>) -> impl Fn(&str) -> bool + Send {
    let text = OnceLock::new();
    move |name| {
        let transcript = || {
            transcript
                .as_ref()
                .and_then(|path| disk::read(Path::new(path), LARGEST_TRANSCRIPT).ok()?)
                .map(|bytes| disk::lossy(&bytes))
        };
        match name.starts_with(TICKET_PREFIX) {
            true => text.get_or_init(transcript).as_ref().is_some_and(|text| text.contains(name)),
            false => host == Host::Gemini && ancestors().any(|parent| name.starts_with(&server_session_prefix(parent))),
        }
    }
}

/// What the session of a server that `parent` started is called, before its random ending.
pub fn server_session_prefix(parent: u32) -> String {
    format!("mcp-{parent}-")
}

/// The host may have started the hook through a shell.
fn ancestors() -> impl Iterator<Item = u32> {
    let parent = |child: &u32| {
        std::fs::read_to_string(format!("/proc/{child}/stat"))
            .ok()?
            .rsplit_once(") ")?
            .1
            .split(' ')
            .nth(1)?
            .parse()
            .ok()
    };
    std::iter::successors(Some(std::os::unix::process::parent_id()), parent).take(2)
}
