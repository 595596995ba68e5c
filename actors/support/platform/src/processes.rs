//! Starting and ending processes.

use std::{
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Command, ExitStatus},
};

use rustix::process::{Pid, Signal, kill_process};

/// Kills each process that inherited the variable `name`. Only Linux shows them.
pub fn kill_marked(name: &str) {
    let mark = format!("{name}=");
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = process.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?)) else {
            continue;
        };
        let variables = std::fs::read(process.path().join("environ")).unwrap_or_default();
        if variables.split(|byte| *byte == 0).any(|variable| variable.starts_with(mark.as_bytes())) {
            kill_process(pid, Signal::KILL).ok();
        }
    }
}

/// A death by signal is 128 plus its number, as in a shell.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(128 + status.signal().unwrap_or(0))
}

/// Runs `command` in this process's place, and returns only if it cannot.
pub fn become_program(command: &mut Command) -> io::Error {
    command.exec()
}
