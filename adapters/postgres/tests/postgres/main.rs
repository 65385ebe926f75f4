//! Tests against real servers, which `interop/run replicas postgres` starts.
//!
//! To use your own, set `TEST_DATABASE_SERVER` to `postgres://SUPERUSER:PASSWORD@localhost:PORT`,
//! and skip `tls` and `failover`, which need further servers.

mod failover;
mod nat;
mod network;
mod opening;
mod relay;
mod store;
mod tls;

use std::time::Duration;

use mcp_backend_postgres::{
    Database, PostgresStore,
    deadpool_postgres::{Manager, Pool},
    tokio_postgres::NoTls,
};

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}"))
}

/// An empty database whose defaults are the awkward ones: keys do not sort by byte, a snapshot
/// lasts for its transaction, and commits do not wait for the disk.
struct Scratch {
    name: &'static str,
    url: String,
    /// Connects to another database of the same server.
    admin: Pool,
}

impl Scratch {
    async fn new(name: &'static str) -> Self {
        let server = setting("TEST_DATABASE_SERVER");
        let admin = format!("{server}/postgres")
            .parse::<Database>()
            .unwrap()
            .pool(1);
        let scratch = Self {
            name,
            url: format!("{server}/{name}"),
            admin,
        };
        for statement in [
            "DROP DATABASE IF EXISTS {} (FORCE)",
            "CREATE DATABASE {} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'",
            "ALTER DATABASE {} SET default_transaction_isolation = 'repeatable read'",
            "ALTER DATABASE {} SET synchronous_commit = off",
        ] {
            scratch.administer(statement).await;
        }
        scratch
    }

    /// Runs `statement` from outside, with the database's name for `{}`.
    async fn administer(&self, statement: &str) {
        execute(&self.admin, &statement.replace("{}", self.name)).await;
    }

    fn database(&self) -> Database {
        self.url.parse().unwrap()
    }

    fn pool(&self) -> Pool {
        self.database().pool(8)
    }

    async fn store(&self) -> PostgresStore {
        PostgresStore::open(self.pool()).await.unwrap()
    }
}

/// A pool with the defaults of deadpool and the driver: it takes any server, and tests no connection.
fn hosts_own_pool(url: &str) -> Pool {
    let manager = Manager::new(url.parse().unwrap(), NoTls);
    Pool::builder(manager).max_size(16).build().unwrap()
}

async fn execute(pool: &Pool, statements: &str) {
    pool.get()
        .await
        .unwrap()
        .batch_execute(statements)
        .await
        .unwrap();
}

/// Waits until `query` finds a row.
async fn until(pool: &Pool, query: &str) {
    let client = pool.get().await.unwrap();
    patiently(async { while client.query(query, &[]).await.unwrap().is_empty() {} }).await;
}

/// Turns a hang into a failure.
async fn patiently<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), work)
        .await
        .unwrap()
}
