//! What the hosts' hooks ask: where a session starts from, and whether it may stop.

use gm_actor::{Call, Handle};
use gm_config::{Tiers, settings::Settings};
use gm_messages::{
    Millis, Result,
    journal::Event,
    row::{List, RowState},
    session::{Session, SessionStarted, StopAnswer, Stopping},
    text,
    tree::{CONFIG_FILE, Content, FileKind, Head, Origin, TakeOrigin},
    walk::{Outcome, Walk},
};
use gm_storage::records;

use crate::{
    WalkActor,
    desk::{BOTH, Desk},
    moves::set_outcome,
};

const STOPS_WITHOUT_PROGRESS: u32 = 3;
/// Below the eight at which Claude Code lets an agent through without telling anyone.
const MOST_STOPS: u32 = 7;
/// How long a session's start stands for callers that do not name their session as its hook did.
const RECENT: Millis = 12 * 3600 * 1000;
const KEPT: Millis = 14 * 24 * 3600 * 1000;

impl WalkActor {
    fn observed_origin(&self, call: &Call) -> Result<Origin> {
        Ok(Origin { attributed: true, ..call.ask(TakeOrigin)? })
    }

    /// Where the caller's work began: at its session's start if a hook saw that on this line of history, else now.
    pub(crate) fn origin(&self, head: &Head, call: &Call) -> Result<Origin> {
        let sessions = self.project.store.read()?.all(&records::session(""))?;
        let own = sessions.iter().find(|session| *session.id == *call.session);
        let latest = || {
            sessions
                .iter()
                .max_by_key(|session| session.origin.at)
                .filter(|session| session.origin.at + RECENT > gm_storage::now())
        };
        let branches = self.git.branches()?;
        let is_same_line = |origin: &&Origin| {
            origin.branch == head.branch || origin.branch.as_ref().is_none_or(|branch| branches.contains(branch))
        };
        match own.or_else(latest).map(|session| &session.origin).filter(is_same_line) {
            Some(origin) if self.git.contains(head.commit, origin.base)? => Ok(origin.clone()),
            _ => call.ask(TakeOrigin),
        }
    }

    /// The configuration that governs work which began at `origin`: its files as they were, if a hook saw them.
    pub(crate) fn tiers_at<'a>(&'a self, origin: &'a Origin) -> Tiers<'a> {
        Tiers::as_of(&self.project, move |path| {
            let then = self.content_then(origin, path)?.filter(|then| origin.attributed && then.kind != FileKind::Link);
            let text = then.map(|then| self.git.text(Some(then))).transpose()?;
            // Settings that were broken may have been mended since.
            Ok(text.filter(|text| path != CONFIG_FILE || Settings::parse(path, text).is_ok()).map(Some))
        })
    }

    fn content_then(&self, origin: &Origin, path: &str) -> Result<Option<Content>> {
        origin.user_files.get(path).map_or_else(|| self.git.content_at(origin.base, path), |users| Ok(*users))
    }

    /// An edit that an agent may have made switches no gate off.
    pub(crate) fn settings_at(&self, origin: &Origin) -> Result<Settings> {
        let settings = self.tiers_at(origin).settings()?;
        let is_sure = match origin.attributed {
            true => self.content_then(origin, CONFIG_FILE)?.is_some() || !self.project.root.join(CONFIG_FILE).exists(),
            false => !origin.user_files.contains_key(CONFIG_FILE),
        };
        if is_sure {
            return Ok(settings);
        }
        let committed = self.git.text(self.git.content_at(origin.base, CONFIG_FILE)?)?;
        let then = Tiers::as_of(&self.project, |path| Ok((path == CONFIG_FILE).then(|| Some(committed.clone()))));
        Ok(Settings { gates: then.settings().unwrap_or_default().gates, ..settings })
    }

    /// Whatever the sessions do next starts from here.
    pub(crate) fn restart_sessions(&self, call: &Call) -> Result<()> {
        let sessions = self.project.store.read()?.all(&records::session(""))?;
        if sessions.is_empty() {
            return Ok(());
        }
        let origin = self.observed_origin(call)?;
        self.project.store.write(|writer| {
            let is_active = |session: &Session| session.origin.at + RECENT > origin.at || *session.id == *call.session;
            sessions.into_iter().try_for_each(|session| match is_active(&session) {
                true => writer
                    .put(&records::session(&session.id), &Session { origin: origin.clone(), reminders: 0, ..session }),
                false => writer.remove(&records::session(&session.id)),
            })
        })
    }

    fn remind_to_start(&self, call: &Call) -> Result<StopAnswer> {
        let key = records::session(&call.session);
        let Some(mut session) = self.project.store.get(&key)? else { return Ok(StopAnswer::Allow) };
        if self.settings_at(&session.origin)?.require_walk != Some(true) {
            return Ok(StopAnswer::Allow);
        }
        let now = call.ask(TakeOrigin)?;
        let has_committed =
            self.git.baseline(&session.origin, now.base).is_ok_and(|since| !since.own_commits.is_empty());
        if now.user_files.iter().all(|(path, content)| session.origin.user_files.get(path) == Some(content))
            && !has_committed
        {
            return Ok(StopAnswer::Allow);
        }
        session.reminders += 1;
        self.project.store.write(|writer| writer.put(&key, &session))?;
        Ok(match session.reminders {
            ..=STOPS_WITHOUT_PROGRESS => StopAnswer::SendBack(
                "gm: this session changed files, and this project requires a walk for that. Call gm.instruction({prompt: \"<the \
                 task>\"}) in the gm_codemode tool and follow it to COMPLETE; the changes so far will count."
                    .to_owned(),
            ),
            _ => StopAnswer::GiveUp("gm: files were changed without a walk, so the work is NOT proved done.".to_owned()),
        })
    }
}

