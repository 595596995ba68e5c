//! Finding where one file breaks a rule.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

use fancy_regex::Regex;
use globset::GlobSet;
use gm_config::packs::{Inside, Rule};
use gm_messages::config::Fault;
use gm_syntax::{Language, paths};
use tree_sitter::{Node, Point, Query, QueryCursor, StreamingIterator, Tree};

/// Longer lines are a program's output.
const LONGEST_LINE: usize = 2000;
const LONGEST_CALL: usize = 15;

/// A rule, with each part compiled when a file first needs it.
pub struct Detector {
    pub rule: Rule,
    globs: OnceLock<Result<GlobSet, Fault>>,
    patterns: OnceLock<Result<[Vec<Regex>; 2], Fault>>,
    queries: [OnceLock<Result<Query, Fault>>; 9],
}

/// A file, which is parsed only once a line of it looks suspect.
pub struct Source<'a> {
    path: &'a str,
    text: &'a str,
    pub lines: Vec<&'a str>,
    /// By its first row, each call that is wrapped: as one line, and its last row.
    calls: HashMap<usize, (String, usize)>,
    tree: OnceCell<Option<Tree>>,
}

/// The call that opens on the first of `lines`, as it was before a formatter wrapped it, and how many more it takes.
fn unwrapped(lines: &[&str]) -> Option<(String, usize)> {
    let depth = |line: &str| line.matches('(').count() as isize - line.matches(')').count() as isize;
    let mut call = lines[0].trim_end().to_owned();
    let mut open = Some(depth(&call)).filter(|open| *open > 0 && call.ends_with(['(', ',']))?;
    // A callback's body is no part of it.
    let rest =
        lines[1..].iter().map(|line| line.trim()).take_while(|line| !line.ends_with("=> {") && !line.ends_with(") {"));
    for (more, line) in (1..=LONGEST_CALL).zip(rest) {
        call += if call.ends_with('(') { "" } else { " " };
        call += if line.starts_with('#') || line.starts_with("//") { "" } else { line };
        open += depth(line);
        if open <= 0 {
            return Some((call.replace(", )", ")"), more));
        }
    }
    None
}

impl<'a> Source<'a> {
    pub fn new(path: &'a str, text: &'a str) -> Self {
        let lines: Vec<_> = text.lines().collect();
        let calls =
            (0..lines.len()).filter_map(|row| unwrapped(&lines[row..]).map(|(call, more)| (row, (call, row + more))));
        Self { path, text, calls: calls.collect(), lines, tree: OnceCell::new() }
    }

    fn tree(&self) -> Option<&Tree> {
        let parse = || {
            let mut parser = tree_sitter::Parser::new();
            parser.set_language(Language::of(self.path)?.parser_language()).ok()?;
            parser.parse(self.text, None)
        };
        self.tree.get_or_init(parse).as_ref()
    }

    /// From the inside out.
    fn nodes_at(&self, at: Point) -> impl Iterator<Item = Node<'_>> {
        let end = Point { column: at.column + 1, ..at };
        let innermost = self.tree().and_then(|tree| tree.root_node().descendant_for_point_range(at, end));
        std::iter::successors(innermost, Node::parent)
    }

    fn is_text(&self, at: Point) -> bool {
        if self.tree().is_none() {
            return ["#", "//", "--", "*", "/*"].iter().any(|mark| self.lines[at.row].trim_start().starts_with(mark));
        }
        let kinds = self.nodes_at(at).map(|node| node.kind());
        let mut kinds = kinds.take_while(|kind| !["interpolation", "template_substitution"].contains(kind));
        kinds.any(|kind| ["comment", "string", "regex"].iter().any(|word| kind.contains(word)))
    }

    /// Within the nearest function, since what a closure does may happen elsewhere.
    fn is_inside(&self, wanted: Inside, at: Point) -> bool {
        let is_function = |node: &Node| {
            let kind = node.kind();
            ["function_", "method_d", "arrow_function", "lambda", "closure_e", "func_literal", "async_block"]
                .iter()
                .any(|start| kind.starts_with(start))
        };
        let mut nodes = self.nodes_at(at);
        match wanted {
            Inside::Async => nodes.find(is_function).is_some_and(|function| {
                let words = self.text[function.start_byte()..].split(|it: char| !it.is_alphanumeric() && it != '_');
                words.take(5).any(|word| word == "async")
            }),
            Inside::Loop => nodes.take_while(|node| !is_function(node)).any(|node| {
                let is_loop = ["for_", "while_", "loop_", "enhanced_for"].iter().any(|it| node.kind().starts_with(it));
                is_loop && node.child_by_field_name("body").is_some_and(|body| body.start_position() <= at)
            }),
        }
    }
}

fn compiled<T>(slot: &OnceLock<Result<T, Fault>>, make: impl FnOnce() -> Result<T, Fault>) -> Result<&T, Fault> {
    slot.get_or_init(make).as_ref().map_err(Clone::clone)
}

impl Detector {
    pub fn new(rule: Rule) -> Self {
        Self { rule, globs: OnceLock::new(), patterns: OnceLock::new(), queries: Default::default() }
    }

    fn globs(&self) -> Result<&GlobSet, Fault> {
        compiled(&self.globs, || {
            gm_config::settings::globs(&self.rule.detection.files)
                .map_err(|cause| self.rule.fault(format_args!("has a bad glob: {cause}")))
        })
    }

