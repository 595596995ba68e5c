//! One list of the plan: its files merged with the journal, indexed so that a question costs only its answer.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use gm_actor::Lifetime;
use gm_folder::{Folder, Reading, Shape};
use gm_messages::{
    Code, Error, Millis, Result,
    row::{Claim, List, Row, RowKind, RowState, Tracked},
    text,
};
use gm_storage::{Project, row_file};

type Id = Arc<str>;

/// The order of a listing: open before closed, the walk's before the backlog, older before newer.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    closed: bool,
    pub backlog: bool,
    age: (Millis, u64),
    pub id: Id,
}

pub struct Shelf {
    pub list: List,
    folder: Folder<Box<Row>>,
    /// The names of the files that hold each id; more than one after a careless copy.
    holders: HashMap<String, Vec<String>>,
    unreadable: BTreeSet<String>,
    tracked: HashMap<String, Tracked>,
    /// For tracked rows whose file differs from the journal: the two, merged.
    merged: HashMap<String, Row>,
    ranks: HashMap<Id, (Rank, RowState)>,
    pub ranked: BTreeSet<Rank>,
    /// Open, with every dependency closed.
    pub unblocked: BTreeSet<Rank>,
    dependents: HashMap<String, HashSet<Id>>,
    claimed: HashSet<Id>,
    /// By `[backlog][state]`.
    counts: [[usize; 3]; 2],
}

fn shape(list: List) -> Shape<Box<Row>> {
    Shape {
        dir: list.dir(),
        cache: list.noun(),
        is_its_file: row_file::is_row_file,
        largest: row_file::LARGEST,
        parse: match list {
            List::Rows => |path, source| row_file::parse(List::Rows, path, source).map(Box::new),
            List::Unknowns => |path, source| row_file::parse(List::Unknowns, path, source).map(Box::new),
        },
    }
}

impl Shelf {
    pub fn new(list: List, lifetime: Lifetime) -> Self {
        Self {
            list,
            folder: Folder::new(shape(list), lifetime),
            holders: HashMap::new(),
            unreadable: BTreeSet::new(),
            tracked: HashMap::new(),
            merged: HashMap::new(),
            ranks: HashMap::new(),
            ranked: BTreeSet::new(),
            unblocked: BTreeSet::new(),
            dependents: HashMap::new(),
            claimed: HashSet::new(),
            counts: Default::default(),
        }
    }

    /// Takes in the files that changed, and `journalled`. With `afresh`, those are all the rows that count.
    pub fn refresh(&mut self, project: &Project, journalled: Vec<Tracked>, afresh: bool) -> Result<()> {
        let files = self.folder.refresh(project)?;
        let mut touched: Vec<String> =
            if afresh { self.tracked.drain().map(|(id, _)| id).collect() } else { Vec::new() };
        for tracked in journalled {
            touched.push(tracked.row.id.clone());
            self.tracked.insert(tracked.row.id.clone(), tracked);
        }
        for (name, old) in files {
            let old_id = old.and_then(|old| Some(old.value()?.id.clone()));
            if let Some(names) = old_id.as_ref().and_then(|id| self.holders.get_mut(id)) {
                names.retain(|known| *known != name);
            }
            touched.extend(old_id);
            self.unreadable.remove(&name);
            match self.folder.files.get(&name).map(|file| &file.reading) {
                Some(Reading::Read(row)) => {
                    touched.push(row.id.clone());
                    self.holders.entry(row.id.clone()).or_default().push(name);
                }
                Some(Reading::Broken(_)) => _ = self.unreadable.insert(name),
                _ => {}
            }
        }
        self.reindex(touched);
        Ok(())
    }

    fn reindex(&mut self, mut touched: Vec<String>) {
        touched.sort_unstable();
        touched.dedup();
        let mut affected = Vec::new();
        for id in &touched {
            affected.extend(self.dependents.get(id).into_iter().flatten().cloned());
        }
        for id in touched {
            let id = Id::from(id);
            self.forget(&id);
            self.rank(&id);
            affected.push(id);
        }
        for id in affected {
            let Some((rank, state)) = self.ranks.get(&id) else { continue };
            if *state == RowState::Open && self.row(&id).is_some_and(|row| self.open_dependencies(row).next().is_none())
            {
                self.unblocked.insert(rank.clone());
            } else {
                self.unblocked.remove(rank);
            }
        }
    }

