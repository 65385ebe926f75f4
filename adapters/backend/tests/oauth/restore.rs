//! Signing everyone out, as after restoring a backup.

use mcp_backend::Tenant;
use mcp_backend::store::{Commit, Scan, Store};

use crate::app::{Client, Host, VERIFIER, between};

#[tokio::test]
async fn one_call_ends_every_grant_code_and_page_of_every_tenant() {
    let host = Host::default();
    let tenant = |name: &str| Tenant::new(&format!("https://{name}.example"), name, name).ok();
    let resolve = move |head: &http::request::Parts| {
        tenant(
            head.headers["host"]
                .to_str()
                .ok()?
                .strip_suffix(".example")?,
        )
    };
    // These names sort on either side of the slash that ends a prefix.
    let tenants = [
        "https://a.example",
        "https://a-b.example",
        "https://a0.example",
    ];
    let mut clients = Vec::from(tenants.map(|origin| Client {
        origin,
        ..Client::of(host.builder().tenants(resolve).oauth(host.oauth()))
    }));
    clients.push(host.client());
    let mut held = Vec::new();
    for client in &mut clients {
        let tokens = client.connect("approve").await;
        let page = client.authorize().await;
        let code = between(
            &client.submit(&page, "decision=approve").await,
            "code=",
            '&',
        );
        held.push((tokens, code, client.authorize().await));
    }
    let file = "tenant/a/bucket/ada/files/o/oauth/grant/notes.txt";
    let _ = host.commit(Commit::new().put(file, "kept", None)).await;
    host.wait(1);

    assert_eq!(host.client().backend.sign_out_everyone().await, Ok(4));
    for (client, (tokens, code, page)) in clients.iter_mut().zip(held) {
        assert_eq!(client.initialize(&tokens.access).await.status(), 401);
        assert_eq!(client.refresh(&tokens).await.status(), 400);
        let grant = format!("authorization_code&code={code}&code_verifier={VERIFIER}");
        assert_eq!(client.token(&grant).await.status(), 400);
        assert_eq!(client.submit(&page, "decision=approve").await, "");

        let again = client.connect("approve").await;
        assert_eq!(client.initialize(&again.access).await.status(), 200);
    }
    assert_eq!(host.scan(&Scan::new(file, 1)).await.unwrap().len(), 1);
}
