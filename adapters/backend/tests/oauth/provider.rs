//! An app whose tokens are another server's.

use mcp_backend::Timestamp;
use mcp_backend::oauth::{AccountError, HostError, Provider, TokenCheck, Verified, Visit};
use serde_json::json;

use crate::app::{Client, Host, client_of, initialize, session};

struct Introspection;

impl TokenCheck for Introspection {
    type User = String;

    async fn check(
        &self,
        token: &str,
        audience: &str,
        _: Visit<'_>,
    ) -> Result<Option<Verified<String>>, HostError> {
        let expires_at = match token {
            "good" => None,
            "expired" => Some(Timestamp::from_millis(1)),
            "unlucky" => return Err("the provider is down".into()),
            _ => return Ok(None),
        };
        let (subject, scopes) = ("ada".to_owned(), vec!["agent:write".to_owned()]);
        Ok(Some(Verified {
            user: format!("ada at {audience}"),
            subject,
            scopes,
            expires_at,
        }))
    }
}

fn client() -> Client {
    let provider = Provider::new("https://login.example/", Introspection);
    client_of(Host::default().builder().identity_provider(provider))
}

#[tokio::test(start_paused = true)]
async fn only_the_resource_metadata_is_served() {
    let client = client();
    let metadata = client
        .http
        .fetch(
            "GET",
            "/.well-known/oauth-protected-resource/__clank/mcp",
            &[],
            "",
        )
        .await;
    assert_eq!(
        metadata.json().await["authorization_servers"][0],
        "https://login.example/"
    );
    assert_eq!(
        client
            .http
            .fetch("GET", "/.well-known/oauth-authorization-server", &[], "")
            .await
            .status(),
        404
    );
    assert_eq!(
        client.http.backend.account("ada").revoke_all().await,
        Err(AccountError::NoGrants)
    );
    assert_eq!(client.http.backend.account("ada").erase().await, Ok(0));
}

#[tokio::test(start_paused = true)]
async fn the_hosts_check_decides_and_its_scopes_imply_others() {
    let client = client();
    let agent = session(&client, "good").await;
    assert_eq!(
        agent.call("who", json!({})).await["structuredContent"]["value"],
        "ada at https://todo.example/__clank/mcp"
    );
    for (token, status) in [("bad", 401), ("expired", 401), ("", 401), ("unlucky", 503)] {
        let reply = initialize(&client, token).await;
        let challenged = reply.header("www-authenticate").contains("invalid_token");
        assert_eq!(
            (reply.status(), challenged),
            (status, status == 401),
            "{token}"
        );
    }
}
