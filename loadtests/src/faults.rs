//! Faults of every kind, against one promise: nothing acknowledged is lost, no failing walk completes, no child stays.

mod subject;

use std::{fs, path::Path, time::Duration};

use clap::ValueEnum;
use fastrand::Rng;
use gm_testkit::eventually;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use self::subject::{STEPS, Subject};
use crate::bench::Bench;

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Panics,
    Kills,
    /// Needs user namespaces
    Disk,
    Cuts,
    /// Needs faketime
    Clock,
}

pub fn run(bench: &mut Bench, kinds: &[Kind], kills: usize, seed: u64) {
    for kind in if kinds.is_empty() { Kind::value_variants() } else { kinds } {
        let (mut subject, mut random) = (Subject::new(bench), Rng::with_seed(seed));
        let what = match kind {
            Kind::Panics => panic_each_actor(&mut subject),
            Kind::Kills => kill(&mut subject, kills, &mut random),
            Kind::Disk => fill_the_disk(&mut subject, kills / 40 + 2, &mut random),
            Kind::Cuts => cut_each_file(&mut subject, kills / 400 + 1, &mut random),
            Kind::Clock => jump_the_clock(&mut subject, kills / 40 + 3, &mut random),
        };
        let acknowledged = subject.acknowledged();
        bench.below(&format!("{what}, {acknowledged} acknowledged writes"), subject.finish() as f64, "violations", 0.0);
    }
}

fn panic_each_actor(subject: &mut Subject) -> String {
    let health = subject.repo.cli(&["health"]).ok();
    let actors = health["actors"].as_array().unwrap();
    for actor in actors.iter().map(|actor| actor["name"].as_str().unwrap()) {
        let mut server = subject.repo.with_env("GM_FAULT", format!("{actor}:3")).quiet_mcp();
        let has_restarted_twice = |server: &mut gm_testkit::Mcp| {
            let health = server.gm("health", json!({}));
            health["actors"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|it| it["name"] == actor && it["restarts"].as_u64() >= Some(2))
        };
        eventually(actor, || (0..STEPS).all(|_| subject.step(&mut server)) && has_restarted_twice(&mut server));
        drop(server);
        subject.examine();
    }
    format!("Panics in each of {} actors", actors.len())
}

fn kill(subject: &mut Subject, kills: usize, random: &mut Rng) -> String {
    for round in 0..kills {
        let mut server = subject.repo.quiet_mcp();
        // Most calls are short, so most kills come soon.
        let (pid, delay) = (Pid::from_child(&server.child), Duration::from_secs_f64(random.f64().powi(2) * 0.25));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(delay);
                kill_process(pid, Signal::KILL).unwrap();
            });
            while subject.step(&mut server) {}
        });
        if round % 50 == 49 {
            subject.examine();
        }
    }
    format!("`kill -9` at {kills} random moments")
}

