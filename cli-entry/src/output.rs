//! Printing a reply, for a person or for a program.

use std::{
    io::{IsTerminal, Write},
    process::ExitCode,
    sync::Arc,
};

use anstyle::{AnsiColor, Style};
use gm_messages::{Error, Result, error::envelope};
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
        Arc::new(move |doing| _ = shown.then(|| writeln!(anstream::stderr(), "{dim}{}{dim:#}", printable(doing))))
    }

    /// A reader that has gone away, such as `head`, is no error.
    pub fn say(self, text: &str) {
        if !self.json && !text.is_empty() {
            write(std::io::stdout(), text, None);
        }
    }

    pub fn finish(self, reply: Result<Reply>) -> ExitCode {
        let code = ExitCode::from(u8::from(reply.is_err()));
        match reply {
            Ok(reply) if !self.json || reply.value.is_null() => self.say(&reply.text),
            Err(error) if !self.json => write(std::io::stderr(), &error.to_string(), Some(AnsiColor::Red)),
            reply => {
                _ = std::io::stdout().write_all(format!("{}\n", envelope(&reply.map(|reply| reply.value))).as_bytes())
            }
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

/// Text from rows and logs must not be able to drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && !"\n\t\r".contains(letter), "\u{fffd}")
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
    for (number, line) in printable(text).lines().enumerate() {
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
