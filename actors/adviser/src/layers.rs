//! The imports that a project's layers forbid.

use gm_actor::Call;
use gm_messages::{
    Error, Result,
    advice::{Advice, Declarations, DeclaredIn, ImportLine, Layer, Remark, Severity},
};

use crate::Material;

pub struct Breach<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub path: &'a str,
    pub line: u32,
    pub target: &'a str,
}

pub fn breaches<'a>(layers: &'a [Layer], files: &'a [DeclaredIn]) -> Result<Vec<Breach<'a>>> {
    let globs = layers.iter().map(|layer| gm_config::settings::globs(&layer.paths));
    let globs = globs.collect::<Result<Vec<_>, _>>().map_err(Error::internal)?;
    let layer_of = |path: &str| globs.iter().position(|globs| globs.is_match(path));
    let allows = |from: usize, to: usize| {
        from == to || layers[from].may_use.as_ref().map_or(to > from, |names| names.contains(&layers[to].name))
    };
    let mut found = Vec::new();
    for (file, from) in files.iter().filter_map(|file| Some((file, layer_of(&file.path)?))) {
        let breach = |import: &'a ImportLine| {
            let mut targets = import.files.iter().filter_map(|target| Some((target, layer_of(target)?)));
            let (target, to) = targets.find(|(_, to)| !allows(from, *to))?;
            Some(Breach { from: &layers[from].name, to: &layers[to].name, path: &file.path, line: import.line, target })
        };
        found.extend(file.imports.iter().filter_map(breach));
    }
    found.dedup_by_key(|it| (it.path, it.line, it.to));
    Ok(found)
}

pub fn check(material: &Material, layers: &[Layer], call: &Call) -> Result<Advice> {
    if layers.is_empty() || material.files.is_empty() {
        return Ok(Advice::default());
    }
    let mut declared = call.ask(Declarations(material.files.iter().map(|(path, _)| path.clone()).collect()))?;
    for file in &mut declared.files {
        let lines = material.files.iter().find(|(path, _)| *path == file.path).map(|(_, lines)| lines);
        file.imports.retain(|import| lines.is_some_and(|lines| crate::judges(lines, import.line)));
    }
    let remark = |breach: Breach| Remark {
        rule: "layers".to_owned(),
        severity: Severity::High,
        path: breach.path.to_owned(),
        line: breach.line,
        message: format!("`{}` may not use `{}`", breach.from, breach.to),
        text: format!("imports {}", breach.target),
    };
    let findings = breaches(layers, &declared.files)?.into_iter().map(remark).collect();
    Ok(Advice { findings, notices: declared.notices, ..Advice::default() })
}
