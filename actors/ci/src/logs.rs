//! `ci-log`: the few lines of a run's logs that were asked for.

use gm_actor::{Call, Handle};
use gm_messages::{
    Code, Error, Result,
    ci::{CiLog, JobFailure, LogLine, LogLines, PatternMode, RunStatus},
    text,
};

use crate::{CiActor, forge::Job};

const RARE_LINES: usize = 6;
const MOST_JOBS: usize = 20;
const LONGEST_LINE: usize = 500;

/// Splits a log into lines without their timestamps and colour, each with its step.
fn parse(job: &Job, log: &str) -> Vec<LogLine> {
    let (mut at, mut step, mut section, mut lines) = (None, 0, None, Vec::new());
    for (n, line) in (1..).zip(log.lines()) {
        let is_time =
            |word: &&str| word.len() >= 20 && word.ends_with('Z') && word.as_bytes()[10] == b'T' && word.is_ascii();
        let stamp = line.split(' ').next().filter(is_time);
        at = stamp.or(at);
        let rest = stamp.map_or(line, |stamp| line.get(stamp.len() + 1..).unwrap_or_default());
        // Steps are timed only to the second, so within one second it is a header that opens the next.
        let opens_a_step = rest.starts_with("##[group]Run ")
            || rest.starts_with("Post job cleanup")
            || rest.starts_with("Cleaning up orphan");
        let second = at.map_or("", |at| &at[..19]);
        let mut opened = false;
        while let Some(next) = job.steps.get(step + 1).filter(|next| !next.started.is_empty() && !second.is_empty()) {
            let is_due = next.started.as_str() < second || (next.started == second && opens_a_step && !opened);
            opened |= next.started == second;
            if !is_due {
                break;
            }
            step += 1;
        }
        if let Some((_, marked)) = rest.rsplit_once("section_start:") {
            section = marked.split([':', '\r', '[']).nth(1).map(str::to_owned);
        }
        // A carriage return overwrites the line, which is how GitLab hides its markers.
        let shown = anstream::adapter::strip_str(rest.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default())
            .to_string();
        let step = job.steps.get(step).map(|step| step.name.clone()).or(section.clone());
        if !shown.trim().is_empty() && shown != "##[endgroup]" {
            lines.push(LogLine { n, job: job.name.clone(), step, at: at.map(str::to_owned), text: shown });
        }
    }
    lines
}

struct Budget {
    lines: usize,
    chars: usize,
    exhausted: Option<&'static str>,
}

impl Budget {
    fn take<'a>(&mut self, lines: impl Iterator<Item = &'a LogLine>) -> Vec<LogLine> {
        let mut taken = Vec::new();
        for line in lines {
            let text = text::clip(&gm_secrets::redact(&line.text), LONGEST_LINE);
            if self.lines == 0 || text.len() > self.chars {
                self.exhausted.get_or_insert(if self.lines == 0 { "max_lines" } else { "max_chars" });
                break;
            }
            (self.lines, self.chars) = (self.lines - 1, self.chars - text.len());
            taken.push(LogLine { text, ..line.clone() });
        }
        taken
    }

    fn take_last(&mut self, lines: &[LogLine]) -> Vec<LogLine> {
        self.take(lines.iter().rev()).into_iter().rev().collect()
    }
}

fn failure(job: &Job, lines: &[LogLine], tail: usize, budget: &mut Budget) -> JobFailure {
    let is_error = |line: &&LogLine| line.text.starts_with("##[error]") || line.text.starts_with("ERROR: ");
    let end = lines.iter().rposition(|line| is_error(&line)).unwrap_or(lines.len());
    let earlier = lines[..end.saturating_sub(tail)].iter().map(|line| line.text.as_str());
    let rare = if earlier.len() > RARE_LINES * 4 { gm_crux::rarest_of(earlier, RARE_LINES) } else { Vec::new() };
    let failed_step = job.steps.iter().find(|step| step.failed);
    JobFailure {
        job: job.name.clone(),
        job_id: job.id,
        log_url: job.url.clone(),
        step: failed_step.map(|step| step.name.clone()),
        step_number: failed_step.map(|step| step.number),
        error_lines: budget.take(lines.iter().filter(is_error).take(10)),
        tail: budget.take_last(&lines[end.saturating_sub(tail)..end]),
        rare_lines: budget.take(rare.into_iter().map(|at| &lines[at])),
    }
}

