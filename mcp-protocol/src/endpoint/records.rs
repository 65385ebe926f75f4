//! Where sessions and tasks are kept in the store.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use mcp_foundation::store::{Entry, Envelope, Record, Scan, StoreError};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    model::Caller,
    server::session::{SessionId, SessionRecord},
};

/// Stands in the key of a task in place of its owner, if its caller is not a user.
const ANYONE: &str = "anyone";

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
    let owner = caller.subject().map_or_else(|| ANYONE.to_owned(), owner);
    format!("{}task/{owner}/{id}", caller.store_prefix())
}

pub(super) fn owner_of_task(key: &str) -> Option<&str> {
    key.rsplit('/').nth(1).filter(|owner| *owner != ANYONE)
}

/// The tasks whose keys go on with `start`. They come a few at a time, since each may hold a result.
pub(super) fn scan_tasks(store_prefix: &str, start: &str) -> Scan {
    Scan::new(format!("{store_prefix}task/{start}"), 16)
}

/// The sessions whose ids begin with `start`.
pub(super) fn scan_sessions(store_prefix: &str, start: &str) -> Scan {
    Scan::new(format!("{store_prefix}session/{start}"), 500)
}

/// Stands for a user in the store, where a subject's own text may not fit a key.
pub(super) fn owner(subject: &str) -> String {
    BASE64.encode(Sha256::digest(subject))
}

/// Names the holder of a record in the store: a user, or else a peer.
pub(super) fn holder_name(caller: &Caller) -> Option<String> {
    caller.subject().map(owner).or_else(|| caller.peer_tag())
}

/// Finds the tasks and session records of one user, so that a host can erase them.
///
/// Page through each of its [`scans`](Self::scans), and delete the entries that it
/// [`owns`](Self::owns). A task that is running stops when it next renews its lease.
#[derive(Debug)]
pub struct UserRecords {
    scans: [Scan; 3],
    owner: String,
}

impl UserRecords {
    /// The records of `subject`, among those whose keys begin with `store_prefix`.
    pub fn new(store_prefix: &str, subject: &str) -> Self {
        let owner = owner(subject);
        // A user's ids begin with zeros. The last range has the ids that earlier versions drew at
        // random, which are gone after one session lifetime.
        let scans = [
            scan_tasks(store_prefix, &format!("{owner}/")),
            scan_sessions(store_prefix, &SessionId::start_for(subject)),
            scan_sessions(store_prefix, "").after(format!("{store_prefix}session/000001")),
        ];
        Self { scans, owner }
    }

    /// The first page of each range that may hold some.
    pub fn scans(&self) -> [Scan; 3] {
        self.scans.clone()
    }

    /// Whether `entry` is this user's.
    pub fn owns(&self, entry: &Entry) -> bool {
        let session = || Envelope::Object.decode::<StoredSession>(&entry.record.value);
        entry.key.starts_with(&self.scans[0].prefix)
            || session().is_ok_and(|stored| stored.owner.as_ref() == Some(&self.owner))
    }
}
