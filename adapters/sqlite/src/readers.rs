//! Read-only connections for loads that are too small to be worth another thread.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use mcp_foundation::store::Record;
use rusqlite::{Connection, OpenFlags};

use crate::sql;

const MOST_KEYS: usize = 32;

/// No connection is held across an await, so there are at most as many as executor threads.
#[derive(Debug)]
pub(crate) struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

impl Readers {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self {
            path,
            idle: Mutex::default(),
        }
    }

    /// `None` if the load is large, would have to wait, or fails. The writer then does it, and
    /// reports any error.
    pub(crate) fn load(&self, keys: &[String]) -> Option<Vec<Option<Record>>> {
        if keys.len() > MOST_KEYS {
            return None;
        }
        let idle = self.idle.lock().ok()?.pop();
        let mut connection = idle.or_else(|| self.connect().ok())?;
        let records = sql::load(&mut connection, keys).ok()?;
        self.idle.lock().ok()?.push(connection);
        Some(records)
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        connection.busy_timeout(Duration::ZERO)?;
        Ok(connection)
    }
}
