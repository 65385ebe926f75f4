//! What buckets keep in the store. Each key follows the tenant's prefix.
//!
//! | Key | Record |
//! |---|---|
//! | `bucket/<owner>/<bucket>/o/<key>` | [`Stored`] |
//! | `bucket/<owner>/<bucket>/tally` | [`Tally`] |
//! | `bucket-erased/<owner>` | when the user was erased |
//! | `bucket-spent/<id>` | nothing: an upload link has been used |
//! | `bucket-loose/<due>/<blob>` | [`Loose`] |
//!
//! An owner is `app`, or the SHA-256 of a user's id. A value is `{"format": 1, "data": …}`.

use mcp_backend::store::{Envelope, Record};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{BucketError, Object};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Stored {
    pub(crate) object: Object,
    /// Where its bytes are in the object store.
    pub(crate) blob: String,
    /// The keys of its variants, which go when it does.
    pub(crate) variants: Vec<String>,
    /// For a variant, the declaration by which it was made.
    pub(crate) recipe: Option<String>,
}

/// Every write to a space checks and rewrites this, which puts those writes in one order.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) objects: u64,
    pub(crate) bytes: u64,
}

/// Bytes that no object refers to.
#[derive(Serialize, Deserialize)]
pub(crate) struct Loose {
    pub(crate) blob: String,
    /// Whether it is too late for an object to claim them.
    pub(crate) doomed: bool,
}

pub(crate) fn encode(record: &impl Serialize) -> Result<Vec<u8>, BucketError> {
    Ok(Envelope::Object.encode(record)?)
}

pub(crate) fn decode<T: DeserializeOwned>(record: &Record) -> Result<T, BucketError> {
    Ok(Envelope::Object.decode(&record.value)?)
}
