//! The verbs that change rows and unknowns.

use std::collections::HashMap;

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    check::{CheckResult, CheckSpec, CheckStatus, RunVerify},
    mesh::MeshClosed,
    obligation,
    plan::*,
    row::{List, Row, RowKind, RowState, checked_id},
    text,
};
use serde_json::{Map, Value, json};

use crate::{WalkActor, desk::BOTH, edit::Edit, evidence::Witness, listing, shelf::Shelf};

const LONGEST_SLUG: usize = 32;

pub fn optional_text(field: &str, value: Option<String>) -> Result<Option<String>> {
    value.filter(|value| !value.trim().is_empty()).map(|value| text::required(field, &value)).transpose()
}

/// A command must stay as it is to run, and a row is shared.
fn command_without_secrets(command: &str) -> Result<String> {
    if gm_secrets::find(command).iter().any(|secret| !secret.is_guess) {
        let hint = "Have the command read it from the environment.";
        return Err(Error::new(Code::SecretRefused, "`verify` holds a credential", hint));
    }
    text::verbatim("verify", command)
}

fn id_for(given: Option<&str>, subject: &str) -> Result<String> {
    if let Some(id) = given {
        return Ok(checked_id(id)?.to_owned());
    }
    let mut slug = String::new();
    for word in subject.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.len() + word.len() > LONGEST_SLUG {
            break;
        }
        slug += &format!("{}-", word.to_lowercase());
    }
    Ok(slug + &gm_storage::random_suffix())
}

impl Handle<PrdAdd> for WalkActor {
    fn handle(&self, add: PrdAdd, call: &Call) -> Result<Added> {
        let mut other = Map::new();
        for (field, value) in [("acceptance_criteria", add.acceptance_criteria), ("witness_plan", add.witness_plan)] {
            other.extend(optional_text(field, value)?.map(|text| (field.to_owned(), Value::String(text))));
        }
        let subject = text::required("subject", &add.subject)?;
        let row = Row {
            id: id_for(add.id.as_deref(), &subject)?,
            subject,
            description: optional_text("description", add.description)?,
            kind: add.kind.unwrap_or_default(),
            verify: add.verify.filter(|it| !it.trim().is_empty()).map(|it| command_without_secrets(&it)).transpose()?,
            depends_on: add.depends_on,
            other: if other.is_empty() { String::new() } else { Value::Object(other).to_string() },
            ..Row::default()
        };
        self.edit(&[List::Rows], call, |edit| add_to(edit, List::Rows, row, add.kind.is_some(), add.overwrite))
    }
}

impl Handle<UnknownAdd> for WalkActor {
    fn handle(&self, add: UnknownAdd, call: &Call) -> Result<Added> {
        let subject = text::required("question", &add.question)?;
        let kind =
            optional_text("obligation_kind", add.obligation_kind)?.map(|kind| obligation::find(&kind)).transpose()?;
        let kind = kind.map(|(_, kind)| kind).or(add.bound.map(|_| obligation::RESOURCE_BOUND));
        let row = Row {
            id: id_for(add.id.as_deref(), &subject)?,
            subject,
            row: add.row,
            obligation_kind: kind.map(str::to_owned),
            other: add.bound.map(|bound| json!({ "bound": bound }).to_string()).unwrap_or_default(),
            depends_on: add.depends_on,
            ..Row::default()
        };
        self.edit(BOTH, call, |edit| {
            row.row.iter().try_for_each(|id| edit.desk.shelf(List::Rows).require(id).map(drop))?;
            add_to(edit, List::Unknowns, row, false, add.overwrite)
        })
    }
}

fn add_to(edit: &mut Edit, list: List, mut row: Row, states_kind: bool, overwrite: bool) -> Result<Added> {
    let shelf = edit.desk.shelf(list);
    shelf.check_readable(&row.id)?;
    row.depends_on = row.depends_on.iter().map(|id| id.trim().to_owned()).collect();
    if let Some(cycle) = cycle_through(shelf, &row) {
        let message = format!("these would wait for each other: {}", cycle.join(" -> "));
        return Err(Error::new(Code::DependencyCycle, message, "Drop one of those dependencies.").with("cycle", cycle));
    }
    row.depends_on.iter().try_for_each(|id| shelf.require(id).map(drop))?;
    let mut added = Added { added: row.id.clone(), already_identical: false, backlog: edit.walk.is_none() };
    let row = match shelf.row(&row.id) {
        None => Row { created: Some(gm_storage::now()), ..row },
        Some(old) => {
            let rewritten = rewrite(old, row, states_kind);
            // A row that an earlier walk closed is no row of this one.
            let is_current = old.state != RowState::Closed || shelf.tracked(&old.id).is_some();
            added.already_identical = is_current && rewritten == *old && (!overwrite || old.state == RowState::Open);
            if added.already_identical {
                rewritten
            } else if overwrite {
                is_current.then(|| refuse_weakening(old, &rewritten)).transpose()?;
                reopened(rewritten)
            } else {
                let message = format!(
                    "the id `{}` belongs to a {} {}: {}",
                    old.id,
                    old.state.word(list),
                    list.noun(),
                    text::clip(&old.subject, 80)
                );
                return Err(Error::new(
                    Code::IdInUse,
                    message,
                    "Choose another id or leave it out; `overwrite: true` rewrites that one.",
                ));
            }
        }
    };
    if added.backlog { edit.put(list, row) } else { edit.track(list, row).map(drop) }?;
    Ok(added)
}

