//! `architecture`: how a project's parts depend on one another, going by imports.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    path::Path,
};

use gm_actor::{Call, Handle};
use gm_messages::{
    Error, Result,
    advice::{Architecture, Aspect, Declarations, DeclaredIn, Dependency, Hub, Structure},
    config::Notation,
    graph::{Edge, Graph, State},
    insight::{Action, CodeInsight},
    search::{CodeSearch, Texts},
    text,
    tree::{Freshness, TakePicture},
};
use gm_syntax::paths;
use petgraph::graphmap::DiGraphMap;

use crate::{AdviserActor, layers};

const SEVERAL: usize = 5;
const DEEPEST: usize = 12;

/// One line that imports one file.
#[derive(Clone, Copy)]
struct Link<'a> {
    from: &'a str,
    to: &'a str,
    line: u32,
}

fn links(files: &[DeclaredIn]) -> Vec<Link<'_>> {
    let mut links = Vec::new();
    for (file, import) in files.iter().flat_map(|file| file.imports.iter().map(move |import| (file, import))) {
        let targets = import.files.iter().filter(|target| paths::is_source(target));
        links.extend(targets.map(|to| Link { from: &file.path, to, line: import.line }));
    }
    links
}

/// Its first `depth` folders; a file that is not that deep is a module by itself, if `alone`.
fn module(path: &str, depth: usize, alone: bool) -> &str {
    match path.match_indices('/').nth(depth - 1) {
        Some((end, _)) => &path[..end],
        None if alone => path,
        None => path.rsplit_once('/').map_or(".", |(folder, _)| folder),
    }
}

/// The heaviest first.
fn grouped<'a>(links: impl IntoIterator<Item = (&'a str, &'a str, (&'a str, u32))>) -> Vec<Dependency> {
    let mut places = BTreeMap::<_, BTreeSet<_>>::new();
    for (from, to, place) in links.into_iter().filter(|(from, to, _)| from != to) {
        places.entry((from, to)).or_default().insert(place);
    }
    let edge = |((from, to), places): ((&str, &str), BTreeSet<(&str, u32)>)| Dependency {
        from: from.to_owned(),
        to: to.to_owned(),
        imports: places.len(),
        at: places.first().map(|(path, line)| format!("{path}:{line}")).unwrap_or_default(),
    };
    let mut edges: Vec<_> = places.into_iter().map(edge).collect();
    edges.sort_by_key(|edge| Reverse(edge.imports));
    edges
}

fn modules(links: &[Link], depth: Option<usize>) -> Vec<Dependency> {
    let at = |depth: usize, alone: bool| {
        grouped(links.iter().map(|it| (module(it.from, depth, alone), module(it.to, depth, alone), (it.from, it.line))))
    };
    let shows_several = |edges: &Vec<Dependency>| {
        edges.iter().flat_map(|it| [&it.from, &it.to]).collect::<BTreeSet<_>>().len() >= SEVERAL
    };
    match depth {
        Some(depth) => at(depth.clamp(1, DEEPEST), false),
        None => (1..DEEPEST).map(|depth| at(depth, false)).find(shows_several).unwrap_or_else(|| at(DEEPEST, true)),
    }
}

/// The groups of modules that reach one another, and the imports within them: the lightest are the ones to cut.
fn knots(edges: Vec<Dependency>) -> (Vec<Vec<String>>, Vec<Dependency>) {
    let graph: DiGraphMap<&str, ()> = edges.iter().map(|edge| (&*edge.from, &*edge.to)).collect();
    let knots = petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|knot| knot.len() > 1);
    let mut knots: Vec<BTreeSet<_>> = knots.map(|knot| knot.into_iter().map(str::to_owned).collect()).collect();
    knots.sort_by_key(|knot| Reverse(knot.len()));
    let is_within = |edge: &Dependency| knots.iter().any(|knot| knot.contains(&edge.from) && knot.contains(&edge.to));
    let within = edges.into_iter().rev().filter(is_within).collect();
    (knots.into_iter().map(Vec::from_iter).collect(), within)
}

