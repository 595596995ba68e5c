//! What a receipt is valid for.

use std::collections::BTreeMap;

use gm_config::settings;
use gm_messages::{
    Error, Result,
    check::{CheckSpec, Selection},
    digest::Digest,
    tree::Picture,
};

pub const IN_LAB: &str = "lab-";

#[derive(Clone)]
pub struct Binding {
    pub inputs: String,
    pub toolchain: String,
    pub fingerprint: String,
}

impl Binding {
    pub fn new(spec: &CheckSpec, inputs: String, toolchain: String, env: &BTreeMap<String, String>) -> Self {
        let kind = spec.packages.map(|kind| format!("{kind:?}")).unwrap_or_default();
        let env = env.iter().flat_map(|(name, value)| [name.as_str(), value]);
        let fingerprint = Digest::of([&spec.run, spec.dir(), &kind, &inputs, &toolchain].into_iter().chain(env));
        Self { inputs, toolchain, fingerprint }
    }

    /// A run of some tests never stands for a run of others.
    pub fn of_some(self, only: Option<&Selection>) -> Self {
        let Some(only) = only else { return self };
        Self { fingerprint: Digest::of([self.fingerprint, format!("{only:?}")]), ..self }
    }

    /// A run in a lab never stands for a run in the worktree.
    pub fn in_lab(self) -> Self {
        Self { fingerprint: format!("{IN_LAB}{}", self.fingerprint), ..self }
    }
}

/// The files that a check's `inputs` name.
pub struct Narrowing {
    globs: globset::GlobSet,
    within: String,
}

impl Narrowing {
    /// `None` if they name none, which would make one receipt last for ever.
    pub fn of(spec: &CheckSpec, picture: &Picture) -> Result<Option<Self>> {
        let within = format!("{}/", spec.dir().trim_start_matches("./").trim_end_matches('/'));
        let narrowing = Self { globs: settings::globs(&spec.inputs).map_err(Error::internal)?, within };
        Ok((!spec.inputs.is_empty() && picture.files.keys().any(|path| narrowing.has(path))).then_some(narrowing))
    }

    pub fn has(&self, path: &str) -> bool {
        self.globs.is_match(path) || path.strip_prefix(&self.within).is_some_and(|path| self.globs.is_match(path))
    }
}
