//! Writes a fixture, or checks one against PostgreSQL. `cargo test` checks the other stores.

use std::{path::PathBuf, sync::Arc};

use clap::Parser;
use formats::{Fixture, Result};
use mcp_backend_postgres::{Database, PostgresStore};

#[derive(Parser)]
enum Command {
    /// Makes a new fixture, and also puts its records in an empty database, for `pg_dump`.
    Write {
        folder: PathBuf,
        database_url: String,
    },
    /// Checks a database into which the fixture's dump has been restored.
    Check {
        folder: PathBuf,
        database_url: String,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    // The testing client panics at a wrong reply, and that is a failed check like any other.
    std::panic::set_hook(Box::new(|failure| {
        eprintln!("{failure}");
        std::process::exit(1);
    }));
    match Command::parse() {
        Command::Write {
            folder,
            database_url,
        } => {
            let store = open(&database_url).await?;
            formats::write(&folder).await?.fill(&store).await
        }
        Command::Check {
            folder,
            database_url,
        } => {
            formats::check(
                &Fixture::read(&folder)?,
                Arc::new(open(&database_url).await?),
            )
            .await
        }
    }
}

async fn open(url: &str) -> Result<PostgresStore> {
    Ok(PostgresStore::open(url.parse::<Database>()?.pool(2)).await?)
}
