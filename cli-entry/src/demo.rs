//! `gm demo`: a real walk in a temporary repository, needing only git and a shell.

use std::{path::Path, time::Duration};

use gm_messages::{Code, Error, Result, registry};
use gm_storage::disk::{self, Durability};
use gm_supervisor::{Caller, Supervisor};
use serde_json::{Value, json};

use crate::{
    output::{Output, Reply},
    render,
};

const TESTS: &str = r#". ./price.sh
passed=0 failed=0
expect() {
  if [ "$(total $1 $2)" = "$3" ]; then passed=$((passed + 1)); else
    failed=$((failed + 1)); echo "FAIL $1 less $2% should be $3, got $(total $1 $2)"
  fi
}
expect 80 0 80
expect 200 15 170
echo "$passed passed, $failed failed"
[ $failed = 0 ]
"#;

struct Demo<'a> {
    supervisor: &'a Supervisor,
    caller: Caller,
    output: Output,
    root: &'a Path,
}

pub async fn run(supervisor: &Supervisor, caller: Caller, output: Output) -> Result<Reply> {
    let scratch = tempfile::tempdir().map_err(|cause| Error::io("make a temporary directory", &cause))?;
    let demo = Demo {
        supervisor,
        caller: Caller { cwd: Some(scratch.path().to_owned()), ..caller },
        output,
        root: scratch.path(),
    };
    demo.git(&["init", "-q"])?;
    demo.write("test.sh", TESTS)?;
    demo.write(".gm/gm.config.json", r#"{"workflow": "quick", "checks": [{"name": "tests", "run": "sh test.sh"}]}"#)?;
    demo.commit_formula("$1 - $2")?;
    output.say("A small shop takes a discount off as an amount, when it is a percentage. One test fails.");
    demo.step("instruction", json!({"prompt": "Apply the discount as a percentage"})).await?;
    demo.step("prd-add", json!({"id": "fix", "subject": "200 less 15% is 170"})).await?;
    demo.step("transition", json!({"to": "BUILD"})).await?;

    output.say("\nThe agent commits a wrong fix, and calls the work done.");
    demo.commit_formula("$1 - $2 / 100")?;
    demo.step("prd-resolve", json!({"id": "fix", "witness_evidence": "price.sh:2"})).await?;
    let refusal = match demo.step("transition", json!({"to": "COMPLETE"})).await {
        Err(refusal) if refusal.code == Code::GateDenied => refusal,
        other => return other.and(Err(Error::internal("the wrong fix was not refused"))),
    };
    output.say(&refusal.to_string());

    output.say("\ngm ran the tests itself, and refused. The agent commits the real fix, and asks again.");
    demo.commit_formula("$1 * (100 - $2) / 100")?;
    let end = demo.step("transition", json!({"to": "COMPLETE"})).await?;
    let text = "\nRefused, then complete. To give your own agents this: gm register".to_owned();
    Ok(Reply { value: json!({"refused": refusal.message, "phase": end["phase"], "outcome": end["outcome"]}), text })
}

impl Demo<'_> {
    async fn step(&self, name: &str, body: Value) -> Result<Value> {
        self.output.say(&format!("\n$ gm {name} '{body}'"));
        let verb = registry::find(name)?;
        let reply = self.supervisor.dispatch(verb, body, self.caller.clone()).await?;
        let text = render::verb(verb, &reply, false);
        // The prose is written for agents, and would bury the story.
        let prose = reply["instruction"].as_str().map(|prose| format!("{prose}\n"));
        self.output.say(&prose.map_or(text.clone(), |prose| text.replace(&prose, "")));
        Ok(reply)
    }

    fn write(&self, path: &str, text: &str) -> Result<()> {
        disk::write(&self.root.join(path), text.as_bytes(), Durability::Rebuildable)
    }

    fn commit_formula(&self, formula: &str) -> Result<()> {
        self.write("price.sh", &format!("total() {{\n  echo $(({formula}))\n}}\n"))?;
        self.git(&["add", "-A"])?;
        self.git(&[
            "-c",
            "user.name=gm demo",
            "-c",
            "user.email=demo@example.invalid",
            "commit",
            "-qm",
            "Work out the total",
        ])
    }

    fn git(&self, arguments: &[&str]) -> Result<()> {
        let mut command = gm_process::command("git", self.root);
        // The user's signing and hooks have no place in a throw-away repository.
        command.args(arguments).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        let finished = gm_process::Job::new(command, Duration::from_secs(60)).run(&self.caller.cancel)?;
        let failed = || Error::new(Code::GitFailed, finished.stderr.trim(), "The demo needs git on the PATH.");
        finished.succeeded().then_some(()).ok_or_else(failed)
    }
}
