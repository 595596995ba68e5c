//! Running checks on content that is not in the worktree: the base, or the base's tests on the new source.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    time::Duration,
};

use gm_actor::{Call, Handle};
use gm_messages::{
    Error, Result,
    check::{CheckStatus, Receipt, Rehearse},
    gate::Effort,
    tree::{FileKind, Picture},
};
use gm_worktree::Git;

use crate::{ChecksActor, run::Bench};

/// Installed dependencies, which the copy shares with the worktree.
const SHARED: [&str; 5] = ["node_modules", ".venv", "venv", ".env", ".yarn"];
const PATIENCE: Duration = Duration::from_secs(3600);

impl Handle<Rehearse> for ChecksActor {
    fn handle(&self, request: Rehearse, call: &Call) -> Result<Vec<Option<Receipt>>> {
        let bench = Bench::new(&self.project, Some(&request.pinned.rules), call);
        let mut scratch = None;
        let mut receipts = Vec::new();
        for spec in &request.specs {
            let mut binding = bench.bind(spec, &request.tree)?;
            let from_the_worktree = bench.latest(&binding)?.filter(|receipt| receipt.tests.is_some());
            // A run in a copy never stands for a run in the worktree.
            binding.fingerprint.insert_str(0, "scratch-");
            let known = from_the_worktree.map_or_else(|| bench.latest(&binding), |receipt| Ok(Some(receipt)))?;
            let is_settled = |receipt: &Receipt| receipt.tests.is_some() || receipt.status == CheckStatus::Pass;
            if request.effort == Effort::DryRun
                || (request.effort == Effort::Prove && known.as_ref().is_some_and(is_settled))
            {
                receipts.push(known);
                continue;
            }
            let (_only_copy, dir) = match &mut scratch {
                Some(scratch) => scratch,
                none => none.insert((
                    self.project.lock("scratch", "the scratch copy", PATIENCE, &call.cancel)?,
                    self.copy(&request)?,
                )),
            };
            (call.progress)(&format!("running {} on {}", spec.name, request.label));
            let tree = dir.path().join("tree");
            let here = tree.join(spec.dir());
            // An editable install points at the worktree, so the copy's own packages must come first.
            let python_path = [here.join("src"), here.clone()]
                .into_iter()
                .chain(std::env::var_os("PYTHONPATH").iter().flat_map(std::env::split_paths).collect::<Vec<_>>());
            let env = [
                ("PYTHONPATH", std::env::join_paths(python_path).unwrap_or_default()),
                ("CARGO_TARGET_DIR", self.project.cache("target").into()),
                ("UV_NO_SYNC", "1".into()),
            ];
            receipts.push(Some(bench.keep(spec, binding, bench.attempt(spec, &here, &env)?, Vec::new())?));
        }
        Ok(receipts)
    }
}

impl ChecksActor {
    fn copy(&self, request: &Rehearse) -> Result<tempfile::TempDir> {
        let failed = |cause: io::Error| Error::io("make a scratch copy of the project", &cause);
        let scratch = tempfile::Builder::new().prefix("gm-scratch-").tempdir().map_err(failed)?;
        let (root, tree, git) = (&self.project.root, scratch.path().join("tree"), Git::new(&self.project.root));
        let all = |picture: &'_ Picture| {
            picture
                .files
                .iter()
                .chain(&picture.ignored_harness)
                .map(|(path, content)| (path.clone(), *content))
                .collect::<Vec<_>>()
        };
        let files = all(&request.tree);
        let dirs: BTreeSet<_> =
            files.iter().flat_map(|(path, _)| Path::new(path).ancestors().skip(1)).chain([Path::new("")]).collect();
        dirs.iter().try_for_each(|dir| fs::create_dir_all(tree.join(dir))).map_err(failed)?;
        for (path, content) in &files {
            let (from, to) = (root.join(path), tree.join(path));
            let is_on_disk = request.worktree.files.get(path).or(request.worktree.ignored_harness.get(path))
                == Some(content)
                && from.is_file();
            // Files are written rather than linked or copied with their times, so that build tools see them as new.
            let bytes = match content.kind {
                FileKind::Submodule => {
                    symlink(&from, &to).map_err(failed)?;
                    continue;
                }
                FileKind::Link => git
                    .blob(*content)?
                    .or_else(|| Some(fs::read_link(&from).ok()?.into_os_string().into_encoded_bytes())),
                _ if is_on_disk => fs::read(&from).ok(),
                _ => git.blob(*content)?,
            };
            let Some(bytes) = bytes else { continue };
            match content.kind {
                FileKind::Link => symlink(&*String::from_utf8_lossy(&bytes), &to),
                FileKind::Executable => {
                    fs::write(&to, bytes).and_then(|()| fs::set_permissions(&to, fs::Permissions::from_mode(0o755)))
                }
                _ => fs::write(&to, bytes),
            }
            .map_err(failed)?;
        }
        for shared in
            dirs.iter().flat_map(|dir| SHARED.map(|name| dir.join(name))).filter(|shared| root.join(shared).exists())
        {
            symlink(root.join(&shared), tree.join(&shared)).ok();
        }
        Ok(scratch)
    }
}
