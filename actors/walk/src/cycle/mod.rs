//! `artifact` and `reflect`: a state's document, and the decision that leaves the state.

mod content;
pub mod registry;

use gm_actor::{Call, Handle};
use gm_config::Tiers;
use gm_messages::{
    Code, Error, Result,
    cycle::{Artifact, Decision, Reflect, Reflection, SetGrounding, Standing, Submission, Submitted},
    digest::Digest,
    graph::Graph,
    journal::Event,
    memory::Learn,
    text,
    walk::{Guidance, Outcome, Transition, Walk},
};
use gm_storage::disk::{self, Durability};

use crate::{WalkActor, briefing::Listener, moves::set_outcome};

const LARGEST: usize = 256 << 10;
const LONGEST_SUMMARY: usize = 1000;
const MOST_SUBMISSIONS: usize = 200;

/// A name of any script, which the walk's id makes distinct.
fn folder_for(walk: &Walk) -> String {
    let words = walk.prompt.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    format!("{}-{}", slug[..slug.floor_char_boundary(50)].trim_end_matches('-'), walk.id)
        .trim_start_matches('-')
        .to_owned()
}

impl Handle<Artifact> for WalkActor {
    fn handle(&self, Artifact { content }: Artifact, call: &Call) -> Result<Submitted> {
        if content.len() > LARGEST {
            let message = format!("the artifact has {} bytes, and the limit is {LARGEST}", content.len());
            return Err(Error::new(Code::TooLarge, message, "Cite files instead of pasting them."));
        }
        let content = gm_secrets::redact(content.trim_start_matches('\u{feff}').trim()).replace("\r\n", "\n");
        let (view, tiers) = (self.live_walk(call)?, Tiers::of(&self.project));
        let (walk, graph) = (&view.walk, &view.pinned.rules.graph);
        let spec = graph.state(&walk.phase).and_then(|state| state.artifact.clone()).unwrap_or_default();
        let judged = content::judge(&content, &spec, walk, &self.project);
        let hashes: Vec<_> = [Digest::of([&content])[..12].to_owned()].into_iter().chain(judged.hashes).collect();
        if !judged.faults.is_empty() {
            let message = format!("the artifact for {} was not accepted: {}", walk.phase, judged.faults.join("; "));
            let hint = "Say what you found in this project, in your own words, under each heading of `template`.";
            return Err(Error::new(Code::ArtifactRefused, message, hint).with("template", spec.template()));
        }
        let name = spec.file.unwrap_or_else(|| format!("{}.md", walk.phase)).replace(['/', '\\'], "-");
        self.edit(&[], call, |edit| {
            edit.join(&call.session);
            let now = edit.live()?;
            if (&now.id, &now.phase) != (&walk.id, &walk.phase) {
                let message = format!("another session moved the walk to {} meanwhile", now.phase);
                return Err(Error::new(Code::Conflict, message, "Call `instruction`, and go on from there."));
            }
            if now.cycle.folder.is_empty() {
                now.cycle.folder = folder_for(now);
            }
            let (cycle, id) = (&mut now.cycle, now.id.clone());
            let reply = |cycle: &gm_messages::cycle::Cycle, entry: &Submission| Submitted {
                path: format!("{}/{}", cycle.dir(false), entry.file),
                gate_id: entry.gate_id.clone(),
                instruction: match entry.review_faults.as_deref() {
                    Some(faults @ [_, ..]) => format!("Submit it again with a better review: {}.", faults.join("; ")),
                    _ => tiers.filled("reflect", &[]),
                },
            };
            if let Some(same) = cycle.open().filter(|open| open.hashes[0] == hashes[0]) {
                return Ok(reply(cycle, same));
            }
            if cycle.entries.len() >= MOST_SUBMISSIONS {
                let hint = "Go on with the artifacts that there are, or stop with `walk-block {reason}`.";
                return Err(Error::new(
                    Code::TooLarge,
                    format!("this walk has had {MOST_SUBMISSIONS} artifacts"),
                    hint,
                ));
            }
            // Each version has a file of its own, so none is ever written over.
            let version = 1 + cycle.entries.iter().filter(|entry| entry.phase == walk.phase).count();
            let file = if version == 1 { name } else { format!("{}.{version}.md", name.trim_end_matches(".md")) };
            let place = self.project.resolve(&format!("{}/{file}", cycle.dir(false)))?;
            disk::write(&place, format!("{content}\n").as_bytes(), Durability::Synced)?;
            cycle
                .entries
                .iter_mut()
                .filter(|entry| entry.phase == walk.phase)
                .for_each(|entry| entry.standing = Standing::Replaced);
            let entry = Submission {
                phase: walk.phase.clone(),
                file,
                gate_id: format!("gate-{}", gm_storage::random_suffix()),
                hashes,
                opening: judged.opening,
                review_faults: judged.review_faults,
                reflection: None,
                standing: Standing::Open,
            };
            let submitted = reply(cycle, &entry);
            cycle.entries.push(entry);
            edit.events.push(Event::Recorded { walk: id, what: submitted.path.clone() });
            Ok(submitted)
        })
    }
}

