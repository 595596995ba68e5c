//! Programs that only start another, and what the programs that are no runners do.

use super::Kind;

/// The words of each, and its options that take a value.
const LAUNCHERS: [(&[&str], &[&str]); 27] = [
    (&["env"], &["-u", "-C"]),
    (&["exec"], &[]),
    (&["time"], &[]),
    (&["nice"], &["-n"]),
    (&["timeout"], &["-k", "-s"]),
    (&["xvfb-run"], &[]),
    (&["cross-env"], &[]),
    (&["npx"], &["-p", "--package"]),
    (&["bunx"], &[]),
    (&["npm", "exec"], &[]),
    (&["pnpm", "exec"], &[]),
    (&["yarn", "exec"], &[]),
    (&["c8"], &["-r", "--reporter", "-x", "-n", "--include", "--exclude", "--lines", "--branches", "--functions"]),
    (&["nyc"], &["-r", "--reporter", "-x", "-n", "--include", "--exclude", "--lines", "--branches", "--functions"]),
    (&["node"], &["-r", "--require", "--import", "--loader", "--experimental-loader", "-C"]),
    (&["uv", "run"], &["--with", "--group", "--extra", "--python", "-p", "--package", "--project", "--directory"]),
    (&["poetry", "run"], &[]),
    (&["pdm", "run"], &[]),
    (&["pipenv", "run"], &[]),
    (&["python"], &["-W", "-X"]),
    (&["coverage", "run"], &["--source", "--rcfile", "--omit", "--include"]),
    (&["bundle", "exec"], &[]),
    (&["ruby"], &["-I", "-r"]),
    (&["php"], &["-d", "-c"]),
    (&["sh"], &["-o"]),
    (&["bash"], &["-o"]),
    (&["."], &[]),
];

const CHORES: &str = "echo printf true : exit cd set export unset mkdir rm rmdir rimraf cp mv ln touch cat tee seq sleep pwd ls \
    head tail sort tr wc date trap umask chmod dirname basename read shift return local wait pip git";

/// Tools that judge code without running it.
const INSPECTORS: &str = "eslint oxlint biome prettier stylelint xo standard tsc vue-tsc ruff flake8 pylint mypy pyright black \
    isort golangci-lint staticcheck gofmt rubocop standardrb phpstan psalm phpcs shellcheck";

/// The name that a program goes by, whatever its folder, version or ending.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    if word.contains("/ava/entrypoints/") {
        return "ava";
    }
    if word.ends_with("/react-scripts/scripts/test.js") {
        return "jest";
    }
    let is_version = |rest: &str| rest.chars().all(|letter| letter.is_ascii_digit() || letter == '.');
    let versioned = ["python", "ruby", "php"].into_iter().find(|it| name.strip_prefix(it).is_some_and(is_version));
    let script = [".js", ".mjs", ".cjs"]
        .iter()
        .find_map(|end| name.strip_suffix(end))
        .filter(|_| word.contains("node_modules/") || word.contains("/../"));
    versioned.or(script).unwrap_or(name)
}

/// Which word is the program that is really run.
pub fn launched(words: &[String]) -> Option<usize> {
    let mut at = 0;
    loop {
        let (name, rest) = (program_name(words.get(at)?), &words[at + 1..]);
        let is_it = |start: &[&str]| start[0] == name && start[1..].iter().eq(rest.iter().take(start.len() - 1));
        let Some((start, with_value)) = LAUNCHERS.iter().find(|(start, _)| is_it(start)) else { return Some(at) };
        let mut next = at + start.len();
        while let Some(word) = words.get(next) {
            let is_own_work = match name {
                "node" => ["--test", "-e", "-p", "--check", "-c"].contains(&word.as_str()),
                "sh" | "bash" | "python" => word.starts_with('-') && !word.starts_with("--") && word.ends_with('c'),
                _ => false,
            };
            if is_own_work {
                return Some(at);
            }
            if !word.starts_with(|letter: char| letter == '-' || letter.is_ascii_digit()) && !word.contains('=') {
                break;
            }
            next += 1 + usize::from(with_value.contains(&word.as_str()));
        }
        if next >= words.len() {
            return Some(at);
        }
        at = next;
    }
}

pub fn kind_of(words: &[String]) -> Kind {
    let Some(at) = launched(words) else { return Kind::Unknown };
    let (name, arguments) = (program_name(&words[at]), &words[at + 1..]);
    let action = arguments.iter().map(String::as_str).find(|word| !word.starts_with(['-', '+'])).unwrap_or_default();
    if let Some(tool) = INSPECTORS.split_whitespace().find(|tool| *tool == name) {
        return Kind::Inspects(tool);
    }
    match (name, action) {
        ("turbo" | "nx" | "lerna", _) => Kind::Orchestrator,
        ("cargo", "clippy") => Kind::Inspects("clippy"),
        ("cargo", "fmt") => Kind::Inspects("rustfmt"),
        ("go", "vet") => Kind::Inspects("vet"),
        ("cargo", "build" | "check" | "doc" | "test") | ("go" | "dotnet", "build") => Kind::Inspects("build"),
        ("node", _) if arguments.iter().any(|word| word == "--check") => Kind::Inspects("build"),
        ("npm" | "pnpm" | "yarn" | "bun" | "bundle" | "composer", "install" | "ci" | "i") | ("uv", "sync") => {
            Kind::Chore
        }
        _ if CHORES.split_whitespace().any(|chore| chore == name) => Kind::Chore,
        _ => Kind::Unknown,
    }
}
