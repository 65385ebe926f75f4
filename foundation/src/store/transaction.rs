//! The compare-and-swap loop: load, decide, commit, and start again after a conflict.

use std::collections::BTreeMap;

use super::{Answer, Commit, Operation, Outcome, Record, StoreError, Write};

/// Each conflict means that another request succeeded, so only a crowd on one record gets here.
const MOST_CONFLICTS: u32 = 16;

/// One attempt to change the store, over as many rounds as it takes.
///
/// ```text
/// load ─▶ Next::Decide ─▶ commit ─┬─ committed ───────────▶ Next::Committed
///              ▲                  ├─ outcome unknown ─▶ Next::Perform, to look for the writes
///              └──── conflict ────┘
/// ```
#[derive(Debug, Default)]
pub struct Transaction {
    snapshot: BTreeMap<String, Option<Record>>,
    conflicts: u32,
    most_conflicts: Option<u32>,
    awaited: Option<Awaited>,
}

#[derive(Debug)]
enum Awaited {
    Load(Vec<String>),
    Commit(Vec<Write>),
    /// Writes that may have been applied, and the error to report if they were not.
    ReadBack(Vec<Write>, StoreError),
}

/// What to do after the store has answered.
#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// Decide from the [snapshot](Transaction::get), which a conflict has emptied.
    Decide,
    /// Perform this, and hand its answer to the transaction.
    Perform(Operation),
    /// The commit has been applied.
    Committed,
}

impl Transaction {
    /// A transaction that gives up after `most_conflicts`, where the default gives up after 16.
    pub fn with_most_conflicts(most_conflicts: u32) -> Self {
        Self {
            most_conflicts: Some(most_conflicts),
            ..Self::default()
        }
    }

    /// The record that was loaded for `key`. The outer `None` means that it has not been loaded.
    pub fn get(&self, key: &str) -> Option<Option<&Record>> {
        self.snapshot.get(key).map(Option::as_ref)
    }

    /// How many of its commits have lost to another.
    pub fn conflicts(&self) -> u32 {
        self.conflicts
    }

    /// The operation that adds `keys` to the snapshot.
    pub fn load(&mut self, keys: Vec<String>) -> Operation {
        self.awaited = Some(Awaited::Load(keys.clone()));
        Operation::Load(keys)
    }

    /// The operation that commits a decision.
    pub fn commit(&mut self, commit: Commit) -> Operation {
        self.awaited = Some(Awaited::Commit(commit.writes.clone()));
        Operation::Commit(commit)
    }

    /// Takes the answer to the last operation.
    ///
    /// # Errors
    /// If the store failed, or the records keep changing.
    pub fn handle(&mut self, answer: Answer) -> Result<Next, StoreError> {
        match (self.awaited.take(), answer) {
            (Some(Awaited::Load(keys)), Answer::Loaded(records)) => {
                let records = counted(records?, keys.len())?;
                self.snapshot.extend(keys.into_iter().zip(records));
                Ok(Next::Decide)
            }
            (Some(Awaited::Commit(writes)), Answer::Committed(outcome)) => match outcome {
                Ok(Outcome::Committed) => Ok(Next::Committed),
                Ok(Outcome::Conflict) => self.start_again(),
                // Deciding again would take our own write for another's, so look for it instead.
                Err(error @ StoreError::OutcomeUnknown(_)) => {
                    let writes = last_for_each_key(writes);
                    let keys = writes.iter().map(|write| write.key().to_owned()).collect();
                    self.awaited = Some(Awaited::ReadBack(writes, error));
                    Ok(Next::Perform(Operation::Load(keys)))
                }
                Err(error) => Err(error),
            },
            (Some(Awaited::ReadBack(writes, error)), Answer::Loaded(records)) => {
                let records = records.and_then(|records| counted(records, writes.len()));
                match records.is_ok_and(|records| writes.iter().zip(records).all(is_applied)) {
                    true => Ok(Next::Committed),
                    false => Err(error),
                }
            }
            _ => Err(StoreError::unavailable(
                "the answer is to another operation",
            )),
        }
    }

    fn start_again(&mut self) -> Result<Next, StoreError> {
        self.conflicts += 1;
        self.snapshot.clear();
        match self.conflicts < self.most_conflicts.unwrap_or(MOST_CONFLICTS) {
            true => Ok(Next::Decide),
            false => Err(StoreError::unavailable("a record keeps changing")),
        }
    }
}

fn counted(records: Vec<Option<Record>>, keys: usize) -> Result<Vec<Option<Record>>, StoreError> {
    match records.len() {
        got if got == keys => Ok(records),
        got => Err(StoreError::unavailable(format!(
            "{keys} keys got {got} answers"
        ))),
    }
}

fn last_for_each_key(writes: Vec<Write>) -> Vec<Write> {
    let by_key = (writes.into_iter()).map(|write| (write.key().to_owned(), write));
    let mut last = BTreeMap::new();
    last.extend(by_key);
    last.into_values().collect()
}

fn is_applied((write, record): (&Write, Option<Record>)) -> bool {
    match write {
        Write::Put { value, .. } => record.is_some_and(|record| record.value == *value),
        Write::Delete { .. } => record.is_none(),
    }
}