/// What the caller left out stays as it was, but for the dependencies, which are replaced.
fn rewrite(old: &Row, new: Row, states_kind: bool) -> Row {
    let fields = |row: &Row| serde_json::from_str::<Map<String, Value>>(&row.other).unwrap_or_default();
    let other = if new.other.is_empty() {
        old.other.clone()
    } else {
        Value::from_iter(fields(old).into_iter().chain(fields(&new))).to_string()
    };
    Row {
        subject: new.subject,
        description: new.description.or(old.description.clone()),
        kind: if states_kind { new.kind } else { old.kind },
        verify: new.verify.or(old.verify.clone()),
        depends_on: new.depends_on,
        row: new.row.or(old.row.clone()),
        obligation_kind: new.obligation_kind.or(old.obligation_kind.clone()),
        other,
        ..old.clone()
    }
}

pub fn reopened(row: Row) -> Row {
    Row { state: RowState::Open, defer_reason: None, witness_evidence: None, ..row }
}

fn refuse_weakening(old: &Row, new: &Row) -> Result<()> {
    let only_adds = |old: &str, new: &str| {
        new.strip_prefix(old).is_some_and(|rest| {
            rest.is_empty() || (rest.starts_with(" && ") && !rest.replace("&&", "").contains(['|', ';', '&', '\n']))
        })
    };
    let fault = match (&old.verify, &new.verify) {
        _ if (old.kind, new.kind) == (RowKind::Change, RowKind::Research) => "cannot turn from a change into research",
        _ if bound(old).is_some_and(|old| bound(new) > Some(old)) => "keeps its `bound`, which can only be lowered",
        (Some(old), Some(new)) if !only_adds(old, new) => {
            "keeps its `verify`, which can only be extended with ` && ...`"
        }
        _ => return Ok(()),
    };
    let hint = "If the row is wrong, add the right one and `prd-defer` this one, for a person to accept.";
    Err(Error::invalid(format!("`{}` {fault}", old.id), hint))
}

/// A chain of dependencies that leads from `row` back to it.
fn cycle_through(shelf: &Shelf, row: &Row) -> Option<Vec<String>> {
    // Nothing can lead back to a new row, but the row itself.
    if !shelf.is_depended_on(&row.id) && !row.depends_on.contains(&row.id) {
        return None;
    }
    let mut reached_from = HashMap::new();
    let mut waiting: Vec<_> = row.depends_on.iter().map(|id| (id, &row.id)).collect();
    while let Some((id, from)) = waiting.pop() {
        if *id == row.id {
            let back = std::iter::successors(Some(from), |id| reached_from.get(id).copied());
            let mut cycle: Vec<_> = [id].into_iter().chain(back).cloned().collect();
            cycle.reverse();
            return Some(cycle);
        }
        if !reached_from.contains_key(id) {
            reached_from.insert(id, from);
            waiting.extend(shelf.row(id).into_iter().flat_map(|next| &next.depends_on).map(|next| (next, id)));
        }
    }
    None
}

fn refuse_if_waiting(shelf: &Shelf, row: &Row) -> Result<()> {
    match shelf.open_dependencies(row).collect::<Vec<_>>().as_slice() {
        [] => Ok(()),
        open => Err(Error::new(
            Code::DependencyOpen,
            format!("`{}` waits for {}", row.id, text::some_of(open, 10)),
            "Close those first.",
        )),
    }
}

fn bound(row: &Row) -> Option<f64> {
    serde_json::from_str::<Value>(&row.other).ok()?["bound"].as_f64()
}

fn refuse_if_over_bound(row: &Row, measured: Option<f64>) -> Result<()> {
    let (message, hint) = match (bound(row), measured) {
        (Some(bound), None) => {
            (format!("`{}` has the bound {bound}", row.id), "Measure it, and pass `measured_value`.")
        }
        (Some(bound), Some(measured)) if measured > bound => (
            format!("`{}` measures {measured}, above its bound {bound}", row.id),
            "Bring it within the bound, and measure again.",
        ),
        _ => return Ok(()),
    };
    Err(Error::new(Code::EvidenceRefused, message, hint))
}

pub fn refuse_if_closed(row: &Row) -> Result<()> {
    if row.state == RowState::Closed {
        let hint = "Add a row for new work, or reopen this one with `prd-add {id, subject, overwrite: true}`.";
        return Err(Error::invalid(format!("`{}` is already closed", row.id), hint));
    }
    Ok(())
}

