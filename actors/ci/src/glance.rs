//! Asking the forge for a dry run, which a slow forge must not hold up.

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use gm_actor::{Call, Handle, Lifetime};
use gm_messages::{
    Result,
    ci::{CiReport, GlanceAtForge},
};

use crate::CiActor;

/// A forge is slow when it takes four times as long as it last did, within these bounds.
const PATIENCE: Duration = Duration::from_millis(1500);
const LEAST_PATIENCE: Duration = Duration::from_millis(80);

#[derive(Default)]
pub struct Pace {
    /// Questions that the forge has not answered yet.
    open: usize,
    /// Until it answers one in time again, nobody waits, and it gets one question at a time.
    is_slow: bool,
    took: Option<Duration>,
    /// Its last answer, which stands in meanwhile.
    last: Option<CiReport>,
}

impl Handle<GlanceAtForge> for CiActor {
    fn handle(&self, GlanceAtForge(request): GlanceAtForge, call: &Call) -> Result<Option<CiReport>> {
        if self.0.lifetime == Lifetime::OneShot {
            return self.handle(request, call).map(Some);
        }
        let (sender, answer) = mpsc::channel();
        let (sha, mut pace) = (request.commit.to_string(), self.0.pace.lock());
        if !pace.is_slow || pace.open == 0 {
            pace.open += 1;
            let (actor, call) = (self.clone(), call.detached());
            std::thread::spawn(move || {
                let started = Instant::now();
                let report = actor.handle(request, &call);
                let mut pace = actor.0.pace.lock();
                (pace.open, pace.is_slow, pace.last) =
                    (pace.open - 1, started.elapsed() > PATIENCE, report.clone().ok());
                pace.took = Some(started.elapsed());
                sender.send(report).ok();
            });
        }
        if pace.is_slow {
            return Ok(pace.last.clone().filter(|last| last.sha == sha));
        }
        let is_known = pace.last.as_ref().is_some_and(|last| last.sha == sha);
        let patience =
            pace.took.filter(|_| is_known).map_or(PATIENCE, |took| (4 * took).clamp(LEAST_PATIENCE, PATIENCE));
        drop(pace);
        let report = answer.recv_timeout(patience).ok();
        if report.is_none() {
            let mut pace = self.0.pace.lock();
            (pace.is_slow, pace.last) = (true, None);
        }
        report.transpose()
    }
}