impl Handle<CiLog> for CiActor {
    fn handle(&self, request: CiLog, call: &Call) -> Result<LogLines> {
        let source = request.pattern.as_ref().map(|pattern| {
            if request.mode == Some(PatternMode::Regex) { pattern.clone() } else { regex::escape(pattern) }
        });
        let pattern = source
            .map(|source| regex::RegexBuilder::new(&source).case_insensitive(request.ignore_case).build())
            .transpose();
        let pattern = pattern.map_err(|cause| {
            Error::invalid(
                format!("`pattern` is not a regular expression: {cause}"),
                "Correct it, or leave `mode` out.",
            )
        })?;
        let commit = self.0.git.resolve(request.sha.as_deref().unwrap_or("HEAD"))?;
        let forge = self.0.forge(&self.0.address(call)?, self.0.workflows(commit)?.1, &call.cancel)?;
        let runs = match request.run_id {
            Some(id) => vec![id],
            None => forge.runs(&commit.to_string())?.iter().filter_map(|run| run.run_id).collect(),
        };
        let contains = |name: Option<&str>, wanted: &Option<String>| {
            wanted
                .as_ref()
                .is_none_or(|wanted| name.is_some_and(|name| name.to_lowercase().contains(&wanted.to_lowercase())))
        };
        let mut jobs: Vec<_> =
            runs.iter().map(|run| forge.jobs(*run)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let names = text::some_of(jobs.iter().map(|job| &job.name), 20);
        jobs.retain(|job| request.job_id.is_none_or(|id| job.id == id) && contains(Some(&job.name), &request.job));
        if let Some(id) = request.job_id.filter(|_| jobs.is_empty()) {
            jobs.push(Job { id, name: id.to_string(), status: RunStatus::Failure, url: None, steps: Vec::new() });
        }
        if jobs.is_empty() {
            let hint = if names.is_empty() {
                "`ci-status` shows whether any run has started.".to_owned()
            } else {
                format!("The jobs are: {names}.")
            };
            return Err(Error::new(Code::NotFound, "no job matches", hint));
        }
        jobs.retain(|job| !request.failed_only || job.status == RunStatus::Failure);
        jobs.sort_by_key(|job| job.status != RunStatus::Failure);
        let mut budget = Budget {
            lines: request.max_lines.unwrap_or(40).clamp(1, 500),
            chars: request.max_chars.unwrap_or(8000).clamp(1, 40_000),
            exhausted: None,
        };
        let mut reply = LogLines::default();
        reply.notices.extend(jobs.is_empty().then(|| "No job has failed.".to_owned()));
        reply.notices.extend(
            (jobs.len() > MOST_JOBS)
                .then(|| format!("Only {MOST_JOBS} of {} jobs were read; narrow them with `job`.", jobs.len())),
        );
        for job in jobs.iter().take(MOST_JOBS) {
            (call.progress)(&format!("reading the log of {}", job.name));
            let mut lines = match forge.log(job.id) {
                Err(error)
                    if error
                        .fields
                        .get("http_status")
                        .is_some_and(|status| status == 410 || (status == 404 && job.status == RunStatus::Pending)) =>
                {
                    reply.notices.push(format!("The log of {} has expired, or does not exist yet.", job.name));
                    continue;
                }
                log => parse(job, &log?),
            };
            reply.lines_scanned += lines.len();
            lines.retain(|line| contains(line.step.as_deref(), &request.step));
            if request.failed_only {
                reply.failures.push(failure(job, &lines, request.tail_lines.unwrap_or(10).min(100), &mut budget));
            }
            lines.retain(|line| pattern.as_ref().map_or(!request.failed_only, |pattern| pattern.is_match(&line.text)));
            reply.matched_lines += lines.len();
            reply.lines.extend(if pattern.is_some() { budget.take(lines.iter()) } else { budget.take_last(&lines) });
        }
        let returned_lines = reply.lines.len()
            + reply
                .failures
                .iter()
                .map(|failure| failure.error_lines.len() + failure.rare_lines.len() + failure.tail.len())
                .sum::<usize>();
        Ok(LogLines {
            returned_lines,
            truncated: budget.exhausted.is_some(),
            truncated_by: budget.exhausted.map(str::to_owned),
            ..reply
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_log_makes_it_panic_or_overrun_its_budget() {
        let samples = [
            "2026-05-01T10:00:01.1234567Z ##[group]Run make\n2026-05-01T10:00:02.0000000Z \u{1b}[31mFAIL\u{1b}[0m a\n2026-05-01T10:00:03.5Z ##[error]Process completed with exit code 2.\n",
            "section_start:1714557601:step_script[collapsed=true]\r\u{1b}[0K$ make\nERROR: Job failed: exit code 1\nsection_end:1714557602:step_script\r\u{1b}[0K\n",
        ];
        let step = |number| crate::forge::Step {
            number,
            name: "make".into(),
            started: format!("2026-05-01T10:00:0{number}"),
            failed: true,
        };
        let job =
            Job { id: 1, name: "ci".into(), status: RunStatus::Failure, url: None, steps: vec![step(1), step(2)] };
        for log in gm_testkit::mutants(&samples, 1500) {
            let lines = parse(&job, &log);
            assert!(
                lines.len() <= log.lines().count() && lines.iter().all(|line| !line.text.contains('\u{1b}')),
                "{log:?}"
            );
            let failure = failure(&job, &lines, 2, &mut Budget { lines: 3, chars: 200, exhausted: None });
            let shown: Vec<_> = [failure.error_lines, failure.tail, failure.rare_lines].concat();
            assert!(shown.len() <= 3 && shown.iter().map(|line| line.text.len()).sum::<usize>() <= 200, "{log:?}");
        }
    }
}
