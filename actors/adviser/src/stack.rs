//! The technologies that a project uses, from its manifests and the kinds of its files.

use std::collections::BTreeSet;

use gm_messages::tree::Picture;
use gm_syntax::paths;
use serde_json::Value;

use crate::AdviserActor;

const MOST_MANIFESTS: usize = 100;

/// What a manifest, or else the ending of a file, shows by being there.
const SIGNS: [(&str, &str); 18] = [
    ("javascript node nodejs node.js", "package.json js mjs cjs jsx ts mts cts tsx"),
    ("typescript", "tsconfig.json ts mts cts tsx"),
    ("python", "pyproject.toml setup.py setup.cfg Pipfile py"),
    ("rust", "Cargo.toml rs"),
    ("go golang", "go.mod go"),
    ("java", "pom.xml build.gradle build.gradle.kts java"),
    ("kotlin", "kt"),
    ("csharp", "cs"),
    ("c", "c h cc cpp cxx"),
    ("ruby", "Gemfile rb"),
    ("php", "composer.json php"),
    ("shell", "sh bash"),
    ("sql", "sql"),
    ("docker", "Dockerfile Containerfile dockerfile compose.yaml compose.yml docker-compose.yml docker-compose.yaml"),
    ("terraform", "tf"),
    ("yaml", "yaml yml"),
    ("html", "html"),
    ("css", "css"),
];

fn is_manifest(name: &str) -> bool {
    const NAMES: &str = "package.json composer.json pyproject.toml setup.py setup.cfg Pipfile Cargo.toml go.mod pom.xml \
        build.gradle build.gradle.kts Gemfile";
    NAMES.split(' ').any(|known| known == name) || (name.starts_with("requirements") && name.ends_with(".txt"))
}

/// The names in a manifest, each also by its parts, so that `@nestjs/core` shows `nestjs`.
fn names_in(manifest: &str) -> Vec<String> {
    let text = match serde_json::from_str(manifest) {
        Ok(Value::Object(fields)) => {
            let lists = fields.iter().filter(|(key, _)| key.ends_with("ependencies") || key.starts_with("require"));
            let names = lists.filter_map(|(_, list)| list.as_object()).flat_map(|list| list.keys());
            names.map(|name| format!("{name} ")).collect()
        }
        _ => manifest.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join(" "),
    };
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter));
    words.flat_map(|word| word.split('.').chain([word])).map(str::to_lowercase).collect()
}

impl AdviserActor {
    pub(crate) fn stack(&self, picture: &Picture) -> BTreeSet<String> {
        let (mut seen, mut manifests) = (foldhash::HashSet::default(), Vec::new());
        for (path, name) in picture.files.keys().map(|path| (path, paths::name(path))) {
            match name.rsplit_once('.') {
                Some((_, "c" | "h" | "js" | "ts" | "go" | "rs" | "java")) => {}
                _ if is_manifest(name) && !paths::is_borrowed(path) => manifests.push(path),
                Some(("Dockerfile", _)) => _ = seen.insert("Dockerfile"),
                _ => _ = seen.insert(name),
            }
            seen.insert(name.rsplit('.').next().unwrap_or(name));
        }
        seen.extend(manifests.iter().map(|path| paths::name(path)));
        let shown = SIGNS.iter().filter(|(_, signs)| signs.split(' ').any(|sign| seen.contains(sign)));
        let mut stack: BTreeSet<_> = shown.flat_map(|(names, _)| names.split(' ')).map(str::to_owned).collect();
        let is_language = |name: &String| SIGNS.iter().any(|(names, _)| names.split(' ').any(|known| known == name));
        manifests.sort_by_key(|path| path.matches('/').count());
        for path in manifests.into_iter().take(MOST_MANIFESTS) {
            stack.extend(names_in(&self.text(path).unwrap_or_default()).into_iter().filter(|name| !is_language(name)));
        }
        if picture.files.range(".github/workflows/".to_owned()..".github/workflows0".to_owned()).next().is_some() {
            stack.insert("github-actions".to_owned());
        }
        stack
    }
}
