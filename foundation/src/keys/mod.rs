//! The host's keys, and the secrets that are derived from them.

mod check;
mod ring;
mod secret;

pub use self::{
    check::KeyCheckError,
    ring::{InvalidKey, Key, KeyId, KeyRing},
    secret::{Digest, Entropy, Secret},
};
