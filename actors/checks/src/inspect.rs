//! Running lint, type and build steps. They run in a lab, since many of them write files.

use gm_actor::{Call, Handle};
use gm_lab::{Lab, Method};
use gm_messages::{
    Code, Result,
    check::{CheckSpec, Inspect, Receipt},
    gate::Effort,
};

use crate::{
    ChecksActor,
    attempt::{Attempt, Setup},
    run::Bench,
};

impl Handle<Inspect> for ChecksActor {
    fn handle(&self, request: Inspect, call: &Call) -> Result<Option<Receipt>> {
        let bench = Bench::new(&self.project, Some(&request.pinned.rules), request.worktree.clone(), call);
        let spec = &request.spec;
        let binding = bench.bind(spec, &request.tree)?.in_lab();
        let stored = bench.latest(&binding)?;
        let will_do = |it: &Receipt| it.unmeasured.is_none() && bench.is_current(it).is_ok_and(|is| is);
        if request.effort == Effort::DryRun || (request.effort == Effort::Prove && stored.as_ref().is_some_and(will_do))
        {
            return Ok(stored);
        }
        let attempt = match run(&bench, spec, &request) {
            Err(error) if error.code != Code::Cancelled => Attempt::unmeasured(&error.message),
            attempt => attempt?,
        };
        bench.keep(spec, binding, attempt).map(Some)
    }
}

fn run(bench: &Bench, spec: &CheckSpec, request: &Inspect) -> Result<Attempt> {
    // These write only to Cargo's own folder, and a lab would throw that work away each time.
    let words: Vec<_> = spec.run.split(' ').collect();
    let only_compiles =
        matches!(words[..], ["cargo", "clippy" | "check" | "build" | "doc", ..]) && !words.contains(&"--fix");
    let dir = bench.project.root.join(spec.dir());
    if only_compiles && request.tree.digest() == request.worktree.digest() {
        return bench.attempt(spec, &dir, &Setup::default());
    }
    let open = |method: &Method| Lab::open(bench.project, &request.worktree, *method, &bench.call.cancel).transpose();
    let Some(lab) = Method::in_order().iter().find_map(open).transpose()? else {
        return Ok(Attempt::unmeasured("this system offers no lab"));
    };
    lab.lay(&request.tree, None)?;
    let setup = Setup { lab: Some(&lab), how: " in the lab".to_owned(), ..Setup::default() };
    bench.attempt(spec, &dir, &setup)
}