/// A shortest chain of imports from anything in one place to anything in another.
fn chain(links: &[Link], from: &str, to: &str) -> Vec<Dependency> {
    let mut leaving = HashMap::<_, Vec<_>>::new();
    links.iter().for_each(|link| leaving.entry(link.from).or_default().push(*link));
    let mut queue: VecDeque<_> = links.iter().filter(|link| Path::new(link.from).starts_with(from)).copied().collect();
    let mut reached_by: HashMap<_, Option<Link>> = queue.iter().map(|link| (link.from, None)).collect();
    while let Some(link) = queue.pop_front() {
        if Path::new(link.to).starts_with(to) {
            let back: Vec<_> = std::iter::successors(Some(link), |link| reached_by[link.from]).collect();
            return back.iter().rev().flat_map(|it| grouped([(it.from, it.to, (it.from, it.line))])).collect();
        }
        reached_by.entry(link.to).or_insert_with(|| {
            queue.extend(leaving.get(link.to).into_iter().flatten());
            Some(link)
        });
    }
    Vec::new()
}

fn hubs(links: &[Link]) -> Vec<Hub> {
    // Go imports a whole folder.
    let unit = |path| if str::ends_with(path, ".go") { module(path, DEEPEST, false) } else { path };
    let pairs = links.iter().map(|link| (unit(link.from), unit(link.to)));
    let graph: DiGraphMap<&str, ()> = pairs.filter(|(from, to)| from != to).collect();
    let hub = |path: &str| Hub {
        path: path.to_owned(),
        imported_by: graph.neighbors_directed(path, petgraph::Incoming).count(),
        imports: graph.neighbors(path).count(),
    };
    let mut hubs: Vec<_> = graph.nodes().map(hub).collect();
    hubs.sort_by_key(|hub| Reverse(hub.imported_by + hub.imports));
    hubs
}

/// Definitions whose names have the query's words, then code that does what it says.
fn existing(query: &str, path: &Option<String>, structure: &mut Structure, call: &Call) -> Result<()> {
    let mut found = Vec::new();
    let is_a_name = |word: &&str| gm_words::parts(word).len() > 1 || *word == query;
    for name in gm_words::identifiers(query).filter(is_a_name).take(3) {
        let request = CodeInsight { action: Some(Action::Find), symbol: Some(name.to_owned()), ..Default::default() };
        let symbols = call.ask(CodeInsight { path: path.clone(), limit: Some(5), ..request })?.symbols;
        found.extend(symbols.into_iter().flatten().map(|it| (it.path, it.line, it.symbol, "by its name")));
    }
    let words = gm_words::identifiers(query).flat_map(gm_words::parts).collect::<Vec<_>>().join(" ");
    let search = CodeSearch { query: words, k: Some(12), path: path.clone().map(Texts::One), ..Default::default() };
    let reply = call.ask(search)?;
    found.extend(reply.hits.into_iter().filter_map(|it| Some((it.path, it.line, it.symbol?, "by what it does"))));
    let mut seen = BTreeSet::new();
    found.retain(|(path, _, symbol, _)| paths::is_source(path) && seen.insert((path.clone(), symbol.clone())));
    structure.existing =
        found.iter().take(8).map(|(path, line, name, why)| format!("{path}:{line} {name} ({why})")).collect();
    structure.notices = reply.notices;
    Ok(())
}

fn draw(edges: &[Dependency], notation: Notation) -> String {
    // The drawing compares keys without regard to case, and paths do not.
    let names: BTreeSet<_> = edges.iter().flat_map(|edge| [&edge.from, &edge.to]).collect();
    let keys: BTreeMap<_, _> = names.into_iter().zip(1..).map(|(name, at): (_, u32)| (name, at.to_string())).collect();
    let state =
        |(name, key): (&&String, &String)| State { key: key.clone(), label: Some((*name).clone()), ..State::default() };
    let edge = |it: &Dependency| Edge {
        from: keys[&it.from].clone(),
        to: keys[&it.to].clone(),
        label: Some(it.imports.to_string()),
        ..Edge::default()
    };
    let (states, edges) = (keys.iter().map(state).collect(), edges.iter().map(edge).collect());
    gm_config::drawing::draw(&Graph { states, edges, ..Graph::default() }, notation, false)
}

