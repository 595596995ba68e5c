use gm_messages::{
    gate::{Basis, Finding},
    row::List,
    text,
};

use crate::gate::Gate;

pub const GATE: Gate = Gate {
    name: "lean-one-task-in-flight",
    basis: Basis::Proved,
    rationale: "Refuses when the calling session has claimed more than one open row. Other sessions may hold one each.",
    remedy: "Keep one, and give the others up with `prd-claim {id, release: true}`.",
    predicate: |subject| {
        let own =
            subject.list(List::Rows).filter(|row| row.tracked.holder(gm_storage::now()) == Some(&subject.call.session));
        let ids: Vec<_> = own.map(|row| &row.tracked.row.id).collect();
        Ok(Vec::from_iter((ids.len() > 1).then(|| Finding::fail(format!("you hold {}", text::some_of(ids, 10))))))
    },
};
