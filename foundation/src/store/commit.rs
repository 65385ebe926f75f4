//! The one way to change a store.

use super::Version;

/// Writes that are applied together, and only if every check holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Commit {
    /// Tested against the store as it is before any of the writes.
    pub checks: Vec<Check>,
    /// Applied in order, so the last write to a key wins.
    pub writes: Vec<Write>,
}

/// A key must be exactly as it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// The key, which the commit need not write.
    pub key: String,
    /// The version it must have; `None` if it must be absent.
    pub version: Option<Version>,
}

/// A change to one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    /// Creates or replaces a record, expiry hint included.
    Put {
        /// Where to store it.
        key: String,
        /// What to store.
        value: Vec<u8>,
        /// From this time, in milliseconds since the Unix epoch, the record may be removed.
        expires_at: Option<u64>,
    },
    /// Removes a record, if there is one.
    Delete {
        /// What to remove.
        key: String,
    },
}

/// What became of a [`Commit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "after a conflict nothing was written"]
pub enum Outcome {
    /// Every write is applied and durable.
    Committed,
    /// A check failed and nothing was written. Read again and decide again.
    Conflict,
}

impl Commit {
    /// A commit that checks and writes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a [`Check`].
    #[must_use]
    pub fn check(mut self, key: impl Into<String>, version: Option<Version>) -> Self {
        let key = key.into();
        self.checks.push(Check { key, version });
        self
    }

    /// Adds a [`Write::Put`].
    #[must_use]
    pub fn put(
        mut self,
        key: impl Into<String>,
        value: impl Into<Vec<u8>>,
        expires_at: Option<u64>,
    ) -> Self {
        self.writes.push(Write::Put {
            key: key.into(),
            value: value.into(),
            expires_at,
        });
        self
    }

    /// Adds a [`Write::Delete`].
    #[must_use]
    pub fn delete(mut self, key: impl Into<String>) -> Self {
        self.writes.push(Write::Delete { key: key.into() });
        self
    }
}

impl Write {
    /// The key that this changes.
    pub fn key(&self) -> &str {
        match self {
            Self::Put { key, .. } | Self::Delete { key } => key,
        }
    }
}