/// The repository moves to a small disk in a mount namespace, which every command then enters.
fn fill_the_disk(subject: &mut Subject, rounds: usize, random: &mut Rng) -> String {
    let repo = subject.repo.clone();
    let mount = "cp -a . ../kept; mount -t tmpfs -o size=32m none \"$PWD\"; cp -a ../kept/. \"$PWD\"; touch ../mounted; read -r _";
    let mut holder = repo.command("unshare");
    let mut holder = holder.args(["-rm", "sh", "-ec", mount]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    eventually("the small disk", || repo.beside("mounted").exists());
    let enter =
        format!("nsenter -t {} -U -m --preserve-credentials --wd=/proc/{0}/root{}", holder.id(), repo.root.display());
    let inside = |script: &str| repo.with_env("SCRIPT", script).sh(&format!("{enter} sh -ec \"$SCRIPT\""));
    repo.write("../gm-inside", &format!("#!/bin/sh\nexec {enter} '{}' \"$@\"\n", repo.binary.display()))
        .sh("chmod +x ../gm-inside");
    subject.repo.binary = repo.beside("gm-inside");
    let mut lasting = subject.repo.quiet_mcp();
    for _ in 0..rounds {
        inside(&format!(
            "cat /dev/zero > .git/filler 2> /dev/null || truncate -s -{}K .git/filler",
            4 * random.usize(..12)
        ));
        let mut fresh = subject.repo.quiet_mcp();
        for _ in 0..STEPS {
            subject.step_expecting_an_answer(if random.bool() { &mut lasting } else { &mut fresh });
        }
        inside("rm .git/filler");
        subject.expect_to_work(&mut lasting);
    }
    drop(lasting);
    inside("cp -a . ../back");
    holder.stdin.take();
    holder.wait().unwrap();
    repo.sh("find . -mindepth 1 -delete; cp -a ../back/. .");
    subject.repo = repo;
    format!("A full disk, {rounds} times")
}

fn cut_each_file(subject: &mut Subject, cuts: usize, random: &mut Rng) -> String {
    let repo = subject.repo.clone();
    let mut server = repo.quiet_mcp();
    (0..2 * STEPS).for_each(|_| subject.step_expecting_an_answer(&mut server));
    drop(server);
    repo.cli(&["codeinsight_index"]).ok();
    let files = repo.sh(
        "cp -a . ../whole; cp -a ../home ../whole-home; find .git/gm .gm/prd .gm/unknowns .gm/memories ../home -type f -size +0",
    );
    let before = subject.clone();
    let mut count = 0;
    for (file, cut) in files.lines().flat_map(|file| (0..cuts).map(move |cut| (file, cut))) {
        *subject = Subject { violations: subject.violations, ..before.clone() };
        repo.sh("find . ../home -mindepth 1 -delete; cp -a ../whole/. .; cp -a ../whole-home/. ../home");
        let path = repo.root.join(file);
        let length = if cut == 1 { 0 } else { random.u64(..path.metadata().unwrap().len()) };
        // The user's own file is not gm's to mend, and a cut one must only be refused.
        let kept = fs::read(&path).unwrap();
        fs::File::options().write(true).open(&path).unwrap().set_len(length).unwrap();
        subject.context = format!("{file} cut to {length} bytes");
        let mut server = repo.quiet_mcp();
        (0..STEPS).for_each(|_| subject.step_expecting_an_answer(&mut server));
        if Path::new(file).ends_with("config.source.json") {
            fs::write(&path, kept).unwrap();
        }
        subject.mend();
        subject.expect_to_work(&mut server);
        drop(server);
        subject.examine();
        count += 1;
    }
    format!("{count} cuts in {} files", files.lines().count())
}

fn jump_the_clock(subject: &mut Subject, jumps: usize, random: &mut Rng) -> String {
    let (repo, offset) = (subject.repo.clone(), subject.repo.beside("offset"));
    let library = repo.sh("faketime -m -f +0 sh -c 'echo \"$LD_PRELOAD\"'");
    let settings = ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"];
    let faked = settings.iter().fold(repo.with_env("LD_PRELOAD", library), |repo, name| repo.with_env(name, "1"));
    fs::write(&offset, "+0").unwrap();
    let mut server = faked.with_env("FAKETIME_TIMESTAMP_FILE", &offset).quiet_mcp();
    for _ in 0..jumps {
        let seconds =
            random.choice([60, 3600, 86_400 * 30, 86_400 * 3650]).unwrap() * if random.bool() { 1 } else { -1 };
        repo.sh(&format!("echo {seconds:+} > ../next; mv ../next ../offset"));
        let seen = server.script("return String(Date.now() / 1000)").0.parse::<f64>().unwrap();
        let real = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        assert!((seen - real - f64::from(seconds)).abs() < 30.0, "the clock did not jump");
        (0..STEPS).for_each(|_| subject.step_expecting_an_answer(&mut server));
        subject.expect_to_work(&mut server);
    }
    format!("{jumps} jumps of the clock, of up to ten years each way")
}
