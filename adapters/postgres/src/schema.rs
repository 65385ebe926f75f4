//! The tables.

use deadpool_postgres::Pool;
use tokio_postgres::{IsolationLevel, types::Type};

use crate::{
    OpenError,
    statement::{LOCK_CLASS, connection},
};

/// The tables, for a host that runs its own migrations. It is safe to run twice.
///
/// They go in the first schema of the connection's `search_path`.
pub const SCHEMA: &str = include_str!("schema.sql");

/// The version of [`SCHEMA`].
pub const SCHEMA_VERSION: i32 = 1;

/// Runs `statements` in one transaction unless `table` exists, one replica at a time.
///
/// The store makes its own tables this way, and an app may make its own: `CREATE TABLE IF NOT
/// EXISTS` alone fails when two replicas run it together, and needs the right to create even when
/// there is nothing to do.
///
/// # Errors
/// If the server cannot be reached, or refuses a statement.
pub async fn migrate(pool: &Pool, table: &str, statements: &str) -> Result<(), OpenError> {
    let mut client = connection(pool).await?;
    let transaction = client.build_transaction();
    let transaction = transaction
        .isolation_level(IsolationLevel::ReadCommitted)
        .start()
        .await?;
    let lock = format!("SELECT pg_advisory_xact_lock({LOCK_CLASS}, -1)");
    transaction.batch_execute(&lock).await?;
    // `to_regclass` would answer from a cache that is older than the lock.
    let find =
        "SELECT FROM pg_tables WHERE tablename = $1 AND schemaname = ANY (current_schemas(false))";
    if transaction
        .query_typed(find, &[(&table, Type::TEXT)])
        .await?
        .is_empty()
    {
        transaction.batch_execute(statements).await?;
    }
    Ok(transaction.commit().await?)
}

/// Creates the tables if there are none, and otherwise only checks their version.
pub(crate) async fn prepare(pool: &Pool) -> Result<(), OpenError> {
    migrate(pool, "mcp_store", SCHEMA).await?;
    let read = "SELECT schema_version FROM mcp_store";
    match connection(pool)
        .await?
        .query_typed_one(read, &[])
        .await?
        .try_get(0)?
    {
        SCHEMA_VERSION => Ok(()),
        other => Err(OpenError::SchemaVersion(other)),
    }
}
