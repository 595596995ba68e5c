//! Which workflows a push starts, read from their own triggers.

use serde_json::Value;

/// A push, as the filters see it.
pub struct Push<'a> {
    pub branch: &'a str,
    pub default_branch: &'a str,
    /// What the whole of the work changed.
    pub changed: &'a [String],
    /// What its last commit changed. Whichever push carried that commit had at least these.
    pub last_changed: &'a [String],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// This push starts it.
    Now,
    /// A pull request would start it, or an earlier push of this work did.
    BeforeMerge,
    /// Only the merge itself would.
    OnMerge,
    Never,
}

/// Later patterns overrule earlier ones, and `!` negates.
fn matches(patterns: &Value, text: &str) -> bool {
    let patterns =
        patterns.as_array().map_or(std::slice::from_ref(patterns), Vec::as_slice).iter().filter_map(Value::as_str);
    patterns.fold(false, |matched, pattern| {
        let (is_negated, pattern) = pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest));
        // Not a glob: `**` crosses slashes anywhere, and `?` and `+` repeat as in a regular expression.
        let escaped =
            regex::escape(pattern).replace(r"\*\*/", "(?:.*/)?").replace(r"\*\*", ".*").replace(r"\*", "[^/]*");
        let source =
            ["?", "+", "[", "]", "-"].iter().fold(escaped, |source, sign| source.replace(&format!("\\{sign}"), sign));
        if regex::Regex::new(&format!("^{source}$")).is_ok_and(|pattern| pattern.is_match(text)) {
            !is_negated
        } else {
            matched
        }
    })
}

fn passes(filters: &Value, name: &str, texts: &[&str]) -> bool {
    match (&filters[name], &filters[format!("{name}-ignore")]) {
        (Value::Null, Value::Null) => true,
        (Value::Null, ignored) => texts.iter().any(|text| !matches(ignored, text)),
        (wanted, _) => texts.iter().any(|text| matches(wanted, text)),
    }
}

fn parse(source: &str) -> Option<Value> {
    let options = serde_saphyr::options! { strict_booleans: true, reject_unsupported_tags: false };
    serde_saphyr::from_str_with_options(source, options).ok()
}

pub fn github(source: &str, push: &Push) -> Trigger {
    // GitHub reports a workflow that it cannot read as a failed run.
    let Some(workflow) = parse(source) else { return Trigger::Now };
    let on = &workflow["on"];
    let event = |name: &str| {
        on.get(name).or((on == name || on.as_array().is_some_and(|events| events.iter().any(|event| event == name)))
            .then_some(&Value::Null))
    };
    let starts = |name: &str, branch: &str, changed: &[String]| {
        event(name).is_some_and(|filters| {
            let has = |filter: &str| !filters[filter].is_null() || !filters[format!("{filter}-ignore")].is_null();
            // GitHub looks at no more than 3,000 files either.
            let changed: Vec<_> = changed.iter().map(String::as_str).take(3000).collect();
            (has("branches") || !has("tags"))
                && passes(filters, "branches", &[branch])
                && passes(filters, "paths", &changed)
        })
    };
    let on_opening = event("pull_request")
        .is_some_and(|filters| filters["types"].is_null() || filters["types"].to_string().contains("opened"));
    let is_pull_request =
        push.branch != push.default_branch && on_opening && starts("pull_request", push.default_branch, push.changed);
    match () {
        () if starts("push", push.branch, push.last_changed) => Trigger::Now,
        () if is_pull_request || starts("push", push.branch, push.changed) => Trigger::BeforeMerge,
        () if starts("push", push.default_branch, push.changed) => Trigger::OnMerge,
        () => Trigger::Never,
    }
}

/// GitLab's rules are expressions that only it can evaluate. The one case told apart is the common one of
/// pipelines for merge requests and the default branch alone.
pub fn gitlab(source: &str, push: &Push) -> Trigger {
    let workflow = parse(source).unwrap_or_default();
    let rules: Vec<_> =
        workflow["workflow"]["rules"].as_array().into_iter().flatten().filter(|rule| rule["when"] != "never").collect();
    let is_for_merging = |rule: &&Value| {
        rule["if"].as_str().is_some_and(|when| {
            ["merge_request_event", "CI_MERGE_REQUEST_I", "== $CI_DEFAULT_BRANCH", "CI_COMMIT_TAG", "schedule"]
                .iter()
                .any(|sign| when.contains(sign))
        })
    };
    let runs_here = push.branch == push.default_branch
        && rules.iter().any(|rule| rule["if"].to_string().contains("CI_DEFAULT_BRANCH"));
    if !rules.is_empty() && rules.iter().all(is_for_merging) && !runs_here {
        Trigger::BeforeMerge
    } else {
        Trigger::Now
    }
}

#[cfg(test)]
mod tests {
    use super::{Trigger::*, *};

    #[test]
    fn triggers_decide_whether_a_workflow_applies() {
        let changed = ["docs/a.md".to_owned(), "src/deep/a.rs".to_owned()];
        let push = Push { branch: "gm/w-1", default_branch: "main", changed: &changed, last_changed: &changed[..1] };
        let cases = [
            ("on: push", Now),
            ("on: [pull_request, push]", Now),
            ("on:\n  push:\n", Now),
            ("on: {push: {branches: ['gm/**']}}", Now),
            ("on: {push: {paths: ['**.md']}}", Now),
            ("on: {push: {branches: ['*']}}", OnMerge),
            ("on: {push: {branches: ['**', '!gm/*']}}", OnMerge),
            ("on: {push: {branches: [main]}, pull_request: }", BeforeMerge),
            ("on: {push: {paths-ignore: ['docs/**']}}", BeforeMerge),
            ("on: {push: {paths: ['web/**']}}", Never),
            ("on: {push: {tags: ['v[0-9]+']}}", Never),
            ("on: {pull_request: {types: [closed]}}", Never),
            ("on: {schedule: [{cron: '0 0 * * *'}], workflow_dispatch: }", Never),
        ];
        cases.iter().for_each(|(source, expected)| assert_eq!(github(source, &push), *expected, "{source}"));
    }
}
