//! `instruction`: starting a walk, joining one, or taking an unfinished one over.

use std::sync::Arc;

use gm_actor::{Call, Handle};

use gm_config::rules::Task;
use gm_messages::{
    Code, Error, Result,
    check::DetectChecks,
    config::FollowSources,
    journal::Event,
    row::{Evidence, List, RowState, checked_id},
    rules::Pinned,
    text,
    tree::{Freshness, Head, TakeDiff, differences},
    walk::{Guidance, Instruction, Outcome, RowChoice, Walk},
};
use gm_storage::records;

use crate::{
    WalkActor,
    briefing::{self, Listener},
    desk::BOTH,
    edit::Edit,
    moves::set_outcome,
};

/// What a new walk starts from.
enum Footing {
    Fresh(Box<Pinned>),
    TakenOver(Box<Walk>, Arc<Pinned>),
}

impl Handle<Instruction> for WalkActor {
    fn handle(&self, request: Instruction, call: &Call) -> Result<Guidance> {
        let prompt = request
            .prompt
            .filter(|prompt| !prompt.trim().is_empty())
            .map(|prompt| text::required("prompt", &prompt))
            .transpose()?;
        // The reply is made after the edit, so it is remembered afterwards too; repeating the edit is a join.
        let call = &Call { retryable: None, ..call.clone() };
        let (head, walks, live) = {
            let desk = self.desk(BOTH, call)?;
            (desk.head.clone(), desk.walks.clone(), desk.live().cloned())
        };
        let joins = |walk: &Walk| {
            prompt.as_ref().is_none_or(|prompt| walk.outcome == Outcome::Open || is_same_task(prompt, walk))
        };
        let (mut notices, listener) = (Vec::new(), Listener::Joining(request.known_instruction_hash.as_deref()));
        let footing = match (&prompt, &live) {
            (Some(prompt), live) if !live.as_ref().is_some_and(joins) => {
                let rows = match &request.rows {
                    Some(RowChoice::Many(ids)) => ids.len(),
                    Some(choice) if is_all(choice) => {
                        self.desk(BOTH, call)?.shelf(List::Rows).count(true, RowState::Open)
                    }
                    one => one.iter().len(),
                };
                let task = Task { prompt, rows, workflow: request.workflow.as_deref() };
                Some(self.footing(&head, &walks, live.as_ref(), &task, &mut notices, call)?)
            }
            (None, None) if request.rows.is_none() => return self.guidance(call, listener),
            _ => None,
        };
        let branches = footing.as_ref().map(|_| self.git.branches()).transpose()?.unwrap_or_default();
        let takes_over = matches!(footing, Some(Footing::TakenOver(..)));
        self.edit(BOTH, call, |edit| {
            match (footing, &prompt) {
                // Another session may have started a walk while this one looked around.
                (Some(footing), Some(prompt)) if !edit.walk.as_ref().is_some_and(joins) => {
                    begin(edit, prompt, footing, branches)
                }
                _ => notices.clear(),
            }
            join(edit, prompt.as_deref(), &call.session)?;
            take_on(edit, request.rows.as_ref().filter(|_| !takes_over))
        })?;
        // Rows that were taken over reach the desk only after that edit.
        if takes_over {
            self.edit(BOTH, call, |edit| take_on(edit, request.rows.as_ref()))?;
        }
        let mut guidance = self.guidance(call, listener)?;
        notices.retain(|notice| !guidance.notices.contains(notice));
        guidance.prose_tier_degraded |= notices.iter().any(|notice| notice.starts_with(briefing::DEGRADED));
        guidance.notices.splice(0..0, notices);
        self.add_memories(&mut guidance, call);
        prompt.inspect(|task| crate::guidance::add_rules(&mut guidance, task, call));
        Ok(guidance)
    }
}

/// Only a session that joined is shown its ticket.
pub fn ticket(walk: &str, session: &str) -> String {
    format!("{}{}", gm_messages::session::TICKET_PREFIX, &gm_messages::digest::Digest::of([walk, session])[..10])
}

fn is_all(choice: &RowChoice) -> bool {
    matches!(choice, RowChoice::One(word) if word.eq_ignore_ascii_case("all"))
}

fn is_same_task(prompt: &str, walk: &Walk) -> bool {
    prompt.to_lowercase().split_whitespace().eq(walk.prompt.to_lowercase().split_whitespace())
}