/// The walk's state in a few lines, from what is stored.
fn standing(desk: &Desk, walk: &Walk) -> String {
    let mut lines =
        vec![format!("The task: {}", text::clip(&walk.prompt, 400)), format!("The walk is in {}.", walk.phase)];
    for shelf in BOTH.iter().map(|list| desk.shelf(*list)) {
        let open: Vec<_> =
            shelf.tracked_ids().filter_map(|id| shelf.row(id)).filter(|row| row.state == RowState::Open).collect();
        let shown = open.iter().map(|row| format!("{} ({})", row.id, text::clip(&row.subject, 80)));
        lines.extend((!open.is_empty()).then(|| format!("Open {}s: {}.", shelf.list.noun(), text::some_of(shown, 8))));
    }
    lines.extend(
        (!walk.last_refusal.is_empty()).then(|| format!("The last refusal: {}.", text::some_of(&walk.last_refusal, 5))),
    );
    lines.join("\n")
}

impl Handle<SessionStarted> for WalkActor {
    fn handle(&self, _: SessionStarted, call: &Call) -> Result<Option<String>> {
        let key = records::session(&call.session);
        // A session that is resumed or compacted keeps its first starting point, unless it has had time to go stale.
        if self.project.store.get(&key)?.is_none_or(|known| known.origin.at + RECENT < gm_storage::now()) {
            let (id, origin) = (call.session.to_string(), self.observed_origin(call)?);
            let session = Session { id, started: origin.at, origin, reminders: 0, stopped: None };
            self.project.store.write(|writer| {
                let stale: Vec<_> = writer
                    .all(&records::session(""))?
                    .into_iter()
                    .filter(|old| old.origin.at + KEPT < session.origin.at)
                    .collect();
                stale.iter().try_for_each(|old| writer.remove(&records::session(&old.id)))?;
                writer.put(&key, &session)
            })?;
        }
        let desk = self.desk(BOTH, call)?;
        Ok(desk.live().map(|walk| {
            let waits = walk.reason.as_ref().map(|reason| format!(" It waits for a person: {}.", text::clip(reason, 300))).unwrap_or_default();
            let next = "If that is your task, go on with gm.instruction() in the gm_codemode tool. It is not done until it reaches COMPLETE.";
            format!("gm has an unfinished walk here.{waits}\n{}\n{next}", standing(&desk, walk))
        }))
    }
}

impl Handle<Stopping> for WalkActor {
    fn handle(&self, stopping: Stopping, call: &Call) -> Result<StopAnswer> {
        let key = records::session(&call.session);
        if let Some(session) = self.project.store.get(&key)? {
            self.project
                .store
                .write(|writer| writer.put(&key, &Session { stopped: Some(gm_storage::now()), ..session }))?;
        }
        let here = self.desk(&[], call)?.here().cloned();
        let Some(walk) = here.filter(|walk| walk.outcome.is_live()) else { return self.remind_to_start(call) };
        if walk.outcome != Outcome::Open
            || !walk.sessions.iter().any(|name| **name == *call.session || (stopping.is_this_session)(name))
        {
            return Ok(StopAnswer::Allow);
        }
        let (gave_up, standing) = self.edit(BOTH, call, |edit| {
            let desk = edit.desk;
            let closed =
                [List::Rows, List::Unknowns].iter().map(|list| desk.shelf(*list).count(false, RowState::Closed)).sum();
            let walk = edit.live()?;
            let (stops, findings) = (&mut walk.stops, Some(walk.last_refusal.len()).filter(|count| *count > 0));
            let has_progressed =
                closed > stops.closed || findings.zip(stops.findings).is_some_and(|(now, then)| now < then);
            stops.without_progress = if has_progressed { 1 } else { stops.without_progress + 1 };
            (stops.total, stops.closed, stops.findings) = (stops.total + 1, closed, findings);
            let gives_up = stops.without_progress > STOPS_WITHOUT_PROGRESS || stops.total > MOST_STOPS;
            let standing = standing(desk, walk);
            let event = match gives_up {
                true => set_outcome(
                    walk,
                    Outcome::Blocked,
                    Some("the agent kept stopping before the work was done".to_owned()),
                ),
                false => Event::Stopped { walk: walk.id.clone() },
            };
            edit.events.push(event);
            Ok((gives_up, standing))
        })?;
        Ok(match gave_up {
            true => StopAnswer::GiveUp(format!(
                "gm: the work is NOT done. The agent kept stopping, so the walk is marked blocked; `gm report` says what is missing.\n{standing}"
            )),
            false => StopAnswer::SendBack(format!(
                "gm: the work is not done, because its walk has not reached COMPLETE.\n{standing}\nGo on: gm.instruction() in the gm_codemode tool \
                 says what is next. If you need the user to decide or answer something, call gm.walk_block({{reason}}) and then stop."
            )),
        })
    }
}
