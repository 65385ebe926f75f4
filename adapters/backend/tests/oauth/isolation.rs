//! Two tenants on one store, and one app on two domains: nothing of one works at the other.
//!
//! The user, the client and the key are the same on both sides, and each thing that is refused
//! abroad is then shown to work at home.

use mcp_backend::testing::PASSWORD;
use mcp_backend::{Builder, InputRequest, Query, Tenant, Unfilled, oauth};
use serde_json::{Value, json};

use crate::app::{Client, Host, Nothing, ORIGIN, client_of, connect, initialize, session};

const ABROAD: &str = "https://other.example";
const ASK: Query<Nothing, bool> = Query::new("ask", "Ask for the client's roots.");

#[tokio::test(start_paused = true)]
async fn two_tenants_on_one_store() {
    let resolve = |head: &http::request::Parts| {
        let host = head.headers["host"].to_str().ok()?;
        Tenant::new(&format!("https://{host}"), host, host).ok()
    };
    let host = Host::default();
    keep_apart(&host, host.builder().tenants(resolve)).await;
}

#[tokio::test(start_paused = true)]
async fn one_app_on_two_domains() {
    let host = Host::default();
    keep_apart(&host, host.builder().public_url(ABROAD)).await;
}

async fn keep_apart(host: &Host, builder: Builder<(), (), Unfilled>) {
    let known = oauth::Client::new("desk", "Desk", ["http://127.0.0.1/callback"]);
    let builder = builder.oauth(host.oauth().configure(|config| config.clients.push(known)));
    let app = client_of(builder.action(ASK, async |call, _| {
        Ok(call.ask([("roots", InputRequest::roots())]).map(|_| true)?)
    }));
    let [mut home, mut abroad] = [ORIGIN, ABROAD].map(|origin| {
        let mut client = Client::new(app.http.clone());
        client.http.host = origin.replace("https://", "");
        client.http.capabilities = json!({ "roots": {} });
        client.id = "desk".to_owned();
        client
    });
    let (ours, theirs) = (connect(&mut home).await, connect(&mut abroad).await);

    // Tokens. A refusal abroad must not end the grant either.
    assert_eq!(initialize(&abroad, &ours.access_token).await.status(), 401);
    assert_eq!(
        abroad.refresh(&ours).await.json().await["error"],
        "invalid_grant"
    );
    assert_eq!(initialize(&home, &ours.access_token).await.status(), 200);
    assert_eq!(home.refresh(&ours).await.status(), 200);

    // A legacy session.
    let at_home = session(&home, &ours.access_token).await;
    let mut travelling = at_home.with_token(&theirs.access_token);
    travelling.host.clone_from(&abroad.http.host);
    for (agent, status) in [(travelling, 404), (at_home, 200)] {
        let reply = agent.request("tools/call", json!({ "name": "who" })).await;
        assert_eq!(reply.status(), status);
    }

    // Request state.
    let asked = ask(&home, &ours.access_token, json!({})).await;
    let state = asked["result"]["requestState"].as_str().unwrap();
    let again = json!({ "requestState": state, "inputResponses": { "roots": { "roots": [] } } });
    assert_eq!(
        ask(&abroad, &theirs.access_token, again.clone()).await["error"]["code"],
        -32602
    );
    let answered = ask(&home, &ours.access_token, again).await;
    assert_eq!(answered["result"]["structuredContent"]["value"], true);

    // The proof of a consent form, even with the cookies that it was shown with; and its code.
    let consent = home.form("").await;
    abroad.cookies.clone_from(&home.cookies);
    assert!(
        !abroad
            .submit(&consent, "decision=approve")
            .await
            .header("location")
            .contains("code=")
    );
    let code = home.approve(&consent).await;
    assert_eq!(
        abroad.redeem(&code).await.json().await["error"],
        "invalid_grant"
    );
    assert_eq!(home.redeem(&code).await.status(), 200);

    // The proof of a sign-in form.
    home.cookies.clear();
    let (form, typed) = (
        home.form("").await,
        format!("email=ada&password={PASSWORD}"),
    );
    abroad.cookies.clone_from(&home.cookies);
    let signed_in = |client: &Client| client.cookies.get("user").is_some_and(|user| user == "ada");
    abroad.submit(&form, &typed).await;
    home.submit(&form, &typed).await;
    assert_eq!([signed_in(&home), signed_in(&abroad)], [true, false]);
}

async fn ask(client: &Client, token: &str, mut params: Value) -> Value {
    params["name"] = json!("ask");
    let agent = client.http.with_token(token);
    agent.request("tools/call", params).await.json().await
}
