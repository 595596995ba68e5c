//! `task-graph` and `task-transfer`: the work as a graph, and as a brief for whoever comes next.

use std::collections::{HashMap, HashSet};

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    graph::{Edge, Graph, State},
    memory::Relevant,
    row::{List, RowState},
    task::{Node, TaskGraph, TaskLink, TaskTransfer, Tasks, Transfer},
    text,
    tree::{Freshness, TakeDiff},
};
use gm_storage::records;

use crate::{WalkActor, cycle, desk::BOTH};

const LONGEST_BRIEF: usize = 4000;

impl WalkActor {
    fn whole_graph(&self, call: &Call) -> Result<(Vec<Node>, Vec<TaskLink>)> {
        let (desk, reader) = (self.desk(BOTH, call)?, self.project.store.read()?);
        let (mut nodes, mut links) = (Vec::new(), Vec::new());
        let mut link = |from: &str, kind: &str, to: String| {
            links.push(TaskLink { from: from.to_owned(), to, kind: kind.to_owned() })
        };
        for walk in desk.walks.iter().rev() {
            let id = format!("walk:{}", walk.id);
            if walk.lineage != walk.id {
                nodes.push(Node {
                    id: format!("walk:{}", walk.lineage),
                    label: "an unfinished walk".to_owned(),
                    status: "aborted".to_owned(),
                });
                link(&id, "took_over", format!("walk:{}", walk.lineage));
            }
            for list in BOTH {
                let rows = reader.all(&records::row(&walk.lineage, *list, ""))?;
                rows.iter().for_each(|tracked| link(&id, "has", format!("{}:{}", list.noun(), tracked.row.id)));
            }
            nodes.push(Node { id, label: text::clip(&walk.prompt, 80), status: walk.outcome.to_string() });
        }
        for shelf in BOTH.iter().map(|list| desk.shelf(*list)) {
            for row in shelf.ranked.iter().filter_map(|rank| shelf.row(&rank.id)) {
                let id = format!("{}:{}", shelf.list.noun(), row.id);
                row.depends_on
                    .iter()
                    .for_each(|other| link(&id, "depends_on", format!("{}:{other}", shelf.list.noun())));
                row.row.iter().for_each(|blocked| link(&id, "blocks", format!("row:{blocked}")));
                nodes.push(Node {
                    id,
                    label: text::clip(&row.subject, 80),
                    status: row.state.word(shelf.list).to_owned(),
                });
            }
        }
        Ok((nodes, links))
    }
}

/// Breadth first, so that the order of the links does not matter. A walk has every row, and so is not gone through.
fn around<'a>(root: &'a str, links: &'a [TaskLink], depth: usize) -> HashSet<&'a str> {
    let mut neighbours = HashMap::<&str, Vec<&str>>::new();
    for (one, other) in links.iter().flat_map(|link| [(&link.from, &link.to), (&link.to, &link.from)]) {
        neighbours.entry(one).or_default().push(other);
    }
    let (mut seen, mut edge) = (HashSet::from([root]), vec![root]);
    for _ in 0..depth.min(links.len()) {
        let onward = edge.into_iter().filter(|id| *id == root || !id.starts_with("walk:"));
        edge = onward.flat_map(|id| neighbours.remove(id).unwrap_or_default()).filter(|id| seen.insert(id)).collect();
    }
    seen
}

impl Handle<TaskGraph> for WalkActor {
    fn handle(&self, request: TaskGraph, call: &Call) -> Result<Tasks> {
        let (mut nodes, mut links) = self.whole_graph(call)?;
        if let Some(root) = request.root.as_deref().map(str::trim) {
            let is_it = |node: &&Node| node.id == root || node.id.split_once(':').is_some_and(|(_, id)| id == root);
            let missing = || {
                Error::new(
                    Code::NotFound,
                    format!("there is no row, unknown or walk `{}`", text::clip(root, 80)),
                    "Leave `root` out to see them all.",
                )
            };
            let root = nodes.iter().find(is_it).ok_or_else(missing)?.id.clone();
            let near = around(&root, &links, request.depth.unwrap_or(3));
            nodes.retain(|node| near.contains(node.id.as_str()));
        }
        let total = nodes.len();
        nodes.truncate(request.limit.unwrap_or(100));
        // The drawing compares keys without regard to case, and ids do not.
        let keys: HashMap<_, _> = nodes.iter().enumerate().map(|(at, node)| (&node.id, (at + 1).to_string())).collect();
        links.retain(|link| keys.contains_key(&link.from) && keys.contains_key(&link.to));
        let state = |node: &Node| State {
            key: keys[&node.id].clone(),
            label: Some(format!("{} ({}) {}", node.id, node.status, node.label)),
            kind: node.id.starts_with("walk:").then(|| "terminal".to_owned()),
            ..State::default()
        };
        let edge = |link: &TaskLink| Edge {
            from: keys[&link.from].clone(),
            to: keys[&link.to].clone(),
            label: Some(link.kind.clone()),
            ..Edge::default()
        };
        let graph = Graph {
            states: nodes.iter().map(state).collect(),
            edges: links.iter().map(edge).collect(),
            ..Graph::default()
        };
        let output = request.format.map(|notation| gm_config::drawing::draw(&graph, notation, false));
        Ok(Tasks { nodes, links, total, output })
    }
}

