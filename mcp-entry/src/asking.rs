//! Putting the findings that need a person to that person, in the host's own prompt.

use std::collections::{HashMap, HashSet};

use gm_messages::{
    Result,
    person::{Question, Questions, Waive},
    text,
};
use gm_supervisor::{Caller, Supervisor};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::report::{Report, Trouble};

const LONGEST_PROMPT: usize = 6000;

/// Questions that are before a person, and the report that waits for the answer.
pub struct Asked {
    questions: Vec<Question>,
    caller: Caller,
    report: Report,
}

#[derive(Default)]
pub struct Asking {
    /// A person sees each finding once.
    shown: Mutex<HashSet<String>>,
    waiting: Mutex<HashMap<String, Asked>>,
}

impl Asking {
    /// The parameters of an elicitation, if the report ends on something new that only a person can settle.
    pub async fn prepare(&self, supervisor: &Supervisor, caller: &Caller, report: &Report) -> Option<(Value, Asked)> {
        let trouble = report.trouble?;
        let mut questions = supervisor.ask(Questions(None), caller).await.ok()?;
        // A test that failed before the walk is usually the task itself, until the agent says that it is stuck.
        if trouble == Trouble::Refused && questions.iter().any(|question| question.finding.lasting) {
            return None;
        }
        let (mut shown, mut message) = (
            self.shown.lock(),
            "The agent's work needs your decision. Accept only what you meant to change.\n\n".to_owned(),
        );
        questions.retain(|question| {
            let fits = message.len() < LONGEST_PROMPT && shown.insert(question.finding.id.clone());
            message.extend(fits.then(|| format!("{}: {}\n", question.gate, question.finding)));
            fits
        });
        let fields = json!({
            "accept": {"type": "boolean", "title": format!("Accept {}", text::count(questions.len(), "finding")), "default": false},
            "reason": {"type": "string", "title": "Why, for the report"},
        });
        let request = json!({"mode": "form", "message": text::shown(&message), "requestedSchema": {"type": "object", "properties": fields, "required": ["accept"]}});
        (!questions.is_empty()).then(|| (request, Asked { questions, caller: caller.clone(), report: report.clone() }))
    }

    /// Keeps the questions for a client that answers in its next request, and returns the state for it to quote.
    pub fn hold(&self, asked: Asked) -> String {
        let state = format!("{}{}", gm_storage::random_suffix(), gm_storage::random_suffix());
        self.waiting.lock().insert(state.clone(), asked);
        state
    }

    pub fn take(&self, state: &str) -> Option<Asked> {
        self.waiting.lock().remove(state)
    }
}

impl Asked {
    pub async fn conclude(self, supervisor: &Supervisor, answer: &Value) -> Result<Report> {
        let findings = text::count(self.questions.len(), "finding");
        if answer["action"] != "accept" || answer["content"]["accept"] != true {
            return Ok(Report {
                text: format!("The user was asked, and did not accept {findings}.\n{}", self.report.text),
                ..self.report
            });
        }
        let reason = answer["content"]["reason"]
            .as_str()
            .filter(|reason| !reason.trim().is_empty())
            .unwrap_or("none given")
            .to_owned();
        supervisor.ask(Waive { questions: self.questions, reason, through: "host prompt" }, &self.caller).await?;
        let text = format!(
            "The user was asked, and accepted {findings}. The walk is open and not complete yet: call gm.transition again."
        );
        Ok(Report { text, failed: false, trouble: None })
    }
}
