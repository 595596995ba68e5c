//! One change to the shared state, with all that this clone has to tell and to hear.

use std::time::{Duration, Instant};

use gm_actor::Call;
use gm_messages::{
    Code, Error, Millis, Result,
    mesh::{Letter, Outbox},
    text,
    walk::PhaseStatus,
};
use gm_storage::{lock::Lock, records};

use crate::{
    Member, MeshActor,
    state::{DAY, Mail, Peer, State},
};

const PATIENCE: Duration = Duration::from_secs(60);
/// A clone with nothing else to say is seen again after this long.
const HEARTBEAT: Millis = 60_000;
const DONE_LASTS: Millis = 7 * DAY;
const READ_KEPT: usize = 200;

impl MeshActor {
    fn doing(&self, call: &Call) -> String {
        let status = call.ask(PhaseStatus::default()).ok().filter(|it| it.outcome.is_some_and(|it| it.is_live()));
        let said =
            status.and_then(|it| Some(format!("{}: {}", it.phase?, text::clip(&gm_secrets::redact(&it.task?), 120))));
        said.unwrap_or_default()
    }

    /// Messages are stored here before the remote is told that they arrived.
    fn receive(&self, me: &Member, state: &mut State) -> Result<()> {
        let mine: Vec<_> =
            state.mail.iter_mut().filter_map(|mail| mail.waiting.remove(&me.name).then_some(&*mail)).collect();
        if mine.is_empty() {
            return Ok(());
        }
        self.project.shared_store().write(|writer| {
            let mut received = writer.get(&records::mesh_inbox())?.unwrap_or_default();
            let is_new = |mail: &&Mail| received.letters.iter().all(|(id, _)| *id != mail.id);
            let new: Vec<_> =
                mine.iter().copied().filter(is_new).map(|mail| (mail.id.clone(), mail.letter.clone())).collect();
            // Those that the remote still has for us must stay, or they would come again.
            let is_over = |(id, _): &&(String, Letter)| mine.iter().all(|mail| mail.id != *id);
            let old = received.letters.iter().take(received.read.saturating_sub(READ_KEPT)).take_while(is_over).count();
            received.letters.drain(..old);
            received.read -= old;
            received.letters.extend(new);
            writer.put(&records::mesh_inbox(), &received)
        })
    }

    fn tell(me: &Member, doing: &str, outbox: &Outbox, state: &mut State) -> Result<()> {
        let (now, others) =
            (gm_storage::now(), state.peers.keys().filter(|name| **name != me.name).cloned().collect::<Vec<_>>());
        let peer = state.peers.entry(me.name.clone()).or_default();
        if peer.id != me.id {
            if peer.seen.saturating_add(DAY) > now {
                let hint = "Join under another `--name`; this one is free after a day of silence.";
                return Err(Error::new(Code::Conflict, format!("another clone is called {}", me.name), hint));
            }
            *peer = Peer { id: me.id.clone(), ..Peer::default() };
        }
        if peer.doing != doing || peer.seen.abs_diff(now) > HEARTBEAT {
            (peer.doing, peer.seen) = (doing.to_owned(), now);
        }
        for letter in outbox.letters.iter().filter(|letter| letter.number > peer.posted) {
            state.mail.push(Mail {
                id: format!("{}-{}", me.id, letter.number),
                waiting: letter.to.clone().map_or(others.clone(), |to| vec![to]).into_iter().collect(),
                letter: Letter { from: me.name.clone(), at: letter.at, untrusted_text: letter.text.clone() },
            });
        }
        peer.posted = peer.posted.max(outbox.last_number);
        for claim in
            state.claims.iter_mut().filter(|it| it.peer == me.name && !it.is_done && outbox.closed.contains(&it.row))
        {
            (claim.is_done, claim.until) = (true, now + DONE_LASTS);
        }
        Ok(())
    }

    /// `change` may run several times. It can name refs that are to move with the state.
    pub(crate) fn exchange<T>(
        &self,
        me: &Member,
        call: &Call,
        mut change: impl FnMut(&mut State, &mut Vec<String>) -> Result<T>,
    ) -> Result<(T, State)> {
        self.check_online(me)?;
        let _only_exchange = Lock::take(&self.project.shared("locks/mesh"), "the mesh", PATIENCE, &call.cancel)?;
        let (started, store, doing) = (Instant::now(), self.project.shared_store(), self.doing(call));
        loop {
            let (attempt, (tip, before)) = (Instant::now(), self.fetch(me, call)?);
            let (mut state, mut refs) = (before.clone(), Vec::new());
            let outbox = store.get(&records::mesh_outbox())?.unwrap_or_default();
            Self::tell(me, &doing, &outbox, &mut state)?;
            self.receive(me, &mut state)?;
            let outcome = change(&mut state, &mut refs)?;
            state.drop_what_is_over(gm_storage::now());
            let ended = before.handovers.keys().filter(|walk| !state.handovers.contains_key(*walk));
            refs.extend(ended.map(|walk| format!(":{}", crate::remote::walk_ref(walk))));
            match (state != before).then(|| self.swap(me, tip, &state, &refs, call)).transpose() {
                Err(error) if error.code == Code::Busy && started.elapsed() < PATIENCE => {
                    std::thread::sleep(attempt.elapsed().mul_f64(2.0 * fastrand::f64()));
                    continue;
                }
                other => other?,
            };
            if !outbox.letters.is_empty() || !outbox.closed.is_empty() {
                self.change_outbox(|now| {
                    now.letters.retain(|letter| letter.number > outbox.last_number);
                    now.closed.retain(|row| !outbox.closed.contains(row));
                    Ok(())
                })?;
            }
            return Ok((outcome, state));
        }
    }

    pub(crate) fn sync(&self, me: &Member, call: &Call) -> Result<State> {
        self.exchange(me, call, |_, _| Ok(())).map(|((), state)| state)
    }

    pub(crate) fn change_outbox(&self, change: impl FnOnce(&mut Outbox) -> Result<()>) -> Result<()> {
        self.project.shared_store().write(|writer| {
            let mut outbox = writer.get(&records::mesh_outbox())?.unwrap_or_default();
            change(&mut outbox)?;
            writer.put(&records::mesh_outbox(), &outbox)
        })
    }
}
