//! `stats`: where time went, what refused, and what receipts saved.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Millis, Result,
    board::{Figures, Refusals, Stats, StatsExport, TimeIn},
    journal::{Entry, Event},
    walk::Outcome,
};
use gm_web::Post;

use crate::BoardActor;

/// A walk's stay in its present state, which is named only when it leaves.
#[derive(Default)]
struct Stay {
    so_far: Millis,
    running_since: Option<Millis>,
}

impl Stay {
    fn stop(&mut self, now: Millis) {
        self.so_far += self.running_since.take().map_or(0, |then| now.saturating_sub(then));
    }
}

fn of_walks<'a>(entries: impl Iterator<Item = &'a Entry>) -> Figures {
    let (mut figures, mut stays) = (Figures::default(), HashMap::<_, Stay>::new());
    let (mut states, mut refusals, mut outcomes) =
        (BTreeMap::<_, (usize, Millis)>::new(), BTreeMap::new(), HashMap::new());
    for Entry { at, event, .. } in entries {
        let fresh = Stay { so_far: 0, running_since: Some(*at) };
        match event {
            Event::Started { walk, .. } => {
                figures.walks += 1;
                stays.insert(walk, fresh);
            }
            Event::Moved { walk, from, to, .. } if from != to => {
                if let Some(mut stay) = stays.insert(walk, fresh) {
                    stay.stop(*at);
                    let (visits, total) = states.entry(from).or_default();
                    (*visits, *total) = (*visits + 1, *total + stay.so_far);
                }
            }
            Event::Outcome { walk, outcome, .. } => {
                outcomes.insert(walk, *outcome);
                if let Some(stay) = stays.get_mut(walk) {
                    stay.stop(*at);
                    stay.running_since = (*outcome == Outcome::Open).then_some(*at);
                }
            }
            Event::Refused { gates, .. } => gates.iter().for_each(|gate| *refusals.entry(gate).or_default() += 1),
            _ => {}
        }
    }
    let ended = [Outcome::Complete, Outcome::Blocked, Outcome::Aborted];
    [figures.complete, figures.blocked, figures.aborted] =
        ended.map(|end| outcomes.values().filter(|it| **it == end).count());
    figures.states = states
        .into_iter()
        .map(|(state, (visits, total_ms))| TimeIn { state: state.clone(), visits, total_ms })
        .collect();
    figures.states.sort_by_key(|it| Reverse(it.total_ms));
    figures.refusals = refusals.into_iter().map(|(gate, count)| Refusals { gate: gate.clone(), count }).collect();
    figures.refusals.sort_by_key(|it| Reverse(it.count));
    figures
}

impl Handle<Stats> for BoardActor {
    fn handle(&self, Stats { days }: Stats, _: &Call) -> Result<Figures> {
        let since = days.map_or(0, |days| gm_storage::now().saturating_sub(u64::from(days) * 86_400_000));
        let reader = self.project.store.read()?;
        let mut journal = reader.journal_after(0)?;
        journal.retain(|entry| entry.at >= since);
        let mut figures = of_walks(journal.iter());
        for entry in &journal {
            if let Event::Receipt { id } = &entry.event {
                // An exec has no inputs, and is no check.
                let receipt = reader.get(&gm_storage::records::receipt(id))?;
                figures.checks_run +=
                    usize::from(receipt.is_some_and(|it| it.inputs.is_some() && it.packages.is_none()));
            }
        }
        let saved = gm_storage::reuse::since(&self.project, since);
        Ok(Figures { cache_hits: saved.len(), saved_ms: saved.into_iter().fold(0, Millis::saturating_add), ..figures })
    }
}

impl Handle<StatsExport> for BoardActor {
    fn handle(&self, StatsExport(request): StatsExport, call: &Call) -> Result<Figures> {
        let settings = gm_config::Tiers::user_settings()?.stats;
        let hint = "Only the user can set one: `stats.endpoint` of gm.config.json in GM_HOME (~/.gm).";
        let url = settings
            .endpoint
            .ok_or_else(|| Error::new(Code::InvalidConfig, "no endpoint is set, so nothing was sent", hint))?;
        let (figures, token) =
            (self.handle(request, call)?, settings.token_env.as_deref().map(gm_web::key).transpose()?);
        let headers = token.iter().map(|token| ("authorization", format!("Bearer {token}"))).collect();
        let post = Post {
            url: &url,
            headers,
            key: token.as_deref(),
            body: &serde_json::json!(figures),
            timeout: Duration::from_secs(20),
        };
        match post.send(&call.cancel)? {
            answer if answer.is_success() => Ok(figures),
            answer => Err(Error::new(
                Code::ServiceFailed,
                format!("the endpoint refused: {}", answer.complaint()),
                "Check `stats.endpoint`.",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_while_blocked_is_left_out() {
        let (walk, moved) = (
            || "w".to_owned(),
            |from: &str, to: &str| Event::Moved {
                walk: "w".into(),
                from: from.into(),
                to: to.into(),
                gates: Vec::new(),
            },
        );
        let events = [
            (0, Event::Started { walk: walk(), prompt: String::new(), took_over: None }),
            (10, moved("PLAN", "BUILD")),
            (30, Event::Outcome { walk: walk(), outcome: Outcome::Blocked, reason: None }),
            (900, Event::Outcome { walk: walk(), outcome: Outcome::Open, reason: None }),
            (905, moved("BUILD", "PLAN")),
            (906, moved("PLAN", "BUILD")),
        ];
        let entries = events.map(|(at, event)| Entry { seq: 0, at, session: String::new(), event });
        let states: Vec<_> =
            of_walks(entries.iter()).states.into_iter().map(|it| (it.state, it.visits, it.total_ms)).collect();
        assert_eq!(states, [("BUILD".to_owned(), 1, 25), ("PLAN".to_owned(), 2, 11)]);
    }
}
