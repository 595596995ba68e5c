//! Rule packs: M7's YAML schema, with `query`, `inside`, `inText` and `files` added to `detection`.

use gm_messages::{
    advice::{Counsel, Severity},
    config::{Fault, Tier},
    text,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{Tiers, builtin, settings::Settings};

const CATEGORIES: [&str; 6] = ["security", "performance", "architecture", "testing", "deployment", "maintenance"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub id: String,
    pub name: String,
    /// One name, or several with commas between them.
    pub technology: String,
    pub category: String,
    #[serde(default)]
    pub description: String,
    /// A `pattern` is something to do, so it is listed and never reported.
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    pub detection: Detection,
    #[serde(default)]
    pub examples: Vec<Example>,
    #[serde(default)]
    risks: Vec<Risk>,
    #[serde(default)]
    alternatives: Vec<Alternative>,
    #[serde(default)]
    pub tags: Vec<String>,
    risk_score: Option<f64>,
    #[serde(skip)]
    pub file: String,
    #[serde(skip)]
    pub line: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Detection {
    /// Each is tried on one line, or one wrapped call, at a time.
    pub patterns: Vec<String>,
    pub exclude_patterns: Vec<String>,
    pub file_types: Vec<String>,
    /// Globs, for files that are known by their name or folder.
    pub files: Vec<String>,
    /// A tree-sitter query whose `@finding` starts on the line.
    pub query: Option<String>,
    pub inside: Option<Inside>,
    /// A match may start in a string or a comment.
    pub in_text: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inside {
    Loop,
    Async,
}

#[derive(Deserialize)]
pub struct Example {
    #[serde(default)]
    pub language: String,
    pub bad: Option<String>,
    pub good: Option<String>,
}

#[derive(Deserialize)]
struct Risk {
    level: Severity,
    mitigation: Option<String>,
}

#[derive(Deserialize)]
struct Alternative {
    name: String,
}

impl Rule {
    pub fn is_a_fault(&self) -> bool {
        !self.kind.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("pattern"))
    }

    pub fn severity(&self) -> Severity {
        match self.risk_score {
            Some(80.0..) => Severity::Critical,
            Some(60.0..) => Severity::High,
            Some(30.0..) => Severity::Medium,
            Some(_) => Severity::Low,
            None => self.risks.iter().map(|risk| risk.level).max().unwrap_or_default(),
        }
    }

    pub fn remedy(&self) -> Option<&str> {
        let mitigation = self.risks.iter().find_map(|risk| risk.mitigation.as_deref());
        mitigation.or(self.alternatives.first().map(|it| it.name.as_str()))
    }

    pub fn technologies(&self) -> impl Iterator<Item = String> {
        self.technology.split(',').map(|name| name.trim().to_lowercase())
    }

    pub fn fault(&self, message: impl std::fmt::Display) -> Fault {
        Fault::new(&self.file, self.line, format_args!("the rule `{}` {message}", text::clip(&self.id, 60)))
    }
}

/// A file holds one rule or a list of them. A rule that cannot be read takes no other with it.
fn parse(file: &str, source: &str) -> Vec<Result<Rule, Fault>> {
    let entries = match gm_storage::row_file::yaml(source) {
        Err(cause) => return vec![Err(Fault::new(file, None, cause))],
        Ok(Value::Array(entries)) => entries,
        Ok(Value::Null) => Vec::new(),
        Ok(entry) => vec![entry],
    };
    let mut starts = (1..).zip(source.lines()).filter(|(_, line)| line.starts_with("- ")).map(|(number, _)| number);
    let read = |entry: Value| {
        let line = starts.next();
        let rule: Rule = serde_path_to_error::deserialize(entry).map_err(|cause| Fault::new(file, line, cause))?;
        let rule = Rule { file: file.to_owned(), line, category: rule.category.trim().to_lowercase(), ..rule };
        match CATEGORIES.contains(&rule.category.as_str()) {
            true => Ok(rule),
            false => Err(rule.fault(format_args!("needs one of these categories: {}", CATEGORIES.join(", ")))),
        }
    };
    entries.into_iter().map(read).collect()
}

/// The built-in rules and then those of `packs`, each of which replaces an earlier one of its id.
pub fn load(packs: &[(String, String)]) -> (Vec<Rule>, Vec<Fault>) {
    let built_in = builtin::list("packs")
        .flat_map(|name| parse(&format!("built-in {name}"), builtin::read(&format!("packs/{name}")).unwrap_or("")));
    let (mut rules, mut faults) = (Vec::<Rule>::new(), Vec::new());
    for rule in built_in.chain(packs.iter().flat_map(|(file, source)| parse(file, source))) {
        match rule {
            Ok(rule) => {
                rules.retain(|earlier| earlier.id != rule.id);
                rules.push(rule);
            }
            Err(fault) => faults.push(fault),
        }
    }
    (rules, faults)
}

impl Tiers<'_> {
    pub fn counsel(&self, settings: &Settings) -> Counsel {
        let mut packs = Vec::new();
        for layer in self.shelves().filter(|layer| layer.tier != Tier::BuiltIn) {
            let read = |path: String| match layer.read(&path) {
                Ok(source) => Some((layer.shown(&path), source?)),
                Err(fault) => {
                    self.pass_over(&fault);
                    None
                }
            };
            packs.splice(0..0, layer.pack_paths().into_iter().filter_map(read));
        }
        Counsel { settings: settings.rules.clone(), layers: settings.layers.clone(), packs }
    }
}
