//! Precision and recall of `callers`, with a language server's incoming calls as the truth.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

use gm_testkit::Repo;
use serde_json::{Value, json};

const SAMPLE: usize = 100;

struct LanguageServer {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl LanguageServer {
    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let text = message.to_string();
        write!(self.child.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{text}", text.len()).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": "ours", "method": method, "params": params}));
        loop {
            let headers = self.output.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let length = headers
                .filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())
                .last()
                .expect("the server has gone");
            let mut message: Value = serde_json::from_reader(self.output.by_ref().take(length)).unwrap();
            match (message["id"].take(), message["method"].is_null()) {
                (_, true) => return message["result"].take(),
                (Value::Null, _) => {}
                (id, _) => self.send(json!({"id": id, "result": null})),
            }
        }
    }

    /// Each call of a definition, as its path and line.
    fn calls(&mut self, repo: &Repo, path: &str, line: usize, name: &str) -> Option<BTreeSet<(String, u64)>> {
        let (root, text) = (format!("file://{}/", repo.root.display()), repo.read(path));
        let column = text.lines().nth(line - 1)?.find(&format!(" {name}("))? + 1;
        let (uri, language) = (format!("{root}{path}"), if path.ends_with(".py") { "python" } else { "go" });
        self.send(json!({"method": "textDocument/didOpen", "params": {"textDocument": {"uri": uri, "languageId": language, "version": 1, "text": text}}}));
        let place = json!({"textDocument": {"uri": uri}, "position": {"line": line - 1, "character": column}});
        let item = self.request("textDocument/prepareCallHierarchy", place).get(0)?.clone();
        let incoming = self.request("callHierarchy/incomingCalls", json!({ "item": item }));
        let mut calls = BTreeSet::new();
        for caller in incoming.as_array().into_iter().flatten() {
            let Some(path) = caller["from"]["uri"].as_str()?.strip_prefix(&root) else { continue };
            let text = repo.read(path);
            for range in caller["fromRanges"].as_array()? {
                // Servers also count a property that is read, or a function that is passed on. Those are no calls.
                let line = range["end"]["line"].as_u64()?;
                let is_called =
                    text.lines().nth(line as usize)?.chars().nth(range["end"]["character"].as_u64()? as usize)
                        == Some('(');
                calls.extend(
                    (is_called || text.lines().nth(line as usize)?.trim_start().starts_with('@'))
                        .then(|| (path.to_owned(), line + 1)),
                );
            }
        }
        Some(calls)
    }
}

/// Samples functions and methods of `folder`, in the repository at `root`.
pub fn run(gm: &Path, root: &Path, folder: &str, server: &[String], seed: u64) {
    let repo = Repo::empty(gm).at(root.to_owned());
    let mut command = Command::new(&server[0]);
    command
        .args(&server[1..])
        .current_dir(root)
        .env("HOME", repo.beside("home"))
        .env("GOTELEMETRY", "off")
        .env("GOPROXY", "off");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut server = LanguageServer { output: BufReader::new(child.stdout.take().unwrap()), child };
    let uri = format!("file://{}", root.display());
    server.request(
        "initialize",
        json!({"rootUri": uri, "capabilities": {}, "workspaceFolders": [{"uri": uri, "name": "project"}]}),
    );
    server.send(json!({"method": "initialized", "params": {}}));
    server.send(json!({"method": "workspace/didChangeConfiguration", "params": {"settings": {}}}));
    std::thread::sleep(std::time::Duration::from_secs(5));

    let outline = repo.gm("codeinsight", json!({"action": "outline", "path": folder, "limit": 1_000_000})).ok();
    let is_wanted = |it: &&Value| {
        let [kind, path, symbol] = ["kind", "path", "symbol"].map(|field| it[field].as_str().unwrap());
        ["function", "method"].contains(&kind)
            && (path.ends_with(".py") || path.ends_with(".go"))
            && !path.contains("_test.")
            && !symbol.ends_with("__")
    };
    let mut symbols: Vec<_> = outline["symbols"].as_array().unwrap().iter().filter(is_wanted).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut symbols);
    // For sure edges and for all: how many were right, and how many there were.
    let (mut tallies, mut truths, mut sampled) = ([(0, 0); 2], 0, 0);
    for symbol in symbols {
        let [path, name] = ["path", "symbol"].map(|field| symbol[field].as_str().unwrap());
        let Some(truth) =
            server.calls(&repo, path, symbol["line"].as_u64().unwrap() as usize, name.rsplit('.').next().unwrap())
        else {
            continue;
        };
        let reply = repo.gm("callers", json!({"symbol": name, "path": path, "limit": 100_000})).ok();
        for (tally, with_ambiguous) in tallies.iter_mut().zip([false, true]) {
            let edges =
                reply["edges"].as_array().unwrap().iter().filter(|edge| with_ambiguous || edge["ambiguous"].is_null());
            let ours: BTreeSet<_> =
                edges.map(|edge| (edge["path"].as_str().unwrap().to_owned(), edge["line"].as_u64().unwrap())).collect();
            *tally = (tally.0 + ours.intersection(&truth).count(), tally.1 + ours.len());
            if !with_ambiguous && ours != truth {
                let [extra, lacking] = [(&ours, &truth), (&truth, &ours)]
                    .map(|(one, other)| (one.difference(other).count(), one.difference(other).next()));
                eprintln!("{name}: only gm {extra:?}; only the server {lacking:?}");
            }
        }
        (truths, sampled) = (truths + truth.len(), sampled + 1);
        if sampled == SAMPLE {
            break;
        }
    }
    for ((right, given), which) in tallies.into_iter().zip(["Sure edges", "With ambiguous ones"]) {
        println!(
            "{which}: precision {:.2}, recall {:.2} ({sampled} symbols, {truths} calls)",
            right as f64 / given as f64,
            right as f64 / truths as f64
        );
    }
    server.child.kill().and_then(|()| server.child.wait()).unwrap();
}
