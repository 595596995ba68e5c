//! Which programs a command would run, so that a receipt does not outlast an upgrade.

use std::path::Path;

use gm_storage::stamp::Stamp;

/// Tools that only launch another, whose version matters more than their own.
const LAUNCHED: [(&str, &str); 7] = [
    ("npm", "node"),
    ("pnpm", "node"),
    ("yarn", "node"),
    ("npx", "node"),
    ("cargo", "rustc"),
    ("mvn", "java"),
    ("gradle", "java"),
];

/// The first program of `command`, by path, size and time. It runs nothing, so a dry run can ask.
pub fn of(command: &str, dir: &Path) -> String {
    let words = shlex::split(command).unwrap_or_default();
    let Some(program) = words.iter().find(|word| !word.contains('=')) else { return String::new() };
    let program = &program.replace("$GM_WORKSPACE", ".");
    let launched = LAUNCHED.iter().filter(|(tool, _)| tool == program).map(|(_, launched)| *launched);
    let identify = |name: &str| {
        let path = which::which_in(name, std::env::var_os("PATH"), dir).ok()?.canonicalize().ok()?;
        // A script of the project is an input, and is judged by its content.
        let stamp = Stamp::at(&path).filter(|_| !path.starts_with(dir))?;
        Some(format!("{} ({} bytes, {})", path.display(), stamp.size, stamp.modified.0))
    };
    [program.as_str()].into_iter().chain(launched).filter_map(identify).collect::<Vec<_>>().join("; ")
}
