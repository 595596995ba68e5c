//! `style`: a repository's habits of naming and importing, and where some lines depart from them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use gm_actor::{Call, Handle};
use gm_messages::{
    Result,
    advice::{Advice, CheckStyle, Declarations, DeclaredIn, ImportLine, Name, Remark, Severity},
};
use gm_outline::Family;
use gm_syntax::paths;

use crate::{AdviserActor, Material};

/// Habits are learned from the files nearest to those that are judged.
const MOST_READ: usize = 3000;
const FEWEST_CASES: usize = 10;
const FIRM_PERCENT: usize = 95;

/// One place where a file takes a side on something that could be done in several ways.
struct Choice {
    /// Such as `functions in Python`.
    topic: String,
    way: String,
    line: u32,
    text: String,
    /// It counts towards the habit, and is never reported.
    is_excused: bool,
}

/// `None` for a name that fits several, such as `run`, or none.
fn case_of(name: &str) -> Option<&'static str> {
    let name = name.trim_matches(['_', '$', '#', '?', '!', '=']);
    let (upper, lower) = (name.contains(char::is_uppercase), name.contains(char::is_lowercase));
    match (name.contains('_'), name.contains('-'), upper, name.starts_with(char::is_uppercase)) {
        _ if !lower || !name.is_ascii() => None,
        (true, false, false, _) => Some("snake_case"),
        (false, true, false, _) => Some("kebab-case"),
        (false, false, true, false) => Some("camelCase"),
        (false, false, true, true) => Some("PascalCase"),
        _ => None,
    }
}

fn language(family: Family) -> String {
    match family {
        Family::Script => "JavaScript and TypeScript".to_owned(),
        Family::Jvm => "Java and Kotlin".to_owned(),
        other => format!("{other:?}"),
    }
}

fn naming(name: &Name, family: Family) -> Option<(String, String)> {
    let (what, way) = match (name.kind.as_str(), case_of(&name.name)?) {
        // There a capital exports a function, or makes it a component or a constructor.
        ("function" | "method", "PascalCase") if family == Family::Go => ("functions", "camelCase"),
        ("function" | "method", "PascalCase") if matches!(family, Family::Script | Family::Jvm | Family::C) => {
            return None;
        }
        ("function", way) => ("functions", way),
        ("method", way) => (if family == Family::Php { "methods" } else { "functions" }, way),
        ("class" | "struct" | "enum" | "interface", "camelCase") if family == Family::Go => ("types", "PascalCase"),
        // A class that is used as a decorator or a context is named as a function is.
        ("class", "snake_case") if family == Family::Python => return None,
        ("class" | "struct" | "enum" | "interface", way) => ("types", way),
        _ => return None,
    };
    Some((format!("names of {what}"), way.to_owned()))
}

fn importing(path: &str, import: &ImportLine, family: Family) -> Vec<(String, String)> {
    let (module, is_relative) = (import.module.as_str(), import.module.starts_with('.'));
    let either = |test: bool, yes: &str, no: &str| if test { yes } else { no }.to_owned();
    let mut choices = Vec::new();
    if matches!(family, Family::Python | Family::Script)
        && !import.files.is_empty()
        && module != "."
        && !module.starts_with("./")
    {
        choices.push(("imports from other folders".to_owned(), either(is_relative, "relative", "absolute")));
    }
    match family {
        // Node's own modules must have the ending.
        Family::Script
            if is_relative
                && !path.ends_with(".mjs")
                && import.files.iter().any(|file| Family::of(file) == Some(family)) =>
        {
            let has_ending = Family::of(module).is_some();
            choices.push(("relative imports".to_owned(), either(has_ending, "with an ending", "without an ending")));
        }
        Family::Script if import.files.is_empty() => {
            const BUILT_IN: &str =
                "assert buffer child_process crypto events fs http https net os path stream url util zlib";
            let bare = module.trim_start_matches("node:");
            let is_built_in = BUILT_IN.split(' ').any(|it| bare.split('/').next() == Some(it));
            let way = either(bare != module, "with `node:`", "without `node:`");
            choices.extend(is_built_in.then(|| ("imports of Node's modules".to_owned(), way)));
        }
        Family::Python if import.name.is_none() && !module.contains('/') && import.alias != "*" => {
            choices.push((format!("imports of `{module}`"), format!("named `{}`", import.alias)));
        }
        Family::Jvm => choices.push(("imports".to_owned(), either(import.alias == "*", "with `*`", "by name"))),
        _ => {}
    }
    choices
}

