//! The contract with futures, for a store adapter to implement.

use std::sync::Arc;

use super::{Commit, Entry, Outcome, Record, Scan, StoreError};
use crate::{BoxFuture, MaybeSend, MaybeSync};

/// What every [`Store`] operation returns.
pub type StoreFuture<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// A versioned key-value store, shared by every replica of an app.
pub trait Store: MaybeSend + MaybeSync + 'static {
    /// The record of each key, in order, all from one instant.
    fn load<'a>(&'a self, keys: &'a [String]) -> StoreFuture<'a, Vec<Option<Record>>>;

    /// Applies every write if every check holds, and nothing otherwise. Dropping the future may
    /// leave the commit applied or not, but never in part.
    fn commit(&self, commit: Commit) -> StoreFuture<'_, Outcome>;

    /// One page of a prefix, in byte order of the keys.
    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Entry>>;

    /// Removes up to `limit` records whose expiry hint is `now` (milliseconds since the Unix
    /// epoch) or earlier, and says how many.
    fn remove_expired(&self, now: u64, limit: usize) -> StoreFuture<'_, usize>;
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn load<'a>(&'a self, keys: &'a [String]) -> StoreFuture<'a, Vec<Option<Record>>> {
        S::load(self, keys)
    }

    fn commit(&self, commit: Commit) -> StoreFuture<'_, Outcome> {
        S::commit(self, commit)
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Entry>> {
        S::scan(self, scan)
    }

    fn remove_expired(&self, now: u64, limit: usize) -> StoreFuture<'_, usize> {
        S::remove_expired(self, now, limit)
    }
}
