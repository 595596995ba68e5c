//! Keeping the index and the vectors up with the worktree: in the background in a server, on the spot in a shell call.

use std::{
    path::PathBuf,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use foldhash::HashSet;
use gm_actor::{Call, Chore, Handle, Lifetime};
use gm_config::settings::Settings;
use gm_messages::{
    Code, Error, Result,
    embed::{CountVectors, Embed, Shelf},
    health::InspectIndex,
    insight::{BuildIndex, IndexStatus},
    tree::{Freshness, TakePicture},
};
use gm_storage::Project;
use parking_lot::Mutex;

use crate::{
    IndexActor, build,
    search::passages,
    store,
    view::{Stored, View},
};

/// A burst of edits is written once, and read on the spot until then.
const QUIET: Duration = Duration::from_secs(1);
const LONGEST_SERVER_WAIT: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(3600);
/// A shell call reads this much again each time, rather than pay for a commit.
const UNWRITTEN_BYTES: u64 = 64 << 10;

pub struct Keeper {
    project: Arc<Project>,
    pub lifetime: Lifetime,
    latest: Mutex<Option<Arc<View>>>,
    indexing: Chore,
    embedding: Chore,
    embedded: Mutex<Embedded>,
}

/// What this process has offered the embedder.
#[derive(Default)]
struct Embedded {
    view: Weak<View>,
    files: HashSet<u64>,
    /// Why it gave up, after which it does not try again.
    failure: Option<Error>,
}

impl Keeper {
    pub fn new(project: Arc<Project>, lifetime: Lifetime) -> Self {
        Self {
            project,
            lifetime,
            latest: Mutex::default(),
            indexing: Chore::default(),
            embedding: Chore::default(),
            embedded: Mutex::default(),
        }
    }

    fn folder(&self) -> PathBuf {
        self.project.cache(store::FOLDER)
    }

    /// The worktree as it is now, with whatever the index has of it.
    pub fn view(&self, settings: &Settings, freshness: Freshness, call: &Call) -> Result<Arc<View>> {
        // Held throughout, so that callers who come together make one view between them.
        let mut latest = self.latest.lock();
        let (picture, last) = (call.ask(TakePicture(freshness))?, latest.clone());
        let stored = match settings.index.enabled {
            true => Stored::open(&self.folder(), last.as_ref().map(|last| last.stored.clone()).unwrap_or_default()),
            false => Arc::default(),
        };
        let is_same = |last: &Arc<View>| {
            last.picture.as_ptr() == Arc::as_ptr(&picture)
                && last.stored.stamp == stored.stamp
                && last.largest_parsed == settings.index.max_file_bytes
        };
        if let Some(last) = last.clone().filter(is_same) {
            return Ok(last);
        }
        let view = Arc::new(View::new(
            self.project.root.clone(),
            &picture,
            stored,
            settings.index.max_file_bytes,
            last.as_deref(),
        ));
        *latest = Some(view.clone());
        Ok(view)
    }

    /// Waits for another process's build as long as it would have worked itself.
    fn build(&self, settings: &Settings, deadline: Option<Instant>, call: &Call) -> Result<()> {
        let patience = deadline.map_or(PATIENCE, |deadline| deadline.saturating_duration_since(Instant::now()));
        let _only_builder = self.project.lock("index", "the search index", patience, &call.cancel)?;
        let pictured = gm_storage::now();
        let view = self.view(settings, Freshness::Watched, call)?;
        if view.missing.is_empty() { Ok(()) } else { build::run(&self.folder(), &view, pictured, deadline, call) }
    }

    /// Catches up with `view` as far as that holds nobody up.
    pub fn follow(self: &Arc<Self>, view: &View, settings: &Settings, call: &Call) {
        if self.lifetime == Lifetime::Server && settings.index.enabled && !view.missing.is_empty() {
            let (keeper, settings, call) = (self.clone(), settings.clone(), call.detached());
            let pause = if view.is_current() { QUIET } else { Duration::ZERO };
            self.indexing.start(move || {
                std::thread::sleep(pause);
                if let Err(error) = gm_process::at_low_priority(|| keeper.build(&settings, None, &call)) {
                    tracing::warn!(error.message, "indexing failed");
                }
            });
        }
    }

    /// A view in which every file is known, if that can be had within the budget.
    pub fn ready(self: &Arc<Self>, settings: &Settings, call: &Call) -> Result<Arc<View>> {
        if !settings.index.enabled {
            let hint = "Use `grep`, which needs none, or take that setting out.";
            return Err(Error::new(Code::InvalidConfig, "`index.enabled` is false, so there is no index", hint));
        }
        let (budget, started) = (Duration::from_millis(settings.index.wall_budget_ms), Instant::now());
        let mut view = self.view(settings, Freshness::Watched, call)?;
        self.follow(&view, settings, call);
        if self.lifetime == Lifetime::Server {
            while !view.is_current()
                && self.indexing.is_running()
                && started.elapsed() < budget.min(LONGEST_SERVER_WAIT)
            {
                call.cancel.check()?;
                std::thread::sleep((started.elapsed() / 4).max(Duration::from_millis(10)));
                view = self.view(settings, Freshness::Watched, call)?;
            }
        } else if !view.is_current() || view.missing.iter().map(|(_, size)| size).sum::<u64>() > UNWRITTEN_BYTES {
            // An index that is busy or cannot be written leaves files out, and the reply says so.
            self.build(settings, Some(started + budget), call)
                .inspect_err(|error| tracing::warn!(error.message, "indexing failed"))
                .ok();
            view = self.view(settings, Freshness::Watched, call)?;
        }
        Ok(view)
    }

    /// In a server, gives the files that are new to it their vectors. Returns why that cannot be done, if it cannot.
    pub fn embed_behind(self: &Arc<Self>, view: &Arc<View>, settings: &Settings, call: &Call) -> Option<Error> {
        let embedded = self.embedded.lock();
        let is_wanted =
            self.lifetime == Lifetime::Server && view.is_current() && embedded.view.as_ptr() != Arc::as_ptr(view);
        if is_wanted && embedded.failure.is_none() {
            let (keeper, view, settings, call) = (self.clone(), view.clone(), settings.clone(), call.detached());
            self.embedding.start(move || {
                let offered = keeper.embedded.lock().files.clone();
                let new = view
                    .corpus
                    .ids()
                    .filter(|file| !offered.contains(&view.corpus.files[*file as usize].key))
                    .collect();
                let passages = passages::by_use(view.clone(), new, &settings);
                let outcome = call.ask(Embed {
                    shelf: Shelf::Code,
                    passages,
                    are_all: offered.is_empty(),
                    cpu_budget: settings.embed.cpu_budget_ms,
                    is_urgent: false,
                });
                let mut embedded = keeper.embedded.lock();
                embedded.view = Arc::downgrade(&view);
                match outcome {
                    Ok(_) => embedded.files = view.corpus.files.iter().map(|file| file.key).collect(),
                    Err(error) => embedded.failure = Some(error).filter(|error| error.code != Code::Busy),
                }
            });
        }
        embedded.failure.clone()
    }
}

pub fn status(view: &View, call: &Call) -> Result<IndexStatus> {
    let too_large: Vec<_> =
        view.corpus.ids().filter(|file| view.measures(*file).is_too_large()).map(|file| view.path(file)).collect();
    let notice = || {
        format!(
            "Above `index.max_file_bytes`, so only `grep` reads them: {}.",
            gm_messages::text::some_of(&too_large, 3)
        )
    };
    Ok(IndexStatus {
        complete: view.is_current(),
        files: view.corpus.files.len(),
        files_missing: view.missing.len(),
        chunks: view.chunks(),
        vectors: call.ask(CountVectors)?,
        notices: Vec::from_iter((!too_large.is_empty()).then(notice)),
    })
}

impl Handle<InspectIndex> for IndexActor {
    fn handle(&self, InspectIndex { reads_all }: InspectIndex, call: &Call) -> Result<IndexStatus> {
        let (settings, folder) = (Settings::load(&self.project).unwrap_or_default(), self.keeper.folder());
        // An index that is being written is left alone; its builder has just opened it.
        let unwritten = reads_all.then(|| self.project.lock("index", "", Duration::ZERO, &call.cancel).ok()).flatten();
        if unwritten.is_some() && folder.join("meta.json").exists() {
            let damaged = store::open(&folder).and_then(|index| index.validate_checksum()).map_err(store::failed)?;
            damaged
                .iter()
                .next()
                .map_or(Ok(()), |file| Err(store::failed(format_args!("{} is damaged", file.display()))))?;
        }
        status(&*self.keeper.view(&settings, Freshness::Watched, call)?, call)
    }
}

impl Handle<BuildIndex> for IndexActor {
    fn handle(&self, request: BuildIndex, call: &Call) -> Result<IndexStatus> {
        let (settings, keeper) = (Settings::load(&self.project)?, &self.keeper);
        if request.rebuild {
            let _only_builder = self.project.lock("index", "the search index", PATIENCE, &call.cancel)?;
            build::discard(&keeper.folder());
        }
        settings.index.enabled.then(|| keeper.build(&settings, None, call)).transpose()?;
        let (view, mut notices) = (keeper.ready(&settings, call)?, Vec::new());
        if request.embeddings && !settings.embed.enabled {
            notices.push("Search is lexical only: `embed.enabled` is false.".to_owned());
        } else if request.embeddings {
            let passages = passages::by_use(view.clone(), view.corpus.ids().collect(), &settings);
            match call.ask(Embed {
                shelf: Shelf::Code,
                passages,
                are_all: true,
                cpu_budget: settings.embed.cpu_budget_ms,
                is_urgent: true,
            }) {
                Ok(true) => {}
                Ok(false) => notices
                    .push("`embed.cpu_budget_ms` is spent, on the most useful chunks; call again for more.".to_owned()),
                Err(error) if error.code == Code::ModelUnavailable => {
                    notices.push(format!("Search is lexical only: {}. {}", error.message, error.hint))
                }
                Err(error) => return Err(error),
            }
        }
        let mut status = status(&view, call)?;
        status.notices.extend(notices);
        Ok(status)
    }
}
