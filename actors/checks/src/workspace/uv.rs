use gm_messages::Result;
use toml_edit::Item;

use super::{Declared, Manifests, at, entries, strings};

/// The name at the start of a requirement, in the spelling by which Python compares names.
fn name_in(requirement: &str) -> String {
    let is_in_name = |letter: &char| letter.is_ascii_alphanumeric() || "-_.".contains(*letter);
    requirement.trim().chars().take_while(is_in_name).collect::<String>().to_lowercase().replace(['_', '.'], "-")
}

pub fn packages(manifests: &Manifests) -> Result<Vec<Declared>> {
    let root = manifests.toml(&format!("{}pyproject.toml", manifests.top))?;
    let [members, excluded] = ["members", "exclude"].map(|key| strings(at(&root, &format!("tool.uv.workspace.{key}"))));
    let mut packages = Vec::new();
    for dir in manifests.members("pyproject.toml", &[&["."], &members[..]].concat(), &excluded)? {
        let manifest = manifests.toml(&format!("{dir}pyproject.toml"))?;
        let lists = ["project.dependencies", "build-system.requires", "tool.uv.dev-dependencies"];
        let groups = ["project.optional-dependencies", "dependency-groups"];
        let groups = groups.iter().flat_map(|path| entries(at(&manifest, path))).map(|(_, list)| Some(list));
        let requirements = lists.iter().map(|path| at(&manifest, path)).chain(groups).flat_map(strings);
        let needs = requirements.map(name_in).collect();
        let name = at(&manifest, "project.name").and_then(Item::as_str).map(name_in);
        packages.extend(name.map(|name| Declared { name, dir, is_checked: true, needs }));
    }
    // A test runner at the top level collects from the members too.
    let names: Vec<_> = packages.iter().map(|package| package.name.clone()).collect();
    packages.iter_mut().filter(|it| it.dir == manifests.top).for_each(|root| root.needs.clone_from(&names));
    Ok(packages)
}
