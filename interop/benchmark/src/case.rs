//! The requests, and what a right answer to each is.

use bytes::Bytes;
use http::Request;
use serde_json::{Value, json};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Add,
    AddSpaced,
    Nested,
    List,
    Echo,
    EchoLines,
    EchoProse,
    EchoUnicode,
}

/// A POST to the endpoint, with the headers of every era.
pub(crate) fn post(body: &Value) -> Request<Bytes> {
    let mut request = Request::new(Bytes::from(body.to_string()));
    (*request.method_mut(), *request.uri_mut()) =
        (http::Method::POST, http::Uri::from_static("/mcp"));
    with(
        request,
        [
            ("host", "127.0.0.1"),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ],
    )
}

pub(crate) fn with<const N: usize>(
    mut request: Request<Bytes>,
    headers: [(&'static str, &str); N],
) -> Request<Bytes> {
    for (name, value) in headers {
        request
            .headers_mut()
            .insert(name, value.parse().expect("a header value"));
    }
    request
}

impl Case {
    /// In the order of their numbers.
    pub(crate) const ALL: [Self; 8] = [
        Self::Add,
        Self::AddSpaced,
        Self::Nested,
        Self::List,
        Self::Echo,
        Self::EchoLines,
        Self::EchoProse,
        Self::EchoUnicode,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Add => "`add`",
            Self::AddSpaced => "`add`, with other capabilities, key order and spacing",
            Self::Nested => "Nested arguments, which we alone validate and send back",
            Self::List => "`tools/list`",
            Self::Echo => "64 KiB `echo`",
            Self::EchoLines => "64 KiB `echo` with a line break every 16 bytes",
            Self::EchoProse => "64 KiB `echo` of prose, with 1,536 escapes",
            Self::EchoUnicode => "64 KiB `echo` outside ASCII",
        }
    }

    /// What each right reply contains, whichever server gives it.
    pub(crate) fn mark(self) -> &'static str {
        match self {
            Self::Add | Self::AddSpaced => r#""structuredContent":{"value":5}"#,
            Self::Nested => r#""content":["#,
            Self::List => "tool_099",
            _ => "THE END",
        }
    }

    fn text(self) -> String {
        let piece = match self {
            Self::EchoLines => "The quick brown\n".to_owned(),
            Self::EchoProse => format!(
                "{:.<127}\n",
                r#"The "quick" brown fox jumps over the lazy dog"#
            ),
            Self::EchoUnicode => "é漢字😀 ab ".to_owned(),
            _ => "The quick brown ".to_owned(),
        };
        piece.repeat((64 << 10) / piece.len()) + self.mark()
    }

    /// What real clients declare.
    fn capabilities(self) -> Value {
        let apps = json!({ "mimeTypes": ["text/html;profile=mcp-app"] });
        match self {
            Self::AddSpaced => json!({
                "sampling": { "tools": {} }, "roots": { "listChanged": true }, "elicitation": {},
                "experimental": { "example.org/trace": { "level": 2 } },
            }),
            _ => json!({
                "elicitation": { "form": {}, "url": {} }, "roots": {},
                "extensions": { "io.modelcontextprotocol/ui": apps },
            }),
        }
    }

    pub(crate) fn message(self) -> Value {
        let (method, params) = match self {
            Self::Add | Self::AddSpaced => (
                "tools/call",
                json!({ "name": "add", "arguments": { "a": 2, "b": 3 } }),
            ),
            Self::Nested => {
                let (tags, range) = (
                    ["red", "green", "blue", "old", "new"],
                    json!({ "from": 1, "to": 9 }),
                );
                let arguments = json!({ "query": "overdue invoices", "limit": 20, "status": "open", "tags": tags, "range": range });
                (
                    "tools/call",
                    json!({ "name": "tool_042", "arguments": arguments }),
                )
            }
            Self::List => ("tools/list", json!({})),
            _ => (
                "tools/call",
                json!({ "name": "echo", "arguments": { "text": self.text() } }),
            ),
        };
        json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
    }

    /// The request under 2026-07-28.
    pub fn request(self) -> Request<Bytes> {
        let mut message = self.message();
        message["params"]["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": { "name": "bench", "version": "1.0.0" },
            "io.modelcontextprotocol/clientCapabilities": self.capabilities(),
        });
        let mut request = post(&message);
        if self == Self::AddSpaced {
            let params = &message["params"];
            let text = format!(
                r#"{{ "method": "tools/call", "params": {params:#}, "jsonrpc": "2.0", "id": 1 }}"#
            );
            *request.body_mut() = text.into();
        }
        let request = with(
            request,
            [
                ("mcp-protocol-version", "2026-07-28"),
                ("mcp-method", message["method"].as_str().unwrap_or_default()),
            ],
        );
        message["params"]["name"]
            .as_str()
            .into_iter()
            .fold(request, |request, name| with(request, [("mcp-name", name)]))
    }

    /// Checks the meaning of a response's body, and gives its JSON text.
    pub(crate) fn verify(self, body: &[u8]) -> Result<Vec<u8>> {
        let body = std::str::from_utf8(body)?;
        let text = body
            .lines()
            .find_map(|line| line.strip_prefix("data: ").filter(|data| !data.is_empty()))
            .unwrap_or(body);
        let result = serde_json::from_str::<Value>(text)?["result"].take();
        let right = match self {
            Self::Add | Self::AddSpaced => {
                result["structuredContent"]["value"] == 5
                    && result["content"][0]["text"].is_string()
            }
            Self::Nested => result["content"].is_array() && result["isError"] != true,
            Self::List => result["tools"]
                .as_array()
                .is_some_and(|tools| tools.len() == 102),
            _ => result["content"][0]["text"] == self.text(),
        };
        if right {
            Ok(text.into())
        } else {
            Err(format!("a wrong answer to {self:?}: {text:.300}").into())
        }
    }
}
