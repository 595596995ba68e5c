//! Finds the new branches that return an old test's literal answer for its literal input.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use gm_messages::{Error, Result, tree::Change};
use gm_syntax::{
    Language, Parsed, Remark,
    rigging::Answer,
    units::{self, Role},
};
use rayon::prelude::*;

use super::Reading;
use crate::{gate::Subject, paths};

fn is_table(path: &str) -> bool {
    [".json", ".jsonl", ".csv", ".tsv"].iter().any(|extension| path.ends_with(extension))
}

fn quoted(answer: &Answer, test: &str) -> super::Quoted {
    let what = format!(
        "this has the very values of {test}, which suggests that it answers that test and not the general case"
    );
    (Remark::new(answer.line, what), format!("{} => {}", answer.inputs.join(", "), answer.outputs.join(", ")))
}

pub fn settle(subject: &Subject, mut readings: Vec<(&Change, &mut Reading)>) -> Result<()> {
    readings.retain(|(_, reading)| !reading.answers.is_empty());
    let answers: Vec<_> = readings
        .iter()
        .enumerate()
        .flat_map(|(at, (_, reading))| reading.answers.iter().map(move |answer| (at, answer)))
        .collect();
    // A test that has an answer has its surest value, so only files with one of those are parsed.
    let values: HashSet<_> = answers.iter().filter_map(|(_, answer)| answer.surest_value()).collect();
    if values.is_empty() {
        return Ok(());
    }
    let sieve = AhoCorasick::new(values).map_err(Error::internal)?;
    let at_the_start = subject.base_tree().files;
    let holds_tests = |path: &str| {
        paths::is_test_side(path) || readings.iter().any(|(change, _)| change.path == path && path.ends_with(".rs"))
    };
    let files: Vec<_> = at_the_start
        .iter()
        .filter(|(path, _)| (Language::of(path).is_some() || is_table(path)) && holds_tests(path))
        .collect();
    let search = |(path, content): &(&String, &gm_messages::tree::Content)| {
        let text = subject.text(path, Some(**content))?;
        if is_table(path) {
            let in_one_row = |answer: &Answer| text.lines().position(|line| line.len() < 400 && answer.is_in_row(line));
            let rows = answers
                .iter()
                .filter(|_| sieve.is_match(&text))
                .filter_map(|(at, answer)| Some((*at, answer, in_one_row(answer)?)));
            return Ok(rows.map(|(at, answer, row)| (at, quoted(answer, &format!("{path}:{}", row + 1)))).collect());
        }
        let parsed =
            Language::of(path).filter(|_| sieve.is_match(&text)).and_then(|language| Parsed::new(language, &text));
        let Some(parsed) = parsed else { return Ok(Vec::new()) };
        let units = units::outline(&parsed, paths::is_test_side(path)).units;
        let literals: HashSet<_> = units.iter().flat_map(|unit| unit.whole.literals()).collect();
        let is_tested = |value: &str| literals.contains(value);
        // Common values meet by chance, so the test must also name the function or its module.
        let is_related = |at: usize, answer: &Answer| {
            let source = &readings[at].0.path;
            let module = source
                .rsplit(['/', '.'])
                .skip(1)
                .find(|part| !["mod", "index", "__init__"].contains(part))
                .unwrap_or(source);
            let names = |name: &str| !name.is_empty() && (text.contains(name) || path.contains(name));
            source == *path
                || names(&answer.function)
                || names(module)
                || (answer.is_distinctive && answer.outputs.iter().any(|output| output.len() > 2 && is_tested(output)))
        };
        let possible = answers
            .iter()
            .filter(|(at, answer)| answer.surest_value().is_some_and(is_tested) && is_related(*at, answer));
        let taken = possible.filter_map(|(at, answer)| {
            let test = units.iter().find(|unit| unit.role != Role::Import && answer.is_taken_from(unit, &is_tested))?;
            Some((*at, quoted(answer, &format!("{} ({path}:{})", test.title(), test.whole.line))))
        });
        Ok(taken.collect())
    };
    let found = files.par_iter().map(search).collect::<Result<Vec<_>>>()?;
    for (at, quoted) in found.into_iter().flatten() {
        let rigged = &mut readings[at].1.hard_coded;
        rigged.extend((!rigged.iter().any(|(known, _)| known.line == quoted.0.line)).then_some(quoted));
    }
    readings.iter_mut().for_each(|(_, reading)| reading.answers.clear());
    Ok(())
}
