//! Running checks on content that is not in the worktree: the base, or the base's tests on the new source.

use gm_actor::{Call, Handle};
use gm_lab::Method;
use gm_messages::{
    Code, Result,
    check::{CheckSpec, CheckStatus, Receipt, Rehearse, Role},
    gate::Effort,
    tree::{Freshness, TakePicture},
};

use crate::{ChecksActor, attempt::Attempt, binding::Binding, experiment::Experiment, run::Bench};

impl Handle<Rehearse> for ChecksActor {
    fn handle(&self, request: Rehearse, call: &Call) -> Result<Vec<Option<Receipt>>> {
        let bench = Bench::new(&self.project, Some(&request.pinned.rules), request.worktree.clone(), call);
        let will_do = |receipt: &Receipt| {
            let says_something = receipt.tests.is_some() || receipt.status == CheckStatus::Pass;
            request.effort == Effort::Prove
                && receipt.unmeasured.is_none()
                && says_something
                && bench.is_current(receipt).is_ok_and(|is| is)
        };
        let receipt_for = |spec: &CheckSpec| {
            let binding = bench.bind(spec, &request.tree)?.of_some(request.only.as_ref());
            let from_the_worktree = bench.latest(&binding)?.filter(|receipt| receipt.tests.is_some());
            let both = [from_the_worktree, bench.latest(&binding.clone().in_lab())?].into_iter().flatten();
            // Version 0.1.0 noted no surroundings, and named tests otherwise.
            let both = both.filter(|receipt| receipt.surroundings.is_some());
            let stored = both.max_by_key(|receipt| (will_do(receipt), receipt.at));
            if request.effort == Effort::DryRun || stored.as_ref().is_some_and(will_do) {
                return Ok(stored);
            }
            measure(&bench, spec, binding, &request).map(Some)
        };
        request.specs.iter().map(receipt_for).collect()
    }
}

/// Tries each kind of lab until one passes its control.
fn measure(bench: &Bench, spec: &CheckSpec, binding: Binding, request: &Rehearse) -> Result<Receipt> {
    let usual = match bench.standing(spec.clone(), Role::Pinned)?.receipt {
        None => bench.prove(vec![(spec.clone(), Role::Pinned)], false)?.pop().and_then(|it| it.receipt),
        known => known,
    };
    let usual = usual.ok_or_else(|| gm_messages::Error::internal("a run left no receipt"))?;
    let mut outcome = Attempt::unmeasured("this system offers no lab");
    for method in Method::in_order() {
        outcome = match Experiment::new(bench, spec, request, &usual, *method).run() {
            Ok(Some(attempt)) => attempt,
            Ok(None) => continue,
            Err(error) if error.code == Code::Cancelled => return Err(error),
            Err(error) => Attempt::unmeasured(&error.message),
        };
        // A lab shows the worktree's files as they are, so an edit reaches it.
        if bench.call.ask(TakePicture(Freshness::Watched))?.digest() != request.worktree.digest() {
            outcome = Attempt::unmeasured("files changed while it ran");
            break;
        }
        if outcome.unmeasured.is_none() {
            break;
        }
    }
    bench.keep(spec, binding.in_lab(), outcome)
}
