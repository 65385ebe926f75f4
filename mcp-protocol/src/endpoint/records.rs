//! Where sessions and tasks are kept in the store.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use mcp_foundation::store::{Entry, Envelope, Record, Scan, StoreError};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    model::Caller,
    server::session::{SessionId, SessionRecord},
};

/// A session's record as it is stored. Its key cannot name its user, because it is loaded together
/// with the grant that says who that is.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct StoredSession {
    pub(super) owner: Option<String>,
    #[serde(flatten)]
    pub(super) record: SessionRecord,
}

pub(crate) fn session_key(store_prefix: &str, session: SessionId) -> String {
    format!("{store_prefix}session/{session}")
}

pub(crate) fn decode_session(record: &Record) -> Result<SessionRecord, StoreError> {
    Envelope::Object.decode(&record.value)
}

pub(super) fn task_key(caller: &Caller, id: &str) -> String {
    tasks_of(caller.store_prefix(), caller.subject()) + id
}

fn tasks_of(store_prefix: &str, subject: Option<&str>) -> String {
    let owner = subject.map_or_else(|| "anyone".to_owned(), owner);
    format!("{store_prefix}task/{owner}/")
}

/// Stands for a user in the store, where a subject's own text may not fit a key.
pub(super) fn owner(subject: &str) -> String {
    BASE64.encode(Sha256::digest(subject))
}

/// Whose records count together: a user's over all their grants, or else a peer's.
pub(super) fn record_holder(caller: &Caller) -> String {
    let user = caller.subject().map(owner);
    let holder = user.as_deref().or(caller.holder.as_deref());
    format!("{}/{}", caller.store_prefix(), holder.unwrap_or_default())
}

/// Finds the tasks and session records of one user, so that a host can erase them.
///
/// Page through each of its [`scans`](Self::scans), and delete the entries that it
/// [`owns`](Self::owns). A task that is running stops when it next renews its lease.
#[derive(Debug)]
pub struct UserRecords {
    tasks: String,
    sessions: String,
    owner: String,
}

impl UserRecords {
    /// The records of `subject`, among those whose keys begin with `store_prefix`.
    pub fn new(store_prefix: &str, subject: &str) -> Self {
        Self {
            tasks: tasks_of(store_prefix, Some(subject)),
            sessions: format!("{store_prefix}session/"),
            owner: owner(subject),
        }
    }

    /// The first page of each range that may hold some.
    pub fn scans(&self) -> [Scan; 2] {
        // Tasks come a few at a time, since each may hold a whole result.
        [Scan::new(&self.tasks, 16), Scan::new(&self.sessions, 500)]
    }

    /// Whether `entry` is this user's.
    pub fn owns(&self, entry: &Entry) -> bool {
        let session = || Envelope::Object.decode::<StoredSession>(&entry.record.value);
        entry.key.starts_with(&self.tasks)
            || session().is_ok_and(|stored| stored.owner.as_ref() == Some(&self.owner))
    }
}
