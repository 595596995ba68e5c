//! Printing a reply, for a person or for a program.

use std::{
    io::{IsTerminal, Write},
    process::ExitCode,
    sync::Arc,
};

use anstyle::{AnsiColor, Style};
use gm_messages::{Error, Result, error::envelope, text};
use gm_supervisor::Progress;
use serde_json::Value;

use crate::arguments::Refusal;

pub struct Reply {
    pub value: Value,
    pub text: String,
}

impl Reply {
    /// For a command whose stdout is its own.
    pub fn silent() -> Self {
        Self { value: Value::Null, text: String::new() }
    }
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn progress(self) -> Progress {
        let shown = !self.json && std::io::stderr().is_terminal();
        let dim = Style::new().dimmed();
        Arc::new(move |doing| _ = shown.then(|| writeln!(anstream::stderr(), "{dim}{doing}{dim:#}")))
    }

    /// A reader that has gone away, such as `head`, is no error.
    pub fn say(self, text: &str) {
        if !self.json && !text.is_empty() {
            write(std::io::stdout(), &text::shown(text), None);
        }
    }

    /// For the reply of a command, which unlike a verb's still has its credentials.
    pub fn finish(self, reply: Result<Reply>) -> ExitCode {
        let redacted = |mut reply: Reply| {
            gm_secrets::redact_json(&mut reply.value);
            Reply { text: gm_secrets::redact(&reply.text), ..reply }
        };
        self.finish_verb(reply.map(redacted).map_err(Error::redacted), false)
    }

    /// An exact reply is a file's text, which goes into a pipe as it is.
    pub fn finish_verb(self, reply: Result<Reply>, is_exact: bool) -> ExitCode {
        let code = ExitCode::from(u8::from(reply.is_err()));
        match reply {
            Ok(reply) if self.json && !reply.value.is_null() => print_json(&Ok(reply.value)),
            Err(error) if self.json => print_json(&Err(error)),
            Ok(reply) if self.json || reply.text.is_empty() => {}
            Ok(reply) if is_exact && !std::io::stdout().is_terminal() => write(std::io::stdout(), &reply.text, None),
            Ok(reply) => write(std::io::stdout(), &text::printable(&reply.text), None),
            Err(error) => write(std::io::stderr(), &text::printable(&error.to_string()), Some(AnsiColor::Red)),
        }
        code
    }

    pub fn refuse_arguments(self, refusal: Refusal) -> ExitCode {
        match refusal {
            Refusal::Reply(error) => self.finish(Err(error)),
            Refusal::Usage(error) => {
                if self.json && error.use_stderr() {
                    let message = error.to_string();
                    let first = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
                    self.finish(Err(Error::invalid(first, "`gm --help` shows the forms.")));
                } else {
                    error.print().ok();
                }
                ExitCode::from(error.exit_code() as u8)
            }
        }
    }
}

fn print_json(reply: &Result<Value>) {
    std::io::stdout().write_all(format!("{}\n", envelope(reply)).as_bytes()).ok();
}

fn write<S: anstream::stream::RawStream + anstream::stream::AsLockedWrite + IsTerminal>(
    stream: S,
    text: &str,
    first_word: Option<AnsiColor>,
) {
    let mut stream = stream;
    if !IsTerminal::is_terminal(&stream) {
        stream.write_all([text, if text.ends_with('\n') { "" } else { "\n" }].concat().as_bytes()).ok();
        return;
    }
    let mut coloured = String::new();
    for (number, line) in text.lines().enumerate() {
        let (word, rest) = line.split_at(line.find(' ').unwrap_or(line.len()));
        let colour = first_word.filter(|_| number == 0).or(colour_of(word));
        let style = colour.map_or(Style::new(), |colour| colour.on_default().bold());
        coloured += &format!("{style}{word}{style:#}{rest}\n");
    }
    anstream::AutoStream::auto(stream).write_all(coloured.as_bytes()).ok();
}

fn colour_of(word: &str) -> Option<AnsiColor> {
    match word.trim_end_matches(':') {
        "pass" | "completed" | "witnessed" | "COMPLETE" | "closed" => Some(AnsiColor::Green),
        "fail" | "timeout" | "could_not_start" | "no_summary" | "no_tests" | "unstable" | "gate_denied" => {
            Some(AnsiColor::Red)
        }
        "pending" | "needs_person" | "deferred" | "waived" | "advisory" | "note" => Some(AnsiColor::Yellow),
        "next" | "in_progress" | "$" => Some(AnsiColor::Cyan),
        _ => None,
    }
}
