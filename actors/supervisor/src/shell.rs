//! The ractor actor around one gm actor: a mailbox whose messages run on worker threads.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use gm_actor::Call;
use gm_messages::{Error, Result, registry::Erased};
use ractor::{ActorProcessingErr, ActorRef};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::routes::{Route, State};

pub struct Job {
    pub route: Route,
    pub message: Erased,
    pub call: Call,
    pub reply: oneshot::Sender<Result<Erased>>,
    /// Its place in the actor's bounded queue.
    pub _place: OwnedSemaphorePermit,
    pub span: tracing::Span,
}

pub struct Shell;

/// The actor's state, and whom to tell when a handler panics with it.
pub struct Running {
    pub state: State,
    pub on_panic: Arc<dyn Fn(ractor::ActorId) + Send + Sync>,
}

impl ractor::Actor for Shell {
    type Msg = Job;
    type State = Running;
    type Arguments = Running;

    async fn pre_start(&self, _: ActorRef<Job>, running: Running) -> Result<Running, ActorProcessingErr> {
        Ok(running)
    }

    async fn handle(&self, myself: ActorRef<Job>, job: Job, running: &mut Running) -> Result<(), ActorProcessingErr> {
        let (state, on_panic) = (running.state.clone(), running.on_panic.clone());
        tokio::task::spawn_blocking(move || {
            let Job { route, message, call, reply, _place, span } = job;
            let work = || call.cancel.check().and_then(|()| (route.handle)(&state, message, &call));
            let outcome = span.in_scope(|| catch_unwind(AssertUnwindSafe(work))).unwrap_or_else(|panic| {
                // Before the reply, so that the caller's next message finds a fresh actor.
                on_panic(myself.get_id());
                let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                Err(Error::internal(format_args!(
                    "the {} actor panicked and was restarted: {}",
                    route.actor,
                    said.unwrap_or_default()
                )))
            });
            drop((state, call));
            reply.send(outcome).ok();
        });
        Ok(())
    }
}
