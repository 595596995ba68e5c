use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use serde_json::{Value, json};

use crate::Reply;

/// A client on the wire: one JSON-RPC message to a line.
pub struct Mcp {
    pub child: Child,
    output: BufReader<ChildStdout>,
    next_id: u64,
    /// Passes over lines that are not JSON, which some peers print.
    pub lenient: bool,
}

impl Mcp {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child, next_id: 0, lenient: false }
    }

    pub fn initialize(&mut self) -> Value {
        self.initialize_with(json!({}))
    }

    pub fn initialize_with(&mut self, capabilities: Value) -> Value {
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": {"name": "test", "version": "1"}});
        let result = self.request("initialize", hello);
        self.send(json!({"method": "notifications/initialized"}));
        result
    }

    /// False if the server has gone.
    pub fn send(&mut self, mut message: Value) -> bool {
        message["jsonrpc"] = json!("2.0");
        self.child.stdin.as_mut().is_some_and(|input| input.write_all(format!("{message}\n").as_bytes()).is_ok())
    }

    /// Sends a request without waiting, and returns its id.
    pub fn start(&mut self, method: &str, params: Value) -> u64 {
        self.next_id += 1;
        self.send(json!({"id": self.next_id, "method": method, "params": params}));
        self.next_id
    }

    /// `None` once the server has gone.
    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.output.read_line(&mut line).ok().filter(|_| line.ends_with('\n'))?;
        let message = serde_json::from_str(&line).ok();
        assert!(message.is_some() || self.lenient, "not JSON on stdout: {line}");
        message.or_else(|| self.receive())
    }

    /// The result, or the error object.
    pub fn answer(&mut self, id: u64) -> Option<Value> {
        let mut message =
            std::iter::from_fn(|| self.receive()).find(|message| message["id"] == id && message["method"].is_null())?;
        Some(if message["error"].is_null() { message["result"].take() } else { message["error"].take() })
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        self.answer(id).expect("the server has gone")
    }

    /// The text of the result, and whether it is an error.
    #[track_caller]
    pub fn tool(&mut self, name: &str, arguments: Value) -> (String, bool) {
        let result = self.request("tools/call", json!({"name": name, "arguments": arguments}));
        (
            result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}")).to_owned(),
            result["isError"] == true,
        )
    }

    pub fn script(&mut self, code: &str) -> (String, bool) {
        self.tool("gm_codemode", json!({ "code": code }))
    }

    #[track_caller]
    pub fn gm(&mut self, verb: &str, body: Value) -> Reply {
        let (text, _) = self.script(&format!(
            "return await gm.gm({}).catch((error) => error.reply)",
            json!({"verb": verb, "body": body})
        ));
        Reply(serde_json::from_str(&text).unwrap_or_else(|_| panic!("{text}")))
    }
}

/// A connection that many threads call through at once.
pub struct SharedMcp {
    pub pid: u32,
    sending: Mutex<(ChildStdin, u64)>,
    waiting: Arc<Mutex<HashMap<u64, mpsc::Sender<Value>>>>,
}

impl SharedMcp {
    /// The server ends when this is dropped.
    pub fn new(mut server: Mcp) -> Self {
        let sending = Mutex::new((server.child.stdin.take().unwrap(), server.next_id));
        let shared = Self { pid: server.child.id(), sending, waiting: Arc::default() };
        let waiting = shared.waiting.clone();
        std::thread::spawn(move || {
            while let Some(message) = server.receive() {
                let caller = message["id"].as_u64().and_then(|id| waiting.lock().unwrap().remove(&id));
                caller.map(|caller| caller.send(message));
            }
            waiting.lock().unwrap().clear();
        });
        shared
    }

    /// The text of the result of `gm_codemode`, having resumed it for as long as it was pending.
    pub fn call(&self, arguments: Value) -> String {
        let (sender, answer) = mpsc::channel();
        let mut sending = self.sending.lock().unwrap();
        sending.1 += 1;
        self.waiting.lock().unwrap().insert(sending.1, sender);
        let params = json!({"name": "gm_codemode", "arguments": arguments});
        let request = json!({"jsonrpc": "2.0", "id": sending.1, "method": "tools/call", "params": params});
        sending.0.write_all(format!("{request}\n").as_bytes()).unwrap();
        drop(sending);
        let answer = answer.recv_timeout(Duration::from_secs(60)).expect("a call was lost");
        let text = answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"));
        match serde_json::from_str::<Value>(text)
            .ok()
            .filter(|reply| reply["status"] == "pending" && reply["doing"].is_string())
        {
            Some(pending) => self.call(json!({"resume": pending["id"]})),
            None => text.to_owned(),
        }
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
