//! The app under test, and a client of its MCP endpoint.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{Method, Request, Response, request};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody};
use mcp_backend::{
    Backend, Body, BoxFuture, Builder, Call, Declare, Error, Explicit, InputRequest, Limits, Query,
    ResourceTemplate, Runtime, TaskSupport, Timestamp, ToolResult,
    store::{Scan, Store},
};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::bounds::KIB;

pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const MILLISECOND: Duration = Duration::from_millis(1);
pub(crate) const DAY: Duration = Duration::from_hours(24);

/// Its state counts the runs of its handler.
pub(crate) type App = Backend<AtomicUsize>;

/// A wall clock that follows tokio's, which is paused.
struct Virtual(Instant);

impl Runtime for Virtual {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(1_800_000_000_000) + self.0.elapsed()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(pass(duration))
    }

    fn spawn(&self, future: BoxFuture<'static, ()>) {
        tokio::spawn(future);
    }
}

pub(crate) use tokio::time::sleep as pass;

/// What the one tool is to do, in this order.
#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Work {
    task: bool,
    ask: bool,
    /// Reports of progress, each of a KiB.
    reports: usize,
    millis: u64,
    bytes: usize,
}

async fn work(call: Call<AtomicUsize>, work: Work) -> Result<ToolResult, Error> {
    call.state().fetch_add(1, SeqCst);
    if work.task {
        call.become_task().await;
    }
    if work.ask {
        let form = json!({ "type": "object", "properties": {} });
        call.ask([("go", InputRequest::form("Go?", form))])?;
    }
    for step in 0..work.reports {
        let message = "m".repeat(KIB);
        call.progress(step as f64, None, Some(&message)).await;
    }
    if work.millis > 0 {
        pass(Duration::from_millis(work.millis)).await;
    }
    Ok(ToolResult::text("x".repeat(work.bytes)))
}

pub(crate) fn builder<Stage>() -> Builder<AtomicUsize, (), Stage> {
    Backend::builder("app", "https://app.example")
        .runtime(Virtual(Instant::now()))
        .peer_header("x-forwarded-for")
        .state(AtomicUsize::new(0))
}

pub(crate) fn finish(builder: Builder<AtomicUsize>) -> App {
    let tool = Query::<Work, Explicit>::new("work", "Work.").task(TaskSupport::Optional);
    let notes = ResourceTemplate::new("note://{id}", "note");
    builder
        .action(tool, work)
        .catalog(|catalog| catalog.template(notes, async |_, _: Value| Ok(Vec::new())))
        .build()
        .unwrap()
}

pub(crate) fn public() -> App {
    finish(builder())
}

pub(crate) fn public_with(change: impl FnOnce(&mut Limits)) -> App {
    let mut limits = Limits::default();
    change(&mut limits);
    finish(builder().limits(limits))
}

pub(crate) fn runs(app: &App) -> usize {
    app.state().load(SeqCst)
}

/// How many records have a key that begins with `prefix`, and their bytes.
pub(crate) async fn stored(app: &App, prefix: &str) -> (usize, usize) {
    let (services, mut scan) = (app.services(), Scan::new(prefix, 1));
    let (mut count, mut bytes) = (0, 0);
    loop {
        let page = Store::scan(services.store(), &scan).await.unwrap();
        let Some(last) = page.last() else {
            return (count, bytes);
        };
        scan = scan.after(&last.key);
        count += page.len();
        bytes += page
            .iter()
            .map(|entry| entry.record.value.len())
            .sum::<usize>();
    }
}

/// A request to `path` as the app's proxy passes it on from the address numbered `peer`.
pub(crate) fn head(method: Method, path: &str, peer: Option<usize>) -> request::Builder {
    let head = Request::builder().method(method).uri(path);
    let head = head.header("host", "app.example");
    match peer.map(|peer| std::net::Ipv4Addr::from_bits(0x0a00_0000 + peer as u32)) {
        Some(address) => head.header("x-forwarded-for", format!("forged, {address}")),
        None => head,
    }
}

/// `start`, and spaces up to `length`. The frames are made as they are read.
pub(crate) fn padded(
    start: String,
    length: usize,
) -> impl Stream<Item = Result<Frame<Bytes>, Infallible>> + Send + Unpin + use<> {
    static SPACES: [u8; 16 * KIB] = [b' '; 16 * KIB];
    let rest = (start.len()..length).step_by(SPACES.len());
    let rest = rest.map(move |at| Bytes::from_static(&SPACES[..SPACES.len().min(length - at)]));
    stream::iter([start.into()].into_iter().chain(rest)).map(|bytes| Ok(Frame::data(bytes)))
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) app: App,
    peer: Option<usize>,
    token: Option<String>,
    session: Option<String>,
}

