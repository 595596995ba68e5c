//! `import`: the original gm's single-file plans, split into row files. The originals are never changed.

use std::collections::HashSet;

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    plan::{Import, Imported},
    row::{List, Row},
};
use gm_storage::{
    Project,
    disk::{self, Durability},
    row_file,
};

use crate::{WalkActor, desk::BOTH};

const LARGEST: u64 = 64 << 20;
const PLAN: &str = ".gm/prd.yml";

fn absorbed(list: List) -> String {
    format!("{}.absorbed.json", list.dir())
}

/// Tells of a plan that would otherwise go unseen.
pub fn notice(project: &Project) -> Option<String> {
    let exists = |path: &str| project.root.join(path).exists();
    (exists(PLAN) && !exists(&absorbed(List::Rows)))
        .then(|| format!("{PLAN} is a plan of the original gm; `import` adds its rows to the backlog."))
}

/// The original's rows may have only a description, and list the rows that they wait for under `blockedBy`.
fn in_our_terms(mut row: Row) -> Row {
    if row.subject.is_empty() {
        row.subject =
            gm_messages::text::clip(row.description.iter().flat_map(|it| it.lines()).next().unwrap_or(&row.id), 200);
    }
    let other: serde_json::Value = serde_json::from_str(&row.other).unwrap_or_default();
    let blockers = other["blockedBy"].as_array().into_iter().flatten().filter_map(|id| id.as_str());
    row.depends_on.extend(blockers.filter(|id| !["external", "out-of-reach", &row.id].contains(id)).map(str::to_owned));
    row
}

impl WalkActor {
    fn usual_plans(&self) -> Result<Vec<(List, String)>> {
        let interim = self.project.resolve(".gm/mutables")?.read_dir().into_iter().flatten().flatten();
        let names =
            interim.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| row_file::is_row_file(name));
        // The folder came after the single file, so its version of an unknown is the later one, and goes first.
        let mut plans: Vec<_> = names.map(|name| (List::Unknowns, format!(".gm/mutables/{name}"))).collect();
        plans.extend([(List::Rows, PLAN.to_owned()), (List::Unknowns, ".gm/mutables.yml".to_owned())]);
        Ok(plans)
    }

    /// The original deletes a closed row's file, and keeps only a line in its log.
    fn closed_in_logs(&self) -> Result<HashSet<(List, String)>> {
        let mut closed = HashSet::new();
        for (list, name) in [(List::Rows, "prd"), (List::Unknowns, "unknowns"), (List::Unknowns, "mutables")] {
            let log =
                disk::read(&self.project.resolve(&format!(".gm/{name}-log.jsonl"))?, LARGEST)?.unwrap_or_default();
            let entries = log.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<serde_json::Value>);
            closed.extend(entries.filter_map(|entry| Some((list, entry["id"].as_str()?.to_owned()))));
        }
        Ok(closed)
    }
}

impl Handle<Import> for WalkActor {
    fn handle(&self, Import { path, unknowns }: Import, call: &Call) -> Result<Imported> {
        let plans = match &path {
            None => self.usual_plans()?,
            Some(path) => {
                let path = self.project.relative(path)?;
                let holds_unknowns = unknowns.unwrap_or(path.contains("mutable") || path.contains("unknown"));
                vec![(if holds_unknowns { List::Unknowns } else { List::Rows }, path)]
            }
        };
        // Every file is read before any row is written, so a broken one changes nothing.
        let (mut imported, mut rows) = (Imported::default(), Vec::<(List, Row)>::new());
        for (list, path) in plans {
            let Some(source) = disk::read_text(&self.project.resolve(&path)?, LARGEST)? else { continue };
            rows.extend(row_file::parse_plan(list, &path, &source)?.into_iter().map(|row| (list, in_our_terms(row))));
            imported.files.push(path);
        }
        if imported.files.is_empty() {
            let message = format!("there is no {}", path.as_deref().unwrap_or(".gm/prd.yml or .gm/mutables.yml"));
            return Err(Error::new(
                Code::NotFound,
                message,
                "Name the plan with `path`. Files in .gm/prd/ need no import.",
            ));
        }
        let mut done = self.closed_in_logs()?;
        let imported = self.edit(BOTH, call, |edit| {
            for (list, row) in rows {
                let shelf = edit.desk.shelf(list);
                shelf.check_readable(&row.id)?;
                let is_new = shelf.row(&row.id).is_none() && done.insert((list, row.id.clone()));
                *match list {
                    _ if !is_new => &mut imported.skipped,
                    List::Rows => &mut imported.rows,
                    List::Unknowns => &mut imported.unknowns,
                } += 1;
                is_new.then(|| edit.put(list, row)).transpose()?;
            }
            Ok(imported)
        })?;
        if imported.files.iter().any(|path| path == PLAN) {
            let marker = serde_json::json!({"dir": List::Rows.dir()}).to_string();
            disk::write(&self.project.resolve(&absorbed(List::Rows))?, marker.as_bytes(), Durability::Synced)?;
        }
        Ok(imported)
    }
}
