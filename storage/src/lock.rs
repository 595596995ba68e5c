//! Locks between processes. The operating system frees one when its holder dies.

use std::{
    fs::{File, TryLockError},
    path::Path,
    sync::mpsc,
    time::Duration,
};

use gm_messages::{Error, Result, cancel::Cancel};

/// Held until dropped.
pub struct Lock(File);

impl Lock {
    /// Waits up to `patience`; `what` names the thing in the `busy` answer.
    pub fn take(path: &Path, what: &str, patience: Duration, cancel: &Cancel) -> Result<Self> {
        let failed = |cause| Error::io(format_args!("lock {}", path.display()), &cause);
        let open = || File::options().create(true).append(true).open(path);
        let file = open().or_else(|_| path.parent().map_or(Ok(()), crate::disk::make_dirs).and_then(|()| open()));
        let file = file.map_err(failed)?;
        match file.try_lock() {
            Ok(()) => return Ok(Self(file)),
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            Err(TryLockError::WouldBlock) if patience.is_zero() => return Err(Error::busy(what)),
            Err(TryLockError::WouldBlock) => {}
        }
        // Waiting in the kernel is prompt and fair, which polling is not, but has no deadline. A lock that comes
        // too late finds nobody listening, and is dropped.
        let (sender, receiver) = mpsc::channel();
        let on_cancel = sender.clone();
        cancel.on_cancel(move || drop(on_cancel.send(None)));
        std::thread::spawn(move || drop(sender.send(Some(file.lock().map(|()| Self(file))))));
        match receiver.recv_timeout(patience) {
            Ok(Some(lock)) => lock.map_err(failed),
            _ => cancel.check().and(Err(Error::busy(what))),
        }
    }
}

impl Drop for Lock {
    /// A child that is between fork and exec shares the descriptor, so closing it is not enough.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}
