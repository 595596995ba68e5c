//! One start of a runner by a shim.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, Write},
    path::PathBuf,
    process::{Command, Stdio},
};

use crate::Plan;

pub struct Launch {
    pub(crate) program: PathBuf,
    /// The whole command.
    pub(crate) words: Vec<String>,
    /// Which word is the runner's program or script.
    pub(crate) script: usize,
    /// Which word is the first of the runner's own arguments.
    pub(crate) start: usize,
    pub(crate) variables: Vec<(&'static str, OsString)>,
    /// The recording's folder.
    pub(crate) dir: PathBuf,
    pub(crate) plan: Plan,
    pub(crate) exit_code: i32,
}

impl Launch {
    /// The runner's own arguments, up to a `--`.
    fn options(&self) -> &[String] {
        self.words[self.start..].split(|word| word == "--").next().unwrap_or_default()
    }

    pub(crate) fn count(&self, name: &str) -> usize {
        self.options().iter().filter(|word| word.split('=').next() == Some(name)).count()
    }

    pub(crate) fn has(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.count(name) > 0)
    }

    pub(crate) fn value_of(&self, name: &str) -> Option<String> {
        let at = self.options().iter().position(|word| word.split('=').next() == Some(name))?;
        self.options()[at].split_once('=').map(|(_, value)| value.to_owned()).or(self.options().get(at + 1).cloned())
    }

    /// Before the project's own arguments.
    pub(crate) fn prepend(&mut self, words: impl IntoIterator<Item = impl Into<String>>) {
        self.words.splice(self.start..self.start, words.into_iter().map(Into::into));
    }

    /// After the project's own options.
    pub(crate) fn append(&mut self, words: impl IntoIterator<Item = impl Into<String>>) {
        let end = self.start + self.options().len();
        self.words.splice(end..end, words.into_iter().map(Into::into));
    }

    /// Takes out options that have no value, or have it after `=`.
    pub(crate) fn remove(&mut self, names: &[&str]) {
        let arguments = self.words.split_off(self.start);
        self.words
            .extend(arguments.into_iter().filter(|word| !names.contains(&word.split('=').next().unwrap_or(word))));
    }

    /// Takes out options with the word that follows each.
    pub(crate) fn remove_with_value(&mut self, names: &[&str]) {
        while let Some(at) = self.options().iter().position(|word| names.contains(&word.as_str())) {
            self.words.drain(self.start + at..(self.start + at + 2).min(self.words.len()));
        }
        self.remove(names);
    }

    /// A file of this launch's own, in the recording's folder.
    pub(crate) fn file(&self, ending: &str) -> String {
        self.dir.join(format!("{}.{ending}", std::process::id())).to_string_lossy().into_owned()
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.words[1..]).envs(self.variables.iter().cloned());
        command
    }

    pub(crate) fn run(&mut self) -> io::Result<()> {
        self.exit_code = gm_platform::processes::exit_code(self.command().status()?);
        Ok(())
    }

    /// Gives each line of both output streams to `read`, and prints what that returns.
    pub(crate) fn run_reading(&mut self, mut read: impl FnMut(&str) -> String) -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        let mut child = self.command().stdout(writer.try_clone()?).stderr(Stdio::from(writer)).spawn()?;
        let (lines, arrived) = std::sync::mpsc::sync_channel(1024);
        std::thread::spawn(move || {
            BufReader::new(reader).split(b'\n').map_while(Result::ok).try_for_each(|it| lines.send(it))
        });
        // A server that a test left running may hold the pipe open for ever.
        let mut has_ended = false;
        loop {
            match arrived.recv_timeout(std::time::Duration::from_millis(200)) {
                Ok(line) => {
                    _ = io::stdout().write_all(read(&(String::from_utf8_lossy(&line).into_owned() + "\n")).as_bytes())
                }
                Err(std::sync::mpsc::RecvTimeoutError::Timeout) if !has_ended => {
                    has_ended = child.try_wait()?.is_some()
                }
                Err(_) => break,
            }
        }
        self.exit_code = gm_platform::processes::exit_code(child.wait()?);
        Ok(())
    }
}