impl WalkActor {
    fn footing(
        &self,
        head: &Head,
        walks: &[Walk],
        blocked_here: Option<&Walk>,
        task: &Task,
        notices: &mut Vec<String>,
        call: &Call,
    ) -> Result<Footing> {
        for old in walks.iter().rev().filter(|walk| walk.outcome != Outcome::Complete && !walk.discarded) {
            let Some(pinned) = self.project.store.get(&records::pinned(&old.lineage))?.map(Arc::new) else { continue };
            if self.holds_changes_of(head, old, &pinned, blocked_here.is_some_and(|here| here.id == old.id), call)? {
                notices.push(format!(
                    "The worktree holds changes of the unfinished walk \"{}\", so this one has its base, rules and rows. \
                     Only a person can start afresh, with `gm abort`.",
                    text::clip(&old.prompt, 80)
                ));
                return Ok(Footing::TakenOver(Box::new(old.clone()), pinned));
            }
        }
        let origin = self.origin(head, call)?;
        call.ask(FollowSources { starts_walk: true })?;
        let (tiers, remote) = (self.tiers_at(&origin), self.git.push_remote()?.map(|(_, url)| url));
        let auto = || call.ask(gm_messages::task::Route { prompt: task.prompt.to_owned(), rows: task.rows });
        let (settings, (workflow, remark)) = (self.settings_at(&origin)?, tiers.workflow_for(task, auto)?);
        if workflow.graph.edges.iter().any(|edge| !edge.gates.is_empty()) {
            let flaw = tiers.closed_for_good(&workflow.graph, &call.ask(gm_messages::gate::PredicateNames)?);
            notices.extend(flaw.map(|flaw| {
                format!(
                    "Before you change a file, tell the user that {} has a gate that cannot pass: {flaw}",
                    workflow.file
                )
            }));
        }
        let rules = tiers.rules(settings, workflow, remote, || call.ask(DetectChecks(None)))?;
        notices.extend(remark.into_iter().chain(briefing::degradations(&tiers)));
        drop(tiers);
        notices.push(match rules.checks.as_slice() {
            [] => "No check is configured or detected; a change to code will need tests.".to_owned(),
            checks => format!(
                "gm will run: {}.",
                text::some_of(
                    checks.iter().map(|check| {
                        let place = if check.dir() == "." { String::new() } else { format!(" in {}", check.dir()) };
                        format!("`{}`{place}", text::clip(&check.run, 80))
                    }),
                    5
                )
            ),
        });
        let users: Vec<_> = origin
            .user_files
            .keys()
            .filter(|path| !path.starts_with(".gm/"))
            .map(|path| text::clip(path, 80))
            .collect();
        if !users.is_empty() {
            notices.push(format!(
                "Changed before the walk, so the user's and not to be committed: {}.",
                text::some_of(users, 5)
            ));
        }
        Ok(Footing::Fresh(Box::new(Pinned { origin, rules })))
    }

    fn holds_changes_of(
        &self,
        head: &Head,
        old: &Walk,
        pinned: &Arc<Pinned>,
        is_here: bool,
        call: &Call,
    ) -> Result<bool> {
        // A base that git no longer has means that its history is gone, and the walk's changes with it.
        let Ok(base) = self.git.files(pinned.origin.base) else { return Ok(false) };
        let diff = call.ask(TakeDiff { pinned: pinned.clone(), freshness: Freshness::Watched })?;
        let mut seen = old.seen_changes.clone();
        if is_here || (old.branch == head.branch && !old.outcome.is_live()) {
            let rows = self.project.store.read()?.all(&records::row(&old.lineage, List::Rows, ""))?;
            for evidence in rows.into_iter().flat_map(|tracked| tracked.evidence) {
                if let Evidence::Change { path, .. } = evidence {
                    seen.entry(path).or_default();
                }
            }
            let moved = |content| seen.values().flatten().any(|known| *known == content);
            return Ok(diff
                .changes
                .iter()
                .any(|change| is_here || seen.contains_key(&change.path) || change.after.is_some_and(moved)));
        }
        // On another branch a changed path says nothing; only the very same content does.
        if let Some(tip) = old
            .branch
            .as_deref()
            .map(|branch| self.git.branch_tip(branch))
            .transpose()?
            .flatten()
            .filter(|_| old.outcome.is_live())
        {
            let (committed, own) =
                (self.git.files(Some(tip))?, self.git.baseline(&pinned.origin, Some(tip))?.files(&self.git)?);
            seen.extend(differences(&own, &committed).map(|(path, _, content)| (path.to_owned(), content)));
        }
        Ok(seen.iter().any(|(path, content)| {
            content.is_some() && diff.picture.files.get(path) == content.as_ref() && base.get(path) != content.as_ref()
        }))
    }
}

