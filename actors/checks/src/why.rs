//! Saying why a check had to run.

use std::path::PathBuf;

use gm_messages::{
    check::{CheckSpec, CheckStatus, Receipt},
    digest::Digest,
    text,
    tree::{Files, Picture, differences},
};
use gm_storage::{Project, cache};

/// The files that differ from those on which a check last ran; `None` if it never did.
pub struct News(Option<Vec<String>>);

fn file(project: &Project, spec: &CheckSpec) -> PathBuf {
    project.cache("ran-on").join(&Digest::of([&spec.name])[..16])
}

impl News {
    /// Also takes `picture` as what the check last ran on.
    pub fn take(project: &Project, spec: &CheckSpec, picture: &Picture) -> Self {
        if spec.is_verify() {
            return Self(None);
        }
        let (file, now) = (file(project, spec), [&picture.files, &picture.ignored_harness]);
        let then: Option<[Files; 2]> = cache::load(&file);
        cache::save(&file, &Some(now));
        let changed = |then: [Files; 2]| {
            let paths = then.iter().zip(now).flat_map(|(then, now)| differences(then, now)).map(|(path, ..)| path);
            paths.filter(|path| !path.starts_with(".gm/")).map(str::to_owned).collect()
        };
        Self(then.map(changed))
    }

    /// `earlier` is the receipt for these very inputs, if there is one.
    pub fn why(&self, earlier: Option<&Receipt>, is_forced: bool, is_input: impl Fn(&str) -> bool) -> String {
        let changed = self.0.as_ref().map(|paths| text::some_of(paths.iter().filter(|path| is_input(path)), 3));
        match (earlier, changed) {
            (Some(earlier), _) if earlier.status == CheckStatus::Pass => {
                if is_forced { "it was forced" } else { "ignored files, installed packages or variables changed" }
                    .to_owned()
            }
            (Some(earlier), _) => format!("last time it {}", earlier.status.phrase()),
            (None, None) => "it has not run here before".to_owned(),
            (None, Some(changed)) if changed.is_empty() => {
                "no receipt has this command, toolchain and content".to_owned()
            }
            (None, Some(changed)) => format!("{changed} changed"),
        }
    }
}
