//! The named commands of `package.json`, a Makefile and `tox.ini`.

use std::collections::{BTreeMap, BTreeSet};

use super::Read;

pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

pub fn package_scripts(manifest: &str) -> BTreeMap<String, String> {
    let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap_or_default();
    let scripts = manifest["scripts"].as_object().into_iter().flatten();
    scripts.filter_map(|(name, script)| Some((name.clone(), script.as_str()?.to_owned()))).collect()
}

/// Takes an option and its value out of `arguments`.
fn take<'a>(arguments: &mut Vec<&'a str>, names: &[&str]) -> Option<&'a str> {
    let at = arguments.iter().position(|word| names.contains(word)).filter(|at| at + 1 < arguments.len())?;
    arguments.drain(at..at + 2).next_back()
}

pub(super) fn package_script(manager: &str, arguments: &[&str], read: Read) -> Option<(String, String)> {
    let mut arguments = arguments.to_vec();
    let dir =
        take(&mut arguments, &["--prefix", "-C", "--dir", "--cwd"]).map(|dir| format!("{dir}/")).unwrap_or_default();
    let fans_out =
        ["-r", "--recursive", "--filter", "-F", "--workspaces", "-ws", "--ws", "--workspace", "-w", "workspaces"];
    if arguments
        .iter()
        .take_while(|word| **word != "--")
        .any(|word| fans_out.contains(&word.split('=').next().unwrap_or(word)))
    {
        return None;
    }
    let at = arguments.iter().position(|word| !word.starts_with('-') && !["run", "run-script"].contains(word))?;
    let name = if arguments[at] == "t" { "test" } else { arguments[at] };
    let rest = shlex::try_join(arguments[at + 1..].iter().copied().filter(|word| *word != "--")).ok()?;
    let scripts = package_scripts(&read(&format!("{dir}package.json"))?);
    let Some(script) = scripts.get(name) else {
        // The others run an installed program if there is no such script.
        let is_program = manager != "npm" && !["install", "i", "add"].contains(&name);
        return is_program.then(|| (dir, format!("{name} {rest}")));
    };
    let hook = |when: &str| scripts.get(&format!("{when}{name}")).cloned().unwrap_or_default();
    Some((dir, format!("{}\n{script} {rest}\n{}", hook("pre"), hook("post"))))
}

/// What `npm-run-all` runs for these patterns.
pub(super) fn matching_scripts(patterns: &[&str], read: Read) -> Option<String> {
    let scripts = package_scripts(&read("package.json")?);
    let matches = |pattern: &str, name: &str| match pattern.split_once('*') {
        Some((start, _)) => name.starts_with(start),
        None => name == pattern,
    };
    let names = patterns.iter().flat_map(|pattern| scripts.keys().filter(move |name| matches(pattern, name)));
    Some(names.map(|name| format!("npm run {name}\n")).collect())
}

#[derive(Default)]
pub struct Target {
    pub prerequisites: String,
    /// Its lines as they are written, each starting with a tab.
    pub recipe: String,
}

#[derive(Default)]
pub struct Makefile {
    pub targets: BTreeMap<String, Target>,
    pub variables: BTreeMap<String, String>,
    first: Option<String>,
}

impl Makefile {
    pub fn read(read: Read) -> Option<Self> {
        MAKEFILES.iter().find_map(|name| read(name)).map(|text| Self::parse(&text))
    }

