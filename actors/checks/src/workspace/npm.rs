//! npm, pnpm and yarn.

use gm_messages::Result;
use serde_json::Value;

use super::{Declared, Manifests, folder, unreadable};

const TABLES: [&str; 4] = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

pub fn packages(manifests: &Manifests, command: &str) -> Result<Vec<Declared>> {
    let json = |dir: &str| {
        let path = format!("{dir}package.json");
        match manifests.text(&path)? {
            text if text.is_empty() => Ok(Value::Null),
            text => serde_json::from_str(&text).map_err(|cause| unreadable(&path, cause)),
        }
    };
    let (root, of_pnpm) = (json(manifests.top)?, format!("{}pnpm-workspace.yaml", manifests.top));
    let pnpm: Value =
        serde_saphyr::from_str(&manifests.text(&of_pnpm)?).map_err(|cause| unreadable(&of_pnpm, cause))?;
    let lists = [&pnpm["packages"], &root["workspaces"], &root["workspaces"]["packages"]];
    let patterns = lists.into_iter().find_map(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    let (excluded, members): (Vec<_>, Vec<_>) = patterns.partition(|pattern| pattern.starts_with('!'));
    let excluded: Vec<_> = excluded.iter().map(|pattern| &pattern[1..]).chain(["."]).collect();
    let script = match command.split_whitespace().filter(|word| !word.starts_with('-')).collect::<Vec<_>>()[..] {
        ["npm" | "pnpm" | "yarn", "run", name] | ["npm" | "pnpm" | "yarn", name] => Some(name),
        _ => None,
    };
    let package = |dir: String| {
        let manifest = json(&dir)?;
        let has =
            |script: &str| manifest["scripts"][script].as_str().is_some_and(|it| !it.contains("no test specified"));
        Ok(Declared {
            name: manifest["name"].as_str().unwrap_or(dir.trim_end_matches('/')).to_owned(),
            is_checked: script.is_none_or(has),
            // What the top level depends on, such as a shared preset, every package can load.
            needs: [needs(&manifest, &dir), needs(&root, manifests.top)].concat(),
            dir,
        })
    };
    manifests.members("package.json", &members, &excluded)?.into_iter().map(package).collect()
}

fn needs(manifest: &Value, dir: &str) -> Vec<String> {
    let dependencies = TABLES.iter().filter_map(|table| manifest[table].as_object()).flatten();
    let with_target = |(name, range): (&String, &Value)| {
        let target = range.as_str().and_then(|range| range.split_once(':')).map(|(scheme, target)| match scheme {
            _ if target.starts_with('.') || ["file", "link", "portal"].contains(&scheme) => folder(dir, target),
            _ => target.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(target, |it| it.0).to_owned(),
        });
        target.into_iter().chain([name.clone()])
    };
    dependencies.flat_map(with_target).collect()
}
