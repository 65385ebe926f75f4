//! Secrets, the digests that are stored in their place, and the entropy they come from.

use std::fmt;

use ctutils::CtEq;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use zeroize::Zeroizing;

use crate::base64url;

/// 256 secret bits: hidden from `Debug`, compared in constant time, zeroized when dropped.
#[derive(Clone)]
pub struct Secret(Zeroizing<[u8; 32]>);

impl Secret {
    /// The secret made of `bytes`.
    pub fn new(bytes: [u8; 32]) -> Self {
        Self(Zeroizing::new(bytes))
    }

    /// Its bytes, to key a cipher with.
    pub fn bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Reads what [`Secret::expose`] wrote.
    pub fn parse(text: &str) -> Option<Self> {
        base64url::decode(text).map(Self::new)
    }

    /// The secret as 43 characters of base64url, for its owner's eyes.
    pub fn expose(&self) -> String {
        base64url::encode(self.bytes())
    }

    /// What may be stored in its place.
    pub fn digest(&self) -> Digest {
        Digest::of(self.bytes())
    }

    /// HMAC-SHA-256. Each part carries its length, so no two lists give the same input.
    pub(super) fn derive(&self, purpose: &str, parts: &[&[u8]]) -> Self {
        let mut mac = self.mac();
        for part in [purpose.as_bytes()].iter().chain(parts) {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part);
        }
        Self::new(mac.finalize().into_bytes().into())
    }

    /// The HMAC-SHA-256 tag of `message`.
    pub fn tag(&self, message: &[u8]) -> Self {
        Self::new(
            self.mac()
                .chain_update(message)
                .finalize()
                .into_bytes()
                .into(),
        )
    }

    fn mac(&self) -> Hmac<Sha256> {
        // HMAC pads a short key with zeros; padding it here leaves no error to handle.
        let mut block = Zeroizing::new([0; 64]);
        block[..32].copy_from_slice(self.bytes());
        Hmac::new((&*block).into())
    }

    /// The first `N` bytes, for values such as nonces that need not stay secret.
    pub fn prefix<const N: usize>(&self) -> [u8; N] {
        const { assert!(N <= 32) };
        std::array::from_fn(|i| self.0[i])
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&*other.0).into()
    }
}

impl Eq for Secret {}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// A SHA-256 digest. It compares in constant time and displays as base64url.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "base64url")] [u8; 32]);

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Its bytes.
    pub fn bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Reads what `Display` wrote.
    pub fn parse(text: &str) -> Option<Self> {
        base64url::decode(text).map(Self)
    }
}

impl PartialEq for Digest {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Eq for Digest {}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&base64url::encode(&self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Digest({self})")
    }
}

/// The randomness for one request, from which any number of secrets can be drawn.
#[derive(Clone, Debug)]
pub struct Entropy(Secret);

impl Entropy {
    /// `seed` must come from a secure generator and serve one request only.
    pub fn new(seed: [u8; 32]) -> Self {
        Self(Secret::new(seed))
    }

    /// The secret for `purpose`: the same each time, and unrelated to that of any other purpose.
    pub fn draw(&self, purpose: &str) -> Secret {
        self.draw_for(purpose, &[])
    }

    /// The secret for `purpose` and `parts` together.
    pub fn draw_for(&self, purpose: &str, parts: &[&[u8]]) -> Secret {
        self.0.derive(purpose, parts)
    }
}
