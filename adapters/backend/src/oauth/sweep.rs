//! Signing everyone out.

use oauth_server::{Step, revoke_everyone};

use super::AccountError;
use crate::{Backend, Shareable};

impl<S: Shareable, U: Shareable> Backend<S, U> {
    /// Ends every grant, unredeemed code and open consent page in the store, for every user of
    /// every tenant, and says how many grants were live. Call it after restoring a backup, which
    /// brings back the grants that were revoked since.
    ///
    /// End the app's own browser sessions first. Running replicas refuse the tokens from their next
    /// request on. Clients stay registered, and [`on_event`](super::OAuth::on_event) is not called.
    ///
    /// It uses only the store and the clock, so a command-line tool can call it on a backend that
    /// was built with nothing but [`store`](crate::Builder::store).
    ///
    /// # Errors
    /// If the app's tokens are another server's, or the store fails. Calling it again finishes the
    /// job.
    pub async fn sign_out_everyone(&self) -> Result<usize, AccountError> {
        let guard = self.0.access.guard();
        if guard.is_some_and(|guard| guard.issuer().is_none()) {
            return Err(AccountError::NoGrants);
        }
        let store = &*self.shared().store;
        let mut step = revoke_everyone("", self.shared().now());
        loop {
            step = match step {
                Step::Scan(ask) => {
                    let page = store.scan(ask.question()).await;
                    ask.answer(page)
                }
                Step::Commit(ask) => {
                    let outcome = store.commit(ask.question().clone()).await;
                    ask.answer(outcome)
                }
                Step::Done(done) => return Ok(done.value?),
                step => unreachable!("signing everyone out asked for {step:?}"),
            };
        }
    }
}
