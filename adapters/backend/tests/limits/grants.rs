//! How long credentials last, and how many grants a user may have.

use std::time::Duration;

use mcp_backend::testing::Tokens;
use serde_json::json;

use crate::{
    app::{DAY, MILLISECOND, Requests, pass, stored},
    bounds::{Scale, within},
    visitor::{Grants, Visitor, protected, protected_with, signed_in},
};

/// Just under `limit`, at it, and a hundred times it; each with whether that is in time.
fn around(limit: Duration) -> [(Duration, bool); 3] {
    [
        (limit - MILLISECOND, true),
        (limit, false),
        (100 * limit, false),
    ]
}

async fn ada() -> Visitor {
    signed_in(&protected(), "ada").await
}

#[test]
fn a_code_lasts_5_minutes() {
    within(2, async || {
        for (wait, in_time) in around(Duration::from_mins(5)) {
            let mut ada = ada().await;
            let code = ada.code().await;
            pass(wait).await;
            let (status, words) = if in_time {
                (200, "access_token")
            } else {
                (400, "invalid_grant")
            };
            ada.redeem(&code).await.assert(status, words).await;
        }
    });
}

#[test]
fn a_consent_form_lasts_5_minutes() {
    within(2, async || {
        for (wait, in_time) in around(Duration::from_mins(5)) {
            let mut ada = ada().await;
            let form = ada.form("").await;
            pass(wait).await;
            match ada.submit(&form, "decision=approve").await {
                reply if in_time => assert!(reply.header("location").contains("code=")),
                reply => reply.assert(403, "Start again").await,
            }
        }
    });
}

#[test]
fn an_access_token_lasts_an_hour() {
    within(2, async || {
        for (wait, in_time) in around(Duration::from_hours(1)) {
            let agent = ada().await.connect().await;
            pass(wait).await;
            assert_eq!(
                agent.work(json!({})).await.status(),
                if in_time { 200 } else { 401 }
            );
        }
    });
}

#[test]
fn a_refresh_token_lasts_30_days() {
    within(2, async || {
        for (wait, in_time) in around(30 * DAY) {
            let mut ada = ada().await;
            let tokens = ada.tokens().await;
            pass(wait).await;
            // Years later, the client's registration has gone too.
            let (status, words) = if in_time {
                (200, "access_token")
            } else {
                (400, "invalid_")
            };
            ada.refresh(&tokens).await.assert(status, words).await;
        }
    });
}

#[test]
fn a_refresh_may_be_retried_for_15_minutes() {
    within(2, async || {
        for (wait, in_time) in around(Duration::from_mins(15)) {
            let mut ada = ada().await;
            let spent = ada.tokens().await;
            let next = Tokens::of(ada.refresh(&spent).await).await;
            pass(wait).await;
            let retried = ada.refresh(&spent).await.json().await;
            assert_eq!(retried["refresh_token"] == next.refresh_token, in_time);
            assert_eq!(
                ada.refresh(&next).await.status(),
                if in_time { 200 } else { 400 }
            );
        }
    });
}

counted! { grants_of_one_user: 100, within 2; lowered to 3, within 2 }
async fn grants_of_one_user(scale: Scale) {
    let app = protected_with(|config| scale.apply(&mut config.limits.grants_per_user));
    let mut ada = signed_in(&app, "ada").await;
    let first = ada.tokens().await;
    for _ in 1..scale.limit {
        assert!(!ada.tokens().await.access_token.is_empty());
    }
    let mut code = String::new();
    for _ in scale.limit..scale.attempts {
        // Spent forms are remembered for ten minutes, so it is their rate that bounds them.
        pass(Duration::from_secs(1)).await;
        code = ada.code().await;
        ada.redeem(&code)
            .await
            .assert(400, &format!("limit of {} grants", scale.limit))
            .await;
    }
    assert_eq!(stored(&app, "oauth/grant/").await.0, scale.limit);
    assert!(stored(&app, "oauth/code/").await.0 <= 100);
    signed_in(&app, "bob")
        .await
        .connect()
        .await
        .assert_served()
        .await;

    assert_eq!(ada.revoke(&first.refresh_token).await.status(), 200);
    ada.redeem(&code).await.assert(200, "access_token").await;
}
