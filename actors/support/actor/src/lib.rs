//! What an actor implements, and the call that it serves.
//!
//! The supervisor owns each actor's mailbox and hands every message to a worker thread, so a handler may block
//! without holding up the next one. Actors reach one another only through [`Call::ask`].

mod chore;

use std::{any::TypeId, sync::Arc};

use gm_messages::{Error, Message, Result, cancel::Cancel, registry::Erased};
use gm_storage::{Project, records, store::Writer};
use tokio::sync::oneshot;

pub use crate::chore::Chore;

/// How long this process lives, which decides whether keeping things warm pays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    OneShot,
    Server,
}

pub trait Actor: Send + Sync + 'static {
    const NAME: &'static str;

    /// Called on first use and after a panic. It does no I/O: state loads when a message needs it.
    fn start(project: Arc<Project>, lifetime: Lifetime) -> Self;
}

pub trait Handle<M: Message>: Actor {
    fn handle(&self, message: M, call: &Call) -> Result<M::Reply>;
}

pub trait Router: Send + Sync {
    fn send(&self, route: TypeId, message: Erased, call: Call) -> oneshot::Receiver<Result<Erased>>;

    fn actors(&self) -> Vec<gm_messages::health::ActorState>;
}

/// Tells the caller what slow thing is being done for it.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// Names a call that its sender may repeat.
#[derive(Clone)]
pub struct Retryable {
    pub request: String,
    /// A hash of the verb and its body.
    pub call: String,
}

#[derive(Clone)]
pub struct Call {
    pub session: Arc<str>,
    pub cancel: Cancel,
    pub progress: Progress,
    pub retryable: Option<Retryable>,
    pub router: Arc<dyn Router>,
}

impl Call {
    /// Sends a message to whichever actor serves it, and blocks until the reply.
    pub fn ask<M: Message>(&self, message: M) -> Result<M::Reply> {
        let call = Self { retryable: None, ..self.clone() };
        let reply = self.router.send(TypeId::of::<M>(), Box::new(message), call).blocking_recv();
        typed::<M>(reply.map_err(Error::internal)??)
    }

    /// For work that goes on after this call has been answered or cancelled.
    pub fn detached(&self) -> Self {
        Self { cancel: Cancel::default(), progress: Arc::new(|_| {}), retryable: None, ..self.clone() }
    }

    /// Stores `reply` in the transaction that causes it, so that a retry after a crash changes nothing twice.
    pub fn remember(&self, writer: &mut Writer, reply: &impl serde::Serialize) -> Result<()> {
        let Some(Retryable { request, call }) = &self.retryable else { return Ok(()) };
        let answer = records::Answer { call: call.clone(), reply: Ok(serde_json::json!(reply)) };
        writer.aging(gm_storage::aging::ANSWERS, |writer| writer.put(&records::answer(request), &answer))
    }
}

pub fn typed<M: Message>(reply: Erased) -> Result<M::Reply> {
    reply.downcast().map(|reply| *reply).map_err(|_| Error::internal("a route gave a reply of another type"))
}

/// Maps `items` on threads of their own, at most `width` at a time, for work that waits rather than computes.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], width: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = std::sync::atomic::AtomicUsize::new(0);
    let drain = || {
        let claim = || Some(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed)).filter(|at| *at < items.len());
        std::iter::from_fn(claim).map(|at| (at, work(&items[at]))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let others: Vec<_> = (1..width.min(items.len())).map(|_| scope.spawn(drain)).collect();
        let mut results = drain();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