impl Client {
    /// One whose requests name no peer.
    pub(crate) fn of(app: &App) -> Self {
        Self {
            app: app.clone(),
            peer: None,
            token: None,
            session: None,
        }
    }

    pub(crate) fn at(app: &App, peer: usize) -> Self {
        let peer = Some(peer);
        Self {
            peer,
            ..Self::of(app)
        }
    }

    pub(crate) fn bearing(app: &App, token: &str) -> Self {
        let token = Some(format!("Bearer {token}"));
        Self {
            token,
            ..Self::of(app)
        }
    }

    /// The same client, in a new legacy session.
    pub(crate) async fn in_session(&self, version: &str) -> Self {
        let params = json!({ "protocolVersion": version, "capabilities": { "elicitation": {} } });
        let reply = self.post(message("initialize", params)).await;
        let session = Some(reply.header("mcp-session-id").to_owned());
        Self {
            session,
            ..self.clone()
        }
    }

    pub(crate) fn head(&self, method: Method) -> request::Builder {
        let head = head(method, "/__clank/mcp", self.peer);
        [
            ("authorization", &self.token),
            ("mcp-session-id", &self.session),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value.as_ref()?)))
        .fold(head, |head, (name, value)| head.header(name, value))
        .header("content-type", "application/json")
    }

    pub(crate) async fn post(&self, body: impl ToString) -> Reply {
        let body = Full::new(Bytes::from(body.to_string()));
        send(&self.app, self.head(Method::POST), body).await
    }

    /// Sends a legacy `ping` of this length, which needs no session.
    pub(crate) async fn ping_of(&self, length: usize) -> Reply {
        let body = padded(message("ping", json!({})).to_string(), length);
        send(&self.app, self.head(Method::POST), StreamBody::new(body)).await
    }

    pub(crate) async fn request(&self, method: &str, mut params: Value) -> Reply {
        let mut head = self.head(Method::POST);
        if self.session.is_none() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
            let name = params["name"].as_str().or(params["taskId"].as_str());
            head = head
                .header("mcp-protocol-version", MODERN)
                .header("mcp-method", method)
                .header("mcp-name", name.unwrap_or_default());
        }
        let body = Full::new(Bytes::from(message(method, params).to_string()));
        send(&self.app, head, body).await
    }

    pub(crate) async fn work(&self, arguments: Value) -> Reply {
        let meta = json!({ "progressToken": 1 });
        let params = json!({ "name": "work", "arguments": arguments, "_meta": meta });
        self.request("tools/call", params).await
    }

    pub(crate) async fn listen(&self) -> Reply {
        let params = json!({ "notifications": { "toolsListChanged": true } });
        self.request("subscriptions/listen", params).await
    }

    pub(crate) async fn assert_served(&self) {
        let result = self.work(json!({ "bytes": 2 })).await.result().await;
        assert_eq!(result["content"][0]["text"], "xx");
    }
}

pub(crate) fn message(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

pub(crate) async fn send(app: &App, head: request::Builder, body: impl http_body::Body) -> Reply {
    Reply(app.handle(head.body(body).unwrap()).await)
}

pub(crate) struct Reply(pub(crate) Response<Body>);

impl Reply {
    pub(crate) fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        let value = self.0.headers().get(name);
        value.map_or("", |value| value.to_str().unwrap())
    }

    pub(crate) async fn frame(&mut self) -> Option<Bytes> {
        Some(self.0.frame().await?.unwrap().into_data().unwrap())
    }

    /// Reads to the end without keeping anything, and says how many bytes came.
    pub(crate) async fn drain(&mut self) -> usize {
        let mut length = 0;
        while let Some(frame) = self.frame().await {
            length += frame.len();
        }
        length
    }

    pub(crate) async fn text(self) -> String {
        String::from_utf8(self.0.collect().await.unwrap().to_bytes().into()).unwrap()
    }

    /// The body, or the last event of a stream.
    pub(crate) async fn json(self) -> Value {
        let is_stream = self.header("content-type") == "text/event-stream";
        let text = self.text().await;
        let last = text.rsplit_once("data: ").filter(|_| is_stream);
        serde_json::from_str(last.map_or(&text, |(_, data)| data)).unwrap()
    }

    pub(crate) async fn result(self) -> Value {
        let mut response = self.json().await;
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }

    /// Checks for a refusal that has this status and holds these words.
    pub(crate) async fn assert(self, status: u16, words: &str) {
        let (found, text) = (self.status(), self.text().await);
        assert!(found == status && text.contains(words), "{found}: {text}");
    }
}
