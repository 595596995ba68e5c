//! A memory's file: front matter between lines of `---`, a blank line, and the text.

use std::sync::{Arc, OnceLock};

use gm_messages::{
    Code, Error, Millis, Result,
    memory::{Anchor, Link, MemoryTier},
};
use gm_storage::disk;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

pub const LARGEST: u64 = 1 << 20;
pub const USUAL_CONFIDENCE: f32 = 0.8;
pub const NOTE: &str = "note";
pub const WALK: &str = "walk";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Front {
    pub key: Option<String>,
    pub ns: Option<String>,
    pub created: Millis,
    pub updated: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<MemoryTier>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// The walks, or else the days, in which it was confirmed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub confirmed_in: Vec<String>,
    /// Why it no longer holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invalid: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<Anchor>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
    /// Marks of its earlier texts, by which two clones tell a correction from a clash.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<String>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// What a search reads of every memory is at hand; the rest is decoded for the few that it returns.
#[derive(Serialize, Deserialize)]
pub struct Memory {
    pub key: String,
    pub text: String,
    pub kind: String,
    pub updated: Millis,
    pub has_links: bool,
    /// Names its vector.
    pub text_id: u64,
    pub terms: Vec<u32>,
    front_as_json: String,
    #[serde(skip)]
    front: OnceLock<Box<Front>>,
}

impl Front {
    pub fn confidence(&self) -> f32 {
        self.confidence.map_or(USUAL_CONFIDENCE, |it| it.clamp(0.0, 1.0) as f32)
    }

    pub fn set_confidence(&mut self, confidence: f32) {
        self.confidence = Some((f64::from(confidence) * 100.0).round() / 100.0);
    }

    pub fn namespace(&self) -> &str {
        self.ns.as_deref().unwrap_or("default")
    }
}

/// Hashes of the stems of its words, in order of hash.
pub fn terms(text: &str) -> Vec<u32> {
    let mut terms: Vec<_> = gm_words::telling(text).iter().map(|term| xxh3_64(term.as_bytes()) as u32).collect();
    terms.sort_unstable();
    terms
}

pub fn key_for(namespace: &str, text: &str) -> String {
    format!("mem-{:016x}-{}", xxh3_64(format!("{namespace}\n{text}").as_bytes()), text.len())
}

impl Memory {
    pub fn text_mark(&self) -> String {
        format!("t{:08x}", self.text_id >> 32)
    }

    /// Whether its writer had seen the other's text.
    pub fn knows(&self, other: &Self) -> bool {
        self.text == other.text || self.front().replaces.contains(&other.text_mark())
    }

    pub fn new(key: &str, text: &str, front: Front) -> Self {
        Self {
            key: key.to_owned(),
            text: text.to_owned(),
            kind: front.kind.as_deref().unwrap_or(NOTE).to_lowercase(),
            updated: front.updated.max(front.created),
            has_links: !front.links.is_empty(),
            text_id: xxh3_64(text.as_bytes()),
            terms: terms(text),
            front_as_json: serde_json::json!(front).to_string(),
            front: OnceLock::new(),
        }
    }

    pub fn front(&self) -> &Front {
        self.front.get_or_init(|| serde_json::from_str(&self.front_as_json).unwrap_or_default())
    }

    /// A file without front matter is all text. The file's name is the key, whatever it says inside.
    pub fn parse(path: &str, source: &str) -> Result<Arc<Self>> {
        let broken = |cause: &dyn std::fmt::Display| {
            Error::new(Code::InvalidFile, format!("{path} cannot be read: {cause}"), "Correct that file.")
        };
        if let Some(line) = disk::conflict_marker(source) {
            return Err(broken(&format_args!("line {line} is left over from a merge conflict")));
        }
        let source = source.replace("\r\n", "\n");
        let is_fence = |line: &&str| line.trim_end() == "---";
        let mut lines = source.trim_start().split_inclusive('\n').peekable();
        let front = match lines.next_if(is_fence) {
            None => String::new(),
            Some(_) if !lines.clone().any(|line| is_fence(&line)) => {
                return Err(broken(&"its front matter has no closing `---`"));
            }
            Some(_) => lines.by_ref().take_while(|line| !is_fence(line)).collect(),
        };
        let front = match gm_storage::row_file::yaml(&front).map_err(|cause| broken(&cause))? {
            Value::Null => Front::default(),
            fields => Front::deserialize(fields).map_err(|cause| broken(&cause))?,
        };
        let key = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md");
        match lines.collect::<String>().trim() {
            "" => Err(broken(&"it has no text")),
            text => Ok(Arc::new(Self::new(key, text, front))),
        }
    }

    pub fn render(&self) -> Result<String> {
        let front = Front {
            key: Some(self.key.clone()),
            ns: Some(self.front().namespace().to_owned()),
            ..self.front().clone()
        };
        Ok(format!("---\n{}---\n\n{}\n", serde_saphyr::to_string(&front).map_err(Error::internal)?, self.text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_and_unknown_fields_survive_a_rewrite() {
        let (pieces, mut random) = (["---", "\n", "a: b", "é", "#", " ", "007", "no"], fastrand::Rng::with_seed(8));
        for _ in 0..500 {
            let mut some =
                || format!("x{}x", (0..random.usize(..8)).map(|_| random.choice(pieces).unwrap()).collect::<String>());
            let mut front = Front {
                invalid: Some(some()),
                other: Map::from_iter([("mine".into(), some().into())]),
                ..Front::default()
            };
            front.set_confidence(0.0);
            let written = Memory::new("k", &some(), front);
            let read = Memory::parse("a/k.md", &written.render().unwrap().replace('\n', "\r\n")).unwrap();
            assert_eq!((read.render().unwrap(), read.front().confidence()), (written.render().unwrap(), 0.0));
            assert_eq!((&read.text, &read.front().other), (&written.text, &written.front().other));
        }
    }
}
