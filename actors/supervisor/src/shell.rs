//! The ractor actor around one gm actor: a mailbox whose messages run on worker threads.

use std::{
    num::NonZeroU64,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock},
};

use gm_actor::Call;
use gm_messages::{Error, Result, registry::Erased};
use ractor::{ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;

use crate::{
    queue::Place,
    routes::{Route, State},
};

/// For fault runs: `GM_FAULT=walk:5` makes every fifth message to that actor panic, by turns before and after its work.
static FAULT: LazyLock<Option<(String, NonZeroU64)>> = LazyLock::new(|| {
    let fault = std::env::var("GM_FAULT").ok()?;
    fault.split_once(':').and_then(|(actor, period)| Some((actor.to_owned(), period.parse().ok()?)))
});

fn inject_fault(actor: &str, number: u64, is_after: bool) {
    if let Some((_, period)) = FAULT.as_ref().filter(|(faulty, _)| faulty == actor) {
        assert!(number % *period != 0 || (number / *period).is_multiple_of(2) != is_after, "GM_FAULT asked for this");
    }
}

pub struct Job {
    pub route: Route,
    pub message: Erased,
    pub call: Call,
    pub reply: oneshot::Sender<Result<Erased>>,
    pub place: Place,
    pub span: tracing::Span,
}

pub struct Shell;

/// The actor's state, and whom to tell when a handler panics with it.
pub struct Running {
    pub state: State,
    pub on_panic: Arc<OnPanic>,
}

type OnPanic = dyn Fn(ractor::ActorId, &str) + Send + Sync;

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
            let Job { route, message, call, reply, place, span } = job;
            let work = || {
                let _span = tracing::debug_span!(parent: &span, "actor", name = route.actor).entered();
                call.cancel.check()?;
                inject_fault(route.actor, place.number, false);
                let reply = (route.handle)(&state, message, &call);
                inject_fault(route.actor, place.number, true);
                reply
            };
            let outcome = span.in_scope(|| catch_unwind(AssertUnwindSafe(work))).unwrap_or_else(|panic| {
                let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                let said = said.unwrap_or_default();
                // Before the reply, so that the caller's next message finds a fresh actor.
                on_panic(myself.get_id(), said);
                place.count_restart();
                Err(Error::internal(format_args!("the {} actor panicked and was restarted: {said}", route.actor)))
            });
            drop((state, call, place));
            reply.send(outcome).ok();
        });
        Ok(())
    }
}
