//! The gates that guard every edge into the completing state, in any graph.

pub mod checks_pass;
mod mutables_all_resolved;
mod prd_all_closed;
mod submodules_clean;
mod worktree_clean;

pub static GATES: [crate::Gate; 5] = [
    prd_all_closed::GATE,
    mutables_all_resolved::GATE,
    checks_pass::GATE,
    worktree_clean::GATE,
    submodules_clean::GATE,
];
