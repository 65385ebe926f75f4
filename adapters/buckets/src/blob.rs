//! Stores and deletes blobs: the bytes of files, which are kept in the object store.
//!
//! The object store and the record store share no transaction. To keep them consistent, each blob
//! is written once, under a random name that is unrelated to the object's key. At all times either
//! an object's record or a [`Loose`] record refers to the blob, and a single commit switches from
//! one to the other. So an interrupted write never damages an object, and never leaves a blob that
//! clean-up cannot find.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use mcp_backend::Services;
use mcp_backend::store::{Commit, Outcome, Record, Scan, Store};
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};

use crate::record::{self, Loose};
use crate::{BucketError, blocking};

/// How long, in milliseconds, a write has to upload its blob and commit the object's record. After
/// that, clean-up may delete the blob.
const CLAIM_WITHIN: u64 = 60 * 60 * 1000;

/// One tenant's record store and object store, and the time of the current request.
#[derive(Clone)]
pub(crate) struct Stores {
    pub(crate) services: Services,
    pub(crate) blobs: Arc<dyn ObjectStore>,
    pub(crate) now: u64,
}

/// A blob that has been uploaded but that no object refers to yet.
pub(crate) struct Staged {
    pub(crate) blob: String,
    /// The key of the blob's [`Loose`] record.
    pub(crate) loose: String,
}

/// Reads `blob`, or only `range` of it. Returns `None` if the blob has been deleted.
pub(crate) async fn fetch(
    blobs: &dyn ObjectStore,
    blob: &str,
    range: Option<Range<u64>>,
) -> Result<Option<Bytes>, BucketError> {
    let options = GetOptions::new().with_range(range);
    match blobs.get_opts(&Path::from(blob), options).await {
        Ok(found) => Ok(Some(found.bytes().await?)),
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

impl Stores {
    pub(crate) fn records(&self) -> &dyn Store {
        self.services.store()
    }

    pub(crate) fn prefix(&self) -> &str {
        self.services.tenant().store_prefix()
    }

    pub(crate) fn random_id(&self) -> String {
        hex::encode(self.services.random::<16>())
    }

    pub(crate) async fn load(&self, key: &str) -> Result<Option<Record>, BucketError> {
        Ok(self.records().load(&[key.into()]).await?.pop().flatten())
    }

    pub(crate) async fn stage(&self, bytes: Bytes) -> Result<Staged, BucketError> {
        let id = self.random_id();
        let blob = format!("{id:.2}/{id}");
        // Read the clock again, because the space may have been opened long ago.
        let due = self.services.now().as_millis().saturating_add(CLAIM_WITHIN);
        let loose = self.loose_key(due, &blob);
        let record = record::encode(&Loose {
            blob: blob.clone(),
            doomed: false,
        })?;
        // A commit without checks cannot conflict.
        let _ = self
            .records()
            .commit(Commit::new().put(&loose, record, None))
            .await?;
        self.blobs
            .put(&Path::from(blob.as_str()), bytes.into())
            .await?;
        Ok(Staged { blob, loose })
    }

    /// Adds a write to `commit` that marks `blob` as unused, and returns the key to pass to
    /// `collect`.
    pub(crate) fn release(
        &self,
        commit: Commit,
        blob: &str,
    ) -> Result<(Commit, String), BucketError> {
        let key = self.loose_key(self.now, blob);
        let record = record::encode(&Loose {
            blob: blob.into(),
            doomed: true,
        })?;
        Ok((commit.put(&key, record, None), key))
    }

    /// Deletes the blob of the [`Loose`] record at `key`, unless an object has claimed it.
    pub(crate) async fn collect(&self, key: &str) -> Result<(), BucketError> {
        let Some(found) = self.load(key).await? else {
            return Ok(());
        };
        let Loose { blob, doomed } = record::decode(&found)?;
        if !doomed {
            let record = record::encode(&Loose {
                blob: blob.clone(),
                doomed: true,
            })?;
            let doom = Commit::new()
                .check(key, Some(found.version))
                .put(key, record, None);
            if self.records().commit(doom).await? == Outcome::Conflict {
                return Ok(());
            }
        }
        self.delete(&blob).await?;
        self.records()
            .commit(Commit::new().delete(key))
            .await
            .map(drop)
            .map_err(Into::into)
    }

    /// Deletes `blob`, including any partial file that an interrupted upload left behind.
    pub(crate) async fn delete(&self, blob: &str) -> Result<(), BucketError> {
        match self.blobs.delete(&Path::from(blob)).await {
            // `LocalFileSystem` writes to `<file>#1` and then renames it. After a crash between
            // those steps, it can neither list nor delete the temporary file. Its `NotFound` error
            // has the real path, even through a wrapper such as `PrefixStore`, so remove the file
            // directly.
            Err(object_store::Error::NotFound { path, source })
                if source.is::<io::Error>() && std::path::Path::new(&path).is_absolute() =>
            {
                match blocking::run(move || std::fs::remove_file(path + "#1")).await? {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => {
                        Err(BucketError::storage(error))
                    }
                    _ => Ok(()),
                }
            }
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Collects up to `limit` of the 100 oldest loose blobs whose deadline has passed, and returns
    /// how many it found.
    pub(crate) async fn sweep(&self, limit: usize) -> Result<usize, BucketError> {
        let scan = Scan::new(format!("{}bucket-loose/", self.prefix()), 100);
        let later = self.loose_key(self.now.saturating_add(1), "");
        let mut due = self.records().scan(&scan).await?;
        due.retain(|entry| entry.key < later);
        if due.len() > limit {
            // Start at a random one, or a few that can never be deleted would block the rest.
            let start = usize::from(u16::from_le_bytes(self.services.random())) % due.len();
            due.rotate_left(start);
            due.truncate(limit);
        }
        self.collect_all(due.iter().map(|entry| &entry.key).collect())
            .await?;
        Ok(due.len())
    }

    /// Collects each of `keys`, even if an earlier one fails, and returns the first error.
    async fn collect_all(&self, keys: Vec<&String>) -> Result<(), BucketError> {
        let mut outcome = Ok(());
        for key in keys {
            outcome = outcome.and(self.collect(key).await);
        }
        outcome
    }

    /// Collects the blobs of `keys`, and a few that earlier failures left behind. An error is only
    /// logged, because a later sweep will try again.
    pub(crate) async fn tidy(&self, keys: &[String]) {
        let all = async {
            self.collect_all(keys.iter().collect()).await?;
            self.sweep(4).await
        };
        if let Err(error) = all.await {
            tracing::warn!(?error, "unused bytes could not be deleted yet");
        }
    }

    fn loose_key(&self, due: u64, blob: &str) -> String {
        format!("{}bucket-loose/{due:020}/{blob}", self.prefix())
    }
}
