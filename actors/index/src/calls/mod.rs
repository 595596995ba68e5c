//! `callers`, `callees` and `impact`.

mod changed;
mod modules;
mod resolve;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use gm_actor::{Call, Handle};
use gm_config::settings::Settings;
use gm_messages::{
    Code, Error, Result,
    insight::{CallEdge, Callees, Callers, Direction, Impact, Reach},
    text,
};
use gm_outline::{Kind, Receiver};
use gm_syntax::paths;
use rayon::prelude::*;

use self::resolve::Targets;
pub use self::{
    modules::{Locator, Modules},
    resolve::{Def, Resolver, shown},
};
use crate::{
    IndexActor,
    corpus::{self, FileId},
    document::{Facts, Tag},
    scope::Scope,
};

const DEEPEST: usize = 10;
const MOST_EDGES: usize = 100_000;
const MOST_DEFINITIONS_SHOWN: usize = 25;
/// A walk stops spreading once it has read this many files for each edge that it may show.
const FILES_AN_EDGE: usize = 20;
const TOP_LEVEL: &str = "(top level)";

/// A call, with what it goes to.
struct Site {
    file: FileId,
    facts: Arc<Facts>,
    call: usize,
    targets: Targets,
}

struct Walker<'a> {
    resolver: Resolver<'a>,
    /// The calls of each name that has been looked up.
    sites: HashMap<String, Arc<Vec<Site>>>,
    files_left: usize,
    is_cut: bool,
    /// Each edge, with the symbols to go on from.
    found: Vec<(CallEdge, Vec<Def>)>,
}

impl Walker<'_> {
    fn sites_in(&self, file: FileId, wanted: impl Fn(&Facts, &gm_outline::Call) -> bool) -> Result<Vec<Site>> {
        let facts = self.resolver.view.facts(file)?;
        let calls = facts.outline.calls.iter().enumerate().filter(|(_, call)| wanted(&facts, call));
        calls
            .map(|(at, call)| {
                Ok(Site { file, facts: facts.clone(), call: at, targets: self.resolver.resolve(file, &facts, call)? })
            })
            .collect()
    }

    fn sites_of(&mut self, name: &str) -> Result<Arc<Vec<Site>>> {
        if let Some(known) = self.sites.get(name) {
            return Ok(known.clone());
        }
        let mut files = self.resolver.view.tagged(Tag::Calls, name)?;
        self.is_cut |= files.len() > self.files_left;
        files.truncate(self.files_left);
        self.files_left -= files.len();
        let in_file = |file: &FileId| {
            let facts = self.resolver.view.facts(*file)?;
            let renamed = facts
                .outline
                .imports
                .iter()
                .filter(|import| import.name.as_deref().unwrap_or(gm_outline::DEFAULT) == name);
            let aliases: Vec<_> = renamed.map(|import| &import.alias).collect();
            self.sites_in(*file, |_, call| {
                call.name == name || (aliases.contains(&&call.name) && call.receiver == Receiver::None)
            })
        };
        let sites = if files.len() > 8 {
            files.par_iter().map(in_file).collect()
        } else {
            files.iter().map(in_file).collect::<Result<Vec<_>>>()
        }?;
        Ok(self.sites.entry(name.to_owned()).or_insert(Arc::new(sites.into_iter().flatten().collect())).clone())
    }

    fn edge(&self, site: &Site, callee: Option<&Def>, ambiguous: bool, depth: usize) -> (CallEdge, Option<Def>) {
        let (view, call) = (self.resolver.view, &site.facts.outline.calls[site.call]);
        let caller = call.caller.map(|at| Def { file: site.file, facts: site.facts.clone(), at });
        let edge = CallEdge {
            ambiguous,
            depth,
            path: view.path(site.file).to_owned(),
            line: call.line,
            caller: caller.as_ref().map_or(TOP_LEVEL.to_owned(), |caller| caller.symbol().qualified()),
            callee: callee.map_or(call.name.clone(), |callee| callee.symbol().qualified()),
            callee_path: callee.map(|callee| view.path(callee.file).to_owned()),
        };
        (edge, caller)
    }

    fn add_callers(&mut self, defs: &[Def], depth: usize) -> Result<()> {
        // For each name, the symbols that a call may resolve to, with the one that it then reaches and how surely.
        let mut wanted = std::collections::BTreeMap::<String, HashMap<_, (&Def, bool)>>::new();
        for def in defs {
            let symbol = def.symbol();
            let class = symbol.parent.filter(|_| symbol.is_constructor()).map(|at| Def { at, ..def.clone() });
            for (target, is_sure) in self
                .resolver
                .overridden(def)?
                .into_iter()
                .map(|base| (base, false))
                .chain([def.clone()].into_iter().chain(class).map(|it| (it, true)))
            {
                for name in [target.symbol().name.as_str()]
                    .into_iter()
                    .chain(target.symbol().is_default.then_some(gm_outline::DEFAULT))
                {
                    let known = wanted.entry(name.to_owned()).or_default().entry(target.id()).or_insert((def, is_sure));
                    *known = if is_sure { (def, true) } else { *known };
                }
            }
        }
        for (name, wanted) in wanted {
            for site in self.sites_of(&name)?.iter() {
                let reached: Vec<_> = site.targets.defs.iter().filter_map(|def| wanted.get(&def.id())).collect();
                let Some((callee, is_sure)) = reached.iter().max_by_key(|(_, is_sure)| *is_sure) else { continue };
                let is_one = reached.iter().all(|(other, _)| other.id() == callee.id()) || !site.targets.is_ambiguous;
                let (edge, caller) =
                    self.edge(site, is_one.then_some(*callee), site.targets.is_ambiguous || !is_sure, depth);
                self.found.push((edge, Vec::from_iter(caller)));
            }
        }
        Ok(())
    }

    /// The calls of a name that the project does not define, or no longer does.
    fn add_callers_of_name(&mut self, name: &str) -> Result<()> {
        for site in self.sites_of(name)?.iter().filter(|site| site.targets.defs.is_empty()) {
            let (edge, caller) = self.edge(site, None, false, 1);
            self.found.push((edge, Vec::from_iter(caller)));
        }
        Ok(())
    }

    fn add_callees(&mut self, defs: &[Def], depth: usize) -> Result<()> {
        for def in defs {
            let is_inside =
                |facts: &Facts, call: &gm_outline::Call| facts.outline.around(call.caller).any(|(at, _)| at == def.at);
            for site in self.sites_in(def.file, is_inside)? {
                let Targets { defs, is_ambiguous } = &site.targets;
                // Calls into libraries are worth seeing only at the first step.
                if depth == 1 || !defs.is_empty() {
                    let (edge, _) = self.edge(
                        &site,
                        defs.first().filter(|_| !is_ambiguous || defs.len() == 1),
                        *is_ambiguous,
                        depth,
                    );
                    self.found.push((edge, defs.clone()));
                }
            }
        }
        Ok(())
    }
}

