//! Scripts that are running, or whose reports may still be read.

use std::{
    collections::VecDeque,
    sync::{Arc, mpsc},
};

use gm_messages::{Code, Error, Result, cancel::Cancel};
use gm_supervisor::{Caller, Supervisor};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{report::Report, sandbox::Engine};

/// Its second argument offers the thread for another script. That comes before the reply, which may prompt one.
type Work = Box<dyn FnOnce(&Result<Engine>, Box<dyn FnOnce() + '_>) + Send>;
type Spares = Mutex<VecDeque<mpsc::Sender<Work>>>;

const RUNNING_AT_ONCE: usize = 64;
const FINISHED_KEPT: usize = 16;
/// One engine can be built while the other runs a script.
const SPARES: usize = 2;

#[derive(Clone)]
pub enum Stage {
    /// With what it is doing.
    Running(String),
    Done(Arc<Report>),
}

#[derive(Clone)]
pub struct Job {
    pub id: String,
    pub stage: watch::Receiver<Stage>,
    pub cancel: Cancel,
    pub caller: Caller,
}

impl Job {
    fn is_running(&self) -> bool {
        matches!(*self.stage.borrow(), Stage::Running(_))
    }
}

#[derive(Default)]
pub struct Jobs {
    jobs: Mutex<VecDeque<Job>>,
    /// Threads that wait with a fresh engine, the longest-waiting first.
    spares: Arc<Spares>,
}

impl Jobs {
    pub fn start(&self, code: String, supervisor: Arc<Supervisor>, mut caller: Caller) -> Result<Job> {
        let mut jobs = self.jobs.lock();
        let running = jobs.iter().filter(|job| job.is_running()).count();
        if running >= RUNNING_AT_ONCE {
            return Err(Error::busy(format_args!("this server, with {running} scripts running,")));
        }
        if let Some(oldest) =
            jobs.iter().position(|job| !job.is_running()).filter(|_| jobs.len() - running >= FINISHED_KEPT)
        {
            jobs.remove(oldest);
        }
        let (sender, stage) = watch::channel(Stage::Running(String::new()));
        let on_progress = sender.clone();
        caller.cancel = Cancel::default();
        caller.progress = Arc::new(move |doing| {
            on_progress.send_modify(|stage| {
                if let Stage::Running(now) = stage {
                    doing.clone_into(now);
                }
            });
        });
        let job = Job {
            id: format!("job-{}", gm_storage::random_suffix()),
            stage,
            cancel: caller.cancel.clone(),
            caller: caller.clone(),
        };
        let runtime = tokio::runtime::Handle::current();
        let script: Work = Box::new(move |engine, offer_thread| {
            let run = std::panic::AssertUnwindSafe(|| {
                Ok(engine.as_ref().map_err(Clone::clone)?.run(&code, supervisor, caller, runtime))
            });
            let report = std::panic::catch_unwind(run).unwrap_or_else(|_| Err(Error::internal("the sandbox panicked")));
            offer_thread();
            sender.send_replace(Stage::Done(Arc::new(report.unwrap_or_else(Report::from))));
        });
        let mut spares = self.spares.lock();
        while spares.len() < SPARES {
            let (sender, receiver) = mpsc::channel();
            let pool = self.spares.clone();
            std::thread::Builder::new()
                .spawn(move || {
                    gm_process::tuning::prefer_short_turns();
                    work(receiver, &pool)
                })
                .map_err(|cause| Error::io("start a thread", &cause))?;
            spares.push_back(sender);
        }
        spares
            .pop_front()
            .and_then(|spare| spare.send(script).ok())
            .ok_or_else(|| Error::internal("no thread took the script"))?;
        jobs.push_back(job.clone());
        Ok(job)
    }

    pub fn find(&self, id: &str) -> Result<Job> {
        self.jobs.lock().iter().find(|job| job.id == id).cloned().ok_or_else(|| {
            let hint = "It is old, or the server has restarted. `gm.phase_status()` shows what took effect.";
            Error::new(Code::NotFound, format!("this server has no script `{id}`"), hint)
        })
    }

    /// For a job whose whole report has been sent.
    pub fn forget(&self, id: &str) {
        self.jobs.lock().retain(|job| job.id != id);
    }

    pub fn cancel_all(&self) {
        self.jobs.lock().iter().for_each(|job| job.cancel.cancel());
    }
}

/// Building an engine takes as long as a quick verb, so it is done before the script arrives.
fn work(mut next: mpsc::Receiver<Work>, spares: &Spares) {
    loop {
        let engine = Engine::new();
        let Ok(script) = next.recv() else { return };
        let (sender, receiver) = mpsc::channel();
        script(
            &engine,
            Box::new(|| {
                let mut spares = spares.lock();
                if spares.len() < SPARES {
                    spares.push_back(sender);
                }
            }),
        );
        next = receiver;
    }
}
