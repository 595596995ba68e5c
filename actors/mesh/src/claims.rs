//! Claims on rows, which hold across clones.

use gm_actor::{Call, Handle, Lifetime};
use gm_messages::{
    Code, Error, Result,
    digest::Digest,
    mesh::{MeshClaim, MeshClosed, RowKey},
};

use crate::{MeshActor, state::Claim};

impl Handle<MeshClaim> for MeshActor {
    fn handle(&self, MeshClaim { rows, lasts }: MeshClaim, call: &Call) -> Result<String> {
        let me = self.member()?;
        // Worktrees share the clone's name, and each has a session called `cli`.
        let session = Digest::of([&*call.session, &*self.project.root.to_string_lossy()])[..12].to_owned();
        let claim = self.exchange(&me, call, |state, _| {
            let now = gm_storage::now();
            let is_mine = |claim: &Claim| {
                claim.peer == me.name && (claim.session == session || claim.is_done || claim.until <= now)
            };
            let rival = |row: &RowKey| state.claims.iter().find(|it| it.row == *row && it.lasts(now) && !is_mine(it));
            let Some(row) = rows.iter().find(|row| rival(row).is_none()) else {
                let hint = "Take another: `prd-claim {backlog: true}` picks one that no peer holds.";
                return Err(match rows.first().and_then(rival).filter(|_| rows.len() == 1) {
                    Some(held) => {
                        let verb = if held.is_done { "says that it has closed" } else { "holds" };
                        let who = if held.peer == me.name {
                            "another worktree or session of this clone".to_owned()
                        } else {
                            format!("the peer {}", held.peer)
                        };
                        Error::new(Code::Claimed, format!("{who} {verb} `{}`", held.row.id), hint)
                    }
                    None => Error::new(Code::Claimed, "peers hold every row that is ready", "`mesh-status` shows who."),
                });
            };
            state.claims.retain(|claim| claim.row != *row);
            let (peer, session) = (me.name.clone(), session.clone());
            state.claims.extend(lasts.map(|it| Claim {
                row: row.clone(),
                peer,
                session,
                until: now.saturating_add(it),
                is_done: false,
            }));
            Ok(row.id.clone())
        });
        Ok(claim?.0)
    }
}

impl Handle<MeshClosed> for MeshActor {
    /// If the remote is away, the next exchange tells it.
    fn handle(&self, MeshClosed(row): MeshClosed, call: &Call) -> Result<()> {
        let me = self.member()?;
        if !self.last_seen()?.1.claims.iter().any(|claim| claim.row == row && claim.peer == me.name) {
            return Ok(());
        }
        self.change_outbox(|outbox| {
            outbox.closed.push(row);
            Ok(())
        })?;
        let (actor, call) =
            (self.clone(), if self.lifetime == Lifetime::Server { call.detached() } else { call.clone() });
        let tell = move || _ = actor.sync(&me, &call);
        if self.lifetime == Lifetime::Server {
            self.telling.start(tell)
        } else {
            tell()
        }
        Ok(())
    }
}
