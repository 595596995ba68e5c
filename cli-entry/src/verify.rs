//! `gm verify`, and its SARIF form.

use gm_messages::{
    Result,
    gate::{Finding, GateReport, GateStatus, Verify},
};
use gm_supervisor::{Caller, Supervisor};
use serde_json::{Value, json};

use crate::{export::Export, output::Reply, render};

#[derive(clap::Args)]
pub struct Options {
    /// The commit or branch that the work started from; its rules apply
    #[arg(long, value_name = "REV")]
    base: String,
    /// Accept a finding that needs a person, by its id or its gate's name
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    accept: Vec<String>,
    /// Judge the diff alone, and run nothing
    #[arg(long)]
    no_checks: bool,
    /// What to print
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Also write the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<std::path::PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

pub async fn run(options: Options, supervisor: &Supervisor, caller: &Caller) -> Result<Reply> {
    let is_ours =
        |old: &str| serde_json::from_str(old).is_ok_and(|old: Value| old["runs"][0]["tool"]["driver"]["name"] == "gm");
    let file = options.sarif.map(|file| Export::new(&file, "SARIF file", is_ours)).transpose()?;
    let accept = options.accept.iter().flat_map(|ids| ids.split_whitespace()).map(str::to_owned).collect();
    let outcome = supervisor.ask(Verify { base: options.base, accept, run_checks: !options.no_checks }, caller).await;
    let gates = outcome.as_ref().map_or_else(gm_messages::Error::gates, |reply| reply.gates.clone());
    if let Some(file) = file.filter(|_| !gates.is_empty()) {
        file.write(&format!("{:#}\n", sarif(&gates)))?;
    }
    if options.format == Format::Sarif && !gates.is_empty() {
        println!("{:#}", sarif(&gates));
        return outcome.map(|_| Reply::silent());
    }
    outcome.map(|reply| Reply { value: json!(reply), text: format!("Verified.\n{}", render::gate_list(&reply)) })
}

fn sarif(gates: &[GateReport]) -> Value {
    let rule = |gate: &gm_gates::Gate| json!({"id": gate.name, "shortDescription": {"text": gate.rationale}, "help": {"text": gate.remedy}});
    let result = |gate: &GateReport, finding: &Finding| {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/-_.~".contains(byte);
        // Code scanning rejects a result without a place.
        let path = finding.path.as_deref().unwrap_or(".");
        let uri: String = path
            .bytes()
            .map(|byte| if is_plain(&byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
            .collect();
        let acceptable = if finding.status == GateStatus::NeedsPerson {
            format!("\nA maintainer can accept this with --accept {}.", finding.id)
        } else {
            String::new()
        };
        json!({
            "ruleId": gate.name,
            "level": if finding.status.blocks() { "error" } else { "note" },
            "message": {"text": format!("{}{acceptable}", finding.message)},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line.unwrap_or(1)}}}],
            "partialFingerprints": {"gmFinding/v1": finding.id},
            "suppressions": Vec::from_iter((finding.status == GateStatus::Waived).then(|| json!({"kind": "external"}))),
        })
    };
    let rules: Vec<_> = gm_gates::PROOF_GATES
        .iter()
        .filter(|known| gates.iter().any(|gate| gate.name == known.name))
        .map(rule)
        .collect();
    let results: Vec<_> =
        gates.iter().flat_map(|gate| gate.findings.iter().map(move |finding| result(gate, finding))).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "gm", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}, "results": results}],
    })
}
