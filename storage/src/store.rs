//! The redb store that every gm process on a worktree shares.

use std::{
    cell::RefCell,
    fs,
    marker::PhantomData,
    os::unix::fs::MetadataExt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use gm_messages::{Code, Error, Result, cancel::Cancel, journal::Event};
use parking_lot::Mutex;
use redb::{ConcurrencyMode, Database, ReadableDatabase, ReadableTable, TableDefinition};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    copy::{self, Changes},
    lock::Lock,
    records,
};

/// One tree for all records, so that a commit touches few pages. Values are JSON.
const TABLE: TableDefinition<&str, &[u8]> = TableDefinition::new("records");
const FILE: &str = "store.redb";
const COPY: &str = "store-copy.jsonl";
/// Starts the name of a record that the copy leaves out, and sorts it after the others.
const PASSING: char = '~';
const FORMAT: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(20);

/// The name of one record of type `T`, or the start of the names of several.
pub struct Key<T>(String, PhantomData<T>);

impl<T> Key<T> {
    pub(crate) fn new(name: impl Into<String>) -> Self {
        Self(name.into(), PhantomData)
    }

    /// For a record that is dropped with age, and whose loss costs only time.
    pub(crate) fn passing(name: impl std::fmt::Display) -> Self {
        Self::new(format!("{PASSING}{name}"))
    }
}

/// Opened on first use, again after a failure, since redb refuses a handle that has seen one, and again when the file
/// is replaced.
pub struct Store {
    dir: PathBuf,
    /// With the file's inode.
    database: Mutex<Option<(Arc<Database>, u64)>>,
}

type Bytes = &'static [u8];

enum Table<'a> {
    Snapshot(redb::ReadOnlyTable<&'static str, Bytes>),
    Writable(redb::Table<'a, &'static str, Bytes>),
}

pub struct Reader<'a> {
    table: Table<'a>,
    store: &'a Store,
}

pub struct Writer<'a> {
    reader: Reader<'a>,
    changes: &'a RefCell<Changes>,
    /// The passing records that it has put, with their sizes.
    pub(crate) written: Vec<(String, u64)>,
}

/// The right to write. Whoever holds it sees no other write until it lets go, in any process.
///
/// What a write depends on must be read through its turn. The commit of a process that was killed while flushing
/// is hidden from snapshots, and comes to light only when the next write begins.
pub struct Turn<'a> {
    store: &'a Store,
    transaction: Option<redb::WriteTransaction>,
    changes: RefCell<Changes>,
    _lock: Option<Lock>,
}

impl Store {
    pub(crate) fn new(dir: PathBuf) -> Self {
        Self { dir, database: Mutex::default() }
    }

