//! `codesearch`: ranked hits, and its exact modes.

mod lexical;
pub mod passages;
mod query;
mod rank;

use gm_actor::{Call, Handle, Lifetime};
use gm_config::settings::Settings;
use gm_messages::{
    Error, Result,
    embed::{CountVectors, Nearest},
    search::{CodeSearch, Combine, Found, Grep, GrepMode, Hit, SearchMode, Texts},
    text,
    tree::Freshness,
};
use gm_syntax::paths;
use std::sync::Arc;

pub use self::lexical::Bm25;
use self::{query::Query, rank::Ranker};
use crate::{IndexActor, corpus::FileId, scope::Scope, view::View, words};

const LONGEST_QUERY: usize = 4096;
const MOST_RANKED: usize = 200;
const NEIGHBOURS: usize = 60;
const SNIPPET_LINES: usize = 3;

impl Handle<CodeSearch> for IndexActor {
    fn handle(&self, request: CodeSearch, call: &Call) -> Result<Found> {
        if request.query.trim().is_empty() || request.query.len() > LONGEST_QUERY {
            return Err(Error::invalid(
                format!("`query` must have 1 to {LONGEST_QUERY} bytes"),
                "Say what to find, in a few words.",
            ));
        }
        let settings = Settings::load(&self.project)?;
        let scope = Scope::new(&self.project, Texts::all(&request.path), &request.glob, &request.exclude)?;
        let most = |usual| request.k.map_or(usual, |most| if most == 0 { usize::MAX } else { most });
        match request.mode.unwrap_or_default() {
            SearchMode::Dual => self.ranked(&request, &scope, most(10).min(MOST_RANKED), &settings, call),
            SearchMode::Filename => Ok(by_name(
                &*self.keeper.view(&settings, Freshness::Watched, call)?,
                &self.name_matcher(&request.query)?,
                &scope,
                most(50),
            )),
            SearchMode::Commits => {
                let query = Query::new(&request.query);
                let terms: Vec<_> = query.terms.iter().map(|term| term.text.as_str()).collect();
                let (mut commits, notice) = self.search_commits(&terms, &scope, Bm25::new(&settings), call)?;
                commits.truncate(most(10));
                Ok(Found { commits, index_current: true, notices: Vec::from_iter(notice), ..Found::default() })
            }
            mode => self.exact(mode, most(50), request, call),
        }
    }
}

/// How well a path matches; lower is better.
type NameMatcher = Box<dyn Fn(&str) -> Option<usize>>;

fn by_name(view: &View, matcher: &NameMatcher, scope: &Scope, most: usize) -> Found {
    let paths = view.corpus.ids().map(|file| view.path(file));
    let mut ranked: Vec<_> = paths
        .filter_map(|path| Some((matcher(path)?, path.len(), path)))
        .filter(|(.., path)| scope.has(path))
        .collect();
    ranked.sort_unstable();
    let hit = |(.., path): &(usize, usize, &str)| Hit {
        path: (*path).to_owned(),
        line: 1,
        end_line: 1,
        symbol: None,
        snippet: String::new(),
    };
    Found {
        hits: ranked.iter().take(most).map(hit).collect(),
        index_current: true,
        truncated: ranked.len() > most,
        ..Found::default()
    }
}

impl IndexActor {
    /// A glob, or words that the path must all have.
    fn name_matcher(&self, query: &str) -> Result<NameMatcher> {
        if query.contains(['*', '?', '{']) {
            let globs = Scope::new(&self.project, &[], &Some(Texts::One(query.trim().to_owned())), &None)?;
            return Ok(Box::new(move |path| globs.has(path).then_some(0)));
        }
        let query = query.trim().to_lowercase();
        Ok(Box::new(move |path| {
            let path =
                Some(path.to_lowercase()).filter(|path| query.split_whitespace().all(|word| path.contains(word)))?;
            let name = paths::name(&path);
            let tests = [
                name == query || name.split('.').next() == Some(&query),
                name.starts_with(&query),
                name.contains(&query),
                true,
            ];
            tests.iter().position(|holds| *holds)
        }))
    }

    fn exact(&self, mode: SearchMode, most: usize, request: CodeSearch, call: &Call) -> Result<Found> {
        let words: Vec<_> = request.query.split_whitespace().map(regex_syntax::escape).collect();
        let pattern = match request.combine.unwrap_or_default() {
            _ if mode == SearchMode::Regex => request.query,
            Combine::Phrase => regex_syntax::escape(&request.query),
            Combine::Or => words.join("|"),
            Combine::And if words.len() > 5 => {
                return Err(Error::invalid("`and` takes at most 5 words", "Leave the commonest out."));
            }
            Combine::And => in_any_order(&words),
        };
        let grepped = self.handle(
            Grep {
                pattern,
                regex: Some(true),
                mode: (mode == SearchMode::Comments).then_some(GrepMode::Comments),
                path: request.path,
                glob: request.glob,
                exclude: request.exclude,
                max_results: Some(most),
                ..Grep::default()
            },
            call,
        )?;
        // The symbol is a courtesy, for which nobody should wait on a build.
        let view = self.keeper.view(&Settings::load(&self.project)?, Freshness::Watched, call)?;
        let hit = |found: gm_messages::search::Match| {
            let (facts, line) =
                (view.corpus.find(&found.path).and_then(|file| view.facts(file).ok()), found.line as u32);
            let symbol = facts
                .and_then(|facts| Some(facts.outline.symbols[facts.outline.symbol_at(line)? as usize].qualified()));
            Hit { path: found.path, line, end_line: line, symbol, snippet: found.text }
        };
        Ok(Found {
            hits: grepped.matches.into_iter().map(hit).collect(),
            index_current: true,
            truncated: !grepped.exhaustive,
            notices: grepped.notices,
            ..Found::default()
        })
    }

