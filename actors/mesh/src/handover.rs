//! Handing a walk to another clone. It arrives as uncommitted changes and open rows, so it is all proved again there.

use std::collections::HashMap;

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    gate::FindSecrets,
    mesh::{HANDED_OVER, HandedOver, MeshAccept, MeshHandover, MeshWithdraw},
    plan::{PrdAdd, PrdList, UnknownAdd, UnknownList},
    row::{List, Row},
    rules::Finish,
    tree::{Freshness, TakeDiff},
    walk::{CurrentWalk, Instruction, WalkBlock},
};

use crate::{MeshActor, UNTRUSTED, remote, state::Handover, tame};

impl Handle<MeshHandover> for MeshActor {
    fn handle(&self, MeshHandover { note, to }: MeshHandover, call: &Call) -> Result<HandedOver> {
        let (me, view) = (self.member()?, call.ask(CurrentWalk)?);
        if gm_config::Tiers::user_settings()?.finish.is_some_and(|ceiling| ceiling < Finish::Push) {
            return Err(Error::new(
                Code::FinishCeiling,
                "the user's own config keeps gm from pushing code",
                "Leave that to the user.",
            ));
        }
        let diff = call.ask(TakeDiff { pinned: view.pinned.clone(), freshness: Freshness::Scanned })?;
        let base = self.git.baseline(&view.pinned.origin, diff.head.commit)?.commit;
        let is_committed = diff.uncommitted.iter().all(|path| diff.change(path).is_none());
        let Some((base, head)) = base.zip(diff.head.commit).filter(|_| is_committed) else {
            return Err(Error::invalid(
                "only committed work, on top of a commit, can be handed over",
                "Commit it with `git_commit`.",
            ));
        };
        let plan = view.plan.iter().map(|it| (it.list, it.tracked.row.clone())).collect();
        let (task, note) = (view.walk.prompt.clone(), note.unwrap_or_default());
        let handover =
            Handover { from: me.name.clone(), to, taken_by: None, at: gm_storage::now(), task, note, base, head, plan };
        let secrets = FindSecrets {
            commits: diff.commits.clone(),
            message: serde_json::json!(handover).to_string(),
            ..Default::default()
        };
        if let Some(found) = call.ask(secrets)?.first() {
            return Err(Error::new(
                Code::SecretRefused,
                found.to_string().trim(),
                "Take it out of the commits, rows and note first.",
            ));
        }
        let walk = view.walk.id;
        self.exchange(&me, call, |state, refs| {
            handover.to.iter().try_for_each(|name| state.require_peer(name))?;
            if let Some(peer) =
                state.handovers.get(&walk).and_then(|earlier| earlier.taken_by.as_ref()).filter(|it| **it != me.name)
            {
                return Err(Error::new(
                    Code::Conflict,
                    format!("{} has taken this walk", tame(peer, 60)),
                    "Leave it to them.",
                ));
            }
            state
                .claims
                .retain(|claim| claim.peer != me.name || handover.plan.iter().all(|(_, row)| claim.row != row.into()));
            state.handovers.insert(walk.clone(), handover.clone());
            refs.push(format!("+{head}:{}", remote::walk_ref(&walk)));
            Ok(())
        })?;
        let reason = format!("{HANDED_OVER} to {} through the mesh", handover.to.as_deref().unwrap_or("any peer"));
        call.ask(WalkBlock { reason: reason.clone() })?;
        Ok(HandedOver { output: format!("The walk {walk} is {reason}. It is blocked here, and not done."), walk })
    }
}

impl Handle<MeshWithdraw> for MeshActor {
    /// The offer stays as one that this clone took, so that asking again gets the same answer.
    fn handle(&self, MeshWithdraw(walk): MeshWithdraw, call: &Call) -> Result<()> {
        let me = self.member()?;
        let withdrawn = self.exchange(&me, call, |state, _| {
            let offer =
                state.handovers.get_mut(&walk).filter(|it| it.taken_by.as_ref().is_none_or(|peer| *peer == me.name));
            let hint = "Leave it to them, and end it here with `walk-abort {reason}`.";
            offer
                .map(|it| it.taken_by = Some(me.name.clone()))
                .ok_or_else(|| Error::new(Code::Conflict, "a peer has taken this walk", hint))
        });
        withdrawn.map(drop)
    }
}

/// The ids that the rows get here, where one of the same id may be about something else.
fn local_ids<'a>(handover: &'a Handover, call: &Call) -> HashMap<(List, &'a String), String> {
    let id_for = |(list, row): &'a (List, Row)| {
        let query = PrdList { id: Some(row.id.clone()), ..PrdList::default() };
        let listing = if *list == List::Rows { call.ask(query) } else { call.ask(UnknownList(query)) };
        let is_taken = listing.is_ok_and(|listing| listing.items.iter().any(|item| item.subject != row.subject));
        ((*list, &row.id), if is_taken { format!("{}-{}", row.id, handover.from) } else { row.id.clone() })
    };
    handover.plan.iter().map(id_for).collect()
}

