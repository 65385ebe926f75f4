//! Two tenants on one store, and one app on two domains: nothing of one works at the other.
//!
//! The user, the client and the key are the same on both sides, and each thing that is refused
//! abroad is then shown to work at home.

use mcp_backend::{Builder, InputRequest, Query, Tenant, Unfilled, oauth};
use serde_json::{Value, json};

use crate::app::{Client, Host, Nothing, ORIGIN, PASSWORD, VERIFIER, between, json};

const ABROAD: &str = "https://other.example";
const ASK: Query<Nothing, bool> = Query::new("ask", "Ask for the client's roots.");

#[tokio::test]
async fn two_tenants_on_one_store() {
    let resolve = |head: &http::request::Parts| {
        let host = head.headers["host"].to_str().ok()?;
        Tenant::new(&format!("https://{host}"), host, host).ok()
    };
    let host = Host::default();
    keep_apart(&host, host.builder().tenants(resolve)).await;
}

#[tokio::test]
async fn one_app_on_two_domains() {
    let host = Host::default();
    keep_apart(&host, host.builder().public_url(ABROAD)).await;
}

async fn keep_apart(host: &Host, builder: Builder<(), (), Unfilled>) {
    let known = oauth::Client::new("desk", "Desk", ["http://127.0.0.1/callback"]);
    let builder = builder.oauth(host.oauth().configure(|config| config.clients.push(known)));
    let app = Client::of(builder.action(ASK, async |call, _| {
        Ok(call.ask([("roots", InputRequest::roots())]).map(|_| true)?)
    }));
    let [mut home, mut abroad] = [ORIGIN, ABROAD].map(|origin| Client {
        backend: app.backend.clone(),
        origin,
        id: "desk".to_owned(),
        cookies: Vec::new(),
    });
    let (ours, theirs) = (
        home.connect("approve").await,
        abroad.connect("approve").await,
    );

    // Tokens. A refusal abroad must not end the grant either.
    assert_eq!(abroad.initialize(&ours.access).await.status(), 401);
    assert_eq!(json(&abroad.refresh(&ours).await)["error"], "invalid_grant");
    assert_eq!(home.initialize(&ours.access).await.status(), 200);
    assert_eq!(home.refresh(&ours).await.status(), 200);

    // A legacy session.
    let session = home.session(&ours.access).await;
    assert_eq!(
        abroad.call(&theirs.access, &session, "who").await.status(),
        404
    );
    assert_eq!(home.call(&ours.access, &session, "who").await.status(), 200);

    // Request state.
    let asked = ask(&home, &ours.access, json!({})).await;
    let state = asked["result"]["requestState"].as_str().unwrap();
    let again = json!({ "requestState": state, "inputResponses": { "roots": { "roots": [] } } });
    assert_eq!(
        ask(&abroad, &theirs.access, again.clone()).await["error"]["code"],
        -32602
    );
    let answered = ask(&home, &ours.access, again).await;
    assert_eq!(answered["result"]["structuredContent"]["value"], true);

    // The proof of a consent form, even with the cookies that it was shown with; and its code.
    let consent = home.authorize().await;
    abroad.cookies.clone_from(&home.cookies);
    assert!(
        !abroad
            .submit(&consent, "decision=approve")
            .await
            .contains("code=")
    );
    let code = between(
        &home.submit(&consent, "decision=approve").await,
        "code=",
        '&',
    );
    let redeem = format!("authorization_code&code={code}&code_verifier={VERIFIER}");
    assert_eq!(json(&abroad.token(&redeem).await)["error"], "invalid_grant");
    assert_eq!(home.token(&redeem).await.status(), 200);

    // The proof of a sign-in form.
    home.cookies.clear();
    let (form, typed) = (
        home.authorize().await,
        format!("email=ada&password={PASSWORD}"),
    );
    abroad.cookies.clone_from(&home.cookies);
    let signed_in = |client: &Client| client.cookies.contains(&"user=ada".to_owned());
    abroad.submit(&form, &typed).await;
    home.submit(&form, &typed).await;
    assert_eq!([signed_in(&home), signed_in(&abroad)], [true, false]);
}

async fn ask(client: &Client, token: &str, mut params: Value) -> Value {
    params["name"] = json!("ask");
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "roots": {} },
    });
    let headers = [
        ("authorization", &*format!("Bearer {token}")),
        ("content-type", "application/json"),
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "ask"),
    ];
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    json(
        &client
            .send("POST", "/__clank/mcp", &headers, &body.to_string())
            .await,
    )
}
