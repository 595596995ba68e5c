//! The imports that a project's layers forbid.

use gm_actor::Call;
use gm_messages::{
    Error, Result,
    advice::{Advice, Declarations, DeclaredIn, ImportLine, Layer, Remark, Severity},
    tree::{CONFIG_FILE, Picture},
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

/// A misspelt path would otherwise switch a layer off unseen.
pub fn empty(layers: &[Layer], picture: &Picture) -> Vec<String> {
    let has_a_file = |layer: &&Layer| {
        gm_config::settings::globs(&layer.paths)
            .is_ok_and(|globs| picture.files.keys().any(|path| globs.is_match(path)))
    };
    layers
        .iter()
        .filter(|it| !has_a_file(it))
        .map(|it| format!("The layer `{}` has no file; check its `paths`.", it.name))
        .collect()
}

pub fn check(material: &Material, layers: &[Layer], call: &Call) -> Result<Advice> {
    let note = |message| Remark {
        rule: "layers".to_owned(),
        severity: Severity::Low,
        path: CONFIG_FILE.to_owned(),
        line: 1,
        message,
        text: String::new(),
    };
    let mut findings: Vec<_> = empty(layers, &material.picture).into_iter().map(note).collect();
    if layers.is_empty() || material.files.is_empty() {
        return Ok(Advice { findings, ..Advice::default() });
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
    findings.extend(breaches(layers, &declared.files)?.into_iter().map(remark));
    Ok(Advice { findings, notices: declared.notices, ..Advice::default() })
}
