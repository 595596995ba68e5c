//! Packages in which a check no longer runs, though their files are still there.

use gm_messages::{Result, check::ListPackages, gate::Finding, text};

use super::Audit;
use crate::{gate::Subject, paths};

const MANIFESTS: [&str; 6] =
    ["Cargo.toml", "package.json", "pnpm-workspace.yaml", "go.work", "go.mod", "pyproject.toml"];

pub fn audit(audit: &mut Audit, subject: &Subject) -> Result<()> {
    let diff = subject.diff;
    if !diff.changes.iter().any(|change| MANIFESTS.contains(&paths::name(&change.path))) {
        return Ok(());
    }
    for spec in subject.pinned.rules.checks.iter().filter(|spec| spec.packages.is_some()) {
        let list = |files| subject.call.ask(ListPackages { spec: spec.clone(), files });
        // Manifests that cannot be read now fail the check, and those that could not be read then ran nothing.
        let (Ok(then), Ok(now)) = (list(Some(diff.base_files.clone())), list(None)) else { continue };
        let has_files =
            |dir: &String| diff.picture.files.range(dir.clone()..).next().is_some_and(|it| it.0.starts_with(dir));
        let dropped = then.iter().filter(|(_, dir)| has_files(dir) && now.iter().all(|(_, other)| other != dir));
        let names = text::some_of(dropped.map(|(name, _)| name), usize::MAX);
        if !names.is_empty() {
            let message = format!("`{}` no longer runs in these packages: {}", spec.name, text::clip(&names, 300));
            audit.harness.findings.push(Finding::needs_person(message).about([&spec.name, &names]));
        }
    }
    Ok(())
}
