//! Keeping what piles up within a budget. The oldest goes first, and no clock is asked.

use std::{fs, path::Path};

use gm_messages::Result;
use serde::{Deserialize, Serialize};

use crate::store::{Key, Writer};

/// A kind of record that is dropped with age.
#[derive(Clone, Copy)]
pub struct Queue {
    name: &'static str,
    /// Bytes.
    budget: u64,
}

pub const RECEIPTS: Queue = Queue { name: "receipts", budget: 64 << 20 };
pub const ANSWERS: Queue = Queue { name: "answers", budget: 16 << 20 };

/// Records that were written together, and go together. Its name is the count of all bytes queued up to its end.
#[derive(Serialize, Deserialize)]
struct Batch(Vec<String>);

impl Queue {
    fn batch(self, end: Option<u64>) -> Key<Batch> {
        Key::passing(format!("aging/{}/{}", self.name, end.map(|end| format!("{end:016}")).unwrap_or_default()))
    }
}

impl Writer<'_> {
    /// Queues what `write` puts, and drops what that pushes out of the budget.
    pub fn aging(&mut self, queue: Queue, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let known = self.written.len();
        write(self)?;
        let (names, sizes): (Vec<_>, Vec<_>) = self.written.drain(known..).unzip();
        let all = queue.batch(None);
        let number = |name: Option<String>| name.and_then(|name| name.parse::<u64>().ok());
        let end = number(self.last_name(&all)?).unwrap_or(0) + sizes.iter().sum::<u64>().max(1);
        self.put(&queue.batch(Some(end)), &Batch(names))?;
        while let Some(oldest) = number(self.first_name(&all)?).filter(|oldest| oldest + queue.budget < end) {
            let Batch(names) = self.get(&queue.batch(Some(oldest)))?.unwrap_or(Batch(Vec::new()));
            names.into_iter().try_for_each(|name| self.remove(&Key::<()>::new(name)))?;
            self.remove(&queue.batch(Some(oldest)))?;
        }
        Ok(())
    }
}

/// Removes a folder's oldest files until it is within both limits. `newest` stays, whatever the clock said of it.
pub fn trim_folder(newest: &Path, most_files: usize, most_bytes: u64) {
    let entries = newest.parent().and_then(|dir| dir.read_dir().ok()).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    files.sort_by_key(|(metadata, path)| std::cmp::Reverse((path == newest, metadata.modified().ok())));
    let mut bytes = 0;
    for (place, (metadata, path)) in files.iter().enumerate() {
        bytes += metadata.len();
        if place >= most_files || (place > 0 && bytes > most_bytes) {
            fs::remove_file(path).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;

    #[test]
    fn the_newest_within_the_budget_stay() {
        let dir = tempfile::tempdir().unwrap();
        let (store, queue) = (Store::new(dir.path().into()), Queue { name: "test", budget: 1000 });
        let key = |number: &str| Key::<String>::passing(format!("test/{number}"));
        for number in 100..140 {
            let text = format!("{number:<089}");
            store.write(|writer| writer.aging(queue, |writer| writer.put(&key(&number.to_string()), &text))).unwrap();
        }
        let kept = store.read().unwrap().all(&key("")).unwrap();
        assert_eq!(kept.iter().map(|text| text.parse().unwrap()).collect::<Vec<u32>>(), Vec::from_iter(129..140));
        assert_eq!(store.read().unwrap().all(&queue.batch(None)).unwrap().len(), 11);
    }

    #[test]
    fn a_folder_loses_its_oldest_files() {
        let dir = tempfile::tempdir().unwrap();
        for age in 0..6 {
            fs::write(dir.path().join(age.to_string()), "ten bytes.").unwrap();
            let modified = std::time::SystemTime::now() - std::time::Duration::from_secs(age * 60);
            fs::File::open(dir.path().join(age.to_string())).unwrap().set_modified(modified).unwrap();
        }
        let left = || (0..6).filter(|age| dir.path().join(age.to_string()).exists()).collect::<Vec<_>>();
        trim_folder(&dir.path().join("5"), 4, 1000);
        assert_eq!(left(), [0, 1, 2, 5]);
        trim_folder(&dir.path().join("0"), 4, 25);
        assert_eq!(left(), [0, 1]);
    }
}
