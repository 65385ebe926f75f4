//! Making sure that the replicas of an app hold the same host key.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use mcp_protocol::Timestamp;
use sha2::{Digest, Sha256};

use crate::{
    KeyRing,
    store::{Store, StoreError, records},
};

const RECORD: &str = "host-key";
const NEVER: Timestamp = Timestamp::from_millis(u64::MAX);

/// Why a replica must not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyCheckError {
    /// The ring lacks the key that the store was last used with.
    #[error(
        "this host key is not the one that the store is used with: give every replica the same \
         key, and keep the previous key in the ring when you add a new one; if it is lost, delete \
         the record `{RECORD}` from the store"
    )]
    Different,
    /// The store did not answer, or its record is damaged.
    #[error("cannot check the host key against the record `{RECORD}`: {0}")]
    Store(#[from] StoreError),
}

impl KeyRing {
    /// Checks that this ring holds the key that `store` was last used with, and notes a digest of
    /// its current key there. A replica with another key would turn away the sessions, forms and
    /// refresh retries of all the others.
    ///
    /// A backend that has keys and a store makes this check by itself, and answers 503 until it
    /// passes. Call it before serving if the process should fail at start-up instead.
    ///
    /// ```
    /// use mcp_backend::{KeyCheckError, KeyRing, store::MemoryStore};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), KeyCheckError> {
    /// let (old, new, store) = ([1; 32], [2; 32], MemoryStore::new());
    /// KeyRing::new(old).check(&store).await?;
    /// assert!(matches!(KeyRing::new(new).check(&store).await, Err(KeyCheckError::Different)));
    ///
    /// // A rotation: every replica learns the new key, then uses it, then forgets the old one.
    /// KeyRing::new(old).with_older(new).check(&store).await?;
    /// KeyRing::new(new).with_older(old).check(&store).await?;
    /// KeyRing::new(new).check(&store).await?;
    /// assert!(matches!(KeyRing::new(old).check(&store).await, Err(KeyCheckError::Different)));
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// If the key is another, or the store fails.
    pub async fn check(&self, store: &dyn Store) -> Result<(), KeyCheckError> {
        let current = digest(self.current());
        let decide = |noted: &mut Option<String>| match noted {
            Some(noted) if *noted == current => (Ok(()), None),
            Some(noted) if !self.older().iter().any(|key| digest(key) == *noted) => {
                (Err(KeyCheckError::Different), None)
            }
            _ => {
                *noted = Some(current.clone());
                (Ok(()), Some(NEVER))
            }
        };
        records::update(store, RECORD, decide).await?
    }

    /// Notes the current key if the store has one of the older keys, and otherwise changes nothing.
    pub(super) async fn renew(&self, store: &dyn Store) -> Result<(), StoreError> {
        let decide = |noted: &mut Option<String>| {
            let is_older = self.older().iter().any(|key| Some(digest(key)) == *noted);
            *noted = Some(digest(self.current()));
            ((), is_older.then_some(NEVER))
        };
        records::update(store, RECORD, decide).await
    }
}

fn digest(key: &[u8; 32]) -> String {
    BASE64.encode(
        Sha256::new_with_prefix("host key check")
            .chain_update(key)
            .finalize(),
    )
}
