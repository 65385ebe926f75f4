//! The result of a request.

use bytes::Bytes;
use http::HeaderMap;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Error, Listed, list::Item, message};
use crate::{
    model::{Failure, ToolResult},
    wire::{
        document::{Document, Node},
        json::excerpt,
    },
};

/// The result of a request, as the server wrote it.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    json: Bytes,
    /// The size of the whole message. `json` is a slice of it, and so keeps all of it in memory.
    pub(super) message_bytes: usize,
    pub(super) kind: ResultType,
    pub(super) items: Vec<Item>,
    pub(super) headers: HeaderMap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ResultType {
    #[default]
    Complete,
    InputRequired,
    Task,
}

impl Reply {
    /// `result` must be a node parsed from `text`.
    pub(super) fn new(text: &Bytes, result: Option<Node<'_>>) -> Result<Self, Error> {
        let result = result.filter(|result| result.is_object());
        let result = result.ok_or_else(|| Error::Protocol("the result is not an object".into()))?;
        let kind = match result.get("resultType").and_then(Node::text).as_deref() {
            None | Some("complete") => ResultType::Complete,
            Some("input_required") => ResultType::InputRequired,
            Some("task") => ResultType::Task,
            Some(other) => {
                let problem = format!("the result has the unknown type {:?}", excerpt(other));
                return Err(Error::Protocol(problem));
            }
        };
        Ok(Self {
            json: text.slice_ref(result.raw().as_bytes()),
            message_bytes: text.len(),
            kind,
            ..Self::default()
        })
    }

    /// The result as JSON text. For a list, that is its last page.
    pub fn json(&self) -> &str {
        simdutf8::basic::from_utf8(&self.json).unwrap_or_default()
    }

    /// The headers of the HTTP response that carried it. Over stdio there are none.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// Reads the whole result, for example as a [`ToolResult`].
    ///
    /// # Errors
    /// If the result does not deserialize as `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        parse(self.json())
    }

    /// Reads the part of the result that a JSON Pointer names, such as `/contents`.
    ///
    /// # Errors
    /// If that part does not deserialize as `T`. A missing part is read as `null`.
    pub fn parse_at<T: DeserializeOwned>(&self, pointer: &str) -> Result<T, Error> {
        let document = self.scan();
        parse(document.root().pointer(pointer).map_or("null", Node::raw))
    }

    /// Reads the result of a typed action: the `value` in its structured content.
    ///
    /// # Errors
    /// [`Error::Tool`] if the tool reported an error, or [`Error::Protocol`] if the value is
    /// missing or does not deserialize as `T`.
    pub fn value<T: DeserializeOwned>(&self) -> Result<T, Error> {
        #[derive(Deserialize)]
        struct Failed {
            error: Failure,
        }
        let document = self.scan();
        if message::value(document.root().get("isError")) != true {
            let value = document.root().pointer("/structuredContent/value");
            let missing = || Error::Protocol("the result has no structured `value`".into());
            return parse(value.ok_or_else(missing)?.raw());
        }
        let result: ToolResult = self.parse()?;
        let blocks = result.content().iter();
        let text: String = blocks.filter_map(|block| block.as_text()).collect();
        Err(Error::Tool(match serde_json::from_str(&text) {
            Ok(Failed { error }) => error,
            Err(_) => Failure::new(Failure::TOOL_FAILED, text),
        }))
    }

    /// The items of all pages, if the request was for a list.
    pub fn into_items<T>(self) -> Vec<Listed<T>> {
        self.items.into_iter().map(Listed::new).collect()
    }

    pub(super) fn scan(&self) -> Document<'_> {
        Document::trusted(self.json())
    }

    pub(super) fn bytes(&self) -> &Bytes {
        &self.json
    }

    pub(super) fn to_value(&self) -> Value {
        self.parse().unwrap_or_default()
    }
}

impl ToolResult {
    /// Keeps only the members of `_meta` whose keys `keep` accepts. A gateway does this before it
    /// passes a result on.
    pub fn retain_meta(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.meta.retain(|key, _| keep(key));
    }
}

pub(super) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| {
        let cause = error.to_string();
        Error::Protocol(format!("cannot read the result: {}", excerpt(&cause)))
    })
}
