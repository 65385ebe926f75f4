//! Who sends a request, for the limits of anonymous callers.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderMap, HeaderName};

use crate::shares::{Holder, subscriber};

/// Who is at the other end of a request, for rate limits: usually an IP address.
///
/// Only the host knows which proxies to trust, so it puts this in the request's extensions or names
/// a header. Anonymous requests without one are counted by their connection's address, and have no
/// fixed rate.
///
/// ```
/// use mcp_foundation::http::Peer;
///
/// let peer = |address: &str| address.parse::<std::net::IpAddr>().map(Peer::from);
/// assert_eq!(peer("2001:db8::1")?, peer("2001:db8::2")?);
/// assert_eq!(peer("::ffff:192.0.2.1")?, peer("192.0.2.1")?);
/// assert_ne!(peer("::ffff:192.0.2.1")?, peer("::ffff:192.0.2.2")?);
/// # Ok::<(), std::net::AddrParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer(pub String);

/// An IPv6 address stands for its /64, since one subscriber has all of that.
impl From<IpAddr> for Peer {
    fn from(address: IpAddr) -> Self {
        Self(subscriber(address).to_string())
    }
}

impl From<&Peer> for Holder {
    fn from(Peer(name): &Peer) -> Self {
        Self::peer(name.as_str())
    }
}

impl Peer {
    /// The last address in the header `name`. A proxy adds its entry last, and the client may have
    /// sent the ones before it.
    pub fn from_header(headers: &HeaderMap, name: &HeaderName) -> Option<Self> {
        let line = headers.get_all(name).iter().next_back()?.as_bytes();
        let last = line.rsplit(|byte| *byte == b',').next()?;
        let last = str::from_utf8(last).ok()?.trim();
        let with_port = |_| last.parse::<SocketAddr>().map(|address| address.ip());
        last.parse::<IpAddr>()
            .or_else(with_port)
            .ok()
            .map(Self::from)
    }
}
