//! Making sure that the replicas of an app hold the same host key.

use zeroize::Zeroizing;

use crate::{Digest, Key, KeyRing, Timestamp, store::StoreError};

const NEVER: Timestamp = Timestamp::from_millis(u64::MAX);

/// Why a replica must not serve.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyCheckError {
    /// The ring lacks the key that the store was last used with.
    #[error(
        "this host key is not the one that the store is used with: give every replica the same \
         key, and keep the previous key in the ring when you add a new one; if it is lost, delete \
         the record `{record}` from the store",
        record = KeyRing::RECORD
    )]
    Different,
    /// The store did not answer, or its record is damaged.
    #[error("cannot check the host key against the record `{record}`: {0}", record = KeyRing::RECORD)]
    Store(#[from] StoreError),
}

/// A replica with another key would turn away the sessions, forms and refresh retries of all the
/// others, so the store keeps a digest of the key. Each of these methods is the decision of an
/// [`Update`](crate::store::Update) of [`KeyRing::RECORD`].
impl KeyRing {
    /// The store key of the digest.
    pub const RECORD: &str = "host-key";

    /// Checks that this ring holds the `stored` key, and then stores its current key. Do this
    /// before a replica serves.
    pub fn check_record(
        &self,
        stored: &mut Option<String>,
    ) -> (Result<(), KeyCheckError>, Option<Timestamp>) {
        let place = stored.as_ref().map(|digest| self.place_of(digest));
        *stored = Some(digest(self.current()));
        match place {
            Some(None) => (Err(KeyCheckError::Different), None),
            Some(Some(0)) => (Ok(()), None),
            Some(Some(_)) | None => (Ok(()), Some(NEVER)),
        }
    }

    /// Stores the current key if the `stored` one is an older key, and otherwise changes nothing.
    ///
    /// Do this now and then while the ring has older keys. A replica that still has the previous
    /// ring may make its check last, and so put the old key back in the record. Without a renewal,
    /// the ring that drops the old key would then be refused.
    pub fn renew_record(&self, stored: &mut Option<String>) -> ((), Option<Timestamp>) {
        let place = stored.as_ref().and_then(|digest| self.place_of(digest));
        *stored = Some(digest(self.current()));
        ((), matches!(place, Some(1..)).then_some(NEVER))
    }

    fn place_of(&self, stored: &str) -> Option<usize> {
        self.iter().position(|key| digest(key) == stored)
    }
}

fn digest(key: &Key) -> String {
    let input = Zeroizing::new([b"host key check", &key.secret().bytes()[..]].concat());
    Digest::of(&*input).to_string()
}
