//! JUnit's XML, which several runners write.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use roxmltree::Node;

use crate::report::{Event, Report};

const BUILD_FOLDERS: [&str; 3] = ["target/surefire-reports", "target/failsafe-reports", "build/test-results"];
const DEEPEST_MODULE: usize = 5;

/// False if it is not whole XML, as when the runner was ended while it wrote.
pub fn add(report: &mut Report, xml: &str, id: impl Fn(Node) -> String) -> bool {
    let Ok(document) = roxmltree::Document::parse(xml) else { return false };
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let has = |tag: &str| case.children().any(|child| child.has_tag_name(tag));
        // PHPUnit makes a test of its warning that a class has none.
        if has("warning") && case.attribute("name") == Some("Warning") {
            continue;
        }
        let event = if has("skipped") || case.attribute("status") == Some("disabled") {
            Event::Skipped
        } else if has("failure") || has("error") {
            Event::Failed
        } else {
            Event::Passed
        };
        report.add(event, id(case));
    }
    true
}

/// `None` if the runner made no such file.
pub fn read(file: &Path, id: impl Fn(Node) -> String) -> Option<Report> {
    let mut report = Report::default();
    report.is_cut_short = !add(&mut report, &String::from_utf8_lossy(&fs::read(file).ok()?), id);
    Some(report)
}

pub fn class_and_name(case: Node) -> String {
    ["classname", "name"].map(|name| case.attribute(name).unwrap_or_default()).join("::")
}

/// A test's title after those of the suites around it.
pub fn titles(case: Node) -> String {
    let named =
        case.ancestors().filter(|node| !node.has_tag_name("testsuites")).filter_map(|node| node.attribute("name"));
    named.collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join(" > ")
}

/// What Maven and Gradle wrote since `started`, in `dir` and the modules below it.
pub fn read_builds(dir: &Path, started: SystemTime) -> Option<Report> {
    let (mut files, mut report) = (Vec::new(), Report::default());
    find_reports(dir, DEEPEST_MODULE, &mut files);
    // File times lag the clock by a tick.
    let is_new = |file: &PathBuf| {
        file.metadata().and_then(|it| it.modified()).is_ok_and(|written| written + Duration::from_millis(20) >= started)
    };
    files.retain(is_new);
    for file in &files {
        report.is_cut_short |= !add(&mut report, &fs::read_to_string(file).unwrap_or_default(), class_and_name);
    }
    (!files.is_empty()).then_some(report)
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn find_reports(dir: &Path, depth: usize, files: &mut Vec<PathBuf>) {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let reports = BUILD_FOLDERS.iter().flat_map(|folder| entries(&dir.join(folder)));
    files.extend(reports.flat_map(|path| entries(&path).chain([path])).filter(|path| name(path).starts_with("TEST-")));
    for module in entries(dir).filter(|path| depth > 0 && path.is_dir() && !path.is_symlink()) {
        if !name(&module).starts_with('.')
            && !["src", "target", "build", "node_modules"].contains(&name(&module).as_str())
        {
            find_reports(&module, depth - 1, files);
        }
    }
}
