//! The host's key ring, the root of every derived key.

mod check;
mod guard;

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use zeroize::Zeroizing;

pub use self::check::KeyCheckError;
pub(crate) use self::guard::KeyGuard;

/// The secret behind session ids, request state, form proofs and refresh links: a current key, and
/// older ones that still open what they made. Keep it out of the store.
///
/// As text it is the keys in Base64, current first, with commas or line breaks between.
///
/// ```
/// use mcp_backend::KeyRing;
///
/// let saved = KeyRing::generate().rotated().reveal();
/// let keys: KeyRing = saved.parse()?;
/// assert_eq!(keys.reveal(), saved);
/// # Ok::<(), mcp_backend::InvalidKey>(())
/// ```
#[derive(Clone)]
pub struct KeyRing(Zeroizing<Vec<[u8; 32]>>);

/// Text that is not a [`KeyRing`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a host key is 32 random bytes in Base64, as `openssl rand -base64 32` prints")]
#[non_exhaustive]
pub struct InvalidKey;

impl KeyRing {
    /// A ring with one key of 32 random bytes.
    pub fn new(current: [u8; 32]) -> Self {
        Self(Zeroizing::new(vec![current]))
    }

    /// A ring with one new key.
    pub fn generate() -> Self {
        let mut ring = Self::new([0; 32]);
        crate::runtime::system_entropy(&mut ring.0[0]);
        ring
    }

    /// Adds an older key.
    #[must_use]
    pub fn with_older(self, key: [u8; 32]) -> Self {
        Self(Zeroizing::new([&self.0[..], &[key]].concat()))
    }

    /// A ring with a new current key, and all of these as older ones.
    #[must_use]
    pub fn rotated(self) -> Self {
        Self(Zeroizing::new([&Self::generate().0[..], &self.0].concat()))
    }

    /// The ring as text, to put in a secret store.
    pub fn reveal(&self) -> String {
        self.0
            .iter()
            .map(|key| BASE64.encode(key))
            .collect::<Vec<_>>()
            .join(",")
    }

    pub(crate) fn for_protocol(&self) -> mcp_protocol::KeyRing {
        let ring = mcp_protocol::KeyRing::new(*self.current());
        self.older()
            .iter()
            .fold(ring, |ring, key| ring.with_older(*key))
    }

    pub(crate) fn current(&self) -> &[u8; 32] {
        &self.0[0]
    }

    pub(crate) fn older(&self) -> &[[u8; 32]] {
        &self.0[1..]
    }
}

impl FromStr for KeyRing {
    type Err = InvalidKey;

    fn from_str(text: &str) -> Result<Self, InvalidKey> {
        let words = text
            .split(|c: char| c == ',' || c == '\u{feff}' || c.is_whitespace())
            .filter(|word| !word.is_empty());
        let key = |word: &str| {
            let word = Zeroizing::new(
                word.trim_end_matches('=')
                    .replace('+', "-")
                    .replace('/', "_"),
            );
            <[u8; 32]>::try_from(&Zeroizing::new(BASE64.decode(&*word).ok()?)[..]).ok()
        };
        let keys = words
            .map(key)
            .collect::<Option<Vec<_>>>()
            .filter(|keys| !keys.is_empty());
        keys.map(|keys| Self(Zeroizing::new(keys)))
            .ok_or(InvalidKey)
    }
}

impl fmt::Debug for KeyRing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyRing")
            .field("keys", &self.0.len())
            .finish_non_exhaustive()
    }
}
