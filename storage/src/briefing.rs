//! What each session has been told, and how long ago. Losing this only repeats some text, so nothing here fails.
//!
//! A session's file is one line of JSON and then a byte for each verb since, so counting a verb is one append that
//! any process can make, and the file's age is the session's silence.

use std::{fs, io::Write, path::PathBuf, time::Duration};

use gm_messages::{Millis, digest::Digest};
use serde::{Deserialize, Serialize};

use crate::Project;

const KEPT: Duration = Duration::from_secs(14 * 24 * 3600);

#[derive(Default, Serialize, Deserialize)]
pub struct Briefing {
    /// 0 is never.
    pub remind_after_verbs: usize,
    pub remind_after_ms: Millis,
    /// Hashes of the texts that the session has.
    pub has: Vec<String>,
}

pub enum Need {
    Nothing,
    /// With the length of the silence, if that is the cause.
    Reminder(Option<Millis>),
}

pub struct Sheet(PathBuf);

fn age(path: &std::path::Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

impl Sheet {
    pub fn of(project: &Project, session: &str) -> Self {
        Self(project.cache("briefings").join(&Digest::of([session])[..16]))
    }

    /// With the number of verbs since.
    pub fn read(&self) -> Option<(Briefing, usize)> {
        let text = fs::read_to_string(&self.0).ok()?;
        let (briefing, tally) = text.split_once('\n')?;
        Some((serde_json::from_str(briefing).ok()?, tally.len()))
    }

    pub fn write(&self, briefing: &Briefing) {
        if !self.0.exists() {
            let others = self.0.parent().and_then(|dir| dir.read_dir().ok()).into_iter().flatten().flatten();
            others.filter(|other| age(&other.path()) > Some(KEPT)).for_each(|other| _ = fs::remove_file(other.path()));
        }
        // Replacing a file in one step makes ext4 flush it, which would cost more than the verb.
        self.forget();
        self.0.parent().map(fs::create_dir_all);
        fs::write(&self.0, format!("{}\n", serde_json::json!(briefing))).ok();
    }

    /// For a session that did not see what it was sent.
    pub fn forget(&self) {
        fs::remove_file(&self.0).ok();
    }

    pub fn count_verb(&self) {
        fs::File::options().append(true).open(&self.0).and_then(|mut file| file.write_all(b".")).ok();
    }

    /// What the reply to the next verb should carry.
    pub fn need(&self) -> Need {
        let Some((briefing, verbs)) = self.read() else {
            // A session that was never briefed may be resuming a walk, unless there has been none here.
            return if self.0.parent().is_some_and(|dir| dir.exists()) { Need::Reminder(None) } else { Need::Nothing };
        };
        match age(&self.0).map(|age| age.as_millis() as Millis) {
            Some(silence) if silence > briefing.remind_after_ms => Need::Reminder(Some(silence)),
            _ if (1..=verbs + 1).contains(&briefing.remind_after_verbs) => Need::Reminder(None),
            _ => Need::Nothing,
        }
    }
}
