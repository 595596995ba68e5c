//! Timing, isolation of the peers, and the table of results.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use gm_testkit::Repo;

pub struct Bench {
    pub gm: PathBuf,
    pub peers: PathBuf,
    pub misses: usize,
}

impl Bench {
    pub fn new(gm: PathBuf, peers: PathBuf) -> Self {
        println!("| Measure | gm | Beside | Result | Target | |\n|---|---|---|---|---|---|");
        Self { gm, peers, misses: 0 }
    }

    /// Times are in milliseconds.
    pub fn faster(&mut self, measure: &str, ours: f64, peer: &str, theirs: f64, target: f64) {
        let ratio = theirs / ours;
        self.row(
            [
                measure,
                &format!("{ours:.2} ms"),
                &format!("{peer}, {theirs:.2} ms"),
                &format!("{ratio:.1}x"),
                &format!("{target}x"),
            ],
            ratio >= target,
        );
    }

    pub fn below(&mut self, measure: &str, ours: f64, unit: &str, limit: f64) {
        self.row([measure, &format!("{ours} {unit}"), "", "", &format!("at most {limit}")], ours <= limit);
    }

    /// Times are in milliseconds.
    pub fn within(&mut self, measure: &str, ours: f64, other: &str, usual: f64, limit: f64) {
        let cells = [
            format!("{ours:.2} ms"),
            format!("{other}, {usual:.2} ms"),
            format!("{:.1} times as long", ours / usual),
            format!("at most {limit}"),
        ];
        self.row([measure, &cells[0], &cells[1], &cells[2], &cells[3]], ours / usual <= limit);
    }

    pub fn above(&mut self, measure: &str, ours: f64, beside: &str, least: f64) {
        self.row([measure, &format!("{ours:.3}"), beside, "", &format!("at least {least}")], ours >= least);
    }

    fn row(&mut self, cells: [&str; 5], met: bool) {
        self.misses += usize::from(!met);
        println!("| {} | {} |", cells.join(" | "), if met { "met" } else { "MISSED" });
    }

    /// A clone of `source`, whose files git trusts: it does so only for those written in an earlier tick than its index.
    pub fn clone_of(&self, source: &Path) -> Repo {
        let repo = self.repo();
        let clone = repo.at(repo.beside("clone"));
        repo.with_env("SOURCE", source)
            .sh("git clone -q --shared \"$SOURCE\" ../clone; sleep 1; git -C ../clone status -s; sync");
        clone
    }

    pub fn repo(&self) -> Repo {
        let repo = Repo::empty(&self.gm);
        // One peer decodes its project's path as a URL.
        let plain = repo.at(repo.beside("project"));
        std::fs::rename(&repo.root, &plain.root).unwrap();
        plain.write("main.py", "def main():\n    return 1\n").commit();
        plain
    }
}

/// A command with a clean environment and a throw-away home, and every peer's telemetry and updates off.
pub fn isolated(repo: &Repo, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(&repo.root).stdin(Stdio::null()).stderr(Stdio::null());
    command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", repo.beside("home"));
    let on = [
        "DO_NOT_TRACK",
        "TASKMASTER_SKIP_AUTO_UPDATE",
        "CODEGRAPH_NO_UPDATE_CHECK",
        "CODEGRAPH_NO_DAEMON",
        "HF_HUB_OFFLINE",
        "HF_HUB_DISABLE_TELEMETRY",
    ];
    command.envs(on.map(|name| (name, "1"))).env("CODEGRAPH_TELEMETRY", "0").env("FASTMCP_CHECK_FOR_UPDATES", "off");
    command
}

/// Stdout of a command that must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    assert!(output.status.success(), "{output:?} from {:?}", command.get_program());
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn time<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let value = work();
    (started.elapsed().as_secs_f64() * 1e3, value)
}

pub fn median(times: impl IntoIterator<Item = f64>) -> f64 {
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The median of `repeats` runs, after one that warms up.
pub fn typical(repeats: usize, mut work: impl FnMut()) -> f64 {
    median((0..=repeats).map(|_| time(&mut work).0).skip(1))
}

/// The CPU time of a command, in milliseconds, and its stdout.
pub fn cpu_time(command: &Command) -> (f64, String) {
    let mut timed = Command::new("bash");
    timed
        .args(["-c", "TIMEFORMAT='%3U %3S'; time \"$@\" 2>/dev/null", "time"])
        .arg(command.get_program())
        .args(command.get_args());
    timed
        .env_clear()
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .current_dir(command.get_current_dir().unwrap());
    let output = timed.output().unwrap();
    let seconds: f64 =
        String::from_utf8_lossy(&output.stderr).split_whitespace().map(|part| part.parse::<f64>().unwrap()).sum();
    (seconds * 1e3, String::from_utf8_lossy(&output.stdout).into_owned())
}
