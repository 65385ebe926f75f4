//! What a server keeps in this process, and not in the store.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::browser::Throttle;
use crate::client::{Cache, voucher::Registrations};
use crate::server::lock;

/// So that one user's slow URLs leave the host's fetcher free for the others.
const FETCHES_FOR_EACH_USER: usize = 4;

/// No pass can reach this. The flow reads and changes it between passes, once for each request.
#[derive(Default)]
pub(crate) struct Memory {
    pub(super) sign_ins: Mutex<Throttle>,
    pub(super) documents: Mutex<Cache>,
    pub(super) registrations: Mutex<Registrations>,
    /// How many fetches each user has running.
    fetches: Mutex<BTreeMap<String, usize>>,
}

/// Counts as one of a user's fetches until it is dropped.
pub(super) struct FetchPermit {
    memory: Arc<Memory>,
    user: String,
}

impl Memory {
    pub(super) fn permit_fetch(self: &Arc<Self>, user: String) -> Option<FetchPermit> {
        let mut fetches = lock(&self.fetches);
        let running = fetches.entry(user.clone()).or_default();
        (*running < FETCHES_FOR_EACH_USER).then(|| {
            *running += 1;
            let memory = self.clone();
            FetchPermit { memory, user }
        })
    }
}

impl Drop for FetchPermit {
    fn drop(&mut self) {
        let mut fetches = lock(&self.memory.fetches);
        match fetches.get_mut(&self.user) {
            Some(running @ 2..) => *running -= 1,
            _ => drop(fetches.remove(&self.user)),
        }
    }
}
