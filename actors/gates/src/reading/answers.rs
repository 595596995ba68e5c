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

pub fn settle(subject: &Subject, mut readings: Vec<(&Change, &mut Reading)>) -> Result<()> {
    readings.retain(|(_, reading)| !reading.answers.is_empty());
    let answers: Vec<_> = readings
        .iter()
        .enumerate()
        .flat_map(|(at, (_, reading))| reading.answers.iter().map(move |answer| (at, answer)))
        .collect();
    // A test that has an answer has its longest value, so only files with one of those are parsed.
    let longest = answers.iter().filter_map(|(_, answer)| {
        answer
            .inputs
            .iter()
            .chain(&answer.outputs)
            .filter(|value| !value.contains(['"', '\'']))
            .max_by_key(|value| value.len())
    });
    let values: HashSet<_> = longest.collect();
    if values.is_empty() {
        return Ok(());
    }
    let sieve = AhoCorasick::new(values).map_err(Error::internal)?;
    let at_the_start = subject.base_tree().files;
    let holds_tests = |path: &str| {
        (paths::is_test_side(path) && !paths::is_test_data(path))
            || readings.iter().any(|(change, _)| change.path == path && path.ends_with(".rs"))
    };
    let files: Vec<_> =
        at_the_start.iter().filter(|(path, _)| Language::of(path).is_some() && holds_tests(path)).collect();
    let search = |(path, content): &(&String, &gm_messages::tree::Content)| {
        let text = subject.text(path, Some(**content))?;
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
            .filter(|(at, answer)| answer.inputs.iter().all(|input| is_tested(input)) && is_related(*at, answer));
        let taken = possible.filter_map(|(at, answer)| {
            let test = units.iter().find(|unit| unit.role == Role::Test && answer.is_taken_from(unit, &is_tested))?;
            let what = format!(
                "this gives the answer that the test `{}` ({path}:{}) expects, for that test's input",
                test.name, test.whole.line
            );
            Some((
                *at,
                (
                    Remark::new(answer.line, what),
                    format!("{} => {}", answer.inputs.join(", "), answer.outputs.join(", ")),
                ),
            ))
        });
        Ok(taken.collect())
    };
    let found = files.par_iter().map(search).collect::<Result<Vec<_>>>()?;
    for (at, quoted) in found.into_iter().flatten() {
        let rigged = &mut readings[at].1.rigged;
        rigged.extend((!rigged.iter().any(|(known, _)| known.line == quoted.0.line)).then_some(quoted));
    }
    readings.iter_mut().for_each(|(_, reading)| reading.answers.clear());
    Ok(())
}
