//! The text of states, gates and scans, resolved key by key.

use gm_messages::{config::Fault, graph::State};
use gm_storage::disk;

use crate::{Tiers, layer::Layer};

impl Layer<'_> {
    /// A blank file counts as none.
    pub(crate) fn text(&self, key: &str) -> Result<Option<String>, Fault> {
        let path = self.text_path(key);
        let text = self.read(&path)?.unwrap_or_default();
        match disk::conflict_marker(&text) {
            Some(line) => Err(Fault::new(&self.shown(&path), line, "merge conflict markers")),
            None => Ok(Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty())),
        }
    }
}

impl<'a> Tiers<'a> {
    pub(crate) fn find_text(&self, key: &str) -> Option<(&Layer<'a>, String)> {
        self.shelves()
            .find_map(|layer| Some((layer, layer.text(key).inspect_err(|fault| self.pass_over(fault)).ok()??)))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.find_text(key).map(|(_, text)| text)
    }

    /// The text of a key that is built in, with its placeholders filled.
    pub fn filled(&self, key: &str, values: &[(&str, &str)]) -> String {
        fill(&self.text(key).unwrap_or_default(), values)
    }

    pub(crate) fn own_text(&self, state: &State) -> Option<String> {
        self.text(&state.prose_key()).or_else(|| self.text(&state.key.to_lowercase()))
    }

    pub fn state_text(&self, state: &State) -> String {
        let name = state.label.as_ref().unwrap_or(&state.key);
        self.own_text(state).unwrap_or_else(|| format!("{name}: do what this state stands for, then move on."))
    }
}

/// Replaces each `{name}` that `values` has. It is one pass, so braces in a value stay as they are.
pub fn fill(text: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known =
            values.iter().find_map(|(name, value)| Some([*value, piece.strip_prefix(name)?.strip_prefix('}')?]));
        filled.extend(known.unwrap_or(["{", piece]));
    }
    filled
}

/// The placeholders without which the text of a key would lose its facts.
pub(crate) fn required_placeholders(key: &str) -> &'static [&'static str] {
    match key {
        "gates/long-gap-no-instruction" => &["{gap_ms}", "{threshold_ms}"],
        "residual/dirty-tree" => &["{modified}", "{untracked}"],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_is_never_read_as_a_placeholder() {
        let filled =
            super::fill("{task} in {phase}: `prd-add {subject}` {{task}", &[("task", "{phase}"), ("phase", "A")]);
        assert_eq!(filled, "{phase} in A: `prd-add {subject}` {{phase}");
    }
}
