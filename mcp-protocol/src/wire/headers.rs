//! MCP's HTTP headers. Most repeat parts of a 2026-07-28 body, for proxies to route by.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName};

use crate::wire::{Version, json::excerpt, rpc::RpcError};

pub(crate) static VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub(crate) static METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub(crate) static NAME: HeaderName = HeaderName::from_static("mcp-name");
pub(crate) static SESSION: HeaderName = HeaderName::from_static("mcp-session-id");

/// Whether the version header names 2026-07-28.
pub(crate) fn says_modern(headers: &HeaderMap) -> bool {
    let version = headers.get(&VERSION);
    version.is_some_and(|version| version == Version::V2026_07_28.as_str())
}

/// Demands that `header` says `expected`, as it stands.
pub(crate) fn check(
    headers: &HeaderMap,
    header: &HeaderName,
    expected: &str,
) -> Result<(), RpcError> {
    compare(header, read(headers, header)?, Some(expected), |found| {
        found == expected
    })
}

/// Demands that `Mcp-Name` says `expected`, perhaps in Base64.
pub(crate) fn check_name(headers: &HeaderMap, expected: &str) -> Result<(), RpcError> {
    compare(
        &NAME,
        decoded(headers, &NAME)?.as_deref(),
        Some(expected),
        |found| found == expected,
    )
}

fn read<'a>(headers: &'a HeaderMap, header: &HeaderName) -> Result<Option<&'a str>, RpcError> {
    let mut values = headers.get_all(header).iter();
    let Some(value) = values.next() else {
        return Ok(None);
    };
    if values.any(|other| other != value) {
        return Err(RpcError::header_mismatch(format!(
            "the header `{header}` has two different values"
        )));
    }
    let text = value
        .to_str()
        .map_err(|_| RpcError::header_mismatch(format!("the header `{header}` must be ASCII")))?;
    Ok(Some(text.trim_ascii()))
}

pub(crate) fn decoded<'a>(
    headers: &'a HeaderMap,
    header: &HeaderName,
) -> Result<Option<Cow<'a, str>>, RpcError> {
    let text = read(headers, header)?;
    let Some(encoded) = text.and_then(|text| text.strip_prefix("=?base64?")?.strip_suffix("?="))
    else {
        return Ok(text.map(Cow::Borrowed));
    };
    match BASE64_STANDARD
        .decode(encoded)
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok())
    {
        Some(text) => Ok(Some(text.into())),
        None => Err(RpcError::header_mismatch(format!(
            "the header `{header}` is not Base64 of UTF-8"
        ))),
    }
}

pub(crate) fn compare(
    header: &HeaderName,
    found: Option<&str>,
    expected: Option<&str>,
    same: impl Fn(&str) -> bool,
) -> Result<(), RpcError> {
    let problem = match (found, expected) {
        (None, None) => return Ok(()),
        (Some(found), Some(_)) if same(found) => return Ok(()),
        (Some(found), Some(expected)) => format!(
            "says {:?}, but the body says {:?}",
            excerpt(found),
            excerpt(expected)
        ),
        (None, Some(_)) => "is missing".to_owned(),
        (Some(_), None) => "has no counterpart in the body".to_owned(),
    };
    Err(RpcError::header_mismatch(format!(
        "the header `{header}` {problem}"
    )))
}
