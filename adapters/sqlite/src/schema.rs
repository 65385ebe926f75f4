//! Opening a database, and the tables in it.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

/// The tables, for a host that runs its own migrations. It is safe to run twice.
pub const SCHEMA: &str = include_str!("schema.sql");

/// The version of [`SCHEMA`]. It is kept in a table, so `PRAGMA user_version` stays the host's.
pub const SCHEMA_VERSION: i64 = 1;

/// How long a write waits for another process's.
pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// The store could not be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// SQLite refused: a missing folder, a file that is no database, a lock.
    #[error("cannot open the SQLite store: {0}")]
    Sqlite(#[from] rusqlite::Error),
    /// Another version of this crate made the tables.
    #[error("the SQLite store has schema version {0}, and this program reads {SCHEMA_VERSION}")]
    SchemaVersion(i64),
    /// The thread that writes did not start.
    #[error("cannot start the SQLite store's thread: {0}")]
    Thread(#[from] std::io::Error),
}

/// Returns the connection, and whether it is in WAL mode; a database in memory is not.
pub(crate) fn open(path: &Path) -> Result<(Connection, bool), OpenError> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let wal = enter_wal(&connection)?;
    // A revocation must survive a power cut, and an erased user must not linger in free pages.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")?;
    Ok((connection, wal))
}

/// SQLite does not apply its busy timeout when two processes make this switch together.
fn enter_wal(connection: &Connection) -> rusqlite::Result<bool> {
    const PAUSE: Duration = Duration::from_millis(10);
    let deadline = std::time::Instant::now() + BUSY_TIMEOUT;
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |row| {
            row.get::<_, String>(0)
        }) {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && std::time::Instant::now() < deadline =>
            {
                std::thread::sleep(PAUSE);
            }
            mode => return Ok(mode? == "wal"),
        }
    }
}

/// Creates the tables if there are none, and otherwise only checks their version.
pub(crate) fn prepare(connection: &mut Connection) -> Result<(), OpenError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let find = "SELECT 1 FROM pragma_table_info('mcp_store')";
    if !transaction.prepare(find)?.exists([])? {
        transaction.execute_batch(SCHEMA)?;
    }
    match transaction.query_row("SELECT schema_version FROM mcp_store", [], |row| row.get(0))? {
        SCHEMA_VERSION => Ok(transaction.commit()?),
        other => Err(OpenError::SchemaVersion(other)),
    }
}
