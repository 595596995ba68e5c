//! What comes with a release: the installer, completions and the man page.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::shop::*;

#[test]
#[ignore = "needs curl and Python"]
fn the_installer_takes_a_release_only_if_it_matches_its_sha256() {
    let project = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let repo = empty();
    let repo = repo.with_env("PROJECT", project).with_env("GM", &repo.binary).with_env("HOME", repo.beside("home"));
    let serve = ["-u", "-m", "http.server", "--bind", "127.0.0.1", "0"];
    let mut server = repo.command("python3").args(serve).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let greeting = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let repo = repo.with_env("URL", greeting.split(['(', ')']).nth(1).unwrap()).with_env("NO_PROXY", "127.0.0.1");
    let attempts = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        repo.with_env("TARGET", target()).sh(r#"strip -o gm "$GM"; "$PROJECT/.ci/pack" ./gm "$TARGET" . "$URL""#);
        let install = r#"curl -fsS "$URL/install.sh" | sh 2>&1; ls -A ~/.local/bin"#;
        let run = |damage: &str| {
            repo.sh(&format!(
                "set +e; cp -p gm-*.sha256 kept; sum=$(echo gm-*.sha256); {damage}; {install}; mv kept $sum"
            ))
        };
        [run("echo 0 > $sum"), run(": > $sum"), run("rm $sum"), run("true"), repo.sh("~/.local/bin/gm demo")]
    }));
    server.kill().and_then(|()| server.wait()).unwrap();
    let [wrong, blank, missing, right, demo] = attempts.unwrap();
    for refusal in [wrong, blank, missing] {
        assert!(refusal.ends_with("nothing was installed"), "{refusal}");
    }
    assert!(right.ends_with("Next: gm register\ngm") && demo.contains("COMPLETE"), "{right}\n{demo}");
}

fn target() -> String {
    format!(
        "{}-{}",
        std::env::consts::ARCH,
        if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" }
    )
}

#[test]
fn completions_and_the_man_page_know_every_verb() {
    let repo = empty();
    let [bash, zsh, fish, man] =
        [&["completions", "bash"][..], &["completions", "zsh"], &["completions", "fish"], &["man"]]
            .map(|arguments| repo.cli(arguments).ok().text("/output"));
    for verb in gm_messages::registry::VERBS {
        assert!([&bash, &zsh, &fish].iter().all(|script| script.contains(verb.name)), "{}", verb.name);
        assert!(man.contains(&format!(".SS \"gm {}\"", verb.name)), "{}", verb.name);
    }
    let complete = "source gm.bash; COMP_WORDS=(gm prd-resolve --wit); COMP_CWORD=2; _gm gm --wit prd-resolve; echo ${COMPREPLY[@]}";
    assert_eq!(repo.write("gm.bash", &bash).sh(&format!("bash -c '{complete}'")), "--witness-evidence");
}
