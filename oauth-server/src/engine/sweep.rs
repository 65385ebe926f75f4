//! Work that has to search the store, one page at a time.

use super::{Ask, Step};
use crate::Failure;
use crate::store::{Commit, Entry, Scan, StoreError};

/// How many records one scan asks for.
const PAGE: usize = 250;

type Then<A> = Box<dyn FnOnce(A) -> Sweep + Send + Sync>;

/// A request reads records by key and commits once. A sweep scans, and may commit many times. If
/// it fails or is dropped half-way, it is safe to start it again.
pub(crate) enum Sweep {
    Scan(Scan, Then<Vec<Entry>>),
    Commit(Commit, Then<()>),
    /// The number is how many live grants the sweep revoked.
    Done(Result<usize, Failure>),
}

impl Sweep {
    pub(crate) fn first_page(prefix: String) -> Scan {
        Scan::new(prefix, PAGE)
    }

    /// Gives `then` the page that `scan` asks for, and the scan of the next page if there is one.
    pub(crate) fn scan(
        scan: Scan,
        then: impl FnOnce(Vec<Entry>, Option<Scan>) -> Self + Send + Sync + 'static,
    ) -> Self {
        let question = scan.clone();
        let then = move |page: Vec<Entry>| {
            let next = scan.next(&page);
            then(page, next)
        };
        Self::Scan(question, Box::new(then))
    }

    /// Goes on with `then`, whether the commit is applied or meets a conflict.
    pub(crate) fn commit(
        commit: Commit,
        then: impl FnOnce() -> Self + Send + Sync + 'static,
    ) -> Self {
        match commit.writes.is_empty() {
            true => then(),
            false => Self::Commit(commit, Box::new(|()| then())),
        }
    }

    /// The sweep as steps for the host, followed by those that `finish` makes of its result.
    pub(crate) fn steps<T>(
        self,
        finish: impl FnOnce(Result<usize, Failure>) -> Step<T> + Send + Sync + 'static,
    ) -> Step<T> {
        match self {
            Self::Scan(scan, then) => Step::Scan(Ask::new(scan, |page| {
                Self::resume(page, then).steps(finish)
            })),
            Self::Commit(commit, then) => {
                Step::Commit(Ask::new(commit, |outcome: Result<_, _>| {
                    Self::resume(outcome.map(drop), then).steps(finish)
                }))
            }
            Self::Done(result) => finish(result),
        }
    }

    fn resume<A>(answer: Result<A, StoreError>, then: Then<A>) -> Self {
        answer.map_or_else(|error| Self::Done(Err(error.into())), then)
    }
}
