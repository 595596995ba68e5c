//! One sync of one repository: probe the ref, fetch if it moved, unpack, and switch.
//!
//! It runs the `git` program, so the user's credentials and proxies apply.

use std::{
    ffi::OsStr,
    fs,
    time::{Duration, Instant},
};

use gm_config::{
    settings::SyncSettings,
    source::{Mirror, Source},
};
use gm_messages::{Code, Error, Result, cancel::Cancel, text};
use gm_process::{Exit, Job};
use gm_storage::lock::Lock;

/// How long a copy outlives its replacement, for readers that are still in it.
const GRACE: Duration = Duration::from_secs(600);
const LONGEST_PROBE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    Background,
    /// Someone waits for a walk to start.
    Brief,
    /// Due or not.
    Forced,
}

pub struct Sync<'a> {
    source: &'a Source,
    settings: &'a SyncSettings,
    predicates: &'a [String],
    urgency: Urgency,
    deadline: Instant,
    cancel: &'a Cancel,
}

fn failed(cause: impl Into<String>) -> Error {
    Error::new(Code::ConfigUnreachable, cause, "")
}

impl<'a> Sync<'a> {
    pub fn new(
        source: &'a Source,
        settings: &'a SyncSettings,
        predicates: &'a [String],
        urgency: Urgency,
        cancel: &'a Cancel,
    ) -> Self {
        // Stopping git takes a little of the two seconds that a brief sync has.
        let limit = Duration::from_millis(if urgency == Urgency::Brief { 1700 } else { 120_000 });
        Self { source, settings, predicates, urgency, deadline: Instant::now() + limit, cancel }
    }

    /// Returns the time until the next is due.
    pub fn run(&self) -> Result<Duration> {
        let is_wanted = || self.urgency == Urgency::Forced || self.until_due().is_zero();
        // A caller who needs a first copy waits for the process that is fetching it.
        let lacks_copy = self.urgency == Urgency::Brief && self.source.mirror().commit.is_none();
        if is_wanted() || lacks_copy {
            let patience = if self.urgency == Urgency::Background { Duration::ZERO } else { self.time_left() };
            match Lock::take(&self.source.cache().join("lock"), "the configuration repository", patience, self.cancel) {
                Ok(_only_sync) if is_wanted() => self.probe_and_record()?,
                Err(error) if error.code != Code::Busy || self.urgency == Urgency::Forced => return Err(error),
                _ => {}
            }
        }
        Ok(self.until_due())
    }

    /// A probe that lies in the future was made before the clock was set back, and does not count.
    fn until_due(&self) -> Duration {
        let since = self.source.mirror().probed_at.and_then(|then| gm_storage::now().checked_sub(then));
        Duration::from_millis(since.map_or(0, |since| self.settings.debounce_ms.saturating_sub(since)))
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn probe_and_record(&self) -> Result<()> {
        // Recorded first, so that the debounce holds even if this process is killed.
        let mut mirror = Mirror { probed_at: Some(gm_storage::now()), ..self.source.mirror() };
        self.source.record(&mirror)?;
        let served = mirror.commit.clone();
        let outcome = self.update(&mut mirror);
        self.cancel.check()?;
        mirror.unreachable = outcome.err().map(|error| error.message);
        self.source.record(&mirror)?;
        self.remove_old_copies([served, mirror.commit]);
        Ok(())
    }

    fn update(&self, mirror: &mut Mirror) -> Result<()> {
        let address = &self.source.address;
        let url = gix::url::parse(address.repo.as_str()).map_err(|_| failed("that is no address of a repository"))?;
        if url.host().is_some_and(gm_storage::project::is_offline_for) {
            return Err(failed("GM_OFFLINE is set"));
        }
        let (id, name) = self.probe()?;
        if mirror.fetched.as_ref() == Some(&id) {
            return Ok(());
        }
        let commit = self.fetch(&name, id.len())?;
        let fault = self.unpack(&commit)?.map(|fault| format!("{commit:.10}: {fault}"));
        // With no good copy to keep, the files of this one that can be used are better than none.
        let is_good =
            |commit: &String| gm_config::validate::unusable(&self.source.copy(commit), self.predicates).is_none();
        if fault.is_none() || !mirror.commit.as_ref().is_some_and(is_good) {
            mirror.commit = Some(commit).filter(|commit| self.source.copy(commit).is_dir());
        }
        (mirror.fetched, mirror.rejected) = (Some(id), fault);
        Ok(())
    }

    /// The id that the reference has now, and its full name. A commit id never moves, so nobody is asked.
    fn probe(&self) -> Result<(String, String)> {
        let wanted = self.source.address.reference.as_deref().unwrap_or("HEAD");
        if gix::ObjectId::from_hex(wanted.as_bytes()).is_ok() {
            return Ok((wanted.to_owned(), wanted.to_owned()));
        }
        let listed = self.git(["ls-remote", "--", &self.source.address.repo, wanted], LONGEST_PROBE)?;
        let id_of = |name: &str| listed.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix('\t'));
        let mut names = ["", "refs/heads/", "refs/tags/"].map(|start| format!("{start}{wanted}")).into_iter();
        let found = names.find_map(|name| Some((id_of(&name)?.to_owned(), name)));
        found.ok_or_else(|| failed(format!("it has no branch or tag `{wanted}`; a commit needs its full id")))
    }

