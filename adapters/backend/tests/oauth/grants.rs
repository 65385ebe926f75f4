//! An app that is its own authorization server.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use mcp_backend::oauth::{
    AccountError, DocumentRequest, EventKind, Fetcher, HostError, Revocation,
};
use mcp_backend::store::{Scan, Store, Write};
use mcp_backend::testing::{PASSWORD, Tokens, VERIFIER};
use mcp_backend::{Backend, Query, Route, Tenant};
use serde_json::json;

use crate::app::{
    Host, Nothing, ORIGIN, client_of, connect, connect_with_code, initialize, session, settle,
};

#[tokio::test(start_paused = true)]
async fn a_client_goes_from_the_bare_url_to_a_tool_and_survives_a_restart() {
    let host = Host::default();
    let mut client = host.client();
    let refused = client
        .http
        .fetch(
            "GET",
            "/__clank/mcp",
            &[("origin", "https://client.example")],
            "",
        )
        .await;
    assert_eq!(
        (
            refused.status(),
            refused.header("access-control-allow-origin")
        ),
        (401, "*")
    );
    let metadata = refused
        .header("www-authenticate")
        .split('"')
        .nth(1)
        .unwrap();
    assert_eq!(
        client
            .http
            .fetch("GET", metadata, &[], "")
            .await
            .json()
            .await["resource"],
        client.http.backend.mcp_url()
    );

    let first = connect(&mut client).await;
    let mut agent = session(&client, &first.access_token).await;
    client.http = host.client().http;
    agent.backend = client.http.backend.clone();
    let second = Tokens::of(client.refresh(&first).await).await;
    let result = agent
        .with_token(&second.access_token)
        .call("who", json!({}))
        .await;
    assert_eq!(result["structuredContent"]["value"], "ada");
    assert!(
        client
            .http
            .backend
            .routes()
            .contains(&Route::Below("/__clank/oauth/grants/".to_owned()))
    );
}

