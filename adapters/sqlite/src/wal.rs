//! Removing old values from the files.
//!
//! `secure_delete` zeroes a value only in the new copy of its page. Older copies stay in the
//! write-ahead log and in the database file until a checkpoint has run and the log is truncated.

use std::time::{Duration, Instant};

use rusqlite::Connection;

use crate::schema::BUSY_TIMEOUT;

/// A checkpoint waits for the disk, so overwritten values are removed together, this long after the
/// first. It is also the pause before a checkpoint that was blocked is tried again.
const DELAY: Duration = Duration::from_secs(1);

/// How long a checkpoint waits for other connections. No commit can run meanwhile.
const READER_TIMEOUT: Duration = Duration::from_millis(100);

/// When the write-ahead log must next be emptied.
#[derive(Debug)]
pub(crate) struct Wal {
    /// False for a database in memory, and for a connection whose settings are the host's.
    managed: bool,
    due: Option<Instant>,
    /// Another connection, such as a backup's, kept the last checkpoint from finishing.
    blocked: bool,
}

impl Wal {
    pub(crate) fn new(managed: bool) -> Self {
        let mut wal = Self {
            managed,
            due: None,
            blocked: false,
        };
        // A process that crashed may have left old values behind.
        wal.truncate_soon();
        wal
    }

    pub(crate) fn due(&self) -> Option<Instant> {
        self.due
    }

    pub(crate) fn truncate_soon(&mut self) {
        if self.managed {
            self.due.get_or_insert_with(|| Instant::now() + DELAY);
        }
    }

    /// While a long reader blocks checkpoints, a delete does not wait for one: a retry is already due.
    pub(crate) fn after_delete(&mut self, connection: &Connection) {
        if self.managed && !self.blocked {
            self.truncate(connection);
        }
    }

    pub(crate) fn truncate(&mut self, connection: &Connection) {
        self.blocked = checkpoint(connection).unwrap_or(true);
        self.due = self.blocked.then(|| Instant::now() + DELAY);
    }
}

/// Returns whether another connection blocked it.
fn checkpoint(connection: &Connection) -> rusqlite::Result<bool> {
    connection.busy_timeout(READER_TIMEOUT)?;
    let blocked = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    connection.busy_timeout(BUSY_TIMEOUT)?;
    blocked
}
