use gm_messages::Result;
use toml_edit::Item;

use super::{Declared, Manifests, at, entries, folder, strings};

const TABLES: [&str; 5] =
    ["dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies"];

pub fn packages(manifests: &Manifests) -> Result<Vec<Declared>> {
    let top = manifests.top;
    let root = manifests.toml(&format!("{top}Cargo.toml"))?;
    let (listed, excluded) = (strings(at(&root, "workspace.members")), strings(at(&root, "workspace.exclude")));
    let is_member = |dir: &str| {
        let is_below = |others: &[&str]| others.iter().any(|other| dir.starts_with(&folder(top, other)));
        dir.starts_with(top) && (!is_below(&excluded) || is_below(&listed))
    };
    let mut dirs = manifests.members("Cargo.toml", &[&["."], &listed[..]].concat(), &[])?;
    let mut packages = Vec::new();
    // A package that a member reaches by path is a member too, so the list grows as it is read.
    let mut next = 0;
    while let Some(dir) = dirs.get(next).cloned() {
        next += 1;
        let manifest = manifests.toml(&format!("{dir}Cargo.toml"))?;
        let Some(name) = at(&manifest, "package.name").and_then(Item::as_str) else { continue };
        let holders = entries(manifest.get("target")).map(|(_, platform)| platform).chain([&manifest]);
        let mut needs = Vec::new();
        for (key, dependency) in holders.flat_map(|holder| TABLES.iter().flat_map(|table| entries(holder.get(table)))) {
            let inherited =
                dependency.get("workspace").and(at(&root, "workspace.dependencies")).and_then(|all| all.get(key));
            let (from, dependency) = inherited.map_or((dir.as_str(), dependency), |inherited| (top, inherited));
            // By name too, since a `[patch]` may put a member in the place of a published crate.
            needs.push(dependency.get("package").and_then(Item::as_str).unwrap_or(key).to_owned());
            if let Some(place) = dependency.get("path").and_then(Item::as_str).map(|path| folder(from, path)) {
                dirs.extend((!dirs.contains(&place)).then(|| place.clone()));
                needs.push(place);
            }
        }
        packages.push(Declared { name: name.to_owned(), is_checked: is_member(&dir), dir, needs });
    }
    Ok(packages)
}
