//! Public URLs, and the `Host` and `Origin` checks that keep a web page from reaching a local server.

use std::net::{IpAddr, Ipv4Addr};

use fluent_uri::Uri;
use http::{HeaderMap, header, request::Parts};

use crate::ConfigError;

/// An origin at which an app is reached, such as `https://todo.example.com`.
///
/// Every URL in a reply is built from one of these, and never from the request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicUrl {
    origin: String,
    loopback: bool,
}

impl PublicUrl {
    /// Reads `url`. A slash at its end is dropped.
    ///
    /// # Errors
    /// If it is not an HTTP or HTTPS origin.
    pub fn parse(url: &str) -> Result<Self, ConfigError> {
        let Some((parsed, rest)) = Self::split(url.trim()) else {
            let problem = "must be a URL that starts with https:// or http:// and has no user, \
                           with an international name in its xn-- form";
            return Err(invalid(url, problem));
        };
        if !rest.bytes().all(|byte| byte == b'/') {
            let problem = format!("must have no path or query; write `{}`", parsed.origin);
            return Err(invalid(url, &problem));
        }
        Ok(parsed)
    }

    /// The origin of any HTTP or HTTPS URL without a user, and the text that follows its port.
    ///
    /// A host that a browser would read as another, such as `0x7f.1` or `%61.example`, is refused.
    pub fn split(url: &str) -> Option<(Self, &str)> {
        let (_, after_scheme) = url.split_once("://")?;
        let rest = after_scheme.trim_start_matches(|c| !"/?#".contains(c));
        let parsed = Uri::parse(url.strip_suffix(rest)?).ok()?.normalize();
        let authority = parsed.authority()?;
        let is_plain = ["http", "https"].contains(&parsed.scheme().as_str())
            && authority.userinfo().is_none()
            && authority.port_to_u16().is_ok()
            && !url.strip_suffix(rest)?.contains('%')
            && is_unambiguous(authority.host());
        let url = Self {
            loopback: is_loopback(authority.host()),
            origin: parsed.as_str().to_owned(),
        };
        is_plain.then_some((url, rest))
    }

    /// The origin, with no slash at its end.
    pub fn as_str(&self) -> &str {
        &self.origin
    }

    /// The URL of `path`, which begins with a slash.
    pub fn join(&self, path: &str) -> String {
        [&self.origin, path].concat()
    }

    /// The host and port, as in a `Host` header.
    pub fn authority(&self) -> &str {
        (self.origin.split_once("://")).map_or("", |(_, authority)| authority)
    }

    /// The host, without the port.
    pub fn host(&self) -> &str {
        without_port(self.authority())
    }

    /// Whether its scheme is HTTPS.
    pub fn is_https(&self) -> bool {
        self.origin.starts_with("https:")
    }

    /// Whether its host is a loopback address, `localhost`, or a name under `localhost`
    /// (RFC 6761 §6.3). The last kind lets a developer try several tenants without TLS.
    pub fn is_loopback(&self) -> bool {
        self.loopback
    }

    /// Checks that tokens and passwords can be sent to this URL.
    ///
    /// # Errors
    /// If it has plain HTTP and is not on loopback.
    pub fn require_secure(&self) -> Result<(), ConfigError> {
        match self.is_https() || self.loopback {
            true => Ok(()),
            false => Err(invalid(&self.origin, "must use HTTPS, or HTTP on loopback")),
        }
    }

    /// The one of `candidates` that the request's `Host` names; with none, answer 403.
    ///
    /// An exact match comes first, and then a loopback URL answers to any loopback name and port.
    /// Every browser names a host, so a request without one is not DNS rebinding, and gets the
    /// first candidate. Forwarded headers are never read.
    pub fn select<'a, T: AsRef<Self>>(candidates: &'a [T], head: &Parts) -> Option<&'a T> {
        let Some(host) = requested_host(&head.headers, &head.uri) else {
            return candidates.first();
        };
        let is_named = |url: &Self| {
            let default_port = if url.is_https() { ":443" } else { ":80" };
            (host.strip_suffix(default_port).unwrap_or(host)).eq_ignore_ascii_case(url.authority())
        };
        let is_alias = |url: &Self| url.loopback && is_loopback(host);
        let exact = candidates.iter().find(|url| is_named(url.as_ref()));
        exact.or_else(|| candidates.iter().find(|url| is_alias(url.as_ref())))
    }

    /// Whether a page at `origin` is this app's own, given the headers and URI of its request. A
    /// loopback URL also owns the loopback name that the request was sent to.
    pub fn owns(&self, origin: &str, headers: &HeaderMap, uri: &http::Uri) -> bool {
        let is_as_reached = |(_, authority)| {
            Some(authority) == requested_host(headers, uri) && is_loopback(authority)
        };
        origin.eq_ignore_ascii_case(&self.origin)
            || (self.loopback && origin.split_once("://").is_some_and(is_as_reached))
    }
}

impl AsRef<Self> for PublicUrl {
    fn as_ref(&self) -> &Self {
        self
    }
}

fn invalid(url: &str, problem: &str) -> ConfigError {
    ConfigError::new(format!("public URL `{url}`"), problem)
}

fn requested_host<'a>(headers: &'a HeaderMap, uri: &'a http::Uri) -> Option<&'a str> {
    match headers.get(header::HOST) {
        Some(host) => Some(host.to_str().unwrap_or_default()),
        None => uri.authority().map(|authority| authority.as_str()),
    }
}

fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}

fn is_loopback(authority: &str) -> bool {
    let host = without_port(authority);
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let last_label = host.rsplit('.').next().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => last_label.eq_ignore_ascii_case("localhost") && host.bytes().all(is_name_byte),
    }
}

/// A browser reads a host whose last label is a number as an IPv4 address, in any of several bases.
fn is_unambiguous(host: &str) -> bool {
    let last_label = host.trim_end_matches('.').rsplit('.').next();
    let is_number =
        |label: &str| label.starts_with("0x") || label.bytes().all(|b| b.is_ascii_digit());
    !last_label.is_some_and(is_number) || host.parse::<Ipv4Addr>().is_ok()
}
