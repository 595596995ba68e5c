//! `auto`: which workflow a task is large enough for.

use std::collections::HashSet;

const MOST_WORDS: usize = 120;
const MOST_PARTS: usize = 3;

/// Words that announce work across a project.
const BROAD: [&str; 14] = [
    "refactor",
    "redesign",
    "rewrite",
    "rearchitect",
    "re-architect",
    "restructure",
    "overhaul",
    "migrate",
    "modernize",
    "modernise",
    "codebase",
    "subsystem",
    "end-to-end",
    "architecture",
];

/// Words that say a task is slight, whatever else it mentions.
const SLIGHT: [&str; 8] = ["typo", "typos", "spelling", "comment", "docstring", "rename", "bump", "one-line"];

/// The workflow, and the reason for it. `rows` is how many the walk is started on.
pub fn choose(prompt: &str, rows: usize) -> (&'static str, String) {
    // A pasted log or snippet makes a prompt long, not a task large.
    let asked = prompt.split("```").step_by(2).collect::<String>().to_lowercase();
    let words: Vec<_> =
        asked.split_whitespace().map(|word| word.trim_matches(|it: char| !it.is_alphanumeric())).collect();
    let items = asked.lines().filter(|line| is_list_item(line)).count();
    let files = words.iter().filter(|word| is_file_name(word)).collect::<HashSet<_>>().len();
    let is_slight = words.iter().any(|word| SLIGHT.contains(word));
    let reason = match words.iter().find(|word| BROAD.contains(word) && !is_slight) {
        _ if rows > MOST_PARTS => format!("it starts on {rows} rows"),
        _ if items > MOST_PARTS => format!("it lists {items} things to do"),
        _ if files > MOST_PARTS => format!("it names {files} files"),
        Some(word) => format!("it says \"{word}\""),
        None if words.len() > MOST_WORDS => format!("it takes {} words to describe", words.len()),
        None => {
            return ("quick", "the task looks small: it is short, has few parts and names no broad change".to_owned());
        }
    };
    ("lean", format!("the task looks large: {reason}"))
}

fn is_list_item(line: &str) -> bool {
    let mark = line.split_whitespace().next().unwrap_or_default();
    ["-", "*"].contains(&mark) || mark.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok())
}

fn is_file_name(word: &str) -> bool {
    let ends_like_one = |(stem, extension): (&str, &str)| {
        stem.len() > 1 && (1..=4).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    word.rsplit_once('.').is_some_and(ends_like_one)
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn size_decides() {
        let pasted = format!("Fix this crash:\n```\n{}```", "- at frame a.py\n".repeat(90));
        for small in ["Fix the rounding in price.py", "Fix a typo in the architecture page", &pasted] {
            assert_eq!(choose(small, 1).0, "quick", "{small}");
        }
        for large in
            ["Migrate billing to the new API", "Do:\n1. a\n2. b\n3. c\n4. d", "Sync aa.rs, bb.rs, cc.rs and dd.rs."]
        {
            assert_eq!(choose(large, 0).0, "lean", "{large}");
        }
        assert_eq!(choose("Clear the backlog", 9), ("lean", "the task looks large: it starts on 9 rows".to_owned()));
    }
}
