//! `codeinsight`: what a project is made of.

mod imports;
mod symbols;

use std::{cmp::Reverse, collections::BTreeMap};

use gm_actor::{Call, Handle};
use gm_config::settings::Settings;
use gm_messages::{
    Code, Error, Result,
    insight::{Action, CodeInsight, Hotspot, Insight, Share},
    text,
    tree::Freshness,
};
use gm_outline::{Family, Symbol};
use gm_syntax::paths;

pub use self::symbols::similar_names;
use crate::{IndexActor, corpus::FileId, history, scope::Scope, upkeep, view::View};

const ENTRY_POINTS: [&str; 16] = [
    "README.md",
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "Makefile",
    "CMakeLists.txt",
    "Gemfile",
    "composer.json",
    "main.rs",
    "main.go",
    "main.py",
    "__main__.py",
    "main.c",
];

const LANGUAGES: [(&str, &str); 13] = [
    ("rust", "rs"),
    ("python", "py"),
    ("javascript", "js mjs cjs jsx"),
    ("typescript", "ts mts cts tsx"),
    ("go", "go"),
    ("java", "java"),
    ("kotlin", "kt kts"),
    ("c", "c h"),
    ("c++", "cc cpp cxx hh hpp hxx"),
    ("c#", "cs"),
    ("ruby", "rb rake"),
    ("php", "php"),
    ("shell", "sh bash"),
];

/// The language of a file that gm parses, or else its ending.
fn language(path: &str) -> &str {
    let ending = paths::name(path).rsplit_once('.').map_or("other", |(_, ending)| ending);
    LANGUAGES
        .iter()
        .find(|(_, endings)| endings.split(' ').any(|known| known == ending))
        .map_or(ending, |(name, _)| name)
}

fn first<T>(mut items: Vec<T>, most: usize, total: &mut usize) -> Option<Vec<T>> {
    *total = items.len();
    items.truncate(most);
    Some(items)
}

/// One question, with what it is narrowed to.
struct Inquiry<'a> {
    view: &'a View,
    request: &'a CodeInsight,
    scope: Scope,
}

impl Inquiry<'_> {
    fn has(&self, file: FileId) -> bool {
        let path = self.view.path(file);
        self.scope.has(path)
            && self.request.language.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(language(path)))
    }

    fn files(&self) -> impl Iterator<Item = FileId> {
        self.view.corpus.ids().filter(|file| self.has(*file))
    }

    /// The project's own code, which is what advice is about.
    fn sources(&self) -> Vec<FileId> {
        self.files()
            .filter(|file| paths::is_source(self.view.path(*file)) && !self.view.measures(*file).is_generated())
            .collect()
    }

    fn wants(&self, symbol: &Symbol) -> bool {
        self.request.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(&symbol.kind.to_string()))
    }

    /// The files at `path`, for an action that is about some.
    fn subject(&self) -> Result<Vec<FileId>> {
        match (&self.request.path, self.files().collect::<Vec<_>>()) {
            (None, _) => Err(Error::invalid("this action needs a `path`", "Name a file or folder.")),
            (Some(path), files) if files.is_empty() => Err(Error::new(
                Code::NotFound,
                format!("nothing at `{path}` is indexed"),
                "It may be ignored; `grep` can still search it.",
            )),
            (_, files) => Ok(files),
        }
    }

    fn shares<'p>(&'p self, name: impl Fn(&'p str) -> &'p str) -> Vec<Share> {
        let mut shares = BTreeMap::<&str, (usize, usize)>::new();
        for file in self.files() {
            let share = shares.entry(name(self.view.path(file))).or_default();
            *share = (share.0 + 1, share.1 + self.view.measures(file).lines());
        }
        let mut shares: Vec<_> =
            shares.into_iter().map(|(name, (files, lines))| Share { name: name.to_owned(), files, lines }).collect();
        shares.sort_by_key(|share| Reverse(share.lines));
        shares
    }

    /// A filter that could match nothing would pass for an empty answer.
    fn check_filters(&self) -> Result<()> {
        const KINDS: [&str; 10] =
            ["function", "method", "class", "struct", "enum", "interface", "type", "module", "macro", "variable"];
        for (given, known) in
            [(&self.request.kind, &KINDS[..]), (&self.request.language, &LANGUAGES.map(|(name, _)| name))]
        {
            if let Some(given) =
                given.as_ref().filter(|given| !known.iter().any(|known| known.eq_ignore_ascii_case(given)))
            {
                return Err(Error::invalid(
                    format!("`{}` is not one that gm knows", text::clip(given, 40)),
                    format!("Use one of: {}.", known.join(", ")),
                ));
            }
        }
        Ok(())
    }

    /// What the answer to an action does not mean.
    fn caveats(&self, action: Action) -> Result<Option<String>> {
        let is_unread = |file: &FileId| {
            let path = self.view.path(*file);
            self.view.measures(*file).is_too_large()
                || (paths::is_code(path) && Family::of(path).is_none())
                || self.view.facts(*file).is_ok_and(|it| it.outline.has_errors)
        };
        Ok(match action {
            Action::Orphans => Some("No other line of the project names these. Code outside it still may.".to_owned()),
            Action::Duplicates => {
                Some("These differ at most in layout, strings and the names of variables.".to_owned())
            }
            Action::Hotspots => Some(format!("Ranked by lines times commits, of the newest {}.", history::COUNTED)),
            Action::Importers | Action::Cycles => {
                let has_csharp = self.files().any(|file| Family::of(self.view.path(file)) == Some(Family::CSharp));
                has_csharp.then(|| "C# imports namespaces, not files, so none of its files is linked.".to_owned())
            }
            Action::Outline | Action::Imports => {
                let unread =
                    text::some_of(self.subject()?.into_iter().filter(is_unread).map(|file| self.view.path(file)), 3);
                (!unread.is_empty())
                    .then(|| format!("gm could not parse all of {unread}, so something may be missing."))
            }
            _ => None,
        })
    }

    fn overview(&self, insight: &mut Insight) {
        let depth = self.scope.places.first().map_or(0, |place| place.len() + 1);
        let mut entry_points: Vec<_> = self
            .files()
            .map(|file| self.view.path(file))
            .filter(|path| ENTRY_POINTS.contains(&paths::name(path)) && !paths::is_test_side(path))
            .collect();
        entry_points.sort_by_key(|path| path.matches('/').count());
        insight.entry_points = Some(entry_points.into_iter().take(12).map(str::to_owned).collect());
        insight.languages = Some(self.shares(language).into_iter().take(8).collect());
        let folders = self.shares(|path| {
            path.get(depth..).and_then(|rest| rest.find('/')).map_or(".", |slash| &path[..depth + slash])
        });
        insight.folders = Some(folders.into_iter().take(self.request.limit.unwrap_or(15)).collect());
        insight.total = self.files().count();
    }
}

