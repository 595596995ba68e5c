//! Runs a child in a process group of its own, with a time limit and bounded output. Nothing it starts outlives
//! the call, or gm.

mod capture;
mod priority;
mod reaper;
pub mod tuning;

use std::{
    io::{self, Write},
    process::{Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use gm_messages::{Error, Result, cancel::Cancel};

pub use crate::priority::{at_low_priority, thread_time};
use crate::{capture::Capture, reaper::Reaper};

const KEPT_AT_EACH_END: usize = 8 << 20;

pub struct Job {
    pub command: Command,
    pub timeout: Duration,
    /// The child never sees gm's own stdin, which may carry MCP.
    pub stdin: Option<Vec<u8>>,
    /// Sends stderr into stdout, in the order they were written.
    pub merge_streams: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// A death by signal is 128 plus its number, as in a shell.
    Code(i32),
    TimedOut,
}

impl Exit {
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            Self::TimedOut => None,
        }
    }
}

pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
    /// The middle of `stdout` was left out.
    pub is_cut: bool,
    pub duration: Duration,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit == Exit::Code(0)
    }
}

/// Variables that point git at another repository; a git hook that calls gm sets them.
const GIT_LOCATION: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

pub fn command(program: impl AsRef<std::ffi::OsStr>, dir: &std::path::Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(dir).env("PWD", dir).env("GIT_TERMINAL_PROMPT", "0");
    for name in GIT_LOCATION {
        command.env_remove(name);
    }
    command
}

pub fn shell(script: &str, dir: &std::path::Path) -> Command {
    let mut command = command("/bin/sh", dir);
    command.arg("-c").arg(script);
    command
}

impl Job {
    pub fn new(command: Command, timeout: Duration) -> Self {
        Self { command, timeout, stdin: None, merge_streams: false }
    }

    /// A program that cannot be started ends as it would in a shell: 127 or 126, with the cause in its output.
    pub fn run(self, cancel: &Cancel) -> Result<Finished> {
        let (finished, stdout) = self.run_keeping(KEPT_AT_EACH_END, cancel)?;
        Ok(Finished { stdout: String::from_utf8_lossy(&stdout).into_owned(), ..finished })
    }

    /// As [`Self::run`], with stdout apart: whole, and as bytes.
    pub fn run_for_data(self, cancel: &Cancel) -> Result<(Finished, Vec<u8>)> {
        self.run_keeping(usize::MAX, cancel)
    }

    fn run_keeping(self, at_each_end: usize, cancel: &Cancel) -> Result<(Finished, Vec<u8>)> {
        cancel.check()?;
        let finished = self.supervise(at_each_end, cancel).map_err(|cause| Error::io("start a process", &cause))?;
        cancel.check()?;
        Ok(finished)
    }

    fn supervise(self, at_each_end: usize, cancel: &Cancel) -> io::Result<(Finished, Vec<u8>)> {
        let Self { mut command, timeout, stdin, merge_streams } = self;
        let started = Instant::now();
        let reaper = Reaper::guard(&mut command)?;
        let (stdout, stdout_pipe) = Capture::start(at_each_end)?;
        let (stderr, stderr_pipe) = Capture::start(KEPT_AT_EACH_END)?;
        let mut complaints = if merge_streams { stdout_pipe.try_clone()? } else { stderr_pipe.try_clone()? };
        drop(stderr_pipe);
        command.stdin(if stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(stdout_pipe).stderr(complaints.try_clone()?);
        let exit = match command.spawn() {
            Ok(mut child) => {
                if let Some((mut pipe, bytes)) = child.stdin.take().zip(stdin) {
                    std::thread::spawn(move || pipe.write_all(&bytes));
                }
                let (sender, receiver) = mpsc::channel();
                let on_cancel = sender.clone();
                cancel.on_cancel(move || _ = on_cancel.send(None));
                std::thread::spawn(move || sender.send(child.wait().ok()));
                match receiver.recv_timeout(timeout) {
                    Ok(Some(status)) => Exit::Code(gm_platform::processes::exit_code(status)),
                    _ => Exit::TimedOut,
                }
            }
            Err(cause) => {
                writeln!(complaints, "cannot start {}: {cause}", command.get_program().display())?;
                Exit::Code(if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
            }
        };
        let duration = started.elapsed();
        drop((command, complaints));
        if exit == Exit::TimedOut {
            reaper.end_everything()
        } else {
            reaper.end_group()
        }
        let stderr = String::from_utf8_lossy(&stderr.finish().0).into_owned();
        let (stdout, is_cut) = stdout.finish();
        Ok((Finished { exit, stdout: String::new(), stderr, is_cut, duration }, stdout))
    }
}
