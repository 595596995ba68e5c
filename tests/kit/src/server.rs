use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

/// A stand-in for a web service, on loopback. It lasts as long as the test process.
pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

pub struct Response {
    pub status: u16,
    pub headers: String,
    pub body: String,
}

impl Response {
    pub fn status(status: u16) -> Self {
        Self { status, headers: String::new(), body: String::new() }
    }

    pub fn json(value: &serde_json::Value) -> Self {
        Self { body: value.to_string(), ..Self::status(200) }.header("content-type", "application/json")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

impl Server {
    /// `answer` is given each request whole, as text.
    pub fn start(answer: impl Fn(&str) -> Response + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, answer) = (server.requests.clone(), Arc::new(Mutex::new(answer)));
        let serve = move |mut stream: std::net::TcpStream| {
            let (mut reader, mut request) = (BufReader::new(&stream), String::new());
            while reader.read_line(&mut request).is_ok_and(|length| length > 2) {}
            let length =
                request.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            if reader.take(length.unwrap_or(0)).read_to_string(&mut request).is_ok() && !request.is_empty() {
                let Response { status, headers, body } = answer.lock().unwrap()(&request);
                requests.lock().unwrap().push(request);
                write!(
                    stream,
                    "HTTP/1.1 {status} -\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n{body}",
                    body.len()
                )
                .ok();
            }
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serve = serve.clone();
                std::thread::spawn(move || serve(stream));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}