    pub fn read(&self) -> Result<Reader<'_>> {
        let transaction = self.database()?.begin_read().map_err(|cause| self.failed(cause))?;
        Ok(Reader {
            table: Table::Snapshot(transaction.open_table(TABLE).map_err(|cause| self.failed(cause))?),
            store: self,
        })
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Key<T>) -> Result<Option<T>> {
        self.read()?.get(key)
    }

    pub fn turn(&self) -> Result<Turn<'_>> {
        let lock = self.lock()?;
        self.begin(&*self.database()?, Some(lock))
    }

    fn lock(&self) -> Result<Lock> {
        Lock::take(&self.dir.join("locks/write"), "gm's store", PATIENCE, &Cancel::default())
    }

    fn begin(&self, database: &Database, lock: Option<Lock>) -> Result<Turn<'_>> {
        let transaction = database.begin_write().map_err(|cause| self.failed(cause))?;
        Ok(Turn { store: self, transaction: Some(transaction), changes: RefCell::default(), _lock: lock })
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join(FILE)
    }

    /// Reads every record.
    pub fn check(&self) -> Result<()> {
        let read_all = || self.read()?.all(&Key::<serde::de::IgnoredAny>::new("")).map(drop);
        catch_unwind(AssertUnwindSafe(read_all)).unwrap_or_else(|_| Err(damaged(&self.path(), "reading it panics")))
    }

    /// Makes a damaged store again from its copy, having given it to `set_aside`; or a sound one's copy from it.
    pub fn mend<T>(&self, set_aside: impl FnOnce(&Path) -> Result<T>) -> Result<Option<T>> {
        let _lock = self.lock()?;
        let place = match self.check() {
            Err(error) if error.code == Code::StoreDamaged => Some(set_aside(&self.path())?),
            other => other.map(|()| None)?,
        };
        self.begin(&*self.database()?, None)?.writer()?.lasting()?.replace(&self.dir.join(COPY))?;
        Ok(place)
    }

    /// One durable transaction.
    pub fn write<T>(&self, change: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let mut turn = self.turn()?;
        let value = change(&mut turn.writer()?)?;
        turn.commit().map(|()| value)
    }

    fn database(&self) -> Result<Arc<Database>> {
        let path = self.path();
        let inode = || path.metadata().ok().map(|metadata| metadata.ino());
        if let Some((database, _)) = self.database.lock().as_ref().filter(|(_, known)| Some(*known) == inode()) {
            return Ok(database.clone());
        }
        let opened = inode().map_or_else(|| self.create().map(|()| inode().unwrap_or(0)), Ok)?;
        let open = || -> Result<_, redb::Error> {
            let database = builder().open(&path)?;
            let table = database.begin_read()?.open_table(TABLE)?;
            let format =
                table.get(records::FORMAT)?.and_then(|value| serde_json::from_slice::<u32>(value.value()).ok());
            Ok((format, database))
        };
        let mut slot = self.database.lock();
        if let Some((database, _)) = slot.as_ref().filter(|(_, known)| *known == opened) {
            return Ok(database.clone());
        }
        // redb asserts where it finds a file shorter than its header says.
        match catch_unwind(open)
            .map_err(|_| damaged(&path, "it is cut short"))?
            .map_err(|cause| explain(&path, cause))?
        {
            (Some(FORMAT), database) => Ok(slot.insert((Arc::new(database), opened)).0.clone()),
            (None, _) => Err(damaged(&path, "it names no format")),
            (Some(other), _) => {
                let message = format!("{} has format {other}, and this gm reads format {FORMAT}", path.display());
                Err(Error::new(Code::InvalidFile, message, "A newer gm wrote it. Upgrade gm."))
            }
        }
    }

    /// Made whole under another name, so that no process finds half a store after a crash or a race.
    fn create(&self) -> Result<()> {
        let path = self.path();
        let failed = |cause: std::io::Error| explain(&path, cause.into());
        fs::create_dir_all(&self.dir).map_err(failed)?;
        let draft = tempfile::Builder::new().prefix(".tmp-").make_in(&self.dir, |path| fs::File::create_new(path));
        let (draft, mut copied) = (draft.map_err(failed)?, copy::read(&self.dir.join(COPY)).map_err(failed)?);
        let database = builder().create(draft.path()).map_err(|cause| explain(&path, cause.into()))?;
        let mut turn = self.begin(&database, None)?;
        let mut writer = turn.writer()?;
        if !copied.is_empty() {
            // Far past any position that a row or a running server remembers.
            writer.log_at(crate::now() / 1000, "gm", Event::Restored)?;
        }
        copied.entry(records::FORMAT.to_owned()).or_insert(FORMAT.into());
        copied.iter().try_for_each(|(name, value)| writer.put(&Key::new(name), value))?;
        drop(writer);
        turn.changes.take();
        turn.commit()?;
        drop(database);
        match draft.persist_noclobber(&path) {
            Err(refused) if !path.exists() => Err(failed(refused.error)),
            _ => fs::File::open(&self.dir).and_then(|dir| dir.sync_all()).map_err(failed),
        }
    }

    fn failed(&self, cause: impl Into<redb::Error>) -> Error {
        self.database.lock().take();
        explain(&self.dir.join(FILE), cause.into())
    }
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(4 << 20);
    builder
}

fn explain(path: &Path, cause: redb::Error) -> Error {
    use std::io::ErrorKind::{InvalidData, UnexpectedEof};
    match cause {
        redb::Error::Io(cause) if !matches!(cause.kind(), InvalidData | UnexpectedEof) => {
            Error::io(format_args!("use {}", path.display()), &cause)
        }
        redb::Error::PreviousIo | redb::Error::DatabaseAlreadyOpen => Error::busy(path.display()),
        redb::Error::UpgradeRequired(_) | redb::Error::LockProtocolMismatch => {
            let hint = "End the gm processes of other versions, and use the newest. Nothing is lost.";
            Error::new(Code::Conflict, format!("{} belongs to another version of gm: {cause}", path.display()), hint)
        }
        cause => damaged(path, cause),
    }
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let hint = "`gm doctor --fix` moves it aside and makes it again from its copy, which has the walks and rows.";
    Error::new(Code::StoreDamaged, format!("{} is damaged: {cause}", path.display()), hint)
}

impl Turn<'_> {
    pub fn writer(&self) -> Result<Writer<'_>> {
        let transaction = self.transaction.as_ref().ok_or_else(|| Error::internal("a write came after its commit"))?;
        let table = transaction.open_table(TABLE).map_err(|cause| self.store.failed(cause))?;
        let reader = Reader { table: Table::Writable(table), store: self.store };
        Ok(Writer { reader, changes: &self.changes, written: Vec::new() })
    }

    /// Makes the writes durable. The turn lasts until it is dropped.
    pub fn commit(&mut self) -> Result<()> {
        self.changes.take().keep(&self.store.dir.join(COPY), || self.writer()?.lasting())?;
        self.transaction
            .take()
            .map_or(Ok(()), |transaction| transaction.commit().map_err(|cause| self.store.failed(cause)))
    }
}

