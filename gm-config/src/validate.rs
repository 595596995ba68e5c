//! `fsm-validate`: everything that is wrong in a configuration, with file and line.

use std::{collections::BTreeSet, path::Path};

use gm_messages::{
    config::{Fault, Tier, Validated},
    graph::{GateDef, Graph},
    text,
};

use crate::{
    Tiers,
    graph::{self, Flaw},
    layer::{Files, Layer},
    prose,
};

fn repository(root: &Path, shown: &str) -> Layer<'static> {
    Layer::open(Tier::ProjectSource, Files::Folder { root: root.to_owned(), shown: shown.to_owned() })
}

/// Checks a folder as a configuration repository above the defaults.
pub fn folder(root: &Path, shown: &str, predicates: &[String]) -> Validated {
    Tiers::only([repository(root, shown), Layer::open(Tier::BuiltIn, Files::BuiltIn)]).validate(predicates)
}

/// The rule packs in such a folder, each as file and text.
pub fn packs_in(root: &Path, shown: &str) -> Vec<(String, String)> {
    Tiers::only([repository(root, shown)]).counsel(&Default::default()).packs
}

/// The first fault that keeps a repository's settings from being read, or a walk of one of its graphs from ending.
pub fn unusable(root: &Path, predicates: &[String]) -> Option<Fault> {
    let tiers = Tiers::only([repository(root, "")]);
    let layer = &tiers.layers[0];
    let fault_in = |path: &String| match layer.read(path).transpose()?.and_then(|source| graph::parse(path, &source)) {
        Ok(graph) => tiers.closed_for_good(&graph, predicates).map(|flaw| Fault::new(path, None, flaw)),
        Err(fault) => Some(fault),
    };
    layer.config.as_ref().err().cloned().or_else(|| graph_paths(layer).iter().find_map(fault_in))
}

fn graph_paths(layer: &Layer) -> Vec<String> {
    [layer.graph_path()]
        .into_iter()
        .chain(layer.workflow_names().iter().map(|name| layer.workflow_path(name)))
        .collect()
}

impl Tiers<'_> {
    pub fn validate(&self, predicates: &[String]) -> Validated {
        let mut report = Validated { problems: self.passed_over(), ..Validated::default() };
        for status in self.sources.iter().map(|source| source.status()) {
            report.warnings.extend(
                status.error.map(|error| Fault::new(&status.repo, None, format_args!("this repository {error}"))),
            );
        }
        let mut gate_names: BTreeSet<_> = predicates.iter().cloned().collect();
        for layer in self.shelves().filter(|layer| layer.tier != Tier::BuiltIn) {
            for path in graph_paths(layer) {
                let graph = self.check_graph(layer, &path, predicates, &mut report);
                gate_names.extend(graph.into_iter().flat_map(|graph| graph.gates).map(|gate| gate.name));
            }
            layer.text_keys().iter().for_each(|key| report.problems.extend(text_faults(layer, key)));
        }
        for layer in &self.layers {
            report.problems.extend(layer.config.clone().err().filter(|fault| !self.passed_over().contains(fault)));
            let Ok(Some((document, settings))) = &layer.config else { continue };
            report.checked.push(document.file.clone());
            report.problems.extend(document.unknown_keys());
            if let Some(Err(error)) =
                settings.workflow.iter().find(|it| *it != "auto").map(|it| self.workflow_named(it))
            {
                report.problems.push(document.fault("workflow", format_args!("{}. {}", error.message, error.hint)));
            }
            for name in settings.gates.keys().filter(|name| !gate_names.contains(*name)) {
                let near = text::suggest(&text::nearest(name, gate_names.iter().map(String::as_str)));
                report.problems.push(
                    document.fault(&format!("gates.{name}"), format!("there is no gate `{name}`. {near}").trim()),
                );
            }
        }
        report
    }

    fn check_graph(&self, layer: &Layer, path: &str, predicates: &[String], report: &mut Validated) -> Option<Graph> {
        let read =
            layer.read(path).and_then(|source| source.map(|it| graph::read(&layer.shown(path), &it)).transpose());
        let (document, graph) = read.map_err(|fault| report.problems.push(fault)).ok()??;
        let (mut problems, mut warnings) = (graph::flaws(&graph), Vec::<Flaw>::new());
        let (walkable, is_sound) = (graph::walkable(&graph), problems.is_empty());
        for (at, state) in graph.states.iter().enumerate() {
            let mut warn = |message: String| warnings.push((format!("states.{at}"), message));
            if is_sound && !walkable.contains(&state.key.to_ascii_uppercase()) {
                warn(format!("no walk reaches {}", state.key));
            }
            if self.own_text(state).is_none() {
                warn(format!("{} has no prose; add {}", state.key, layer.text_path(&state.prose_key())));
            }
        }
        for (at, gate) in graph.gates.iter().enumerate() {
            problems
                .extend(self.gate_flaws(gate, predicates).into_iter().map(|message| (format!("gates.{at}"), message)));
            if gate.hook.is_some() && !gate.runs_hook() {
                let message = format!("the hook of `{}` never runs; set `hook_mode` to hook-only or both", gate.name);
                warnings.push((format!("gates.{at}"), message));
            }
        }
        let is_declared = |name: &str| graph.gates.iter().any(|gate| gate.name.eq_ignore_ascii_case(name));
        for (at, edge) in graph.edges.iter().enumerate() {
            for (place, name) in edge.gates.iter().enumerate().filter(|(_, name)| !is_declared(name)) {
                let flaws = self.gate_flaws(&GateDef::named(name), predicates);
                problems.extend(flaws.into_iter().map(|message| (format!("edges.{at}.gates.{place}"), message)));
            }
        }
        report.problems.extend(graph::located(&document, problems).into_iter().chain(document.unknown_keys()));
        report.warnings.extend(graph::located(&document, warnings));
        report.checked.push(document.file);
        Some(graph)
    }

    /// Why some edge of `graph` could never be crossed.
    pub fn closed_for_good(&self, graph: &Graph, predicates: &[String]) -> Option<String> {
        let gates = graph.edges.iter().flat_map(|edge| &edge.gates).map(|name| graph.gate(name));
        gates.filter(|gate| !gate.advisory).find_map(|gate| self.gate_flaws(&gate, predicates).pop())
    }

    fn gate_flaws(&self, gate: &GateDef, predicates: &[String]) -> Vec<String> {
        let mut flaws = Vec::new();
        if gate.predicate().is_some_and(|name| !predicates.iter().any(|known| text::same_word(known, name))) {
            flaws.push(gate.unknown_predicate(predicates.iter().map(String::as_str)));
        }
        match &gate.hook {
            _ if !gate.runs_hook() => {}
            None => flaws.push(format!("the gate `{}` has a `hook_mode` but no `hook`", gate.name)),
            Some(hook) => flaws.extend(self.hook(hook).is_none().then(|| format!("the hook {hook} is missing"))),
        }
        flaws
    }
}

fn text_faults(layer: &Layer, key: &str) -> Vec<Fault> {
    let text = match layer.text(key) {
        Ok(Some(text)) => text,
        other => return Vec::from_iter(other.err()),
    };
    let dropped = prose::required_placeholders(key).iter().filter(|placeholder| !text.contains(**placeholder));
    let file = layer.shown(&layer.text_path(key));
    dropped.map(|placeholder| Fault::new(&file, 1, format_args!("the placeholder {placeholder} was dropped"))).collect()
}
