//! The parts of a backend that do not depend on the app's types.

use std::sync::{
    Arc, Mutex, MutexGuard, Weak,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use mcp_protocol::{Limits, Server, Signal, Timestamp, endpoint::Endpoint};

use crate::store::{Store, records};
use crate::{KeyRing, Relay, Runtime, driver::Driver, runtime::lock};

const SWEEP_PERIOD_MS: u64 = 60_000;
const SWEEP_BATCH: usize = 1_000;

pub(crate) struct Shared {
    pub(crate) runtime: Box<dyn Runtime>,
    pub(crate) store: Arc<dyn Store>,
    relay: Option<Arc<dyn Relay>>,
    pub(crate) limits: Limits,
    endpoint: Mutex<Endpoint>,
    /// Sets the keys of this process's activity events apart from the others'.
    pub(crate) replica: u64,
    pub(crate) keys: KeyRing,
    /// Whether the keys have passed [`KeyRing::check`], or `None` if they need no check.
    keys_passed: Option<AtomicBool>,
    next_sweep: AtomicU64,
}

impl Shared {
    pub(crate) fn start(
        runtime: Box<dyn Runtime>,
        store: Arc<dyn Store>,
        relay: Option<Arc<dyn Relay>>,
        server: &Server,
        keys: KeyRing,
        checks_keys: bool,
    ) -> Arc<Self> {
        let shared = Arc::new(Self {
            endpoint: Mutex::new(Endpoint::new(server, runtime.random())),
            replica: u64::from_ne_bytes(runtime.random()),
            runtime,
            store,
            relay,
            limits: server.limits().clone(),
            keys,
            keys_passed: checks_keys.then(AtomicBool::default),
            next_sweep: AtomicU64::new(0),
        });
        if let Some(relay) = shared.relay.clone() {
            let arrival = shared.endpoint().with_replicas(server);
            shared
                .runtime
                .spawn(Box::pin(<Driver>::new(shared.clone(), arrival, None)));
            shared
                .runtime
                .spawn(Box::pin(Self::follow(Arc::downgrade(&shared), relay)));
        }
        shared
    }

    /// The endpoint, locked. Never hold it across an `await` or a call into the app's code.
    pub(crate) fn endpoint(&self) -> MutexGuard<'_, Endpoint> {
        lock(&self.endpoint)
    }

    /// Gives `signal` to the listeners here and on the other replicas: in the tenant with this
    /// store prefix, or in all.
    pub(crate) async fn notify(&self, tenant: Option<&str>, signal: Signal) {
        let message = self.endpoint().notify(tenant, signal, self.now());
        if let Some(message) = message {
            self.publish(message).await;
        }
    }

    /// Sends `message` to the other replicas, and says whether that worked.
    pub(crate) async fn publish(&self, message: Vec<u8>) -> bool {
        let Some(relay) = &self.relay else {
            return true;
        };
        let sent = relay.send(message).await;
        sent.inspect_err(
            |error| tracing::error!(%error, "a signal did not reach the other replicas"),
        )
        .is_ok()
    }

    /// Delivers the other replicas' signals until the relay closes or the backend is gone.
    async fn follow(shared: Weak<Self>, relay: Arc<dyn Relay>) {
        while let Some(message) = relay.receive().await
            && let Some(shared) = shared.upgrade()
        {
            let delivered = shared.endpoint().handle_relayed(&message, shared.now());
            if let Err(error) = delivered {
                // Its text could quote the message, and with it a user's data.
                tracing::warn!(kind = ?error.classify(), "a signal from another replica could not be read");
            }
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.runtime.now()
    }

    /// Whether this replica's host key is known to be the one that the store is used with.
    /// Building cannot check that, because it does not wait for the store. Only success is
    /// remembered, so a replica recovers by itself once the store is back or its record is fixed.
    pub(crate) async fn has_right_key(&self) -> bool {
        let unchecked = |passed: &&AtomicBool| !passed.load(Ordering::Relaxed);
        let Some(passed) = self.keys_passed.as_ref().filter(unchecked) else {
            return true;
        };
        // Boxed, so that the check adds nothing to the size of a request's future.
        match Box::pin(self.keys.check(&*self.store)).await {
            Ok(()) => passed.store(true, Ordering::Relaxed),
            Err(error) => tracing::error!(%error, "a request was refused"),
        }
        passed.load(Ordering::Relaxed)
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
        let passed =
            (self.keys_passed.as_ref()).is_some_and(|passed| passed.load(Ordering::Relaxed));
        let (store, keys) = (self.store.clone(), self.keys.0.clone());
        self.runtime.spawn(Box::pin(async move {
            let (key, renew) = (mcp_foundation::KeyRing::RECORD, |stored: &mut _| {
                keys.renew_record(stored)
            });
            if passed
                && keys.iter().count() > 1
                && let Err(error) = records::update(&*store, key, renew).await
            {
                tracing::warn!(%error, "the host key's record was not renewed");
            }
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
