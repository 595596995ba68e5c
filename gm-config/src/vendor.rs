//! `fsm-vendor`: copying a built-in workflow into the project, to be edited there.

use std::collections::BTreeSet;

use gm_messages::{
    Result,
    config::{FsmVendor, Tier, Vendored},
};
use gm_storage::{
    Project,
    disk::{self, Durability},
};

use crate::{
    Tiers, json,
    layer::{Files, Layer, VENDORED},
};

const PREDICATES: &str = include_str!("../fsm/predicates.md");

pub fn vendor(project: &Project, request: FsmVendor) -> Result<Vendored> {
    let (tiers, defaults) = (Tiers::of(project), Tiers::only([Layer::open(Tier::BuiltIn, Files::BuiltIn)]));
    let configured = tiers.settings()?.workflow.filter(|name| defaults.workflow_named(name).is_ok());
    let workflow = defaults.workflow_named(request.workflow.or(configured).as_deref().unwrap_or("lean"))?;
    let (own, built_in) = (&tiers.layers[0], &defaults.layers[0]);
    let repositories =
        || tiers.layers.iter().filter(|layer| matches!(layer.tier, Tier::ProjectSource | Tier::UserSource));
    let a_repository_has =
        |path: &dyn Fn(&Layer) -> String| repositories().any(|layer| matches!(layer.read(&path(layer)), Ok(Some(_))));

    let messages = built_in
        .text_keys()
        .into_iter()
        .filter(|key| key.contains('/') || ["entry", "no-walk", "reminder"].contains(&key.as_str()));
    let keys: BTreeSet<_> = workflow.graph.states.iter().map(|state| state.prose_key()).chain(messages).collect();
    let mut files = vec![
        (
            own.graph_path(),
            built_in.read(&built_in.workflow_path(&workflow.name))?,
            a_repository_has(&|it| it.graph_path()),
        ),
        (format!("{VENDORED}/fsm/predicates.md"), Some(PREDICATES.to_owned()), false),
    ];
    for key in &keys {
        files.push((
            own.text_path(key),
            built_in.read(&built_in.text_path(key))?,
            a_repository_has(&|it| it.text_path(key)),
        ));
    }

    let mut vendored = Vendored { workflow: workflow.name, ..Vendored::default() };
    for (path, text, shadows) in files {
        let (file, text) = (project.resolve(&path)?, text.unwrap_or_default());
        vendored.shadows_config_repo.extend(shadows.then(|| path.clone()));
        match disk::read(&file, json::LARGEST)? {
            Some(old) if old == text.as_bytes() => {}
            Some(_) if !request.force => vendored.kept.push(path),
            _ => {
                disk::write(&file, text.as_bytes(), Durability::Synced)?;
                vendored.written.push(path);
            }
        }
    }
    Ok(vendored)
}
