//! What the host sees of an endpoint at work.

use std::fmt;

use bytes::Bytes;

use super::flow::Flow;
use super::run::Answers;
use crate::store::{Commit, Outcome, Record, StoreError};
use crate::{
    Approval, Credentials, DocumentRequest, Event, Failure, Holder, HostError, Load, Session,
    Sweep, Verdict, Visitor,
};

/// The next thing for the host to do. Answering consumes a step and gives the next.
///
/// Dropping a step abandons the request; nothing is written except by a [`Step::Commit`].
///
/// The list is exhaustive on purpose: a host could do nothing sound with a step that it does not
/// know, so a new one is a breaking change.
#[derive(Debug)]
#[must_use = "a request goes on only when its step is answered"]
pub enum Step<T = http::Response<Bytes>> {
    /// Read from the store.
    Load(Ask<Load, T>),
    /// Say who is signed in.
    Identify(Ask<Visitor, T>),
    /// Check a password and start a session.
    SignIn(Ask<Credentials, T>),
    /// Allow or deny a grant that its user has approved.
    Approve(Ask<Approval, T>),
    /// Say whether a user may still be issued tokens.
    Admit(Ask<Holder, T>),
    /// Fetch a client's document.
    Fetch(Ask<DocumentRequest, T>),
    /// Write to the store.
    Commit(Ask<Commit, T>),
    /// Nothing is left to do.
    Done(Done<T>),
}

/// The end of a request.
#[non_exhaustive]
pub struct Done<T> {
    /// The response, or the result of an operation.
    pub value: T,
    /// What happened to grants, now that it is committed.
    pub events: Vec<Event>,
    /// The fault behind a 503, for the log.
    pub failure: Option<Failure>,
    /// Present if the fault is a damaged record of a user's grants. The sweep rebuilds that record
    /// from the grants themselves. Carry it out and then start the request again: the failed
    /// attempt wrote nothing.
    pub repair: Option<Sweep>,
}

/// A question `Q`, and the request that waits for its answer.
pub struct Ask<Q, T> {
    pub(super) question: Q,
    pub(super) flow: Box<Flow<T>>,
}

impl<Q, T> Ask<Q, T> {
    /// What is asked.
    pub fn question(&self) -> &Q {
        &self.question
    }

    fn note<A>(
        mut self,
        answer: Result<A, HostError>,
        slot: fn(&mut Answers) -> &mut Option<A>,
    ) -> Step<T> {
        match answer {
            Ok(answer) => {
                *slot(&mut self.flow.answers) = Some(answer);
                self.flow.run()
            }
            Err(error) => self.flow.fail(Failure::Host(error.to_string())),
        }
    }
}

impl<T> Ask<Load, T> {
    /// The record of each key, in order.
    pub fn answer(self, records: Result<Vec<Option<Record>>, StoreError>) -> Step<T> {
        match records {
            Ok(records) => self.flow.loaded(self.question.keys, records),
            Err(error) => self.flow.fail(error.into()),
        }
    }
}

impl<T> Ask<Visitor, T> {
    /// The browser's session, if it has one.
    pub fn answer(self, session: Result<Option<Session>, HostError>) -> Step<T> {
        self.note(session, |answers| &mut answers.visitor)
    }
}

impl<T> Ask<Credentials, T> {
    /// A new session with its cookie, or `None` if the email address or password is wrong.
    pub fn answer(self, session: Result<Option<Session>, HostError>) -> Step<T> {
        self.note(session, |answers| &mut answers.sign_in)
    }
}

impl<T> Ask<Approval, T> {
    /// Whether to make the grant.
    pub fn answer(self, verdict: Result<Verdict, HostError>) -> Step<T> {
        self.note(verdict, |answers| &mut answers.verdict)
    }
}

impl<T> Ask<Holder, T> {
    /// `false` refuses this request and leaves the grant as it is.
    pub fn answer(self, admitted: Result<bool, HostError>) -> Step<T> {
        self.note(admitted, |answers| &mut answers.admitted)
    }
}

impl<T> Ask<DocumentRequest, T> {
    /// Whatever the server replied, or why it could not be reached. The visitor is not told why,
    /// since that would describe your network.
    pub fn answer(self, reply: Result<http::Response<Bytes>, HostError>) -> Step<T> {
        self.note(Ok(reply.ok()), |answers| &mut answers.document)
    }
}

impl<T> Ask<Commit, T> {
    /// What the store said. After a conflict the endpoint decides again.
    pub fn answer(self, outcome: Result<Outcome, StoreError>) -> Step<T> {
        match outcome {
            Ok(Outcome::Committed) => self.flow.committed(),
            Ok(Outcome::Conflict) => self.flow.conflicted(),
            Err(error @ StoreError::OutcomeUnknown(_)) => self.flow.doubt(self.question, error),
            Err(error) => self.flow.fail(error.into()),
        }
    }
}

impl<Q: fmt::Debug, T> fmt::Debug for Ask<Q, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ask").field(&self.question).finish()
    }
}

impl<T> fmt::Debug for Done<T> {
    // A response holds tokens, codes and cookies.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Done")
            .field("events", &self.events)
            .field("failure", &self.failure)
            .finish_non_exhaustive()
    }
}
