//! Signing everyone out, as after restoring a backup.

use mcp_backend::Tenant;
use mcp_backend::store::{Commit, Scan, Store};

use crate::app::{Host, client_of, connect, initialize};

#[tokio::test(start_paused = true)]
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
    let tenants = ["a.example", "a-b.example", "a0.example"];
    let mut clients = Vec::from(tenants.map(|name| {
        let mut client = client_of(host.builder().tenants(resolve).oauth(host.oauth()));
        client.http.host = name.to_owned();
        client
    }));
    clients.push(host.client());
    let mut held = Vec::new();
    for client in &mut clients {
        let tokens = connect(client).await;
        let page = client.form("").await;
        let code = client.approve(&page).await;
        held.push((tokens, code, client.form("").await));
    }
    let file = "tenant/a/bucket/ada/files/o/oauth/grant/notes.txt";
    let _ = host.commit(Commit::new().put(file, "kept", None)).await;
    host.wait(1);

    assert_eq!(host.client().http.backend.sign_out_everyone().await, Ok(4));
    for (client, (tokens, code, page)) in clients.iter_mut().zip(held) {
        assert_eq!(initialize(client, &tokens.access_token).await.status(), 401);
        assert_eq!(client.refresh(&tokens).await.status(), 400);
        assert_eq!(client.redeem(&code).await.status(), 400);
        assert_eq!(
            client
                .submit(&page, "decision=approve")
                .await
                .header("location"),
            ""
        );

        let again = connect(client).await;
        assert_eq!(initialize(client, &again.access_token).await.status(), 200);
    }
    assert_eq!(host.scan(&Scan::new(file, 1)).await.unwrap().len(), 1);
}
