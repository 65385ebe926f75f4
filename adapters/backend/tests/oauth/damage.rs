//! Revoking when one of the user's records is damaged.

use mcp_backend::oauth::{EventKind, Revocation};
use mcp_backend::store::{Commit, Scan, Store};

use crate::app::{Client, Host, Tokens, VERIFIER, between, header, json};

const GRANTS: &str = "/__clank/oauth/grants";
const INBOX: &str = "/__clank/oauth/access";
const DAMAGE: [&[u8]; 4] = [b"", b"damaged", b"\x01{\"grants\":[\"", b"\x01{}"];
const LATER_FORMAT: &[u8] = b"\x02{}";

/// Replaces the first record of this kind.
async fn overwrite(host: &Host, kind: &str, value: &[u8]) {
    let scan = Scan::new(format!("oauth/{kind}/"), 1);
    let key = host.scan(&scan).await.unwrap().remove(0).key;
    let _ = host.commit(Commit::new().put(key, value, None)).await;
}

/// Ada's two grants, oldest first.
async fn two_grants() -> (Host, Client, [Tokens; 2]) {
    let host = Host::default();
    let mut client = host.client();
    let older = client.connect("approve").await;
    host.wait(1);
    let newer = client.connect("approve").await;
    (host, client, [older, newer])
}

async fn statuses(client: &Client, [older, newer]: &[Tokens; 2]) -> [u16; 2] {
    let status = async |tokens: &Tokens| client.initialize(&tokens.access).await.status().as_u16();
    [status(older).await, status(newer).await]
}

async fn revoke_first_in_inbox(client: &mut Client) {
    let page = client.browse("GET", INBOX, "").await;
    let field = |name| between(page.body(), &format!("name=\"{name}\" value=\""), '"');
    let form = format!(
        "csrf={}&grant={}&decision=revoke",
        field("csrf"),
        field("grant")
    );
    assert_eq!(client.browse("POST", INBOX, &form).await.status(), 303);
}

#[tokio::test]
async fn the_inbox_lists_and_revokes_over_a_damaged_account() {
    for damage in DAMAGE {
        let (host, mut client, tokens) = two_grants().await;
        overwrite(&host, "account", damage).await;
        revoke_first_in_inbox(&mut client).await;
        assert_eq!(statuses(&client, &tokens).await, [200, 401]);

        overwrite(&host, "account", damage).await;
        let listing = json(&client.browse("GET", GRANTS, "").await);
        assert_eq!(listing["grants"].as_array().unwrap().len(), 1);
        overwrite(&host, "account", damage).await;
        let path = format!("{GRANTS}/{}", listing["grants"][0]["id"].as_str().unwrap());
        let csrf = listing["csrfToken"].as_str().unwrap();
        let headers = [("cookie", "user=ada"), ("x-clank-csrf", csrf)];
        assert_eq!(
            client.send("DELETE", &path, &headers, "").await.status(),
            200
        );
        assert_eq!(statuses(&client, &tokens).await, [401, 401]);
    }
}

#[tokio::test]
async fn a_client_and_a_reuse_revoke_over_an_account_that_cannot_be_read() {
    for value in DAMAGE.into_iter().chain([LATER_FORMAT]) {
        for why in [
            Revocation::Client,
            Revocation::TokenReused,
            Revocation::CodeReused,
        ] {
            let (host, client, tokens) = two_grants().await;
            let Tokens { code, refresh, .. } = &tokens[1];
            overwrite(&host, "account", value).await;
            match why {
                Revocation::Client => {
                    let form = format!("client_id={}&token={refresh}", client.id);
                    client
                        .send("POST", "/__clank/oauth/revoke", &[], &form)
                        .await
                }
                Revocation::TokenReused => {
                    client.refresh(&tokens[1]).await;
                    host.wait(900);
                    client.refresh(&tokens[1]).await
                }
                _ => {
                    let grant = format!("authorization_code&code={code}&code_verifier={VERIFIER}");
                    client.token(&grant).await
                }
            };
            assert_eq!(statuses(&client, &tokens).await, [200, 401]);
            let event = host.events.lock().unwrap().pop().unwrap();
            assert_eq!(event.kind, EventKind::Revoked(why));
        }
    }
}

#[tokio::test]
async fn the_host_ends_every_grant_code_and_page_of_an_account_that_cannot_be_read() {
    for value in DAMAGE.into_iter().chain([LATER_FORMAT]) {
        for erase in [false, true] {
            let (host, mut client, tokens) = two_grants().await;
            let (answered, open) = (client.authorize().await, client.authorize().await);
            let back = client.submit(&answered, "decision=approve").await;
            let code = between(&back, "code=", '&');
            overwrite(&host, "account", value).await;

            let account = client.backend.account("ada");
            if erase {
                assert_eq!(account.erase().await, Ok(2));
                let left = host.scan(&Scan::new("oauth/account/", 1)).await.unwrap();
                assert_eq!(left, []);
            } else {
                assert_eq!(account.revoke_all().await, Ok(2));
                assert_eq!(client.submit(&open, "decision=approve").await, "");
            }
            assert_eq!(statuses(&client, &tokens).await, [401, 401]);
            let grant = format!("authorization_code&code={code}&code_verifier={VERIFIER}");
            assert_eq!(client.token(&grant).await.status(), 400);
        }
    }
}

#[tokio::test]
async fn the_inbox_does_not_overwrite_a_later_format() {
    for kind in ["account", "grant"] {
        let (host, mut client, _) = two_grants().await;
        overwrite(&host, kind, LATER_FORMAT).await;
        host.commits.lock().unwrap().clear();
        let reply = client.browse("GET", GRANTS, "").await;
        assert_eq!(
            (reply.status().as_u16(), header(&reply, "retry-after")),
            (503, "1")
        );
        assert_eq!(*host.commits.lock().unwrap(), []);
    }
}

#[tokio::test]
async fn a_damaged_grant_does_not_hide_the_others_from_the_inbox() {
    let (host, mut client, tokens) = two_grants().await;
    overwrite(&host, "grant", b"damaged").await;
    revoke_first_in_inbox(&mut client).await;
    let mut statuses = statuses(&client, &tokens).await;
    statuses.sort_unstable();
    assert_eq!(statuses, [401, 503]);
}
