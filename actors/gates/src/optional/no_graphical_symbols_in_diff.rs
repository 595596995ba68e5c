use gm_messages::gate::{Basis, Finding};
use gm_syntax::{Language, Parsed, Remark};

use crate::{added::Added, gate::Gate, paths};

pub const GATE: Gate = Gate {
    name: "no-graphical-symbols-in-diff",
    basis: Basis::Proved,
    rationale: "Refuses when a new comment, or new Markdown prose, holds an arrow, bullet, box line or emoji. Strings, markup, \
                data, code blocks and changelogs may.",
    remedy: "Say it in words, or in ASCII such as `->`.",
    predicate: |subject| subject.in_each_added(symbols),
};

fn is_symbol(letter: char) -> bool {
    matches!(letter as u32, 0x2022 | 0x2190..=0x21FF | 0x2500..=0x257F | 0x2600..=0x27BF | 0x2B00..=0x2BFF | 0x1F300..=0x1FAFF)
}

fn symbols(file: &Added) -> Vec<Finding> {
    if paths::name(&file.path).to_lowercase().starts_with("changelog")
        || !file.new_lines().any(|line| line.contains(is_symbol))
    {
        return Vec::new();
    }
    let own_words: Vec<(u32, String)> = match Language::of(&file.path)
        .and_then(|language| Parsed::new(language, &file.text))
    {
        Some(parsed) => {
            let lines = parsed.comments.iter().flat_map(|(first, text)| (*first..).zip(text.lines()));
            lines.map(|(line, text)| (line, text.to_owned())).collect()
        }
        None if paths::is_code(&file.path) => {
            let is_comment =
                |text: &str| ["//", "# ", "-- ", "/*", "* "].iter().any(|start| text.trim_start().starts_with(start));
            (1..)
                .zip(file.text.lines())
                .filter(|(_, text)| is_comment(text))
                .map(|(line, text)| (line, text.to_owned()))
                .collect()
        }
        None => file.sentences().collect(),
    };
    let remark = |(line, text): (u32, String)| {
        let symbol = text.chars().find(|letter| is_symbol(*letter))?;
        Some(Remark::new(line, format!("the symbol U+{:04X} stands in for words", symbol as u32)))
    };
    file.failures(own_words.into_iter().filter_map(remark))
}
