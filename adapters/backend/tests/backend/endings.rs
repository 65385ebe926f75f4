//! How a call ends: by disconnect, cancellation, shutdown or timeout.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_backend::*;
use serde_json::json;
use tokio::time::{Instant, timeout};

use crate::harness::*;

type Journal = Arc<Mutex<Vec<String>>>;

const WRITE: Mutation<(), bool> = Mutation::new("write", "Writes twice.");
const HASTY: Mutation<(), bool> = Mutation::new("hasty", "Writes twice.").safe_to_drop();
const READ: Query<(), bool> = Query::new("read", "Reads twice.");
const WATCH: Mutation<(), bool> = Mutation::new("watch", "Works until it is told to stop.");
const SECOND: Duration = Duration::from_secs(1);

fn note(call: &Call<Journal>, entry: impl Into<String>) {
    call.state().lock().unwrap().push(entry.into());
}

/// Takes two steps, four seconds apart.
async fn two_steps(call: Call<Journal>, (): ()) -> Result<bool, Error> {
    note(&call, "first");
    call.become_task().await;
    pass(4).await;
    note(
        &call,
        if call.is_stopping() {
            "second, told"
        } else {
            "second"
        },
    );
    Ok(true)
}

fn journaled() -> Builder<Journal> {
    let job = Mutation::<(), bool>::new("job", "Writes twice, as a task.");
    app()
        .state(Journal::default())
        .action(WRITE, two_steps)
        .action(HASTY, two_steps)
        .action(READ, two_steps)
        .action(job.task(TaskSupport::Optional), two_steps)
        .action(WATCH, async |call, ()| {
            call.stopping().await;
            Ok(true)
        })
        .around(async |call, next| {
            let output = next.run(call.clone()).await;
            pass(1).await;
            let failure = output
                .as_ref()
                .err()
                .and_then(|error| error.downcast_ref::<Failure>());
            note(
                &call,
                failure.map_or("hook ok".into(), |failure| format!("hook {}", failure.code)),
            );
            output
        })
}

fn journal(backend: &Backend<Journal>) -> Vec<String> {
    std::mem::take(&mut backend.state().lock().unwrap())
}

