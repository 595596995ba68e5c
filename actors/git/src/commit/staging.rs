//! Staging the walk's changes and its rows.

use std::{collections::HashSet, path::Path};

use gm_actor::Call;
use gm_messages::{
    Code, Error, Result, text,
    tree::{Freshness, TakeDiff},
    walk::WalkView,
};
use gm_worktree::ownership::{Ownership, Uncommitted};

use crate::{
    GitActor,
    index::{IndexCopy, nul_separated},
};

impl GitActor {
    /// Returns the files that it left out because they may be someone else's.
    pub(super) fn stage_walk(&self, view: &WalkView, draft: &IndexCopy, call: &Call) -> Result<Vec<String>> {
        let diff = call.ask(TakeDiff { pinned: view.pinned.clone(), freshness: Freshness::Scanned })?;
        let ownership = Ownership::new(&self.git, &view.pinned.origin, &diff, &view.plan);
        let ownership = ownership.among_sessions(&self.project, &view.walk, &call.session)?;
        let (mut whole, mut entries, mut entangled, mut doubtful) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for path in diff.uncommitted.iter().map(String::as_str) {
            match ownership.of(path)? {
                Uncommitted::Nothing => {}
                Uncommitted::Older | Uncommitted::MaybeAnothers => doubtful.push(path.to_owned()),
                Uncommitted::Whole => {
                    // The entry is made anew, so git reads the file whatever its time, size and flags say.
                    let content = diff.picture.files.get(path).copied();
                    entries.push((Path::new(path), content));
                    whole.extend(content.map(|_| path));
                }
                Uncommitted::Part(part) => {
                    self.git.share_blob(part.id)?;
                    entries.push((Path::new(path), Some(part)));
                }
                Uncommitted::Entangled => entangled.push(path),
            }
        }
        if !entangled.is_empty() {
            let message = format!(
                "the walk's edits cannot be told apart from uncommitted ones of the user's in {}",
                text::some_of(&entangled, 5)
            );
            let hint = "Ask the user. If they agree, name those files in `paths` to commit them whole.";
            return Err(Error::new(Code::NeedsPerson, message, hint));
        }
        let records = || view.plan.iter().map(|counted| counted.path.as_str());
        let ignored = self.run("check-ignore", call).args(["-z", "--stdin"]).stdin(nul_separated(records()));
        let ignored = ignored.attempt()?.stdout;
        let ignored: HashSet<_> = ignored.split('\0').collect();
        whole.extend(records().filter(|path| !ignored.contains(path) && self.project.root.join(path).is_file()));
        self.set_entries(Some(draft), entries, call)?;
        let update = self.run("update-index", call).index(Some(draft)).args(["--add", "--remove", "--replace"]);
        update.args(["-z", "--stdin"]).stdin(nul_separated(whole)).output()?;
        Ok(doubtful)
    }
}