    fn patterns(&self) -> Result<&[Vec<Regex>; 2], Fault> {
        let all = |patterns: &[String]| {
            let regexes = patterns.iter().map(|pattern| Regex::new(pattern)).collect::<Result<Vec<_>, _>>();
            regexes.map_err(|cause| self.rule.fault(format_args!("has a bad pattern: {cause}")))
        };
        let detection = &self.rule.detection;
        compiled(&self.patterns, || Ok([all(&detection.patterns)?, all(&detection.exclude_patterns)?]))
    }

    /// Tests do risky things on purpose, so only rules about testing read them.
    pub fn reads(&self, path: &str) -> Result<bool, Fault> {
        let (rule, detection) = (&self.rule, &self.rule.detection);
        let ending = paths::name(path).rsplit('.').next().unwrap_or(path);
        let is_its_kind = detection.file_types.iter().any(|it| it.trim_start_matches('.').eq_ignore_ascii_case(ending))
            || (!detection.files.is_empty() && self.globs()?.is_match(path))
            || (detection.file_types.is_empty() && detection.files.is_empty() && paths::is_code(path));
        let can_find = rule.is_a_fault() && (!detection.patterns.is_empty() || detection.query.is_some());
        Ok(is_its_kind
            && can_find
            && (!paths::is_test_side(path) || (rule.category == "testing" && !paths::is_test_data(path))))
    }

    fn by_query(&self, query: &str, source: &Source) -> Result<Vec<Point>, Fault> {
        let Some((language, tree)) = Language::of(source.path).zip(source.tree()) else { return Ok(Vec::new()) };
        let query = compiled(&self.queries[language as usize], || {
            let bad = |cause: &str| self.rule.fault(format_args!("has a bad query for {language:?}: {cause}"));
            let query = Query::new(language.parser_language(), query).map_err(|cause| bad(&cause.to_string()))?;
            query.capture_index_for_name("finding").map(|_| query).ok_or_else(|| bad("nothing is captured as @finding"))
        })?;
        let (mut cursor, mut found) = (QueryCursor::new(), Vec::new());
        let mut matches = cursor.matches(query, tree.root_node(), source.text.as_bytes());
        while let Some((hit, index)) = matches.next().zip(query.capture_index_for_name("finding")) {
            found.extend(hit.nodes_for_capture_index(index).map(|node| node.start_position()));
        }
        Ok(found)
    }

    /// The lines, from 1, that break the rule. Patterns pick lines, and a query then has to confirm them.
    pub fn find(&self, source: &Source, is_judged: impl Fn(u32) -> bool) -> Result<Vec<u32>, Fault> {
        let ([patterns, excluded], detection) = (self.patterns()?, &self.rule.detection);
        let (mut places, mut rows) = (Vec::new(), HashSet::new());
        for (row, first) in source.lines.iter().enumerate() {
            let (line, last) = source.calls.get(&row).map_or((*first, row), |(call, last)| (call, *last));
            if line.len() > LONGEST_LINE || !(row..=last).any(|row| is_judged(row as u32 + 1)) {
                continue;
            }
            let matches = patterns.iter().flat_map(|pattern| pattern.find_iter(line).map_while(Result::ok));
            let starts = matches.map(|it| it.end() - it.as_str().trim_start().len());
            let starts: Vec<_> = starts.filter(|column| *column < first.len()).collect();
            let is_excluded = || excluded.iter().any(|pattern| pattern.is_match(line).unwrap_or(false));
            if (patterns.is_empty() || !starts.is_empty()) && !is_excluded() {
                rows.insert(row);
                places.extend(starts.into_iter().map(|column| Point { row, column }));
            }
        }
        match &detection.query {
            Some(query) if !rows.is_empty() => places = self.by_query(query, source)?,
            _ => places.retain(|at| detection.in_text || !source.is_text(*at)),
        }
        places.retain(|at| rows.contains(&at.row) && detection.inside.is_none_or(|it| source.is_inside(it, *at)));
        let mut lines: Vec<_> = places.iter().map(|at| at.row as u32 + 1).collect();
        lines.sort_unstable();
        lines.dedup();
        Ok(lines)
    }

    /// Whether it compiles, finds each of its bad examples, and passes each good one.
    pub fn prove(&self) -> Result<(), Fault> {
        let (rule, detection) = (&self.rule, &self.rule.detection);
        self.patterns().and(self.globs())?;
        if !rule.is_a_fault() || (detection.patterns.is_empty() && detection.query.is_none()) {
            return Ok(());
        }
        for example in &rule.examples {
            let is_parsed = |ending: &&String| Language::of(&format!(".{ending}")).is_some();
            let mut endings: Vec<_> = detection.file_types.iter().filter(is_parsed).collect();
            endings.extend(endings.is_empty().then_some(&example.language));
            for (kind, text, breaks) in [("bad", &example.bad, true), ("good", &example.good, false)] {
                for (text, path) in endings.iter().filter_map(|it| Some((text.as_ref()?, format!("example.{it}")))) {
                    if self.find(&Source::new(&path, text), |_| true)?.is_empty() == breaks {
                        let verb = if breaks { "misses" } else { "reports" };
                        return Err(rule.fault(format_args!("{verb} its own {kind} example, as {path}")));
                    }
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_rule_finds_its_bad_example_and_passes_its_good_one() {
        let (rules, mut faults) = gm_config::packs::load(&[]);
        assert!(rules.len() >= 60, "{} {faults:#?}", rules.len());
        for detector in rules.into_iter().map(Detector::new) {
            let rule = &detector.rule;
            let has_both = rule.examples.iter().any(|it| it.bad.is_some() && it.good.is_some());
            assert!(has_both && rule.remedy().is_some() && !rule.detection.patterns.is_empty(), "{}", rule.id);
            faults.extend(detector.prove().err());
        }
        assert!(faults.is_empty(), "{faults:#?}");
    }
}