/// Where a decision leads. One that can lead nowhere is refused, and never turned into another.
fn target(request: &Reflect, walk: &Walk, graph: &Graph) -> Result<Option<String>> {
    if request.decision == Decision::Abort {
        return Ok(None);
    }
    let goes_back = request.decision == Decision::Rewind;
    let edges = graph.edges_from(&walk.phase).filter(|edge| if goes_back { edge.is_back() } else { !edge.is_back() });
    let edges: Vec<_> = edges.collect();
    let usual: Vec<_> = edges.iter().filter(|edge| goes_back || edge.is_forward()).collect();
    let edge = match (&request.to, &usual[..]) {
        (Some(to), _) => edges.iter().find(|edge| edge.to.eq_ignore_ascii_case(to.trim())),
        (None, [only]) => Some(*only),
        (None, _) => None,
    };
    let Some(to) = edge.and_then(|edge| graph.state(&edge.to)).map(|state| state.key.clone()) else {
        let message = format!("`{}` from {} leads to no state of that name", request.decision, walk.phase);
        let choices = text::some_of(edges.iter().map(|edge| &edge.to), 12);
        let hint = if edges.is_empty() {
            "Decide otherwise.".to_owned()
        } else {
            format!("Pass one of these as `to`: {choices}.")
        };
        return Err(Error::new(Code::NoEdge, message, hint));
    };
    if goes_back && walk.cycle.rewinds.iter().filter(|known| **known == to).count() >= graph.policy.max_rewinds {
        let message = format!(
            "the walk has gone back to {to} {}, which is the limit",
            text::count(graph.policy.max_rewinds, "time")
        );
        return Err(Error::new(
            Code::NoEdge,
            message,
            "Decide otherwise, or call `walk-block {reason}` and ask the user.",
        ));
    }
    Ok(Some(to))
}

