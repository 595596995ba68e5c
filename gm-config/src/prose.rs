//! The text served in a state: the project's own if it has one, else the built-in.

use gm_messages::{Result, graph::State};
use gm_storage::{Project, disk};

use crate::builtin;

const LARGEST: u64 = 1 << 20;

pub fn text(project: &Project, key: &str) -> Result<Option<String>> {
    let own = disk::read_text(&project.resolve(&format!(".gm/instructions/{key}.md"))?, LARGEST)?;
    let text = own.or_else(|| builtin::text(&builtin::PROSE, &format!("{key}.md")).map(str::to_owned));
    Ok(text.map(|text| text.trim().replace("\r\n", "\n")))
}

pub fn for_state(project: &Project, state: &State) -> Result<String> {
    let key = state.prose_key.clone().unwrap_or_else(|| state.key.to_lowercase());
    let label =
        || format!("{}: do what this state stands for, then move on.", state.label.as_ref().unwrap_or(&state.key));
    Ok(text(project, &key)?.unwrap_or_else(label))
}
