//! Telling the agent early which failures are not of its making.

use std::collections::BTreeSet;

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    check::{OldFailures, Selection, TestNames},
    gate::Effort,
};

use crate::{GatesActor, gate::Subject};

/// With more failures than this, the likely cause is the walk, and finishing will tell.
const MOST: usize = 100;

impl Handle<OldFailures> for GatesActor {
    fn handle(&self, _: OldFailures, call: &Call) -> Result<Vec<(String, Vec<String>)>> {
        self.with_walk(call, |known, _| {
            let (checks, mut failing) = (known.pinned_checks()?, Vec::new());
            for standing in &checks {
                let names = standing.receipt.as_ref().map(|receipt| known.test_names(receipt)).transpose()?;
                failing.push(names.unwrap_or_default().failed);
            }
            let mut base = known.base_run(false)?;
            let tests = failing.iter().flatten().filter(|id| TestNames::is_test(id));
            let names: BTreeSet<_> = tests.map(|id| gm_runners::own_name(id).to_owned()).collect();
            let can_select = checks
                .iter()
                .filter_map(|it| it.receipt.as_ref())
                .all(|it| !it.runners.is_empty() || it.tests.is_none());
            // A file or package that fails as a whole has no test to select. If the walk changed it, it is not old.
            let is_changed = |id: &str| known.diff.changes.iter().any(|change| id.contains(&change.path));
            let needs_all = failing
                .iter()
                .flatten()
                .any(|id| !TestNames::is_test(id) && id != TestNames::THE_REST && !is_changed(id));
            if base.iter().any(Option::is_none) && names.len() <= MOST && can_select {
                let subject = Subject::new(self, call, known.walk, known.pinned, known.plan, known.diff, Effort::Prove);
                if needs_all {
                    base = subject.base_run(true)?;
                } else if !names.is_empty() {
                    base = subject
                        .base_run_of(Selection { names: names.into_iter().collect(), ..Selection::default() })?;
                }
            }
            let mut old = Vec::new();
            for ((standing, mut failed), base) in checks.iter().zip(failing).zip(base) {
                let Some(base) = base.filter(|base| base.unmeasured.is_none()) else { continue };
                let then = known.test_names(&base)?.failed;
                failed.retain(|id| then.contains(id) && id != TestNames::THE_REST);
                old.extend((!failed.is_empty()).then(|| (standing.spec.name.clone(), failed)));
            }
            Ok(old)
        })
    }
}
