//! The redb store that every gm process on a worktree shares.

use std::{
    fs,
    marker::PhantomData,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use gm_messages::{Code, Error, Result, cancel::Cancel};
use parking_lot::Mutex;
use redb::{ConcurrencyMode, Database, ReadableDatabase, ReadableTable, TableDefinition};
use serde::{Serialize, de::DeserializeOwned};

use crate::{lock::Lock, records};

/// One tree for all records, so that a commit touches few pages. Values are JSON.
const TABLE: TableDefinition<&str, &[u8]> = TableDefinition::new("records");
const FILE: &str = "store.redb";
const FORMAT: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(20);

/// The name of one record of type `T`, or the start of the names of several.
pub struct Key<T>(String, PhantomData<T>);

impl<T> Key<T> {
    pub(crate) fn new(name: impl Into<String>) -> Self {
        Self(name.into(), PhantomData)
    }
}

/// Opened on first use, and again after a failure, since redb refuses a handle that has seen one.
pub struct Store {
    dir: PathBuf,
    database: Mutex<Option<Arc<Database>>>,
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

pub struct Writer<'a>(Reader<'a>);

/// The right to write. Whoever holds it sees no other write until it lets go, in any process.
///
/// What a write depends on must be read through its turn. The commit of a process that was killed while flushing
/// is hidden from snapshots, and comes to light only when the next write begins.
pub struct Turn<'a> {
    store: &'a Store,
    transaction: Option<redb::WriteTransaction>,
    _lock: Lock,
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
        let lock = Lock::take(&self.dir.join("locks/write"), "gm's store", PATIENCE, &Cancel::default())?;
        let transaction = self.database()?.begin_write().map_err(|cause| self.failed(cause))?;
        Ok(Turn { store: self, transaction: Some(transaction), _lock: lock })
    }

    /// One durable transaction.
    pub fn write<T>(&self, change: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let mut turn = self.turn()?;
        let value = change(&mut turn.writer()?)?;
        turn.commit().map(|()| value)
    }

    fn database(&self) -> Result<Arc<Database>> {
        let mut slot = self.database.lock();
        if let Some(database) = &*slot {
            return Ok(database.clone());
        }
        let path = self.dir.join(FILE);
        let database = self.open(&path).map_err(|cause| explain(&path, cause))?;
        let format = || -> Result<_, redb::Error> {
            let table = database.begin_read()?.open_table(TABLE)?;
            Ok(table.get(records::FORMAT)?.and_then(|value| serde_json::from_slice::<u32>(value.value()).ok()))
        };
        match format().map_err(|cause| explain(&path, cause))? {
            Some(FORMAT) => Ok(slot.insert(Arc::new(database)).clone()),
            other => {
                let message = format!("{} has format {other:?}, and this gm reads format {FORMAT}", path.display());
                Err(Error::new(Code::StoreDamaged, message, "A newer gm wrote it. Upgrade gm."))
            }
        }
    }

    fn open(&self, path: &Path) -> Result<Database, redb::Error> {
        let mut builder = Database::builder();
        builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(4 << 20);
        if !path.exists() {
            // Made whole under another name, so that no process finds half a store after a crash or a race.
            fs::create_dir_all(&self.dir)?;
            let draft =
                tempfile::Builder::new().prefix(".tmp-").make_in(&self.dir, |path| fs::File::create_new(path))?;
            let database = builder.create(draft.path())?;
            let transaction = database.begin_write()?;
            transaction.open_table(TABLE)?.insert(records::FORMAT, FORMAT.to_string().as_bytes())?;
            transaction.commit()?;
            drop(database);
            match draft.persist_noclobber(path) {
                Err(refused) if !path.exists() => return Err(refused.error.into()),
                _ => fs::File::open(&self.dir)?.sync_all()?,
            }
        }
        Ok(builder.open(path)?)
    }

    fn failed(&self, cause: impl Into<redb::Error>) -> Error {
        self.database.lock().take();
        explain(&self.dir.join(FILE), cause.into())
    }
}

fn explain(path: &Path, cause: redb::Error) -> Error {
    use std::io::ErrorKind::{InvalidData, UnexpectedEof};
    match cause {
        redb::Error::Io(cause) if !matches!(cause.kind(), InvalidData | UnexpectedEof) => {
            Error::io(format_args!("use {}", path.display()), &cause)
        }
        redb::Error::PreviousIo | redb::Error::DatabaseAlreadyOpen => Error::busy(path.display()),
        cause => damaged(path, cause),
    }
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let hint = "Ask the user to move that file aside. Rows in .gm/ are kept; the open walk and its receipts are lost.";
    Error::new(Code::StoreDamaged, format!("{} is damaged: {cause}", path.display()), hint)
}

impl Turn<'_> {
    pub fn writer(&self) -> Result<Writer<'_>> {
        let transaction = self.transaction.as_ref().ok_or_else(|| Error::internal("a write came after its commit"))?;
        let table = transaction.open_table(TABLE).map_err(|cause| self.store.failed(cause))?;
        Ok(Writer(Reader { table: Table::Writable(table), store: self.store }))
    }

    /// Makes the writes durable. The turn lasts until it is dropped.
    pub fn commit(&mut self) -> Result<()> {
        self.transaction
            .take()
            .map_or(Ok(()), |transaction| transaction.commit().map_err(|cause| self.store.failed(cause)))
    }
}

impl Reader<'_> {
    fn range<T>(&self, prefix: &Key<T>, first: &Key<T>) -> Result<redb::Range<'_, &'static str, Bytes>> {
        let end = format!("{}{}", prefix.0, char::MAX);
        let names = first.0.as_str()..end.as_str();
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

    pub(crate) fn last_name<T>(&self, prefix: &Key<T>) -> Result<Option<String>> {
        let last = self.range(prefix, prefix)?.next_back().transpose();
        Ok(last.map_err(|cause| self.store.failed(cause))?.map(|(name, _)| name.value()[prefix.0.len()..].to_owned()))
    }

    fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        serde_json::from_slice(bytes).map_err(|cause| damaged(&self.store.dir.join(FILE), cause))
    }
}

impl<'a> std::ops::Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.0
    }
}

impl Writer<'_> {
    pub fn put<T: Serialize>(&mut self, key: &Key<T>, value: &T) -> Result<()> {
        self.set(key, Some(&serde_json::to_vec(value).map_err(Error::internal)?))
    }

    pub fn remove<T>(&mut self, key: &Key<T>) -> Result<()> {
        self.set(key, None)
    }

    fn set<T>(&mut self, key: &Key<T>, bytes: Option<&[u8]>) -> Result<()> {
        let Reader { table: Table::Writable(table), store } = &mut self.0 else {
            return Err(Error::internal("a write to a snapshot"));
        };
        let old = match bytes {
            Some(bytes) => table.insert(key.0.as_str(), bytes),
            None => table.remove(key.0.as_str()),
        };
        old.map(drop).map_err(|cause| store.failed(cause))
    }
}