impl Reader<'_> {
    fn range<T>(&self, prefix: &Key<T>, first: &Key<T>) -> Result<redb::Range<'_, &'static str, Bytes>> {
        self.between(&first.0..&format!("{}{}", prefix.0, char::MAX))
    }

    fn between(&self, names: std::ops::Range<&str>) -> Result<redb::Range<'_, &'static str, Bytes>> {
        match &self.table {
            Table::Snapshot(table) => ReadableTable::range(table, names),
            Table::Writable(table) => table.range(names),
        }
        .map_err(|cause| self.store.failed(cause))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Key<T>) -> Result<Option<T>> {
        let found = match &self.table {
            Table::Snapshot(table) => ReadableTable::get(table, key.0.as_str()),
            Table::Writable(table) => table.get(key.0.as_str()),
        };
        found.map_err(|cause| self.store.failed(cause))?.map(|value| self.decode(value.value())).transpose()
    }

    /// The records whose names start with `prefix`, in order.
    pub fn all<T: DeserializeOwned>(&self, prefix: &Key<T>) -> Result<Vec<T>> {
        self.all_from(prefix, prefix)
    }

    /// As [`Self::all`], leaving out those before `first`.
    pub fn all_from<T: DeserializeOwned>(&self, prefix: &Key<T>, first: &Key<T>) -> Result<Vec<T>> {
        self.range(prefix, first)?
            .map(|pair| self.decode(pair.map_err(|cause| self.store.failed(cause))?.1.value()))
            .collect()
    }

    fn names<T>(&self, prefix: &Key<T>) -> Result<impl DoubleEndedIterator<Item = Result<String>>> {
        let pairs = self.range(prefix, prefix)?.map(|pair| pair.map_err(|cause| self.store.failed(cause)));
        Ok(pairs.map(|pair| Ok(pair?.0.value()[prefix.0.len()..].to_owned())))
    }

    pub(crate) fn first_name<T>(&self, prefix: &Key<T>) -> Result<Option<String>> {
        self.names(prefix)?.next().transpose()
    }

    pub(crate) fn last_name<T>(&self, prefix: &Key<T>) -> Result<Option<String>> {
        self.names(prefix)?.next_back().transpose()
    }

    fn lasting(&self) -> Result<Changes> {
        let mut all = Changes::default();
        for pair in self.between(""..&PASSING.to_string())? {
            let (name, value) = pair.map_err(|cause| self.store.failed(cause))?;
            all.add(name.value(), Some(value.value()));
        }
        Ok(all)
    }

    fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        serde_json::from_slice(bytes).map_err(|cause| damaged(&self.store.dir.join(FILE), cause))
    }
}

impl<'a> std::ops::Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl Writer<'_> {
    pub fn put<T: Serialize>(&mut self, key: &Key<T>, value: &T) -> Result<()> {
        self.set(key, Some(&serde_json::to_vec(value).map_err(Error::internal)?))
    }

    pub fn remove<T>(&mut self, key: &Key<T>) -> Result<()> {
        self.set(key, None)
    }

    pub(crate) fn remove_all<T>(&mut self, prefix: &Key<T>) -> Result<()> {
        self.remove_before(prefix, &Key::new(format!("{}{}", prefix.0, char::MAX)))
    }

    pub(crate) fn remove_before<T>(&mut self, prefix: &Key<T>, end: &Key<T>) -> Result<()> {
        let pairs = self.between(&prefix.0..&end.0)?.map(|pair| pair.map_err(|cause| self.store.failed(cause)));
        let keys = pairs.map(|pair| Ok(Key::<T>::new(pair?.0.value()))).collect::<Result<Vec<_>>>()?;
        keys.iter().try_for_each(|key| self.remove(key))
    }

    fn set<T>(&mut self, key: &Key<T>, bytes: Option<&[u8]>) -> Result<()> {
        match key.0.starts_with(PASSING) {
            true => self.written.extend(bytes.map(|bytes| (key.0.clone(), bytes.len() as u64))),
            false => self.changes.borrow_mut().add(&key.0, bytes),
        }
        let Reader { table: Table::Writable(table), store } = &mut self.reader else {
            return Err(Error::internal("a write to a snapshot"));
        };
        let old = match bytes {
            Some(bytes) => table.insert(key.0.as_str(), bytes),
            None => table.remove(key.0.as_str()),
        };
        old.map(drop).map_err(|cause| store.failed(cause))
    }
}
