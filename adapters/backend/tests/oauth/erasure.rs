//! What is left of a user who has been erased.

use std::sync::atomic::Ordering::SeqCst;

use mcp_backend::store::{Scan, Store};
use mcp_backend::{Declare, Query, ResourceTemplate, TaskSupport};
use serde_json::{Value, json};

use crate::app::{Host, Nothing, client_of, connect, session, settle};

/// The keys of the records that hold `text`.
async fn holding(host: &Host, text: &str) -> Vec<String> {
    let entries = host.scan(&Scan::new("", 100)).await.unwrap().into_iter();
    let found = entries.filter(|entry| String::from_utf8_lossy(&entry.record.value).contains(text));
    found.map(|entry| entry.key).collect()
}

#[tokio::test(start_paused = true)]
async fn erasing_takes_the_users_tasks_and_subscriptions_and_nobody_elses() {
    const EXPORT: Query<Nothing, String> = Query::new("export", "Export in the background.");
    let host = Host::default();
    let builder = host.builder().oauth(host.oauth());
    let builder = builder.action(EXPORT.task(TaskSupport::Required), async |call, _| {
        call.become_task().await;
        Ok(format!("the diary of {}", call.user()))
    });
    let mut client = client_of(builder.catalog(|catalog| {
        catalog.template(
            ResourceTemplate::new("app://diary/{name}", "diary"),
            async |_, _: Value| Ok(Vec::new()),
        )
    }));
    let token = connect(&mut client).await.access_token;
    let subscriber = session(&client, &token).await;
    subscriber
        .request("resources/subscribe", json!({"uri": "app://diary/ada"}))
        .await;
    let mut agent = client.http.with_token(&token);
    agent.capabilities = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    assert_eq!(agent.call("export", json!({})).await["resultType"], "task");
    settle().await;

    assert_eq!(client.http.backend.account("bob").erase().await, Ok(0));
    assert_eq!(holding(&host, "diary").await.len(), 2);
    assert_eq!(client.http.backend.account("ada").erase().await, Ok(1));
    assert_eq!(holding(&host, "diary").await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_consent_page_left_open_does_not_bring_an_erased_user_back() {
    let host = Host::default();
    let mut client = host.client();
    connect(&mut client).await;
    let page = client.form("").await;
    host.user_is_disabled.store(true, SeqCst);
    client.http.backend.account("ada").erase().await.unwrap();

    assert!(
        client
            .submit(&page, "decision=approve")
            .await
            .header("location")
            .contains("error=access_denied")
    );
    assert_eq!(holding(&host, "\"ada\"").await, [""; 0]);
}
