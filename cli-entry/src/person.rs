//! `gm waive`, `gm trust` and `gm abort`, which are for a person at a terminal. Agents can have terminals too, so each also
//! refuses wherever a host has left its mark.

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
};

use gm_messages::{
    Code, Error, Result,
    config::{ConfigSyncNow, Tier},
    person::{Discard, Questions, Waive},
    text,
};
use gm_supervisor::{Caller, Supervisor};
use serde_json::json;

use crate::output::Reply;

const HOST_MARKS: [&str; 12] = [
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_SANDBOX",
    "CODEX_THREAD_ID",
    "CODEX_CI",
    "CODEX_MANAGED_BY",
    "GEMINI_CLI",
    "CURSOR_AGENT",
    "COPILOT_AGENT",
    "OPENCODE",
    "GM_JOB_",
];

struct Terminal(File);

impl Terminal {
    fn open(command: &str) -> Result<Self> {
        let refused = |why: String| {
            let hint = format!(
                "An agent calls `walk-block {{reason}}` instead, and asks the user to run `gm {command}` in a terminal of their own."
            );
            Error::new(Code::NeedsPerson, format!("only a person can run `gm {command}`, and {why}"), hint)
        };
        let is_mark = |name: &String| {
            HOST_MARKS
                .iter()
                .any(|mark| name == mark || (name.starts_with(mark) && !["GEMINI_CLI", "OPENCODE"].contains(mark)))
        };
        if let Some(mark) = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).find(is_mark) {
            return Err(refused(format!("{mark} shows that an agent started this")));
        }
        File::options()
            .read(true)
            .write(true)
            .open("/dev/tty")
            .map(Self)
            .map_err(|_| refused("there is no terminal".to_owned()))
    }

    fn ask(&mut self, question: &str) -> Result<String> {
        let mut answer = String::new();
        let asked =
            write!(self.0, "{}", text::shown(question)).and_then(|()| BufReader::new(&self.0).read_line(&mut answer));
        asked.map(|_| answer.trim().to_lowercase()).map_err(|cause| Error::io("use the terminal", &cause))
    }
}

fn declined() -> Error {
    Error::new(Code::Cancelled, "nothing was changed", "Run it again and answer `yes` if you do mean it.")
}

pub async fn waive(supervisor: &Supervisor, caller: &Caller, gate: Option<String>, reason: String) -> Result<Reply> {
    let mut terminal = Terminal::open("waive")?;
    let mut questions = supervisor.ask(Questions(gate), caller).await?;
    if questions.is_empty() {
        return Err(Error::new(
            Code::NotFound,
            "no finding needs a person",
            "`gm gates` shows what blocks the walk; name a gate to overrule its failures too.",
        ));
    }
    let listed: String = (1..)
        .zip(&questions)
        .map(|(number, question)| format!("{number}. {}: {}\n", question.gate, question.finding))
        .collect();
    let answer = terminal.ask(&format!("{listed}Accept these? Answer yes, no, or the numbers of some: "))?;
    let chosen: Vec<usize> = answer
        .split([' ', ','])
        .filter(|word| !word.is_empty())
        .map(str::parse)
        .collect::<Result<_, _>>()
        .unwrap_or_default();
    let mut numbers = 1..;
    questions
        .retain(|_| numbers.next().is_some_and(|number| chosen.contains(&number)) || answer == "yes" || answer == "y");
    let ids: Vec<_> = questions.iter().map(|question| question.finding.id.clone()).collect();
    if ids.is_empty() {
        return Err(declined());
    }
    supervisor.ask(Waive { questions, reason, through: "terminal" }, caller).await?;
    Ok(Reply {
        text: format!("Accepted {}. The agent can now ask for COMPLETE again.", text::count(ids.len(), "finding")),
        value: json!({ "waived": ids }),
    })
}

pub async fn trust(supervisor: &Supervisor, caller: &Caller, revoke: bool) -> Result<Reply> {
    let mut terminal = Terminal::open("trust")?;
    let project = supervisor.project(caller)?;
    let tiers = gm_config::Tiers::of(&project);
    let Some(source) = tiers.sources.iter().find(|source| source.tier == Tier::ProjectSource) else {
        let hint = "A project names one in .gm/config.source.json. The one in your own home needs no trust.";
        let none = || Error::new(Code::NotFound, "this project names no configuration repository", hint);
        return Err(tiers.passed_over().into_iter().next().map_or_else(none, Error::from));
    };
    let (name, address) = (source.name(), &source.address);
    let reply = |text: String| Ok(Reply { text, value: json!(source.status()) });
    if revoke {
        source.is_trusted().then(|| source.distrust()).transpose()?;
        return reply(format!("{name} is not trusted now. Open walks keep the rules that they started with."));
    }
    let question = format!(
        "This project takes its configuration from {name} (reference {}, folder /{}).\nWhoever can push there can then instruct \
         your agents, and run code as you through hooks and checks. Trust it? Answer yes or no: ",
        address.reference.as_deref().unwrap_or("HEAD"),
        address.path
    );
    if !["yes", "y"].contains(&terminal.ask(&question)?.as_str()) {
        return Err(declined());
    }
    source.trust()?;
    reply(match supervisor.ask(ConfigSyncNow {}, caller).await {
        Ok(_) => format!("{name} is trusted, and fetched."),
        Err(error) => format!("{name} is trusted. {}", error.message),
    })
}

pub async fn abort(supervisor: &Supervisor, caller: &Caller) -> Result<Reply> {
    let mut terminal = Terminal::open("abort")?;
    let status = supervisor.ask(gm_messages::walk::PhaseStatus::default(), caller).await?;
    let about = status.task.map_or(status.notices.join(" "), |task| format!("The walk: {}", text::clip(&task, 300)));
    let question = format!(
        "{about}\nEnding it keeps every file, and the next walk takes its changes as yours. End it? Answer yes or no: "
    );
    if !["yes", "y"].contains(&terminal.ask(&question)?.as_str()) {
        return Err(declined());
    }
    let task = supervisor.ask(Discard, caller).await?;
    Ok(Reply {
        text: "The walk is ended. Its open rows are in the backlog.".to_owned(),
        value: json!({ "aborted": task }),
    })
}