    fn ranked(
        &self,
        request: &CodeSearch,
        scope: &Scope,
        most: usize,
        settings: &Settings,
        call: &Call,
    ) -> Result<Found> {
        let (view, query) = (self.keeper.ready(settings, call)?, Query::new(&request.query));
        let mut ranker = Ranker::new(&view, &query, scope, request.docs, settings)?;
        let mut notices = view.notices();
        // A name is spelled one way, so its meaning adds nothing.
        let meaning = (!query.is_a_name).then(|| self.neighbours(&view, request, scope, settings, call)).transpose();
        let is_hybrid = match meaning {
            Ok(Some((neighbours, coverage))) => {
                ranker.add_meaning(&neighbours, coverage)?;
                notices.extend(
                    (coverage < 0.5).then(|| format!("Only {:.0}% of the code has vectors so far.", coverage * 100.0)),
                );
                true
            }
            Ok(None) => false,
            Err(error) => {
                notices.push(format!("Search is lexical only: {}. {}", error.message, error.hint).trim().to_owned());
                false
            }
        };
        let hits = ranker
            .best(most)
            .into_iter()
            .map(|(file, chunk)| hit(&view, &query, file, chunk))
            .collect::<Result<Vec<_>>>()?;
        let ranking = Some(if is_hybrid { "hybrid" } else { "lexical" }.to_owned());
        Ok(Found {
            hits: hits.into_iter().flatten().collect(),
            index_current: view.is_current(),
            ranking,
            notices,
            ..Found::default()
        })
    }

    /// The nearest passages, and the share of the code that has vectors.
    fn neighbours(
        &self,
        view: &Arc<View>,
        request: &CodeSearch,
        scope: &Scope,
        settings: &Settings,
        call: &Call,
    ) -> Result<(Vec<(u64, f32)>, f32)> {
        let lacking = |message: &str, hint: &str| Err(Error::new(gm_messages::Code::ModelUnavailable, message, hint));
        if !settings.embed.enabled {
            return lacking("`embed.enabled` is false", "");
        }
        let failure = self.keeper.embed_behind(view, settings, call);
        match (call.ask(CountVectors)?, failure) {
            (0, Some(failure)) => Err(failure),
            (0, None) if self.keeper.lifetime == Lifetime::Server => {
                lacking("there are no vectors yet", "They are made in the background, if the model can be had.")
            }
            (0, None) => lacking("there are no vectors yet", "`codeinsight_index {embeddings: true}` makes them."),
            (vectors, _) => {
                let count = NEIGHBOURS * if scope.is_everything() { 1 } else { 10 };
                Ok((
                    call.ask(Nearest { shelf: gm_messages::embed::Shelf::Code, query: request.query.clone(), count })?,
                    (vectors as f32 / *view.source_chunks.get_or_init(|| passages::of_source(view)) as f32).min(1.0),
                ))
            }
        }
    }
}

fn in_any_order(words: &[String]) -> String {
    let starting_with =
        |at: usize| format!("{}.*(?:{})", words[at], in_any_order(&[&words[..at], &words[at + 1..]].concat()));
    if let [only] = words { only.clone() } else { (0..words.len()).map(starting_with).collect::<Vec<_>>().join("|") }
}

/// Starts at the definition in the chunk that the query is most about, or else at the line that it is most about.
fn hit(view: &View, query: &Query, file: FileId, chunk: u32) -> Result<Option<Hit>> {
    let (facts, source) = (view.facts(file)?, view.text(file));
    let Some((chunk, _)) = facts.chunks.get(chunk as usize) else { return Ok(None) };
    let lines: Vec<_> = source.get(chunk.bytes.clone()).unwrap_or_default().lines().collect();
    let shared = |text: &str| {
        let mut terms = " ".to_owned();
        words::write(text, &mut terms);
        query.terms.iter().filter(|term| terms.contains(&format!(" {} ", term.text))).count()
    };
    let within = facts.outline.symbols.iter().filter(|symbol| (chunk.line..=chunk.end_line).contains(&symbol.line));
    let about = |symbol: &&gm_outline::Symbol| {
        let is_named = query.names.iter().any(|(name, _)| *name == symbol.name);
        (
            is_named,
            symbol.kind != gm_outline::Kind::Block,
            shared(&symbol.name),
            symbol.end_line.min(chunk.end_line) - symbol.line,
        )
    };
    let defined = within.rev().max_by_key(about).filter(|symbol| !query.is_a_name || about(symbol).0);
    let best_line =
        || (chunk.line..).zip(&lines).max_by_key(|(at, line)| (shared(line), std::cmp::Reverse(*at))).map(|(at, _)| at);
    let line = defined.map(|symbol| symbol.line).or_else(best_line).unwrap_or(chunk.line);
    let around = || Some(&facts.outline.symbols[facts.outline.symbol_at(line)? as usize]);
    let shown = lines
        .iter()
        .skip((line - chunk.line) as usize)
        .take(SNIPPET_LINES)
        .map(|line| text::clip(line.trim_end(), 160));
    Ok(Some(Hit {
        path: view.path(file).to_owned(),
        line,
        end_line: defined.map_or(chunk.end_line, |symbol| symbol.end_line),
        symbol: defined.or_else(around).map(gm_outline::Symbol::qualified),
        snippet: shown.collect::<Vec<_>>().join("\n").trim_end().to_owned(),
    }))
}
