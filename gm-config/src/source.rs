//! `config.source.json`: a configuration repository, whether it is trusted, and its copy on this machine.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use gm_messages::{
    Error, Millis, Result,
    config::{Fault, SourceStatus, Tier},
    digest::Digest,
    registry,
};
use gm_storage::{
    disk::{self, Durability},
    project,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{document::Document, layer::contained};

pub const FILE: &str = "config.source.json";

static SCHEMA: LazyLock<Value> = LazyLock::new(registry::schema::<Address>);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Address {
    pub repo: String,
    /// A branch, tag or full commit id; the remote's HEAD if left out.
    pub reference: Option<String>,
    /// The folder of the repository that holds the configuration.
    #[serde(default)]
    pub path: String,
}

#[derive(Clone)]
pub struct Source {
    pub tier: Tier,
    pub address: Address,
    home: PathBuf,
}

/// What is known of the remote. Replacing this record is what switches every reader to a new commit.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    /// The commit that is served.
    pub commit: Option<String>,
    /// What the ref was when it was last fetched.
    pub fetched: Option<String>,
    /// Why that is not served.
    pub rejected: Option<String>,
    pub probed_at: Option<Millis>,
    pub unreachable: Option<String>,
}

impl Source {
    /// A relative `repo` is a path from `base`.
    pub(crate) fn parse(tier: Tier, file: &str, text: &str, base: &Path) -> Result<Self, Fault> {
        let document = Document::parse(file, text, &SCHEMA)?;
        // A `ref` or `branch` that was passed over would serve another branch than the one meant.
        if let Some((key, _)) = document.unused.first() {
            return Err(document.fault(key, format_args!("unknown key `{key}`. Known: repo, reference, path")));
        }
        let given: Address = document.decode()?;
        let (repo, reference) = (given.repo.trim(), given.reference.as_deref().unwrap_or_default().trim());
        if repo.is_empty() || repo.starts_with('-') || repo.contains(char::is_control) {
            return Err(document.fault("repo", "`repo` must be the address of a git repository"));
        }
        if reference.starts_with(['-', '+']) || reference.contains(|it: char| it.is_control() || " :*?[~^".contains(it))
        {
            return Err(document.fault("reference", "`reference` must be a branch, a tag or a full commit id"));
        }
        let in_home = repo.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let folder = in_home.unwrap_or_else(|| base.join(repo));
        let address = Address {
            repo: if repo.contains(':') { repo.to_owned() } else { folder.to_string_lossy().into_owned() },
            reference: Some(reference.to_owned()).filter(|reference| !reference.is_empty()),
            path: contained(&given.path)
                .ok_or_else(|| document.fault("path", "`path` must stay inside the repository"))?,
        };
        let home = project::home().ok_or_else(|| Fault::new(file, None, "there is no home folder; set GM_HOME"))?;
        Ok(Self { tier, address, home })
    }

    fn id(&self) -> String {
        let Address { repo, reference, path } = &self.address;
        Digest::of([repo, reference.as_deref().unwrap_or_default(), path])[..32].to_owned()
    }

    /// The address without the password or token that it may hold.
    pub fn name(&self) -> String {
        let repo = &self.address.repo;
        let without_login = repo.split_once("://").and_then(|(scheme, rest)| {
            let at = rest.split('/').next()?.rfind('@')?;
            Some(format!("{scheme}://{}", &rest[at + 1..]))
        });
        without_login.unwrap_or_else(|| repo.clone())
    }

    /// Its folder in the cache that all projects and processes share.
    pub fn cache(&self) -> PathBuf {
        self.home.join("cache/config").join(self.id())
    }

    pub fn copy(&self, commit: &str) -> PathBuf {
        self.cache().join("copies").join(commit)
    }

    pub fn mirror(&self) -> Mirror {
        let bytes = std::fs::read(self.cache().join("mirror.json")).unwrap_or_default();
        let mirror: Mirror = serde_json::from_slice(&bytes).unwrap_or_default();
        if mirror.commit.as_ref().is_none_or(|commit| self.copy(commit).is_dir()) { mirror } else { Mirror::default() }
    }

    pub fn record(&self, mirror: &Mirror) -> Result<()> {
        let bytes = serde_json::to_vec(mirror).map_err(Error::internal)?;
        disk::write(&self.cache().join("mirror.json"), &bytes, Durability::Rebuildable)
    }

    fn trust_file(&self) -> PathBuf {
        self.home.join("trusted").join(format!("{}.json", self.id()))
    }

    pub fn is_trusted(&self) -> bool {
        self.tier == Tier::UserSource || self.trust_file().exists()
    }

    pub fn trust(&self) -> Result<()> {
        let shown = Address { repo: self.name(), ..self.address.clone() };
        disk::write(&self.trust_file(), &serde_json::to_vec(&shown).map_err(Error::internal)?, Durability::Synced)
    }

    pub fn distrust(&self) -> Result<()> {
        let file = self.trust_file();
        std::fs::remove_file(&file).map_err(|cause| Error::io(format_args!("remove {}", file.display()), &cause))
    }

    pub fn status(&self) -> SourceStatus {
        let trusted = self.is_trusted();
        let mirror = if trusted { self.mirror() } else { Mirror::default() };
        let error = match (mirror.unreachable, mirror.rejected) {
            _ if !trusted => Some("is not trusted; a person can allow it with `gm trust`".to_owned()),
            (Some(cause), _) => Some(format!("cannot be reached ({cause})")),
            (_, Some(fault)) => Some(format!("has a commit that cannot be used ({fault})")),
            _ => mirror.commit.is_none().then(|| "has not been fetched yet; `config-sync-now` does it".to_owned()),
        };
        SourceStatus {
            tier: self.tier,
            repo: self.name(),
            reference: self.address.reference.clone(),
            trusted,
            commit: mirror.commit,
            probed_at: mirror.probed_at,
            error,
        }
    }
}
