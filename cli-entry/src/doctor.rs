//! `gm doctor`, and `health` as text.

use std::sync::Arc;

use gm_messages::{
    Code, Error, Result,
    health::{Examine, Vitals},
    text,
};
use gm_supervisor::{Caller, Supervisor};
use serde_json::json;

use crate::{hosts, output::Reply, render, render_search};

pub async fn run(supervisor: &Arc<Supervisor>, caller: &Caller, fix: bool) -> Result<Reply> {
    // Hosts are the user's, and can be examined outside any project.
    let project = supervisor.project(caller).ok();
    let vitals = match &project {
        Some(_) => Some(supervisor.ask(Examine { fix }, caller).await?),
        None => None,
    };
    let hosts = hosts::examine(project);
    let mut value = vitals.as_ref().map_or(json!({}), |vitals| json!(vitals));
    let mut text =
        vitals.as_ref().map_or("This is no git repository, so only hosts were examined.\n".to_owned(), state);
    text.extend(hosts.iter().map(|host| format!("{}: {}\n", host.host, host.state)));
    value["hosts"] = json!(hosts);
    let mut problems = vitals.map(|vitals| vitals.problems).unwrap_or_default();
    problems.extend(hosts.into_iter().flat_map(|host| host.problems));
    (value["healthy"], value["problems"]) = (json!(problems.is_empty()), json!(problems));
    if problems.is_empty() {
        return Ok(Reply { value, text: format!("pass: gm is healthy\n{text}") });
    }
    text.extend(
        problems.iter().map(|problem| format!("fail {}. {}\n", problem.what.trim_end_matches('.'), problem.hint)),
    );
    let message = format!("found {}", text::count(problems.len(), "problem"));
    Err(Error::new(Code::Unhealthy, message, "Each one says what to do.").with_reply(value).with("stdout", text))
}

pub fn health(vitals: Vitals) -> String {
    let problems = vitals.problems.iter().map(|it| format!("fail {}. {}\n", it.what.trim_end_matches('.'), it.hint));
    let verdict = if vitals.healthy { "pass: gm is healthy\n".to_owned() } else { problems.collect() };
    verdict + &state(&vitals)
}

fn state(vitals: &Vitals) -> String {
    let mut out: String = vitals.fixed.iter().map(|done| format!("{done}\n")).collect();
    let sum = |count: fn(&gm_messages::health::ActorState) -> u64| vitals.actors.iter().map(count).sum::<u64>();
    out += &format!(
        "gm {}: {} actors, {} queued, {} refused, {} restarts; the store has {} KB\n",
        vitals.version,
        vitals.actors.len(),
        sum(|actor| actor.queued as u64),
        sum(|actor| actor.refused),
        sum(|actor| actor.restarts),
        vitals.store_bytes >> 10
    );
    for panic in &vitals.panics {
        let minutes = gm_storage::now().saturating_sub(panic.at) / 60_000;
        out += &format!("note: the {} actor panicked {minutes} minutes ago: {}\n", panic.actor, panic.message);
    }
    out.extend(vitals.index.clone().map(|index| format!("index: {}\n", render_search::status(index).trim_end())));
    out + &render::sources(&vitals.sources)
}
