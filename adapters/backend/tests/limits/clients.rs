//! What an OAuth client may send, how many may register, and fetching their documents.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::StreamBody;
use mcp_backend::oauth::{DocumentRequest, Fetcher, HostError};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::{
    app::{self, MILLISECOND, Requests, client_of, padded, pass, stored},
    bounds::{KIB, Scale, within},
    visitor::{
        CALLBACK, Grants, anonymous, named, new_client, protected, protected_from, protected_with,
        register, signed_in,
    },
};

#[test]
fn a_body_may_have_64_kib() {
    within(1, async || {
        let app = protected();
        let post = async |endpoint: &str, length| {
            let body = padded(json!({ "redirect_uris": [CALLBACK] }).to_string(), length);
            let request =
                Request::post(format!("/__clank/oauth/{endpoint}")).body(StreamBody::new(body));
            client_of(&app).send(request.unwrap()).await
        };
        assert_eq!(post("register", 64 * KIB).await.status(), 201);
        for endpoint in [
            "register",
            "token",
            "revoke",
            "authorize",
            "sign-in",
            "access",
            "grants",
        ] {
            for length in [64 * KIB + 1, 6_400 * KIB] {
                post(endpoint, length)
                    .await
                    .assert(413, "limit of 65536 bytes")
                    .await;
            }
        }
    });
}

#[test]
fn state_may_have_4_kib() {
    within(2, async || {
        let mut ada = signed_in(&protected(), "ada").await;
        let state = |length| format!("&state={}", "s".repeat(length));
        ada.authorize(&state(4 * KIB))
            .await
            .assert(200, "name=\"proof\"")
            .await;
        ada.authorize(&state(4 * KIB + 1))
            .await
            .assert(400, "limit of 4096 bytes")
            .await;
        // A hundred times is more than an `http::Uri` holds, so the HTTP server refuses that.
        ada.authorize(&state(63 * KIB))
            .await
            .assert(414, "limit of 32768 bytes")
            .await;
    });
}

#[test]
fn a_client_may_have_10_redirect_uris_of_2_kib() {
    within(4, async || {
        let app = protected();
        for (count, length, status, words) in [
            (10, 2 * KIB, 201, "client_id"),
            (11, 30, 400, "limit of 10"),
            (1_000, 30, 400, "limit of 10"),
            (1, 2 * KIB + 1, 400, "limit of 2048"),
            (1, 200 * KIB, 413, "limit of 65536"),
        ] {
            let uri = CALLBACK.to_owned() + &"x".repeat(length - CALLBACK.len());
            let metadata = json!({ "redirect_uris": vec![uri; count] });
            register(&app, &metadata).await.assert(status, words).await;
        }
        assert_eq!(stored(&app, "oauth/client/").await.0, 1);
    });
}

counted! { registrations: 10_000, within 16; lowered to 20, within 2 }
async fn registrations(scale: Scale) {
    let app = protected_with(|config| scale.apply(&mut config.limits.unused_clients));
    let mut ada = signed_in(&app, "ada").await;
    let tokens = ada.tokens().await;
    let oldest = new_client(&app).await;
    let is_known = async |id: &str| named(&app, id, "bob").authorize("").await.status() == 200;
    let mut newcomer = String::new();
    for count in 2..=scale.attempts {
        let id = new_client(&app).await;
        if count == scale.attempts / 2 {
            newcomer = id;
        }
        if [scale.limit, scale.limit + 1].contains(&count) {
            assert_eq!(is_known(&oldest).await, count == scale.limit);
        }
    }
    assert_eq!(stored(&app, "oauth/client/").await.0, scale.limit + 1);
    assert!(stored(&app, "").await.0 < 2 * scale.limit + 10);

    // It registered in the midst of the flood, which may have gone round many times since.
    named(&app, &newcomer, "bob")
        .connect()
        .await
        .assert_served()
        .await;
    ada.refresh(&tokens).await.assert(200, "access_token").await;
}

/// Like `mcp-backend-fetch`, it has 64 turns. A URL with `slow` in it takes five seconds to fail.
struct Vendors(Semaphore);

impl Fetcher for Vendors {
    async fn fetch(&self, request: &DocumentRequest) -> Result<Response<Bytes>, HostError> {
        let _turn = self.0.try_acquire()?;
        if request.url.contains("slow") {
            pass(Duration::from_secs(5)).await;
            return Err("no answer".into());
        }
        let document = json!({ "client_id": request.url, "redirect_uris": [CALLBACK] });
        Ok(Response::new(document.to_string().into()))
    }
}

#[test]
fn slow_documents_take_four_turns_of_a_user_and_none_of_a_stranger() {
    within(8, async || {
        let app = protected_from(app::builder(), |oauth| {
            oauth.fetcher(Vendors(Semaphore::new(64)))
        });
        let mut pages = Vec::new();
        for number in 0..400 {
            let url = format!("https://slow{number}.example/client.json");
            for mut visitor in [anonymous(&app, &url), named(&app, &url, "eve")] {
                pages.push(tokio::spawn(
                    async move { visitor.authorize("").await.status() },
                ));
            }
            pass(MILLISECOND).await;
        }
        assert_eq!(pages.iter().filter(|page| !page.is_finished()).count(), 4);
        let document = "https://vendor.example/client.json";
        named(&app, document, "ada")
            .connect()
            .await
            .assert_served()
            .await;

        pass(Duration::from_secs(5)).await;
        let mut eve = named(&app, "https://other.example/client.json", "eve");
        assert_eq!(eve.authorize("").await.status(), 200);
    });
}
