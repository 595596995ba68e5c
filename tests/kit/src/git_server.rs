use std::{
    io,
    net::{TcpListener, TcpStream},
    os::fd::OwnedFd,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use crate::Repo;

/// `git daemon` on one repository, on loopback. It lasts as long as the process.
pub struct GitServer {
    pub source: Repo,
    pub url: String,
    connections: Arc<AtomicUsize>,
    hangs: Arc<AtomicBool>,
}

impl GitServer {
    pub fn start(source: Repo) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("git://{}/.git", listener.local_addr().unwrap());
        let server = Self { source: source.clone(), url, connections: Arc::default(), hangs: Arc::default() };
        let (connections, hangs) = (server.connections.clone(), server.hangs.clone());
        let serve = move |mut stream: TcpStream| {
            connections.fetch_add(1, SeqCst);
            if hangs.load(SeqCst) {
                return io::copy(&mut stream, &mut io::sink()).map(drop);
            }
            let mut daemon = source.command("git");
            daemon.args(["daemon", "--inetd", "--export-all", "--log-destination=none", "--base-path=."]);
            daemon.stdin(OwnedFd::from(stream.try_clone()?)).stdout(OwnedFd::from(stream)).status().map(drop)
        };
        std::thread::spawn(move || {
            for (stream, serve) in listener.incoming().flatten().zip(std::iter::repeat(serve)) {
                std::thread::spawn(move || serve(stream));
            }
        });
        server
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }

    /// While it hangs, it accepts connections and never answers.
    pub fn hang(&self, hangs: bool) {
        self.hangs.store(hangs, SeqCst);
    }
}
