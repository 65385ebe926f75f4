//! The one loop that answers the authorization server's steps.

use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use http::{Response, request::Parts};
use oauth_server::{
    Context, DocumentRequest, Done, Entropy, Event, EventKind, GrantId, HostError, Revocation,
    Server, Step, Tenant as Site,
};
use tracing::Instrument;

use super::{Visit, fetcher::AnyFetcher, users::AnyUsers};
use crate::{Peer, Shareable, Tenant, runtime::lock, shared::Shared, store::Commit};

pub(super) trait EventSink: Fn(&Tenant, Event) + Shareable {}
impl<F: Fn(&Tenant, Event) + Shareable> EventSink for F {}

/// Who answers the steps that the store does not.
pub(crate) struct Host<U> {
    pub(super) users: Box<dyn AnyUsers<U>>,
    pub(super) fetcher: Option<Box<dyn AnyFetcher>>,
    pub(super) on_event: Option<Box<dyn EventSink>>,
}

pub(super) struct Issuer<U> {
    pub(super) server: Server,
    pub(super) host: Host<U>,
    /// Grants whose last use is being written, so that a burst of requests writes once.
    noting: Mutex<HashSet<String>>,
}

impl<U> Issuer<U> {
    pub(super) fn new(server: Server, host: Host<U>) -> Self {
        Self {
            server,
            host,
            noting: Mutex::default(),
        }
    }
}

impl<U: Shareable> Issuer<U> {
    /// Runs the steps that `start` begins; `None` if the host's code panicked.
    ///
    /// They run in a task of their own, so that a client who hangs up cannot come between a commit
    /// and its events.
    pub(super) async fn run<T: Shareable>(
        self: &Arc<Self>,
        shared: &Arc<Shared>,
        (tenant, site): (Tenant, Site),
        head: Parts,
        start: impl Fn(&Server, Context) -> Step<T> + Shareable,
    ) -> Option<T> {
        let context = Context {
            tenant: site,
            now: shared.now(),
            entropy: Entropy::new(shared.runtime.random()),
            peer: head.extensions.get::<Peer>().map(|peer| peer.0.clone()),
        };
        let (reply, result) = futures_channel::oneshot::channel();
        let (issuer, task_shared) = (self.clone(), shared.clone());
        let task = async move {
            let visit = Visit {
                tenant: &tenant,
                head: &head,
            };
            let step = start(&issuer.server, context);
            let done = issuer.answer(&task_shared, visit, step).await;
            reply.send(done.value).ok();
        };
        shared.runtime.spawn(Box::pin(task.in_current_span()));
        result.await.ok()
    }

    async fn answer<T>(&self, shared: &Shared, visit: Visit<'_>, mut step: Step<T>) -> Done<T> {
        let users = &self.host.users;
        loop {
            step = match step {
                Step::Load(ask) => {
                    let records = shared.store.load(&ask.question().keys).await;
                    ask.answer(records)
                }
                Step::Scan(ask) => {
                    let page = shared.store.scan(ask.question()).await;
                    ask.answer(page)
                }
                Step::Commit(ask) => {
                    let outcome = shared.store.commit(ask.question().clone()).await;
                    ask.answer(outcome)
                }
                Step::Identify(ask) => {
                    let session = users.session(visit).await;
                    ask.answer(session)
                }
                Step::SignIn(ask) => {
                    let session = users.sign_in(ask.question(), visit).await;
                    ask.answer(session)
                }
                Step::Approve(ask) => {
                    let verdict = users.approve(ask.question(), visit).await;
                    ask.answer(verdict)
                }
                Step::Admit(ask) => {
                    let user = users.user(ask.question(), visit).await;
                    ask.answer(user.map(|user| user.is_some()))
                }
                Step::Fetch(ask) => {
                    let document = self.fetch(ask.question()).await;
                    ask.answer(document)
                }
                Step::Done(mut done) => {
                    if let Some(error) = &done.failure {
                        tracing::error!(%error, "an OAuth request failed");
                    }
                    if done.repaired {
                        tracing::warn!("a user's damaged record was rebuilt");
                    }
                    done.events
                        .drain(..)
                        .for_each(|event| self.report(visit.tenant, event));
                    return done;
                }
            };
        }
    }

    async fn fetch(&self, request: &DocumentRequest) -> Result<Response<Bytes>, HostError> {
        let fetcher = self.host.fetcher.as_ref().ok_or("there is no fetcher")?;
        fetcher.fetch(request).await.inspect_err(|error| {
            let error: &dyn std::error::Error = &**error;
            tracing::warn!(
                url = request.url,
                error,
                "a client's document was not fetched"
            );
        })
    }

    fn report(&self, tenant: &Tenant, event: Event) {
        let (grant, kind) = (event.grant, event.kind);
        match kind {
            EventKind::Recovered { .. }
            | EventKind::Revoked(Revocation::TokenReused | Revocation::CodeReused) => {
                tracing::warn!(%grant, ?kind, "a spent credential came back");
            }
            _ => tracing::debug!(%grant, ?kind, "a grant changed"),
        }
        if let Some(sink) = &self.host.on_event
            && catch_unwind(AssertUnwindSafe(|| sink(tenant, event))).is_err()
        {
            tracing::error!("the OAuth event sink panicked");
        }
    }

    /// Writes a grant's last use in the background. If that loses a race, a later request writes it.
    pub(super) fn note_use(self: &Arc<Self>, shared: &Shared, grant: GrantId, commit: Commit) {
        let grant = grant.to_string();
        if !lock(&self.noting).insert(grant.clone()) {
            return;
        }
        let (issuer, store) = (self.clone(), shared.store.clone());
        shared.runtime.spawn(Box::pin(async move {
            if let Err(error) = store.commit(commit).await {
                tracing::warn!(%error, "a grant's last use was not written");
            }
            lock(&issuer.noting).remove(&grant);
        }));
    }
}
