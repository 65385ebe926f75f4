//! A client of either era, in the same process.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri, header};
use serde_json::{Value, json};

use super::{
    Event, Violation, check_response, marks,
    memory::{LISTS, Memory},
    read_json,
    strict::bare,
    violation::ensure,
};
use crate::wire::{Version, json};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";

/// A client of either era. It writes requests, checks responses, and remembers what they said.
///
/// [`send`](Self::send) serves an embedding that is a plain function. With one that awaits, pass
/// the request on yourself and give the response to [`receive`](Self::receive).
///
/// ```
/// use mcp_protocol::{Version, testing::{Client, Host, sample}};
/// use serde_json::json;
///
/// let mut host = Host::new(sample::catalog().build()?);
/// let mut embedding = |request| host.serve(&request, sample::run);
///
/// let mut client = Client::new(Host::ENDPOINT, Version::V2025_06_18);
/// client.connect(&mut embedding)?;
/// let request = client.call("echo", json!({ "text": "hi" }));
/// let response = client.send(request, &mut embedding)?;
/// assert_eq!(response["result"]["content"][0]["text"], "hi");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Client {
    /// The revision that it speaks.
    pub version: Version,
    /// What it declares, at first every capability that this crate knows.
    pub capabilities: Value,
    /// What it sends with every request. Add a bearer token here; a session id is added for you.
    pub headers: HeaderMap,
    pub(super) memory: Memory,
    path: Uri,
}

impl Client {
    /// A client of the MCP endpoint at the URL `endpoint`.
    ///
    /// # Panics
    /// If `endpoint` is no absolute URL.
    #[expect(clippy::expect_used, reason = "a mistake in the test itself")]
    pub fn new(endpoint: &str, version: Version) -> Self {
        let url: Uri = endpoint.parse().expect("a URL");
        let mut headers = HeaderMap::new();
        let host = url.authority().expect("an absolute URL");
        set(&mut headers, "host", host.as_str());
        set(&mut headers, "content-type", "application/json");
        set(
            &mut headers,
            "accept",
            "application/json, text/event-stream",
        );
        Self {
            version,
            capabilities: json!({
                "elicitation": { "form": {}, "url": {} },
                "sampling": { "tools": {} },
                "roots": {},
                "extensions": {
                    "io.modelcontextprotocol/ui": { "mimeTypes": ["text/html;profile=mcp-app"] },
                    "io.modelcontextprotocol/tasks": {},
                },
            }),
            headers,
            memory: Memory::default(),
            path: url.path().parse().expect("the path of a URL"),
        }
    }

    /// Opens a session, if its revision has them, and reads the first page of each list.
    ///
    /// # Errors
    /// If the embedding refuses any of that, or breaks a rule.
    pub fn connect(
        &mut self,
        mut embedding: impl FnMut(Request<Bytes>) -> Response<Bytes>,
    ) -> Result<(), Violation> {
        let mut demand = |client: &mut Self, request| {
            let response = client.send(request, &mut embedding)?;
            ensure!(response.get("error").is_none(), "refused: {response}");
            Ok(())
        };
        if self.version.is_legacy() {
            let request = self.initialize();
            demand(self, request)?;
            let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
            demand(self, self.mirrored(initialized.to_string()))?;
        }
        LISTS.into_iter().try_for_each(|(_, method, ..)| {
            let request = self.request(method, json!({}));
            demand(self, request)
        })
    }

    /// Sends `request`, and gives the last message of the response: `null` if it has none.
    ///
    /// # Errors
    /// Those of [`check_response`].
    pub fn send(
        &mut self,
        request: Request<Bytes>,
        embedding: impl FnOnce(Request<Bytes>) -> Response<Bytes>,
    ) -> Result<Value, Violation> {
        let events = self.receive(&request, &embedding(request.clone()))?;
        let mut messages = events.into_iter().map(|event| event.message);
        Ok(messages
            .rfind(|message| !message.is_null())
            .unwrap_or_default())
    }

    /// Checks the response to `request`, and remembers what it says.
    ///
    /// # Errors
    /// Those of [`check_response`].
    pub fn receive(
        &mut self,
        request: &Request<Bytes>,
        response: &Response<Bytes>,
    ) -> Result<Vec<Event>, Violation> {
        let events = check_response(request, response)?;
        if let Some(session) = response.headers().get("mcp-session-id") {
            self.headers.insert("mcp-session-id", session.clone());
        }
        events.iter().for_each(|event| self.hear(event));
        Ok(events)
    }

    /// Remembers an event of a stream that you read and check yourself.
    pub fn hear(&mut self, event: &Event) {
        self.memory.hear(event);
    }

    /// The request that opens a legacy session.
    pub fn initialize(&mut self) -> Request<Bytes> {
        let params = json!({
            "protocolVersion": self.version.as_str(),
            "capabilities": self.capabilities,
            "clientInfo": { "name": "testing", "version": "1" },
        });
        let message = self.memory.ask("initialize", params);
        let mut request = self.post(json::to_vec(&message));
        request.headers_mut().remove("mcp-session-id");
        request
    }

    /// The request that calls `tool`.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Request<Bytes> {
        let params = json!({ "name": tool, "arguments": arguments });
        self.request("tools/call", params)
    }

    /// A well-formed request, with the next id from 1.
    ///
    /// # Panics
    /// Under 2026-07-28, if `params` or its `_meta` is neither an object nor `null`.
    pub fn request(&mut self, method: &str, params: Value) -> Request<Bytes> {
        let message = self.message(method, params);
        self.mirrored(json::to_vec(&message))
    }

    /// A POST of `body`, with the `Mcp-*` headers that it calls for. Those of a tool's parameters
    /// are known once the tool has been listed.
    pub fn mirrored(&self, body: impl Into<Bytes>) -> Request<Bytes> {
        let mut request = self.post(body);
        let message = read_json(bare(request.body())).unwrap_or_default();
        let (headers, params) = (request.headers_mut(), &message["params"]);
        set(headers, "mcp-protocol-version", self.version.as_str());
        if self.version.is_legacy() {
            return request;
        }
        let name = match message["method"].as_str().unwrap_or_default() {
            "tools/call" | "prompts/get" => &params["name"],
            "resources/read" => &params["uri"],
            _ => &params["taskId"],
        };
        let mut values = marks::parameters(self.memory.input_schema(name), &params["arguments"]);
        values.push(("mcp-name".to_owned(), name));
        values.push(("mcp-method".to_owned(), &message["method"]));
        for (name, value) in values {
            marks::encode(value).inspect(|value| set(headers, &name, value));
        }
        request
    }

    /// A POST of `body`, with no header but the client's own.
    pub fn post(&self, body: impl Into<Bytes>) -> Request<Bytes> {
        let mut request = Request::new(body.into());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.path.clone();
        *request.headers_mut() = self.headers.clone();
        request
    }

    /// A GET or a DELETE.
    pub(super) fn bodiless(&self, method: Method) -> Request<Bytes> {
        let mut request = self.mirrored("");
        *request.method_mut() = method;
        request.headers_mut().remove(header::CONTENT_TYPE);
        request
    }

    pub(super) fn message(&mut self, method: &str, mut params: Value) -> Value {
        if !self.version.is_legacy() {
            let meta = &mut params["_meta"];
            meta[VERSION] = self.version.as_str().into();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        }
        self.memory.ask(method, params)
    }
}

/// What no header can hold is left out, as a server would then find it.
pub(super) fn set(headers: &mut HeaderMap, name: &str, value: &str) {
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        headers.insert(name, value);
    }
}
