//! A host's session, as its hooks report it.

use serde::{Deserialize, Serialize};

use crate::{Millis, tree::Origin};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// The repository when the session started, or when the last walk ended.
    pub origin: Origin,
    /// How often it was told to start a walk.
    pub reminders: u32,
    #[serde(default)]
    pub started: Millis,
    /// When it last ended a turn.
    #[serde(default)]
    pub stopped: Option<Millis>,
}

/// How an agent's attempts to stop have gone since the walk last opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stops {
    pub total: u32,
    pub without_progress: u32,
    /// Rows and unknowns closed, and findings outstanding, at the last one.
    pub closed: usize,
    pub findings: Option<usize>,
}

/// Records where the session starts from, and replies with what it should know.
pub struct SessionStarted;

pub struct Stopping {
    /// Says whether a name that joined the walk belongs to the session that is stopping.
    pub is_this_session: Box<dyn Fn(&str) -> bool + Send>,
}

pub enum StopAnswer {
    Allow,
    /// With what to tell the user.
    GiveUp(String),
    /// With what to tell the agent.
    SendBack(String),
}

/// What the name of a ticket starts with.
pub const TICKET_PREFIX: &str = "gm-joined-";

crate::messages! {
    SessionStarted => Option<String>;
    Stopping => StopAnswer;
}
