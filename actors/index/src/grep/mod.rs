//! `grep`: every line that matches. The index only says which files need not be read.

mod candidates;
mod lines;

use std::time::Duration;

use gm_actor::{Call, Handle, Lifetime};
use gm_config::settings::Settings;
use gm_messages::{
    Code, Error, Result,
    search::{Count, Grep, GrepMode, GrepOutput, Grepped, Texts},
    text,
    tree::Freshness,
};
use grep_regex::RegexMatcherBuilder;
use rayon::prelude::*;

pub use self::candidates::walk;
use self::lines::Finder;
use crate::{IndexActor, scope::Scope, trigrams::Need};

const USUAL_RESULTS: usize = 200;
const MOST_RESULTS: usize = 100_000;
const LONGEST_PATTERN: usize = 64 << 10;
/// With this many files outside the index, a shell call is told how to stop reading them all.
const MANY_UNINDEXED: usize = 5000;
/// A scan that waits for its turn looks again after each pause, since the index may have made it small.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(900);

/// Whether a pattern has something that is far likelier in a regular expression than in code.
fn looks_like_regex(pattern: &str) -> bool {
    let bytes = pattern.as_bytes();
    let has_range = |inside: &str| {
        inside
            .split_once(']')
            .is_some_and(|(class, _)| ["a-z", "A-Z", "0-9", "a-f", "A-F"].iter().any(|range| class.contains(range)))
    };
    pattern.replace("||", "").contains('|')
        || bytes.windows(2).any(|pair| pair[0] == b'\\' && b"wWdDsSbB".contains(&pair[1]))
        || pattern.split('[').skip(1).any(has_range)
        || (pattern.len() > 1 && (pattern.starts_with('^') || pattern.ends_with('$')))
}

/// The pattern as a regular expression, and whether it was one.
fn expression(request: &Grep) -> (String, bool) {
    let by_mode = request
        .mode
        .filter(|mode| matches!(mode, GrepMode::Literal | GrepMode::Regex))
        .map(|mode| mode == GrepMode::Regex);
    let guess = || looks_like_regex(&request.pattern) && regex_syntax::parse(&request.pattern).is_ok();
    let is_regex = !request.fixed_strings && request.regex.or(by_mode).unwrap_or_else(guess);
    (if is_regex { request.pattern.clone() } else { regex_syntax::escape(&request.pattern) }, is_regex)
}

impl Handle<Grep> for IndexActor {
    fn handle(&self, request: Grep, call: &Call) -> Result<Grepped> {
        if request.pattern.is_empty() || request.pattern.len() > LONGEST_PATTERN {
            return Err(Error::invalid(
                format!("`pattern` must have 1 to {LONGEST_PATTERN} bytes"),
                "Say what to find.",
            ));
        }
        let (pattern, is_regex) = expression(&request);
        let mut builder = RegexMatcherBuilder::new();
        builder
            .multi_line(true)
            .line_terminator(Some(b'\n'))
            .case_insensitive(request.case_insensitive)
            .word(request.whole_word);
        let matcher = builder.build(&pattern).map_err(|cause| {
            let hint = "Correct it, or pass `regex: false` for plain text. A match cannot span lines.";
            Error::invalid(format!("`pattern` cannot be used: {}", text::clip(&cause.to_string(), 300)), hint)
        })?;
        let scope = Scope::new(&self.project, Texts::all(&request.path), &request.glob, &request.exclude)?;
        let (mut reply, finder, need) =
            (Grepped::default(), Finder::new(&request, matcher), Need::of(&pattern, request.case_insensitive));
        let mut paths = self.candidates(&request, &need, &scope, &mut reply, call)?;
        // Many agents that each read a whole tree would starve the other verbs, and the index that ends the need to.
        // So such scans take turns, across processes, and one that had to wait also gives way.
        let (mut turn, mut waited) = (None, Duration::ZERO);
        while paths.len() > MANY_UNINDEXED && turn.is_none() {
            let patience = waited.min(LONGEST_PAUSE);
            turn = match self.project.lock("scan", "the scan", patience, &call.cancel) {
                Err(error) if error.code == Code::Busy && waited < PATIENCE => {
                    (call.progress)("waiting for other searches of the files that are not indexed yet");
                    waited += patience.max(FIRST_PAUSE);
                    None
                }
                // Where gm cannot write its lock, it can still search.
                Err(error) if matches!(error.code, Code::IoFailed | Code::StorageFull) => break,
                taken => Some(taken?),
            };
            if !patience.is_zero() {
                paths = self.candidates(&request, &need, &scope, &mut reply, call)?;
            }
        }
        match turn.is_some() && !waited.is_zero() {
            true => gm_process::at_low_priority(|| {
                let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(Error::internal)?;
                alone.install(|| self.scan(&paths, &finder, &request, &mut reply, call))
            }),
            false => self.scan(&paths, &finder, &request, &mut reply, call),
        }?;
        drop(turn);

        let found_none = reply.matches.is_empty() && reply.files.is_empty() && reply.counts.is_empty();
        let was_guessed = request.regex.is_none() && request.mode.is_none() && !request.fixed_strings;
        if found_none
            && was_guessed
            && (is_regex || [".*", ".+", "\\", ")?"].iter().any(|sign| request.pattern.contains(sign)))
        {
            let reading = if is_regex { "a regular expression; `regex: false`" } else { "plain text; `regex: true`" };
            reply.notices.push(format!("The pattern was read as {reading} reads it the other way."));
        }
        Ok(reply)
    }
}

