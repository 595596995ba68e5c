//! Confirming what an agent cites. Only what gm can see for itself closes a row.

use std::{cell::OnceCell, ops::RangeInclusive, sync::Arc};

use gm_actor::Call;
use gm_messages::{
    Code, Error, Millis, Result,
    check::{CheckStatus, RECEIPT_PREFIX},
    row::Evidence,
    rules::Pinned,
    text,
    tree::{Diff, Freshness, Oid, TakeDiff},
};
use gm_worktree::lines;

use crate::WalkActor;

const MOST_CITATIONS: usize = 20;
const LINE_KEPT: usize = 200;

pub struct Witness<'a> {
    pub actor: &'a WalkActor,
    pub call: &'a Call,
    pub pinned: Arc<Pinned>,
    pub head: Option<Oid>,
    pub needs_change: bool,
    /// The journal's position when the row began to count; `None` for a backlog row, which goes by the clock.
    pub since: Option<u64>,
    pub row_created: Option<Millis>,
    pub walk_started: Millis,
}

/// A place that some text names.
#[derive(Debug, PartialEq)]
struct Citation<'a> {
    /// A path may hold spaces, so these are its possible readings, shortest first.
    paths: Vec<&'a str>,
    lines: RangeInclusive<u32>,
}

/// Confirmed, or the reason why not.
type Checked = Result<Evidence, String>;

fn citations(cited: &str) -> Vec<Citation<'_>> {
    let number = |text: &str| {
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        Some((text[..digits].parse::<u32>().ok()?, digits))
    };
    let citation = |(colon, _): (usize, &str)| {
        let (before, after) = (&cited[..colon], &cited[colon + 1..]);
        let (first, digits) = number(after)?;
        let last = after[digits..].strip_prefix('-').and_then(number).map_or(first, |(last, _)| last.max(first));
        let gaps = before
            .rmatch_indices([' ', '\n', '\t', '(', '[', '`', '"', '\'', ',', ';', '=', '*', '<'])
            .map(|(at, _)| at + 1);
        let paths: Vec<_> =
            gaps.chain([0]).take(8).map(|start| &before[start..]).filter(|path| !path.is_empty()).collect();
        // In `a.rs:3:14` the second number is a column.
        let is_column = paths.first()?.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
        (!is_column).then_some(Citation { paths, lines: first..=last })
    };
    cited.match_indices(':').filter_map(citation).take(MOST_CITATIONS).collect()
}

