//! Finding a graph: the one that a tier supplies or names, or one by its name.

use std::collections::{BTreeMap, BTreeSet};

use gm_messages::{
    Error, Result,
    config::{Fault, Tier},
    graph::Graph,
    text,
};

use crate::{Tiers, graph, layer::Layer};

pub struct Workflow {
    pub name: String,
    pub graph: Graph,
    /// The tier that supplied or named it.
    pub tier: Tier,
    pub file: String,
}

impl Layer<'_> {
    fn graph(&self, path: &str, name: &str) -> Result<Option<Workflow>, Fault> {
        let (Some(source), file) = (self.read(path)?, self.shown(path)) else { return Ok(None) };
        let graph = match self.tier {
            // Tests vouch for these, so they skip the slower reading that forgives and explains.
            Tier::BuiltIn => serde_json::from_str(&source).map_err(|cause| Fault::new(&file, None, cause))?,
            _ => graph::parse(&file, &source)?,
        };
        Ok(Some(Workflow { name: name.to_owned(), graph, tier: self.tier, file }))
    }
}

impl Tiers<'_> {
    fn usable(&self, found: Result<Option<Workflow>, Fault>) -> Option<Workflow> {
        found.inspect_err(|fault| self.pass_over(fault)).ok().flatten()
    }

    pub fn workflow_named(&self, name: &str) -> Result<Workflow> {
        let name = name.trim().to_lowercase();
        let shelves = self.shelves().filter(|_| !name.contains(['/', '\\']));
        shelves.filter_map(|layer| self.usable(layer.graph(&layer.workflow_path(&name), &name))).next().ok_or_else(
            || {
                let names: BTreeSet<_> = self.shelves().flat_map(Layer::workflow_names).collect();
                let hint = format!("Use one of: auto, {}.", text::some_of(names, 20));
                Error::invalid(format!("there is no workflow `{}`", text::clip(&name, 60)), hint)
            },
        )
    }

    /// The graph of the highest tier that supplies or names one; `None` leaves the choice to the task.
    pub fn configured_workflow(&self) -> Result<Option<Workflow>> {
        for layer in &self.layers {
            let name = if layer.tier == Tier::Project { "project" } else { "repository" };
            let supplied = (layer.tier != Tier::User).then(|| self.usable(layer.graph(&layer.graph_path(), name)));
            if let Some(supplied) = supplied.flatten() {
                return Ok(Some(supplied));
            }
            // `gm init` writes `auto`, which must not hide a team's workflow.
            let name =
                layer.settings().and_then(|settings| settings.workflow.as_deref()).filter(|name| *name != "auto");
            let (Some(name), Some(document)) = (name, layer.document()) else { continue };
            match self.workflow_named(name) {
                Ok(named) => {
                    return Ok(Some(Workflow {
                        tier: layer.tier,
                        file: if named.tier == Tier::BuiltIn { document.file.clone() } else { named.file },
                        ..named
                    }));
                }
                Err(error) => {
                    let fault = document
                        .fault("workflow", format_args!("{}. {}", error.message, error.hint.trim_end_matches('.')));
                    // The name may be of a workflow in a tier that cannot be used just now.
                    if self.troubles().is_empty() && matches!(layer.tier, Tier::Project | Tier::User) {
                        return Err(fault.into());
                    }
                    self.pass_over(&fault);
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn hook(&self, name: &str) -> Option<String> {
        // A hook that cannot be read is missing, and so refuses; a lower tier's does not stand in for it.
        let found = self.shelves().find_map(|layer| layer.read(&layer.hook_path(name)).transpose())?;
        found.inspect_err(|fault| self.pass_over(fault)).ok()
    }

    /// The source of each hook that the graph runs.
    pub(crate) fn hooks(&self, graph: &Graph) -> BTreeMap<String, String> {
        let names = graph.gates.iter().filter(|gate| gate.runs_hook()).filter_map(|gate| gate.hook.as_ref());
        names.filter_map(|name| Some((name.clone(), self.hook(name)?))).collect()
    }
}
