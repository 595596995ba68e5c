//! The few lines of a failed run that say why it failed.

use std::{collections::BTreeSet, sync::LazyLock};

use gm_messages::text;
use regex::Regex;

const MOST_LINES: usize = 24;
const LONGEST_LINE: usize = 160;
const LINES_AFTER_A_FAILURE: usize = 7;
const CLOSING_LINES: usize = 3;

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"(?x) ^(?:E|>)\ {3} | ^\ *(?:not\ ok|---\ FAIL|FAIL\b|[✖✕×●]\ |[0-9]+\ failing) | panicked\ at | ^panic:
        | ^(?:error|fatal)(?:\[[A-Z0-9]+\])?: | :[0-9]+:(?:[0-9]+:)?\ (?:fatal\ )?error | ^\[ERROR\] | _test\.go:[0-9]+:
        | ^\ *(?:[A-Za-z.]*(?:Error|Exception)\b(?:\ \[[A-Z_]+\])?:|expected:|actual:) | \ FAILED$ | ^FAILED\ ";
    Regex::new(signs).expect("a valid pattern")
});

static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"(?x) ^[\ =_.-]*$ | ^\ *(?:PASSED\ |ok\ [0-9]|[✔✓]|===\ RUN|---\ PASS|\#\ Subtest|duration_ms:|failureType:) | \.\.\.\ ok$
        | node:internal | node:async_hooks | \(.*node_modules/ | /rustc/ | ^\ +[0-9]+:\ [A-Za-z_<] | ^stack\ backtrace | RUST_BACKTRACE";
    Regex::new(signs).expect("a valid pattern")
});

pub fn of(output: &str) -> String {
    let lines: Vec<_> = output.lines().filter(|line| !NOISE.is_match(line)).collect();
    let mut chosen: BTreeSet<_> = (lines.len().saturating_sub(CLOSING_LINES)..lines.len()).collect();
    // A failure that repeats is shown twice, which leaves room for the others.
    let mut times = std::collections::HashMap::<_, usize>::new();
    let is_news =
        |at: &usize| *times.entry(gm_crux::shape_of(lines[*at])).and_modify(|times| *times += 1).or_insert(1) <= 2;
    let failures = (0..lines.len()).filter(|at| FAILURE.is_match(lines[*at])).filter(is_news);
    let mut wanted = failures.flat_map(|at| at..lines.len().min(at + LINES_AFTER_A_FAILURE)).peekable();
    let (rare, ending) = match wanted.peek() {
        None => (gm_crux::rarest_of(lines.iter().copied(), MOST_LINES / 2), 0..lines.len()),
        Some(_) => (Vec::new(), 0..0),
    };
    for at in wanted.chain(rare).chain(ending.rev()) {
        if chosen.len() == MOST_LINES {
            break;
        }
        chosen.insert(at);
    }
    let mut excerpt = Vec::new();
    for at in &chosen {
        if !excerpt.is_empty() && !chosen.contains(&(at - 1)) {
            excerpt.push("...".to_owned());
        }
        excerpt.push(text::clip(lines[*at].trim_end(), LONGEST_LINE));
    }
    excerpt.join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_output_makes_it_panic_or_grow() {
        let samples = [
            "running 2 tests\ntest b ... FAILED\nerror: é\n",
            "  ✔ a (1.2ms)\n    1) b\n  1 failing\nE   assert 1 == 2\n",
        ];
        for output in gm_testkit::mutants(&samples, 1500) {
            assert!(super::of(&output).len() <= output.len() + 200, "{output:?}");
        }
    }

    #[test]
    fn a_cause_in_unknown_words_is_found_by_being_rare() {
        let routine =
            |range: std::ops::Range<u32>| range.map(|n| format!("step {n} done in {n}ms\n")).collect::<String>();
        assert!(
            super::of(&format!("{}licence server said no\n{}", routine(0..500), routine(500..999)))
                .contains("licence server")
        );
    }
    #[test]
    fn the_failure_is_kept_from_the_middle_of_a_long_log() {
        let filler = "Compiling something\n".repeat(500);
        let excerpt =
            super::of(&format!("{filler}thread 't' panicked at src/a.rs:3:\n  left: 2\n right: 3\n{filler}done"));
        assert!(excerpt.starts_with("thread 't' panicked at src/a.rs:3:\n  left: 2\n right: 3\n"), "{excerpt}");
        assert!(excerpt.ends_with("done") && excerpt.lines().count() < 15);
    }
}