    fn forget(&mut self, id: &str) {
        self.merged.remove(id);
        self.claimed.remove(id);
        if let Some((rank, state)) = self.ranks.remove(id) {
            self.ranked.remove(&rank);
            self.unblocked.remove(&rank);
            self.counts[usize::from(rank.backlog)][state as usize] -= 1;
        }
    }

    fn rank(&mut self, id: &Id) {
        let tracked = self.tracked.get(&**id);
        if let Some(tracked) = tracked {
            let file = self.in_file(id);
            if file != Some(&tracked.row) {
                let merged = file.map_or_else(|| tracked.row.clone(), |file| merge(&tracked.row, file));
                self.merged.insert(id.to_string(), merged);
            }
            self.claimed.extend(tracked.claim.as_ref().map(|_| id.clone()));
        }
        let Some(row) = self.row(id) else { return };
        let (state, dependencies) = (row.state, row.depends_on.clone());
        let age = (row.created.unwrap_or(0), tracked.map_or(0, |tracked| tracked.since));
        let rank = Rank { closed: state == RowState::Closed, backlog: tracked.is_none(), age, id: id.clone() };
        self.counts[usize::from(rank.backlog)][state as usize] += 1;
        self.ranked.insert(rank.clone());
        self.ranks.insert(id.clone(), (rank, state));
        for dependency in dependencies {
            self.dependents.entry(dependency).or_default().insert(id.clone());
        }
    }

    fn holder(&self, id: &str) -> Option<&String> {
        match self.holders.get(id)?.as_slice() {
            [only] => Some(only),
            names => names.iter().find(|name| **name == row_file::name_for(id)).or(names.iter().min()),
        }
    }

    pub fn in_file(&self, id: &str) -> Option<&Row> {
        self.folder.files.get(self.holder(id)?)?.value().map(Box::as_ref)
    }

    /// The row as it stands.
    pub fn row(&self, id: &str) -> Option<&Row> {
        self.merged.get(id).or_else(|| self.tracked.get(id).map(|tracked| &tracked.row)).or_else(|| self.in_file(id))
    }

    pub fn require(&self, id: &str) -> Result<&Row> {
        self.check_readable(id)?;
        self.row(id).ok_or_else(|| {
            let near = text::nearest(id, self.ranks.keys().map(|id| &**id));
            let hint = format!("{}`{}-list` shows the ids.", text::suggest(&near), self.list.verb());
            Error::new(Code::NotFound, format!("there is no {} `{id}`", self.list.noun()), hint).with("nearest", near)
        })
    }

    pub fn tracked(&self, id: &str) -> Option<&Tracked> {
        self.tracked.get(id)
    }

    pub fn tracked_ids(&self) -> impl Iterator<Item = &str> {
        self.ranked.iter().filter(|rank| !rank.backlog).map(|rank| &*rank.id)
    }

    /// Tracked rows whose file is missing or differs from the journal, and may be written.
    pub fn out_of_step(&self) -> impl Iterator<Item = &Row> {
        self.merged.values().filter(|row| self.check_readable(&row.id).is_ok())
    }

