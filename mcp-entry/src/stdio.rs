//! The host's end of the connection.

use std::{
    fs::File,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{fs::FileTypeExt, net},
    },
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{UnixStream, unix::pipe},
};

use crate::jobs::Jobs;

type Reader = Box<dyn AsyncRead + Send + Unpin>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// How long calls that were piped in just before the end of input get to finish.
const GRACE: Duration = Duration::from_millis(500);

/// Hosts connect by pipes or sockets, which the event loop can poll. Tokio's own stdio, which also serves files and
/// terminals, costs each message a trip through another thread.
pub fn open(jobs: Arc<Jobs>) -> (Input, Writer) {
    let pipe = |end: &dyn AsFd| end.as_fd().try_clone_to_owned().ok();
    let (stdin, stdout) = (std::io::stdin(), std::io::stdout());
    let reader: Reader = match pipe(&stdin).and_then(|fd| pipe::Receiver::from_owned_fd(fd).ok()) {
        Some(pipe) => Box::new(pipe),
        None => pipe(&stdin)
            .and_then(socket)
            .map_or_else(|| Box::new(tokio::io::stdin()) as Reader, |socket| Box::new(socket)),
    };
    let writer: Writer = match pipe(&stdout).and_then(|fd| pipe::Sender::from_owned_fd(fd).ok()) {
        Some(pipe) => Box::new(pipe),
        None => pipe(&stdout)
            .and_then(socket)
            .map_or_else(|| Box::new(tokio::io::stdout()) as Writer, |socket| Box::new(socket)),
    };
    (Input { reader, jobs }, writer)
}

fn socket(fd: OwnedFd) -> Option<UnixStream> {
    let file = File::from(fd);
    file.metadata().ok()?.file_type().is_socket().then_some(())?;
    let socket = net::UnixStream::from(OwnedFd::from(file));
    socket.set_nonblocking(true).and_then(|()| UnixStream::from_std(socket)).ok()
}

/// When the input ends the host is gone, so slow work is cancelled.
pub struct Input {
    reader: Reader,
    jobs: Arc<Jobs>,
}

impl AsyncRead for Input {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<std::io::Result<()>> {
        let room = buffer.remaining();
        let read = std::task::ready!(Pin::new(&mut self.reader).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            let jobs = self.jobs.clone();
            tokio::spawn(async move {
                tokio::time::sleep(GRACE).await;
                jobs.cancel_all();
            });
        }
        Poll::Ready(read)
    }
}
