//! The store contract: versioned key-value records, as plain data.
//!
//! A store has four operations.
//!
//! | Operation | Promise |
//! |---|---|
//! | load | One answer for each key, in order, all from one instant, and never older than an acknowledged commit. |
//! | commit | If every [`Check`] holds, every [`Write`] is applied; otherwise none is. Commits behave as if run one at a time, checked keys included. |
//! | scan | The records of a [`Scan`], in byte order of their keys. |
//! | remove expired | Deletes up to a given number of records whose expiry hint has passed. |
//!
//! A key is UTF-8 without NUL, at most [`MAX_KEY_BYTES`] long, compared byte for byte. A key never
//! has the same [`Version`] twice, even after it was deleted. The expiry is only a hint for
//! clean-up: a store goes on returning a record until it is removed, so readers keep the real
//! deadline inside the value. [`conformance`] tests a store against all of this, and
//! [`Store`] is the same contract with futures.
//!
//! ```
//! use mcp_foundation::store::{Commit, Outcome, Table};
//!
//! let mut table = Table::new();
//! let claim = Commit::new().check("seat/1", None).put("seat/1", "Ada", None);
//! assert_eq!(table.commit(claim.clone()), Outcome::Committed);
//! assert_eq!(table.commit(claim), Outcome::Conflict);
//! ```

mod asynchronous;
mod commit;
pub mod conformance;
mod envelope;
mod error;
mod operation;
mod record;
mod table;
mod transaction;
mod update;

pub use asynchronous::{Store, StoreFuture};
pub use commit::{Check, Commit, Outcome, Write};
pub use envelope::Envelope;
pub use error::StoreError;
pub use operation::{Answer, Operation};
pub use record::{Entry, MAX_KEY_BYTES, Record, Scan, Version};
pub use table::Table;
pub use transaction::{Next, Transaction};
pub use update::{Update, Updated};
