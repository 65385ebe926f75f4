//! The bearer check and a refresh, as the store grows.

use std::sync::Arc;

use mcp_backend::{
    store::{Commit, Outcome, Scan, Store},
    testing::{OAuthClient, Tokens},
};
use mcp_backend_postgres::{Database, PostgresStore};
use mcp_backend_sqlite::SqliteStore;
use workload::{Protected, connect, protected};

use crate::{
    Result,
    case::{Case, with},
    compare,
    growth::{demand, row},
    heading,
    in_process::send,
};

/// Grants that are made through the endpoints and used. The others are copies under other ids.
const USED: usize = 200;
const SIZES: [usize; 2] = [1_000, 1_000_000];

type Grant = (OAuthClient<(), String>, Tokens);

async fn filled(store: Arc<dyn Store>, size: usize) -> Result<(Protected, Vec<Grant>)> {
    let (backend, mut grants) = (protected(0, store.clone())?, Vec::new());
    for user in 0..USED {
        grants.push(connect(&backend, &user.to_string()).await);
    }
    for prefix in ["oauth/grant/", "oauth/chain/"] {
        let models = store.scan(&Scan::new(prefix, USED)).await?;
        // Each real id is followed by its copies, so the used records lie far apart.
        for model in &models {
            let copies = (1..size / USED).map(|copy| format!("{}{copy:07}", model.key));
            let commit = copies.fold(Commit::new(), |commit, key| {
                commit.put(key, model.record.value.clone(), Some(u64::MAX >> 2))
            });
            demand(store.commit(commit).await? == Outcome::Committed && models.len() == USED)?;
        }
    }
    Ok((backend, grants))
}

async fn measure(name: &str, [small, large]: [Arc<dyn Store>; 2]) -> Result {
    let mut apps = [
        filled(small, SIZES[0]).await?,
        filled(large, SIZES[1]).await?,
    ];
    let (request, mut turn) = (Case::Add.request(), 0);
    let times = compare(2_000, async |size| {
        let (backend, grants) = &apps[size];
        turn += 1;
        let request = with(
            request.clone(),
            [(
                "authorization",
                &format!("Bearer {}", grants[turn % USED].1.access_token),
            )],
        );
        demand(
            send(backend, request)
                .await
                .contains(r#""structuredContent":{"value":5}"#),
        )
    });
    row(&format!("`add` with a bearer check, {name}"), times.await?);
    let times = compare(USED as u32, async |size| {
        turn += 1;
        let (client, tokens) = &mut apps[size].1[turn % USED];
        *tokens = Tokens::of(client.refresh(tokens).await).await;
        Ok(())
    });
    row(&format!("A refresh, {name}"), times.await?);
    Ok(())
}

pub async fn run() -> Result {
    heading(
        "Grants",
        &["Work", "1,000 grants, µs", "1,000,000 grants, µs", "Ratio"],
    );
    let folder = tempfile::tempdir()?;
    let sqlite =
        |name| Result::<Arc<dyn Store>>::Ok(Arc::new(SqliteStore::open(folder.path().join(name))?));
    measure("SQLite", [sqlite("small")?, sqlite("large")?]).await?;

    // `interop/bench` starts the server, and makes both databases.
    let server = std::env::var("BENCH_POSTGRES")?;
    let postgres = async |name| {
        let database: Database = format!("{server}/{name}").parse()?;
        Result::<Arc<dyn Store>>::Ok(Arc::new(PostgresStore::open(database.pool(2)).await?))
    };
    measure(
        "PostgreSQL",
        [postgres("small").await?, postgres("large").await?],
    )
    .await
}
