use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

pub(crate) use mcp_backend::testing::{Client, LEGACY, MODERN, Reply};
use mcp_backend::testing::{Clock, between};
use mcp_backend::{Backend, Builder, Explicit, KeyRing, Limits, Query, Shareable};
use serde_json::{Value, json};

pub(crate) type Tool = Query<(), Explicit>;

pub(crate) fn app<Stage>() -> Builder<(), (), Stage> {
    keyless_app().keys(KeyRing::new([1; 32]))
}

pub(crate) fn keyless_app<Stage>() -> Builder<(), (), Stage> {
    thread_local!(static CLOCK: Clock = Clock::running());
    Backend::builder("app", "https://app.example").runtime(CLOCK.with(Clock::clone))
}

pub(crate) fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}

/// Lets `seconds` go by on the paused clock.
pub(crate) async fn pass(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

/// A count that handlers share with their test.
#[derive(Clone, Default)]
pub(crate) struct Count(Arc<AtomicUsize>);

impl Count {
    pub(crate) fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst) + 1
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(SeqCst)
    }
}

/// A builder whose tool `slow` takes a minute, and then adds to the count.
pub(crate) fn slow_app(count: &Count) -> Builder<Count> {
    app()
        .state(count.clone())
        .action(Tool::new("slow", "Takes a minute."), async |call, ()| {
            call.progress(0.0, None, None).await;
            pass(60).await;
            Ok(mcp_backend::ToolResult::text(
                call.state().add().to_string(),
            ))
        })
}

pub(crate) async fn connect<S: Shareable>(builder: Builder<S>, version: &str) -> Client<S> {
    connect_to(&builder.build().unwrap(), version).await
}

/// A client that takes questions and tasks.
pub(crate) async fn connect_to<S: Shareable>(backend: &Backend<S>, version: &str) -> Client<S> {
    let mut client = Client::new(backend);
    client.capabilities["extensions"] = json!({ "io.modelcontextprotocol/tasks": {} });
    match version {
        MODERN => client,
        _ => client.in_session(version).await,
    }
}

/// The same client, at another replica.
pub(crate) fn at<S>(client: &Client<S>, backend: &Backend<S>) -> Client<S> {
    Client {
        backend: backend.clone(),
        ..client.clone()
    }
}

pub(crate) async fn cancel<S: Shareable>(client: &Client<S>) {
    let params = json!({ "requestId": 1 });
    let message =
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
    assert_eq!(client.post(message).await.status(), 202);
}

/// The id of the next event.
pub(crate) async fn event_id(stream: &mut Reply) -> String {
    between(&stream.event().await.unwrap(), "id: ", '\n')
}

/// Whether a stream stays open for a hundred keep-alives without a message.
pub(crate) async fn is_silent(stream: &mut Reply) -> bool {
    let wait = 100 * Limits::default().keep_alive;
    tokio::time::timeout(wait, stream.message()).await.is_err()
}

pub(crate) fn text(result: &Value) -> &str {
    result["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("{result}"))
}

/// The code of a failed call.
pub(crate) fn code(result: &Value) -> Value {
    assert_eq!(result["isError"], true, "{result}");
    serde_json::from_str::<Value>(text(result)).unwrap()["error"]["code"].take()
}
