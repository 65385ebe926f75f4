//! Reading a client's bytes as JSON-RPC, without copying them.

use std::borrow::Cow;

use bytes::Bytes;
use jsonschema::json::{JsonText, JsonTextDocument, JsonTextNode, Node, Object};
use serde::Deserialize;

use crate::wire::{
    Limits, Refusal, Reply, json,
    rpc::{Id, RpcError},
    screen::screen,
};

/// The JSON text of a member that is there and is not `null`.
type Raw<'a> = Option<&'a str>;

#[expect(
    clippy::large_enum_variant,
    reason = "it lives on the stack for one dispatch"
)]
pub(crate) enum Message<'a> {
    Request(Request<'a>),
    Notification {
        method: Cow<'a, str>,
        request_id: Option<Id>,
    },
    /// A client's response to a request of ours; no `result` means an error.
    Response {
        id: Option<Cow<'a, str>>,
        result: Raw<'a>,
    },
}

pub(crate) struct Request<'a> {
    /// The bytes that everything here borrows from.
    pub(crate) body: &'a Bytes,
    pub(crate) id: Id,
    pub(crate) method: Cow<'a, str>,
    pub(crate) params: Params<'a>,
    pub(crate) meta: Meta<'a>,
    document: JsonTextDocument<'a>,
}

/// The parameters of every method. Each is typed by the method that reads it.
#[derive(Default)]
pub(crate) struct Params<'a> {
    pub(crate) name: Raw<'a>,
    pub(crate) arguments: Raw<'a>,
    pub(crate) meta: Raw<'a>,
    pub(crate) uri: Raw<'a>,
    pub(crate) cursor: Raw<'a>,
    pub(crate) input_responses: Raw<'a>,
    pub(crate) request_state: Raw<'a>,
    pub(crate) reference: Raw<'a>,
    pub(crate) argument: Raw<'a>,
    pub(crate) context: Raw<'a>,
    pub(crate) notifications: Raw<'a>,
    pub(crate) task_id: Raw<'a>,
    pub(crate) protocol_version: Raw<'a>,
    pub(crate) capabilities: Raw<'a>,
    pub(crate) level: Raw<'a>,
    request_id: Raw<'a>,
}

#[derive(Default)]
pub(crate) struct Meta<'a> {
    pub(crate) version: Raw<'a>,
    pub(crate) capabilities: Raw<'a>,
    pub(crate) log_level: Raw<'a>,
    pub(crate) progress_token: Raw<'a>,
}

#[derive(Default)]
struct Envelope<'a> {
    jsonrpc: Raw<'a>,
    /// Here and in `result`, `null` is kept.
    id: Raw<'a>,
    result: Raw<'a>,
    method: Raw<'a>,
    error: Raw<'a>,
    whole_params: Raw<'a>,
    params: Params<'a>,
    meta: Meta<'a>,
}

impl<'a> Envelope<'a> {
    fn note(&mut self, path: &[Cow<'_, str>], value: &'a str) {
        let Self { params, meta, .. } = self;
        let slot = match path {
            [key] if key == "id" => return self.id = Some(value),
            [key] if key == "result" => return self.result = Some(value),
            [key] => match &**key {
                "jsonrpc" => &mut self.jsonrpc,
                "method" => &mut self.method,
                "params" => &mut self.whole_params,
                "error" => &mut self.error,
                _ => return,
            },
            [top, key] if top == "params" => match &**key {
                "name" => &mut params.name,
                "arguments" => &mut params.arguments,
                "_meta" => &mut params.meta,
                "uri" => &mut params.uri,
                "cursor" => &mut params.cursor,
                "inputResponses" => &mut params.input_responses,
                "requestState" => &mut params.request_state,
                "ref" => &mut params.reference,
                "argument" => &mut params.argument,
                "context" => &mut params.context,
                "notifications" => &mut params.notifications,
                "taskId" => &mut params.task_id,
                "protocolVersion" => &mut params.protocol_version,
                "capabilities" => &mut params.capabilities,
                "level" => &mut params.level,
                "requestId" => &mut params.request_id,
                _ => return,
            },
            [top, middle, key] if top == "params" && middle == "_meta" => match &**key {
                "io.modelcontextprotocol/protocolVersion" => &mut meta.version,
                "io.modelcontextprotocol/clientCapabilities" => &mut meta.capabilities,
                "io.modelcontextprotocol/logLevel" => &mut meta.log_level,
                "progressToken" => &mut meta.progress_token,
                _ => return,
            },
            _ => return,
        };
        *slot = Some(value).filter(|value| *value != "null");
    }
}

/// The text of a body, if its size and encoding will do.
pub(crate) fn decode<'a>(body: &'a Bytes, limits: &Limits) -> Result<&'a str, Reply> {
    if body.len() > limits.request_bytes {
        return Err(Refusal::TooLarge(limits.request_bytes).into());
    }
    let text = simdutf8::compat::from_utf8(body)
        .map_err(|cause| Reply::error(None, &RpcError::parse(cause)))?;
    // RFC 8259 §8.1 lets a reader ignore a byte-order mark, which Windows tools put in front.
    Ok(text.trim_start_matches('\u{feff}').trim_ascii())
}

