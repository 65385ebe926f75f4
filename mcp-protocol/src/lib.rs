//! The server role of the Model Context Protocol, without I/O.
//!
//! It speaks 2026-07-28 and the three 2025 revisions, which these pages call *legacy*, over
//! [Streamable HTTP](http) and [`stdio`]. A message goes in; out comes a finished reply, or a
//! validated call for you, the *host*, to run.
//!
//! It holds no handler, opens no socket, reads no clock and draws no entropy: time, entropy and
//! keys are arguments, and the same inputs give the same bytes. It does not authenticate, and it is
//! not a client. For a server that is ready to mount, use `mcp-backend`.
//!
//! ```text
//!                       ┌─ Step::Reply ───▶ send it
//! http::Admission ──┐   ├─ Step::Call ────▶ Exchange ─▶ your handler ─▶ Exchange::finish
//!                   ├──▶├─ Step::Listen ──▶ Listener, which turns Signals into frames
//! stdio::Connection ┘   ├─ Step::Signal ──▶ to the calls and listeners of its Topic
//!                       ├─ Step::Session ─▶ change a stored SessionRecord
//!                       ├─ Step::Task ────▶ read or change a stored Task
//!                       └─ Step::Batch ───▶ each of the above
//! ```
//!
//! # A whole server
//!
//! This one serves both eras, and answers each request in one piece. The package is
//! `mcp-protocol-core`; the example also uses `http`, `bytes` and `serde_json`.
//!
//! ```
//! use std::collections::BTreeMap;
//!
//! use bytes::Bytes;
//! use http::{Request, Response};
//! use mcp_protocol::{
//!     Body, Caller, Catalog, Context, Failure, Invocation, KeyRing, Outcome, Refusal, Reply,
//!     Server, SessionId, SessionRecord, Step, Timestamp, Tool, ToolResult,
//!     http::{Admission, Origins, PublicUrl},
//! };
//! use serde_json::{Value, json};
//! # fn now() -> Timestamp { Timestamp::from_millis(0) }
//! # fn random<const N: usize>() -> [u8; N] { [7; N] }
//! // You supply `now() -> Timestamp`, and `random::<N>() -> [u8; N]` from a secure generator.
//!
//! /// By now the arguments fit the tool's schema.
//! fn greet(call: &Invocation) -> Result<ToolResult, Failure> {
//!     let arguments: BTreeMap<String, Value> = call.arguments().parse()?;
//!     let name = arguments["name"].as_str().unwrap_or_default();
//!     Ok(ToolResult::text(format!("Hello, {name}!")))
//! }
//!
//! struct App {
//!     server: Server,
//!     url: PublicUrl,
//!     /// Keep these in a store that bounds their number, each until it expires.
//!     sessions: BTreeMap<SessionId, SessionRecord>,
//! }
//!
//! impl App {
//!     /// Either way, the result is the response to send.
//!     fn serve(&mut self, request: Request<Bytes>) -> Result<Response<Body>, Box<Response<Body>>> {
//!         let (head, body) = request.into_parts();
//!         self.url.check_host(&head)?;
//!         let admission = Admission::new(&self.server, &head, &self.url, &Origins::Own)?;
//!         // To protect the server, check a token here and make a `Caller::user`.
//!         let caller = Caller::anonymous(self.url.as_str());
//!         let checked = admission.check_head(&head).map_err(|no| admission.respond(no))?;
//!
//!         let mut context = Context::new(&caller, now(), &random);
//!         context.record = Admission::claimed_session(&head).and_then(|id| self.sessions.get(&id));
//!         let step = checked.handle(&body, &context).into_step();
//!         Ok(admission.respond(self.take(step)))
//!     }
//!
//!     fn take(&mut self, step: Step) -> Reply {
//!         match step {
//!             Step::Reply(reply) => reply,
//!             Step::Call(exchange) => {
//!                 let result = greet(exchange.invocation());
//!                 let outcome = result.map_or_else(Outcome::Failed, Outcome::Tool);
//!                 exchange.finish(outcome, now(), &random).into_reply()
//!             }
//!             Step::Session(update) => {
//!                 let record = self.sessions.entry(update.session()).or_default();
//!                 update.apply(record).unwrap_or_else(|refusal| refusal)
//!             }
//!             Step::Batch(steps) => Reply::batch(steps.into_iter().map(|step| self.take(step))),
//!             // Nothing changes, no call waits, and none becomes a task.
//!             Step::Listen(listener) => listener.refuse(Refusal::NoStreams),
//!             Step::Signal(_) => Reply::accepted(),
//!             Step::Task(request) => request.apply(None, now()).0,
//!         }
//!     }
//! }
//!
//! let name = json!({ "name": { "type": "string" } });
//! let schema = json!({ "type": "object", "properties": name, "required": ["name"] });
//! let catalog = Catalog::builder("hello", "1.0.0").tool(Tool::new("greet", schema)).build()?;
//! let mut app = App {
//!     // Sessions outlive a restart if the key does.
//!     server: Server::new(catalog, KeyRing::new(random())),
//!     url: PublicUrl::parse("https://hello.example.com")?,
//!     sessions: BTreeMap::new(),
//! };
//!
//! // What your HTTP stack hands you.
//! let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
//!     "name": "greet",
//!     "arguments": { "name": "Ada" },
//!     "_meta": {
//!         "io.modelcontextprotocol/protocolVersion": "2026-07-28",
//!         "io.modelcontextprotocol/clientCapabilities": {},
//!     },
//! } });
//! let request = Request::post("https://hello.example.com/mcp")
//!     .header("content-type", "application/json")
//!     .header("mcp-protocol-version", "2026-07-28")
//!     .header("mcp-method", "tools/call")
//!     .header("mcp-name", "greet")
//!     .body(call.to_string().into())?;
//!
//! let response = app.serve(request).unwrap_or_else(|early| *early);
//! let response: Value = serde_json::from_slice(&response.into_body().into_bytes())?;
//! assert_eq!(response["result"]["content"][0]["text"], "Hello, Ada!");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Going further
//!
//! | For | Start at |
//! |---|---|
//! | Prompts, resources and views | [`CatalogBuilder`], [`Outcome`] |
//! | Scopes, and hiding items from a user | [`Caller`], [`Context::filter`], [`Reply::missing_scope`] |
//! | Progress, logs, timeouts and cancellation | [`Exchange`] |
//! | Streams, with keep-alives and resumption | [`Outbox`], [`http::Pulse`] |
//! | Telling clients of changes | [`Listener`], [`Signal`] |
//! | Calls that outlive their request | [`Task`] |
//! | Sizes, counts and rates | [`Limits`], [`Meter`] |
//!
//! An enum that a host must act on, such as [`Step`], is exhaustive: a new duty is a compile error.
//! So is a type whose members the protocol fixes. The rest are `#[non_exhaustive]`.
//!
//! # The order of checks
//!
//! `Host` and `Origin`; the host's authentication; size and syntax; headers against the body;
//! visibility and scope; the argument schema; then the call. The HTTP status is settled before any
//! stream opens.
//!
//! # One handler for both eras
//!
//! A handler that needs input returns [`InputRequired`]. A 2026-07-28 client gets that as an
//! `input_required` result with sealed state; a legacy client gets requests on the call's stream,
//! through [`Asking`]. Either way the handler then runs again from the top, so it asks before it
//! writes.
//!
//! # Features
//!
//! `testing`, off by default, adds the module `testing`: a client, generated inputs and invariants,
//! with which to fuzz your own embedding.

#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

// Each folder imports only from those before it here, which `tests/protocol/layers.rs` checks:
// wire, model, catalog, server, endpoint, transport, testing.
mod catalog;
pub mod endpoint;
mod model;
mod server;
#[cfg(feature = "testing")]
pub mod testing;
mod transport;
mod wire;

pub use mcp_foundation::{Timestamp, store};

pub use self::{
    catalog::{Catalog, CatalogBuilder, Filter, ItemKind},
    model::{
        Annotations, Answer, Answers, ArgumentType, Arguments, CacheHint, Caller, Capability,
        Change, Client, Content, Elicited, Failure, Icon, InputRequest, InputRequired, LogLevel,
        Outcome, Prompt, PromptMessage, Resource, ResourceContents, ResourceTemplate, Role, Schema,
        TaskSupport, Theme, Tool, ToolHints, ToolResult, Visibility,
    },
    server::{
        Activity, ActivityOutcome, Completing, Context, Entropy, Invocation, KeyRing, Server,
        Signal, TraceContext,
    },
    transport::{http, stdio},
    wire::{Body, ConfigError, Limits, Refusal, Reply, Version},
};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
