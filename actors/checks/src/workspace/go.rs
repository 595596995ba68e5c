use std::collections::BTreeSet;

use gm_messages::Result;

use super::{Declared, Manifests, folder};

/// What follows `verb` in a `go.work` or `go.mod`, on its own line or in a block.
fn directives<'a>(text: &'a str, verb: &str) -> Vec<&'a str> {
    let (mut found, mut in_block) = (Vec::new(), false);
    for line in text.lines().map(|line| line.split("//").next().unwrap_or(line).trim()) {
        let rest = line.strip_prefix(verb).filter(|rest| rest.starts_with([' ', '\t', '('])).map(str::trim);
        match rest {
            Some("(") => in_block = true,
            _ if line == ")" => in_block = false,
            _ => found.extend(rest.or(in_block.then_some(line)).map(|it| it.trim_matches(['"', '`']))),
        }
    }
    found.retain(|it| !it.is_empty());
    found
}

pub fn packages(manifests: &Manifests) -> Result<Vec<Declared>> {
    let work = manifests.text(&format!("{}go.work", manifests.top))?;
    let mut packages = Vec::new();
    for dir in directives(&work, "use").into_iter().map(|dir| folder(manifests.top, dir)) {
        let module = manifests.text(&format!("{dir}go.mod"))?;
        let name = directives(&module, "module").first().map(|name| (*name).to_owned());
        let required = directives(&module, "require").into_iter().filter_map(|line| line.split_whitespace().next());
        let mut needs: BTreeSet<_> = required.map(str::to_owned).collect();
        // In a workspace, a module may import another that it does not require.
        for path in manifests.below(&dir).filter(|path| path.ends_with(".go")) {
            let source = manifests.text(path)?;
            for import in directives(&source, "import").iter().filter_map(|line| line.rsplit(['"', '`']).next()) {
                let modules = import.match_indices('/').map(|(slash, _)| &import[..slash]).chain([import]);
                needs.extend(modules.map(str::to_owned));
            }
        }
        packages.extend(name.map(|name| Declared { name, dir, is_checked: true, needs: Vec::from_iter(needs) }));
    }
    Ok(packages)
}
