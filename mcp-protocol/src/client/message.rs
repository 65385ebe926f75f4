//! Reading the messages that a server sends.

use std::collections::VecDeque;

use bytes::Bytes;
use serde_json::Value;

use super::{Error, Limits, Reply};
use crate::wire::document::{Document, Kind, Node};

/// A notification from the server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notification {
    /// The JSON-RPC method, such as `notifications/progress`.
    pub method: String,
    /// Its parameters, or `null`.
    pub params: Value,
}

impl Notification {
    /// The method of a report of progress.
    pub const PROGRESS: &str = "notifications/progress";
    /// The method of the notice that a call has become a task. Its `taskId` is what
    /// [`Request::follow_task`](super::Request::follow_task) takes, for example after a crash.
    pub const TASK: &str = "notifications/tasks";
    /// The method of the first notification of a subscription.
    pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
}

#[derive(Debug)]
pub(super) enum Message {
    /// The id is `None` if the server could not tell which request it was refusing.
    Response(Option<u64>, Result<Reply, Error>),
    Request(Value, Notification),
    Notification(Notification),
}

/// A response that is not a stream. If it comes in one piece, it is not copied.
#[derive(Debug, Default)]
pub(super) struct Body {
    first: Bytes,
    joined: Vec<u8>,
}

impl Body {
    pub(super) fn push(&mut self, bytes: Bytes, limit: usize) -> Result<(), Error> {
        let held = self.first.len() + self.joined.len();
        Error::check("message_bytes", held + bytes.len(), limit)?;
        if held == 0 {
            self.first = bytes;
        } else {
            self.joined
                .extend_from_slice(&std::mem::take(&mut self.first));
            self.joined.extend_from_slice(&bytes);
        }
        Ok(())
    }

    pub(super) fn into_bytes(self) -> Bytes {
        match self.joined.is_empty() {
            true => self.first,
            false => self.joined.into(),
        }
    }
}

/// Finds the request that a line from a stdio server belongs to.
///
/// The result is the number in that request's [`Action::Send`](super::Action::Send). A line for
/// which it is `None` belongs to the exchange from [`Session::watch`](super::Session::watch).
pub fn route(line: &[u8]) -> Option<u64> {
    let document = Document::trusted(simdutf8::basic::from_utf8(line).ok()?);
    if document.flaw.is_some() && !line.trim_ascii().ends_with(b"}") {
        return None;
    }
    let message = document.root();
    if message.get("method").is_none() {
        return number(message.get("id")?);
    }
    let params = message.get("params")?;
    let subscription = || (params.get("_meta")?).get("io.modelcontextprotocol/subscriptionId");
    number(params.get("progressToken").or_else(subscription)?)
}

/// Some servers send an id back as a string.
fn number(id: Node<'_>) -> Option<u64> {
    id.raw().trim_matches('"').parse().ok()
}

/// Adds the message in `text` to `messages`. Under 2025-03-26 there may be a batch of them.
pub(super) fn read(
    text: &Bytes,
    limits: &Limits,
    messages: &mut VecDeque<Message>,
) -> Result<(), Error> {
    Error::check("message_bytes", text.len(), limits.message_bytes)?;
    let source = simdutf8::basic::from_utf8(text).map_err(|_| malformed("it is not UTF-8"))?;
    let document = Document::scan(source.trim_start_matches('\u{feff}'), limits.depth);
    if let Some(flaw) = &document.flaw {
        return Err(malformed(flaw));
    }
    let root = document.root();
    Error::check("message_values", root.size(), limits.message_values)?;
    let mut add = |node| read_one(text, node).map(|message| messages.push_back(message));
    match root.kind() {
        Kind::Array => root.children().try_for_each(add),
        _ => add(root),
    }
}

fn read_one(text: &Bytes, message: Node<'_>) -> Result<Message, Error> {
    let id = message.get("id");
    if let result @ Some(_) = message
        .get("result")
        .filter(|result| result.kind() != Kind::Null)
    {
        let reply = Reply::new(text, result)?;
        return Ok(Message::Response(id.and_then(number), Ok(reply)));
    }
    if let Some(error) = message.get("error").filter(|error| error.is_object()) {
        let error = Error::rpc(value(Some(error)));
        return Ok(Message::Response(id.and_then(number), Err(error)));
    }
    let method = message.get("method").and_then(Node::text);
    let method = method.ok_or_else(|| malformed("it has no result, error or method"))?;
    let notification = Notification {
        method: method.into_owned(),
        params: value(message.get("params")),
    };
    Ok(match id {
        Some(_) => Message::Request(value(id), notification),
        None => Message::Notification(notification),
    })
}

pub(super) fn value(node: Option<Node<'_>>) -> Value {
    let parsed = node.and_then(|node| serde_json::from_str(node.raw()).ok());
    parsed.unwrap_or_default()
}

fn malformed(why: impl std::fmt::Display) -> Error {
    Error::Protocol(format!("the server sent no JSON-RPC message: {why}"))
}