/// Calls `tool`, and hangs up after a second.
async fn hang_up(client: &Client<Journal>, tool: &str) {
    timeout(SECOND, client.call(tool, json!({})))
        .await
        .unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn a_started_mutation_runs_to_its_end_and_the_hook_sees_every_ending() {
    let backend = journaled().build().unwrap();
    let (modern, legacy) = (
        connect_to(&backend, MODERN).await,
        connect_to(&backend, LEGACY).await,
    );
    for (tool, expected) in [
        ("write", &["first", "second, told", "hook ok"][..]),
        ("hasty", &["first", "hook CANCELLED"]),
        ("read", &["first", "hook CANCELLED"]),
    ] {
        hang_up(&modern, tool).await;
        pass(10).await;
        assert_eq!(journal(&backend), expected, "{tool} after a disconnect");

        let cancel = async {
            pass(1).await;
            cancel(&legacy).await;
        };
        let (mut call, ()) = tokio::join!(legacy.start(tool, json!({})), cancel);
        assert_eq!(call.message().await, None);
        pass(10).await;
        assert_eq!(journal(&backend), expected, "{tool} after a cancellation");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_task_that_writes_runs_to_its_end_and_stays_cancelled() {
    let client = connect(journaled(), MODERN).await;
    let task = json!({ "taskId": client.call("job", json!({})).await["taskId"] });
    client
        .request("tasks/cancel", task.clone())
        .await
        .result()
        .await;
    pass(10).await;
    assert_eq!(
        journal(&client.backend),
        ["first", "second, told", "hook ok"]
    );
    assert_eq!(
        client.request("tasks/get", task).await.result().await["status"],
        "cancelled"
    );
}

#[tokio::test(start_paused = true)]
async fn a_mutation_of_the_app_itself_outlives_its_future_and_is_waited_for() {
    let backend = journaled().build().unwrap();
    timeout(SECOND, backend.as_user(()).call(WRITE, ()))
        .await
        .unwrap_err();
    backend.shutdown(60 * SECOND).await;
    assert_eq!(journal(&backend), ["first", "second, told", "hook ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_waits_for_a_mutation_whose_client_has_gone() {
    let (client, began) = (connect(journaled(), MODERN).await, Instant::now());
    hang_up(&client, "write").await;
    client.backend.shutdown(60 * SECOND).await;
    assert_eq!(
        journal(&client.backend),
        ["first", "second, told", "hook ok"]
    );
    assert_eq!(began.elapsed(), 5 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_tells_a_mutation_at_once_and_sends_its_result() {
    let client = connect(journaled(), MODERN).await;
    let shut_down = async {
        pass(100).await;
        client.backend.shutdown(2 * SECOND).await;
    };
    let (result, ()) = tokio::join!(client.call("watch", json!({})), shut_down);
    assert_eq!(result["structuredContent"]["value"], true);
}

#[tokio::test(start_paused = true)]
async fn past_the_grace_only_a_query_is_told_to_try_again() {
    for version in [MODERN, LEGACY] {
        for (tool, status, expected) in [
            ("write", 200, &["first", "second, told", "hook ok"][..]),
            ("hasty", 200, &["first", "hook INTERRUPTED"]),
            ("read", 503, &["first", "hook INTERRUPTED"]),
        ] {
            let client = connect(journaled(), version).await;
            let (got, ()) = tokio::join!(biased; client.start(tool, json!({})), client.backend.shutdown(SECOND));
            assert_eq!(got.status(), status, "{tool}");
            assert_eq!(got.0.headers().contains_key("retry-after"), status == 503);
            if status == 200 {
                let result = got.result().await;
                assert_eq!(code(&result), "INTERRUPTED");
                assert!(text(&result).contains("may have done"));
            }
            assert_eq!(journal(&client.backend), expected, "{tool}");

            assert_eq!(client.start(tool, json!({})).await.status(), 503);
            assert_eq!(journal(&client.backend), [""; 0]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_mutation_is_dropped_at_its_timeout_even_after_its_client_has_gone() {
    let builder = journaled().limits(limits(|limits| limits.call_timeout = 2 * SECOND));
    let client = connect(builder, MODERN).await;
    let result = client.call("write", json!({})).await;
    assert!(text(&result).contains("may have done part of its work"));
    pass(10).await;
    hang_up(&client, "write").await;
    pass(10).await;
    assert_eq!(
        journal(&client.backend),
        ["first", "hook TIMED_OUT"].repeat(2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_handler_never_starts_once_its_call_has_ended_and_a_hook_cannot_hold_it_for_ever() {
    let builder = app()
        .state(Journal::default())
        .action(READ, two_steps)
        .around(async |call, next| {
            pass(2).await;
            note(&call, format!("{:?}", next.run(call.clone()).await.is_ok()));
            std::future::pending().await
        });
    let (client, began) = (connect(builder, MODERN).await, Instant::now());
    hang_up(&client, "read").await;
    client.backend.shutdown(60 * SECOND).await;
    assert_eq!(
        (journal(&client.backend), began.elapsed()),
        (vec!["false".into()], 6 * SECOND)
    );
}

#[tokio::test(start_paused = true)]
async fn a_mutation_that_runs_on_keeps_its_place() {
    let builder = journaled().limits(limits(|limits| limits.in_flight = 1));
    let client = connect(builder, MODERN).await;
    hang_up(&client, "write").await;
    pass(1).await;
    assert_eq!(client.start("read", json!({})).await.status(), 503);
    pass(4).await;
    assert_eq!(client.start("read", json!({})).await.status(), 200);
}
