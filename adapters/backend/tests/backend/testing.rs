//! The parts of the testing kit that the other scenarios do not already depend on.

use std::time::Duration;

use futures_util::FutureExt;
use mcp_backend::oauth::{OAuth, Rotation};
use mcp_backend::store::MemoryStore;
use mcp_backend::testing::{Clock, Everyone, PASSWORD};
use mcp_backend::{
    Backend, InputRequest, KeyRing, Mutation, ResourceContents, ResourceTemplate, Runtime,
    ToolResult,
};
use serde_json::{Value, json};

use crate::harness::*;

#[tokio::test(start_paused = true)]
async fn a_client_signs_in_with_the_scopes_that_it_names_whatever_the_paths() {
    let (keys, users) = (KeyRing::generate(), Everyone(String::from));
    let backend = Backend::builder("app", "http://127.0.0.1:3000")
        .namespace("acme")
        .mcp_path("/mcp")
        .oauth(OAuth::new(
            MemoryStore::new(),
            keys,
            users,
            Rotation::Strict,
        ))
        .action(
            Mutation::<(), String>::new("save", "Save."),
            async |call, ()| Ok(call.user().clone()),
        );
    let (client, user) = (Client::new(&backend.build().unwrap()), "a+b@example.com");
    let reader = client.sign_in(user, PASSWORD, &["agent:read"]).await;
    assert_eq!(reader.start("save", json!({})).await.status(), 403);

    // This browser is signed in already, so no password is asked for.
    let browser = client.with_header("cookie", &format!("user={user}"));
    for (client, password) in [(client, PASSWORD), (browser, "")] {
        let writer = client
            .sign_in(user, password, &["agent:read", "agent:write"])
            .await;
        assert_eq!(
            writer.call("save", json!({})).await["structuredContent"]["value"],
            user
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_answers_each_round_of_questions_and_reads_a_large_result_in_both_eras() {
    let builder = app().action(Tool::new("ask", "Asks twice."), async |call, ()| {
        let form = json!({ "type": "object", "properties": {} });
        call.ask([("first", InputRequest::form("One?", form.clone()))])?;
        call.ask([("second", InputRequest::form("Two?", form))])?;
        Ok(ToolResult::text("é".repeat(1 << 19)))
    });
    let backend = builder.build().unwrap();
    for version in [MODERN, LEGACY] {
        let mut asked = Vec::new();
        let answer = |request: &Value| {
            asked.push(request["params"]["message"].clone());
            json!({ "action": "accept", "content": {} })
        };
        let client = connect_to(&backend, version).await;
        let result = client.call_answering("ask", json!({}), answer).await;
        assert_eq!(text(&result).len(), 1 << 20);
        assert_eq!(asked, ["One?", "Two?"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_can_name_what_does_not_fit_in_a_header() {
    let builder = app().catalog(|catalog| {
        catalog.template(
            ResourceTemplate::new("note://{id}", "note"),
            async |call, _: Value| Ok(vec![ResourceContents::text(call.uri(), "Found.")]),
        )
    });
    let client = connect(builder, MODERN).await;
    let reply = client
        .request("resources/read", json!({ "uri": "note://café" }))
        .await;
    assert_eq!(reply.result().await["contents"][0]["text"], "Found.");
}

#[tokio::test(start_paused = true)]
async fn a_clock_wakes_its_timers_when_it_is_advanced() {
    for (clock, left) in [(Clock::running(), 40), (Clock::stopped(Clock::START), 60)] {
        let mut timer = clock.sleep(Duration::from_mins(1));
        pass(20).await;
        clock.advance(Duration::from_secs(left - 1));
        assert!(timer.as_mut().now_or_never().is_none());
        clock.advance(Duration::from_secs(1));
        assert!(timer.now_or_never().is_some());
    }
}