    /// Fails if the file that would hold `id` cannot be read, since such a file is never written over.
    pub fn check_readable(&self, id: &str) -> Result<()> {
        if self.unreadable.is_empty() || self.holder(id).is_some() {
            return Ok(());
        }
        match self.folder.files.get(&row_file::name_for(id)).map(|file| &file.reading) {
            Some(Reading::Broken(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Where the row is, or would be written.
    pub fn path(&self, id: &str) -> String {
        let free_name = || {
            let name = row_file::name_for(id);
            let holds_another = self.folder.files.get(&name).is_some_and(|file| file.value().is_some());
            if holds_another {
                format!("{}-{}.yml", name.trim_end_matches(".yml"), gm_storage::random_suffix())
            } else {
                name
            }
        };
        self.folder.path(&self.holder(id).cloned().unwrap_or_else(free_name))
    }

    /// A dependency that no longer exists blocks nothing: the original gm deletes the files of closed rows.
    pub fn open_dependencies<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = &'a String> {
        row.depends_on
            .iter()
            .filter(|id| self.ranks.get(id.as_str()).is_some_and(|(_, state)| *state != RowState::Closed))
    }

    pub fn is_depended_on(&self, id: &str) -> bool {
        self.dependents.contains_key(id)
    }

    pub fn live_claim(&self, id: &str, now: Millis) -> Option<&Claim> {
        self.claimed
            .contains(id)
            .then(|| self.tracked.get(id)?.claim.as_ref())
            .flatten()
            .filter(|claim| claim.until > now)
    }

    /// The rows that `session` could start on, and how many they are.
    pub fn ready<'a>(&'a self, session: &'a str, now: Millis) -> (impl Iterator<Item = &'a Rank>, usize) {
        let is_taken = move |id: &str| self.live_claim(id, now).is_some_and(|claim| claim.session != session);
        let taken =
            self.claimed.iter().filter(|id| is_taken(id) && self.unblocked.contains(&self.ranks[*id].0)).count();
        (self.unblocked.iter().filter(move |rank| !is_taken(&rank.id)), self.unblocked.len() - taken)
    }

    pub fn count(&self, backlog: bool, state: RowState) -> usize {
        self.counts[usize::from(backlog)][state as usize]
    }

    /// The paths of the files that are left out of the list, and why.
    pub fn unreadable(&self) -> impl Iterator<Item = (String, &Error)> {
        self.unreadable.iter().filter_map(|name| match &self.folder.files.get(name)?.reading {
            Reading::Broken(error) => Some((self.folder.path(name), error)),
            _ => None,
        })
    }

    pub fn notices(&self) -> Vec<String> {
        let causes = self.unreadable().map(|(_, error)| format!("{}. {}", error.message, error.hint));
        let mut notices: Vec<_> = causes.take(5).collect();
        notices.extend(
            (self.unreadable.len() > 5).then(|| format!("{} more files cannot be read.", self.unreadable.len() - 5)),
        );
        let copies = self.holders.iter().filter(|(_, names)| names.len() > 1);
        if self.folder.files.len() > self.holders.len() {
            notices.extend(
                copies
                    .take(5)
                    .map(|(id, names)| format!("{} all have the id `{id}`; only one is used.", names.join(", "))),
            );
        }
        notices
    }
}

/// People may edit a row's text and make it stricter. Nothing in its file closes it or makes it weaker.
fn merge(journal: &Row, file: &Row) -> Row {
    // gm writes `created` last, so a file that lacks it and only begins as the row does was cut short.
    let begins = |whole: Option<&str>, part: Option<&str>| {
        whole.unwrap_or_default().starts_with(part.unwrap_or_default().trim_end())
    };
    if file.created != journal.created
        && begins(Some(&journal.subject), Some(&file.subject))
        && begins(journal.description.as_deref(), file.description.as_deref())
        && begins(journal.verify.as_deref(), file.verify.as_deref())
        && begins(Some(&journal.depends_on.join("\n")), Some(&file.depends_on.join("\n")))
        && begins(Some(&journal.notes.join("\n")), Some(&file.notes.join("\n")))
    {
        return journal.clone();
    }
    let added_notes = file.notes.iter().filter(|note| !journal.notes.contains(note));
    Row {
        subject: if file.subject.is_empty() { &journal.subject } else { &file.subject }.clone(),
        state: journal.state,
        kind: if file.kind == RowKind::Change { RowKind::Change } else { journal.kind },
        verify: journal.verify.clone().or(file.verify.clone()),
        notes: journal.notes.iter().chain(added_notes).cloned().collect(),
        defer_reason: journal.defer_reason.clone(),
        witness_evidence: journal.witness_evidence.clone(),
        ..file.clone()
    }
}
