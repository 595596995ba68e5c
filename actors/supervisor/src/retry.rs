//! `request_id`: a repeated call gets the first reply and changes nothing.

use std::{sync::Arc, time::Duration};

use gm_actor::{Call, Retryable};
use gm_messages::{Error, Result, digest::Digest, registry::Verb};
use gm_storage::{Project, aging, records};
use serde_json::Value;

use crate::Caller;

/// As long as the slowest first attempt may take.
const PATIENCE: Duration = Duration::from_secs(3600);

pub fn name(id: &str, verb: &Verb, body: &Value, caller: &Caller) -> Retryable {
    let mut body = body.clone();
    body.sort_all_objects();
    let session = if caller.named_session { caller.session.as_str() } else { "" };
    Retryable { request: Digest::of([session, id]), call: Digest::of([verb.name, &body.to_string()]) }
}

pub async fn once(project: &Arc<Project>, call: Call, run: impl AsyncFnOnce(Call) -> Result<Value>) -> Result<Value> {
    let Some(retryable) = call.retryable.clone() else { return run(call).await };
    let (request, cancel) = (retryable.request.clone(), call.cancel.clone());
    let (_first_in_line, earlier) = blocking(project, move |project| {
        // Lock files are shared between ids so that their number is bounded.
        let lock = project.lock(&format!("request-{}", &request[..3]), "that request", PATIENCE, &cancel)?;
        Ok((lock, project.store.turn()?.writer()?.get(&records::answer(&request))?))
    })
    .await?;
    match earlier {
        Some(answer) if answer.call == retryable.call => return answer.reply,
        Some(_) => {
            return Err(Error::invalid("that `request_id` belongs to a different call", "Give each call its own id."));
        }
        None => {}
    }
    let reply = run(call).await;
    if !reply.as_ref().is_err_and(Error::is_transient) {
        let (key, answer) = (
            records::answer(&retryable.request),
            records::Answer { call: retryable.call, reply: crate::redacted(reply.clone()) },
        );
        blocking(project, move |project| match project.store.get(&key)? {
            Some(_) => Ok(()),
            None => project.store.write(|writer| writer.aging(aging::ANSWERS, |writer| writer.put(&key, &answer))),
        })
        .await?;
    }
    reply
}

async fn blocking<T: Send + 'static>(
    project: &Arc<Project>,
    work: impl FnOnce(&Project) -> Result<T> + Send + 'static,
) -> Result<T> {
    let project = project.clone();
    tokio::task::spawn_blocking(move || work(&project)).await.map_err(Error::internal)?
}
