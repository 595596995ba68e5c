//! What the repository knows of its remotes, and of its history.

use gix::remote::Direction;
use gm_messages::{Code, Error, Result, tree::Oid};

use crate::{Git, git::failed};

impl Git {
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
        let branch = self.head()?.branch;
        let of_branch = branch.and_then(|branch| repo.branch_remote(branch.as_str(), Direction::Push));
        let Some(Ok(remote)) = of_branch.or_else(|| repo.find_default_remote(Direction::Push)) else { return Ok(None) };
        Ok(remote
            .name()
            .zip(remote.url(Direction::Fetch))
            .map(|(name, url)| (name.as_bstr().to_string(), url.to_bstring().to_string())))
    }

    /// The hosts that a fetch from, or a push to, the remote of this name goes to.
    pub fn remote_hosts(&self, name: &str) -> Result<Vec<String>> {
        let (repo, hint) = (self.repo()?, "`git remote` lists them.");
        let remote = repo
            .find_remote(name)
            .map_err(|_| Error::new(Code::NotFound, format!("there is no remote `{name}`"), hint))?;
        Ok([Direction::Fetch, Direction::Push]
            .iter()
            .filter_map(|way| Some(remote.url(*way)?.host()?.to_owned()))
            .collect())
    }

    /// The remotes' branches that hold `commit`, without the remote's name. Those that are at it come first.
    pub fn remote_branches_with(&self, commit: Oid) -> Result<Vec<String>> {
        let repo = self.repo()?;
        let named = |(tip, name): (Oid, String)| Some((name.split_once('/')?.1.to_owned(), tip.0));
        let branches: Vec<_> = self.tips(&repo, "refs/remotes/")?.into_iter().filter_map(named).collect();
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
        let find = |name: &str| self.tip(&repo, name).ok().flatten();
        let pointed_at = self.target(&repo, &format!("refs/remotes/{remote}/HEAD")).ok().flatten();
        let exists = |name: &&str| {
            find(&format!("refs/remotes/{remote}/{name}")).or_else(|| find(&format!("refs/heads/{name}"))).is_some()
        };
        let usual = || ["main", "master", "trunk", "develop"].into_iter().find(exists).unwrap_or("main").to_owned();
        Ok(pointed_at
            .and_then(|name| Some(name.strip_prefix(&format!("refs/remotes/{remote}/"))?.to_owned()))
            .unwrap_or_else(usual))
    }
}
