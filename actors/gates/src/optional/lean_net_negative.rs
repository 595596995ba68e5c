use gm_actor::{Call, Handle};
use gm_messages::{
    Error, Result,
    gate::{Basis, Finding},
    statement::{Growth, JustifyGrowth},
    text,
};

use crate::{
    GatesActor,
    gate::{Gate, Subject},
    paths,
};

pub const GATE: Gate = Gate {
    name: "lean-net-negative",
    basis: Basis::Attested,
    rationale: "Refuses when the walk adds more lines than it removes, and no reason is on record. Tests, lock files and \
                generated code do not count. A reason holds until the growth has doubled.",
    remedy: "Delete what the change made needless, or record what the lines buy: `justify-growth {reason}`.",
    predicate,
};

/// A few more lines need no new reason, however small the growth was.
const SLACK: i64 = 20;

fn net_lines(subject: &Subject) -> Result<i64> {
    Ok(subject.added()?.iter().filter(|file| !paths::is_test_side(&file.path)).map(|file| file.net_lines).sum())
}

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let net = net_lines(subject)?;
    let message = match subject.statements()?.growth {
        _ if net <= 0 => return Ok(Vec::new()),
        Some(Growth { net_lines, .. }) if net <= net_lines + net_lines.max(SLACK) => return Ok(Vec::new()),
        Some(Growth { net_lines, .. }) => {
            format!("the walk adds {net} more lines than it removes, and its reason was for {net_lines}")
        }
        None => format!("the walk adds {} more than it removes", text::count(net as usize, "line")),
    };
    Ok(vec![Finding::fail(message)])
}

impl Handle<JustifyGrowth> for GatesActor {
    fn handle(&self, JustifyGrowth { reason }: JustifyGrowth, call: &Call) -> Result<Growth> {
        let reason = text::required("reason", &reason)?;
        self.with_walk(call, |subject, _| {
            let growth = Growth { net_lines: net_lines(subject)?, reason };
            if growth.net_lines <= 0 {
                return Err(Error::invalid(
                    "the walk adds no more lines than it removes",
                    "No reason is needed; move on.",
                ));
            }
            subject.record(|statements| statements.growth = Some(growth.clone())).map(|()| growth)
        })
    }
}
