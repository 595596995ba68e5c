//! Checks in a workspace of 200 packages, beside Turborepo running the same commands.

use serde_json::json;

use crate::bench::{Bench, isolated, median, output, time};

const PACKAGES: usize = 200;
const ROUNDS: usize = 15;

pub fn run(bench: &mut Bench) {
    let (repo, mut random) = (bench.repo(), fastrand::Rng::with_seed(1));
    let manager = format!("npm@{}", repo.sh("npm --version"));
    let root = json!({"name": "top", "private": true, "workspaces": ["packages/*"], "packageManager": manager});
    repo.write("package.json", &root.to_string()).write(".gitignore", "node_modules\n.turbo\n");
    for number in 0..PACKAGES {
        let needs: serde_json::Map<_, _> =
            (0..number.min(3)).map(|_| (format!("p{}", random.usize(..number)), json!("*"))).collect();
        let manifest = json!({"name": format!("p{number}"), "version": "1.0.0", "scripts": {"test": "sh test.sh"}, "dependencies": needs});
        let package = repo.at(repo.root.join(format!("packages/p{number}")));
        package.write("package.json", &manifest.to_string());
        package.write("test.sh", "echo run >> ../../../runs\ntest -s src/0.js && echo '1 passed, 0 failed'\n");
        (0..20).for_each(|file| {
            _ = package.write(&format!("src/{file}.js"), &format!("export const value = {file};\n").repeat(40))
        });
    }
    repo.sh("npm install --offline --no-audit --no-fund");
    repo.cli(&["init"]).ok().says("\"packages\":\"npm\"");
    repo.write("turbo.json", &json!({"tasks": {"test": {"dependsOn": ["^test"]}}}).to_string());
    repo.sh("sleep 1");
    repo.commit();

    let mut ours = isolated(&repo, &bench.gm);
    ours.arg("check");
    // Its own binary, without the Node launcher.
    let mut theirs = isolated(&repo, bench.peers.join("mono/node_modules/@turbo/linux-64/bin/turbo"));
    theirs
        .args(["run", "test", "--output-logs=errors-only"])
        .env("TURBO_TELEMETRY_DISABLED", "1")
        .env("TURBO_NO_UPDATE_NOTIFIER", "1");
    let runs = || std::fs::read_to_string(repo.beside("runs")).unwrap_or_default().lines().count();
    let mut both = |expected: usize| {
        [&mut ours, &mut theirs].map(|command| {
            let before = runs();
            let elapsed = time(|| output(command)).0;
            assert_eq!(runs() - before, expected, "{:?}", command.get_program());
            elapsed
        })
    };
    let mut report = |measure: &str, times: Vec<[f64; 2]>, target| {
        let [ours, theirs] = [0, 1].map(|side| median(times.iter().map(|pair| pair[side])));
        bench.faster(&format!("200 packages: {measure}"), ours, "Turborepo", theirs, target);
    };
    report("the first run", vec![both(PACKAGES)], 1.0);
    report("no change", (0..ROUNDS).map(|_| both(0)).collect(), 2.0);
    let edit = |round| _ = repo.append(&format!("packages/p{}/src/1.js", PACKAGES - 1), &format!("// {round}\n"));
    report("one leaf edited", (0..ROUNDS).map(edit).map(|()| both(1)).collect(), 2.0);
}
