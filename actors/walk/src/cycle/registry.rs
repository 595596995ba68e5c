//! The cycles of a project: a folder each, which moves to the archive when its walk ends and is never deleted.

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    cycle::{CYCLES, Cycles, Listed, Registry, Standing},
    text,
    walk::Walk,
};
use gm_storage::{
    Project,
    disk::{self, Durability},
};

use crate::WalkActor;

const RECORD: &str = "cycle.json";

/// Brings the walk's folder up to date. The store has all that this writes, so a failure here fails no verb.
pub fn publish(project: &Project, walk: &Walk) -> Result<()> {
    let cycle = &walk.cycle;
    if cycle.folder.is_empty() {
        return Ok(());
    }
    let (active, place) = (project.resolve(&cycle.dir(false))?, project.resolve(&cycle.dir(!walk.outcome.is_live()))?);
    if active != place {
        place.parent().map(std::fs::create_dir_all);
        std::fs::rename(&active, &place).ok();
    }
    let said = cycle.entries.iter().filter_map(|entry| Some((&entry.phase, entry.reflection.as_ref()?)));
    let listed = Listed {
        walk: walk.id.clone(),
        task: text::clip(&walk.prompt, 400),
        outcome: walk.outcome,
        phase: walk.phase.clone(),
        started: walk.started,
        passed: cycle
            .current()
            .filter(|entry| entry.standing == Standing::Passed)
            .map(|entry| entry.phase.clone())
            .collect(),
        reflections: said.map(|(phase, it)| format!("{phase} {}: {}", it.decision, it.summary)).collect(),
        path: String::new(),
    };
    let record = if active.exists() { active } else { place }.join(RECORD);
    disk::write(&record, format!("{:#}\n", serde_json::json!(listed)).as_bytes(), Durability::Rebuildable)
}

impl Handle<Cycles> for WalkActor {
    fn handle(&self, Cycles { limit }: Cycles, _: &Call) -> Result<Registry> {
        let (mut cycles, mut notices) = (Vec::new(), Vec::new());
        for dir in [CYCLES.to_owned(), format!("{CYCLES}/archive")] {
            for entry in self.project.resolve(&dir)?.read_dir().into_iter().flatten().flatten() {
                let path = format!("{dir}/{}", entry.file_name().display());
                let record =
                    self.project.resolve(&format!("{path}/{RECORD}")).and_then(|file| disk::read_text(&file, 1 << 20));
                match record
                    .map_err(|error| error.message)
                    .and_then(|it| it.map(|it| serde_json::from_str(&it)).transpose().map_err(|it| it.to_string()))
                {
                    Ok(listed) => cycles.extend(listed.map(|listed| Listed { path, ..listed })),
                    Err(cause) => notices.push(format!("{path}/{RECORD} cannot be read: {cause}.")),
                }
            }
        }
        cycles.sort_by(|a: &Listed, b| (b.started, &b.path).cmp(&(a.started, &a.path)));
        let total = cycles.len();
        cycles.truncate(limit.unwrap_or(20));
        notices.truncate(5);
        Ok(Registry { cycles, total, notices })
    }
}