impl Witness<'_> {
    pub fn confirm(&self, cited: &str) -> Result<Vec<Evidence>> {
        let diff = OnceCell::new();
        let mut checked = Vec::new();
        for citation in citations(cited) {
            checked.push(self.place(&citation, &diff)?);
        }
        let words = cited.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
        for id in words.filter(|word| word.starts_with(RECEIPT_PREFIX)).take(MOST_CITATIONS) {
            checked.push(self.receipt(id, &diff)?);
        }
        let confirmed: Vec<_> = checked.iter().flatten().cloned().collect();
        if !confirmed.is_empty() {
            return Ok(confirmed);
        }
        let reasons: Vec<_> = checked.into_iter().filter_map(Result::err).take(3).collect();
        let reasons = if reasons.is_empty() {
            "it holds no `path:line` and no receipt id".to_owned()
        } else {
            reasons.join("; ")
        };
        Err(Error::new(
            Code::EvidenceRefused,
            format!("the evidence was not confirmed: {reasons}"),
            self.hint(self.diff(&diff)?)?,
        ))
    }

    fn hint(&self, diff: &Diff) -> Result<String> {
        if !self.needs_change {
            return Ok(
                "Cite a `path:line` of the project, or the id of a passing receipt from `check` or `bash`.".into()
            );
        }
        let mut places = Vec::new();
        for change in diff.changes.iter().filter(|change| !change.path.starts_with(".gm/")).take(5) {
            let after = self.actor.git.worktree_text(&change.path).unwrap_or_default();
            let hunks = lines::hunks(&self.actor.git.text(change.before)?, &after);
            places.push(format!("{}:{}", change.path, hunks.first().map_or(1, |hunk| *hunk.place().start())));
        }
        Ok(match places.is_empty() {
            true => "The walk has changed nothing yet; edits made before `instruction` count as the user's. Make the change first.".into(),
            false => format!("Cite a line that the walk changed for this row (it changed {}), or a passing receipt.", places.join(", ")),
        })
    }

    /// Taken only when needed: most evidence is settled by one file.
    fn diff<'a>(&self, diff: &'a OnceCell<Result<Arc<Diff>>>) -> Result<&'a Diff> {
        let take = || self.call.ask(TakeDiff { pinned: self.pinned.clone(), freshness: Freshness::Watched });
        diff.get_or_init(take).as_deref().map_err(Clone::clone)
    }

    fn place(&self, citation: &Citation, diff: &OnceCell<Result<Arc<Diff>>>) -> Result<Checked> {
        let (project, git, origin) = (&self.actor.project, &self.actor.git, &self.pinned.origin);
        let baseline = git.baseline(origin, self.head)?;
        let (first, last) = (*citation.lines.start(), *citation.lines.end());
        for written in citation.paths.iter().rev() {
            let Ok(path) = project.resolve(written).and_then(|_| project.relative(written)) else { continue };
            let (base, text) = (baseline.content_at(git, &path).ok().flatten(), git.worktree_text(&path));
            if base.is_none() && !project.root.join(&path).is_file() {
                continue;
            }
            if path.starts_with(".gm/") && (self.needs_change || gm_messages::tree::is_record(&path)) {
                return Ok(Err(format!("{path} is one of gm's own files")));
            }
            let length = text.as_ref().map(|text| text.lines().count() as u32);
            if let Some(length) = length.filter(|length| first == 0 || first > length + u32::from(self.needs_change)) {
                return Ok(Err(format!("{path} has {}", text::count(length as usize, "line"))));
            }
            if !self.needs_change {
                return Ok(text
                    .map(|_| Evidence::Line { path: path.clone(), line: first })
                    .ok_or(format!("{path} cannot be read")));
            }
            let is_plain = base.is_some() && text.is_some() && !origin.user_files.contains_key(&path);
            let before = origin.user_files.get(&path).copied().unwrap_or(base);
            let after = text.unwrap_or_default();
            let hunks = lines::hunks(&git.text(before)?, &after);
            if !is_plain || hunks.is_empty() {
                // New, deleted, ignored, the user's, in a submodule, or changed in mode only: the picture decides.
                let diff = self.diff(diff)?;
                let holder = std::path::Path::new(&path).ancestors().find_map(|path| diff.change(path.to_str()?));
                match holder {
                    None => return Ok(Err(format!("the walk did not change {path}"))),
                    Some(change) if change.path != path || hunks.is_empty() || change.after.is_none() => {
                        return Ok(Ok(Evidence::Change {
                            path: change.path.clone(),
                            line: first,
                            replaced: 0..0,
                            text: String::new(),
                        }));
                    }
                    Some(_) => {}
                }
            }
            let Some(hunk) = hunks.iter().find(|hunk| *hunk.place().start() <= last && first <= *hunk.place().end())
            else {
                let changed = text::some_of(hunks.iter().map(|hunk| *hunk.place().start()), 8);
                return Ok(Err(format!("{path}:{first} is unchanged (changes start at line {changed})")));
            };
            let line = first.max(*hunk.place().start());
            let added =
                after.lines().nth(line as usize - 1).filter(|_| !hunk.after.is_empty()).unwrap_or_default().trim();
            let text = added[..added.floor_char_boundary(LINE_KEPT)].to_owned();
            return Ok(Ok(Evidence::Change { path, line, replaced: hunk.before.clone(), text }));
        }
        Ok(Err(format!("there is no file {} in the project", text::clip(citation.paths[0], 100))))
    }

    fn receipt(&self, id: &str, diff: &OnceCell<Result<Arc<Diff>>>) -> Result<Checked> {
        let Some(receipt) = self.actor.project.receipt(id)? else {
            return Ok(Err(format!("there is no receipt {id}")));
        };
        let is_newer = self
            .since
            .map_or(receipt.at >= self.walk_started.max(self.row_created.unwrap_or(0)), |since| receipt.seq > since);
        Ok(if receipt.status != CheckStatus::Pass {
            Err(format!("in {id}, {} {}", receipt.name, receipt.status.phrase()))
        } else if !is_newer {
            Err(format!("{id} is older than the row (`check {{force: true}}` makes a new one)"))
        } else if self.needs_change && self.diff(diff)?.changes.iter().all(|change| change.path.starts_with(".gm/")) {
            Err("a change row needs a change".to_owned())
        } else {
            Ok(Evidence::Receipt { id: receipt.id, attested: receipt.inputs.is_none() })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_found_in_prose() {
        let found = citations("fixed (my docs/a b.md:3-7), see `src/x.rs:12:5`: done");
        assert_eq!(found.iter().map(|place| place.lines.clone()).collect::<Vec<_>>(), [3..=7, 12..=12]);
        assert!(found[0].paths.contains(&"my docs/a b.md"));
        assert_eq!(found[1].paths[0], "src/x.rs");
    }

    #[test]
    fn every_citation_is_taken_from_the_text() {
        let samples =
            ["fixed (my docs/a b.md:3-7), see `src/x.rs:12:5`: done", "[a](lib/é.py:1), rc-3k2m9x0q and C:\\a.c:9-10."];
        for cited in gm_testkit::mutants(&samples, 5000) {
            assert!(
                citations(&cited)
                    .iter()
                    .all(|place| cited.contains(&format!("{}:", place.paths[0])) && !place.lines.is_empty())
            );
        }
    }
}