impl IndexActor {
    fn candidates(
        &self,
        request: &Grep,
        need: &Need,
        scope: &Scope,
        reply: &mut Grepped,
        call: &Call,
    ) -> Result<Vec<String>> {
        if request.no_ignore {
            return Ok(walk(&self.project.root, scope, &scope.places));
        }
        // A broken config must not keep an agent from finding what broke it.
        let settings = Settings::load(&self.project).unwrap_or_default();
        let view =
            self.keeper.view(&settings, if request.refresh { Freshness::Scanned } else { Freshness::Watched }, call)?;
        let is_slow =
            self.keeper.lifetime == Lifetime::OneShot && settings.index.enabled && view.missing.len() > MANY_UNINDEXED;
        reply.notices = Vec::from_iter(
            is_slow.then(|| "Most files are not indexed; `codeinsight_index` makes this faster.".to_owned()),
        );
        let others = text::some_of(
            view.corpus.left_out.iter().filter(|path| scope.has(path) && !scope.places.contains(path)),
            5,
        );
        reply.notices.extend(
            (!others.is_empty())
                .then(|| format!("These are repositories of their own; name one as `path` to search it: {others}.")),
        );
        self.keeper.follow(&view, &settings, call);
        candidates::of(&view, need, scope)
    }
    /// Reads files in order, a growing batch at a time, so that a common word stops early and a rare one uses every core.
    fn scan(&self, paths: &[String], finder: &Finder, request: &Grep, reply: &mut Grepped, call: &Call) -> Result<()> {
        let most = Some(request.max_results.unwrap_or(USUAL_RESULTS))
            .filter(|most| (1..MOST_RESULTS).contains(most))
            .unwrap_or(MOST_RESULTS);
        let (mut rest, mut size) = (&paths[..paths.len().min(request.max_files.unwrap_or(usize::MAX))], 16);
        let (mut found, mut unreadable) = (0, Vec::new());
        while !rest.is_empty() && found <= most {
            call.cancel.check()?;
            let batch;
            (batch, rest) = rest.split_at(rest.len().min(size));
            let room = most + 1 - found;
            let search = |path: &String| finder.search(&self.project.root, path, room);
            let outcomes: Vec<_> = batch.par_iter().map(search).collect();
            for (path, outcome) in batch.iter().zip(outcomes) {
                match (outcome, request.output_mode.unwrap_or_default()) {
                    (Err(cause), _) => unreadable.push(format!("{path} ({})", cause.kind())),
                    (Ok((0, _)), _) => {}
                    (Ok((_, matches)), GrepOutput::Content) => reply.matches.extend(matches),
                    (Ok(_), GrepOutput::FilesWithMatches) => reply.files.push(path.clone()),
                    (Ok((count, _)), GrepOutput::Count) => reply.counts.push(Count { path: path.clone(), count }),
                }
            }
            found = reply.matches.len() + reply.files.len() + reply.counts.len();
            reply.files_scanned += batch.len();
            size = (size * 2).min(if found == 0 { 4096 } else { 256 });
        }
        reply.matches.truncate(most);
        reply.files.truncate(most);
        reply.counts.truncate(most);
        reply.partial_reason = match () {
            () if found > most => Some(format!("there are more than the {most} of `max_results`")),
            () if reply.files_scanned < paths.len() => {
                Some(format!("`max_files` left {} files unread", paths.len() - reply.files_scanned))
            }
            () => {
                (!unreadable.is_empty()).then(|| format!("these could not be read: {}", text::some_of(&unreadable, 5)))
            }
        };
        reply.exhaustive = reply.partial_reason.is_none();
        Ok(())
    }
}
