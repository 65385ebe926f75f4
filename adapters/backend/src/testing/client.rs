//! An MCP client that hands its requests straight to a backend.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{HeaderMap, Method, Request, request};
use http_body_util::Full;
use serde_json::{Value, json};

use super::Reply;
use crate::{Backend, Shareable};

/// The revision of MCP that has no sessions.
pub const MODERN: &str = "2026-07-28";
/// The last revision of MCP that has sessions.
pub const LEGACY: &str = "2025-11-25";

/// An MCP client. It speaks [`MODERN`] unless it is in a session, and its requests have the id 1.
#[derive(Debug)]
pub struct Client<S = (), U = ()> {
    /// The backend that answers. Replace it to go on at another replica, or after a restart.
    pub backend: Backend<S, U>,
    /// The `Host` of its requests. Replace it to reach a tenant.
    pub host: String,
    /// What [`head`](Self::head) adds to each request, such as the token and the session's id.
    pub headers: HeaderMap,
    /// The capabilities that it declares: elicitation, by default.
    pub capabilities: Value,
}

impl<S: Shareable, U: Shareable> Client<S, U> {
    /// A client with no token and no session.
    pub fn new(backend: &Backend<S, U>) -> Self {
        Self {
            backend: backend.clone(),
            host: super::between(backend.public_url(), "://", '/'),
            headers: HeaderMap::new(),
            capabilities: json!({ "elicitation": {} }),
        }
    }

    /// A copy that sends this header.
    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let (mut copy, value) = (self.clone(), value.parse().expect("a header value"));
        copy.headers.insert(name, value);
        copy
    }

    /// A copy that sends this access token.
    pub fn with_token(&self, token: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {token}"))
    }

    /// A copy with a token for `scopes`, which it gets from the app's OAuth endpoints and pages.
    /// If the app has its own sign-in page, give the client the user's `cookie` header first.
    #[cfg(feature = "oauth")]
    pub async fn sign_in(&self, user: &str, password: &str, scopes: &[&str]) -> Self {
        let mut oauth = super::OAuthClient::new(self.clone());
        self.with_token(&oauth.sign_in(user, password, scopes).await.access_token)
    }

    /// A copy in a new session of a legacy revision, such as [`LEGACY`].
    pub async fn in_session(&self, version: &str) -> Self {
        let reply = self.initialize(version).await;
        let copy = self.with_header("mcp-session-id", reply.header("mcp-session-id"));
        reply.result().await;
        copy
    }

    /// Sends the request that opens a legacy session.
    pub async fn initialize(&self, version: &str) -> Reply {
        let info = json!({ "name": "test", "version": "1" });
        let params = json!({ "protocolVersion": version, "capabilities": self.capabilities, "clientInfo": info });
        self.post(message("initialize", params)).await
    }

    /// The tools that it is shown.
    pub async fn tools(&self) -> Value {
        self.request("tools/list", json!({})).await.result().await["tools"].take()
    }

    /// The result of calling a tool, whether or not that reports an error.
    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        let params = json!({ "name": tool, "arguments": arguments });
        self.request("tools/call", params).await.result().await
    }

    /// Like [`call`](Self::call), with `answer` giving the result of each request for input.
    pub async fn call_answering(
        &self,
        tool: &str,
        arguments: Value,
        mut answer: impl FnMut(&Value) -> Value,
    ) -> Value {
        let mut params = json!({ "name": tool, "arguments": arguments });
        let mut reply = self.request("tools/call", params.clone()).await;
        loop {
            let mut message = reply.message().await.expect("a response");
            if let Some(requests) = message["result"]["inputRequests"].as_object() {
                params["inputResponses"] =
                    requests.iter().map(|(key, it)| (key, answer(it))).collect();
                params["requestState"] = message["result"]["requestState"].take();
                reply = self.request("tools/call", params.clone()).await;
            } else if message.get("method").is_none() {
                assert!(message["result"].is_object(), "no result in {message}");
                return message["result"].take();
            } else if let Some(id) = message.get("id") {
                let response = json!({ "jsonrpc": "2.0", "id": id, "result": answer(&message) });
                self.post(response).await;
            }
        }
    }

    /// Calls a tool and asks for its progress, which [`Reply::message`] reads.
    pub async fn start(&self, tool: &str, arguments: Value) -> Reply {
        let params =
            json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": 1 } });
        self.request("tools/call", params).await
    }

    /// Sends any MCP request, such as `subscriptions/listen`.
    pub async fn request(&self, method: &str, params: Value) -> Reply {
        self.send(self.prepare(method, params)).await
    }

    /// The HTTP request that [`request`](Self::request) would send.
    pub fn prepare(&self, method: &str, mut params: Value) -> Request<String> {
        let mut head = self.head(Method::POST);
        if !self.headers.contains_key("mcp-session-id") {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
            head = head.header("mcp-protocol-version", MODERN);
            head = head.header("mcp-method", method);
            let names = ["name", "uri", "taskId"].map(|member| params[member].as_str());
            if let Some(name) = names.into_iter().flatten().next() {
                let encoded = format!("=?base64?{}?=", BASE64_STANDARD.encode(name));
                let is_plain = name.bytes().all(|byte| byte.is_ascii_graphic());
                head = head.header("mcp-name", if is_plain { name } else { &encoded });
            }
        }
        let body = message(method, params).to_string();
        head.body(body).expect("a method that fits in a header")
    }

    /// Opens the stream of a legacy session, or resumes a stream after the event with this id.
    pub async fn get(&self, last_event_id: Option<&str>) -> Reply {
        let header = last_event_id.map(|id| ("last-event-id", id));
        let url = self.backend.mcp_url();
        self.fetch("GET", &url, header.as_slice(), "").await
    }

    /// Posts `body` to the MCP endpoint as it is.
    pub async fn post(&self, body: impl ToString) -> Reply {
        let request = self.head(Method::POST).body(body.to_string());
        self.send(request.expect("a valid request")).await
    }

    /// Begins a request to the MCP endpoint.
    pub fn head(&self, method: Method) -> request::Builder {
        let mut head = Request::builder()
            .method(method)
            .uri(self.backend.mcp_url());
        head.headers_mut()
            .expect("a path")
            .clone_from(&self.headers);
        head.header("content-type", "application/json")
    }

    /// Sends a request to any path or URL of the app, with `headers` added to its own.
    pub async fn fetch(
        &self,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> Reply {
        let mut head = Request::builder().method(method).uri(target);
        head.headers_mut().expect("a URL").clone_from(&self.headers);
        let head = headers
            .iter()
            .fold(head, |head, (name, value)| head.header(*name, *value));
        let request = head.body(Full::<Bytes>::from(body.as_ref().to_vec()));
        self.send(request.expect("valid headers")).await
    }

    /// Sends any request to its [`host`](Self::host), unless the request has a `Host` header.
    pub async fn send(&self, mut request: Request<impl http_body::Body>) -> Reply {
        let path = request.uri().path_and_query().expect("a path");
        *request.uri_mut() = path.clone().into();
        let host = self.host.parse().expect("a host");
        request.headers_mut().entry("host").or_insert(host);
        Reply(self.backend.handle(request).await)
    }
}

fn message(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

impl<S, U> Clone for Client<S, U> {
    fn clone(&self) -> Self {
        Self {
            backend: self.backend.clone(),
            host: self.host.clone(),
            headers: self.headers.clone(),
            capabilities: self.capabilities.clone(),
        }
    }
}
