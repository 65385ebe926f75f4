//! Work that has to search the store, one page at a time.

use std::fmt;

use crate::Failure;
use crate::store::{Commit, Entry, Outcome, Scan, StoreError};

/// How many records one scan asks for.
const PAGE: usize = 250;

/// The next thing for the host to do in an operation that searches the store.
///
/// A request reads records by key and commits once. A sweep scans, and may commit many times.
/// [`Sweep::revoke_everyone`] starts one, and [`Done::repair`](crate::Done::repair) holds one. If a
/// sweep fails or is dropped half-way, it is safe to start it again.
///
/// ```
/// use oauth_server::{Failure, Sweep, Timestamp, store::Table};
///
/// fn carry_out(mut sweep: Sweep, store: &mut Table) -> Result<usize, Failure> {
///     loop {
///         sweep = match sweep {
///             Sweep::Scan(ask) => {
///                 let page = store.scan(ask.question());
///                 ask.answer(Ok(page))
///             }
///             Sweep::Commit(ask) => {
///                 let outcome = store.commit(ask.question().clone());
///                 ask.answer(Ok(outcome))
///             }
///             Sweep::Done(result) => return result,
///         };
///     }
/// }
///
/// let now = Timestamp::from_millis(1_800_000_000_000);
/// assert_eq!(carry_out(Sweep::revoke_everyone("", now), &mut Table::new()), Ok(0));
/// ```
#[derive(Debug)]
#[must_use = "a sweep goes on only when its step is answered"]
pub enum Sweep {
    /// Read one page of the store.
    Scan(SweepAsk<Scan, Vec<Entry>>),
    /// Write to the store.
    Commit(SweepAsk<Commit, Outcome>),
    /// Nothing is left to do. The number is how many live grants the sweep revoked or recovered.
    Done(Result<usize, Failure>),
}

/// A question `Q` for the store, and the [`Sweep`] that waits for its answer `A`.
pub struct SweepAsk<Q, A> {
    question: Q,
    then: Box<dyn FnOnce(A) -> Sweep + Send + Sync>,
}

impl<Q, A> SweepAsk<Q, A> {
    /// What is asked.
    pub fn question(&self) -> &Q {
        &self.question
    }

    /// What the store said.
    pub fn answer(self, answer: Result<A, StoreError>) -> Sweep {
        match answer {
            Ok(answer) => (self.then)(answer),
            Err(error) => Sweep::Done(Err(error.into())),
        }
    }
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
        Self::Scan(SweepAsk {
            question: scan.clone(),
            then: Box::new(move |page: Vec<Entry>| {
                let last = page.last().filter(|_| page.len() >= scan.limit);
                let next = last.map(|last| scan.after(&last.key));
                then(page, next)
            }),
        })
    }

    /// Goes on with `then`, whether the commit is applied or meets a conflict.
    pub(crate) fn commit(
        commit: Commit,
        then: impl FnOnce() -> Self + Send + Sync + 'static,
    ) -> Self {
        if commit.writes.is_empty() {
            return then();
        }
        Self::Commit(SweepAsk {
            question: commit,
            then: Box::new(|_| then()),
        })
    }
}

impl<Q: fmt::Debug, A> fmt::Debug for SweepAsk<Q, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SweepAsk").field(&self.question).finish()
    }
}
