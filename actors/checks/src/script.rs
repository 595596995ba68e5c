//! Starting a package's script without npm, which takes longer to start than many a package's tests take to run.

use std::path::Path;

use gm_messages::check::CheckSpec;

use crate::{attempt::Env, detect};

/// Settings by which npm would run a script in another way.
const ALTERING: [&str; 3] = ["script-shell", "node-options", "if-present"];

/// The script that `command` calls in `dir`, with what npm would add to its environment. `None` unless that is all
/// that npm would do.
pub fn direct(spec: &CheckSpec, dir: &Path) -> Option<(CheckSpec, Env)> {
    let name = match spec.run.split_whitespace().collect::<Vec<_>>()[..] {
        ["npm", name @ "test"] | ["npm", "run", name] => name,
        _ => return None,
    };
    let manifest = detect::package_json(dir);
    let script = manifest["scripts"][name].as_str()?;
    let has_hooks = ["pre", "post"].iter().any(|when| manifest["scripts"].get(format!("{when}{name}")).is_some());
    let settings =
        dir.ancestors().map(Path::to_owned).chain(std::env::home_dir()).map(|it| detect::text(&it.join(".npmrc")));
    let variables = std::env::vars_os().map(|(name, _)| name.to_string_lossy().to_lowercase().replace('_', "-"));
    let mut settings = settings.chain(variables.filter(|name| name.starts_with("npm-config-")));
    if has_hooks || manifest.get("config").is_some() || script.contains("npm_") {
        return None;
    }
    (!settings.any(|text| ALTERING.iter().any(|setting| text.contains(setting)))).then_some(())?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = dir.ancestors().map(|dir| dir.join("node_modules/.bin")).chain(std::env::split_paths(&inherited));
    let field = |name: &str| manifest[name].as_str().unwrap_or_default().into();
    let env = vec![
        ("PATH", std::env::join_paths(path).ok()?),
        ("INIT_CWD", dir.into()),
        ("npm_lifecycle_event", name.into()),
        ("npm_lifecycle_script", script.into()),
        ("npm_package_json", dir.join("package.json").into()),
        ("npm_package_name", field("name")),
        ("npm_package_version", field("version")),
    ];
    Some((CheckSpec { run: script.to_owned(), ..spec.clone() }, env))
}