    pub fn parse(text: &str) -> Self {
        let (mut makefile, mut current) = (Self::default(), Vec::<String>::new());
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
            if line.starts_with('\t') {
                current
                    .iter()
                    .for_each(|name| makefile.targets.entry(name.clone()).or_default().recipe += &format!("{line}\n"));
                continue;
            }
            let Some((names, rest)) = line.find([':', '=']).map(|at| line.split_at(at)) else { continue };
            if let Some(value) = rest.trim_start_matches(':').strip_prefix('=') {
                let name = names.trim_end_matches(['+', '?', ' ']).rsplit(' ').next().unwrap_or_default();
                *makefile.variables.entry(name.to_owned()).or_default() += &format!("{} ", value.trim());
                continue;
            }
            current = names.split_whitespace().map(str::to_owned).collect();
            let rest = rest.trim_start_matches(':').split('#').next().unwrap_or_default();
            let (prerequisites, inline) = rest.split_once(';').unwrap_or((rest, ""));
            for name in &current {
                let target = makefile.targets.entry(name.clone()).or_default();
                target.prerequisites += &format!("{prerequisites} ");
                target.recipe.extend((!inline.is_empty()).then(|| format!("\t{inline}\n")));
            }
            makefile.first = makefile.first.or(current.iter().find(|name| !name.starts_with('.')).cloned());
        }
        makefile
    }

    pub fn is_phony(&self, name: &str) -> bool {
        self.targets.get(".PHONY").is_some_and(|it| it.prerequisites.split_whitespace().any(|known| known == name))
    }

    fn with_values(&self, text: &str) -> String {
        let mut text = text.replace("$(MAKE)", "make").replace("${MAKE}", "make");
        // Twice, for a variable that is made of others.
        for (name, value) in self.variables.iter().chain(&self.variables) {
            if text.len() < 1 << 16 {
                text = text.replace(&format!("$({name})"), value.trim()).replace(&format!("${{{name}}}"), value.trim());
            }
        }
        text.replace("$$", "$")
    }

    /// The commands of a target, after those of its prerequisites.
    pub fn commands(&self, name: &str, done: &mut BTreeSet<String>) -> String {
        let Some(target) = self.targets.get(name).filter(|_| done.len() < 200 && done.insert(name.to_owned())) else {
            return String::new();
        };
        let before: String =
            self.with_values(&target.prerequisites).split_whitespace().map(|it| self.commands(it, done)).collect();
        // Each line has a shell of its own.
        let lines = target.recipe.lines().map(|line| line.trim_start_matches(['\t', ' ', '@', '-', '+']));
        before + &self.with_values(&lines.map(|line| format!("{line}\n")).collect::<String>())
    }
}

pub(super) fn make(arguments: &[&str], read: Read) -> Option<(String, String)> {
    let mut arguments = arguments.to_vec();
    let dir = take(&mut arguments, &["-C"]).map(|dir| format!("{dir}/")).unwrap_or_default();
    let makefile = match take(&mut arguments, &["-f"]) {
        Some(file) => Makefile::parse(&read(&format!("{dir}{file}"))?),
        None => Makefile::read(&|name| read(&format!("{dir}{name}")))?,
    };
    arguments.retain(|word| {
        !word.starts_with(|letter: char| letter == '-' || letter.is_ascii_digit()) && !word.contains('=')
    });
    arguments.extend(makefile.first.as_deref().filter(|_| arguments.is_empty()));
    let mut done = BTreeSet::new();
    let script = arguments.iter().map(|name| makefile.commands(name, &mut done)).collect::<String>();
    // With no commands here, they are in a file that this one includes.
    (arguments.iter().all(|name| makefile.targets.contains_key(*name)) && !script.trim().is_empty())
        .then_some((dir, script))
}

pub(super) fn tox(read: Read) -> Option<String> {
    let settings = read("tox.ini")?;
    let section =
        settings.lines().skip_while(|line| line.trim() != "[testenv]").skip(1).take_while(|it| !it.starts_with('['));
    let mut lines = section.skip_while(|line| line.split('=').next().map(str::trim_end) != Some("commands"));
    let first = lines.next()?.split_once('=')?.1;
    let all = [first].into_iter().chain(lines.take_while(|line| line.starts_with([' ', '\t'])));
    Some(
        all.map(|line| format!("{}\n", line.trim().trim_start_matches('-').replace("{envpython}", "python"))).collect(),
    )
}
