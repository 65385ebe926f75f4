//! The parts of a backend that do not depend on the app's types.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering},
};

use mcp_protocol::{Limits, Timestamp};

use crate::{
    Relay, Runtime,
    keys::KeyGuard,
    limits::{Gate, Ledger, Transfers},
    store::Store,
    stream::Hub,
};

const SWEEP_PERIOD_MS: u64 = 60_000;
const SWEEP_BATCH: usize = 1_000;

pub(crate) struct Shared {
    pub(crate) runtime: Box<dyn Runtime>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) relay: Option<Arc<dyn Relay>>,
    pub(crate) limits: Limits,
    pub(crate) hub: Hub,
    pub(crate) gate: Gate,
    /// Tells this process's signals from the others'.
    pub(crate) replica: u64,
    /// The keys of the session records that this process wrote, weighed in KiB.
    pub(crate) session_records: Mutex<Ledger<String>>,
    /// The expiries and keys of the tasks that ended in this process, weighed in bytes.
    pub(crate) task_records: Mutex<Ledger<(Timestamp, String)>>,
    pub(crate) transfers: Arc<Transfers>,
    /// Until when, in milliseconds, replicas of another contract may be running.
    pub(crate) rollout_over_by: AtomicU64,
    key_guard: KeyGuard,
    next_sweep: AtomicU64,
    names: AtomicU64,
}

impl Shared {
    pub(crate) fn start(
        runtime: Box<dyn Runtime>,
        store: Arc<dyn Store>,
        relay: Option<Arc<dyn Relay>>,
        limits: Limits,
        key_guard: KeyGuard,
    ) -> Arc<Self> {
        let shared = Arc::new(Self {
            replica: u64::from_ne_bytes(runtime.random()),
            runtime,
            store,
            relay,
            transfers: Transfers::new(limits.transfer_bytes),
            limits,
            hub: Hub::default(),
            gate: Gate::new(),
            session_records: Mutex::default(),
            task_records: Mutex::default(),
            rollout_over_by: AtomicU64::new(0),
            key_guard,
            next_sweep: AtomicU64::new(0),
            names: AtomicU64::new(0),
        });
        if let Some(relay) = shared.relay.clone() {
            shared
                .runtime
                .spawn(Box::pin(Self::follow(Arc::downgrade(&shared), relay)));
        }
        shared
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.runtime.now()
    }

    /// Whether this replica's host key is known to be the one that the store is used with.
    pub(crate) fn has_right_key(&self) -> impl Future<Output = bool> {
        self.key_guard.admits(&*self.store)
    }

    /// A value that no replica has given before. It is cheaper than entropy, and is no secret.
    pub(crate) fn unique(&self) -> [u8; 16] {
        (u128::from(self.replica) << 64 | u128::from(self.names.fetch_add(1, Ordering::Relaxed)))
            .to_be_bytes()
    }

    /// Removes expired records in the background, at most once a minute. Requests call this, since
    /// only requests make the store grow. The record of the host key is renewed at the same times.
    pub(crate) fn sweep(&self, now: Timestamp) {
        let now = now.as_millis();
        let claim = |due| (now >= due).then_some(now + SWEEP_PERIOD_MS);
        if self
            .next_sweep
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim)
            .is_err()
        {
            return;
        }
        if let Some(renewal) = self.key_guard.renewal(&self.store) {
            self.runtime.spawn(Box::pin(renewal));
        }
        let store = self.store.clone();
        self.runtime.spawn(Box::pin(async move {
            loop {
                match store.remove_expired(now, SWEEP_BATCH).await {
                    Ok(SWEEP_BATCH..) => {}
                    Ok(_) => return,
                    Err(error) => return tracing::warn!(%error, "expired records were not removed"),
                }
            }
        }));
    }
}