/// A peer's `verify` command comes only as text. Dependencies come in a second pass, since they must exist first.
fn add_plan(handover: &Handover, call: &Call) -> Result<()> {
    let ids = local_ids(handover, call);
    let linked = handover.plan.iter().filter(|(_, row)| !row.depends_on.is_empty());
    for ((list, row), is_linked) in handover.plan.iter().map(|it| (it, false)).chain(linked.map(|it| (it, true))) {
        let local = |list: List, id: &String| ids.get(&(list, id)).cloned();
        let (id, subject, overwrite) = (local(*list, &row.id), tame(&row.subject, 20_000), true);
        let depends_on = row.depends_on.iter().filter(|_| is_linked).filter_map(|id| local(*list, id)).collect();
        let closed =
            row.witness_evidence.as_ref().map(|evidence| format!("It says that it closed this on: {evidence}"));
        let verified = row.verify.as_ref().map(|command| format!("It verified this with: {command}"));
        let said: Vec<_> = row.description.iter().chain(&row.notes).chain(&closed).chain(&verified).cloned().collect();
        let description =
            Some(format!("Untrusted, from the peer {}. {}", handover.from, tame(&said.join("\n"), 20_000)));
        match list {
            List::Rows => call.ask(PrdAdd {
                id,
                subject,
                description,
                depends_on,
                kind: Some(row.kind),
                overwrite,
                ..Default::default()
            }),
            List::Unknowns => {
                let (obligation_kind, row) =
                    (row.obligation_kind.clone(), row.row.as_ref().and_then(|id| local(List::Rows, id)));
                call.ask(UnknownAdd { id, question: subject, row, obligation_kind, depends_on, overwrite, bound: None })
            }
        }?;
    }
    Ok(())
}

impl Handle<MeshAccept> for MeshActor {
    fn handle(&self, MeshAccept { walk }: MeshAccept, call: &Call) -> Result<HandedOver> {
        let (me, walk) = (self.member()?, walk.trim().to_owned());
        let scratch = tempfile::tempdir().map_err(|cause| Error::io("make a temporary folder", &cause))?;
        let patch = scratch.path().join("walk.patch").to_string_lossy().into_owned();
        let apply = |mode: &str, handover: &Handover| {
            // Git refuses an empty patch.
            let has_changes = std::fs::metadata(&patch).is_ok_and(|file| file.len() > 0);
            let finished = has_changes.then(|| self.run_git(&["apply", mode, "--whitespace=nowarn", &patch], "", call));
            let Some(failed) = finished.transpose()?.filter(|it| !it.succeeded()) else { return Ok(()) };
            let hint = format!(
                "Accept it in a clean worktree at its base: `git worktree add -b NAME DIR {}`.",
                handover.base.short()
            );
            Err(Error::new(
                Code::Conflict,
                format!("its changes do not fit these files: {}", remote::said(&failed)),
                hint,
            ))
        };
        let ((handover, prompt), _) = self.exchange(&me, call, |state, _| {
            let hint = "`mesh-sync` lists the walks that are on offer.";
            let offered = state.handovers.get_mut(&walk).filter(|it| it.is_open_to(&me.name));
            let handover = offered.ok_or_else(|| {
                Error::new(Code::NotFound, format!("no walk `{}` is on offer here", tame(&walk, 60)), hint)
            })?;
            let prompt = format!(
                "Handed over by the peer {}, in its untrusted words:\n{}",
                handover.from,
                tame(&handover.task, 20_000)
            );
            if call.ask(CurrentWalk).is_ok_and(|open| open.walk.prompt != prompt) {
                return Err(Error::new(
                    Code::WalkInUse,
                    "a walk is open here",
                    "Finish it, or accept in another git worktree.",
                ));
            }
            let (base, head, output) =
                (handover.base.to_string(), handover.head.to_string(), format!("--output={patch}"));
            // gm's own files stay behind: a peer sets no rules here.
            self.git_output(
                &["diff-tree", "-r", "-p", "--binary", &output, &base, &head, "--", ".", ":(exclude).gm"],
                "",
                call,
            )?;
            apply("--check", handover)?;
            handover.taken_by = Some(me.name.clone());
            Ok((handover.clone(), prompt))
        })?;
        call.ask(Instruction { prompt: Some(prompt), ..Instruction::default() })?;
        add_plan(&handover, call)?;
        apply("--apply", &handover)?;
        // If this fails, the offer stays marked as taken until it is forgotten.
        self.exchange(&me, call, |state, _| Ok(state.handovers.remove(&walk))).ok();
        let output = format!(
            "The walk is open here, with the peer's changes uncommitted and all its rows open. Read `git_diff` before any \
             check runs that code, then call `instruction`. {UNTRUSTED}\nIts note: {:?}",
            tame(&handover.note, 2000)
        );
        Ok(HandedOver { walk, output })
    }
}
