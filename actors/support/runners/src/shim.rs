//! gm as it runs under another program's name. It finds the real program, and runs it so that it reports.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    RUNNERS, Runner, Source,
    launch::Launch,
    recording::{INSIDE, PLAN, RECORDING, SHIMS},
};

/// Under this name, the first argument is the program.
pub(crate) const LAUNCHER: &str = "gm-runner";

pub(crate) fn programs_of(runner: &Runner) -> &'static [&'static str] {
    if let Source::Shim(programs, _) = runner.source { programs } else { &[] }
}

fn path_without_shims() -> OsString {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_shim = |dir: &PathBuf| dir.parent().is_some_and(|above| above.ends_with(SHIMS));
    env::join_paths(env::split_paths(&path).filter(|dir| !is_shim(dir))).unwrap_or(path)
}

pub(crate) fn real_program(name: &str) -> Option<PathBuf> {
    which::which_in(name, Some(path_without_shims()), env::current_dir().unwrap_or_default()).ok()
}

/// The exit code, if this process was started as a shim.
pub fn run() -> Option<u8> {
    let mut arguments: Vec<_> = env::args_os().collect();
    let name = Path::new(arguments.first()?).file_name()?.to_str()?.to_owned();
    if name == LAUNCHER {
        arguments.remove(0);
    } else {
        RUNNERS.iter().any(|runner| programs_of(runner).contains(&name.as_str())).then_some(())?;
        arguments[0] = name.clone().into();
    }
    let wanted = arguments.first()?.to_string_lossy().into_owned();
    let Some(program) = real_program(&wanted) else {
        eprintln!("{wanted}: not found");
        return Some(127);
    };
    let outcome = record(&program, &arguments).unwrap_or_else(|| {
        let mut command = Command::new(&program);
        command.args(&arguments[1..]);
        // Node may go on to start a runner. Cargo would rebuild whatever depends on `PATH`.
        if name == LAUNCHER {
            command.env(INSIDE, "1");
        } else if name != "node" && name != "bun" {
            command.env("PATH", path_without_shims());
        }
        Err(gm_platform::processes::become_program(&mut command))
    });
    Some(outcome.unwrap_or_else(|cause| {
        eprintln!("{wanted}: {cause}");
        126
    }) as u8)
}

/// `None` if this is not a run of tests that gm wants to hear of.
fn record(program: &Path, arguments: &[OsString]) -> Option<std::io::Result<i32>> {
    let dir = PathBuf::from(env::var_os(RECORDING).filter(|_| env::var_os(INSIDE).is_none())?);
    let words = arguments.iter().map(|word| word.to_str().map(str::to_owned)).collect::<Option<Vec<_>>>()?;
    let found = Runner::find(&words)?;
    let Source::Shim(_, run) = found.runner.source else { return None };
    let mut launch = Launch {
        program: program.to_owned(),
        words,
        script: found.program,
        start: found.arguments,
        variables: vec![("PATH", path_without_shims()), (INSIDE, found.runner.name.into())],
        plan: serde_json::from_slice(&fs::read(dir.join(PLAN)).ok()?).ok()?,
        dir,
        exit_code: 0,
    };
    Some(run(&mut launch).map(|report| {
        let Some(report) = report else { return launch.exit_code };
        let is_written = fs::write(launch.file("events"), report.lines(found.runner.name)).is_ok();
        let is_explained = !report.is_cut_short && (report.has_failures() || launch.plan.only.is_some());
        if is_written && is_explained && launch.plan.goes_on() { 0 } else { launch.exit_code }
    }))
}
