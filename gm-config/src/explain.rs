//! `config-resolve`: which tier gave each value.

use std::collections::BTreeSet;

use gm_messages::{
    Result,
    config::{Resolution, Setting, Tier},
};
use serde_json::{Value, json};

use crate::{Tiers, graph, layer::Layer, source::Source, tiers::may_set};

/// Each value that is not an object, by its dotted path.
fn leaves(at: &str, value: &Value) -> Vec<(String, Value)> {
    let Value::Object(object) = value else { return vec![(at.to_owned(), value.clone())] };
    let inside = |key: &String| if at.is_empty() { key.clone() } else { format!("{at}.{key}") };
    object
        .iter()
        .filter(|(key, _)| !key.starts_with('_'))
        .flat_map(|(key, value)| leaves(&inside(key), value))
        .collect()
}

fn section(key: &str) -> &str {
    key.split('.').next().unwrap_or(key)
}

impl Tiers<'_> {
    pub fn explain(&self, only: Option<&str>) -> Result<Resolution> {
        let mut settings = self.settings()?;
        settings.finish.get_or_insert_default();
        settings.require_walk.get_or_insert_default();
        let mut values: Vec<_> =
            leaves("", &json!(settings)).into_iter().map(|(key, value)| self.trace(key, value)).collect();
        values.retain(|setting| setting.key != "workflow");
        values.insert(
            0,
            match self.configured_workflow()? {
                Some(it) => Setting { key: "workflow".into(), value: it.name.into(), tier: it.tier, file: it.file },
                None => self.trace("workflow".into(), "auto".into()),
            },
        );
        let overridden = self.shelves().filter(|layer| layer.tier != Tier::BuiltIn).flat_map(Layer::text_keys);
        let keys: BTreeSet<_> = overridden.chain(only.map(str::to_owned)).collect();
        let place = |key: String| {
            let (layer, _) = self.find_text(&key)?;
            Some(Setting { file: layer.shown(&layer.text_path(&key)), key, value: Value::Null, tier: layer.tier })
        };
        let prose = keys.into_iter().filter_map(place).collect();
        let wanted = |mut settings: Vec<Setting>| {
            let is_within =
                |key: &str, only| key.strip_prefix(only).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
            settings.retain(|setting| only.is_none_or(|only| is_within(&setting.key, only)));
            settings
        };
        Ok(Resolution {
            values: wanted(values),
            prose: wanted(prose),
            no_effect: wanted(self.layers.iter().flat_map(unused).collect()),
            sources: self.sources.iter().map(Source::status).collect(),
            notices: self.troubles(),
        })
    }

    /// The highest tier that says `value`, since a ceiling may come from a lower one; else the highest that has `key`.
    fn trace(&self, key: String, value: Value) -> Setting {
        let pointer = format!("/{}", key.replace('.', "/"));
        let saying = || {
            let allowed = self.layers.iter().filter(|layer| may_set(layer.tier, section(&key)));
            allowed
                .filter_map(|layer| Some((layer.tier, layer.document()?, layer.document()?.value.pointer(&pointer)?)))
        };
        let (tier, file) = match saying().find(|(.., said)| **said == value).or_else(|| saying().next()) {
            Some((tier, document, _)) => (tier, document.file.clone()),
            None => (Tier::BuiltIn, String::new()),
        };
        Setting { key, value, tier, file }
    }
}

/// What a tier's settings, and the policy of its graph, say in vain.
fn unused(layer: &Layer) -> Vec<Setting> {
    let mut found = Vec::new();
    let mut add =
        |file: &str, (key, value)| found.push(Setting { key, value, tier: layer.tier, file: file.to_owned() });
    if let Some(document) = layer.document() {
        let barred = leaves("", &document.value).into_iter().filter(|(key, _)| !may_set(layer.tier, section(key)));
        let foreign = document.unused.iter().flat_map(|(at, value)| leaves(at, value));
        barred.chain(foreign).for_each(|leaf| add(&document.file, leaf));
    }
    let path = layer.graph_path();
    if let Some((document, _)) =
        layer.read(&path).ok().flatten().and_then(|it| graph::read(&layer.shown(&path), &it).ok())
    {
        document
            .unused
            .iter()
            .filter(|(at, _)| section(at) == "policy")
            .for_each(|leaf| add(&document.file, leaf.clone()));
    }
    found
}
