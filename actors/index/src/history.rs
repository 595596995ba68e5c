//! What the log says: commit messages to search, and how often each file changes.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use gm_actor::Call;
use gm_messages::{Code, Error, Result, search::CommitHit, text, tree::Oid};
use gm_process::Job;

use crate::{IndexActor, scope::Scope, search::Bm25, words};

const SEARCHED: usize = 20_000;
pub const COUNTED: usize = 1000;

/// Each commit with the terms of its message.
type Messages = Vec<(CommitHit, String)>;

type HeadAndPaths = (Oid, Vec<String>);

/// The messages that were last asked for.
#[derive(Default)]
pub struct History(Option<(HeadAndPaths, Arc<Messages>)>);

impl IndexActor {
    /// Empty before the first commit.
    fn log(&self, options: &[&str], scope: &Scope, call: &Call) -> Result<String> {
        let Some(head) = self.git.head()?.commit else { return Ok(String::new()) };
        let mut command = gm_process::command("git", &self.project.root);
        command
            .args(["--literal-pathspecs", "log", "-z", "--no-merges", "--no-show-signature"])
            .args(options)
            .args([&head.to_string(), "--"])
            .args(&scope.places);
        let finished = Job::new(command, Duration::from_secs(120)).run(&call.cancel)?;
        let failed = || {
            Error::new(
                Code::GitFailed,
                format!("git log failed: {}", text::clip(&finished.stderr, 300)),
                "Check it with `git log`.",
            )
        };
        if finished.succeeded() { Ok(finished.stdout) } else { Err(failed()) }
    }

    fn messages(&self, scope: &Scope, call: &Call) -> Result<Arc<Messages>> {
        let Some(key) = self.git.head()?.commit.map(|head| (head, scope.places.clone())) else {
            return Ok(Arc::default());
        };
        if let Some((_, known)) = self.history.lock().0.as_ref().filter(|(known, _)| *known == key) {
            return Ok(known.clone());
        }
        let log = self.log(&[&format!("-{SEARCHED}"), "--format=%H %as %s%n%<(500,trunc)%b"], scope, call)?;
        let parse = |entry: &str| {
            let ((sha, rest), mut terms) = (entry.split_once(' ')?, " ".to_owned());
            let (date, message) = rest.split_once(' ')?;
            let subject = message.lines().next()?;
            // The subject counts twice.
            [subject, message].iter().for_each(|text| _ = words::write(text, &mut terms));
            Some((CommitHit { sha: sha.to_owned(), date: date.to_owned(), subject: subject.to_owned() }, terms))
        };
        let messages = Arc::new(log.split('\0').filter_map(parse).collect::<Vec<_>>());
        self.history.lock().0 = Some((key, messages.clone()));
        Ok(messages)
    }

    /// Best first, and of equals the newer; with a notice if older commits were left out.
    pub(crate) fn search_commits(
        &self,
        terms: &[&str],
        scope: &Scope,
        bm25: Bm25,
        call: &Call,
    ) -> Result<(Vec<CommitHit>, Option<String>)> {
        let messages = self.messages(scope, call)?;
        let usual = messages.iter().map(|(_, terms)| terms.len()).sum::<usize>() as f32 / messages.len() as f32;
        let mut scores = vec![0.0; messages.len()];
        for term in terms.iter().map(|term| format!(" {term} ")) {
            let counts: Vec<_> = messages.iter().map(|(_, terms)| terms.matches(&term).count() as u32).collect();
            let weight = Bm25::rarity(counts.iter().filter(|count| **count > 0).count(), messages.len());
            for ((score, count), (_, terms)) in scores.iter_mut().zip(counts).zip(messages.iter()) {
                *score += weight * bm25.of(count, terms.len() as f32 / usual);
            }
        }
        let mut ranked: Vec<_> = scores.into_iter().zip(messages.iter()).filter(|(score, _)| *score > 0.0).collect();
        ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
        let notice = (messages.len() == SEARCHED).then(|| format!("Only the newest {SEARCHED} commits were searched."));
        Ok((ranked.into_iter().map(|(_, (hit, _))| hit.clone()).collect(), notice))
    }

    /// How many of the newest commits touch each path.
    pub(crate) fn churn(&self, scope: &Scope, call: &Call) -> Result<HashMap<String, usize>> {
        let mut counts = HashMap::default();
        for path in
            self.log(&[&format!("-{COUNTED}"), "--format=", "--name-only", "--no-renames"], scope, call)?.split('\0')
        {
            *counts.entry(path.trim_start_matches('\n').to_owned()).or_default() += 1;
        }
        Ok(counts)
    }
}
