use gm_messages::tree::{Content, Picture};

use super::*;

fn content(version: u8) -> Content {
    serde_json::from_value(serde_json::json!({"id": format!("{version:040}"), "kind": "file"})).unwrap()
}

fn read(kind: WorkspaceKind, run: &str, texts: &[(&str, &str)]) -> Result<(Workspace, Files)> {
    let files = texts.iter().map(|(path, _)| ((*path).to_owned(), content(0))).collect();
    let read = |wanted: &str| Ok(texts.iter().find(|(path, _)| *path == wanted).unwrap().1.to_owned());
    Ok((Workspace::read(kind, &CheckSpec { run: run.into(), ..CheckSpec::default() }, &files, &read)?, files))
}

/// Each checked package in order, with the others that it depends on.
fn graph(kind: WorkspaceKind, run: &str, texts: &[(&str, &str)]) -> String {
    let (workspace, _) = read(kind, run, texts).unwrap();
    let name = |at: &usize| workspace.packages[*at].name.as_str();
    let line = |at: &usize| {
        let others = workspace.packages[*at].closure.iter().filter(|other| *other != at);
        [name(at)].into_iter().chain(others.map(name)).collect::<Vec<_>>().join(">")
    };
    workspace.order().iter().map(line).collect::<Vec<_>>().join(" ")
}

#[test]
fn cargo_follows_paths_renames_and_inheritance() {
    let root = "[workspace]\nmembers = ['crates/*']\nexclude = ['crates/old', 'vendor']\n\
        [workspace.dependencies]\nbase = { path = 'crates/a', package = 'a' }";
    let texts = [
        ("Cargo.toml", root),
        ("crates/a/Cargo.toml", "[package]\nname = 'a'"),
        ("crates/b/Cargo.toml", "[package]\nname = 'b'\n[target.'cfg(unix)'.dev-dependencies]\nbase.workspace = true"),
        ("crates/c/Cargo.toml", "[package]\nname = 'c'\n[dependencies]\nv.path = '../../vendor/v'\nd.path = '../../d'"),
        ("crates/c/fuzz/Cargo.toml", "[package]\nname = 'fuzz'"),
        ("crates/old/Cargo.toml", "[package]\nname = 'old'"),
        ("d/Cargo.toml", "[package]\nname = 'd'"),
        ("vendor/v/Cargo.toml", "[package]\nname = 'v'\n[dependencies]\na = '1'"),
    ];
    assert_eq!(graph(WorkspaceKind::Cargo, "", &texts), "a d b>a c>a>v>d");
}

#[test]
fn npm_follows_aliases_and_links_and_passes_over_a_package_without_the_script() {
    let packages = [
        ("p/a/package.json", r#"{"name": "@x/a", "scripts": {"test": "t"}}"#),
        ("p/b/package.json", r#"{"name": "b", "dependencies": {"other": "workspace:@x/a@*"}}"#),
        ("p/c/package.json", r#"{"name": "c", "scripts": {"test": "t"}, "devDependencies": {"z": "file:../b"}}"#),
        ("p/no/package.json", r#"{"name": "no", "scripts": {"test": "t"}}"#),
    ];
    for top in [
        ("package.json", r#"{"workspaces": ["./p/*/", "!p/no"]}"#),
        ("package.json", r#"{"workspaces": {"packages": ["p/{a,b,c}"]}}"#),
        ("pnpm-workspace.yaml", "packages:\n  - 'p/**'\n  - '!**/no/**'\n"),
    ] {
        assert_eq!(graph(WorkspaceKind::Npm, "pnpm -s test", &[&[top], &packages[..]].concat()), "@x/a c>@x/a>b");
    }
    let broken = read(WorkspaceKind::Npm, "", &[("package.json", r#"{"workspaces": ["a"]}"#), ("a/package.json", "{")]);
    assert!(broken.is_err_and(|error| error.message.starts_with("a/package.json cannot be read")));
}

#[test]
fn go_follows_imports_that_nothing_requires() {
    let texts = [
        ("go.work", "go 1.21\nuse ./a\nuse (\n\t\"./b\" // two\n\tc\n)\n"),
        ("a/go.mod", "module x.test/a\n"),
        ("b/go.mod", "module x.test/b\nrequire (\n\tx.test/a v0.0.0\n)\n"),
        ("c/go.mod", "module x.test/c\n"),
        ("c/c.go", "package c\nimport (\n\t\"fmt\"\n\tother \"x.test/b/inner\"\n)\n"),
    ];
    assert_eq!(graph(WorkspaceKind::Go, "", &texts), "x.test/a x.test/b>x.test/a x.test/c>x.test/a>x.test/b");
}

#[test]
fn uv_compares_names_as_python_does() {
    let texts = [
        ("pyproject.toml", "[project]\nname = 'top'\n[tool.uv.workspace]\nmembers = ['p/*']\nexclude = ['p/no']"),
        ("p/a/pyproject.toml", "[project]\nname = 'My_Lib'"),
        (
            "p/b/pyproject.toml",
            "[project]\nname = 'b'\n[dependency-groups]\ndev = ['my.lib[fast]>=1', {include-group = 'x'}]",
        ),
        ("p/no/pyproject.toml", "[project]\nname = 'no'"),
    ];
    assert_eq!(graph(WorkspaceKind::Uv, "", &texts), "my-lib b>my-lib top>my-lib>b");
}

#[test]
fn an_edit_moves_exactly_the_packages_that_reach_it_and_none_waits_for_a_later_one() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..100 {
        let needs: Vec<Vec<_>> = (0..6).map(|_| (0..6).filter(|_| random.u8(..6) == 0).collect()).collect();
        let mut texts = vec![("package.json".to_owned(), r#"{"workspaces": ["p*"]}"#.to_owned())];
        for (at, needs) in needs.iter().enumerate() {
            let needs: HashMap<_, _> = needs.iter().map(|need| (format!("p{need}"), "*")).collect();
            texts.push((format!("p{at}/package.json"), serde_json::json!({"dependencies": needs}).to_string()));
        }
        let texts: Vec<_> = texts.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
        let inputs = |edited: Option<&String>| {
            let (workspace, mut files) = read(WorkspaceKind::Npm, "", &texts).unwrap();
            files.extend(edited.map(|path| (path.clone(), content(1))));
            Inputs::new(workspace, None, &Picture::of(files, Files::new()))
        };
        let target = random.usize(..7);
        let mut moved: Vec<_> = (0..6).map(|at| at == target || target == 6).collect();
        (0..36).for_each(|step| moved[step % 6] |= needs[step % 6].iter().any(|need: &usize| moved[*need]));
        let path = format!("p{target}/src/a.js");
        let (before, after) = (inputs(None), inputs(Some(&path)));
        assert_eq!((0..6).map(|at| before.digest(at) != after.digest(at)).collect::<Vec<_>>(), moved, "{needs:?}");
        assert_eq!((0..6).map(|at| after.has(at, &path)).collect::<Vec<_>>(), moved);
        let order = after.workspace.order();
        assert!(
            (0..6).all(|place| after.workspace.waits_for(order[place]).all(|other| order[..place].contains(&other)))
        );
    }
}
