//! All the configuration that applies to a project, highest tier first.

use std::cell::RefCell;

use gm_messages::{
    Result,
    config::{Fault, Tier},
};
use gm_storage::{Project, project};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    document::Document,
    json,
    layer::{Files, Layer},
    settings::Settings,
    source::{self, Source},
};

pub struct Tiers<'a> {
    pub(crate) layers: Vec<Layer<'a>>,
    pub sources: Vec<Source>,
    /// Files that could not be used, and so gave way to the next tier's.
    passed_over: RefCell<Vec<Fault>>,
    /// Why a repository's present commit is not the one that is served.
    stale: Vec<String>,
}

impl<'a> Tiers<'a> {
    pub fn of(project: &'a Project) -> Self {
        Self::as_of(project, |_| Ok(None))
    }

    /// `earlier` gives a file of the project as it was, or `None` to have the worktree's read.
    pub fn as_of(project: &'a Project, earlier: impl Fn(&str) -> Result<Option<Option<String>>> + 'a) -> Self {
        let mut tiers = Self::only([]);
        let own = Layer::open(Tier::Project, Files::Project(project, Box::new(earlier)));
        tiers.add(own, &format!(".gm/{}", source::FILE), Tier::ProjectSource, &project.root);
        if let Some(home) = project::home() {
            tiers.add(users_layer(&home), source::FILE, Tier::UserSource, &home);
        }
        tiers.layers.push(Layer::open(Tier::BuiltIn, Files::BuiltIn));
        tiers
    }

    pub(crate) fn only(layers: impl IntoIterator<Item = Layer<'a>>) -> Self {
        Self {
            layers: layers.into_iter().collect(),
            sources: Vec::new(),
            passed_over: RefCell::default(),
            stale: Vec::new(),
        }
    }

    /// Adds a layer, and below it the repository that it names.
    fn add(&mut self, layer: Layer<'a>, file: &str, tier: Tier, base: &std::path::Path) {
        let parse = |text: String| Source::parse(tier, &layer.shown(file), &text, base);
        let named = layer.read(file).and_then(|text| text.map(parse).transpose());
        self.layers.push(layer);
        let source = match named {
            Ok(None) => return,
            Ok(Some(source)) => source,
            Err(fault) => return self.pass_over(&fault),
        };
        let status = source.status();
        if let Some(error) = status.error {
            let served =
                status.commit.as_ref().map_or("the next tier is".to_owned(), |it| format!("{it:.10} is still"));
            self.stale.push(format!("The configuration repository {} {error}; {served} served.", status.repo));
        }
        if let Some(commit) = status.commit {
            let layer =
                Layer::open(tier, Files::Folder { root: source.copy(&commit), shown: format!("{}: ", status.repo) });
            layer.config.as_ref().err().inspect(|fault| self.pass_over(fault));
            self.layers.push(layer);
        }
        self.sources.push(source);
    }

    pub(crate) fn pass_over(&self, fault: &Fault) {
        if !self.passed_over.borrow().contains(fault) {
            self.passed_over.borrow_mut().push(fault.clone());
        }
    }

    pub fn passed_over(&self) -> Vec<Fault> {
        self.passed_over.borrow().clone()
    }

    /// Why a tier served less than it should, in all that has been asked so far.
    pub fn troubles(&self) -> Vec<String> {
        let files = self.passed_over().into_iter().map(|fault| format!("{fault}; the next tier is used instead."));
        self.stale.iter().cloned().chain(files).collect()
    }

    /// The layers that may hold prose, graphs and hooks. The user's home holds settings only.
    pub(crate) fn shelves(&self) -> impl Iterator<Item = &Layer<'a>> {
        self.layers.iter().filter(|layer| layer.tier != Tier::User)
    }

    /// What the user's own file says.
    pub fn user_settings() -> Result<Settings> {
        let config = project::home().map(|home| users_layer(&home).config).transpose()?;
        Ok(config.flatten().map(|(_, settings)| settings).unwrap_or_default())
    }

    /// A broken file of the project's or the user's is an error: treating it as empty would change their checks.
    pub fn settings(&self) -> Result<Settings> {
        let mut merged = Map::new();
        for layer in self.layers.iter().rev() {
            match (&layer.config, layer.tier) {
                (Err(fault), Tier::Project | Tier::User) => return Err(fault.clone().into()),
                (Ok(Some((Document { value: Value::Object(own), .. }, _))), tier) => {
                    own.iter()
                        .filter(|(key, _)| may_set(tier, key))
                        .for_each(|(key, value)| merge(&mut merged, key, value));
                }
                _ => {}
            }
        }
        let mut settings =
            Settings::deserialize(Value::Object(merged)).map_err(|cause| json::invalid("gm.config.json", cause))?;
        // The user's is a ceiling, which no project can raise.
        let ceiling =
            self.layers.iter().find(|layer| layer.tier == Tier::User).and_then(|user| user.settings()?.finish);
        settings.finish = settings.finish.into_iter().chain(ceiling).min();
        let users = || self.layers.iter().filter(|it| matches!(it.tier, Tier::User | Tier::UserSource));
        settings.push_branches =
            users().filter_map(Layer::settings).flat_map(|own| own.push_branches.clone()).collect();
        // What the user switched off stays off. Their own file comes before their repository.
        let is_off = |section: &str| {
            let said =
                users().filter_map(|layer| layer.config.as_ref().ok()?.as_ref()?.0.value[section]["enabled"].as_bool());
            said.take(1).any(|is_on| !is_on)
        };
        settings.embed.enabled &= !is_off("embed");
        settings.index.enabled &= !is_off("index");
        settings.cache.enabled &= !is_off("cache");
        Ok(settings)
    }
}

fn users_layer<'a>(home: &std::path::Path) -> Layer<'a> {
    Layer::open(Tier::User, Files::Folder { root: home.to_owned(), shown: format!("{}/", home.display()) })
}

/// Only a project switches its gates off or names its CI, a layout describes only the repository that has it, and only
/// the user says where keys, text and commits are sent.
pub(crate) fn may_set(tier: Tier, section: &str) -> bool {
    match section {
        "hive" | "chroma" | "stats" => tier == Tier::User,
        "push_branches" => matches!(tier, Tier::User | Tier::UserSource),
        "gates" | "ci" | "layers" => matches!(tier, Tier::Project | Tier::ProjectSource),
        "instructions" | "fsm" | "messages" => matches!(tier, Tier::ProjectSource | Tier::UserSource),
        _ => true,
    }
}

/// Objects merge key by key; a list or a plain value replaces what was there.
fn merge(into: &mut Map<String, Value>, key: &str, value: &Value) {
    match (into.get_mut(key), value) {
        (Some(Value::Object(old)), Value::Object(new)) => new.iter().for_each(|(key, value)| merge(old, key, value)),
        _ => _ = into.insert(key.to_owned(), value.clone()),
    }
}
