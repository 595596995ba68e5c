use std::{
    ffi::OsStr,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    sync::Arc,
};

use serde_json::Value;

use crate::Mcp;

/// A git repository with a home folder of its own, and the `gm` binary to use on it.
#[derive(Clone)]
pub struct Repo {
    pub root: PathBuf,
    pub binary: PathBuf,
    pub env: Vec<(String, String)>,
    scratch: Arc<tempfile::TempDir>,
}

/// The JSON object that a verb answered with.
#[derive(Clone, Debug)]
pub struct Reply(pub Value);

impl std::ops::Deref for Reply {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self["ok"], true, "{}", self.0);
        self
    }

    /// Every refusal must name a next step.
    #[track_caller]
    pub fn refused(self, code: &str) -> Self {
        assert_eq!(self["error_code"], code, "{}", self.0);
        assert!(self["hint"].as_str().is_some_and(|hint| !hint.is_empty()), "{}", self.0);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.0.to_string().contains(words), "no {words:?} in {}", self.0);
        self
    }

    /// The names of the gates that fail or need a person.
    pub fn closed_gates(&self) -> Vec<&str> {
        let gates = self["gates"].as_array().into_iter().flatten();
        gates
            .filter(|gate| gate["status"] == "fail" || gate["status"] == "needs_person")
            .filter_map(|gate| gate["name"].as_str())
            .collect()
    }

    #[track_caller]
    pub fn denied_by(self, gates: &[&str]) -> Self {
        assert_eq!(self.closed_gates(), gates, "{}", self.0);
        self.refused("gate_denied")
    }

    pub fn gate(&self, name: &str) -> &Value {
        self["gates"].as_array().into_iter().flatten().find(|gate| gate["name"] == name).unwrap_or(&Value::Null)
    }

    pub fn ids(&self) -> Vec<&str> {
        self["items"].as_array().into_iter().flatten().filter_map(|item| item["id"].as_str()).collect()
    }

    #[track_caller]
    pub fn text(&self, pointer: &str) -> String {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("no {pointer} in {}", self.0)).to_owned()
    }
}

impl Repo {
    /// A repository with no commit. Its path has a space and letters outside ASCII, as users' paths do.
    pub fn empty(binary: impl Into<PathBuf>) -> Self {
        let scratch = Arc::new(tempfile::tempdir().unwrap());
        let repo = Self { root: scratch.path().join("my репо"), binary: binary.into(), env: Vec::new(), scratch };
        fs::create_dir(&repo.root).unwrap();
        fs::create_dir(repo.beside("home")).unwrap();
        fs::write(
            repo.beside("gitconfig"),
            "[user]\nname = Test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n",
        )
        .unwrap();
        repo.git("init -qb main");
        repo
    }

    /// Writes the files of a fixture, each introduced by a line `--- path`.
    pub fn fill(&self, fixture: &str) -> &Self {
        for file in format!("\n{fixture}").split("\n--- ").skip(1) {
            let (path, text) = file.split_once('\n').unwrap_or((file, ""));
            self.write(path, &format!("{}\n", text.trim_end_matches('\n')));
        }
        self
    }

    /// A path outside the repository that is removed with it.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The same set-up, in another directory.
    pub fn at(&self, root: PathBuf) -> Self {
        Self { root, ..self.clone() }
    }

    pub fn with_env(&self, name: &str, value: impl AsRef<Path>) -> Self {
        let mut repo = self.clone();
        repo.env.push((name.to_owned(), value.as_ref().to_string_lossy().into_owned()));
        repo
    }

    /// Toolchains are found through the real home; everything that gm or a host would write is redirected.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let is_foreign = |name: &str| {
            ["CLAUDE", "CODEX", "GEMINI", "CURSOR", "GM_", "GIT", "GH_", "CARGO_TARGET", "XDG_CONFIG"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_foreign(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env("GM_HOME", self.beside("home/.gm"))
            .env("GM_OFFLINE", "1");
        command
            .env("GIT_CONFIG_GLOBAL", self.beside("gitconfig"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .envs(self.env.clone());
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.command("sh").args(["-ec", script]).output().unwrap();
        assert!(
            output.status.success(),
            "{script}: {}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        self.sh(&format!("git {arguments}"))
    }

    #[track_caller]
    pub fn commit(&self) -> &Self {
        self.sh("git add -A && git commit -q --allow-empty -m Work");
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    pub fn write(&self, path: &str, text: &str) -> &Self {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
        self
    }

    /// Names a configuration repository in the user's own config.
    pub fn name_users_source(&self, source: Value) -> &Self {
        self.at(self.beside("home/.gm")).write("config.source.json", &source.to_string());
        self
    }

    /// Writes the user's own config.
    pub fn configure_user(&self, config: Value) -> &Self {
        self.at(self.beside("home/.gm")).write("gm.config.json", &config.to_string());
        self
    }

    pub fn append(&self, path: &str, text: &str) -> &Self {
        self.write(path, &(self.read(path) + text))
    }

    #[track_caller]
    pub fn swap(&self, path: &str, old: &str, new: &str) -> &Self {
        assert!(self.read(path).contains(old), "{path} lacks {old:?}");
        self.write(path, &self.read(path).replace(old, new))
    }

    pub fn run(&self, arguments: &[&str], stdin: &str) -> Output {
        let mut command = self.command(&self.binary);
        let mut child = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).ok();
        child.wait_with_output().unwrap()
    }

    /// Runs `gm ... --json`, and checks that the exit code agrees with the reply.
    #[track_caller]
    pub fn cli(&self, arguments: &[&str]) -> Reply {
        let output = self.run(&[arguments, &["--json"]].concat(), "");
        let reply: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{arguments:?}: {output:?}"));
        assert_eq!(output.status.code(), Some(i32::from(reply["ok"] != true)), "{reply}");
        Reply(reply)
    }

    #[track_caller]
    pub fn gm(&self, verb: &str, body: Value) -> Reply {
        self.cli(&[verb, &body.to_string()])
    }

    pub fn mcp(&self) -> Mcp {
        self.serve(Stdio::inherit())
    }

    /// For a server that is meant to panic.
    pub fn quiet_mcp(&self) -> Mcp {
        self.serve(Stdio::null())
    }

    fn serve(&self, stderr: Stdio) -> Mcp {
        let mut mcp = Mcp::spawn(self.command(&self.binary).arg("mcp").stderr(stderr));
        mcp.initialize();
        mcp
    }
}