impl Handle<CodeInsight> for IndexActor {
    fn handle(&self, request: CodeInsight, call: &Call) -> Result<Insight> {
        let (settings, action) = (Settings::load(&self.project)?, request.action.unwrap_or_default());
        let view = if action == Action::Status {
            self.keeper.view(&settings, Freshness::Watched, call)
        } else {
            self.keeper.ready(&settings, call)
        }?;
        let inquiry =
            Inquiry { view: &view, request: &request, scope: Scope::of_folder(&self.project, &request.path)? };
        let mut insight = Insight { index_current: view.is_current(), notices: view.notices(), ..Insight::default() };
        let most = request.limit.unwrap_or(if action == Action::Outline { 500 } else { 50 });

        inquiry.check_filters()?;
        insight.notices.extend(inquiry.caveats(action)?);
        let total = &mut insight.total;
        match action {
            Action::Overview => inquiry.overview(&mut insight),
            Action::Status => insight.index = Some(upkeep::status(&view, call)?),
            Action::Outline => insight.symbols = first(inquiry.outline()?, most, total),
            Action::Find => insight.symbols = first(inquiry.find(most)?, most, total),
            Action::Orphans => insight.symbols = first(inquiry.orphans()?, most, total),
            Action::Duplicates => insight.duplicates = first(inquiry.duplicates()?, most, total),
            Action::Imports => insight.imports = first(inquiry.imports()?, most, total),
            Action::Importers => insight.imports = first(inquiry.importers()?, most, total),
            Action::Cycles => insight.cycles = first(inquiry.cycles()?, most, total),
            Action::Hotspots => {
                let churn = self.churn(&inquiry.scope, call)?;
                let spot = |file: FileId| {
                    Some(Hotspot {
                        commits: *churn.get(view.path(file))?,
                        path: view.path(file).to_owned(),
                        lines: view.measures(file).lines(),
                    })
                };
                let mut spots: Vec<_> = inquiry.sources().into_iter().filter_map(spot).collect();
                spots.sort_by_key(|spot| Reverse(spot.commits * spot.lines));
                insight.hotspots = first(spots, most, total);
            }
        }

        Ok(insight)
    }
}
