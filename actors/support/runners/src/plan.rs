//! What a run is to do differently from the project's own.

use gm_messages::check::Selection;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// Stop at no failure, and let the command go on to its next step. The report still has the failures.
    pub keep_going: bool,
    pub only: Option<Selection>,
}

impl Plan {
    /// A run of some tests cannot meet what is asked of the whole, such as a coverage floor, so it always goes on.
    pub fn goes_on(&self) -> bool {
        self.keep_going || self.only.is_some()
    }

    pub(crate) fn names(&self) -> Option<&[String]> {
        self.only.as_ref().map(|only| only.names.as_slice())
    }

    /// A pattern for any of the selected names, for a runner that cannot select by file.
    pub(crate) fn pattern(&self) -> Option<String> {
        self.names().map(any_of)
    }

    /// The same for one that can, and so needs none if whole files are wanted.
    pub(crate) fn pattern_within_files(&self) -> Option<String> {
        self.only.as_ref().filter(|only| !only.whole_files).map(|only| any_of(&only.names))
    }

    pub(crate) fn files(&self) -> &[String] {
        self.only.as_ref().map_or(&[], |only| &only.files)
    }
}

/// In the syntax that all regular expressions share.
pub(crate) fn any_of(texts: &[String]) -> String {
    let escape = |letter: char| if r"\^$.|?*+()[]{}/".contains(letter) { format!("\\{letter}") } else { letter.into() };
    format!("({})", texts.iter().map(|text| text.chars().map(escape).collect::<String>()).collect::<Vec<_>>().join("|"))
}

/// A test's name without its file, class or parameters, which a move or a new case may change.
pub fn own_name(id: &str) -> &str {
    if let Some((_, title)) = id.rsplit_once(" > ") {
        return title;
    }
    match id.split_once(" (").filter(|(first, rest)| !first.contains(' ') && !rest.contains(' ')) {
        Some((method, _class)) => method,
        None if id.contains("::") => id.split(['[', '(']).next().unwrap_or(id).rsplit("::").next().unwrap_or(id),
        None => id,
    }
}
