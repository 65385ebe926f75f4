//! The rules for all that a server sends because of one request.

use std::collections::BTreeMap;

use serde_json::{Value, value::RawValue};

use super::{
    Event, Violation,
    event::{check_shape, read_events, read_message},
    read_json,
    strict::bare,
    violation::ensure,
};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

/// Checks what a server sends because of one request, message by message.
///
/// - Each message is JSON-RPC 2.0, with no key twice.
/// - A request gets at most one response, which has its id, and nothing follows that.
/// - A notification or a response gets nothing or an error, and a malformed message gets an error.
/// - Progress notifications carry the request's token, and their values increase.
/// - Under 2026-07-28 a result has a `resultType`, the server sends no request, and it logs only
///   if asked to.
/// - Only a subscription receives change notifications. Under 2026-07-28 it is acknowledged first,
///   and each notification carries its id.
#[derive(Clone, Debug)]
pub struct Transcript {
    /// `null` for a batch, a legacy listener and what cannot be read.
    request: Value,
    is_batch: bool,
    listens: bool,
    /// The members of the body that have had no response.
    open: Vec<Sent>,
    progress: f64,
    begun: bool,
    ended: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Sent {
    Request(Value),
    /// A notification, or a response with this id.
    Quiet(Value),
    /// With its id, if it can be read at all.
    Malformed(Option<Value>),
}

impl Transcript {
    /// Starts the transcript for the body of a POST, or for a line of stdio.
    pub fn new(body: &[u8]) -> Self {
        let body = bare(body);
        let members = serde_json::from_slice::<Vec<&RawValue>>(body).unwrap_or_default();
        if !members.is_empty() {
            let members = members.into_iter().map(|member| member.get().as_bytes());
            return Self {
                is_batch: true,
                listens: false,
                open: members.map(Sent::of).collect(),
                ..Self::listener()
            };
        }
        let request = read_json(body).unwrap_or_default();
        Self {
            listens: request["method"] == "subscriptions/listen",
            request,
            open: vec![Sent::of(body)],
            ..Self::listener()
        }
    }

    /// Starts the transcript for a legacy session's GET stream.
    pub fn listener() -> Self {
        Self {
            request: Value::Null,
            is_batch: false,
            listens: true,
            open: Vec::new(),
            progress: f64::NEG_INFINITY,
            begun: false,
            ended: false,
        }
    }

    /// Whether the request is a subscription, which may end without a response.
    pub fn listens(&self) -> bool {
        self.listens
    }

    /// Whether the server has yet to send a response.
    pub fn is_waiting(&self) -> bool {
        self.open.iter().any(|sent| !matches!(sent, Sent::Quiet(_)))
    }

    /// Checks complete events of a `text/event-stream`, and returns them.
    ///
    /// # Errors
    /// The first rule that they break.
    pub fn push_events(&mut self, stream: &[u8]) -> Result<Vec<Event>, Violation> {
        let events = read_events(stream)?;
        let mut messages = events.iter().filter(|event| !event.message.is_null());
        messages.try_for_each(|event| self.check(&event.message))?;
        Ok(events)
    }

    /// Checks one line of stdio, including its line feed, and returns its message.
    ///
    /// # Errors
    /// The first rule that it breaks.
    pub fn push_line(&mut self, line: &[u8]) -> Result<Value, Violation> {
        let first_break = line.iter().position(|byte| b"\r\n".contains(byte));
        ensure!(
            line.ends_with(b"\n") && first_break == Some(line.len() - 1),
            "not one line: {}",
            line.escape_ascii()
        );
        self.push_message(line)
    }

    /// Checks the JSON text of one message, or of the responses to a batch, and returns it parsed.
    ///
    /// # Errors
    /// The first rule that it breaks.
    pub fn push_message(&mut self, text: &[u8]) -> Result<Value, Violation> {
        let message = read_message(text)?;
        self.check(&message)?;
        Ok(message)
    }

    /// Notes that the server has refused the request without reading it.
    pub(super) fn unread(&mut self) {
        (self.is_batch, self.open) = (false, vec![Sent::Malformed(None)]);
    }