impl WalkActor {
    pub(crate) fn checked_note(&self, note: &str) -> Result<String> {
        let note = text::required("note", note)?;
        let limit = gm_config::settings::Settings::load(&self.project).unwrap_or_default().discipline_note.max_text_len;
        if note.chars().count() > limit {
            let message = format!("the note is longer than the {limit} characters of `discipline_note.max_text_len`");
            return Err(Error::new(
                Code::TooLarge,
                message,
                "Shorten it, or put the text in a file and name the file.",
            ));
        }
        Ok(note)
    }

    fn update(&self, id: &str, call: &Call, change: impl FnOnce(&mut Row) -> Result<()>) -> Result<Updated> {
        self.edit(&[List::Rows], call, |edit| {
            let shelf = edit.desk.shelf(List::Rows);
            let mut row = shelf.require(checked_id(id)?)?.clone();
            change(&mut row)?;
            let is_claimed = shelf.live_claim(&row.id, gm_storage::now()).is_some();
            let updated = Updated { id: row.id.clone(), status: listing::status(List::Rows, &row, is_claimed) };
            edit.put(List::Rows, row).map(|()| updated)
        })
    }

    fn resolve(&self, list: List, resolve: PrdResolve, call: &Call) -> Result<Resolved> {
        let (id, cited) = (checked_id(&resolve.id)?, text::required("witness_evidence", &resolve.witness_evidence)?);
        let resolution = optional_text("resolution", resolve.resolution)?;
        let closable = |shelf: &Shelf| {
            let row = shelf.require(id)?;
            refuse_if_waiting(shelf, row)?;
            // A row of this walk may be closed again, on better evidence.
            shelf.tracked(id).map_or_else(|| refuse_if_closed(row), |_| Ok(()))?;
            Ok::<_, Error>(row.clone())
        };
        let mut desk = self.desk(&[list], call)?;
        let (walk, row) = (desk.require_live()?.clone(), closable(desk.shelf(list))?);
        let witness = Witness {
            actor: self,
            call,
            head: desk.head.commit,
            needs_change: list == List::Rows && row.kind == RowKind::Change,
            since: desk.shelf(list).tracked(id).map(|tracked| tracked.since),
            row_created: row.created,
            walk_started: walk.started,
            pinned: desk.pinned(&self.project, &walk)?,
        };
        drop(desk);
        let measured = resolve.measured_value;
        (list == List::Unknowns).then(|| refuse_if_over_bound(&row, measured)).transpose()?;
        let evidence = witness.confirm(&cited)?;
        if let Some(command) = &row.verify {
            let spec = CheckSpec::verify(id, command);
            let (name, receipt) = (spec.name.clone(), call.ask(RunVerify { pinned: witness.pinned, spec })?);
            if receipt.status != CheckStatus::Pass {
                let message = format!("`{id}` stays open: its `verify` {}", receipt.status.phrase());
                return Err(Error::new(Code::CheckFailed, message, receipt.status.remedy())
                    .with("checks", [CheckResult::new(&name, &receipt, false)]));
            }
        }
        let resolved = self.edit(&[list], call, |edit| {
            let mut now = closable(edit.desk.shelf(list))?;
            if edit.live()?.id != walk.id || (now.kind, &now.verify) != (row.kind, &row.verify) {
                return Err(Error::busy(format_args!("`{id}`, which another session just changed,")));
            }
            edit.join(&call.session);
            now.notes.extend(resolution.into_iter().chain(measured.map(|value| format!("measured: {value}"))));
            let tracked = edit.track(
                list,
                Row { state: RowState::Closed, defer_reason: None, witness_evidence: Some(cited), ..now },
            )?;
            let confirmed = evidence.iter().map(ToString::to_string).collect();
            (tracked.claim, tracked.evidence) = (None, evidence);
            Ok(Resolved { resolved: id.to_owned(), confirmed, open: edit.open_after(list) })
        })?;
        if list == List::Rows && self.is_in_a_mesh() {
            // The row is closed whether or not the peers can be told.
            call.ask(MeshClosed((&row).into())).ok();
        }
        Ok(resolved)
    }
}

impl Handle<PrdNote> for WalkActor {
    fn handle(&self, PrdNote { id, note }: PrdNote, call: &Call) -> Result<Updated> {
        self.update(&id, call, |row| {
            row.notes.push(self.checked_note(&note)?);
            Ok(())
        })
    }
}

impl Handle<PrdDefer> for WalkActor {
    fn handle(&self, PrdDefer { id, reason }: PrdDefer, call: &Call) -> Result<Updated> {
        self.update(&id, call, |row| {
            (row.state, row.defer_reason) = (RowState::Deferred, Some(text::required("reason", &reason)?));
            Ok(())
        })
    }
}

impl Handle<PrdResolve> for WalkActor {
    fn handle(&self, resolve: PrdResolve, call: &Call) -> Result<Resolved> {
        self.resolve(List::Rows, resolve, call)
    }
}

impl Handle<UnknownResolve> for WalkActor {
    fn handle(&self, UnknownResolve(resolve): UnknownResolve, call: &Call) -> Result<Resolved> {
        self.resolve(List::Unknowns, resolve, call)
    }
}
