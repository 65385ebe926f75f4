//! What a job asks of its host, and what the host reports back.

use std::sync::Arc;

use mcp_foundation::{
    Timestamp,
    store::{Answer, Operation, StoreError},
};

use super::{Call, ResponseStream};
use crate::{
    model::{Failure, Outcome},
    server::{Activity, Invocation},
    wire::Reply,
};

/// Pairs an [`Event`] with the [`Action`] that it answers. A batch has several in progress at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket {
    /// The member of the batch.
    pub(super) part: usize,
    /// A task's record is renewed while its handler runs, so the two have different tickets.
    pub(super) is_run: bool,
}

impl Ticket {
    pub(super) fn for_run(self) -> Self {
        Self {
            is_run: true,
            ..self
        }
    }
}

/// The next thing to do for a [`Job`](super::Job).
///
/// Start it and poll the job again; do not wait for one action before you start the next. A
/// request gets exactly one `Reply` or `Stream`.
#[derive(Debug)]
pub enum Action {
    /// Send this reply. The job is done.
    Reply(Reply),
    /// The reply is not ready, or is too large to hand over at once. Give this stream to the
    /// connection, and go on polling the job whatever becomes of that connection.
    Stream(ResponseStream),
    /// Run the handler, and answer with [`Event::Ended`].
    Run {
        /// Names this run in the answer, and in a later [`Action::Drop`].
        ticket: Ticket,
        /// What to run.
        invocation: Arc<Invocation>,
        /// The handler's way to the client.
        call: Call,
    },
    /// Drop the running handler, for this reason. Answer with [`Event::Ended`] once it is gone,
    /// since its place is counted until then. A thread cannot be dropped, so a blocking handler
    /// should watch [`Call::is_stopping`].
    Drop(Ticket, Failure),
    /// Perform this on the store, and answer with [`Event::Stored`].
    Store(Ticket, Operation),
    /// Send this to the other replicas, and answer with [`Event::Published`]. It is asked only of
    /// an endpoint [with replicas](super::Endpoint::with_replicas).
    Publish(Ticket, Vec<u8>),
    /// Record this attempt to call a tool, as [`Context::records_activity`](crate::Context) asked.
    Record(Activity),
    /// Log this error. The job has dealt with it.
    Log(StoreError),
    /// Poll again when your waker is woken, when you have an event, or at this time.
    Wait(Option<Timestamp>),
    /// The job is done.
    Done,
}

/// How an [`Action`] turned out.
#[derive(Debug)]
pub enum Event {
    /// The handler has returned or has been dropped.
    Ended {
        /// What it gave. For one that was dropped, any outcome will do.
        outcome: Outcome,
        /// The host's data revision before and after the call, for its [`Activity`].
        revisions: Option<(u64, u64)>,
    },
    /// The store has answered.
    Stored(Answer),
    /// The message has been sent to the other replicas, or could not be.
    Published {
        /// Whether it was sent.
        sent: bool,
    },
}

impl From<Outcome> for Event {
    fn from(outcome: Outcome) -> Self {
        Self::Ended {
            outcome,
            revisions: None,
        }
    }
}
