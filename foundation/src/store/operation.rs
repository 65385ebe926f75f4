//! What a core asks of a store, and what the host hands back.

use super::{Commit, Entry, Outcome, Record, Scan, StoreError, Table};

/// One operation for the host to perform on its store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Load these keys, and answer with [`Answer::Loaded`].
    Load(Vec<String>),
    /// Commit this, and answer with [`Answer::Committed`].
    Commit(Commit),
    /// Read this page, and answer with [`Answer::Scanned`].
    Scan(Scan),
}

/// The store's answer to an [`Operation`].
#[derive(Debug)]
pub enum Answer {
    /// One record, or none, for each key that was asked for.
    Loaded(Result<Vec<Option<Record>>, StoreError>),
    /// What became of the commit.
    Committed(Result<Outcome, StoreError>),
    /// The page that was asked for.
    Scanned(Result<Vec<Entry>, StoreError>),
}

impl Table {
    /// Performs `operation`, which never fails in memory.
    pub fn perform(&mut self, operation: Operation) -> Answer {
        match operation {
            Operation::Load(keys) => Answer::Loaded(Ok(self.load(&keys))),
            Operation::Commit(commit) => Answer::Committed(Ok(self.commit(commit))),
            Operation::Scan(scan) => Answer::Scanned(Ok(self.scan(&scan))),
        }
    }
}
