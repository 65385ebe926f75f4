//! Arguments that have passed their schema.

use std::fmt;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{model::Failure, wire::json};

/// The arguments of a call: the text of a JSON object that fits its schema.
///
/// Its `Debug` shows only the length, so that arguments stay out of logs.
#[derive(Clone, PartialEq, Eq)]
pub struct Arguments(pub(crate) Bytes);

impl Arguments {
    /// The JSON text.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Reads them as a `T`; `()` stands for no arguments.
    ///
    /// # Errors
    /// `INVALID_INPUT` where `T` is stricter than the schema.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        // Checked at once here, the text need not be checked string by string.
        serde_json::from_str(simdutf8::basic::from_utf8(&self.0).unwrap_or_default()).or_else(
            |_| {
                if let (0, Ok(unit)) = (size_of::<T>(), T::deserialize(Value::Null)) {
                    return Ok(unit);
                }
                let mut value = self.to_value();
                make_whole(&mut value);
                serde_path_to_error::deserialize(value).map_err(|error| {
                    let path: String = error
                        .path()
                        .iter()
                        .map(|segment| match segment {
                            serde_path_to_error::Segment::Seq { index } => format!("/{index}"),
                            other => format!("/{other}"),
                        })
                        .collect();
                    invalid_input(&path, &error.inner().to_string())
                })
            },
        )
    }

    pub(crate) fn from_value(value: Value) -> Self {
        Self(json::to_vec(&json::sorted(value)).into())
    }

    pub(crate) fn to_value(&self) -> Value {
        serde_json::from_slice(&self.0).unwrap_or_default()
    }

    /// One text for all the ways to write the same arguments.
    pub(crate) fn normal_form(&self) -> Bytes {
        let mut value = self.to_value();
        make_whole(&mut value);
        Self::from_value(value).0
    }
}

/// To JSON Schema `3.0` is an integer, and some clients write every number that way.
fn make_whole(value: &mut Value) {
    const EXACT: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Number(number) => {
            if let Some(whole) = number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() < EXACT)
            {
                *number = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(members) => members.values_mut().for_each(make_whole),
        _ => {}
    }
}

/// `path` is a JSON Pointer into the arguments.
pub(crate) fn invalid_input(path: &str, problem: &str) -> Failure {
    let (path, problem) = (json::excerpt(path), json::excerpt(problem));
    Failure::new(
        Failure::INVALID_INPUT,
        format!("arguments{path}: {problem}"),
    )
    .details(json!({ "path": path }))
}

impl Default for Arguments {
    fn default() -> Self {
        Self(Bytes::from_static(b"{}"))
    }
}

impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Arguments({} bytes)", self.0.len())
    }
}
