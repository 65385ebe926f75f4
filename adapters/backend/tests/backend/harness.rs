use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full};
use mcp_backend::{
    Backend, Body, BoxFuture, Builder, Explicit, KeyRing, Limits, Query, Runtime, Shareable,
    Timestamp,
};
use serde_json::{Value, json};
use tokio::time::Instant;

pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const LEGACY: &str = "2025-11-25";

pub(crate) type Tool = Query<(), Explicit>;

/// A wall clock that follows tokio's.
#[derive(Clone, Copy)]
pub(crate) struct Clock(pub(crate) Instant);

impl Runtime for Clock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(1_800_000_000_000) + self.0.elapsed()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }

    fn spawn(&self, future: BoxFuture<'static, ()>) {
        tokio::spawn(future);
    }
}

pub(crate) fn app<Stage>() -> Builder<(), (), Stage> {
    keyless_app().keys(KeyRing::new([1; 32]))
}

pub(crate) fn keyless_app<Stage>() -> Builder<(), (), Stage> {
    thread_local!(static START: Instant = Instant::now());
    Backend::builder("app", "https://app.example").runtime(Clock(START.with(|start| *start)))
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

pub(crate) struct Client<S = ()> {
    pub(crate) backend: Backend<S>,
    pub(crate) session: Option<String>,
}

impl<S: Shareable> Client<S> {
    pub(crate) async fn new(builder: Builder<S>, version: &str) -> Self {
        Self::of(&builder.build().unwrap(), version).await
    }

    pub(crate) async fn of(backend: &Backend<S>, version: &str) -> Self {
        let mut client = Self {
            backend: backend.clone(),
            session: None,
        };
        if version != MODERN {
            let params = json!({ "protocolVersion": version, "capabilities": capabilities() });
            let response = client
                .post(
                    json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }),
                )
                .await;
            client.session = Some(
                response.0.headers()["mcp-session-id"]
                    .to_str()
                    .unwrap()
                    .to_owned(),
            );
        }
        client
    }

    /// The same client, at another replica.
    pub(crate) fn at(&self, backend: &Backend<S>) -> Self {
        Self {
            backend: backend.clone(),
            session: self.session.clone(),
        }
    }

    pub(crate) fn head(&self, method: Method) -> http::request::Builder {
        let head = Request::builder()
            .method(method)
            .uri("/__clank/mcp")
            .header("host", "app.example")
            .header("content-type", "application/json");
        self.session
            .iter()
            .fold(head, |head, session| head.header("mcp-session-id", session))
    }

    pub(crate) async fn send(&self, request: Request<String>) -> Got {
        Got(self
            .backend
            .handle(request.map(|body| Full::new(Bytes::from(body))))
            .await)
    }

    pub(crate) async fn post(&self, body: Value) -> Got {
        self.send(self.head(Method::POST).body(body.to_string()).unwrap())
            .await
    }

    pub(crate) async fn get(&self, last_event_id: Option<&str>) -> Got {
        let head = last_event_id
            .into_iter()
            .fold(self.head(Method::GET), |head, id| {
                head.header("last-event-id", id)
            });
        self.send(head.body(String::new()).unwrap()).await
    }

    pub(crate) fn prepare(&self, method: &str, mut params: Value) -> Request<String> {
        let mut head = self.head(Method::POST);
        if self.session.is_none() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities();
            let name = ["name", "uri", "taskId"]
                .into_iter()
                .find_map(|member| params[member].as_str());
            head = name
                .into_iter()
                .fold(head, |head, name| head.header("mcp-name", name));
            head = head
                .header("mcp-protocol-version", MODERN)
                .header("mcp-method", method);
        }
        head.body(
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string(),
        )
        .unwrap()
    }

    pub(crate) async fn request(&self, method: &str, params: Value) -> Got {
        self.send(self.prepare(method, params)).await
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.request(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        )
        .await
        .result()
        .await
    }

    /// Calls `tool` with a progress token.
    pub(crate) async fn start(&self, tool: &str) -> Got {
        self.request(
            "tools/call",
            json!({ "name": tool, "_meta": { "progressToken": 1 } }),
        )
        .await
    }

    pub(crate) async fn cancel(&self) {
        let got = self.post(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } })).await;
        assert_eq!(got.status(), 202);
    }
}

fn capabilities() -> Value {
    json!({ "elicitation": {}, "extensions": { "io.modelcontextprotocol/tasks": {} } })
}

pub(crate) struct Got(pub(crate) Response<Body>);

impl Got {
    pub(crate) fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    pub(crate) fn is_stream(&self) -> bool {
        self.0.headers()["content-type"] == "text/event-stream"
    }

    pub(crate) async fn frame(&mut self) -> Option<String> {
        let frame = self
            .0
            .body_mut()
            .frame()
            .await?
            .unwrap()
            .into_data()
            .unwrap();
        Some(String::from_utf8(frame.into()).unwrap())
    }

    /// The id of the next event.
    pub(crate) async fn event_id(&mut self) -> String {
        self.frame()
            .await
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .strip_prefix("id: ")
            .unwrap()
            .to_owned()
    }

    /// The next message of a stream, if one comes within a hundred keep-alives.
    pub(crate) async fn message(&mut self) -> Option<Value> {
        for _ in 0..100 {
            if let Some(data) = self
                .frame()
                .await?
                .split_once("data: ")
                .map(|(_, data)| data.trim())
                .filter(|data| !data.is_empty())
            {
                return Some(serde_json::from_str(data).unwrap());
            }
        }
        Some(json!("silence"))
    }

    /// The response, whether it comes whole or at the end of a stream.
    pub(crate) async fn json(mut self) -> Value {
        if !self.is_stream() {
            return serde_json::from_slice(&self.0.into_body().collect().await.unwrap().to_bytes())
                .unwrap();
        }
        loop {
            let message = self.message().await.expect("a response");
            if message.get("method").is_none() {
                assert_eq!(self.frame().await, None);
                return message;
            }
        }
    }

    pub(crate) async fn result(self) -> Value {
        let response = self.json().await;
        response
            .get("result")
            .unwrap_or_else(|| panic!("{response}"))
            .clone()
    }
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
