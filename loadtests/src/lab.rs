//! Whether a lab gives the worktree's results on a real project, and how soon it is ready.

use std::{path::Path, process::Command, sync::Arc, time::Instant};

use gm_lab::{Lab, Method};
use gm_messages::{cancel::Cancel, tree::Freshness};
use gm_worktree::{Git, Scanner};

use crate::bench::Bench;

const ROUNDS: usize = 5;

fn median_ms(mut round: impl FnMut() -> std::time::Duration) -> f64 {
    let mut times: Vec<_> = (0..ROUNDS).map(|_| round().as_secs_f64() * 1e3).collect();
    times.sort_by(f64::total_cmp);
    times[ROUNDS / 2]
}

fn lines(command: &mut Command) -> Vec<String> {
    let output = command.output().expect("a shell");
    let mut lines: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

/// `results` is a command that prints one line for each test, with its outcome and no time.
pub fn run(bench: &mut Bench, repository: &Path, results: &str) {
    let (project, cancel) = (gm_worktree::locate(repository).expect("a repository"), Cancel::default());
    let shell = || {
        let mut command = Command::new("sh");
        command.args(["-c", results]).current_dir(&project.root).env("PWD", &project.root);
        command
    };
    let expected = lines(&mut shell());
    assert!(!expected.is_empty(), "the command printed no results");
    let mut scanner = Scanner::new(Arc::new(Git::new(&project.root)), None, false);
    let picture = scanner.picture(Freshness::Scanned).expect("a readable worktree");
    let copying = median_ms(|| {
        let (target, started) = (tempfile::tempdir().expect("a temporary folder"), Instant::now());
        assert!(Command::new("cp").arg("-r").arg(&project.root).arg(target.path()).status().expect("cp").success());
        started.elapsed()
    });
    for method in [Method::Overlay, Method::Copy] {
        let open = || Lab::open(&project, &picture, method, &cancel).expect("a lab");
        let Some(lab) = open() else { continue };
        let mut command = shell();
        lab.lay(&picture, None).and_then(|()| lab.adopt(&mut command)).expect("a lab");
        let found: Vec<_> = lines(&mut command).iter().map(|line| lab.with_real_paths(line)).collect();
        drop(lab);
        let differing =
            expected.iter().filter(|it| !found.contains(it)).count().max(found.len().abs_diff(expected.len()));
        bench.below(
            &format!("{method:?}: results unlike the worktree's, of {}", expected.len()),
            differing as f64,
            "tests",
            0.0,
        );
        let ready = median_ms(|| {
            let (started, lab) = (Instant::now(), open().expect("the same method"));
            lab.lay(&picture, None).expect("a lab");
            started.elapsed()
        });
        bench.faster(&format!("{method:?}: a reused lab is ready"), ready, "cp -r", copying, 5.0);
    }
}
