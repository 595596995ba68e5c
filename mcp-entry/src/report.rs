//! The text that a script's run is reported as: verdict first.

use gm_messages::{Code, Error, Result, error::envelope, gate::GateStatus, text, walk::REMINDER};
use serde_json::Value;

/// The most that is kept of a script's log, and of its replies.
const KEPT: usize = 1 << 20;

const NOTHING: &str =
    "The script called no verb and returned nothing. `code` is a function's body: return await gm.gates()";

#[derive(Default)]
pub struct Transcript {
    log: String,
    /// Each verb's reply, one to a line.
    replies: String,
    /// The verbs that took effect.
    succeeded: Vec<String>,
    /// The first refusal that the script never waited for.
    missed: Option<Error>,
    /// How the last instruction or reminder began. A script may keep it from the agent.
    briefed: Option<String>,
    trouble: Option<Trouble>,
}

/// Why a person may be needed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    /// Nothing is left but findings that need one.
    Refused,
    /// The agent said so.
    Blocked,
}

#[derive(Clone)]
pub struct Report {
    pub text: String,
    pub failed: bool,
    pub trouble: Option<Trouble>,
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        Self { text: error.to_string(), failed: true, trouble: None }
    }
}

fn add_line(kept: &mut String, line: &str) {
    if kept.len() < KEPT {
        *kept += &text::clip(line, KEPT - kept.len());
        kept.push_str(if kept.len() < KEPT { "\n" } else { "\n[the rest was not kept]\n" });
    }
}

impl Transcript {
    pub fn log(&mut self, line: &str) {
        add_line(&mut self.log, line);
    }

    pub fn answered(&mut self, verb: &str, reply: &Result<Value>, json: &str) {
        add_line(&mut self.replies, json);
        // If the script then throws, this is all that it keeps of what the call made.
        let made = |reply: &Value| {
            ["gate_id", "added", "key"].iter().find_map(|name| reply[name].as_str().map(|it| format!(" ({it})")))
        };
        self.succeeded.extend(reply.iter().map(|reply| format!("{verb}{}", made(reply).unwrap_or_default())));
        if let Some(told) = reply.iter().flat_map(|it| [&it["instruction"], &it[REMINDER]]).find_map(Value::as_str) {
            // Only so much of it is the same in JSON and as plain text.
            self.briefed = told.split(['"', '\\', '\n', '\t']).next().map(str::to_owned);
        }
        let only_a_person_helps = |error: &Error| {
            error
                .gates()
                .iter()
                .map(|gate| gate.status)
                .filter(|status| status.blocks())
                .all(|status| status == GateStatus::NeedsPerson)
        };
        self.trouble = match reply {
            Ok(_) if verb.replace('_', "-") == "walk-block" => Some(Trouble::Blocked),
            Err(error) if error.code == Code::GateDenied => only_a_person_helps(error).then_some(Trouble::Refused),
            _ => self.trouble,
        };
    }

    pub fn unawaited(&mut self, verb: &str, reply: Result<Value>) {
        self.answered(verb, &reply, &envelope(&reply).to_string());
        self.missed = self.missed.take().or(reply.err());
    }

    pub fn briefed(&self) -> Option<String> {
        self.briefed.clone()
    }

    /// A script that returns nothing, and logs nothing, is answered with its verbs' replies.
    pub fn report(self, outcome: Result<Option<String>>) -> Report {
        let (text, failed) = match outcome.and_then(|value| self.missed.map_or(Ok(value), Err)) {
            Ok(Some(value)) => return Report { text: self.log + &value, failed: false, trouble: self.trouble },
            Ok(None) if self.log.is_empty() && self.replies.is_empty() => (NOTHING.to_owned(), false),
            Ok(None) => (if self.log.is_empty() { self.replies } else { self.log }, false),
            Err(error) if self.succeeded.is_empty() => (format!("{error}\n{}", self.log), true),
            Err(error) => (
                format!("{error}\nThese calls did succeed: {}.\n{}", text::some_of(self.succeeded, 12), self.log),
                true,
            ),
        };
        Report { text: text.trim_end().to_owned(), failed, trouble: self.trouble }
    }
}