impl<'a> Message<'a> {
    /// Reads one message from `text`, which must be part of `body`.
    pub(crate) fn read(text: &'a str, body: &'a Bytes, limits: &Limits) -> Result<Self, Reply> {
        let mut envelope = Envelope::default();
        let screened = screen(text, limits.json_depth, |path, value| {
            envelope.note(path, value)
        });
        // Nothing that the screen found is sure to be JSON until the parser has agreed.
        let refuse = |error: RpcError| {
            let id = envelope
                .id
                .filter(|id| JsonText::parse(id.as_bytes()).is_ok());
            Reply::error(id.and_then(|id| Id::read(id, body)).as_ref(), &error)
        };
        let invalid = |message: &str| refuse(RpcError::invalid_request(message));
        let is_object = |raw: Raw<'_>| raw.is_none_or(|raw| raw.starts_with('{'));

        screened.map_err(|hazard| invalid(&hazard.to_string()))?;
        let document =
            JsonText::parse(text.as_bytes()).map_err(|cause| refuse(RpcError::parse(cause)))?;
        if envelope.jsonrpc.and_then(json::text).as_deref() != Some("2.0") {
            return Err(invalid(
                r#"a message is an object whose `jsonrpc` is "2.0""#,
            ));
        }
        if envelope.method.is_none() && envelope.result.or(envelope.error).is_some() {
            let result = envelope.result.filter(|_| envelope.error.is_none());
            return Ok(Self::Response {
                id: envelope.id.and_then(json::text),
                result,
            });
        }
        let method = envelope
            .method
            .and_then(json::text)
            .ok_or_else(|| invalid("`method` must be a string"))?;
        if !is_object(envelope.whole_params) {
            return Err(invalid("`params` must be an object"));
        }
        let Some(id) = envelope.id else {
            let request_id = envelope
                .params
                .request_id
                .and_then(|raw| Id::read(raw, body));
            return Ok(Self::Notification { method, request_id });
        };
        let id =
            Id::read(id, body).ok_or_else(|| invalid("`id` must be a string or an integer"))?;
        if !is_object(envelope.params.meta) {
            let error = RpcError::invalid_params("`_meta` must be an object");
            return Err(refuse(error.with_status(http::StatusCode::BAD_REQUEST)));
        }
        Ok(Self::Request(Request {
            body,
            id,
            method,
            params: envelope.params,
            meta: envelope.meta,
            document,
        }))
    }
}

impl Request<'_> {
    /// `params.arguments`, as the parser read them.
    pub(crate) fn parsed_arguments(&self) -> Option<JsonTextNode<'_>> {
        ["params", "arguments"]
            .into_iter()
            .try_fold(self.document.root(), |node, name| {
                Some(
                    node.as_object()?
                        .members()
                        .find(|(key, _)| key.as_ref() == name)?
                        .1,
                )
            })
    }
}

/// A parameter that may be absent or `null`.
pub(crate) fn optional<'a, T: Deserialize<'a>>(
    raw: Raw<'a>,
    name: &str,
) -> Result<Option<T>, RpcError> {
    raw.map(serde_json::from_str).transpose().map_err(|cause| {
        RpcError::invalid_params(format!(
            "`{name}` is invalid: {}",
            json::excerpt(&cause.to_string())
        ))
    })
}

pub(crate) fn required<'a, T: Deserialize<'a>>(raw: Raw<'a>, name: &str) -> Result<T, RpcError> {
    optional(raw, name)?.ok_or_else(|| RpcError::invalid_params(format!("`{name}` is missing")))
}

pub(crate) fn required_text<'a>(raw: Raw<'a>, name: &str) -> Result<Cow<'a, str>, RpcError> {
    raw.and_then(json::text)
        .ok_or_else(|| RpcError::invalid_params(format!("`{name}` must be a string")))
}
