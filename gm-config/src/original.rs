//! Keys of the original gm's files that have no effect here. They are reported, and never an error.

/// A key stands for everything inside it; places in a list are left out.
const KEYS: &str = "
    version memory memory_sync rssearch git_commits code_chunks code_index pipeline
    embed.max_tokens embed.query_cache_cap_entries embed.query_cache_ttl_ms embed.max_subbatch_items
    embed.max_subbatch_items_times_max_len_budget embed.plain_cache_max_text
    scoring.recency_floor scoring.cos_floor scoring.dedup_jaccard_threshold scoring.half_life_ms
    instructions.keys fsm.predicates_reference cache.max_entries_per_namespace cache.default_ttl_ms
    instruction_payload.instruction_recall_hits instruction_payload.transition_recall_hits
    instruction_payload.max_marker_age_ms instruction_payload.orient_noun_limit
    instruction_payload.extra_orient_stopwords
    discipline_note.max_name_len discipline_note.active_policies_instruction_limit

    schema_version min_plugkit_version source states.skill states.entry edges.phase gates.next_dispatch
    policy.prd_closed_statuses policy.require_witness_evidence policy.reject_duplicate_witness
    policy.mutables_resolved_statuses policy.mutables_default_status policy.mutables_witness_status
    policy.mutables_require_witness_evidence policy.fresh_prompt_resets_phase policy.gate_repeat_escalate_threshold
    policy.cas_max_attempts policy.longgap_exempt_verbs policy.longgap_refresh_verbs policy.long_gap_same_burst_ms
    policy.long_gap_retry_escalate_after policy.deny_shell_git policy.shell_verbs policy.await_allowed_verbs
    policy.toplevel_doc_allowlist policy.deviation_severity policy.pseudo_phases";

pub fn has_key(at: &str) -> bool {
    let named: Vec<_> = at.split('.').filter(|step| step.parse::<usize>().is_err()).collect();
    let named = named.join(".");
    KEYS.split_whitespace().any(|key| gm_messages::text::same_word(key, &named))
}
