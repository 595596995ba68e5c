//! The process that ends a child's family when gm cannot, as after SIGKILL.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};

/// Waits for gm's end of the pipe to close. It then asks the family to stop, which lets git remove its lock files,
/// and kills what remains. Members that left the process group are found, on Linux, by the variable they inherited.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
read -r _
marked() { grep -lszx "$1=1" /proc/[0-9]*/environ | cut -d/ -f3; }
kill -TERM 0 $(marked "$1")
sleep 0.2
kill -KILL $(marked "$1") 0
"#;

/// Leads the child's process group, so the group's id cannot be reused while gm may still signal it.
pub struct Reaper(Child);

impl Reaper {
    /// Starts a reaper, and makes `command` join its group.
    pub fn guard(command: &mut Command) -> io::Result<Self> {
        let mark = format!("GM_JOB_{}_{:08X}", std::process::id(), fastrand::u32(..));
        let reaper = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "gm-reaper", &mark])
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        command.process_group(reaper.id() as i32).env(mark, "1");
        Ok(Self(reaper))
    }

    /// After a normal exit. A daemon that detached itself on purpose, such as a build server, is left running.
    pub fn end_group(self) {
        kill_process_group(Pid::from_child(&self.0), Signal::KILL).ok();
    }

    /// After a timeout or a cancellation.
    pub fn end_everything(self) {}
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        self.0.wait().ok();
    }
}