/// The definitions of `name`, `Type.name` or `module.name`, and the name alone.
pub fn definitions<'a>(resolver: &Resolver, symbol: &'a str, scope: &Scope) -> Result<(Vec<Def>, &'a str)> {
    let mut parts = symbol.trim().trim_end_matches("()").rsplit(['.', ':', '#']).filter(|part| !part.is_empty());
    let (name, outer) = (parts.next().unwrap_or(symbol), parts.next());
    let fits = |def: &Def| {
        let (path, owner) = (resolver.view.path(def.file), def.symbol().owner.as_str());
        let is_in_module =
            |outer| owner.is_empty() && [corpus::module(path), corpus::folder(path)].map(paths::name).contains(&outer);
        scope.has(path) && outer.is_none_or(|outer| owner == outer || is_in_module(outer))
    };
    Ok((resolver.named(name, fits)?, name))
}

fn one_step(Callers { symbol, path, max_depth, direction, limit }: Callers, usual: Direction) -> Impact {
    let (max_depth, direction, limit) = (max_depth.or(Some(1)), direction.or(Some(usual)), limit.or(Some(25)));
    Impact { symbol: Some(symbol), path, max_depth, direction, limit, through_ambiguous: false }
}

impl Handle<Callers> for IndexActor {
    fn handle(&self, request: Callers, call: &Call) -> Result<Reach> {
        self.handle(one_step(request, Direction::Upstream), call)
    }
}

impl Handle<Callees> for IndexActor {
    fn handle(&self, Callees(request): Callees, call: &Call) -> Result<Reach> {
        self.handle(one_step(request, Direction::Downstream), call)
    }
}

