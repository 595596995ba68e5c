//! Refs and their logs. gix reads the usual files; it cannot read a reftable, so there the `git` program is asked.

use std::{collections::HashMap, time::Duration};

use gix::{Repository, bstr::ByteSlice};
use gm_messages::{Code, Error, Result, cancel::Cancel, tree::Oid};
use gm_process::Job;

use crate::{Git, git::failed};

/// What git said, for as long as the reftable consists of the same tables.
#[derive(Default)]
pub struct Answers {
    tables: [Vec<u8>; 2],
    said: HashMap<String, Option<String>>,
}

fn is_reftable(repo: &Repository) -> bool {
    repo.config_snapshot().string("extensions.refStorage").is_some_and(|format| format != "files")
}

/// Lines of an id, a space and some text.
fn pairs(said: Option<String>) -> Vec<(Oid, String)> {
    let pair = |line: &str| line.split_once(' ').and_then(|(id, text)| Some((id.parse().ok()?, text.to_owned())));
    said.unwrap_or_default().lines().filter_map(pair).collect()
}

impl Git {
    /// `None` if git says that there is no such thing.
    fn ask_git(&self, repo: &Repository, arguments: &[&str]) -> Result<Option<String>> {
        let tables = [repo.git_dir(), repo.common_dir()]
            .map(|dir| std::fs::read(dir.join("reftable/tables.list")).unwrap_or_default());
        let (question, mut answers) = (arguments.join(" "), self.answers.lock());
        if answers.tables != tables {
            *answers = Answers { tables, said: HashMap::new() };
        }
        if let Some(said) = answers.said.get(&question) {
            return Ok(said.clone());
        }
        let mut command = gm_process::command("git", &self.root);
        command.args(arguments);
        let finished = Job::new(command, Duration::from_secs(30)).run(&Cancel::default())?;
        let said = match finished.exit.code() {
            Some(0) => Some(finished.stdout.trim_end_matches('\n').to_owned()),
            Some(1) => None,
            _ => return Err(failed(finished.stderr.trim())),
        };
        answers.said.insert(question, said.clone());
        Ok(said)
    }

    pub fn resolve(&self, revision: &str) -> Result<Oid> {
        let (repo, commit) = (self.repo()?, format!("{revision}^{{commit}}"));
        let found = match is_reftable(&repo) {
            true => self
                .ask_git(&repo, &["rev-parse", "--quiet", "--verify", "--end-of-options", &commit])
                .ok()
                .flatten()
                .and_then(|id| id.parse().ok()),
            false => repo.rev_parse_single(commit.as_str()).ok().map(|id| Oid(id.detach())),
        };
        let hint =
            "Name a branch, tag or commit that this clone has; a shallow clone may need `git fetch --unshallow`.";
        found.ok_or_else(|| Error::new(Code::NotFound, format!("there is no commit `{revision}`"), hint))
    }

    /// The full name of the ref that a symbolic one points at.
    pub(crate) fn target(&self, repo: &Repository, name: &str) -> Result<Option<String>> {
        if is_reftable(repo) {
            return self.ask_git(repo, &["symbolic-ref", "--quiet", name]);
        }
        let found = repo.try_find_reference(name).map_err(failed)?;
        Ok(found.and_then(|found| Some(found.target().try_name()?.as_bstr().to_string())))
    }

    /// Where a ref that is not symbolic is, by its full name.
    pub(crate) fn tip(&self, repo: &Repository, name: &str) -> Result<Option<Oid>> {
        if is_reftable(repo) {
            return Ok(self.ask_git(repo, &["rev-parse", "--quiet", "--verify", name])?.and_then(|id| id.parse().ok()));
        }
        Ok(repo.try_find_reference(name).map_err(failed)?.and_then(|found| Some(Oid(found.try_id()?.detach()))))
    }

    /// The refs below `prefix` that are not symbolic, each with the rest of its name.
    pub(crate) fn tips(&self, repo: &Repository, prefix: &str) -> Result<Vec<(Oid, String)>> {
        let all = if is_reftable(repo) {
            let format = "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)";
            pairs(self.ask_git(repo, &["for-each-ref", format, prefix])?)
        } else {
            let references = repo.references().map_err(failed)?;
            let pair = |it: gix::Reference| Some((Oid(it.try_id()?.detach()), it.name().as_bstr().to_string()));
            references.prefixed(prefix).map_err(failed)?.flatten().filter_map(pair).collect()
        };
        Ok(all.into_iter().filter_map(|(tip, name)| Some((tip, name.strip_prefix(prefix)?.to_owned()))).collect())
    }

    /// Where a ref has been and why, oldest first.
    pub(crate) fn log(&self, repo: &Repository, name: &str) -> Result<Vec<(Oid, String)>> {
        if is_reftable(repo) {
            let arguments =
                ["log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "--format=%H %gs", name, "--"];
            return Ok(pairs(self.ask_git(repo, &arguments)?).into_iter().rev().collect());
        }
        let Some(found) = repo.try_find_reference(name).map_err(failed)? else { return Ok(Vec::new()) };
        let mut log = found.log_iter();
        let lines = log.all().ok().flatten().into_iter().flatten().flatten();
        Ok(lines.map(|line| (Oid(line.new_oid()), line.message.to_str_lossy().into_owned())).collect())
    }
}
