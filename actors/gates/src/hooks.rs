//! Gates whose condition is the project's own code: a JavaScript hook, or a command.

use gm_actor::Call;
use gm_messages::{
    Code, Result,
    check::{HookCode, RunHook},
    gate::{Effort, Finding, GateStatus},
    graph::GateDef,
    rules::Pinned,
    text,
};

pub const REMEDY: &str = "Change the work so that it passes. If the gate itself is broken, call `walk-block {reason}`.";
const OUTPUT_SHOWN: usize = 1500;

/// Anything but a plain pass refuses.
pub fn run(def: &GateDef, pinned: &Pinned, effort: Effort, call: &Call) -> Result<Vec<Finding>> {
    let hook = def.runs_hook().then(|| {
        let name = def.hook.as_deref().unwrap_or_default();
        (format!("the hook `{name}`"), pinned.rules.hooks.get(name).cloned().map(HookCode::JavaScript))
    });
    let command = def.run.iter().map(|run| (format!("`{}`", text::clip(run, 80)), Some(HookCode::Shell(run.clone()))));
    let mut findings = Vec::new();
    for (name, code) in hook.into_iter().chain(command) {
        let finding = match code {
            None => Some(Finding::needs_person(format!("{name} was missing when the walk began"))),
            Some(_) if effort == Effort::DryRun => {
                Some(Finding::new(GateStatus::Pending, format!("{name} has not run; the move runs it")))
            }
            Some(code) => attempt(&name, code, def, pinned, call),
        };
        findings.extend(finding.map(|finding| finding.about([name])));
    }
    call.cancel.check().map(|()| findings)
}

fn attempt(name: &str, code: HookCode, def: &GateDef, pinned: &Pinned, call: &Call) -> Option<Finding> {
    let timeout_ms = def.timeout_ms.unwrap_or(pinned.rules.graph.policy.hook_timeout_ms);
    let must_return_true = matches!(code, HookCode::JavaScript(_));
    (call.progress)(&format!("running {name}"));
    let (verdict, output) = match call.ask(RunHook { code, timeout_ms, base: pinned.origin.base }) {
        Ok(run) if !must_return_true || run.result == Some(true.into()) => return None,
        Ok(run) => {
            let returned = run.result.map_or("nothing".to_owned(), |value| text::clip(&value.to_string(), 300));
            (format!("returned {returned}, and only `true` passes"), run.stdout + &run.stderr)
        }
        Err(error) => {
            let stream = |name| error.fields.get(name).and_then(|text| text.as_str()).unwrap_or_default();
            let verdict = match error.code {
                Code::ExecTimeout => format!("did not end within {timeout_ms} ms"),
                Code::ExecFailed => format!("exited with {}", error.fields["exit_code"]),
                _ => format!("could not run: {}", error.message),
            };
            (verdict, [stream("stdout"), stream("stderr")].concat())
        }
    };
    let output = output.lines().filter(|line| !line.starts_with("    at ")).collect::<Vec<_>>().join("\n");
    let end = &output[output.floor_char_boundary(output.len().saturating_sub(OUTPUT_SHOWN))..];
    Some(Finding::fail(format!("{name} {verdict}")).showing(end.trim()))
}