    fn check(&mut self, message: &Value) -> Result<(), Violation> {
        ensure!(!self.ended, "{message} follows the response");
        if let Some(responses) = message.as_array() {
            ensure!(self.is_batch, "{message} answers what is no batch");
            ensure!(!responses.is_empty(), "a batch got an empty array");
            // An error may match several members of the batch, so the responses that match the
            // fewest are checked first.
            let mut responses = Vec::from_iter(responses);
            responses.sort_by_key(|one| (one["result"].is_null(), one["id"].is_null()));
            for response in responses {
                self.check_response(response)?;
            }
            ensure!(!self.is_waiting(), "{message} leaves out {:?}", self.open);
        } else if message.get("method").is_some() {
            self.check_aside(message)?;
        } else {
            if self.is_batch || message["error"]["data"]["reason"] == "TOO_LARGE" {
                self.unread();
            }
            self.check_response(message)?;
        }
        self.begun = true;
        Ok(())
    }

    fn check_response(&mut self, response: &Value) -> Result<(), Violation> {
        check_shape(response)?;
        ensure!(
            response.get("method").is_none(),
            "{response} is no response"
        );
        let (id, failed) = (&response["id"], response.get("error").is_some());
        let fit = |sent: &Sent| match sent {
            Sent::Request(own) => (own == id).then_some(0),
            _ if !failed => None,
            Sent::Malformed(Some(own)) if own == id => Some(1),
            Sent::Malformed(own) => (own.is_none() || id.is_null()).then_some(2),
            Sent::Quiet(own) => (own == id || id.is_null()).then_some(3),
        };
        let best = (self.open.iter().enumerate())
            .filter_map(|(place, sent)| Some((fit(sent)?, place)))
            .min();
        let Some((_, place)) = best else {
            return Err(Violation(format!(
                "{response} answers none of {:?}",
                self.open
            )));
        };
        self.open.remove(place);
        self.ended = true;
        ensure!(
            failed || !self.is_modern() || response["result"]["resultType"].is_string(),
            "{response} has no `resultType`"
        );
        Ok(())
    }

    /// A notification or a request from the server.
    fn check_aside(&mut self, message: &Value) -> Result<(), Violation> {
        check_shape(message)?;
        let (modern, params) = (self.is_modern(), &message["params"]);
        let meta = &self.request["params"]["_meta"];
        let runs = !self.listens && !self.is_batch && matches!(self.open[..], [Sent::Request(_)]);
        let allowed = match message["method"].as_str().unwrap_or_default() {
            _ if message.get("id").is_some() => runs && !modern,
            "notifications/cancelled" => runs && !modern,
            "notifications/message" => runs && !(modern && meta[LOG_LEVEL].is_null()),
            "notifications/progress" => {
                let progress = params["progress"].as_f64().unwrap_or(f64::NAN);
                let rises = progress > std::mem::replace(&mut self.progress, progress);
                let token = &meta["progressToken"];
                runs && rises && !token.is_null() && params["progressToken"] == *token
            }
            method if modern => {
                let tagged = params["_meta"][SUBSCRIPTION] == self.request["id"];
                self.listens && tagged && (method == ACKNOWLEDGED) != self.begun
            }
            _ => self.listens,
        };
        ensure!(allowed, "{message} is out of place after {}", self.request);
        Ok(())
    }

    fn is_modern(&self) -> bool {
        !self.request["params"]["_meta"][VERSION].is_null()
    }
}

impl Sent {
    fn of(text: &[u8]) -> Self {
        let Ok(message) = read_json(text) else {
            return Self::Malformed(None);
        };
        let (id, params) = (message["id"].clone(), &message["params"]);
        let has_outcome = message.get("result").is_some() || !message["error"].is_null();
        // The server reads `[]` as `{}`, because PHP writes an empty object that way.
        let has_params = params.is_object() || params.as_array().is_some_and(Vec::is_empty);
        let has_method = message["method"].is_string() && (params.is_null() || has_params);
        match message.get("id") {
            _ if message["jsonrpc"] != "2.0" => Self::Malformed(Some(id)),
            _ if message["method"].is_null() && has_outcome => Self::Quiet(id),
            None if has_method => Self::Quiet(id),
            _ if has_method && has_plain_id(text) => Self::Request(id),
            _ => Self::Malformed(Some(id)),
        }
    }
}

/// Whether the id is a string or an integer. Only the text tells a huge integer from a fraction.
fn has_plain_id(text: &[u8]) -> bool {
    let members: BTreeMap<String, &RawValue> = serde_json::from_slice(text).unwrap_or_default();
    members.get("id").is_some_and(|id| {
        let mut digits = id.get().trim_start_matches('-').bytes();
        id.get().starts_with('"') || digits.all(|byte| byte.is_ascii_digit())
    })
}
