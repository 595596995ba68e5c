//! The actors of one worktree, under one supervising actor.

use std::{
    any::TypeId,
    collections::{BTreeMap, HashMap},
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use gm_actor::{Call, Lifetime, Router};
use gm_messages::{Error, Result, health::ActorState, registry::Erased};
use gm_storage::Project;
use ractor::{ActorId, ActorProcessingErr, ActorRef, ActorRuntime, SupervisionEvent};
use tokio::sync::oneshot;

use crate::{
    queue::Queue,
    routes::Route,
    shell::{Job, Running, Shell},
};

const FIRST_BACKOFF: Duration = Duration::from_millis(10);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
/// An actor that ran this long is not in a crash loop.
const HEALTHY_AFTER: Duration = Duration::from_secs(30);

pub struct Crew {
    pub project: Arc<Project>,
    born: Option<std::time::SystemTime>,
    lifetime: Lifetime,
    routes: &'static [Route],
    queues: BTreeMap<&'static str, Arc<Queue>>,
    overseer: OnceLock<Option<ActorRef<Order>>>,
}

fn born(project: &Project) -> Option<std::time::SystemTime> {
    project.git_dir.metadata().and_then(|metadata| metadata.created()).ok()
}

impl Crew {
    pub fn new(project: Project, lifetime: Lifetime, routes: &'static [Route]) -> Self {
        let queues = routes.iter().map(|route| (route.actor, Arc::default())).collect();
        Self { born: born(&project), project: Arc::new(project), lifetime, routes, queues, overseer: OnceLock::new() }
    }

    /// False once the repository was deleted and another made in its place.
    pub fn serves(&self, project: &Project) -> bool {
        self.project.git_dir == project.git_dir && self.born == born(project)
    }

    pub fn stop(&self) {
        if let Some(Some(overseer)) = self.overseer.get() {
            overseer.stop(None);
        }
    }

    fn enqueue(&self, route: TypeId, message: Erased, call: Call, reply: oneshot::Sender<Result<Erased>>) {
        let Some(route) = self.routes.iter().find(|known| known.message == route).copied() else {
            return drop(reply.send(Err(Error::internal("no actor serves this message"))));
        };
        let Some(place) = self.queues[route.actor].enter() else {
            return drop(reply.send(Err(Error::busy(format_args!("the {} actor", route.actor)))));
        };
        let overseer = self.overseer.get_or_init(|| {
            let overseer = Overseer { project: self.project.clone(), lifetime: self.lifetime };
            ActorRuntime::spawn_instant(None, overseer, ()).ok().map(|(overseer, _)| overseer)
        });
        let job = Job { route, message, call, reply, place, span: tracing::Span::current() };
        // If this fails the reply's sender is dropped, which the caller sees.
        overseer.as_ref().map(|overseer| overseer.send_message(Order::Run(Box::new(job))));
    }
}

impl Router for Crew {
    fn send(&self, route: TypeId, message: Erased, call: Call) -> oneshot::Receiver<Result<Erased>> {
        let (reply, receiver) = oneshot::channel();
        self.enqueue(route, message, call, reply);
        receiver
    }

    fn actors(&self) -> Vec<ActorState> {
        self.queues.iter().map(|(name, queue)| queue.state(name)).collect()
    }
}

enum Order {
    Run(Box<Job>),
    Panicked(ActorId),
    BackoffOver(&'static str),
}

struct Overseer {
    project: Arc<Project>,
    lifetime: Lifetime,
}

#[derive(Default)]
struct Post {
    running: Option<(ActorRef<Job>, Instant)>,
    /// Jobs that came during a back-off; `None` outside one.
    held: Option<Vec<Job>>,
    backoff: Duration,
}

type Posts = HashMap<&'static str, Post>;

impl ractor::Actor for Overseer {
    type Msg = Order;
    type State = Posts;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Order>, (): ()) -> Result<Posts, ActorProcessingErr> {
        Ok(Posts::new())
    }

    async fn handle(&self, myself: ActorRef<Order>, order: Order, posts: &mut Posts) -> Result<(), ActorProcessingErr> {
        match order {
            Order::Run(job) => self.deliver(&myself, posts.entry(job.route.actor).or_default(), *job).await?,
            Order::Panicked(id) => retire(&myself, posts, id),
            Order::BackoffOver(actor) => {
                let post = posts.entry(actor).or_default();
                for job in post.held.take().into_iter().flatten() {
                    self.deliver(&myself, post, job).await?;
                }
            }
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Order>,
        event: SupervisionEvent,
        posts: &mut Posts,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(actor, _) = event {
            retire(&myself, posts, actor.get_id());
        }
        Ok(())
    }
}

impl Overseer {
    async fn deliver(&self, myself: &ActorRef<Order>, post: &mut Post, job: Job) -> Result<(), ActorProcessingErr> {
        if let Some(held) = &mut post.held {
            held.push(job);
            return Ok(());
        }
        let (actor, _) = match &mut post.running {
            Some(running) => running,
            none => {
                let (overseer, project, name) = (myself.clone(), self.project.clone(), job.route.actor);
                let running = Running {
                    state: (job.route.start)(self.project.clone(), self.lifetime),
                    on_panic: Arc::new(move |id, said| {
                        overseer.send_message(Order::Panicked(id)).ok();
                        gm_storage::panics::record(&project, name, said);
                    }),
                };
                let (actor, _) = ractor::Actor::spawn_linked(None, Shell, running, myself.get_cell()).await?;
                none.insert((actor, Instant::now()))
            }
        };
        actor.send_message(job).ok();
        Ok(())
    }
}

/// Drops an actor's state, which a panic may have left half changed. Jobs that it already has still finish.
fn retire(overseer: &ActorRef<Order>, posts: &mut Posts, id: ActorId) {
    for (&name, post) in posts {
        let Some((actor, started)) = post.running.take_if(|(actor, _)| actor.get_id() == id) else { continue };
        actor.drain().ok();
        let doubled = (post.backoff * 2).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        post.backoff = if started.elapsed() > HEALTHY_AFTER { FIRST_BACKOFF } else { doubled };
        post.held = Some(Vec::new());
        tracing::warn!(actor = name, backoff = ?post.backoff, "restarting after a panic");
        overseer.send_after(post.backoff, move || Order::BackoffOver(name));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use gm_actor::{Actor, Handle};
    use gm_messages::{Code, Message};

    use super::*;
    use crate::{Caller, queue::LONGEST as QUEUE, routes::route};

    struct Counter(AtomicU32);

    enum Poke {
        Count,
        Panic,
        Wait(std::sync::mpsc::Receiver<()>),
    }

    impl Message for Poke {
        type Reply = u32;
    }

    impl Actor for Counter {
        const NAME: &'static str = "counter";

        fn start(_: Arc<Project>, _: Lifetime) -> Self {
            Self(AtomicU32::new(0))
        }
    }

    impl Handle<Poke> for Counter {
        fn handle(&self, poke: Poke, _: &Call) -> Result<u32> {
            match poke {
                Poke::Count => {}
                Poke::Panic => panic!("on purpose"),
                Poke::Wait(gate) => gate.recv().unwrap(),
            }
            Ok(self.0.fetch_add(1, Ordering::SeqCst) + 1)
        }
    }

    static ROUTES: [Route; 1] = [route::<Counter, Poke>()];

    fn crew() -> Arc<Crew> {
        Arc::new(Crew::new(Project::new("/dev/null".into(), "/dev/null".into()), Lifetime::Server, &ROUTES))
    }

    fn poke(crew: &Arc<Crew>, poke: Poke) -> impl Future<Output = Result<u32>> + use<> {
        let reply = crew.send(TypeId::of::<Poke>(), Box::new(poke), crate::call(crew, &Caller::new("test")));
        async { gm_actor::typed::<Poke>(reply.await.unwrap()?) }
    }

    #[tokio::test]
    async fn a_panic_costs_one_call_and_the_actor_starts_afresh() {
        let (crew, (release, gate)) = (crew(), std::sync::mpsc::channel());
        assert_eq!(poke(&crew, Poke::Count).await.unwrap(), 1);
        let under_way = poke(&crew, Poke::Wait(gate));
        assert!(poke(&crew, Poke::Panic).await.unwrap_err().message.contains("on purpose"));
        assert_eq!(poke(&crew, Poke::Count).await.unwrap(), 1);
        release.send(()).unwrap();
        assert_eq!(under_way.await.unwrap(), 2);
    }

    #[tokio::test]
    async fn a_full_queue_answers_busy() {
        let crew = crew();
        let waiting: Vec<_> = (0..QUEUE).map(|_| poke(&crew, Poke::Count)).collect();
        assert_eq!(poke(&crew, Poke::Count).await.unwrap_err().code, Code::Busy);
        assert_eq!((crew.actors()[0].queued, crew.actors()[0].refused), (QUEUE, 1));
        for reply in waiting {
            reply.await.unwrap();
        }
    }
}
