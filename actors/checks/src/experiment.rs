//! One check in a lab, with the controls that show whether its result can be believed.

use std::collections::{BTreeSet, HashSet};

use gm_lab::{Lab, Method};
use gm_messages::{
    Error, Result,
    check::{CheckSpec, CheckStatus, Receipt, Rehearse, Selection, TestNames},
    digest::Digest,
    text,
    tree::{FileKind, Picture, differences},
};
use gm_runners::Plan;
use gm_syntax::paths;
use parking_lot::Mutex;

use crate::{
    attempt::{Attempt, Env, Setup},
    binding::Binding,
    packages,
    run::Bench,
};

/// No language accepts this.
const SPOILT: &[u8] = b"gm broke this file's text on purpose, in its lab (\n";
const MOST_SPOILT: usize = 5000;

pub struct Experiment<'a> {
    bench: &'a Bench<'a>,
    spec: &'a CheckSpec,
    request: &'a Rehearse,
    /// How the check does in the worktree.
    usual: &'a Receipt,
    method: Method,
    /// The packages that had to run, which the controls run too.
    packages: Mutex<HashSet<String>>,
}

fn extension(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

impl<'a> Experiment<'a> {
    pub fn new(
        bench: &'a Bench<'a>,
        spec: &'a CheckSpec,
        request: &'a Rehearse,
        usual: &'a Receipt,
        method: Method,
    ) -> Self {
        Self { bench, spec, request, usual, method, packages: Mutex::default() }
    }

    /// `None` where the system does not offer this kind of lab.
    pub fn run(&self) -> Result<Option<Attempt>> {
        let Some(lab) = self.open()? else { return Ok(None) };
        lab.lay(&self.request.tree, self.request.commit)?;
        let attempt =
            self.attempt(&lab, &self.request.tree, self.request.only.as_ref(), &format!(" on {}", self.request.label))?;
        drop(lab);
        let fault = if self.is_as_usual(&attempt)? || self.is_part_of_usual(&attempt)? {
            None
        } else {
            self.differs_from_the_worktree()?
        };
        let unmeasured = fault.map_or_else(|| self.runs_other_code(), |fault| Ok(Some(fault)))?;
        Ok(Some(Attempt { unmeasured, ..attempt }))
    }

    fn open(&self) -> Result<Option<Lab<'a>>> {
        Lab::open(self.bench.project, &self.request.worktree, self.method, &self.bench.call.cancel)
    }

    fn unchanged_lab(&self) -> Result<Lab<'a>> {
        let lab = self.open()?.ok_or_else(|| Error::busy("the lab"))?;
        lab.lay(&self.request.worktree, None).map(|()| lab)
    }

    fn attempt(&self, lab: &Lab, tree: &Picture, only: Option<&Selection>, how: &str) -> Result<Attempt> {
        let (bench, root) = (self.bench, &self.bench.project.root);
        let run = |spec: &CheckSpec, env: &Env| {
            let plan = Plan { keep_going: true, only: only.cloned() };
            bench.attempt(
                spec,
                &root.join(spec.dir()),
                &Setup { lab: Some(lab), env: env.clone(), plan, how: how.to_owned() },
            )
        };
        let Some(kind) = self.spec.packages else { return run(self.spec, &Env::new()) };
        let toolchain = &self.usual.toolchain;
        let inputs = packages::inputs(kind, self.spec, tree, &lab.root());
        bench.each_package(self.spec, root, inputs.as_ref(), |inputs, part| {
            let binding = Binding::new(&part.spec, inputs.digest(part.at), toolchain.clone(), &bench.runner_env);
            let has_run = self.packages.lock().contains(&part.spec.name);
            let stands = |receipt: &Receipt| receipt.tests.is_some() || receipt.status == CheckStatus::Pass;
            if let Some(receipt) = bench.latest(&binding)?.filter(|it| !has_run && stands(it)) {
                return Ok((receipt, true));
            }
            self.packages.lock().insert(part.spec.name.clone());
            Ok((bench.keep(&part.spec, binding.of_some(only).in_lab(), run(&part.spec, &part.env)?)?, false))
        })
    }

    /// Whether a run of some tests shows no failure that the worktree lacks.
    fn is_part_of_usual(&self, attempt: &Attempt) -> Result<bool> {
        let (failed, usual) = (&attempt.results.names.failed, self.bench.project.test_names(&self.usual.id)?.failed);
        let fails_alike = !failed.is_empty() && failed.iter().all(|name| usual.contains(name));
        Ok(self.request.only.is_some()
            && (fails_alike || matches!(attempt.status, CheckStatus::Pass | CheckStatus::NoTests)))
    }

    fn is_as_usual(&self, attempt: &Attempt) -> Result<bool> {
        let failed = |names: &TestNames| names.failed.iter().map(|name| gm_secrets::redact(name)).collect();
        let [here, there]: [BTreeSet<_>; 2] =
            [&attempt.results.names, &self.bench.project.test_names(&self.usual.id)?].map(failed);
        Ok((attempt.status, attempt.results.counts) == (self.usual.status, self.usual.tests) && here == there)
    }

    /// A control that has passed is not run again while `subject` stays the same.
    fn control(&self, subject: &str) -> Result<Option<Binding>> {
        let packages: BTreeSet<_> = self.packages.lock().iter().cloned().collect();
        let inputs = Digest::of([format!("control {:?} {packages:?} {subject}", self.method)]);
        let binding = Binding::new(self.spec, inputs, self.usual.toolchain.clone(), &self.bench.runner_env).in_lab();
        Ok(self.bench.latest(&binding)?.is_none().then_some(binding))
    }

    /// The first control: with nothing changed, the check must do in the lab what it does in the worktree.
    fn differs_from_the_worktree(&self) -> Result<Option<String>> {
        if matches!(self.usual.status, CheckStatus::Timeout | CheckStatus::Unstable) {
            return Ok(Some(format!("in the worktree it {}", self.usual.status.phrase())));
        }
        let Some(binding) = self.control(&self.usual.id)? else { return Ok(None) };
        let lab = self.unchanged_lab()?;
        let attempt = self.attempt(&lab, &self.request.worktree, None, " in the lab, as a control")?;
        if self.is_as_usual(&attempt)? {
            return self.bench.keep(self.spec, binding, attempt).map(|_| None);
        }
        let receipt = self.bench.keep(self.spec, binding.in_lab(), attempt)?;
        let counts = receipt.tests.map(|counts| format!(": {counts}")).unwrap_or_default();
        let lacks = match lab.left_out() {
            [] => String::new(),
            paths => format!("; the lab lacks {}", text::some_of(paths.iter().map(|path| path.display()), 3)),
        };
        Ok(Some(format!(
            "with nothing changed it {} there{counts}, unlike in the worktree (receipt {}){lacks}",
            receipt.status.phrase(),
            receipt.id
        )))
    }

    /// The second control: the tests must notice if the lab's files of the kind that was changed are broken. They do
    /// not if they load an installed copy, or run in a container that has the real worktree.
    fn runs_other_code(&self) -> Result<Option<String>> {
        let changed = differences(&self.request.worktree.files, &self.request.tree.files).map(|(path, ..)| path);
        let changed: Vec<_> = changed.filter(|path| paths::is_code(path)).collect();
        if changed.is_empty() || self.usual.tests.is_none_or(|counts| counts.passed == 0) {
            return Ok(None);
        }
        let has_source = changed.iter().any(|path| paths::is_source(path));
        let kinds = changed.iter().filter(|path| paths::is_source(path) == has_source).map(|path| extension(path));
        let kinds: BTreeSet<_> = kinds.collect();
        let Some(binding) = self.control(&format!("{has_source} {kinds:?}"))? else { return Ok(None) };
        let is_alike = |path: &str| kinds.contains(extension(path));
        let mut noticed = self.broken(&changed, |path| is_alike(path) && (!has_source || paths::is_source(path)))?;
        if noticed.is_none() {
            if has_source && self.broken(&changed, is_alike)?.is_some() {
                return Ok(Some(
                    "its tests do the same when the source is broken, so they load it from elsewhere".into(),
                ));
            }
            // The check may be about another language.
            noticed = self.broken(&changed, |path| paths::is_code(path) && !is_alike(path))?;
        }
        match noticed {
            Some(attempt) => self.bench.keep(self.spec, binding, attempt).map(|_| None),
            None => Ok(Some("it does the same when all code is broken, so it runs the tests elsewhere".into())),
        }
    }

    /// The run with the `chosen` files broken, if that makes a difference.
    fn broken(&self, changed: &[&str], chosen: impl Fn(&str) -> bool) -> Result<Option<Attempt>> {
        let files = self.request.worktree.files.iter();
        let files = files.filter(|(_, content)| matches!(content.kind, FileKind::File | FileKind::Executable));
        let mut files: Vec<_> = files.map(|(path, _)| path.as_str()).filter(|path| chosen(path)).collect();
        if files.is_empty() {
            return Ok(None);
        }
        files.sort_by_key(|path| changed.binary_search(path).is_err());
        let lab = self.unchanged_lab()?;
        files.iter().take(MOST_SPOILT).try_for_each(|path| lab.write(path, SPOILT))?;
        let attempt =
            self.attempt(&lab, &self.request.worktree, None, " in the lab with broken files, as a control")?;
        Ok((!self.is_as_usual(&attempt)?).then_some(attempt))
    }
}
