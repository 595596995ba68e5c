//! Collects a stream, keeping its start and end if it is huge.

use std::{
    collections::VecDeque,
    io::{self, PipeWriter, Read},
    sync::{Arc, mpsc},
    time::Duration,
};

use parking_lot::Mutex;

#[derive(Default)]
struct Kept {
    start: Vec<u8>,
    end: VecDeque<u8>,
    dropped: usize,
}

pub struct Capture {
    kept: Arc<Mutex<Kept>>,
    closed: mpsc::Receiver<()>,
}

impl Capture {
    pub fn start(at_each_end: usize) -> io::Result<(Self, PipeWriter)> {
        let (mut reader, writer) = io::pipe()?;
        let kept = Arc::<Mutex<Kept>>::default();
        let (on_close, closed) = mpsc::channel();
        let shared = Arc::downgrade(&kept);
        std::thread::spawn(move || {
            let mut chunk = vec![0; 64 << 10];
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                shared.upgrade().inspect(|kept| kept.lock().add(&chunk[..length], at_each_end));
            }
            on_close.send(()).ok();
        });
        Ok((Self { kept, closed }, writer))
    }

    /// What was kept, and whether anything was not.
    pub fn finish(self) -> (Vec<u8>, bool) {
        // A detached daemon may hold the pipe open for ever.
        self.closed.recv_timeout(Duration::from_millis(500)).ok();
        let Kept { mut start, end, dropped } = std::mem::take(&mut *self.kept.lock());
        if dropped > 0 {
            start.extend(format!("\n[{dropped} bytes left out]\n").bytes());
        }
        start.extend(end);
        (start, dropped > 0)
    }
}

impl Kept {
    fn add(&mut self, bytes: &[u8], at_each_end: usize) {
        let (first, rest) = bytes.split_at(bytes.len().min(at_each_end - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(at_each_end);
        self.end.drain(..excess);
        self.dropped += excess;
    }
}
