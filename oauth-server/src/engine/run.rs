//! One pass through an endpoint: what it may read, ask and write.

use std::collections::BTreeMap;
use std::fmt::Display;

use bytes::Bytes;
use token_rotation::{KeyRing, Timestamp};

use super::{Stored, record};
use crate::message::Refusal;
use crate::server::Shared;
use crate::store::{Check, Commit, Record, Version, Write};
use crate::{
    Approval, Context, Credentials, DocumentRequest, Event, Failure, Holder, Server, Session, Site,
    Sweep, Verdict,
};

/// A key that is missing here was not loaded; one that maps to `None` is absent.
pub(super) type Snapshot = BTreeMap<String, Option<Record>>;

pub(crate) type Decision<T> = Result<T, Stop>;

/// Why an endpoint left early. Its writes are dropped, so an error that must still write is
/// returned as an ordinary response.
pub(crate) enum Stop {
    Need(Need),
    Refuse(Refusal),
    Fail(Failure),
    /// A fault that this sweep would remove.
    Repair(Failure, Box<Sweep>),
}

pub(crate) enum Need {
    Records(Vec<String>),
    Visitor,
    SignIn(Credentials),
    Verdict(Approval),
    Admission(Holder),
    Document(DocumentRequest),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refuse(refusal)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Fail(failure)
    }
}

/// What outlasts a conflict. The host is asked each question once.
#[derive(Default)]
pub(crate) struct Answers {
    pub(super) visitor: Option<Option<Session>>,
    pub(crate) sign_in: Option<Option<Session>>,
    pub(super) verdict: Option<Verdict>,
    pub(super) admitted: Option<bool>,
    pub(super) document: Option<Option<http::Response<Bytes>>>,
    /// An earlier pass found the presented refresh token good.
    pub(crate) token_was_good: bool,
}

pub(crate) struct Run<'a> {
    pub(crate) server: &'a Shared,
    pub(crate) site: &'a Site,
    pub(crate) now: Timestamp,
    pub(crate) context: &'a Context,
    pub(crate) answers: &'a mut Answers,
    /// How many commits of this request have lost.
    pub(crate) conflicts: u32,
    pub(crate) events: Vec<Event>,
    snapshot: &'a Snapshot,
    reads: BTreeMap<String, Option<Version>>,
    writes: BTreeMap<String, Write>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        server: &'a Server,
        context: &'a Context,
        snapshot: &'a Snapshot,
        answers: &'a mut Answers,
    ) -> Self {
        Self {
            server: &server.0,
            site: &context.site,
            now: context.now,
            context,
            answers,
            conflicts: 0,
            events: Vec::new(),
            snapshot,
            reads: BTreeMap::new(),
            writes: BTreeMap::new(),
        }
    }

    pub(super) fn finish(self) -> (Commit, Vec<Event>) {
        let checks = self
            .reads
            .into_iter()
            .map(|(key, version)| Check { key, version });
        let commit = Commit {
            checks: checks.collect(),
            writes: self.writes.into_values().collect(),
        };
        (commit, self.events)
    }

    /// The tenant's keys.
    pub(crate) fn keys(&self) -> KeyRing {
        self.server.keys.derive(&self.site.key_label)
    }

    pub(crate) fn key<R: Stored>(&self, id: impl Display) -> String {
        record::key::<R>(&self.site.store_prefix, id)
    }

    /// Loads in one batch what is about to be read.
    pub(crate) fn preload(&self, keys: impl IntoIterator<Item = String>) -> Decision<()> {
        let unloaded = keys
            .into_iter()
            .filter(|key| !self.snapshot.contains_key(key));
        match unloaded.collect::<Vec<_>>() {
            keys if keys.is_empty() => Ok(()),
            keys => Err(Stop::Need(Need::Records(keys))),
        }
    }

    /// Reads a record, as this run's own writes have left it, and makes the commit depend on it.
    pub(crate) fn get<R: Stored>(&mut self, id: impl Display) -> Decision<Option<R>> {
        let key = self.key::<R>(id);
        let value = match (self.writes.get(&key), self.snapshot.get(&key)) {
            (Some(Write::Put { value, .. }), _) => Some(value),
            (Some(Write::Delete { .. }), _) => None,
            (None, Some(record)) => {
                self.reads
                    .insert(key.clone(), record.as_ref().map(|r| r.version));
                record.as_ref().map(|record| &record.value)
            }
            (None, None) => return Err(Stop::Need(Need::Records(vec![key]))),
        };
        Ok(value.map(|value| record::read(&key, value)).transpose()?)
    }

    /// A loaded record as the store gave it, for a closer look at one that cannot be read.
    pub(crate) fn raw<R: Stored>(&self, id: impl Display) -> Option<&Record> {
        self.snapshot.get(&self.key::<R>(id))?.as_ref()
    }

    pub(crate) fn put<R: Stored>(&mut self, id: impl Display, value: &R) -> Decision<()> {
        let key = self.key::<R>(id);
        self.writes.insert(key.clone(), record::put(key, value)?);
        Ok(())
    }

    pub(crate) fn delete<R: Stored>(&mut self, id: impl Display) {
        let key = self.key::<R>(id);
        self.writes.insert(key.clone(), Write::Delete { key });
    }

    /// Deletes a record whatever it has become since it was read.
    pub(crate) fn purge<R: Stored>(&mut self, id: impl Display) {
        self.reads.remove(&self.key::<R>(&id));
        self.delete::<R>(id);
    }

    pub(crate) fn visitor(&self) -> Decision<Option<Session>> {
        answered(&self.answers.visitor, || Need::Visitor)
    }

    /// The cookies that the host wants set, if it has been asked who is signed in.
    pub(crate) fn reissued_cookies(&self) -> &[http::HeaderValue] {
        match &self.answers.visitor {
            Some(Some(session)) => &session.cookies,
            _ => &[],
        }
    }

    pub(crate) fn sign_in(&self, credentials: Credentials) -> Decision<Option<Session>> {
        answered(&self.answers.sign_in, || Need::SignIn(credentials))
    }

    pub(crate) fn verdict(&self, approval: Approval) -> Decision<Verdict> {
        answered(&self.answers.verdict, || Need::Verdict(approval))
    }

    pub(crate) fn is_admitted(&self, holder: Holder) -> Decision<bool> {
        answered(&self.answers.admitted, || Need::Admission(holder))
    }

    pub(crate) fn fetch(
        &self,
        request: DocumentRequest,
    ) -> Decision<Option<http::Response<Bytes>>> {
        answered(&self.answers.document, || Need::Document(request))
    }
}

fn answered<A: Clone>(answer: &Option<A>, need: impl FnOnce() -> Need) -> Decision<A> {
    answer.clone().ok_or_else(|| Stop::Need(need()))
}
