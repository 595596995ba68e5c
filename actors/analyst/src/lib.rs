//! The analyst actor: sizes a task up from its words, the call graph and memory. It needs no model and no key.

use std::{collections::BTreeSet, sync::Arc};

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_config::{Tiers, auto};
use gm_messages::{
    Result,
    health::InspectIndex,
    insight::Impact,
    memory::Relevant,
    search::CodeSearch,
    task::{Analysis, AnalyzeTask, BlastRadius, Route},
    text,
};
use gm_storage::Project;

const MOST_SYMBOLS: usize = 5;
/// A change to something that more files than this reach is no small task.
const WIDE: usize = 25;

/// The first kind whose word the task has.
const KINDS: [(&str, &str); 7] = [
    ("docs", "typo typos spelling readme docs documentation document docstring changelog"),
    ("performance", "slow slower faster speed latency performance optimize optimise profile"),
    ("fix", "fix bug crash crashes broken fails failing error regression wrong incorrect"),
    ("refactor", "refactor rename restructure extract simplify migrate rewrite cleanup split"),
    ("test", "test tests coverage"),
    ("question", "why how what where explain investigate"),
    ("feature", "add implement support create introduce build allow new"),
];

pub struct AnalystActor {
    project: Arc<Project>,
}

impl Actor for AnalystActor {
    const NAME: &'static str = "analyst";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        Self { project }
    }
}

/// A task usually opens with its verb, so the first word decides if it can.
fn kind_of(prompt: &str) -> &'static str {
    let lowered = prompt.to_lowercase();
    let words: Vec<_> =
        lowered.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let among = |words: &[&str]| {
        KINDS.iter().find(|(_, signs)| signs.split(' ').any(|sign| words.contains(&sign))).map(|(kind, _)| *kind)
    };
    // "Fix the typo" and "Add tests" are named by their objects.
    let object = among(&words[words.len().min(1)..words.len().min(4)]).filter(|kind| ["docs", "test"].contains(kind));
    let first = among(&words[..words.len().min(1)]);
    object
        .filter(|kind| *kind == "docs" || first != Some("fix"))
        .or(first)
        .or_else(|| among(&words))
        .unwrap_or("change")
}

/// The words that are written as code: in backticks, before brackets, or made of several parts.
fn named_symbols(prompt: &str) -> Vec<String> {
    let asked: String = prompt.split("```").step_by(2).collect();
    let is_code = |name: &&str| {
        gm_words::parts(name).len() > 1 || asked.contains(&format!("`{name}`")) || asked.contains(&format!("{name}("))
    };
    let mut seen = BTreeSet::new();
    gm_words::identifiers(&asked)
        .filter(is_code)
        .filter(|name| seen.insert(*name))
        .take(MOST_SYMBOLS)
        .map(str::to_owned)
        .collect()
}

fn blast_radius(symbols: impl IntoIterator<Item = (String, Option<String>)>, call: &Call) -> BlastRadius {
    let (mut radius, mut files, mut tests) = (BlastRadius::default(), BTreeSet::new(), BTreeSet::new());
    for (symbol, path) in symbols {
        let request =
            Impact { symbol: Some(symbol.clone()), path, max_depth: Some(2), limit: Some(2000), ..Impact::default() };
        let Some(reach) = call.ask(request).ok().filter(|reach| !reach.defined_at.is_empty()) else { continue };
        radius.symbols.push(symbol);
        files.extend(reach.edges.into_iter().filter(|edge| !edge.ambiguous).map(|edge| edge.path));
        tests.extend(reach.tests.into_iter().map(|test| format!("{}:{} {}", test.path, test.line, test.symbol)));
    }
    BlastRadius { files: files.len(), tests: tests.into_iter().take(10).collect(), ..radius }
}

fn route(prompt: &str, rows: usize, of_named: impl FnOnce() -> BlastRadius) -> (&'static str, String) {
    let by_words = auto::choose(prompt, rows);
    let radius = (by_words.0 == "quick" && !["docs", "test", "question"].contains(&kind_of(prompt))).then(of_named);
    match radius.filter(|radius| radius.files > WIDE) {
        Some(wide) => {
            ("lean", format!("the task looks large: {} files reach {}", wide.files, text::some_of(&wide.symbols, 3)))
        }
        None => by_words,
    }
}

fn unplaced(prompt: &str) -> impl Iterator<Item = (String, Option<String>)> {
    named_symbols(prompt).into_iter().map(|symbol| (symbol, None))
}

impl Handle<Route> for AnalystActor {
    fn handle(&self, Route { prompt, rows }: Route, call: &Call) -> Result<(&'static str, String)> {
        let is_indexed = || call.ask(InspectIndex { reads_all: false }).is_ok_and(|index| index.complete);
        Ok(route(&prompt, rows, || {
            let is_worth_asking = !named_symbols(&prompt).is_empty() && is_indexed();
            blast_radius(unplaced(&prompt).filter(|_| is_worth_asking), call)
        }))
    }
}

impl Handle<AnalyzeTask> for AnalystActor {
    fn handle(&self, AnalyzeTask { prompt }: AnalyzeTask, call: &Call) -> Result<Analysis> {
        let (prompt, mut notices) = (text::required("prompt", &prompt)?, Vec::new());
        let search = CodeSearch { query: text::clip(&prompt, 1000), k: Some(6), ..CodeSearch::default() };
        let found = call.ask(search).unwrap_or_else(|error| {
            notices.push(format!("Related code is missing: {}. {}", error.message, error.hint));
            Default::default()
        });
        notices.extend(found.notices.into_iter().filter(|_| !found.index_current));
        let of_named = blast_radius(unplaced(&prompt), call);
        let (route, reason) = match Tiers::of(&self.project).configured_workflow()? {
            Some(set) => (set.name, "the configuration sets the workflow".to_owned()),
            None => {
                let (route, reason) = route(&prompt, 0, || of_named.clone());
                (route.to_owned(), reason)
            }
        };
        let best = found.hits.iter().filter_map(|hit| Some((hit.symbol.clone()?, Some(hit.path.clone())))).take(2);
        let place = |hit: &gm_messages::search::Hit| {
            format!("{}:{} {}", hit.path, hit.line, hit.symbol.as_deref().unwrap_or_default())
        };
        let walks = call.ask(Relevant { task: prompt.clone(), walks: true })?;
        Ok(Analysis {
            kind: kind_of(&prompt).to_owned(),
            route,
            reason,
            related: found.hits.iter().map(|hit| place(hit).trim_end().to_owned()).collect(),
            blast_radius: if of_named.symbols.is_empty() { blast_radius(best, call) } else { of_named },
            memories: call.ask(Relevant { task: prompt, walks: false })?,
            similar_walks: walks.into_iter().map(|walk| text::clip(&walk.text, 400)).collect(),
            notices,
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_verb_and_its_object_name_the_kind() {
        for (prompt, kind) in [
            ("Fix the typo in the intro", "docs"),
            ("Fix the failing test", "fix"),
            ("Add tests for the parser", "test"),
            ("Add an error page", "feature"),
            ("Why does login fail?", "question"),
            ("The export is slow", "performance"),
            ("Urgent compliance brush-up", "change"),
        ] {
            assert_eq!(super::kind_of(prompt), kind, "{prompt}");
        }
    }
}
