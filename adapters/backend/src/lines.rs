//! The front door for stdio and other streams of lines.

use std::{
    fmt,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream::SelectAll};
use mcp_protocol::{Caller, Refusal, Reply, SessionRecord, Step, stdio};
use tracing::Instrument;

use crate::{
    Backend, Shareable,
    call::Origin,
    session::{self, unavailable},
    step::{self, Framing},
    store::records,
    stream::{Started, Tap},
};

/// One client on a stream of lines, such as stdio. It has no token, and acts as one user with
/// every scope.
///
/// Give it each line with [`receive`](Self::receive), and write out what it yields as a `Stream`.
/// That gives `None` whenever nothing is left to send, and goes on after the next line. Dropping it is the disconnect.
pub struct Connection<S, U> {
    backend: Backend<S, U>,
    user: U,
    caller: Caller,
    protocol: stdio::Connection,
    /// Whether a request may have changed the session's record since it was read.
    stale: bool,
    record: Option<SessionRecord>,
    ready: std::collections::VecDeque<Bytes>,
    taps: SelectAll<Tap>,
}

impl<S: Shareable, U: Shareable + Clone> Backend<S, U> {
    /// A connection for a client that acts as `user`.
    pub fn connect(&self, user: U) -> Connection<S, U> {
        Connection {
            backend: self.clone(),
            user,
            caller: Caller::anonymous(self.0.sites[0].audience()),
            protocol: stdio::Connection::new(self.shared().runtime.random()),
            stale: false,
            record: None,
            ready: Default::default(),
            taps: SelectAll::new(),
        }
    }
}

impl<S: Shareable, U: Shareable + Clone> Connection<S, U> {
    /// The longest line that it takes. For a longer one, call [`refuse_line`](Self::refuse_line).
    pub fn line_limit(&self) -> usize {
        self.backend.shared().limits.request_bytes
    }

    /// Answers a line that was too long to read.
    pub fn refuse_line(&mut self) {
        self.reply(Refusal::TooLarge(self.line_limit()).into());
    }

    /// Takes one line. It does not wait for handlers, so lines are taken in order and calls overlap.
    pub async fn receive(&mut self, line: Bytes) {
        self.take(line).instrument(step::span("stdio")).await;
    }

    async fn take(&mut self, line: Bytes) {
        let (backend, tenant) = (self.backend.clone(), self.backend.0.sites[0].clone());
        let now = backend.shared().now();
        backend.shared().sweep(now);
        if std::mem::take(&mut self.stale) {
            let stored = records::load(
                &*backend.shared().store,
                &session::key(&tenant, self.protocol.id()),
            )
            .await;
            self.record = stored
                .and_then(|stored| stored.as_ref().map(records::decode).transpose())
                .map_err(unavailable)
                .unwrap_or_default();
        }
        let (compiled, user) = (backend.compiled(), self.user.clone());
        let origin = Arc::new(Origin {
            backend,
            compiled,
            tenant,
            user,
            extensions: Default::default(),
            meter_key: None,
            grant_key: None,
        });
        let (step, listener) =
            origin.with_context(&self.caller, self.record.as_ref(), now, |context| {
                self.protocol
                    .handle(&origin.compiled.server, &line, context)
            });
        self.stale = matches!(step, Step::Session(_) | Step::Batch(_));
        for step in [
            Some(step),
            listener.map(|listener| Step::Listen(Box::new(listener))),
        ]
        .into_iter()
        .flatten()
        {
            match origin.clone().take(step, Framing::Lines, now).await {
                Started::Reply(reply) => self.reply(reply),
                Started::Tap(tap) => self.taps.push(tap),
            }
        }
    }

    fn reply(&mut self, reply: Reply) {
        self.ready.extend(
            Some(stdio::line(&reply.into_body().into_bytes())).filter(|line| !line.is_empty()),
        );
    }
}

impl<S, U> Unpin for Connection<S, U> {}

impl<S, U> Stream for Connection<S, U> {
    type Item = Bytes;

    fn poll_next(mut self: std::pin::Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        match self.ready.pop_front() {
            Some(line) => Poll::Ready(Some(line)),
            None => self.taps.poll_next_unpin(cx),
        }
    }
}

impl<S, U> fmt::Debug for Connection<S, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("open", &self.taps.len())
            .finish_non_exhaustive()
    }
}