impl Handle<Reflect> for WalkActor {
    fn handle(&self, request: Reflect, call: &Call) -> Result<Guidance> {
        let call = &Call { retryable: None, ..call.clone() };
        let clean = |field, words: &str| Ok::<_, Error>(text::clip(&text::required(field, words)?, LONGEST_SUMMARY));
        let (gate_id, summary) = (request.gate_id.trim(), clean("summary", &request.summary)?);
        let framing = (request.decision == Decision::Pivot)
            .then(|| clean("framing", request.framing.as_deref().unwrap_or_default()));
        let framing = framing.transpose()?;
        // The same call again is answered as it was, and is no input for the next state.
        let is_repeated = |walk: &Walk| {
            let entries = &walk.cycle.entries;
            let said = entries
                .iter()
                .find(|it| it.gate_id == gate_id && it.standing != Standing::Open)
                .and_then(|it| it.reflection.as_ref());
            said.is_some_and(|said| {
                (said.decision, &said.summary) == (request.decision, &summary)
                    && said.to.as_ref().is_none_or(|to| *to == walk.phase)
            })
        };
        if self.desk(&[], call)?.here().is_some_and(is_repeated) {
            return self.guidance(call, Listener::Moving);
        }
        if let Some(fault) = content::filler(&summary) {
            return Err(Error::invalid(
                format!("`summary` {fault}"),
                "Say what this state found; later states are told.",
            ));
        }
        let pinned = self.live_walk(call)?.pinned;
        let (to, walk) = self.edit(&[], call, |edit| {
            edit.join(&call.session);
            let walk = edit.live()?;
            if is_repeated(walk) {
                return Ok((None, None));
            }
            let Some(open) = walk.cycle.open() else {
                return Err(Error::new(
                    Code::Conflict,
                    format!("no gate is open in {}", walk.phase),
                    "Submit `artifact {content}` first.",
                ));
            };
            if open.gate_id != gate_id {
                let message = format!("the open gate is {}, not {}", open.gate_id, text::clip(gate_id, 60));
                return Err(Error::new(Code::Conflict, message, "Read that artifact again, and quote its gate id."));
            }
            let to = target(&request, walk, &pinned.rules.graph)?;
            let reflection = Reflection {
                decision: request.decision,
                summary: summary.clone(),
                framing: framing.clone(),
                to: to.clone(),
            };
            let entry = walk.cycle.entries.last_mut().expect("a gate is open");
            entry.reflection = Some(reflection);
            if to.is_none() {
                entry.standing = Standing::Passed;
            }
            let events =
                [Some(Event::Recorded { walk: walk.id.clone(), what: format!("{}: {summary}", request.decision) })];
            let ended = to.is_none().then(|| set_outcome(walk, Outcome::Aborted, Some(summary.clone())));
            let walk = walk.clone();
            edit.events.extend(events.into_iter().chain([ended]).flatten());
            Ok((to, Some(walk)))
        })?;
        let guidance = match to {
            Some(to) => self.handle(Transition { to }, call),
            None => self.guidance(call, Listener::Moving),
        }?;
        if let Some(walk) = walk.filter(|_| [Decision::Pivot, Decision::Rewind].contains(&request.decision)) {
            let turn = framing.map_or("it had to go back".to_owned(), |framing| format!("it became \"{framing}\""));
            let text =
                format!("In {} of the task \"{}\", {turn}: {summary}", walk.phase, text::clip(&walk.prompt, 300));
            call.ask(Learn { key: format!("lesson-{}", gate_id.trim_start_matches("gate-")), kind: "lesson", text })
                .ok();
        }
        Ok(guidance)
    }
}

impl Handle<SetGrounding> for WalkActor {
    fn handle(&self, SetGrounding(grounding): SetGrounding, call: &Call) -> Result<()> {
        self.edit(&[], call, |edit| {
            let walk = edit.live()?;
            let event =
                Event::Recorded { walk: walk.id.clone(), what: text::count(grounding.premises.len(), "premise") };
            walk.cycle.grounding = Some(gm_messages::cycle::Grounding { phase: walk.phase.clone(), ..grounding });
            edit.events.push(event);
            Ok(())
        })
    }
}

/// What each state that is behind the walk found, in at most about `room` bytes.
pub fn carried(walk: &Walk, room: usize) -> Vec<String> {
    let cycle = &walk.cycle;
    let passed: Vec<_> = cycle.current().filter(|entry| entry.standing == Standing::Passed).collect();
    let rewind = cycle.entries.iter().rev().filter_map(|entry| entry.reflection.as_ref()).next();
    let rewind = rewind.filter(|it| it.decision == Decision::Rewind && it.to.as_ref() == Some(&walk.phase));
    let each = room / (passed.len() + 2);
    let line = |entry: &&Submission| {
        let (decision, found) =
            entry.reflection.as_ref().map_or((Decision::Continue, &entry.opening), |it| (it.decision, &it.summary));
        format!("{} ({decision}): {}", entry.file, text::clip(found, each))
    };
    let mut lines = Vec::from_iter(
        cycle.framing.as_ref().map(|framing| format!("The task is now: {}", text::clip(framing, each.max(200)))),
    );
    lines.extend((!passed.is_empty()).then(|| format!("In {}:", cycle.dir(!walk.outcome.is_live()))));
    lines.extend(passed.iter().map(line));
    lines.extend(rewind.map(|it| format!("The walk came back here because: {}", text::clip(&it.summary, each))));
    lines
}