fn begin(edit: &mut Edit, prompt: &str, footing: Footing, mut other_branches: Vec<String>) {
    let (id, head) = (format!("w-{}", gm_storage::random_suffix()), &edit.desk.head);
    other_branches.retain(|branch| Some(branch) != head.branch.as_ref());
    let (old, pinned) = match &footing {
        Footing::Fresh(pinned) => (None, &**pinned),
        Footing::TakenOver(old, pinned) => (Some(&**old), &**pinned),
    };
    let here = edit.desk.live().map(|walk| &walk.id);
    let is_replaced = |walk: &&Walk| {
        old.is_some_and(|old| old.id == walk.id)
            || here == Some(&walk.id)
            || (walk.branch == head.branch && !walk.outcome.is_live())
    };
    for mut walk in edit.desk.walks.iter().filter(is_replaced).cloned() {
        if walk.outcome.is_live() {
            edit.events.push(set_outcome(&mut walk, Outcome::Aborted, Some(format!("replaced by {id}"))));
        }
        edit.retired.push(walk);
    }
    edit.events.push(Event::Started {
        walk: id.clone(),
        prompt: prompt.to_owned(),
        took_over: old.map(|old| old.id.clone()),
    });
    edit.walk = Some(Walk {
        lineage: old.map_or(&id, |old| &old.lineage).clone(),
        id,
        prompt: prompt.to_owned(),
        phase: pinned.rules.graph.initial().map(|state| state.key.clone()).unwrap_or_default(),
        outcome: Outcome::Open,
        reason: None,
        branch: head.branch.clone(),
        base: pinned.origin.base,
        head: head.commit,
        other_branches,
        seen_changes: old.map(|old| old.seen_changes.clone()).unwrap_or_default(),
        proved: None,
        sessions: Vec::new(),
        last_refusal: Vec::new(),
        stops: Default::default(),
        discarded: false,
        cycle: Default::default(),
        started: gm_storage::now(),
        ended: None,
    });
    if let Footing::Fresh(pinned) = footing {
        edit.pin(*pinned);
    }
}

fn join(edit: &mut Edit, prompt: Option<&str>, session: &str) -> Result<()> {
    let walk = edit.live()?;
    if prompt.is_some_and(|prompt| !is_same_task(prompt, walk)) {
        let message = format!(
            "this worktree has an open walk, in {}, for another task: \"{}\"",
            walk.phase,
            text::clip(&walk.prompt, 200)
        );
        let hint = "To join it, call `instruction` with no prompt and add your work as rows. For a separate task, make \
            a worktree (`git worktree add ../task -b task`) and pass it as `cwd`.";
        return Err(Error::new(Code::WalkInUse, message, hint).with("walk", &walk.id).with("phase", &walk.phase));
    }
    let ticket = ticket(&walk.id, session);
    let reopened =
        (prompt.is_some() && walk.outcome == Outcome::Blocked).then(|| set_outcome(walk, Outcome::Open, None));
    edit.events.extend(reopened);
    edit.join(session);
    edit.join(&ticket);
    Ok(())
}

fn take_on(edit: &mut Edit, choice: Option<&RowChoice>) -> Result<()> {
    let shelf = edit.desk.shelf(List::Rows);
    let rows = match choice {
        None => Vec::new(),
        Some(choice) if is_all(choice) => shelf
            .ranked
            .iter()
            .filter_map(|rank| shelf.row(&rank.id))
            .filter(|row| row.state == RowState::Open)
            .collect(),
        Some(RowChoice::One(id)) => vec![shelf.require(checked_id(id)?)?],
        Some(RowChoice::Many(ids)) => ids.iter().map(|id| shelf.require(checked_id(id)?)).collect::<Result<_>>()?,
    };
    rows.into_iter()
        .filter(|row| row.state != RowState::Closed)
        .try_for_each(|row| edit.track(List::Rows, row.clone()).map(drop))
}
