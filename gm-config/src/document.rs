//! A config or graph file, read against its schema: keys in any spelling, and faults with their lines.

use gm_messages::{config::Fault, text};
use jsonc_parser::{ast, common::Ranged};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{json, original};

/// A key this much like a known one is a slip. Passing it over would silently change the rules.
const SLIP: f64 = 0.93;

#[derive(Clone)]
pub struct Document {
    pub file: String,
    source: String,
    /// What gm uses of it, properly spelled.
    pub value: Value,
    /// The rest, by dotted path.
    pub unused: Vec<(String, Value)>,
}

impl Document {
    pub fn parse(file: &str, source: &str, schema: &Value) -> Result<Self, Fault> {
        let mut value = match json::parse(file, source)? {
            Value::Null => Value::Object(Default::default()),
            object @ Value::Object(_) => object,
            _ => return Err(Fault::new(file, 1, "it must hold one JSON object, such as {}")),
        };
        let mut document =
            Self { file: file.to_owned(), source: source.to_owned(), value: Value::Null, unused: Vec::new() };
        document.respell(&mut value, schema, "")?;
        Ok(Self { value, ..document })
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        serde_path_to_error::deserialize(&self.value).map_err(|cause| {
            self.fault(
                &cause.path().to_string().replace('[', ".").replace(']', ""),
                text::clip(&cause.to_string(), 300),
            )
        })
    }

    /// `at` is a dotted path, such as `edges.3.to`. The line is that of as much of it as is there.
    pub fn fault(&self, at: &str, message: impl std::fmt::Display) -> Fault {
        let parsed = jsonc_parser::parse_to_ast(&self.source, &Default::default(), &Default::default());
        let root = parsed.ok().and_then(|parsed| parsed.value);
        let mut steps = at.split('.');
        let nodes = std::iter::successors(root.as_ref(), |node| {
            let step = steps.next()?;
            match node {
                ast::Value::Array(array) => array.elements.get(step.parse::<usize>().ok()?),
                ast::Value::Object(object) => {
                    let property = object.properties.iter().rfind(|it| text::same_word(it.name.as_str(), step));
                    property.map(|property| &property.value)
                }
                _ => None,
            }
        });
        Fault::new(&self.file, nodes.last().map(|node| self.source[..node.start()].matches('\n').count() + 1), message)
    }

    /// The unused keys that are not the original gm's either.
    pub fn unknown_keys(&self) -> impl Iterator<Item = Fault> {
        let unknown = self.unused.iter().filter(|(at, _)| !original::has_key(at));
        unknown.take(50).map(|(at, _)| self.fault(at, format_args!("unknown key `{at}`")))
    }

    fn respell(&mut self, value: &mut Value, schema: &Value, at: &str) -> Result<(), Fault> {
        let inside = |step: &str| if at.is_empty() { step.to_owned() } else { format!("{at}.{step}") };
        let choices = || ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten().chain([schema]);
        match value {
            Value::String(word) => {
                let listed = choices().flat_map(|it| it["enum"].as_array().into_iter().flatten().chain([&it["const"]]));
                if let Some(proper) = listed.filter_map(Value::as_str).find(|proper| text::same_word(proper, word)) {
                    proper.clone_into(word);
                }
            }
            Value::Array(items) => {
                for (place, item) in items.iter_mut().enumerate() {
                    self.respell(item, &schema["items"], &inside(&place.to_string()))?;
                }
            }
            Value::Object(object) => {
                let Some(known) = choices().find_map(|it| it["properties"].as_object()) else { return Ok(()) };
                let is_said = |(key, value): &(String, Value)| !key.starts_with(['_', '$']) && !value.is_null();
                for (key, mut value) in std::mem::take(object).into_iter().filter(is_said) {
                    let Some((proper, schema)) = known.iter().find(|(proper, _)| text::same_word(proper, &key)) else {
                        self.set_aside(&inside(&key), &key, value, known.keys())?;
                        continue;
                    };
                    self.respell(&mut value, schema, &inside(proper))?;
                    if object.insert(proper.clone(), value).is_some() {
                        return Err(self.fault(&inside(proper), format_args!("`{proper}` is set twice")));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn set_aside(&mut self, at: &str, key: &str, value: Value, known: serde_json::map::Keys) -> Result<(), Fault> {
        let known: Vec<_> = known.map(String::as_str).collect();
        let is_slip = known.iter().any(|known| strsim::jaro_winkler(known, &key.to_lowercase()) >= SLIP);
        // The original has neither section, so any other key in them is a mistake.
        if (is_slip || at.starts_with("checks.") || at.starts_with("ci.")) && !original::has_key(at) {
            let near = text::suggest(&text::nearest(key, known.iter().copied()));
            return Err(self.fault(at, format_args!("unknown key `{key}`. {near}Known: {}", known.join(", "))));
        }
        self.unused.push((at.to_owned(), value));
        Ok(())
    }
}
