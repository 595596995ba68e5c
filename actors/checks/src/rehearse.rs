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
    check::{CheckSpec, CheckStatus, Receipt, Rehearse},
    gate::Effort,
    tree::{FileKind, Picture},
};
use gm_worktree::Git;

use crate::{
    ChecksActor,
    attempt::Env,
    binding::Binding,
    packages::{self, Part},
    run::Bench,
    workspace::Inputs,
};

/// Installed dependencies, which the copy shares with the worktree.
const SHARED: [&str; 5] = ["node_modules", ".venv", "venv", ".env", ".yarn"];
const PATIENCE: Duration = Duration::from_secs(3600);

impl Handle<Rehearse> for ChecksActor {
    fn handle(&self, request: Rehearse, call: &Call) -> Result<Vec<Option<Receipt>>> {
        let bench = Bench::new(&self.project, Some(&request.pinned.rules), request.worktree.clone(), call);
        let known = |binding: &Binding| match bench.latest(binding)?.filter(|receipt| receipt.tests.is_some()) {
            None => bench.latest(&binding.clone().in_scratch()),
            from_the_worktree => Ok(from_the_worktree),
        };
        let will_do = |receipt: &Receipt| {
            request.effort == Effort::Prove && (receipt.tests.is_some() || receipt.status == CheckStatus::Pass)
        };
        let mut scratch = None;
        let mut receipts = Vec::new();
        for spec in &request.specs {
            let binding = bench.bind(spec, &request.tree)?;
            let stored = known(&binding)?;
            if request.effort == Effort::DryRun || stored.as_ref().is_some_and(will_do) {
                receipts.push(stored);
                continue;
            }
            let (_only_copy, dir) = match &mut scratch {
                Some(scratch) => scratch,
                none => none.insert((
                    self.project.lock("scratch", "the scratch copy", PATIENCE, &call.cancel)?,
                    self.copy(&request)?,
                )),
            };
            let tree = dir.path().join("tree");
            let attempt = |spec: &CheckSpec, env: &Env| {
                let here = tree.join(spec.dir());
                bench.attempt(
                    spec,
                    &here,
                    &[self.scratch_env(&here), env.clone()].concat(),
                    &format!(" on {}", request.label),
                )
            };
            let in_package = |inputs: &Inputs, part: &Part| {
                let digest = inputs.digest(part.at);
                let binding = Binding::new(&part.spec, digest, binding.toolchain.clone(), &bench.runner_env);
                let passed = bench.latest(&binding)?.filter(|receipt| receipt.status == CheckStatus::Pass);
                match passed.or(known(&binding)?).filter(will_do) {
                    Some(receipt) => Ok((receipt, true)),
                    None => Ok((bench.keep(&part.spec, binding.in_scratch(), attempt(&part.spec, &part.env)?)?, false)),
                }
            };
            let whole = match spec.packages.map(|kind| packages::inputs(kind, spec, &request.tree, &tree)) {
                Some(inputs) => bench.each_package(spec, &tree, inputs.as_ref(), in_package)?,
                None => attempt(spec, &Env::new())?,
            };
            receipts.push(Some(bench.keep(spec, binding.in_scratch(), whole)?));
        }
        Ok(receipts)
    }
}

impl ChecksActor {
    fn scratch_env(&self, here: &Path) -> Env {
        // An editable install points at the worktree, so the copy's own packages must come first.
        let inherited = std::env::var_os("PYTHONPATH").unwrap_or_default();
        let inherited = std::env::split_paths(&inherited).filter(|path| path != Path::new(""));
        let python_path = std::env::join_paths([here.join("src"), here.to_owned()].into_iter().chain(inherited));
        vec![
            ("PYTHONPATH", python_path.unwrap_or_default()),
            ("CARGO_TARGET_DIR", self.project.cache("target").into()),
            ("UV_NO_SYNC", "1".into()),
        ]
    }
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
            let (from, to) = (root.join(&shared), tree.join(&shared));
            if shared.ends_with("node_modules") { link_each(&from, &to) } else { symlink(from, to) }.ok();
        }
        Ok(scratch)
    }
}

/// A workspace's own packages are relative links in `node_modules`. Copied as they are, they lead into the copy.
fn link_each(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)?.flatten() {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        match fs::read_link(&from) {
            Ok(target) => symlink(target, &to).and_then(|()| match to.exists() {
                true => Ok(()),
                false => fs::remove_file(&to).and_then(|()| symlink(&from, &to)),
            }),
            Err(_) if entry.file_name().to_string_lossy().starts_with('@') => link_each(&from, &to),
            Err(_) => symlink(from, to),
        }?;
    }
    Ok(())
}