impl Handle<Impact> for IndexActor {
    fn handle(&self, request: Impact, call: &Call) -> Result<Reach> {
        let (view, scope) = (
            self.keeper.ready(&Settings::load(&self.project)?, call)?,
            Scope::of_folder(&self.project, &request.path)?,
        );
        let (most, depth) =
            (request.limit.unwrap_or(50).clamp(1, MOST_EDGES), request.max_depth.unwrap_or(3).clamp(1, DEEPEST));
        let is_upstream = request.direction.unwrap_or_default() == Direction::Upstream;
        let mut walker = Walker {
            resolver: Resolver::new(&view),
            sites: HashMap::default(),
            files_left: most.max(50) * FILES_AN_EDGE,
            is_cut: false,
            found: Vec::new(),
        };
        let mut reach = Reach { index_current: view.is_current(), notices: view.notices(), ..Reach::default() };
        let (start, gone) = match &request.symbol {
            None => self.changed(&view, &scope, &mut reach.notices, call)?,
            Some(symbol) => match definitions(&walker.resolver, symbol, &scope)? {
                (defs, name) if defs.is_empty() => {
                    let is_only_called = is_upstream
                        && !view.tagged(Tag::Calls, name)?.is_empty()
                        && view.tagged(Tag::Defines, name)?.is_empty();
                    if !is_only_called && view.is_current() {
                        return Err(self.no_such_symbol(&walker.resolver, symbol, name)?);
                    }
                    reach
                        .notices
                        .push(format!("No definition of `{name}` is known, so these are the calls of that name."));
                    (defs, vec![name.to_owned()])
                }
                (defs, _) => (defs, Vec::new()),
            },
        };
        let values = text::some_of(
            start.iter().filter(|def| def.symbol().kind == Kind::Variable).map(|def| &def.symbol().name),
            5,
        );
        reach.notices.extend(
            (!values.is_empty()).then(|| format!("Only calls are followed; `grep` finds what reads {values}.")),
        );
        gone.iter().filter(|_| is_upstream).try_for_each(|name| walker.add_callers_of_name(name))?;

        let (mut seen, mut frontier, mut edges): (HashSet<_>, _, _) =
            (start.iter().map(Def::id).collect(), start.clone(), Vec::new());
        let mut reached = if request.symbol.is_none() { start.clone() } else { Vec::new() };
        for step in 1..=depth {
            call.cancel.check()?;
            if is_upstream { walker.add_callers(&frontier, step) } else { walker.add_callees(&frontier, step) }?;
            frontier.clear();
            for (edge, next) in walker.found.drain(..) {
                frontier.extend(
                    next.into_iter()
                        .filter(|def| (request.through_ambiguous || !edge.ambiguous) && seen.insert(def.id())),
                );
                edges.push(edge);
            }
            reached.extend(frontier.iter().cloned());
            walker.is_cut |= !is_upstream && step < depth && edges.len() > most * FILES_AN_EDGE;
            if walker.is_cut {
                reach.notices.push(format!(
                    "So much is reached that the search stopped at depth {step}; a larger `limit` goes further."
                ));
                break;
            }
        }
        let rank = |edge: &CallEdge| (edge.ambiguous, !is_upstream && edge.callee_path.is_none());
        edges.sort_by(|one, other| rank(one).cmp(&rank(other)).then_with(|| one.cmp(other)));
        edges.dedup();
        if is_upstream && request.max_depth != Some(1) || request.symbol.is_none() {
            let is_test = |def: &&Def| {
                def.symbol().is_test
                    || (def.symbol().name.starts_with("test") && paths::is_test_side(view.path(def.file)))
            };
            reach.tests = reached.iter().filter(is_test).map(|def| def.shown(&view)).collect();
            reach.tests.sort();
        }
        reach.defined_at = start.iter().take(most.max(MOST_DEFINITIONS_SHOWN)).map(|def| def.shown(&view)).collect();
        (reach.total, reach.truncated) = (edges.len(), walker.is_cut || edges.len() > most || reach.tests.len() > most);
        edges.truncate(most);
        reach.tests.truncate(most);
        Ok(Reach { edges, ..reach })
    }
}

impl IndexActor {
    fn no_such_symbol(&self, resolver: &Resolver, symbol: &str, name: &str) -> Result<Error> {
        let namesakes: Vec<_> = resolver
            .named(name, |_| true)?
            .iter()
            .take(3)
            .map(|def| format!("{} in {}", def.symbol().qualified(), resolver.view.path(def.file)))
            .collect();
        if !namesakes.is_empty() {
            let message = format!("no definition of `{name}` has that type or is under that `path`");
            return Ok(Error::new(Code::NotFound, message, format!("There is {}.", namesakes.join(", "))));
        }
        let near = crate::insight::similar_names(resolver.view, name, 3)?;
        let hint = format!(
            "{}`codesearch` finds a symbol by what it does.",
            text::suggest(&Vec::from_iter(near.iter().map(String::as_str)))
        );
        Ok(Error::new(Code::NotFound, format!("there is no symbol `{}`", text::clip(symbol, 80)), hint))
    }
}