#[tokio::test(start_paused = true)]
async fn a_read_token_is_challenged_for_what_it_holds_and_lacks() {
    let mut client = Host::default().client();
    let (tokens, _) = connect_with_code(&mut client, "read").await;
    let reply = session(&client, &tokens.access_token)
        .await
        .request("tools/call", json!({"name": "save"}))
        .await;
    let challenge = reply.header("www-authenticate");
    assert_eq!(reply.status(), 403);
    assert!(
        challenge.contains("insufficient_scope")
            && challenge.ends_with("\"agent:read agent:write\"")
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_costs_one_load_and_never_waits_for_its_last_use() {
    let host = Host::default();
    let mut client = host.client();
    let tokens = connect(&mut client).await;
    let _stalled = host.disk.lock().await;
    host.commits.lock().unwrap().clear();
    let agent = session(&client, &tokens.access_token).await;
    host.loads.lock().unwrap().clear();
    for _ in 0..3 {
        assert_eq!(
            agent
                .request("tools/call", json!({"name": "who"}))
                .await
                .status(),
            200
        );
        settle().await;
    }
    assert_eq!(
        host.loads
            .lock()
            .unwrap()
            .iter()
            .map(Vec::len)
            .collect::<Vec<_>>(),
        [2, 2, 2]
    );
    assert_eq!(host.commits.lock().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_503_and_a_disabled_or_revoked_user_is_401() {
    let host = Host::default();
    let mut client = host.client();
    let tokens = connect(&mut client).await;
    let set_store_down: fn(&Host, bool) = Host::set_store_down;
    let disable_user = |host: &Host, on| host.user_is_disabled.store(on, SeqCst);
    for (switch, statuses) in [(set_store_down, [503, 503]), (disable_user, [401, 400])] {
        switch(&host, true);
        assert_eq!(
            [
                initialize(&client, &tokens.access_token).await.status(),
                client.refresh(&tokens).await.status()
            ],
            statuses
        );
        switch(&host, false);
        assert_eq!(
            initialize(&client, &tokens.access_token).await.status(),
            200
        );
    }
    assert_eq!(client.http.backend.account("ada").revoke_all().await, Ok(1));
    assert!(
        initialize(&client, &tokens.access_token)
            .await
            .header("www-authenticate")
            .contains("invalid_token")
    );
}

#[tokio::test(start_paused = true)]
async fn an_open_stream_outlasts_an_outage_but_not_its_grant() {
    let host = Host::default();
    let mut client = host.client();
    let tokens = connect(&mut client).await;
    let agent = session(&client, &tokens.access_token).await;
    let mut stream = agent
        .with_header("accept", "text/event-stream")
        .get(None)
        .await;
    for down in [false, false, true, false] {
        host.set_store_down(down);
        assert!(stream.frame().await.is_some());
    }
    client.http.backend.account("ada").erase().await.unwrap();
    assert!(stream.frame().await.is_none());
}

#[tokio::test(start_paused = true)]
async fn hanging_up_does_not_hide_a_reuse() {
    let host = Host::default();
    let mut client = host.client();
    let tokens = connect(&mut client).await;
    client.refresh(&tokens).await;
    host.wait(900);
    assert!(client.refresh(&tokens).now_or_never().is_none());
    settle().await;
    let kinds: Vec<_> = host
        .events
        .lock()
        .unwrap()
        .iter()
        .map(|event| event.kind)
        .collect();
    assert_eq!(
        kinds,
        [
            EventKind::Granted,
            EventKind::Revoked(Revocation::TokenReused)
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn expired_records_are_removed_while_running() {
    let host = Host::default();
    let mut client = host.client();
    let tokens = connect(&mut client).await;
    host.wait(31 * 86_400);
    assert_eq!(client.refresh(&tokens).await.status(), 400);
    settle().await;
    let left = host.scan(&Scan::new("oauth/", 100)).await.unwrap();
    let kinds: Vec<_> = left
        .iter()
        .map(|entry| entry.key.split('/').nth(1).unwrap())
        .collect();
    assert_eq!(kinds, ["account", "client", "cursor", "slot"]);
}

#[tokio::test(start_paused = true)]
async fn a_token_works_at_its_own_tenant_alone() {
    let host = Host::default();
    let tenant = |name: &str| Tenant::new(&format!("https://{name}.example"), name, name).ok();
    let resolve =
        move |head: &http::request::Parts| tenant(&head.headers["host"].to_str().ok()?[..1]);
    let mut client = client_of(host.builder().tenants(resolve).oauth(host.oauth()));
    client.http.host = "a.example".into();
    let tokens = connect(&mut client).await;
    let agent = session(&client, &tokens.access_token).await;
    let result = agent.call("who", json!({})).await;
    assert_eq!(result["structuredContent"]["value"], "aada");
    client.http.host = "b.example".into();
    assert_eq!(
        initialize(&client, &tokens.access_token).await.status(),
        401
    );

    let account = || client.http.backend.account("ada");
    assert_eq!(account().revoke_all().await, Err(AccountError::Tenant));
    assert_eq!(
        account().at(&tenant("b").unwrap()).revoke_all().await,
        Ok(0)
    );
    assert_eq!(
        account().at(&tenant("a").unwrap()).revoke_all().await,
        Ok(1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_browser_session_opens_the_manifest_and_never_the_mcp_endpoint() {
    let host = Host::default();
    let client = host.client();
    let status = async |path, cookie| {
        client
            .http
            .fetch("GET", path, &[("cookie", cookie)], "")
            .await
            .status()
    };
    assert_eq!(status("/__clank/manifest", "username=ada").await, 401);
    assert_eq!(status("/__clank/manifest", "a=b; user=ada").await, 200);
    assert_eq!(status("/__clank/mcp", "user=ada").await, 401);
    host.user_is_disabled.store(true, SeqCst);
    assert_eq!(status("/__clank/manifest", "user=ada").await, 401);

    let discovery = client
        .http
        .fetch("GET", "/.well-known/clank", &[], "")
        .await
        .json()
        .await;
    assert_eq!(
        discovery["mcp"]["accessManagement"],
        "https://todo.example/__clank/oauth/access"
    );
}

struct Vendor;

impl Fetcher for Vendor {
    async fn fetch(
        &self,
        request: &DocumentRequest,
    ) -> Result<http::Response<bytes::Bytes>, HostError> {
        let url = request
            .url
            .strip_suffix(".json")
            .map(|_| &request.url)
            .ok_or("unreachable")?;
        let document = json!({"client_id": url, "redirect_uris": ["http://127.0.0.1/callback"]});
        Ok(http::Response::new(document.to_string().into()))
    }
}

#[tokio::test(start_paused = true)]
async fn a_fetcher_lets_in_clients_with_documents() {
    let host = Host::default();
    let mut client = client_of(host.builder().oauth(host.oauth().fetcher(Vendor)));
    client.id = "https://vendor.example/missing".to_owned();
    client.cookies.insert("user".into(), "ada".into());
    assert!(
        client
            .authorize("")
            .await
            .text()
            .await
            .contains("could not be fetched")
    );
    client.id = "https://vendor.example/client.json".to_owned();
    let tokens = connect(&mut client).await;
    assert_eq!(
        initialize(&client, &tokens.access_token).await.status(),
        200
    );
}

#[tokio::test(start_paused = true)]
async fn an_oversized_body_is_refused_by_name() {
    let reply = Host::default()
        .client()
        .http
        .fetch("POST", "/__clank/oauth/token", &[], &"a".repeat(65_537))
        .await;
    reply.assert(413, "limit of 65536 bytes").await;
}

#[test]
fn mistakes_are_named_when_the_backend_is_built() {
    const AUDIT: Query<Nothing, bool> = Query::new("audit", "Audit.").scope("admin");
    let host = Host::default();
    let undefined = host
        .builder()
        .oauth(host.oauth())
        .action(AUDIT, async |_, _| Ok(true));
    assert_eq!(
        undefined.build().unwrap_err().to_string(),
        "action `audit`: add its scope `admin` to the OAuth scopes"
    );
    let in_the_clear =
        Backend::builder("todo", ORIGIN.replace("https", "http")).oauth(host.oauth());
    assert!(
        in_the_clear
            .build()
            .unwrap_err()
            .to_string()
            .contains("must use HTTPS")
    );
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn no_secret_reaches_the_store_or_the_log() {
    let log = Log::default();
    let writer = log.clone();
    // Global, because a subscriber for one thread races with the other tests over which events are on.
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_writer(move || writer.clone())
        .init();

    let host = Host::default();
    let mut client = host.client();
    let (first, code) = connect_with_code(&mut client, "approve").await;
    let second = Tokens::of(client.refresh(&first).await).await;
    session(&client, &second.access_token)
        .await
        .request("tools/call", json!({"name": "save"}))
        .await;
    for down in [true, false] {
        host.set_store_down(down);
        host.wait(900);
        initialize(&client, &second.access_token).await;
        client.refresh(&first).await;
    }

    let mut seen = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    assert!(seen.contains("unplugged") && seen.contains("TokenReused"));
    for write in host
        .commits
        .lock()
        .unwrap()
        .iter()
        .flat_map(|commit| &commit.writes)
    {
        seen.push_str(write.key());
        if let Write::Put { value, .. } = write {
            seen.push_str(&String::from_utf8_lossy(value));
        }
    }
    let issued = [
        &code,
        &first.access_token,
        &first.refresh_token,
        &second.access_token,
        &second.refresh_token,
        client.cookies.values().next().unwrap(),
    ];
    for secret in issued
        .map(|secret| &secret[secret.len() - 20..])
        .into_iter()
        .chain([PASSWORD, VERIFIER])
    {
        assert!(!seen.contains(secret), "{secret}");
    }
}
