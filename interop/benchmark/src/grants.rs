//! The bearer check and a refresh, as the store grows.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use mcp_backend::{
    Backend, KeyRing, Limits,
    oauth::{Credentials, Holder, HostError, OAuth, Rotation, Session, Users, Visit},
    store::{Commit, Outcome, Scan, Store},
};
use mcp_backend_postgres::{Database, PostgresStore};
use mcp_backend_sqlite::SqliteStore;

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

/// RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

/// A host for which the header `X-User` is proof enough.
struct Trusting;

impl Users for Trusting {
    type User = String;

    async fn user(
        &self,
        holder: &Holder,
        _: Visit<'_>,
    ) -> std::result::Result<Option<String>, HostError> {
        Ok(Some(holder.subject.clone()))
    }

    async fn session(&self, visit: Visit<'_>) -> std::result::Result<Option<Session>, HostError> {
        Ok(visit
            .headers()
            .get("x-user")
            .and_then(|user| user.to_str().ok())
            .map(Session::new))
    }

    async fn sign_in(
        &self,
        _: &Credentials,
        _: Visit<'_>,
    ) -> std::result::Result<Option<Session>, HostError> {
        Ok(None)
    }
}

type Protected = Backend<(), String>;

pub(crate) struct Grant {
    client: String,
    pub(crate) access: String,
    refresh: String,
}

/// The workload behind OAuth, with the rate limit out of the way.
pub(crate) fn protected(port: u16, store: impl Store) -> Result<Protected> {
    let mut limits = Limits::default();
    limits.calls_per_minute = usize::MAX;
    let oauth = OAuth::new(store, KeyRing::new([7; 32]), Trusting, Rotation::Strict);
    Ok(workload::app(port)
        .oauth(oauth)
        .limits(limits)
        .catalog(workload::tools(100))
        .build()?)
}

async fn oauth(
    backend: &Protected,
    path: &str,
    headers: &[(&str, &str)],
    body: String,
) -> Result<Response<String>> {
    let head = Request::builder()
        .method(if body.is_empty() { "GET" } else { "POST" })
        .uri(format!("/__clank/oauth/{path}"));
    send(
        backend,
        headers
            .iter()
            .fold(head, |head, (name, value)| head.header(*name, *value))
            .body(Bytes::from(body))?,
    )
    .await
}

fn between(text: &str, start: &str, end: char) -> Result<String> {
    let (_, rest) = text
        .split_once(start)
        .ok_or_else(|| format!("no {start} in {text}"))?;
    Ok(rest.split(end).next().unwrap_or_default().to_owned())
}

/// Registers a client, and takes it through consent as `user`.
pub(crate) async fn connect(backend: &Protected, user: &str) -> Result<Grant> {
    let registered = oauth(
        backend,
        "register",
        &[],
        r#"{"redirect_uris":["http://127.0.0.1/back"]}"#.to_owned(),
    )
    .await?;
    let client = between(registered.body(), "\"client_id\":\"", '"')?;
    let authorize = format!(
        "authorize?response_type=code&code_challenge_method=S256&code_challenge={CHALLENGE}&client_id={client}"
    );
    let page = oauth(backend, &authorize, &[("x-user", user)], String::new()).await?;
    let cookie = between(
        page.headers()
            .get("set-cookie")
            .ok_or("no cookie")?
            .to_str()?,
        "",
        ';',
    )?;
    let form = format!(
        "decision=approve&proof={}",
        between(page.body(), "name=\"proof\" value=\"", '"')?
    );
    let action = between(page.body(), "action=\"/__clank/oauth/", '"')?;
    let back = oauth(
        backend,
        &action,
        &[("x-user", user), ("cookie", &cookie)],
        form,
    )
    .await?;
    let code = between(
        back.headers()
            .get("location")
            .ok_or("no redirect")?
            .to_str()?,
        "code=",
        '&',
    )?;
    redeem(
        backend,
        &client,
        &format!("authorization_code&code={code}&code_verifier={VERIFIER}"),
    )
    .await
}

async fn redeem(backend: &Protected, client: &str, grant: &str) -> Result<Grant> {
    let reply = oauth(
        backend,
        "token",
        &[],
        format!("client_id={client}&grant_type={grant}"),
    )
    .await?;
    let token = |name| between(reply.body(), &format!("\"{name}_token\":\""), '"');
    Ok(Grant {
        client: client.to_owned(),
        access: token("access")?,
        refresh: token("refresh")?,
    })
}

async fn filled(store: Arc<dyn Store>, size: usize) -> Result<(Protected, Vec<Grant>)> {
    let (backend, mut grants) = (protected(0, store.clone())?, Vec::new());
    for user in 0..USED {
        grants.push(connect(&backend, &user.to_string()).await?);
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
                &format!("Bearer {}", grants[turn % USED].access),
            )],
        );
        demand(
            send(backend, request)
                .await?
                .body()
                .contains(r#""structuredContent":{"value":5}"#),
        )
    });
    row(&format!("`add` with a bearer check, {name}"), times.await?);
    let times = compare(USED as u32, async |size| {
        let (backend, grants) = &mut apps[size];
        turn += 1;
        let grant = &mut grants[turn % USED];
        *grant = redeem(
            backend,
            &grant.client,
            &format!("refresh_token&refresh_token={}", grant.refresh),
        )
        .await?;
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
