use gm_messages::gate::{Basis, Finding};

use crate::gate::Gate;

pub const GATE: Gate = Gate {
    name: "remote-hook-refused",
    basis: Basis::Proved,
    rationale: "Always refuses. The original gm wrote it in place of a hook that was not allowed to run.",
    remedy: "A person must put the hook back in the graph, or accept the move; tell them with `walk-block {reason}`.",
    predicate: |_| Ok(vec![Finding::needs_person("this gate stands for a hook that was not allowed to run")]),
};
