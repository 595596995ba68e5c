//! The config-sync actor: keeps configuration repositories current, and answers questions about configuration.

mod fetch;
mod inspect;

use std::{
    sync::{Arc, OnceLock, mpsc},
    time::Duration,
};

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_config::Tiers;
use gm_messages::{
    Code, Error, Result,
    cancel::Cancel,
    config::{ConfigSyncNow, FollowSources, SourceStatus, Synced},
    gate::PredicateNames,
};
use gm_storage::Project;

use crate::fetch::{Sync, Urgency};

const MARKER: &str = ".config-repo-unreachable.json";
/// Keeps a tiny debounce, or a probe that another process is making, from becoming a busy loop.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// A source that is named or trusted while a server runs is noticed within this time, or at the next instruction.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

pub struct ConfigSyncActor {
    project: Arc<Project>,
    lifetime: Lifetime,
    /// Wakes the thread that syncs in a server. The thread ends when this is dropped.
    alarm: OnceLock<mpsc::SyncSender<()>>,
}

impl Actor for ConfigSyncActor {
    const NAME: &'static str = "config-sync";

    fn start(project: Arc<Project>, lifetime: Lifetime) -> Self {
        Self { project, lifetime, alarm: OnceLock::new() }
    }
}

/// Syncs each trusted source, and returns how long it is until one is due again.
fn sync_all(project: &Project, predicates: &[String], urgency: Urgency, cancel: &Cancel) -> Result<Duration> {
    let tiers = Tiers::of(project);
    let settings = tiers.settings().unwrap_or_default().sync;
    let trusted: Vec<_> = tiers.sources.iter().filter(|source| source.is_trusted()).collect();
    let pauses =
        gm_actor::in_parallel(&trusted, 2, |source| Sync::new(source, &settings, predicates, urgency, cancel).run());
    mark(project, &tiers);
    pauses.into_iter().try_fold(LONGEST_PAUSE, |soonest, pause| Ok(soonest.min(pause?).max(SHORTEST_PAUSE)))
}

fn statuses(tiers: &Tiers) -> Vec<SourceStatus> {
    tiers.sources.iter().map(|source| source.status()).collect()
}

/// The marker is for other tools, so failing to write it fails nothing.
fn mark(project: &Project, tiers: &Tiers) {
    let Ok(file) = project.spool(MARKER) else { return };
    let describe = |status: SourceStatus| {
        let SourceStatus { tier, repo, commit, error, .. } = status;
        Some(serde_json::json!({"tier": tier, "repo": repo, "error": error?, "serving": commit}).to_string())
    };
    match (statuses(tiers).into_iter().find_map(describe), std::fs::read_to_string(&file).ok()) {
        (now, then) if now == then => {}
        (Some(now), _) => _ = project.post(MARKER, now.as_bytes()),
        (None, _) => _ = std::fs::remove_file(file),
    }
}

fn keep_syncing(project: Arc<Project>, predicates: Vec<String>) -> mpsc::SyncSender<()> {
    let (alarm, rings) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        loop {
            let pause =
                sync_all(&project, &predicates, Urgency::Background, &Cancel::default()).unwrap_or(LONGEST_PAUSE);
            if rings.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Disconnected) || !project.git_dir.exists() {
                return;
            }
        }
    });
    alarm
}

impl Handle<FollowSources> for ConfigSyncActor {
    fn handle(&self, FollowSources { starts_walk }: FollowSources, call: &Call) -> Result<()> {
        let tiers = Tiers::of(&self.project);
        match self.lifetime {
            Lifetime::Server if !tiers.sources.is_empty() => {
                let predicates = call.ask(PredicateNames)?;
                self.alarm.get_or_init(|| keep_syncing(self.project.clone(), predicates)).try_send(()).ok();
            }
            // Whatever goes wrong, the walk starts on what there is, and its reply says so.
            Lifetime::OneShot if starts_walk && !tiers.sources.is_empty() => {
                _ = sync_all(&self.project, &call.ask(PredicateNames)?, Urgency::Brief, &call.cancel)
            }
            _ => mark(&self.project, &tiers),
        }
        Ok(())
    }
}

impl Handle<ConfigSyncNow> for ConfigSyncActor {
    fn handle(&self, _: ConfigSyncNow, call: &Call) -> Result<Synced> {
        sync_all(&self.project, &call.ask(PredicateNames)?, Urgency::Forced, &call.cancel)?;
        self.handle(FollowSources { starts_walk: false }, call)?;
        let tiers = Tiers::of(&self.project);
        let synced = Synced { sources: statuses(&tiers) };
        let (code, hint) = match () {
            () if tiers.troubles().is_empty() => return Ok(synced),
            () if synced.sources.iter().any(|source| !source.trusted) => {
                (Code::NeedsPerson, "Ask the user to run `gm trust` in a terminal of their own.")
            }
            () if tiers.sources.iter().any(|source| source.mirror().unreachable.is_some()) => {
                (Code::ConfigUnreachable, "Fix the cause named above and call again. Walks go on meanwhile.")
            }
            () => (Code::InvalidConfig, "Correct that file and call again. Walks go on meanwhile."),
        };
        Err(Error::new(code, tiers.troubles().join(" "), hint).with_reply(synced))
    }
}
