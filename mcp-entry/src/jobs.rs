//! Scripts that are running, or whose reports may still be read.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use gm_messages::{Code, Error, Result, cancel::Cancel};
use gm_supervisor::{Caller, Supervisor};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, ReadBuf},
    sync::watch,
};

use crate::{report::Report, sandbox};

const RUNNING_AT_ONCE: usize = 64;
const FINISHED_KEPT: usize = 16;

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
}

impl Job {
    fn is_running(&self) -> bool {
        matches!(*self.stage.borrow(), Stage::Running(_))
    }
}

#[derive(Default)]
pub struct Jobs(Mutex<VecDeque<Job>>);

impl Jobs {
    pub fn start(&self, code: String, supervisor: Arc<Supervisor>, mut caller: Caller) -> Result<Job> {
        let mut jobs = self.0.lock();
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
        let job = Job { id: format!("job-{}", gm_storage::random_suffix()), stage, cancel: caller.cancel.clone() };
        let runtime = tokio::runtime::Handle::current();
        tokio::task::spawn_blocking(move || {
            let run = std::panic::AssertUnwindSafe(|| sandbox::run(&code, supervisor, caller, runtime));
            let (outcome, transcript) = std::panic::catch_unwind(run)
                .unwrap_or_else(|_| (Err(Error::internal("the sandbox panicked")), Default::default()));
            sender.send_replace(Stage::Done(Arc::new(transcript.report(outcome))));
        });
        jobs.push_back(job.clone());
        Ok(job)
    }

    pub fn find(&self, id: &str) -> Result<Job> {
        self.0.lock().iter().find(|job| job.id == id).cloned().ok_or_else(|| {
            let hint = "It is old, or the server has restarted. `gm.phase_status()` shows what took effect.";
            Error::new(Code::NotFound, format!("this server has no script `{id}`"), hint)
        })
    }

    /// For a job whose whole report has been sent.
    pub fn forget(&self, id: &str) {
        self.0.lock().retain(|job| job.id != id);
    }

    pub fn cancel_all(&self) {
        self.0.lock().iter().for_each(|job| job.cancel.cancel());
    }
}

/// The host's input. When it ends the host is gone, so slow work is cancelled; quick calls that were piped in just
/// before get a moment to finish.
pub struct EndsJobs<R> {
    input: R,
    jobs: Arc<Jobs>,
}

impl<R> EndsJobs<R> {
    pub fn new(input: R, jobs: Arc<Jobs>) -> Self {
        Self { input, jobs }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for EndsJobs<R> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<std::io::Result<()>> {
        let room = buffer.remaining();
        let read = std::task::ready!(Pin::new(&mut self.input).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            let jobs = self.jobs.clone();
            tokio::spawn(async move {
                tokio::time::sleep(std::time::Duration::from_millis(500)).await;
                jobs.cancel_all();
            });
        }
        Poll::Ready(read)
    }
}
