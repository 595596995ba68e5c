//! The adviser actor: rule packs, architecture, style, and the texts that go with a change.

mod architecture;
mod detect;
mod draft;
mod layers;
mod lint;
mod packs;
mod stack;
mod style;

use std::{cmp::Reverse, collections::HashSet, path::Path, sync::Arc};

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_config::Tiers;
use gm_messages::{
    Code, Error, Result,
    advice::{Advice, Adviser, CheckRules, Consult, Counsel, NewLines, Remark, WalkLines},
    check::CurrentRules,
    search::Texts,
    tree::{FileKind, Freshness, Picture, TakePicture},
};
use gm_outline::Family;
use gm_storage::{Project, disk};
use gm_syntax::paths;
use parking_lot::Mutex;

const LARGEST_FILE: u64 = 1 << 20;

pub struct AdviserActor {
    project: Arc<Project>,
    shelf: Mutex<Option<Arc<packs::Shelf>>>,
}

impl Actor for AdviserActor {
    const NAME: &'static str = "adviser";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        Self { project, shelf: Mutex::default() }
    }
}

/// What is to be judged: some lines of each file, or all of them.
struct Material {
    picture: Arc<Picture>,
    files: Vec<(String, Option<HashSet<u32>>)>,
}

impl Material {
    fn added(lines: NewLines, call: &Call) -> Result<Self> {
        let files = lines.into_iter().filter(|(_, lines)| !lines.is_empty()).map(|(path, lines)| (path, Some(lines)));
        Ok(Self { picture: call.ask(TakePicture(Freshness::Watched))?, files: files.collect() })
    }
}

fn judges(lines: &Option<HashSet<u32>>, line: u32) -> bool {
    lines.as_ref().is_none_or(|lines| lines.contains(&line))
}

/// A library that was copied in keeps its banner, or has its version in its path.
fn is_a_copy(path: &str, text: &str) -> bool {
    let is_version = |rest: &str| rest.split('.').take(2).filter(|part| part.parse::<u32>().is_ok()).count() == 2;
    paths::is_generated(text)
        || text.lines().take(20).any(|line| line.starts_with("/*!") && Family::of(path) == Some(Family::Script))
        || path.split(['-', '@']).skip(1).any(|rest| is_version(rest.split('/').next().unwrap_or(rest)))
}

fn shortened(mut advice: Advice, limit: Option<usize>) -> Advice {
    advice.findings.sort_by(|a, b| (Reverse(a.severity), &a.path, a.line).cmp(&(Reverse(b.severity), &b.path, b.line)));
    advice.total = advice.findings.len();
    advice.findings.truncate(limit.unwrap_or(50));
    advice
}

impl AdviserActor {
    /// As the open walk pinned it, so that a verb and its gate agree.
    fn counsel(&self, call: &Call) -> Result<Counsel> {
        match call.ask(CurrentRules)? {
            Some(pinned) => Ok(pinned.rules.counsel.clone()),
            None => self.present_counsel(),
        }
    }

    fn present_counsel(&self) -> Result<Counsel> {
        let tiers = Tiers::of(&self.project);
        Ok(tiers.counsel(&tiers.settings()?))
    }

    /// The project's own files in a file or folder.
    fn files_in<'a>(&self, picture: &'a Picture, place: &str) -> Result<Vec<&'a String>> {
        let place = self.project.relative(place)?;
        let near = picture.files.range(place.clone()..).take_while(|(path, _)| path.starts_with(&place));
        let within =
            near.filter(|(path, content)| content.kind != FileKind::Link && Path::new(path).starts_with(&place));
        let is_own = |path: &&String| !paths::is_borrowed(&path[place.len()..]);
        match within.map(|(path, _)| path).filter(is_own).collect::<Vec<_>>() {
            files if files.is_empty() && !place.is_empty() => Err(Error::new(
                Code::NotFound,
                format!("the project has no file at `{place}`"),
                "Name a file or folder that git does not ignore, from the project's top level.",
            )),
            files => Ok(files),
        }
    }

    fn material(&self, request: &CheckRules, call: &Call) -> Result<Material> {
        let places = Texts::all(&request.paths);
        if places.is_empty() {
            let hint = "Name files or folders in `paths`; `.` is the whole project.".to_owned();
            let with_hint = |error: Error| if error.code == Code::NoWalk { Error { hint, ..error } } else { error };
            return Material::added(call.ask(WalkLines).map_err(with_hint)?, call);
        }
        let picture = call.ask(TakePicture(Freshness::Watched))?;
        let mut files = places.iter().map(|place| self.files_in(&picture, place)).collect::<Result<Vec<_>>>()?.concat();
        files.sort();
        files.dedup();
        Ok(Material { files: files.into_iter().map(|path| (path.clone(), None)).collect(), picture })
    }

    fn text(&self, path: &str) -> Result<String> {
        Ok(disk::lossy(&disk::read(&self.project.resolve(path)?, LARGEST_FILE)?.unwrap_or_default()))
    }
}

impl Handle<Consult> for AdviserActor {
    fn handle(&self, Consult { adviser, pinned, lines }: Consult, call: &Call) -> Result<Vec<Remark>> {
        let (material, counsel) = (Material::added(lines, call)?, &pinned.rules.counsel);
        let advice = match adviser {
            Adviser::Packs => self.check_rules(&material, counsel, call),
            Adviser::Layers => layers::check(&material, &counsel.layers, call),
            Adviser::Style => self.check_style(&material, call),
        }?;
        match (advice.notices.first(), adviser) {
            (None, _) => Ok(advice.findings),
            (Some(gap), Adviser::Packs) => {
                Err(Error::new(Code::InvalidConfig, gap, "A person must correct that; call `walk-block {reason}`."))
            }
            (Some(gap), _) => Err(Error::new(Code::Busy, gap, "Call `codeinsight_index`, then ask again.")),
        }
    }
}
