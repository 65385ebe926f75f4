//! The app under test, and a client of its MCP endpoint.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::Method;
use http_body::Frame;
use http_body_util::StreamBody;
use mcp_backend::{
    Backend, Builder, Call, Declare, Error, Explicit, InputRequest, Limits, Query,
    ResourceTemplate, TaskSupport, ToolResult,
    store::{Scan, Store},
    testing::{self, Clock, Reply},
};
use serde_json::{Value, json};

use crate::bounds::KIB;

pub(crate) const MILLISECOND: Duration = Duration::from_millis(1);
pub(crate) const DAY: Duration = Duration::from_hours(24);

/// Its state counts the runs of its handler.
pub(crate) type App = Backend<AtomicUsize>;
pub(crate) type Client = testing::Client<AtomicUsize>;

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
        .runtime(Clock::running())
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

/// A client that takes tasks, and whose requests name no peer.
pub(crate) fn client_of(app: &App) -> Client {
    let mut client = Client::new(app);
    client.capabilities["extensions"] = json!({ "io.modelcontextprotocol/tasks": {} });
    client
}

/// A client whose requests the app's proxy passes on from the address numbered `peer`.
pub(crate) fn client_at(app: &App, peer: usize) -> Client {
    let address = std::net::Ipv4Addr::from_bits(0x0a00_0000 + peer as u32);
    client_of(app).with_header("x-forwarded-for", &format!("forged, {address}"))
}

/// The requests that these scenarios make again and again.
pub(crate) trait Requests {
    /// Sends a legacy `ping` of this length, which needs no session.
    async fn ping_of(&self, length: usize) -> Reply;
    async fn work(&self, arguments: Value) -> Reply;
    async fn listen(&self) -> Reply;
    async fn assert_served(&self);
}

impl Requests for Client {
    async fn ping_of(&self, length: usize) -> Reply {
        let body = padded(message("ping", json!({})).to_string(), length);
        let request = self.head(Method::POST).body(StreamBody::new(body));
        self.send(request.unwrap()).await
    }

    async fn work(&self, arguments: Value) -> Reply {
        self.start("work", arguments).await
    }

    async fn listen(&self) -> Reply {
        let params = json!({ "notifications": { "toolsListChanged": true } });
        self.request("subscriptions/listen", params).await
    }

    async fn assert_served(&self) {
        let result = self.work(json!({ "bytes": 2 })).await.result().await;
        assert_eq!(result["content"][0]["text"], "xx");
    }
}

pub(crate) fn message(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

/// Reads to the end without keeping anything, and says how many bytes came.
pub(crate) async fn drain(reply: &mut Reply) -> usize {
    let mut length = 0;
    while let Some(frame) = reply.frame().await {
        length += frame.len();
    }
    length
}
