//! An embedding in memory.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{Request, Response};

use super::{Clock, SeededEntropy};
use crate::{
    SessionId, SessionRecord, Step,
    catalog::Catalog,
    model::{Caller, Outcome},
    server::{Context, Invocation, KeyRing, Server},
    transport::http::{Admission, Handled, Origins, PublicUrl},
    wire::{Body, Refusal, Reply},
};

/// An embedding in memory, which answers each request in one piece. Set its fields as you go.
///
/// A clone has its own records, and shares the clock and the entropy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Host {
    /// The server, at first with [`KEY`](Self::KEY) and the default limits.
    pub server: Server,
    /// Where it is reached, at first [`URL`](Self::URL).
    pub url: PublicUrl,
    /// The pages that may call it, at first its own.
    pub origins: Origins,
    /// Whom it takes each request to be from, at first anyone.
    pub caller: Caller,
    /// The names, URIs and URI templates that its filter hides. With none, it has no filter.
    pub hidden: Vec<String>,
    /// The records of legacy sessions.
    pub records: BTreeMap<SessionId, SessionRecord>,
    /// Its time.
    pub clock: Clock,
    /// Its entropy, at first from the seed 0.
    pub entropy: SeededEntropy,
}

impl Host {
    /// The public URL of a new host, and the audience of its callers.
    pub const URL: &str = "https://app.example";
    /// Where a [`Client`](super::Client) reaches a new host.
    pub const ENDPOINT: &str = "https://app.example/mcp";
    /// The host key of a new host.
    pub const KEY: [u8; 32] = [1; 32];

    /// A host that serves `catalog` to anyone.
    #[expect(clippy::expect_used, reason = "the URL is a constant")]
    pub fn new(catalog: Catalog) -> Self {
        Self {
            server: Server::new(catalog, KeyRing::new(Self::KEY)),
            url: PublicUrl::parse(Self::URL).expect("an origin"),
            origins: Origins::Own,
            caller: Caller::anonymous(Self::URL),
            hidden: Vec::new(),
            records: BTreeMap::new(),
            clock: Clock::default(),
            entropy: SeededEntropy::new(0),
        }
    }

    /// The response to `request`. If that is a call, `handler` runs it.
    pub fn serve(
        &mut self,
        request: &Request<Bytes>,
        mut handler: impl FnMut(&Invocation) -> Outcome,
    ) -> Response<Bytes> {
        let response = match self.handle(request) {
            Ok((admission, handled)) => {
                admission.respond(self.take(handled.into_step(), &mut handler))
            }
            Err(response) => *response,
        };
        response.map(Body::into_bytes)
    }

    /// What `request` comes to, for a test that takes the step itself.
    ///
    /// # Errors
    /// The whole response, if the head of the request settles it.
    pub fn handle(
        &self,
        request: &Request<Bytes>,
    ) -> Result<(Admission, Handled), Box<Response<Body>>> {
        let (head, body) = request.clone().into_parts();
        self.url.check_host(&head)?;
        let admission = Admission::new(&self.server, &head, &self.url, &self.origins)?;
        let checked = (admission.check_head(&head)).map_err(|reply| admission.respond(reply))?;
        let handled = self.with_context(Admission::claimed_session(&head), |context| {
            checked.handle(&body, context)
        });
        Ok((admission, handled))
    }

    /// Gives `decide` the context of a message in `session`, as [`stdio`](crate::stdio) needs it.
    pub fn with_context<T>(
        &self,
        session: Option<SessionId>,
        decide: impl FnOnce(&Context<'_>) -> T,
    ) -> T {
        let entropy = || self.entropy.draw();
        let filter = |_, key: &str| !self.hidden.iter().any(|hidden| hidden == key);
        let mut context = Context::new(&self.caller, self.clock.now(), &entropy);
        context.record = session.and_then(|session| self.records.get(&session));
        context.filter = (!self.hidden.is_empty()).then_some(&filter);
        decide(&context)
    }

    /// Takes `step` as a host without streams or tasks does.
    pub fn take(&mut self, step: Step, handler: &mut impl FnMut(&Invocation) -> Outcome) -> Reply {
        let now = self.clock.now();
        match step {
            Step::Reply(reply) => reply,
            Step::Call(exchange) => {
                let outcome = handler(exchange.invocation());
                (exchange.finish(outcome, now, &|| self.entropy.draw())).into_reply()
            }
            Step::Session(update) => {
                let record = self.records.entry(update.session()).or_default();
                let (Ok(reply) | Err(reply)) = update.apply(record);
                reply
            }
            Step::Batch(steps) => {
                Reply::batch(steps.into_iter().map(|step| self.take(step, handler)))
            }
            Step::Listen(listener) => listener.refuse(Refusal::NoStreams),
            Step::Signal(_) => Reply::accepted(),
            Step::Task(request) => request.apply(None, now).0,
        }
    }
}
