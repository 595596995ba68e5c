//! Test names and counts from the JUnit reports that Maven and Gradle write.

use std::{fs, path::Path, time::SystemTime};

use gm_messages::check::TestCounts;

use crate::summary::Summary;

const REPORT_DIRS: [&str; 3] = ["target/surefire-reports", "target/failsafe-reports", "build/test-results"];
const DEEPEST_MODULE: usize = 4;

/// Reads the reports written since `started`, in `dir` and the modules below it.
pub fn read(dir: &Path, started: SystemTime) -> Option<Summary> {
    let mut summary = Summary::default();
    read_module(dir, DEEPEST_MODULE, started, &mut summary);
    summary.names.passed.sort();
    summary.counts.is_some().then_some(summary)
}

fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

fn read_module(dir: &Path, depth: usize, started: SystemTime, summary: &mut Summary) {
    let reports = REPORT_DIRS.iter().flat_map(|name| entries(&dir.join(name)));
    for report in reports.flat_map(|entry| entries(&entry.path()).chain([entry])) {
        let is_new = report.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|written| written >= started);
        if is_new && report.file_name().to_string_lossy().starts_with("TEST-") {
            add_report(&fs::read_to_string(report.path()).unwrap_or_default(), summary);
        }
    }
    for entry in entries(dir).filter(|entry| depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !["src", "target", "build", "node_modules"].contains(&name.as_str()) {
            read_module(&entry.path(), depth - 1, started, summary);
        }
    }
}

fn add_report(xml: &str, summary: &mut Summary) {
    let Ok(document) = roxmltree::Document::parse(xml) else { return };
    let counts = summary.counts.get_or_insert(TestCounts::default());
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let name = format!(
            "{}.{}",
            case.attribute("classname").unwrap_or_default(),
            case.attribute("name").unwrap_or_default()
        );
        let has = |tag: &str| case.children().any(|child| child.has_tag_name(tag));
        if has("failure") || has("error") {
            counts.failed += 1;
            summary.names.failed.push(name);
        } else if has("skipped") {
            counts.skipped += 1;
        } else {
            counts.passed += 1;
            summary.names.passed.push(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_reports_of_this_run_count() {
        let dir = tempfile::tempdir().unwrap();
        let reports = dir.path().join("app/build/test-results/test");
        fs::create_dir_all(&reports).unwrap();
        let xml = r#"<testsuite><testcase classname="A" name="x"/><testcase classname="A" name="y"><failure/></testcase></testsuite>"#;
        fs::write(reports.join("TEST-A.xml"), xml).unwrap();
        assert_eq!(read(dir.path(), SystemTime::UNIX_EPOCH).unwrap().names.failed, ["A.y"]);
        assert!(read(dir.path(), SystemTime::now() + std::time::Duration::from_secs(5)).is_none());
    }
}
