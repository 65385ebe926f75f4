//! Keeping a replica with the wrong host key from serving.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use bytes::Bytes;
use http::{Response, StatusCode, header};

use crate::{KeyRing, http::respond, store::Store};

/// Runs [`KeyRing::check`] before a backend's first request. Building cannot do it, because
/// building does not wait for the store.
pub(crate) struct KeyGuard {
    /// `None` if there is nothing to compare.
    keys: Option<KeyRing>,
    passed: AtomicBool,
}

impl KeyGuard {
    /// Guards `keys`, if the host gave both keys and a store. A key that the backend drew for itself
    /// differs at each start by design, and a store that it made for itself is nobody else's.
    pub(crate) fn new(keys: Option<KeyRing>, has_store: bool) -> Self {
        let keys = keys.filter(|_| has_store);
        Self {
            passed: AtomicBool::new(keys.is_none()),
            keys,
        }
    }

    /// Whether the replica may serve. Only success is remembered, so a replica recovers by itself
    /// once the store is back or its record is put right.
    pub(crate) async fn admits(&self, store: &dyn Store) -> bool {
        // Boxed, so that the check adds nothing to the size of a request's future.
        self.passed.load(Ordering::Relaxed) || Box::pin(self.check(store)).await
    }

    async fn check(&self, store: &dyn Store) -> bool {
        if let Some(keys) = &self.keys
            && let Err(error) = keys.check(store).await
        {
            tracing::error!(%error, "a request was refused");
            return false;
        }
        self.passed.store(true, Ordering::Relaxed);
        true
    }

    /// During a key rotation, the work that keeps the store's record on this ring's current key.
    ///
    /// A replica that still has the previous ring may make its check last, and so put the old key
    /// back in the record. Without this, the ring that drops the old key would then be refused.
    pub(crate) fn renewal(
        &self,
        store: &Arc<dyn Store>,
    ) -> Option<impl Future<Output = ()> + use<>> {
        let rotating = |keys: &&KeyRing| !keys.older().is_empty();
        let (keys, store) = (self.keys.as_ref().filter(rotating)?.clone(), store.clone());
        self.passed.load(Ordering::Relaxed).then_some(async move {
            if let Err(error) = keys.renew(&*store).await {
                tracing::warn!(%error, "the host key's record was not renewed");
            }
        })
    }

    /// The answer outside the MCP endpoint. It has the form of an OAuth error, because a client
    /// that gets anything else from the token endpoint sends its user to sign in.
    pub(crate) fn refusal() -> Response<Bytes> {
        let headers = [
            (header::CONTENT_TYPE, "application/json"),
            (header::CACHE_CONTROL, "no-store"),
            (header::RETRY_AFTER, "1"),
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        ];
        let body = r#"{"error":"temporarily_unavailable","error_description":"The server cannot answer now. Try again shortly."}"#;
        respond(StatusCode::SERVICE_UNAVAILABLE, headers, body)
    }
}
