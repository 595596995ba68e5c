//! Narrowing a query to some paths.

use gm_messages::{Code, Error, Result, search::Texts};
use gm_storage::Project;
use ignore::overrides::{Override, OverrideBuilder};

pub struct Scope {
    /// Files and folders, from the top level. None means everywhere.
    pub places: Vec<String>,
    globs: Override,
}

pub fn is_within(path: &str, place: &str) -> bool {
    path.strip_prefix(place).is_some_and(|rest| place.is_empty() || rest.is_empty() || rest.starts_with('/'))
}

impl Scope {
    /// Globs mean what they do to ripgrep.
    pub fn new(project: &Project, paths: &[String], globs: &Option<Texts>, excluded: &Option<Texts>) -> Result<Self> {
        let place = |path: &String| match project.resolve(path)? {
            real if real.exists() => project.relative(&real.to_string_lossy()),
            _ => {
                let hint = "Paths start at the project's top level. For a pattern, use `glob`.";
                Err(Error::new(Code::NotFound, format!("there is no file or folder `{path}`"), hint))
            }
        };
        let bad =
            |cause| Error::invalid(format!("bad glob: {cause}"), "Write it as in a .gitignore, such as `src/**/*.rs`.");
        let mut builder = OverrideBuilder::new("");
        let negated = Texts::all(excluded).iter().map(|glob| format!("!{}", glob.trim_start_matches('!')));
        for glob in Texts::all(globs).iter().cloned().chain(negated) {
            builder.add(glob.trim_start_matches("./")).map_err(bad)?;
        }
        let mut places = paths.iter().map(place).collect::<Result<Vec<_>>>()?;
        if places.iter().any(String::is_empty) {
            places.clear();
        }
        Ok(Self { places, globs: builder.build().map_err(bad)? })
    }

    pub fn of_folder(project: &Project, path: &Option<String>) -> Result<Self> {
        Self::new(project, path.as_slice(), &None, &None)
    }

    pub fn is_everything(&self) -> bool {
        self.places.is_empty() && self.globs.is_empty()
    }

    pub fn has(&self, path: &str) -> bool {
        let is_excluded = || {
            let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
            self.globs.matched(path, false).is_ignore()
                || folders.any(|folder| self.globs.matched(folder, true).is_ignore())
        };
        (self.places.is_empty() || self.places.iter().any(|place| is_within(path, place)))
            && (self.globs.is_empty() || !is_excluded())
    }
}
