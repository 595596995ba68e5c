//! The predicates that apply only where a graph names them.

pub mod advised;
mod browser;
mod claim_audit_clean;
mod cycle;
mod diff_within_scope;
mod idempotent_dispatch_replay_safe;
mod lean_contract_only_description;
mod lean_contract_recorded;
mod lean_net_negative;
mod lean_one_task_in_flight;
mod lean_verifier_independent;
mod no_graphical_symbols_in_diff;
mod no_hedge_language_in_diff;
mod no_synthetic_test_files;
mod no_unchecked_panics_in_diff;
mod obligations;
mod pool_floor_met;
mod premises_grounded;
mod remote_hook_refused;
mod residual_scan_fired;
mod split_context_swept;

pub static GATES: [crate::Gate; 30] = [
    lean_one_task_in_flight::GATE,
    lean_contract_only_description::GATE,
    lean_verifier_independent::GATE,
    lean_net_negative::GATE,
    lean_contract_recorded::GATE,
    pool_floor_met::GATE,
    residual_scan_fired::GATE,
    claim_audit_clean::GATE,
    no_synthetic_test_files::GATE,
    no_hedge_language_in_diff::GATE,
    no_graphical_symbols_in_diff::GATE,
    no_unchecked_panics_in_diff::GATE,
    obligations::ALL_TYPED,
    idempotent_dispatch_replay_safe::GATE,
    split_context_swept::GATE,
    obligations::STATE,
    obligations::CONCURRENCY,
    obligations::SECURITY,
    obligations::RESILIENCE,
    browser::COVERAGE,
    browser::APP_LOADS,
    remote_hook_refused::GATE,
    cycle::ARTIFACT,
    cycle::REFLECTION,
    cycle::REVIEW,
    premises_grounded::GATE,
    diff_within_scope::GATE,
    advised::PACKS,
    advised::LAYERS,
    advised::STYLE,
];

/// Those that go by receipts, so that the checks must run first.
pub const NEED_CHECKS: [&str; 3] =
    [idempotent_dispatch_replay_safe::GATE.name, browser::COVERAGE.name, browser::APP_LOADS.name];
