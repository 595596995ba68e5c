//! The configuration's text for a walk: filled in, sent once, and repeated in brief when a session may have lost it.

use gm_actor::{Call, Handle};
use gm_config::{Tiers, prose};
use gm_messages::{
    Result,
    digest::Digest,
    graph::Policy,
    row::{List, RowState},
    rules::Rules,
    text,
    walk::{Guidance, Remind, Walk},
};
use gm_storage::briefing::{Briefing, Sheet};

use crate::WalkActor;

pub const DEGRADED: &str = "prose_tier_degraded";
const TEXTS_REMEMBERED: usize = 200;

/// Who is listening.
#[derive(Clone, Copy)]
pub enum Listener<'a> {
    /// It may be new to the walk, or have lost its context; with the hash of the text that it says it has.
    Joining(Option<&'a str>),
    Moving,
}

/// Fills in the placeholders that the text of any state may have.
pub fn fill(text: &str, walk: &Walk, rules: &Rules) -> String {
    let (task, finish) = (text::clip(&walk.prompt, 400), rules.finish.to_string());
    prose::fill(text, &[("task", &task), ("phase", &walk.phase), ("workflow", &rules.workflow), ("finish", &finish)])
}

pub fn degradations(tiers: &Tiers) -> Vec<String> {
    tiers.troubles().iter().map(|trouble| format!("{DEGRADED}: {trouble}")).collect()
}

fn briefing(tiers: &Tiers, policy: &Policy, has: Vec<String>) -> Briefing {
    let remind_after_verbs = tiers.settings().unwrap_or_default().instruction_payload.reinject_after_verbs;
    Briefing { remind_after_verbs, remind_after_ms: policy.longgap_threshold_ms, has }
}

impl WalkActor {
    /// Leaves out text that the listener has, and says what the configuration failed to serve. `walk` has the text
    /// that a joining listener gets first.
    pub(crate) fn deliver(
        &self,
        mut guidance: Guidance,
        tiers: &Tiers,
        walk: Option<(String, &Policy)>,
        listener: Listener,
        call: &Call,
    ) -> Guidance {
        let (hash_of, sheet) =
            (|text: &str| Digest::of([text])[..12].to_owned(), Sheet::of(&self.project, &call.session));
        let of_state = hash_of(&guidance.instruction);
        let mut has = match listener {
            Listener::Joining(known) => {
                walk.iter().for_each(|(entry, _)| guidance.instruction.insert_str(0, &format!("{entry}\n\n")));
                Vec::from_iter(known.map(str::to_owned))
            }
            Listener::Moving => sheet.read().map(|(briefing, _)| briefing.has).unwrap_or_default(),
        };
        let hash = hash_of(&guidance.instruction);
        guidance.instruction_unchanged = has.contains(&hash);
        if guidance.instruction_unchanged {
            guidance.instruction.clear();
        }
        has.retain(|known| *known != of_state);
        has.insert(0, of_state);
        has.truncate(TEXTS_REMEMBERED);
        walk.inspect(|(_, policy)| sheet.write(&briefing(tiers, policy, has)));
        let troubles = degradations(tiers);
        guidance.notices.extend_from_slice(&troubles);
        Guidance { instruction_hash: hash, prose_tier_degraded: !troubles.is_empty(), ..guidance }
    }
}

impl Handle<Remind> for WalkActor {
    fn handle(&self, Remind(silence): Remind, call: &Call) -> Result<Option<String>> {
        let (tiers, sheet) = (Tiers::of(&self.project), Sheet::of(&self.project, &call.session));
        let mut desk = self.desk(&[List::Rows], call)?;
        let Some(walk) = desk.live().cloned() else {
            sheet.write(&briefing(&tiers, &Policy::default(), Vec::new()));
            return Ok(None);
        };
        let pinned = desk.pinned(&self.project, &walk)?;
        let open_rows = text::count(desk.shelf(List::Rows).count(false, RowState::Open), "row");
        drop(desk);
        // After a silence the session may be another agent, or have been compacted.
        let has = sheet.read().filter(|_| silence.is_none()).map(|(briefing, _)| briefing.has).unwrap_or_default();
        let policy = &pinned.rules.graph.policy;
        sheet.write(&briefing(&tiers, policy, has));
        let gap = silence.map(|silence| {
            let times = [silence, policy.longgap_threshold_ms].map(|time| time.to_string());
            tiers.filled("gates/long-gap-no-instruction", &[("gap_ms", &times[0]), ("threshold_ms", &times[1])]) + " "
        });
        let rules = fill(&tiers.filled("reminder", &[("open_rows", &open_rows)]), &walk, &pinned.rules);
        Ok(Some(gap.unwrap_or_default() + &rules))
    }
}
