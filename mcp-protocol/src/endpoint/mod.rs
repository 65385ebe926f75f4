//! Everything that lasts longer than one message: calls, tasks, streams and roll-outs.
//!
//! A transport turns each message into a [`Job`], which you own. What jobs share is the
//! [`Endpoint`], which you put behind a lock of your choice. You then repeat two things until the
//! job is done: ask it for its next [`Action`], and tell it each [`Event`].
//!
//! ```text
//!            Run, Drop ───▶ your handler ── Call ──▶ progress, logs ─┐
//!           ┌────▲───── Event::Ended ◀──┘                            ▼
//! message ─▶│ Job │◀──────────────── signals ────────────────── Endpoint
//!           └────▼───── Store, Publish ─▶ your store and relay       │
//!            Reply, or Stream ─▶ ResponseStream ◀────── frames ──────┘
//! ```
//!
//! Only the methods that take the `Endpoint` need its lock, and they do little. Parsing and
//! serializing happen in the others. A method that cannot go on yet keeps your
//! [`Waker`](std::task::Waker) and wakes it later. That needs no async runtime: a blocking host
//! makes a waker that unparks its thread.

mod action;
mod asking;
mod call;
mod census;
mod change;
pub mod history;
mod job;
mod lease;
mod link;
mod outbox;
mod places;
mod plan;
mod records;
mod registry;
mod response;
mod rollout;
mod run;
mod state;
mod stream;
mod upload;

pub use self::{
    action::{Action, Event, Ticket},
    call::{Call, Notification, OwnCall},
    job::Job,
    places::Place,
    records::UserRecords,
    response::{Output, ResponseStream},
    state::Endpoint,
    upload::RequestBody,
};
pub(crate) use self::{
    job::Delivery,
    outbox::{Resumption, event, line},
    records::{decode_session, session_key},
    response::Opening,
};
