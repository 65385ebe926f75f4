//! Tests any store against the contract.
//!
//! Implement [`Driver`] by blocking on your store, and call [`run`] from a test, on an empty store.
//!
//! ```
//! use std::sync::Mutex;
//!
//! use mcp_foundation::store::conformance::{self, Driver, Job};
//! use mcp_foundation::store::{Commit, Entry, Outcome, Record, Scan, StoreError, Table};
//!
//! struct Mine(Mutex<Table>);
//!
//! impl Driver for Mine {
//!     fn load(&self, keys: &[String]) -> Result<Vec<Option<Record>>, StoreError> {
//!         Ok(self.0.lock().unwrap().load(keys))
//!     }
//!     fn commit(&self, commit: Commit) -> Result<Outcome, StoreError> {
//!         Ok(self.0.lock().unwrap().commit(commit))
//!     }
//!     fn scan(&self, scan: &Scan) -> Result<Vec<Entry>, StoreError> {
//!         Ok(self.0.lock().unwrap().scan(scan))
//!     }
//!     fn remove_expired(&self, now: u64, limit: usize) -> Result<usize, StoreError> {
//!         Ok(self.0.lock().unwrap().remove_expired(now, limit))
//!     }
//!     fn in_parallel(&self, jobs: Vec<Job<'_>>) {
//!         std::thread::scope(|scope| jobs.into_iter().for_each(|job| drop(scope.spawn(job))));
//!     }
//! }
//!
//! conformance::run(&Mine(Mutex::default()))?;
//! # Ok::<(), conformance::Violation>(())
//! ```

mod alone;
mod probe;
mod races;

use super::{Commit, Entry, Outcome, Record, Scan, StoreError};
use probe::{Finding, Probe};

/// Work for one thread.
pub type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// A store whose operations block, and a way to use it from several threads.
#[expect(
    clippy::missing_errors_doc,
    reason = "each returns the store's own error"
)]
pub trait Driver: Sync {
    /// The record of each key, in order.
    fn load(&self, keys: &[String]) -> Result<Vec<Option<Record>>, StoreError>;

    /// Applies every write if every check holds.
    fn commit(&self, commit: Commit) -> Result<Outcome, StoreError>;

    /// One page of a prefix.
    fn scan(&self, scan: &Scan) -> Result<Vec<Entry>, StoreError>;

    /// Removes up to `limit` records whose hint is `now` or earlier, and says how many.
    fn remove_expired(&self, now: u64, limit: usize) -> Result<usize, StoreError>;

    /// Runs the jobs at the same time, and returns when all have ended. No job waits for another,
    /// so a target without threads may run them in turn.
    fn in_parallel(&self, jobs: Vec<Job<'_>>);
}

/// The store broke a rule of the contract.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the store breaks the rule that {rule}: {detail}")]
#[non_exhaustive]
pub struct Violation {
    /// The rule.
    pub rule: &'static str,
    /// What was seen.
    pub detail: String,
}

type Case = fn(&Probe<'_>) -> Finding<()>;

const RULES: [(&str, Case); 11] = [
    ("a load answers each key in order", alone::loads),
    ("keys and values are kept byte for byte", alone::bytes),
    ("a failed check writes nothing", alone::checks),
    (
        "writes apply in order, after the checks",
        alone::write_order,
    ),
    ("a version never comes back", alone::versions),
    ("a scan is literal, ordered and paged", alone::scans),
    ("only clean-up removes expired records", alone::expiry),
    ("one of many claims to an absent key wins", races::claims),
    ("no update is lost", races::increments),
    (
        "keys that are checked but not written are protected",
        races::write_skew,
    ),
    ("a load sees one instant", races::snapshots),
];

/// Checks every rule, with a few hundred commits under the prefix `conformance/`.
///
/// # Errors
///
/// The first rule that the store breaks. A store error counts as one.
pub fn run(store: &dyn Driver) -> Result<(), Violation> {
    RULES
        .iter()
        .enumerate()
        .try_for_each(|(index, &(rule, case))| {
            let probe = Probe::new(store, format!("conformance/{index}/"));
            case(&probe).map_err(|detail| Violation { rule, detail })
        })
}
