//! Taking the steps that the protocol core asks for.

use std::sync::Arc;

use mcp_protocol::{
    Caller, Context, Exchange, ItemKind, Outbox, Refusal, Reply, SessionRecord, Step, Timestamp,
};
use tracing::Span;

use crate::{
    BoxFuture, Item, Shareable,
    call::Origin,
    run,
    stream::{Started, Tap},
};

/// How a transport frames what precedes a reply.
pub(crate) enum Framing<'a> {
    Http(&'a mcp_protocol::http::Admission),
    /// A legacy GET, for which the core has already chosen.
    Given(Box<Outbox>),
    Lines,
    /// A member of a batch.
    Whole,
}

/// The span of one request. It never holds arguments or tokens.
pub(crate) fn span(transport: &'static str) -> Span {
    use tracing::field::Empty;
    tracing::info_span!(
        "mcp",
        transport,
        method = Empty,
        item = Empty,
        status = Empty
    )
}

impl<S: Shareable, U: Shareable> Origin<S, U> {
    /// Runs `decide` with all that the core needs to know.
    pub(crate) fn with_context<T>(
        &self,
        caller: &Caller,
        record: Option<&SessionRecord>,
        now: Timestamp,
        decide: impl FnOnce(&Context<'_>) -> T,
    ) -> T {
        let entropy = || self.backend.shared().runtime.random();
        let filters = &self.backend.0.filters;
        let filter = |kind, key: &str| {
            let action = (kind == ItemKind::Tool).then(|| self.compiled.tool(key));
            let item = Item::new(kind, key, action.flatten(), &self.tenant);
            filters.iter().all(|shows| shows(&self.user, item))
        };
        let on_method = |method: &str| {
            Span::current().record("method", method);
        };
        let mut context = Context::new(caller, now, &entropy);
        context.record = record;
        context.filter = (!filters.is_empty()).then_some(&filter);
        context.on_method = Some(&on_method);
        decide(&context)
    }

    pub(crate) async fn take(
        self: Arc<Self>,
        step: Step,
        framing: Framing<'_>,
        now: Timestamp,
    ) -> Started {
        match step {
            Step::Reply(reply) => {
                self.backend
                    .record(&self.tenant, || reply.activity().cloned());
                Started::Reply(reply)
            }
            Step::Call(exchange) => {
                let outbox = self.outbox(framing, Some(&exchange));
                run::start(self, exchange, outbox, now)
            }
            // Boxed, so that what is rare adds nothing to the size of every request's future.
            step => self.take_slowly(step, framing, now).await,
        }
    }

    fn take_slowly(
        self: Arc<Self>,
        step: Step,
        framing: Framing<'_>,
        now: Timestamp,
    ) -> BoxFuture<'_, Started> {
        Box::pin(async move {
            let shared = self.backend.shared();
            Started::Reply(match step {
                Step::Listen(listener) => {
                    let outbox = self.outbox(framing, None);
                    return Tap::listen(
                        shared,
                        &self.compiled.server,
                        &self.tenant,
                        self.meter_key.as_deref(),
                        listener,
                        outbox,
                    )
                    .await;
                }
                Step::Signal(signal) => shared
                    .publish(None, &signal)
                    .await
                    .map_or_else(|_| Refusal::Unavailable.into(), |()| Reply::accepted()),
                Step::Session(update) => {
                    shared
                        .change_session(&self.tenant, self.meter_key.as_deref(), *update)
                        .await
                }
                Step::Task(request) => run::serve_task(shared, &self.tenant, *request).await,
                Step::Batch(steps) => {
                    let (mut started, mut replies) = (Vec::new(), Vec::new());
                    for step in steps {
                        started.push(self.clone().take(step, Framing::Whole, now).await);
                    }
                    for member in started {
                        if let Started::Reply(reply) = member.opened().await {
                            replies.push(reply);
                        }
                    }
                    Reply::batch(replies)
                }
                step @ (Step::Reply(_) | Step::Call(_)) => {
                    return self.take(step, framing, now).await;
                }
            })
        })
    }

    fn outbox(&self, framing: Framing<'_>, exchange: Option<&Exchange>) -> Outbox {
        let shared = self.backend.shared();
        match (framing, exchange) {
            (Framing::Http(admission), Some(exchange)) => {
                admission.outbox(exchange, shared.unique())
            }
            (Framing::Http(admission), None) => admission.listen_outbox(),
            (Framing::Given(outbox), _) => *outbox,
            (Framing::Lines, _) => Outbox::lines(&shared.limits),
            (Framing::Whole, _) => Outbox::whole(&shared.limits),
        }
    }
}
