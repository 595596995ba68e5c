//! What the repository knows of its remotes, and of its history.

use gix::remote::Direction;
use gm_messages::{Code, Error, Result, tree::Oid};

use crate::{Git, git::failed};

impl Git {
    pub fn resolve(&self, revision: &str) -> Result<Oid> {
        let found = self.repo()?.rev_parse_single(format!("{revision}^{{commit}}").as_str()).map(|id| Oid(id.detach()));
        let hint =
            "Name a branch, tag or commit that this clone has; a shallow clone may need `git fetch --unshallow`.";
        found.map_err(|_| Error::new(Code::NotFound, format!("there is no commit `{revision}`"), hint))
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        Ok(self.repo()?.merge_base(one.0, other.0).ok().flatten().map(|base| Oid(base.detach())))
    }

    /// A commit's message, and whether it is a merge.
    pub fn describe(&self, commit: Oid) -> Result<(String, bool)> {
        let repo = self.repo()?;
        let commit = repo.find_commit(commit.0).map_err(failed)?;
        Ok((commit.message_raw_sloppy().to_string(), commit.parent_ids().count() > 1))
    }

    /// The name and address of the remote that a push would go to.
    pub fn push_remote(&self) -> Result<Option<(String, String)>> {
        let repo = self.repo()?;
        let of_branch =
            repo.head_name().ok().flatten().and_then(|head| repo.branch_remote(head.shorten(), Direction::Push));
        let Some(Ok(remote)) = of_branch.or_else(|| repo.find_default_remote(Direction::Push)) else { return Ok(None) };
        Ok(remote
            .name()
            .zip(remote.url(Direction::Fetch))
            .map(|(name, url)| (name.as_bstr().to_string(), url.to_bstring().to_string())))
    }

    /// The remotes' branches that hold `commit`, without the remote's name. Those that are at it come first.
    pub fn remote_branches_with(&self, commit: Oid) -> Result<Vec<String>> {
        let repo = self.repo()?;
        let references = repo.references().map_err(failed)?;
        let named = |branch: gix::Reference| {
            Some((branch.name().shorten().to_string().split_once('/')?.1.to_owned(), branch.try_id()?.detach()))
        };
        let branches: Vec<_> = references.remote_branches().map_err(failed)?.flatten().filter_map(named).collect();
        let at_it: Vec<_> = branches.iter().filter(|(_, tip)| *tip == commit.0).map(|(name, _)| name.clone()).collect();
        if !at_it.is_empty() || branches.is_empty() {
            return Ok(at_it);
        }
        // One walk settles the usual case, a commit that is on no remote, however many branches there are.
        let unpushed = repo
            .rev_walk([commit.0])
            .with_hidden(branches.iter().map(|(_, tip)| *tip))
            .all()
            .map_err(failed)?
            .next()
            .is_some();
        let holds = |tip| !unpushed && self.contains(Some(Oid(tip)), Some(commit)).unwrap_or(false);
        Ok(branches.into_iter().find(|(_, tip)| holds(*tip)).map(|(name, _)| name).into_iter().collect())
    }

    /// The branch that work is merged into, as far as this clone knows.
    pub fn default_branch(&self) -> Result<String> {
        let repo = self.repo()?;
        let remote = self.push_remote()?.map_or("origin".to_owned(), |(name, _)| name);
        let find = |name: &str| repo.try_find_reference(name).ok().flatten();
        let pointed_at = find(&format!("refs/remotes/{remote}/HEAD"))
            .and_then(|head| Some(head.target().try_name()?.shorten().to_string()));
        let exists = |name: &&str| {
            find(&format!("refs/remotes/{remote}/{name}")).or_else(|| find(&format!("refs/heads/{name}"))).is_some()
        };
        let usual = || ["main", "master", "trunk", "develop"].into_iter().find(exists).unwrap_or("main").to_owned();
        Ok(pointed_at.and_then(|name| Some(name.split_once('/')?.1.to_owned())).unwrap_or_else(usual))
    }
}