fn choices(file: &DeclaredIn) -> Vec<Choice> {
    let Some(family) = Family::of(&file.path).filter(|_| !paths::is_test_data(&file.path)) else { return Vec::new() };
    let side = if paths::is_test_side(&file.path) { " tests" } else { "" };
    let choice = |(topic, way): (String, String), line: u32, text: &str, is_excused: bool| Choice {
        topic: format!("{topic} in {}{side}", language(family)),
        way,
        line,
        text: text.to_owned(),
        is_excused,
    };
    let mut all = Vec::new();
    let stem = paths::name(&file.path).split('.').next().unwrap_or_default();
    // A file that is named after what it defines follows that name.
    let is_namesake = file.names.iter().any(|name| name.name == stem);
    let of_file =
        case_of(stem).filter(|way| *way != "PascalCase").map(|way| ("names of files".to_owned(), way.to_owned()));
    all.extend(of_file.map(|it| choice(it, 1, paths::name(&file.path), is_namesake || family == Family::Shell)));
    // A test framework has names of its own, such as `setUp`.
    for name in file.names.iter().filter(|name| side.is_empty() || name.kind != "method") {
        all.extend(naming(name, family).map(|it| choice(it, name.line, &name.name, name.is_dictated)));
    }
    for import in &file.imports {
        all.extend(
            importing(&file.path, import, family).into_iter().map(|it| choice(it, import.line, &import.module, false)),
        );
    }
    all.dedup_by(|one, other| (&one.topic, one.line, &one.text) == (&other.topic, other.line, &other.text));
    all
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The files to learn from: those of the same languages, and of those the nearest.
fn neighbours(material: &Material) -> Vec<String> {
    let judged = || material.files.iter().map(|(path, _)| path).filter(|path| Family::of(path).is_some());
    let families: BTreeSet<_> = judged().filter_map(|path| Family::of(path)).map(|family| family as u8).collect();
    let folders: BTreeSet<_> = judged().flat_map(|path| std::path::Path::new(path).ancestors()).collect();
    let is_kin = |path: &&String| Family::of(path).is_some_and(|it| families.contains(&(it as u8)));
    let mut kin: Vec<_> = material.picture.files.keys().filter(is_kin).filter(|it| !paths::is_borrowed(it)).collect();
    if kin.len() > MOST_READ {
        let nearness = |path: &str| std::path::Path::new(path).ancestors().filter(|it| folders.contains(it)).count();
        kin.sort_by_cached_key(|path| Reverse(nearness(path)));
    }
    kin.into_iter().take(MOST_READ).chain(judged()).cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

fn departures(material: &Material, call: &Call) -> Result<Advice> {
    let paths = neighbours(material);
    if paths.is_empty() {
        return Ok(Advice::default());
    }
    let declared = call.ask(Declarations(paths))?;
    let judged: HashMap<_, _> = material.files.iter().map(|(path, lines)| (path, lines)).collect();
    let all: Vec<_> =
        declared.files.iter().flat_map(|file| choices(file).into_iter().map(move |it| (&file.path, it))).collect();
    let is_new =
        |path: &String, line: u32| judged.get(path).is_some_and(|it| it.as_ref().is_some_and(|it| it.contains(&line)));
    let (mut ways, mut nearby) = (BTreeMap::<_, BTreeMap<_, usize>>::new(), HashMap::<_, usize>::new());
    for (path, choice) in all.iter().filter(|(path, choice)| !is_new(path, choice.line)) {
        *ways.entry(&choice.topic).or_default().entry(&choice.way).or_default() += 1;
        *nearby.entry((folder(path), &choice.topic, &choice.way)).or_default() += 1;
    }
    let firm = |(topic, counts): (_, BTreeMap<_, usize>)| {
        let (cases, (way, count)) =
            (counts.values().sum::<usize>(), counts.into_iter().max_by_key(|(_, count)| *count)?);
        (cases >= FEWEST_CASES && 100 * count >= FIRM_PERCENT * cases).then_some((topic, (way, count, cases)))
    };
    let habits: BTreeMap<&String, (&String, _, _)> = ways.into_iter().filter_map(firm).collect();
    let said =
        |topic: &String| habits.get(topic).map(|(way, count, cases)| format!("{topic} are {way} ({count} of {cases})"));
    let departure = |(path, choice): &(&String, Choice)| {
        let (way, ..) = habits.get(&choice.topic)?;
        let in_folder = |way| nearby.get(&(folder(path), &choice.topic, way)).copied().unwrap_or(0);
        // A folder that goes its own way, as bindings to another language do, has a habit too.
        let is_local_habit = in_folder(&choice.way) >= 3 && 4 * in_folder(&choice.way) >= in_folder(way);
        // Whoever renames a module that others leave alone is avoiding a clash.
        let avoids_a_clash = **way == format!("named `{}`", choice.text);
        let departs = **way != choice.way && !choice.is_excused && !is_local_habit && !avoids_a_clash;
        (departs && crate::judges(judged.get(path)?, choice.line)).then(|| Remark {
            rule: "style".to_owned(),
            severity: Severity::Low,
            path: (*path).clone(),
            line: choice.line,
            message: format!("this is {}, and {}", choice.way, said(&choice.topic).unwrap_or_default()),
            text: choice.text.clone(),
        })
    };
    Ok(Advice {
        findings: all.iter().filter_map(departure).collect(),
        files: declared.files.iter().filter(|file| judged.contains_key(&file.path)).count(),
        habits: habits.keys().filter(|topic| !topic.contains('`')).filter_map(|topic| said(topic)).collect(),
        notices: declared.notices.clone(),
        ..Advice::default()
    })
}

impl AdviserActor {
    pub(crate) fn check_style(&self, material: &Material, call: &Call) -> Result<Advice> {
        let (mut advice, mut copies) = (departures(material, call)?, HashMap::new());
        let is_a_copy = |path: &String| crate::is_a_copy(path, &self.text(path).unwrap_or_default());
        advice.findings.retain(|it| !*copies.entry(it.path.clone()).or_insert_with_key(is_a_copy));
        Ok(advice)
    }
}

impl Handle<CheckStyle> for AdviserActor {
    fn handle(&self, CheckStyle(request): CheckStyle, call: &Call) -> Result<Advice> {
        Ok(crate::shortened(self.check_style(&self.material(&request, call)?, call)?, request.limit))
    }
}
