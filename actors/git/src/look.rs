//! The git verbs that only read.

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    git::{Commit, Commits, GitDiff, GitLog, GitShow, GitStatus, Patch, StatusList},
    tree::SuspectPaths,
    walk::CurrentWalk,
};

use crate::{GitActor, program::word};

const PAGE: usize = 60_000;
/// Git tries each pathspec on each entry of the index.
const MOST_NAMED: usize = 100;
/// A diff runs no program that the repository's attributes name.
const PLAIN: [&str; 2] = ["--no-ext-diff", "--no-textconv"];

impl GitActor {
    /// Git still gives the answer, but need not look at the files that gm knows to be as they were committed.
    fn narrowed(&self, call: &Call) -> Option<Vec<String>> {
        let suspects = call.ask(SuspectPaths).ok()??;
        let names = ["--cached", "--ita-visible-in-index", "--name-only", "--no-renames", "-z"];
        let staged = self.run("diff", call).args(names).output().ok()?;
        let paths: Vec<_> = suspects.iter().map(String::as_str).chain(staged.split_terminator('\0')).collect();
        let can_be_named =
            paths.len() <= MOST_NAMED && !paths.iter().any(|it| it.contains(char::REPLACEMENT_CHARACTER));
        can_be_named.then(|| paths.iter().map(|path| format!(":(top,literal){path}")).collect())
    }

    pub(crate) fn status(&self, pathspecs: &[String], call: &Call) -> Result<StatusList> {
        let narrowed = pathspecs.is_empty().then(|| self.narrowed(call)).flatten();
        let pathspecs = narrowed.as_deref().unwrap_or(pathspecs);
        let output = self
            .run("status", call)
            .args(["--porcelain=v2", "--branch", "-z", "--no-renames", "--untracked-files=all"])
            .paths(pathspecs)
            .output()?;
        let mut status = StatusList::default();
        for entry in output.split('\0') {
            let field = |at: usize| entry.splitn(at + 1, ' ').nth(at).unwrap_or_default().to_owned();
            let count = |at: usize| entry.split(' ').nth(at).and_then(|count| count[1..].parse().ok()).unwrap_or(0);
            match entry.as_bytes() {
                _ if entry.starts_with("# branch.head ") => {
                    status.branch = Some(field(2)).filter(|branch| branch != "(detached)")
                }
                _ if entry.starts_with("# branch.upstream ") => status.upstream = Some(field(2)),
                _ if entry.starts_with("# branch.ab ") => (status.ahead, status.behind) = (count(2), count(3)),
                [b'?', ..] => status.untracked.push(field(1)),
                [b'u', ..] => status.conflicted.push(field(10)),
                [b'1', _, staged, unstaged, ..] => {
                    status.staged.extend((*staged != b'.').then(|| field(8)));
                    if *unstaged == b'D' { &mut status.deleted } else { &mut status.modified }
                        .extend((*unstaged != b'.').then(|| field(8)));
                }
                _ => {}
            }
            status.total += usize::from(entry.starts_with(['?', 'u', '1']));
        }
        Ok(StatusList { clean: status.total == 0, ..status })
    }
}

impl Handle<GitStatus> for GitActor {
    fn handle(&self, request: GitStatus, call: &Call) -> Result<StatusList> {
        let mut status = self.status(&self.pathspecs(&request.paths)?, call)?;
        let limit = if request.summary { 0 } else { request.limit.unwrap_or(50) };
        for list in [
            &mut status.staged,
            &mut status.modified,
            &mut status.deleted,
            &mut status.untracked,
            &mut status.conflicted,
        ] {
            status.truncated |= list.len() > limit;
            list.truncate(limit);
        }
        Ok(status)
    }
}

fn page(text: String, offset: usize, size: usize) -> Patch {
    let (start, end) = (text.floor_char_boundary(offset), text.ceil_char_boundary(offset.saturating_add(size)));
    Patch { text: text[start..end].to_owned(), total_bytes: text.len(), next_offset: (end < text.len()).then_some(end) }
}

impl Handle<GitDiff> for GitActor {
    fn handle(&self, request: GitDiff, call: &Call) -> Result<Patch> {
        let range = match request.range.as_deref().map(word).transpose()? {
            Some("walk") => {
                let base = self.git.baseline(&call.ask(CurrentWalk)?.pinned.origin, self.git.head()?.commit)?.commit;
                Some(base.map_or_else(|| self.empty_tree(call), |base| Ok(base.to_string()))?)
            }
            range => range.map(str::to_owned),
        };
        let diff = self
            .run("diff", call)
            .args(PLAIN)
            .flag("--cached", request.staged)
            .flag("--stat", request.stat)
            .args(range);
        // Before it is cut into pages, where half of a credential would not be recognised.
        let text = gm_secrets::redact(&diff.paths(&self.pathspecs(&request.paths)?).output()?);
        Ok(page(text, request.offset, request.limit.unwrap_or(PAGE)))
    }
}

impl Handle<GitShow> for GitActor {
    fn handle(&self, request: GitShow, call: &Call) -> Result<Patch> {
        let revision = word(request.rev.as_deref().unwrap_or("HEAD"))?;
        let show = self.run("show", call).args(PLAIN);
        let show = match &request.path {
            Some(path) => show.arg(format!("{revision}:{}", self.project.relative(path)?)),
            None => show.flag("--stat", request.stat).arg(revision).paths(&self.pathspecs(&request.paths)?),
        };
        let text = show.output().map(|text| if request.path.is_some() { text } else { gm_secrets::redact(&text) })?;
        Ok(page(text, request.offset, if request.full { usize::MAX } else { PAGE }))
    }
}

impl Handle<GitLog> for GitActor {
    fn handle(&self, request: GitLog, call: &Call) -> Result<Commits> {
        if request.range.is_none() && self.git.head()?.commit.is_none() {
            return Ok(Commits { commits: Vec::new() });
        }
        let limit = format!("--max-count={}", request.limit.unwrap_or(10).min(10_000));
        let log = self
            .run("log", call)
            .args(["-z", "--no-show-signature", "--format=%H%n%an%n%aI%n%s", &limit])
            .args(request.range.as_deref().map(word).transpose()?);
        let commit = |entry: &str| {
            let mut lines = entry.lines().map(str::to_owned);
            Some(Commit {
                sha: lines.next()?,
                author: lines.next()?,
                date: lines.next()?,
                subject: lines.next().unwrap_or_default(),
            })
        };
        Ok(Commits {
            commits: log.paths(&self.pathspecs(&request.paths)?).output()?.split('\0').filter_map(commit).collect(),
        })
    }
}