impl Handle<TaskTransfer> for WalkActor {
    fn handle(&self, TaskTransfer { rows, reason }: TaskTransfer, call: &Call) -> Result<Transfer> {
        if !rows.is_empty() {
            let reason =
                format!("moved to a later walk: {}", text::required("reason", reason.as_deref().unwrap_or_default())?);
            self.edit(BOTH, &Call { retryable: None, ..call.clone() }, |edit| {
                for id in &rows {
                    let row = edit.desk.shelf(List::Rows).require(id)?;
                    if row.state == RowState::Closed || edit.desk.shelf(List::Rows).tracked(id).is_none() {
                        return Err(Error::invalid(
                            format!("`{id}` is no open row of this walk"),
                            "Name only those; nothing was moved.",
                        ));
                    }
                    let moved = &mut edit.track(List::Rows, row.clone())?.row;
                    (moved.state, moved.defer_reason) = (RowState::Deferred, Some(reason.clone()));
                }
                Ok(())
            })?;
        }
        let view = self.live_walk(call)?;
        let (walk, diff) =
            (&view.walk, call.ask(TakeDiff { pinned: view.pinned.clone(), freshness: Freshness::Watched })?);
        let listed = |list: List, state: RowState, most: usize| {
            let rows = view
                .plan
                .iter()
                .filter(|it| it.list == list && it.tracked.row.state == state)
                .map(|it| &it.tracked.row);
            let last_note = |notes: &[String]| {
                notes.last().map(|note| format!("; last note: {}", text::clip(note, 80))).unwrap_or_default()
            };
            text::some_of(
                rows.map(|row| format!("{} ({}{})", row.id, text::clip(&row.subject, 70), last_note(&row.notes))),
                most,
            )
        };
        let memories = call.ask(Relevant { task: walk.prompt.clone(), walks: false }).unwrap_or_default();
        let head = format!(
            "Carry on with gm's walk {} in {}, which is {} in {}. Call `instruction` with no prompt to join it.",
            walk.id,
            self.project.root.display(),
            walk.outcome,
            walk.phase
        );
        // The most needed first, since the end is what a cut takes.
        let parts = [
            ("Task", text::clip(&walk.prompt, 600)),
            ("Waits for a person", text::clip(walk.reason.as_deref().unwrap_or_default(), 300)),
            ("Open rows", listed(List::Rows, RowState::Open, 6)),
            ("Open unknowns", listed(List::Unknowns, RowState::Open, 3)),
            ("Set aside, which a person must accept", listed(List::Rows, RowState::Deferred, 3)),
            ("Found so far", cycle::carried(walk, 700).join(" ")),
            ("Last refusal", text::some_of(&walk.last_refusal, 3)),
            ("Changed", text::some_of(diff.changes.iter().map(|change| &change.path), 10)),
            ("Not committed", text::some_of(diff.uncommitted.iter().filter(|path| diff.change(path).is_some()), 5)),
            ("Closed rows", listed(List::Rows, RowState::Closed, 3)),
            (
                "Memories",
                text::some_of(memories.iter().map(|hit| format!("{} ({})", text::clip(&hit.text, 150), hit.status)), 3),
            ),
        ];
        let body: String = parts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(title, text)| format!("\n{title}: {text}"))
            .collect();
        Ok(Transfer { output: text::clip(&gm_secrets::redact(&(head + &body)), LONGEST_BRIEF - 3), moved: rows })
    }
}
