//! The `Host` and `Origin` checks, which stop a web page from reaching a local server.

use std::net::IpAddr;

use fluent_uri::Uri;
use http::{Response, header, request::Parts};

use super::refuse_host;
use crate::wire::{Body, ConfigError};

/// An origin at which an app is reached, such as `https://todo.example.com`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicUrl {
    origin: String,
    default_port: &'static str,
    loopback: bool,
}

impl PublicUrl {
    /// Reads `url`. A slash at its end is dropped.
    ///
    /// # Errors
    /// If it is not an HTTP or HTTPS origin.
    pub fn parse(url: &str) -> Result<Self, ConfigError> {
        let invalid = |problem: &str| ConfigError::new(format!("public URL `{url}`"), problem);
        let malformed = || {
            invalid(
                "must be a URL that starts with https:// or http://, with an international name in its xn-- form",
            )
        };
        let parsed = Uri::parse(url.trim()).map_err(|_| malformed())?.normalize();
        let (scheme, authority) = (
            parsed.scheme().as_str(),
            parsed.authority().ok_or_else(malformed)?,
        );
        let default_port = match (scheme, authority.host(), authority.port_to_u16()) {
            (_, "", _) | (_, _, Err(_)) => return Err(malformed()),
            ("https", ..) => ":443",
            ("http", ..) => ":80",
            _ => return Err(malformed()),
        };
        let origin = format!(
            "{scheme}://{}",
            authority.as_str().rsplit('@').next().unwrap_or_default()
        );
        if parsed.as_str().trim_end_matches('/') != origin {
            return Err(invalid(&format!(
                "must have no path, query or user; write `{origin}`"
            )));
        }
        Ok(Self {
            loopback: is_loopback(authority.host()),
            origin,
            default_port,
        })
    }

    /// The origin, with no slash at its end.
    pub fn as_str(&self) -> &str {
        &self.origin
    }

    /// Whether it is on this machine alone.
    pub fn is_loopback(&self) -> bool {
        self.loopback
    }

    /// The host and port, as in a `Host` header.
    pub fn authority(&self) -> &str {
        self.origin
            .split_once("://")
            .map_or("", |(_, authority)| authority)
    }

    /// Checks the `Host` of a request, for an app that has only this URL.
    ///
    /// # Errors
    /// The whole response, a 403.
    pub fn check_host(&self, head: &Parts) -> Result<(), Box<Response<Body>>> {
        let selected = Self::select(std::slice::from_ref(self), head);
        selected.map(drop).ok_or_else(|| refuse_host().into())
    }

    /// The place among `urls` of the one that the request's `Host` names. A loopback URL answers to
    /// any loopback name and port. Forwarded headers are never read.
    ///
    /// With no match, answer [`refuse_host`].
    pub fn select(urls: &[Self], head: &Parts) -> Option<usize> {
        // Every browser names a host, so a request without one is no rebinding.
        let Some(host) = host(head) else {
            return (!urls.is_empty()).then_some(0);
        };
        let named = |url: &Self| {
            host.strip_suffix(url.default_port)
                .unwrap_or(host)
                .eq_ignore_ascii_case(url.authority())
        };
        urls.iter().position(named).or_else(|| {
            urls.iter()
                .position(|url| url.loopback && is_loopback(host))
        })
    }

    /// Whether a page at `origin` is this app's own.
    pub(super) fn owns(&self, origin: &str, head: &Parts) -> bool {
        let as_reached = || {
            origin.split_once("://").is_some_and(|(_, authority)| {
                Some(authority) == host(head) && is_loopback(authority)
            })
        };
        origin.eq_ignore_ascii_case(&self.origin) || (self.loopback && as_reached())
    }
}

fn host(head: &Parts) -> Option<&str> {
    match head.headers.get(header::HOST) {
        Some(host) => Some(host.to_str().unwrap_or_default()),
        None => head.uri.authority().map(|authority| authority.as_str()),
    }
}

fn is_loopback(authority: &str) -> bool {
    let name = match authority.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => authority,
    };
    let address = name
        .trim_start_matches('[')
        .trim_end_matches(']')
        .parse::<IpAddr>();
    name.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// The web pages, besides the app's own, that may call the endpoint. Never with cookies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origins {
    /// None. Right for an app without authentication.
    #[default]
    Own,
    /// Pages at these origins.
    Also(Vec<PublicUrl>),
    /// Any page. Right for an app that demands a bearer token, which no page has by accident.
    Any,
}

impl Origins {
    pub(super) fn allows(&self, origin: &str) -> bool {
        match self {
            Self::Own => false,
            Self::Also(origins) => origins
                .iter()
                .any(|allowed| origin.eq_ignore_ascii_case(allowed.as_str())),
            Self::Any => true,
        }
    }
}
