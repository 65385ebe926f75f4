//! What legacy sessions and tasks leave in the store.

use std::time::Duration;

use http::Method;
use mcp_backend::testing::{LEGACY, Reply};
use serde_json::{Value, json};

use crate::{
    app::{
        Client, DAY, MILLISECOND, Requests, client_at, client_of, pass, public, public_with, stored,
    },
    bounds::{KIB, MIB, Scale, within},
};

async fn ping(client: &Client) -> u16 {
    client.request("ping", json!({})).await.status()
}

async fn end(session: &Client) {
    let request = session.head(Method::DELETE).body(String::new());
    let reply = session.send(request.unwrap()).await;
    assert!(reply.0.status().is_success());
}

async fn subscribe(session: &Client, number: usize, length: usize) -> Reply {
    let uri = format!("note://{number:0>0$}", length - "note://".len());
    session
        .request("resources/subscribe", json!({ "uri": uri }))
        .await
}

#[test]
fn a_session_and_its_record_last_30_days() {
    within(2, async || {
        let session = client_of(&public()).in_session(LEGACY).await;
        subscribe(&session, 1, 20).await.result().await;
        pass(30 * DAY - MILLISECOND).await;
        assert_eq!(ping(&session).await, 200);
        for wait in [MILLISECOND, 2_970 * DAY] {
            pass(wait).await;
            assert_eq!(ping(&session).await, 404);
        }
        pass(MILLISECOND).await;
        assert_eq!(stored(&session.backend, "session/").await, (0, 0));
    });
}

#[test]
fn a_session_may_follow_100_uris_of_2_kib() {
    within(2, async || {
        let session = client_of(&public()).in_session(LEGACY).await;
        for length in [2 * KIB + 1, 60 * KIB] {
            subscribe(&session, 0, length)
                .await
                .assert(200, "limit of 2048")
                .await;
        }
        subscribe(&session, 0, 2 * KIB).await.result().await;
        for number in 1..100 {
            subscribe(&session, number, 10).await.result().await;
        }
        subscribe(&session, 100, 10)
            .await
            .assert(200, "limit of 100 resource")
            .await;
    });
}

mod session_records {
    use crate::bounds::{Scale, within};

    #[test]
    fn a_hundred_times_a_lowered_setting() {
        within(2, async || super::session_records(Scale::lowered(20)).await);
    }

    #[test]
    #[ignore = "slow; run it in release"]
    fn a_hundred_times_the_default() {
        within(80, async || {
            super::session_records(Scale::by_default(100_000, 10_000_000)).await
        });
    }
}

/// The record of an ended session is what makes its id fail, so a ping shows whether it is kept.
async fn session_records(scale: Scale) {
    let app = public_with(|limits| scale.apply(&mut limits.session_records));
    let (honest, stranger) = (client_at(&app, 1), client_at(&app, 2));
    let (honest, first) = (
        honest.in_session(LEGACY).await,
        stranger.in_session(LEGACY).await,
    );
    end(&honest).await;
    end(&first).await;
    for count in 3..=scale.attempts {
        end(&stranger.in_session(LEGACY).await).await;
        if [scale.limit, scale.limit + 1, scale.attempts].contains(&count) {
            assert_eq!(stored(&app, "session/").await.0, scale.limit);
            assert_eq!(ping(&first).await == 404, count == scale.limit);
            assert_eq!(ping(&honest).await, 404);
        }
    }
}

#[test]
fn large_session_records_count_by_their_size() {
    within(2, async || {
        let app = public_with(|limits| limits.session_records = 50);
        for _ in 0..50 {
            let session = client_of(&app).in_session(LEGACY).await;
            for number in 0..4 {
                subscribe(&session, number, 2 * KIB).await.result().await;
            }
        }
        assert!((40 * KIB..=50 * KIB).contains(&stored(&app, "session/").await.1));
    });
}

async fn task(client: &Client, millis: u64, bytes: usize) -> Value {
    let arguments = json!({ "task": true, "millis": millis, "bytes": bytes });
    client.work(arguments).await.result().await
}

async fn status(client: &Client, task: &Value) -> Value {
    let reply = client
        .request("tasks/get", json!({ "taskId": task["taskId"] }))
        .await;
    reply.json().await["result"]["status"].take()
}

#[test]
fn a_task_may_run_for_an_hour_and_is_kept_for_two() {
    within(2, async || {
        let client = client_of(&public());
        let in_time = task(&client, 3_599_999, 0).await;
        let late = [
            task(&client, 3_600_001, 0).await,
            task(&client, 360_000_000, 0).await,
        ];
        pass(Duration::from_hours(2) - MILLISECOND).await;
        assert_eq!(status(&client, &in_time).await, "completed");
        for task in &late {
            assert_eq!(status(&client, task).await, "failed");
        }
        pass(MILLISECOND).await;
        assert_eq!(status(&client, &in_time).await, Value::Null);
    });
}

mod task_records {
    use crate::bounds::{MIB, Scale, within};

    #[test]
    fn a_hundred_times_a_lowered_setting() {
        within(2, async || {
            super::task_records(Scale::lowered(MIB / 4)).await
        });
    }

    #[test]
    #[ignore = "slow; run it in release"]
    fn four_times_the_default() {
        within(320, async || {
            super::task_records(Scale::by_default(256 * MIB, 1_024 * MIB)).await
        });
    }
}

async fn task_records(scale: Scale) {
    let app = public_with(|limits| scale.apply(&mut limits.task_bytes));
    let (honest, eager, size) = (client_at(&app, 0), client_at(&app, 1), scale.limit / 32);
    let kept = task(&honest, 1, 10).await;

    // At half of the limit, one caller gets results in place of tasks.
    let mut tasks = 0;
    while task(&eager, 0, size).await["taskId"].is_string() {
        pass(MILLISECOND).await;
        tasks += 1;
    }
    assert!((14..=16).contains(&tasks), "{tasks}");
    assert_eq!(task(&eager, 0, 2).await["content"][0]["text"], "xx");

    for peer in 2..scale.attempts / size {
        assert!(task(&client_at(&app, peer), 0, size).await["taskId"].is_string());
        pass(MILLISECOND).await;
    }
    assert!((scale.limit / 2..=scale.limit).contains(&stored(&app, "task/").await.1));
    assert_eq!(status(&honest, &kept).await, "completed");
}

#[test]
fn tasks_that_have_expired_count_no_longer() {
    within(2, async || {
        let client = client_of(&public_with(|limits| limits.task_bytes = MIB / 8));
        for (wait, is_task) in [
            (Duration::ZERO, true),
            (MILLISECOND, false),
            (DAY / 12, true),
        ] {
            pass(wait).await;
            assert_eq!(
                task(&client, 0, MIB / 16).await["taskId"].is_string(),
                is_task
            );
        }
    });
}