impl AdviserActor {
    fn by_imports(&self, request: &Architecture, structure: &mut Structure, call: &Call) -> Result<()> {
        let picture = call.ask(TakePicture(Freshness::Watched))?;
        let files = self.files_in(&picture, request.path.as_deref().unwrap_or("."))?;
        let declared =
            call.ask(Declarations(files.into_iter().filter(|it| paths::is_source(it)).cloned().collect()))?;
        let links = links(&declared.files);
        structure.notices = declared.notices.clone();
        let end = |field: &str, place: &Option<String>| {
            let place = text::required(field, place.as_deref().unwrap_or_default())?;
            self.files_in(&picture, &place).and_then(|_| self.project.relative(&place))
        };
        match request.action.unwrap_or_default() {
            Aspect::Path => structure.edges = chain(&links, &end("from", &request.from)?, &end("to", &request.to)?),
            Aspect::Cycles => (structure.cycles, structure.edges) = knots(modules(&links, request.depth)),
            Aspect::Hubs => structure.hubs = hubs(&links),
            Aspect::Layers => {
                let layers = self.counsel(call)?.layers;
                if layers.is_empty() {
                    let hint =
                        "Add `\"layers\": [{\"name\": \"ui\", \"paths\": [\"src/ui\"]}, ...]` to .gm/gm.config.json.";
                    return Err(Error::invalid("the project declares no layers, or did not when the walk began", hint));
                }
                structure.notices.extend(layers::empty(&layers, &picture));
                let breaches = layers::breaches(&layers, &declared.files)?.into_iter();
                structure.edges = breaches.flat_map(|it| grouped([(it.from, it.to, (it.path, it.line))])).collect();
            }
            _ => structure.edges = modules(&links, request.depth),
        }
        Ok(())
    }
}

impl Handle<Architecture> for AdviserActor {
    fn handle(&self, request: Architecture, call: &Call) -> Result<Structure> {
        let (mut structure, limit) = (Structure::default(), request.limit.unwrap_or(40));
        match request.action.unwrap_or_default() {
            Aspect::Exists => {
                let query = text::required("query", request.query.as_deref().unwrap_or_default())?;
                existing(&query, &request.path, &mut structure, call)?;
            }
            Aspect::Hotspots => {
                let hotspots = CodeInsight { action: Some(Action::Hotspots), path: request.path, ..Default::default() };
                let insight = call.ask(CodeInsight { limit: Some(limit), ..hotspots })?;
                (structure.hotspots, structure.total) = (insight.hotspots.unwrap_or_default(), insight.total);
                structure.notices = insight.notices;
            }
            _ => self.by_imports(&request, &mut structure, call)?,
        }
        structure.total += structure.edges.len() + structure.hubs.len() + structure.existing.len();
        structure.edges.truncate(limit);
        structure.hubs.truncate(limit);
        structure.output = request.format.map(|notation| draw(&structure.edges, notation));
        Ok(structure)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_is_joined_up_and_as_short_as_any() {
        let (names, mut random) = (["a", "b", "c", "d", "e", "f", "g"], fastrand::Rng::with_seed(3));
        for _ in 0..300 {
            let mut link = || Link { from: random.choice(names).unwrap(), to: random.choice(names).unwrap(), line: 1 };
            let links: Vec<_> = (0..10).map(|_| link()).filter(|link| link.from != link.to).collect();
            let graph: DiGraphMap<&str, ()> = links.iter().map(|link| (link.from, link.to)).collect();
            let shortest = petgraph::algo::dijkstra(&graph, "a", None, |_| 1).get("g").copied().unwrap_or(0);
            let chain = chain(&links, "a", "g");
            assert_eq!(chain.len(), shortest);
            assert!(chain.windows(2).all(|pair| pair[0].to == pair[1].from));
        }
    }
}
