//! One request, between its steps.

use token_rotation::{Entropy, Timestamp};

use super::run::{Answers, Need, Snapshot};
use super::{Decision, Run, Stop};
use crate::message::Refusal;
use crate::store::{Commit, Record, StoreError, Write};
use crate::{Ask, Done, Event, Failure, Load, Server, Site, Step, Sweep, Visitor};

/// Each conflict means that another request succeeded, so only a crowd on one record gets here.
const MOST_CONFLICTS: u32 = 16;

/// What a request depends on besides itself and the store.
#[derive(Clone, Debug)]
pub struct Context {
    /// Where the request came to.
    pub site: Site,
    /// When it came.
    pub now: Timestamp,
    /// Fresh for each request.
    pub entropy: Entropy,
    /// Who sent it, such as an IP address. Failed sign-ins are counted for each account and peer,
    /// and apart from those for the browsers that have signed in to the account before.
    pub peer: Option<String>,
}

type Endpoint<T> = Box<dyn Fn(&mut Run<'_>) -> Decision<T> + Send + Sync>;
type Explain<T> = Box<dyn Fn(&Server, &Refusal, Option<&Failure>) -> T + Send + Sync>;

pub(crate) struct Flow<T> {
    server: Server,
    context: Context,
    endpoint: Endpoint<T>,
    explain: Explain<T>,
    snapshot: Snapshot,
    pub(super) answers: Answers,
    conflicts: u32,
    /// Decided, and held back until its commit is known to have succeeded.
    withheld: Option<(T, Vec<Event>)>,
    /// Writes that may have been applied, and the fault to report if they were not.
    in_doubt: Option<(Vec<Write>, Failure)>,
}

impl<T> Flow<T> {
    /// `explain` turns a refusal, or a fault and the refusal that stands for it, into a value.
    pub(crate) fn start(
        server: &Server,
        context: Context,
        endpoint: impl Fn(&mut Run<'_>) -> Decision<T> + Send + Sync + 'static,
        explain: impl Fn(&Server, &Refusal, Option<&Failure>) -> T + Send + Sync + 'static,
    ) -> Step<T> {
        let flow = Self {
            server: server.clone(),
            context,
            endpoint: Box::new(endpoint),
            explain: Box::new(explain),
            snapshot: Snapshot::new(),
            answers: Answers::default(),
            conflicts: 0,
            withheld: None,
            in_doubt: None,
        };
        Box::new(flow).run()
    }

    pub(super) fn run(mut self: Box<Self>) -> Step<T> {
        let mut run = Run::new(
            &self.server,
            &self.context,
            &self.snapshot,
            &mut self.answers,
        );
        run.conflicts = self.conflicts;
        let decision = (self.endpoint)(&mut run);
        let (commit, events) = run.finish();
        match decision {
            Ok(value) if commit.writes.is_empty() => done(value, events),
            Ok(value) => {
                self.withheld = Some((value, events));
                Step::Commit(self.ask(commit))
            }
            Err(Stop::Refuse(refusal)) => {
                done((self.explain)(&self.server, &refusal, None), Vec::new())
            }
            Err(Stop::Fail(failure)) => self.fail(failure),
            Err(Stop::Repair(failure, sweep)) => self.fail_until(failure, Some(*sweep)),
            Err(Stop::Need(need)) => match need {
                Need::Records(keys) => Step::Load(self.ask(Load { keys })),
                Need::Visitor => Step::Identify(self.ask(Visitor)),
                Need::SignIn(credentials) => Step::SignIn(self.ask(credentials)),
                Need::Verdict(approval) => Step::Approve(self.ask(approval)),
                Need::Admission(holder) => Step::Admit(self.ask(holder)),
                Need::Document(request) => Step::Fetch(self.ask(request)),
            },
        }
    }

    pub(super) fn loaded(
        mut self: Box<Self>,
        keys: Vec<String>,
        records: Vec<Option<Record>>,
    ) -> Step<T> {
        if keys.len() != records.len() {
            let (asked, got) = (keys.len(), records.len());
            return self.fail(Failure::Store(format!("{asked} keys got {got} answers")));
        }
        let Some((writes, failure)) = self.in_doubt.take() else {
            self.snapshot.extend(keys.into_iter().zip(records));
            return self.run();
        };
        let applied = writes
            .iter()
            .zip(records)
            .all(|(write, record)| match write {
                Write::Put { value, .. } => record.is_some_and(|record| record.value == *value),
                Write::Delete { .. } => record.is_none(),
            });
        if applied {
            self.committed()
        } else {
            self.fail(failure)
        }
    }

    pub(super) fn committed(mut self: Box<Self>) -> Step<T> {
        match self.withheld.take() {
            Some((value, events)) => done(value, events),
            None => self.run(),
        }
    }

    pub(super) fn conflicted(mut self: Box<Self>) -> Step<T> {
        self.conflicts += 1;
        if self.conflicts == MOST_CONFLICTS {
            return self.fail(Failure::Contended);
        }
        self.snapshot.clear();
        self.run()
    }

    /// Deciding again would take our own write for a replay, so look for the write instead.
    pub(super) fn doubt(mut self: Box<Self>, commit: Commit, error: StoreError) -> Step<T> {
        let keys = commit
            .writes
            .iter()
            .map(|write| write.key().to_owned())
            .collect();
        self.in_doubt = Some((commit.writes, error.into()));
        Step::Load(self.ask(Load { keys }))
    }

    pub(super) fn fail(&self, failure: Failure) -> Step<T> {
        self.fail_until(failure, None)
    }

    fn fail_until(&self, failure: Failure, repair: Option<Sweep>) -> Step<T> {
        Step::Done(Done {
            value: (self.explain)(&self.server, &failure.refusal(), Some(&failure)),
            events: Vec::new(),
            failure: Some(failure),
            repair,
        })
    }

    fn ask<Q>(self: Box<Self>, question: Q) -> Ask<Q, T> {
        Ask {
            question,
            flow: self,
        }
    }
}

fn done<T>(value: T, events: Vec<Event>) -> Step<T> {
    Step::Done(Done {
        value,
        events,
        failure: None,
        repair: None,
    })
}
