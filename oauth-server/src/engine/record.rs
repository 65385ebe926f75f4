//! How records are named and written: a format byte, then JSON.

use std::fmt::Display;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use token_rotation::Timestamp;

use crate::Failure;
use crate::store::Write;

const FORMAT: u8 = 1;

pub(crate) trait Stored: Serialize + DeserializeOwned {
    /// The part of the key between `oauth/` and the id.
    const KIND: &'static str;

    /// When the store may remove it.
    fn expiry_hint(&self) -> Option<Timestamp>;
}

pub(crate) fn key<R: Stored>(store_prefix: &str, id: impl Display) -> String {
    format!("{store_prefix}oauth/{}/{id}", R::KIND)
}

pub(crate) fn put<R: Stored>(key: String, record: &R) -> Result<Write, Failure> {
    let mut value = vec![FORMAT];
    if serde_json::to_writer(&mut value, record).is_err() {
        return Err(Failure::Unreadable(key));
    }
    let expires_at = record.expiry_hint().map(Timestamp::as_millis);
    Ok(Write::Put {
        key,
        value,
        expires_at,
    })
}

/// Whether a record that cannot be read looks like the work of a later release, and not like damage.
pub(crate) fn is_of_later_format(value: &[u8]) -> bool {
    value.split_first().is_some_and(|(format, json)| {
        (FORMAT + 1..b' ').contains(format) && serde_json::from_slice::<IgnoredAny>(json).is_ok()
    })
}

/// A record that cannot be read is a fault, never an absent record.
pub(crate) fn read<R: Stored>(key: &str, value: &[u8]) -> Result<R, Failure> {
    let json = value.strip_prefix(&[FORMAT]);
    json.and_then(|json| serde_json::from_slice(json).ok())
        .ok_or_else(|| Failure::Unreadable(key.to_owned()))
}
