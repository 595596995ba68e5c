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

/// These choose among installed versions, behind a program that stays the same.
const SELECTORS: [(&str, &str); 6] = [
    ("rustup", "RUSTUP_TOOLCHAIN"),
    ("pyenv", "PYENV_VERSION"),
    ("rbenv", "RBENV_VERSION"),
    ("/go", "GOTOOLCHAIN"),
    ("mvn", "JAVA_HOME"),
    ("gradle", "JAVA_HOME"),
];

/// What a version manager's shim goes by, other than the project's own files.
fn behind(program: &Path) -> String {
    let (name, home) = (program.to_string_lossy(), std::env::home_dir().unwrap_or_default());
    let variables = SELECTORS.iter().filter(|(sign, _)| name.contains(sign));
    let mut choices: Vec<_> =
        variables.filter_map(|(_, it)| Some(format!(", {it}={}", std::env::var(it).ok()?))).collect();
    let mut files = Vec::new();
    if program.ends_with("rustup") {
        let rustup = std::env::var_os("RUSTUP_HOME").map_or(home.join(".rustup"), Into::into);
        let toolchains = rustup.join("toolchains").read_dir().into_iter().flatten().flatten();
        files.extend(toolchains.map(|it| it.path().join("bin/rustc")).chain([rustup.join("settings.toml")]));
    } else if let Some(manager) = program.ancestors().find(|dir| dir.ends_with("shims") || dir.ends_with("mise")) {
        files.extend([
            manager.with_file_name("version"),
            home.join(".tool-versions"),
            home.join(".config/mise/config.toml"),
        ]);
    }
    let changed = files.iter().filter_map(|file| Some(Stamp::at(file)?.changed)).max();
    choices.extend(changed.map(|(seconds, nanos)| format!(", set up at {seconds}.{nanos}")));
    choices.concat()
}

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
        Some(format!("{} ({} bytes, {}{})", path.display(), stamp.size, stamp.modified.0, behind(&path)))
    };
    [program.as_str()].into_iter().chain(launched).filter_map(identify).collect::<Vec<_>>().join("; ")
}