    fn fetch(&self, name: &str, id_length: usize) -> Result<String> {
        // Starting afresh leaves no lock of a killed fetch behind, and no objects of a rewritten history.
        let clone = self.source.cache().join("clone");
        if self.settings.shallow || !clone.join("HEAD").exists() {
            fs::remove_dir_all(&clone).ok();
            let format = if id_length == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
            self.git(["init", "-q", "--bare", "--template=", format, "clone"], Duration::MAX)?;
        }
        let fetch = |depth: Option<&str>| {
            let start = ["--git-dir=clone", "fetch", "-q", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"];
            let end = ["--", &self.source.address.repo, &format!("+{name}:refs/served")];
            self.git(start.into_iter().chain(depth).chain(end), Duration::MAX)
        };
        match fetch(self.settings.shallow.then_some("--depth=1")) {
            // A plain web server cannot leave the history out.
            Err(error) if error.message.contains("shallow") => fetch(None),
            outcome => outcome,
        }
        .inspect_err(|_| _ = fs::remove_dir_all(&clone))?;
        Ok(self.git(["--git-dir=clone", "rev-parse", "refs/served^{commit}"], Duration::MAX)?.trim().to_owned())
    }

    /// Makes the commit's copy, whole or not at all, and says why it cannot be used if it cannot.
    fn unpack(&self, commit: &str) -> Result<Option<String>> {
        let (copy, path) = (self.source.copy(commit), &self.source.address.path);
        if !copy.is_dir() {
            let tree = format!("{commit}:{path}");
            let kind = self.git(["--git-dir=clone", "cat-file", "-t", &tree], Duration::MAX);
            if !kind.is_ok_and(|kind| kind.trim() == "tree") && !self.time_left().is_zero() {
                return Ok(Some(format!("it has no folder `{path}`")));
            }
            let unwritable = |cause| Error::io(format_args!("write {}", copy.display()), &cause);
            let copies = self.source.cache().join("copies");
            let draft = fs::create_dir_all(&copies).and_then(|()| tempfile::tempdir_in(&copies)).map_err(unwritable)?;
            fs::remove_file(self.source.cache().join("clone/index")).ok();
            // A symlink becomes a plain file, so that nothing in a copy leads out of it.
            let place = format!("--work-tree={}", draft.path().display());
            let options = ["-c", "core.symlinks=false", "-c", "core.autocrlf=false", "--git-dir=clone", &place];
            self.git(options.into_iter().chain(["read-tree", "--reset", "-u", &tree]), Duration::MAX)?;
            fs::rename(draft.path(), &copy).map_err(unwritable)?;
        }
        Ok(gm_config::validate::unusable(&copy, self.predicates).map(|fault| fault.to_string()))
    }

    fn remove_old_copies(&self, kept: [Option<String>; 2]) {
        for copy in self.source.cache().join("copies").read_dir().into_iter().flatten().flatten() {
            let age =
                copy.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|then| then.elapsed().ok());
            if age > Some(GRACE) && !kept.iter().flatten().any(|commit| copy.file_name() == commit.as_str()) {
                fs::remove_dir_all(copy.path()).ok();
            }
        }
    }

    fn git(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>, limit: Duration) -> Result<String> {
        let mut command = gm_process::command("git", &self.source.cache());
        // Other transports run a program that the address names.
        command.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh").env("GIT_LFS_SKIP_SMUDGE", "1").env("LC_ALL", "C");
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "credential.interactive=false"]).args(arguments);
        let finished = Job::new(command, limit.min(self.time_left())).run(self.cancel)?;
        match finished.exit {
            Exit::Code(0) => Ok(finished.stdout),
            Exit::TimedOut => Err(failed("it did not answer in time")),
            Exit::Code(_) => {
                let said = finished.stderr.replace(&self.source.address.repo, &self.source.name());
                let cause = said.lines().find_map(|line| line.strip_prefix("fatal: ")).unwrap_or(said.trim());
                Err(failed(text::clip(&gm_secrets::redact(cause), 160)))
            }
        }
    }
}
