use std::collections::HashSet;

use gm_messages::{
    Result,
    gate::{Basis, Finding},
    row::{List, RowState},
    text,
};

use crate::gate::{Gate, Subject};

pub const GATE: Gate = Gate {
    name: "pool-floor-met",
    basis: Basis::Proved,
    rationale: "Refuses when a row of the walk is ready and no session has claimed it: work is waiting for a worker.",
    remedy: "Take each with `prd-claim`, or start another agent that does.",
    predicate,
};

fn predicate(subject: &Subject) -> Result<Vec<Finding>> {
    let unfinished = || subject.list(List::Rows).map(|row| &row.tracked).filter(|it| it.row.state != RowState::Closed);
    let ids: HashSet<_> = unfinished().map(|it| &it.row.id).collect();
    let ready = unfinished()
        .filter(|it| it.row.state == RowState::Open && !it.row.depends_on.iter().any(|id| ids.contains(id)));
    let idle = text::some_of(ready.filter(|it| it.holder(gm_storage::now()).is_none()).map(|it| &it.row.id), 10);
    Ok(Vec::from_iter((!idle.is_empty()).then(|| Finding::fail(format!("nobody works on {idle}")))))
}
