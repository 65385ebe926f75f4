//! The calls and streams of one caller, and of one process.

use std::time::Duration;

use mcp_backend::testing::Reply;
use serde_json::json;
use tokio::time::Instant;

use crate::{
    app::{
        self, Client, MILLISECOND, Requests, client_at, client_of, pass, public, public_with, runs,
    },
    bounds::{Scale, within},
    visitor::{Grants, protected_from, signed_in},
};

counted! { calls_of_one_peer: 6_000, within 2; lowered to 20, within 2 }
async fn calls_of_one_peer(scale: Scale) {
    let app = public_with(|limits| scale.apply(&mut limits.calls_per_minute));
    call_too_often(scale, client_at(&app, 1), client_at(&app, 2)).await;
}

counted! { calls_of_one_user: 6_000, within 2; lowered to 20, within 2 }
async fn calls_of_one_user(scale: Scale) {
    let mut limits = mcp_backend::Limits::default();
    scale.apply(&mut limits.calls_per_minute);
    let app = protected_from(app::builder().limits(limits), |oauth| oauth);
    let (mut ada, mut bo) = (signed_in(&app, "ada").await, signed_in(&app, "bo").await);
    let other_grant = ada.connect().await;
    call_too_often(scale, ada.connect().await, bo.connect().await).await;
    for _ in 1..scale.limit {
        other_grant.assert_served().await;
    }
    assert_eq!(other_grant.work(json!({})).await.status(), 429);
}

async fn call_too_often(scale: Scale, eager: Client, other: Client) {
    for _ in 0..scale.limit {
        assert_eq!(eager.work(json!({})).await.status(), 200);
    }
    pass(Duration::from_secs(20)).await;
    let words = format!("limit of {} calls a minute", scale.limit);
    for _ in scale.limit..scale.attempts {
        assert_retry(eager.work(json!({})).await, 429, "40", &words).await;
    }
    assert_eq!(runs(&eager.backend), scale.limit);
    other.assert_served().await;

    pass(Duration::from_secs(40) - MILLISECOND).await;
    assert_retry(eager.work(json!({})).await, 429, "1", &words).await;
    pass(MILLISECOND).await;
    eager.assert_served().await;
}

async fn assert_retry(reply: Reply, status: u16, seconds: &str, words: &str) {
    assert_eq!(reply.header("retry-after"), seconds);
    reply.assert(status, words).await;
}

#[test]
fn a_peer_or_a_user_may_hold_64_streams() {
    within(2, async || {
        let (public, protected) = (public(), protected_from(app::builder(), |oauth| oauth));
        let mut ada = signed_in(&protected, "ada").await;
        let mut bo = signed_in(&protected, "bo").await;
        for (eager, other, attempts) in [
            (client_at(&public, 1), client_at(&public, 2), 6_400),
            (ada.connect().await, bo.connect().await, 65),
        ] {
            let mut open = Vec::new();
            for _ in 0..32 {
                open.extend([eager.listen().await, eager.work(long_call()).await]);
            }
            assert!(open.iter().all(|reply| reply.status() == 200));
            for _ in 64..attempts {
                assert_retry(eager.listen().await, 429, "1", "limit of 64 open streams").await;
            }
            assert_retry(
                eager.work(json!({})).await,
                429,
                "1",
                "limit of 64 open streams",
            )
            .await;
            other.assert_served().await;

            open.pop();
            pass(MILLISECOND).await;
            eager.assert_served().await;
        }
    });
}

/// Its stream opens at once, and it runs for a minute.
fn long_call() -> serde_json::Value {
    json!({ "reports": 1, "millis": 60_000 })
}

counted! { calls_and_streams_in_flight: 20_000, within 80; lowered to 20, within 2 }
async fn calls_and_streams_in_flight(scale: Scale) {
    let app = public_with(|limits| scale.apply(&mut limits.in_flight));
    let (stranger, listeners) = (client_of(&app), scale.limit / 10 * 9);
    let mut open = Vec::new();
    for _ in 0..listeners {
        open.push(stranger.listen().await);
    }
    assert_retry(
        stranger.listen().await,
        503,
        "1",
        &format!("limit of {listeners} calls"),
    )
    .await;
    client_at(&app, 1).assert_served().await;

    for _ in listeners..scale.limit {
        open.push(stranger.work(long_call()).await);
    }
    assert!(open.iter().all(|reply| reply.status() == 200));
    let words = format!("limit of {} calls and streams", scale.limit);
    for _ in scale.limit..scale.attempts {
        assert_retry(stranger.work(long_call()).await, 503, "1", &words).await;
    }
    open.swap_remove(0);
    client_at(&app, 1).assert_served().await;
}

#[test]
fn a_stream_is_kept_alive_every_15_seconds() {
    within(2, async || {
        let mut stream = client_of(&public()).listen().await;
        let (_acknowledgement, opened) = (stream.frame().await, Instant::now());
        for beat in 1..=100 {
            assert_eq!(stream.frame().await.unwrap(), ":\n\n");
            assert_eq!(opened.elapsed(), beat * Duration::from_secs(15));
        }
    });
}

#[test]
fn a_call_may_run_for_5_minutes() {
    within(2, async || {
        let client = client_of(&public());
        client
            .work(json!({ "millis": 299_999, "bytes": 2 }))
            .await
            .assert(200, "xx")
            .await;
        for millis in [300_001, 30_000_000] {
            let began = Instant::now();
            client
                .work(json!({ "millis": millis }))
                .await
                .assert(200, "TIMED_OUT")
                .await;
            assert_eq!(began.elapsed(), Duration::from_mins(5));
        }
    });
}

#[test]
fn a_question_waits_for_10_minutes() {
    within(2, async || {
        let client = client_of(&public()).in_session("2025-11-25").await;
        let began = Instant::now();
        let result = client.work(json!({ "ask": true })).await.result().await;
        assert_eq!(
            (&result["isError"], began.elapsed()),
            (&json!(true), Duration::from_mins(10))
        );
    });
}
