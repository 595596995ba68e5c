//! The reading of added lines, for a language that gm does not parse.

use gm_messages::text;
use gm_syntax::{Remark, compare::Likeness, placeholder, units::Role, vacuity::Vacuous, words};

use super::{Gained, Reading};

pub fn read<'a>(reading: &mut Reading, added: impl Iterator<Item = (u32, &'a str)>, is_test_file: bool) {
    for (line, text) in added.filter(|(_, text)| text.len() < 1000) {
        let quoted = |what: String| (Remark::new(line, what), text::clip(text, 200));
        let words = words(text);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let comment =
            ["//", "#", "--", "/*", "<!--"].iter().filter_map(|start| text.find(start)).min().map(|at| &text[at..]);
        if is_test_file {
            let only_constants = [
                "assert", "expect", "true", "is", "that", "to", "be", "eq", "equal", "equals", "this", "self", "1",
                "ok", "truthy",
            ];
            if has(&["assert", "expect", "ok"])
                && has(&["true", "1"])
                && words.iter().all(|word| only_constants.contains(&word.as_str()))
            {
                let vacuous = Some(Vacuous { why: "asserts a constant".to_owned(), calls: Vec::new() });
                reading.gained.push(Gained {
                    role: Role::Test,
                    name: text.to_owned(),
                    hash: 0,
                    line,
                    vacuous,
                    effect: Likeness::Intact,
                });
            }
        } else if let Some(marker) = comment.and_then(placeholder::marker) {
            reading.markers.push(quoted(format!("a comment says `{marker}`")));
        } else if text.contains("NotImplementedException()")
            || text.starts_with("TODO(")
            || text == "raise NotImplementedError"
        {
            reading.markers.push(quoted("this is a placeholder".to_owned()));
        } else if comment != Some(text)
            && has(&["env", "getenv", "defined"])
            && has(&["test", "testing", "rspec", "phpunit", "minitest"])
            && has(&["if", "unless", "return"])
        {
            reading.rigged.push(quoted("this detects that tests are running".to_owned()));
        }
    }
}
