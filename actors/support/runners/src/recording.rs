//! Setting a command up so that its runners report, and reading what they wrote.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
    time::SystemTime,
};

use gm_platform::files;

use crate::{
    Plan, RUNNERS, Results, console, junit,
    resolve::{Kind, Step},
    shim::{self, LAUNCHER},
};

/// Names the folder that takes the reports.
pub(crate) const RECORDING: &str = "GM_RECORDING";
/// Set below a runner, so that one which its tests start does not report.
pub(crate) const INSIDE: &str = "GM_RUNNER";
pub(crate) const PLAN: &str = "plan.json";
pub(crate) const SHIMS: &str = "gm/shims";

const HOOKS: [(&str, &str); 5] = [
    ("sitecustomize.py", include_str!("hooks/sitecustomize.py")),
    ("gm_report.rb", include_str!("hooks/gm_report.rb")),
    ("preload.cjs", include_str!("hooks/preload.cjs")),
    ("mocha.cjs", include_str!("hooks/mocha.cjs")),
    ("vitest.mjs", include_str!("hooks/vitest.mjs")),
];

pub struct Recording<'a> {
    dir: tempfile::TempDir,
    steps: &'a [Step],
    /// A git directory. The shims stay there, since a build may write down where it found a program.
    git_dir: &'a Path,
    started: SystemTime,
}

impl<'a> Recording<'a> {
    /// Its folder is made in `place`, which the command must be able to write to.
    pub fn new(steps: &'a [Step], plan: &Plan, place: &Path, git_dir: &'a Path) -> io::Result<Self> {
        let dir = tempfile::Builder::new().prefix("gm-run-").tempdir_in(place)?;
        files::make_private_dir(dir.path())?;
        fs::write(dir.path().join(PLAN), serde_json::to_vec(&Plan { keep_going: plan.goes_on(), ..plan.clone() })?)?;
        HOOKS.iter().try_for_each(|(name, source)| fs::write(dir.path().join(name), source))?;
        Ok(Self { dir, steps, git_dir, started: SystemTime::now() })
    }

    /// One that serves results from a cache would leave the reports of only some tests.
    fn is_wanted(&self) -> bool {
        let may_test = |step: &Step| matches!(step.kind, Kind::Tests(_) | Kind::Unknown);
        self.steps.iter().any(may_test) && !self.steps.iter().any(|step| matches!(step.kind, Kind::Orchestrator))
    }

    /// Makes the link to gm under this name, and returns its folder.
    fn shim(&self, name: &str) -> Option<PathBuf> {
        let (gm, dir) = (env::current_exe().ok().filter(|gm| gm.exists())?, self.git_dir.join(SHIMS).join(name));
        if fs::read_link(dir.join(name)).ok().as_ref() != Some(&gm) {
            let draft = dir.join(self.dir.path().file_name()?);
            files::make_private_dir(&dir).and_then(|()| files::symlink(&gm, &draft)).ok()?;
            fs::rename(draft, dir.join(name)).ok()?;
        }
        Some(dir)
    }

    /// The command to give the shell. No shim on `PATH` meets a runner that is named by its path, such as `./gradlew`.
    pub fn script(&self, command: &str) -> String {
        let mut script = command.to_owned();
        for step in self.steps.iter().rev().filter(|_| self.is_wanted()) {
            let (Kind::Tests(found), Some(at)) = (&step.kind, step.offset) else { continue };
            let is_by_path = found.program <= 1 && step.words[found.program].contains('/');
            if is_by_path && !shim::programs_of(found.runner).is_empty() && !step.words[0].ends_with("npx") {
                let launcher = self.shim(LAUNCHER).map(|dir| dir.join(LAUNCHER).to_string_lossy().into_owned());
                let quoted = launcher.and_then(|it| Some(format!("{} ", shlex::try_quote(&it).ok()?)));
                script.insert_str(at, &quoted.unwrap_or_default());
            }
        }
        script
    }

    pub fn attach(&self, command: &mut Command) {
        command.env_remove(INSIDE).env_remove(RECORDING);
        if !self.is_wanted() {
            return;
        }
        let is_open = self.steps.iter().any(|step| matches!(step.kind, Kind::Unknown));
        let runners: Vec<_> =
            if is_open { RUNNERS.iter().collect() } else { self.steps.iter().filter_map(Step::runner).collect() };
        let programs: BTreeSet<_> = runners.iter().flat_map(|runner| shim::programs_of(runner)).collect();
        let shims = programs.iter().filter(|it| shim::real_program(it).is_some()).filter_map(|it| self.shim(it));
        let (dir, runs) = (self.dir.path(), |extension| runners.iter().any(|it| it.exercises.contains(&extension)));
        let mut add = |name: &str, ours: OsString, gap: &str| {
            let set = command.get_envs().find(|(known, _)| *known == name).map(|(_, value)| value.map(OsString::from));
            let theirs = set.unwrap_or_else(|| env::var_os(name));
            let parts: Vec<_> = [ours].into_iter().chain(theirs).filter(|part| !part.is_empty()).collect();
            command.env(name, parts.join(gap.as_ref()));
        };
        add("PATH", env::join_paths(shims).unwrap_or_default(), files::PATH_GAP);
        if runs("py") {
            add("PYTHONPATH", dir.into(), files::PATH_GAP);
            let passed = ["testenv.pass_env", "tool.tox.env_run_base.pass_env"].map(|key| format!("{key}+=PYTHONPATH"));
            add("TOX_OVERRIDE", passed.join(";").into(), ";");
        }
        if runs("rb") {
            // `RUBYOPT` has no quoting.
            if !dir.to_string_lossy().contains(char::is_whitespace) {
                add("RUBYOPT", format!("-r{}", dir.join("gm_report.rb").display()).into(), " ");
            }
        }
        if let Some(launcher) = self.shim(LAUNCHER).filter(|_| runs("js")) {
            add("NODE_OPTIONS", format!("--require {}", serde_json::json!(dir.join("preload.cjs"))).into(), " ");
            command.env("GM_LAUNCHER", launcher.join(LAUNCHER));
        }
        command.env(RECORDING, dir);
    }

    /// `files` is where the command ran, as gm gets at it. `tidy` is applied to each id and path.
    pub fn results(&self, output: &str, files: &Path, tidy: &dyn Fn(&str) -> String) -> Results {
        let mut results = Results::default();
        let written = fs::read_dir(self.dir.path()).into_iter().flatten().flatten().map(|entry| entry.path());
        for file in written.filter(|file| file.extension().is_some_and(|it| it == "events")) {
            results.add(&String::from_utf8_lossy(&fs::read(file).unwrap_or_default()), tidy);
        }
        // These write their reports unasked, so they are read even where a script started them by path.
        let builds = self.steps.iter().filter_map(Step::runner).find(|it| ["maven", "gradle"].contains(&it.name));
        if let Some(runner) = builds.filter(|runner| !results.runners.contains(runner.name)) {
            junit::read_builds(files, self.started)
                .into_iter()
                .for_each(|it| results.add(&it.lines(runner.name), tidy));
        }
        // A script's own tests, or a runner that no shim met, show only on the console. That has the reported ones too.
        let is_silent = |step: &Step| match step.runner() {
            Some(runner) => !results.runners.contains(runner.name),
            None => matches!(step.kind, Kind::Unknown),
        };
        if results.counts.is_none() {
            return console::read(output);
        }
        if self.steps.iter().any(is_silent) {
            console::add_what_is_missing(&mut results, output);
        }
        results.names.lists().into_iter().for_each(|names| names.sort());
        results
    }
}
