//! A failure that the client is told about.

use std::{error::Error, fmt};

use ref_cast::RefCast;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::json;

/// A failure that is meant for the client to read: a conflict, a missing row, a denial.
///
/// A tool reports it as `isError` with the text `{"ok": false, "error": {code, message, details?}}`,
/// so that the model can act on it. Other methods report it as a JSON-RPC error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// A constant for programs, such as `VERSION_CONFLICT`.
    pub code: String,
    /// A sentence for the model or the user.
    pub message: String,
    /// Anything more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Value>>,
}

impl Failure {
    /// The code of arguments that do not fit.
    pub const INVALID_INPUT: &str = "INVALID_INPUT";
    /// The code of something that is not there. From a resource, it means "resource not found".
    pub const NOT_FOUND: &str = "NOT_FOUND";
    /// The code of a call that the host denies.
    pub const FORBIDDEN: &str = "FORBIDDEN";
    /// The code of an unexpected error or a panic.
    pub const TOOL_FAILED: &str = "TOOL_FAILED";

    /// A failure with a code of your own.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            message: message.into(),
            details: None,
        }
    }

    /// Something is not there.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(Self::NOT_FOUND, message)
    }

    /// This caller may not do this.
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(Self::FORBIDDEN, message)
    }

    /// All that a client is told of an unexpected error.
    pub fn fault() -> Self {
        Self::new(Self::TOOL_FAILED, "the call failed unexpectedly")
    }

    /// Adds details.
    pub fn details(self, details: Value) -> Self {
        Self {
            details: Some(Box::new(json::sorted(details))),
            ..self
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Failure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(FailureCode::ref_cast(self))
    }
}

/// The `source` of every [`Failure`], through which a wrapped failure is found again.
///
/// A boxed `anyhow::Error`, an `io::Error` and `#[error(transparent)]` cannot be downcast to the
/// error that they wrap, but they all pass its `source` on.
#[derive(Debug, RefCast, thiserror::Error)]
#[error("{}", .0.code)]
#[repr(transparent)]
pub(crate) struct FailureCode(pub(crate) Failure);
