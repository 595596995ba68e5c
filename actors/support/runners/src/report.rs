//! What shims and hooks write, one JSON list a line, and what gm makes of it.

use std::collections::BTreeSet;

use gm_messages::check::{TestCounts, TestNames};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// With the runner's name.
    Begin,
    Passed,
    Failed,
    Skipped,
    /// Skipped whatever the code does.
    Disabled,
    /// A file, package or hook failed, outside any test.
    Broken,
    /// A folder of installed packages that the run could load from.
    Uses,
    /// The runner got to its end.
    End,
}

/// One run of one runner.
#[derive(Default)]
pub struct Report {
    pub events: Vec<(Event, String)>,
    pub is_cut_short: bool,
}

impl Report {
    pub fn add(&mut self, event: Event, id: impl Into<String>) {
        self.events.push((event, id.into()));
    }

    pub fn has_failures(&self) -> bool {
        self.events.iter().any(|(event, _)| matches!(event, Event::Failed | Event::Broken))
    }

    pub fn lines(&self, runner: &str) -> String {
        let ends = [Some((Event::Begin, runner.to_owned())), (!self.is_cut_short).then(|| (Event::End, String::new()))];
        let events = ends[0].iter().chain(&self.events).chain(&ends[1]);
        events.map(|event| format!("{}\n", serde_json::json!(event))).collect()
    }
}

/// What a whole command's tests did.
#[derive(Debug, Default)]
pub struct Results {
    /// `None` if no runner reported, or printed its closing summary.
    pub counts: Option<TestCounts>,
    pub names: TestNames,
    /// A runner began and never reached its end, as when a test exits the process.
    pub cut_short: bool,
    /// Those that reported. With none, all this was read from the console.
    pub runners: BTreeSet<String>,
    pub uses: BTreeSet<String>,
}

impl Results {
    /// `tidy` is applied to each id and path.
    pub(crate) fn add(&mut self, lines: &str, tidy: &dyn Fn(&str) -> String) {
        let events: Vec<(Event, String)> = lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let count = |wanted: Event| events.iter().filter(|(event, _)| *event == wanted).count();
        self.cut_short |= count(Event::Begin) > count(Event::End);
        for (event, text) in &events {
            let (counts, text) = (self.counts.get_or_insert_default(), tidy(text));
            counts.passed += u32::from(*event == Event::Passed);
            counts.failed += u32::from(matches!(event, Event::Failed | Event::Broken));
            counts.skipped += u32::from(matches!(event, Event::Skipped | Event::Disabled));
            match event {
                Event::Begin => _ = self.runners.insert(text),
                Event::Passed => self.names.passed.push(text),
                Event::Failed => self.names.failed.push(text),
                Event::Skipped => self.names.skipped.push(text),
                Event::Disabled => self.names.disabled.push(text),
                Event::Broken => self.names.failed.push(TestNames::part_that_failed(&text)),
                Event::Uses => _ = self.uses.insert(text),
                Event::End => {}
            }
        }
    }
}
