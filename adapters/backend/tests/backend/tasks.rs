use std::{sync::Arc, time::Duration};

use mcp_backend::{store::MemoryStore, *};
use serde_json::{Value, json};

use crate::harness::*;

fn jobs(done: &Count) -> Builder<Count> {
    let job = |name| Tool::new(name, "A job.").task(TaskSupport::Optional);
    app()
        .state(done.clone())
        .action(job("work"), async |call, ()| {
            call.become_task().await;
            pass(600).await;
            Ok(ToolResult::text(call.state().add().to_string()))
        })
        .action(job("ask"), async |call, ()| {
            call.become_task().await;
            let [answer] = call.ask([(
                "go",
                InputRequest::form("Go?", json!({ "type": "object", "properties": {} })),
            )])?;
            Ok(ToolResult::text(
                answer.as_json()["action"].as_str().unwrap(),
            ))
        })
}

async fn send(client: &Client<Count>, method: &str, task: &Value) -> Value {
    client
        .request(method, json!({ "taskId": task["taskId"] }))
        .await
        .result()
        .await
}

#[tokio::test(start_paused = true)]
async fn a_task_exists_once_announced_and_outlives_its_request_and_the_call_timeout() {
    let client = connect(jobs(&Count::default()), MODERN).await;
    let task = client.call("work", json!({})).await;
    assert_eq!(send(&client, "tasks/get", &task).await["status"], "working");
    pass(599).await;
    assert_eq!(send(&client, "tasks/get", &task).await["status"], "working");
    pass(2).await;
    assert_eq!(
        text(&send(&client, "tasks/get", &task).await["result"]),
        "1"
    );
}

#[tokio::test(start_paused = true)]
async fn a_client_without_tasks_waits_for_the_result() {
    let client = connect(
        jobs(&Count::default()).limits(limits(|limits| limits.call_timeout *= 3)),
        LEGACY,
    )
    .await;
    assert_eq!(text(&client.call("work", json!({})).await), "1");
}

#[tokio::test(start_paused = true)]
async fn cancellation_stops_the_handler_even_from_a_replica_without_a_relay() {
    let (done, store) = (Count::default(), Arc::new(MemoryStore::default()));
    let [one, two] = [(); 2].map(|()| jobs(&done).store(store.clone()).build().unwrap());
    let client = connect_to(&one, MODERN).await;
    for replica in [&one, &two] {
        let task = client.call("work", json!({})).await;
        send(&at(&client, replica), "tasks/cancel", &task).await;
        pass(700).await;
        assert_eq!(
            (
                &send(&client, "tasks/get", &task).await["status"],
                done.get()
            ),
            (&json!("cancelled"), 0)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_waits_for_its_input() {
    let client = connect(jobs(&Count::default()), MODERN).await;
    let task = client.call("ask", json!({})).await;
    pass(1_000).await;
    let waiting = send(&client, "tasks/get", &task).await;
    let key = waiting["inputRequests"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .unwrap();
    client
        .request(
            "tasks/update",
            json!({ "taskId": task["taskId"], "inputResponses": { key: { "action": "decline" } } }),
        )
        .await
        .result()
        .await;
    pass(1).await;
    assert_eq!(
        text(&send(&client, "tasks/get", &task).await["result"]),
        "decline"
    );
}

#[tokio::test(start_paused = true)]
async fn a_task_fails_at_its_timeout_and_at_shutdown() {
    let client = connect(
        jobs(&Count::default()).limits(limits(|limits| {
            limits.task_timeout = Duration::from_secs(100)
        })),
        MODERN,
    )
    .await;
    let slow = client.call("work", json!({})).await;
    pass(120).await;
    assert!(
        send(&client, "tasks/get", &slow).await["statusMessage"]
            .as_str()
            .unwrap()
            .contains("limit of 100s")
    );

    let cut_off = client.call("work", json!({})).await;
    client.backend.shutdown(Duration::from_secs(1)).await;
    assert_eq!(
        send(&client, "tasks/get", &cut_off).await["status"],
        "failed"
    );
}

#[test]
fn a_task_whose_process_died_is_reported_as_failed() {
    let process = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap()
    };
    let store = Arc::new(MemoryStore::default());
    let start = async || connect(jobs(&Count::default()).store(store.clone()), MODERN).await;
    let task = process().block_on(async { start().await.call("work", json!({})).await });
    process().block_on(async {
        let client = start().await;
        assert_eq!(send(&client, "tasks/get", &task).await["status"], "working");
        pass(46).await;
        assert_eq!(
            send(&client, "tasks/get", &task).await["error"]["code"],
            -32603
        );
    });
}
