//! A transaction on one typed record.

use serde::{Serialize, de::DeserializeOwned};

use super::{Answer, Commit, Envelope, Next, Operation, StoreError, Transaction};
use crate::Timestamp;

/// Reads one record in an [`Envelope::Object`], and perhaps changes it. `R` is what was decided.
///
/// ```
/// use mcp_foundation::Timestamp;
/// use mcp_foundation::store::{Table, Update, Updated};
///
/// let count = |visits: &mut Option<u32>| {
///     let next = *visits.insert(visits.unwrap_or(0) + 1);
///     (next, Some(Timestamp::from_millis(u64::MAX)))
/// };
/// let mut table = Table::new();
/// let (mut update, mut operation) = Update::start("visits".into());
/// let visits = loop {
///     match update.handle(table.perform(operation), count)? {
///         Updated::Perform(next) => operation = next,
///         Updated::Done { decided, .. } => break decided,
///     }
/// };
/// assert_eq!(visits, 1);
/// # Ok::<(), mcp_foundation::store::StoreError>(())
/// ```
#[derive(Debug)]
pub struct Update<R> {
    key: String,
    transaction: Transaction,
    /// A decision and its record's size, held back until the commit is known to be applied.
    withheld: Option<(R, usize)>,
}

/// How far an [`Update`] has come.
#[derive(Debug)]
pub enum Updated<R> {
    /// Perform this, and hand its answer to the update.
    Perform(Operation),
    /// The change, if there was one, is stored.
    Done {
        /// What the last run of the decision gave.
        decided: R,
        /// The size of the record now.
        bytes: usize,
    },
}

impl<R> Update<R> {
    /// An update of the record at `key`, and its first operation.
    pub fn start(key: String) -> (Self, Operation) {
        let mut transaction = Transaction::default();
        let load = transaction.load(vec![key.clone()]);
        let update = Self {
            key,
            transaction,
            withheld: None,
        };
        (update, load)
    }

    /// The record's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Takes the answer to the last operation.
    ///
    /// Whenever the record has been loaded, `decide` may change it. If `decide` also gives an
    /// expiry, the change is written, unless another got there first: then it all happens again.
    ///
    /// # Errors
    /// If the store failed, or the record cannot be read or keeps changing.
    pub fn handle<T: Serialize + DeserializeOwned>(
        &mut self,
        answer: Answer,
        decide: impl FnOnce(&mut Option<T>) -> (R, Option<Timestamp>),
    ) -> Result<Updated<R>, StoreError> {
        match self.transaction.handle(answer)? {
            Next::Perform(operation) => return Ok(Updated::Perform(operation)),
            Next::Committed if let Some((decided, bytes)) = self.withheld.take() => {
                return Ok(Updated::Done { decided, bytes });
            }
            Next::Committed | Next::Decide => {}
        }
        let Some(record) = self.transaction.get(&self.key) else {
            let load = self.transaction.load(vec![self.key.clone()]);
            return Ok(Updated::Perform(load));
        };
        let stored = record.map(|record| Envelope::Object.decode(&record.value));
        let mut value = stored.transpose()?;
        let (decided, expires_at) = decide(&mut value);
        let Some(expires_at) = expires_at else {
            let bytes = record.map_or(0, |record| record.value.len());
            return Ok(Updated::Done { decided, bytes });
        };
        let value = Envelope::Object.encode(&value)?;
        self.withheld = Some((decided, value.len()));
        let commit = Commit::new()
            .check(&self.key, record.map(|record| record.version))
            .put(&self.key, value, Some(expires_at.as_millis()));
        Ok(Updated::Perform(self.transaction.commit(commit)))
    }
}
