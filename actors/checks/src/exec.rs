//! `bash`, `python` and `exec_js`: an agent's own code, each run leaving a receipt.

use std::{io::Write, ops::RangeInclusive, path::Path, process::Command, time::Duration};

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Millis, Result,
    check::{CheckStatus, HookCode, Receipt, RunHook},
    exec::{Bash, ExecJs, Executed, Python, Script},
    text,
};
use gm_process::{Exit, Job};

use crate::{ChecksActor, detect, receipts, toolchain};

const DEFAULT_LIMIT: Millis = 300_000;
const LIMITS: RangeInclusive<Millis> = 100..=900_000;
const LONGEST_STREAM: usize = 16_000;

const NODE_HOST: &str = include_str!("node_host.cjs");

impl Handle<Bash> for ChecksActor {
    fn handle(&self, Bash(script): Bash, call: &Call) -> Result<Executed> {
        self.execute("bash", &["bash"], script, call, |command, source, _| _ = command.arg(source))
    }
}

impl Handle<Python> for ChecksActor {
    fn handle(&self, Python(script): Python, call: &Call) -> Result<Executed> {
        let python = detect::python_command(&self.project.root, "");
        // Through -c the project's modules can be imported, as they cannot from a file elsewhere.
        let host = "import sys; exec(compile(open(sys.argv.pop(), 'rb').read(), '<script>', 'exec'))";
        self.execute("python", &python.split(' ').collect::<Vec<_>>(), script, call, |command, source, _| {
            command.args(["-c", host]).arg(source).env("PYTHONDONTWRITEBYTECODE", "1").env("PYTHONUNBUFFERED", "1");
        })
    }
}

impl Handle<ExecJs> for ChecksActor {
    fn handle(&self, ExecJs(script): ExecJs, call: &Call) -> Result<Executed> {
        self.execute("exec_js", &["node"], script, call, |command, source, result| {
            command.args(["-e", NODE_HOST]).arg(source).arg(result);
        })
    }
}

impl Handle<RunHook> for ChecksActor {
    fn handle(&self, hook: RunHook, call: &Call) -> Result<Executed> {
        let script = |code| Script { code, timeout_ms: Some(hook.timeout_ms) };
        // The caller's environment must not be able to slip code in before the hook's.
        let prepare = |command: &mut Command| {
            command.env("GM_BASE", hook.base.map(|base| base.to_string()).unwrap_or_default());
            gm_config::rules::RUNNER_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        };
        match hook.code {
            HookCode::JavaScript(code) => {
                let code = code.strip_prefix("#!").map_or(code.clone(), |rest| format!("//{rest}"));
                self.execute("the hook", &["node"], script(code), call, |command, source, result| {
                    prepare(command.args(["-e", NODE_HOST]).arg(source).arg(result));
                })
            }
            HookCode::Shell(code) => self
                .execute("the command", &["sh"], script(code), call, |command, source, _| prepare(command.arg(source))),
        }
    }
}

impl ChecksActor {
    fn execute(
        &self,
        verb: &str,
        program: &[&str],
        script: Script,
        call: &Call,
        arguments: impl FnOnce(&mut Command, &Path, &Path),
    ) -> Result<Executed> {
        let (code, limit_ms) = time_limit(&script)?;
        let scratch = || {
            let (mut source, result) = (tempfile::NamedTempFile::new()?, tempfile::NamedTempFile::new()?);
            source.write_all(code.as_bytes()).map(|()| (source, result))
        };
        let (source, result) = scratch().map_err(|cause| Error::io("write the script to a temporary file", &cause))?;
        let root = &self.project.root;
        let mut command =
            gm_process::command(if program[0].contains('/') { root.join(program[0]) } else { program[0].into() }, root);
        arguments(command.args(&program[1..]), source.path(), result.path());
        let finished = Job::new(command, Duration::from_millis(limit_ms)).run(&call.cancel)?;
        gm_secrets::learn_below(root, 2);
        let receipt = Receipt {
            id: receipts::new_id(),
            seq: 0,
            at: gm_storage::now(),
            name: verb.to_owned(),
            command: text::clip(code, 2000),
            dir: ".".to_owned(),
            inputs: None,
            toolchain: toolchain::of(program[0], root),
            status: match finished.exit {
                Exit::Code(0) => CheckStatus::Pass,
                Exit::Code(_) => CheckStatus::Fail,
                Exit::TimedOut => CheckStatus::Timeout,
            },
            exit_code: finished.exit.code(),
            duration_ms: finished.duration.as_millis() as u64,
            tests: None,
            flaky: Vec::new(),
            excerpt: String::new(),
            why: None,
            runners: Vec::new(),
            uses: Vec::new(),
            surroundings: None,
            packages: None,
            unmeasured: None,
        };
        let output = [finished.stdout.as_str(), &finished.stderr].concat();
        let executed = Executed {
            exit_code: receipt.exit_code,
            stdout: both_ends(&finished.stdout),
            stderr: both_ends(&finished.stderr),
            result: serde_json::from_reader(std::io::BufReader::new(result)).ok(),
            timed_out: finished.exit == Exit::TimedOut,
            limit_ms,
            truncated: finished.stdout.len().max(finished.stderr.len()) > LONGEST_STREAM,
            receipt: receipts::keep(&self.project, call, receipt, &output, None, None)?.id,
        };
        let error = match finished.exit {
            Exit::Code(0) => return Ok(executed),
            Exit::Code(code) => Error::new(
                Code::ExecFailed,
                format!("{verb} exited with {code}"),
                "Its output says why; fix that and run it again.",
            ),
            Exit::TimedOut => Error::new(
                Code::ExecTimeout,
                format!("{verb} was stopped after {limit_ms} ms, with all it started"),
                "Make the script end, or give it longer with a first line `timeoutMs=N` (900000 at most).",
            ),
        };
        Err(error.with_reply(executed))
    }
}

/// Takes the `timeoutMs=` line off the script.
fn time_limit(script: &Script) -> Result<(&str, Millis)> {
    let (first, rest) = script.code.trim_start().split_once('\n').unwrap_or((&script.code, ""));
    let (code, limit) = match first.strip_prefix("timeoutMs=").or(first.strip_prefix("timeout_ms=")) {
        None => (script.code.as_str(), script.timeout_ms),
        Some(number) => {
            let bad = |_| {
                Error::invalid(
                    format!("`{}` gives no number", text::clip(first, 60)),
                    "Put `timeoutMs=60000` on a line of its own.",
                )
            };
            (rest, Some(number.trim().parse().map_err(bad)?))
        }
    };
    if code.trim().is_empty() {
        return Err(Error::invalid("the script is empty", "Put the source in `code`."));
    }
    Ok((code, limit.unwrap_or(DEFAULT_LIMIT).clamp(*LIMITS.start(), *LIMITS.end())))
}

fn both_ends(stream: &str) -> String {
    let stream = gm_secrets::redact(stream);
    if stream.len() <= LONGEST_STREAM {
        return stream;
    }
    let (start, end) =
        (stream.floor_char_boundary(LONGEST_STREAM / 2), stream.floor_char_boundary(stream.len() - LONGEST_STREAM / 2));
    format!("{}\n[{} bytes left out]\n{}", &stream[..start], end - start, &stream[end..])
}
