//! Messages between clones.

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    mesh::{Inbox, Letter, MeshInbox, MeshSend, Outgoing, Posted},
    text,
};
use gm_storage::records;

use crate::{MeshActor, UNTRUSTED, tame};

const LONGEST: usize = 8000;
const MOST_UNSENT: usize = 500;

impl Handle<MeshSend> for MeshActor {
    fn handle(&self, MeshSend { text, to }: MeshSend, call: &Call) -> Result<Posted> {
        let (me, text) = (self.member()?, text::verbatim("text", &text)?);
        if text.len() > LONGEST {
            return Err(Error::new(
                Code::TooLarge,
                format!("a message has at most {LONGEST} bytes"),
                "Commit a file, and name it.",
            ));
        }
        if gm_secrets::redact(&text) != text {
            let message = "the message holds a credential, and all who can read the remote could read it";
            return Err(Error::new(Code::SecretRefused, message, "Say where the secret is kept, not what it is."));
        }
        let can_arrive = |state: crate::State| match &to {
            Some(name) => state.require_peer(name),
            None if state.peers.len() > 1 => Ok(()),
            None => Err(Error::new(Code::NotFound, "no other clone has joined", "Send it when one has.")),
        };
        can_arrive(self.last_seen()?.1).or_else(|_| can_arrive(self.sync(&me, call)?))?;
        // A store that was made again may have lost count.
        let posted = self.last_seen()?.1.peers.get(&me.name).map_or(0, |peer| peer.posted);
        self.change_outbox(|outbox| {
            if outbox.letters.len() >= MOST_UNSENT {
                return Err(Error::new(
                    Code::TooLarge,
                    format!("{MOST_UNSENT} messages wait for the remote"),
                    "`mesh-sync` says why.",
                ));
            }
            outbox.last_number = outbox.last_number.max(posted) + 1;
            outbox.letters.push(Outgoing { number: outbox.last_number, to, at: gm_storage::now(), text });
            Ok(())
        })?;
        let notice =
            self.sync(&me, call).err().map(|error| format!("It goes with the next mesh call, as {}", error.message));
        Ok(Posted { sent: notice.is_none(), notices: Vec::from_iter(notice) })
    }
}

impl Handle<MeshInbox> for MeshActor {
    fn handle(&self, MeshInbox { again, limit }: MeshInbox, call: &Call) -> Result<Inbox> {
        let failure = self.sync(&self.member()?, call).err();
        call.cancel.check()?;
        self.project.shared_store().write(|writer| {
            let (mut received, limit) = (writer.get(&records::mesh_inbox())?.unwrap_or_default(), limit.unwrap_or(20));
            let first = if again { received.letters.len().saturating_sub(limit) } else { received.read };
            let tamed = |(_, letter): &(String, Letter)| Letter {
                untrusted_text: tame(&letter.untrusted_text, LONGEST),
                ..letter.clone()
            };
            let messages: Vec<_> = received.letters[first..].iter().take(limit).map(tamed).collect();
            received.read += if again { 0 } else { messages.len() };
            writer.put(&records::mesh_inbox(), &received)?;
            let mut notices = Vec::from_iter((!messages.is_empty()).then(|| UNTRUSTED.to_owned()));
            notices.extend(failure.map(|error| format!("Newer ones may be waiting: {}", error.message)));
            Ok(Inbox { messages, unread: received.letters.len() - received.read, notices })
        })
    }
}
