//! The operations that search the store: signing everyone out, and repairing an account.

use oauth_server::{Failure, Sweep, Timestamp};

use super::AccountError;
use crate::{
    Backend, Shareable,
    store::{Scan, Store},
};

/// The store prefix of every [`Tenant`](crate::Tenant) is this, its name and a slash.
const TENANTS: &str = "tenant/";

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
        let (mut prefix, mut revoked) = (String::new(), 0);
        loop {
            let now = Timestamp::from_millis(self.shared().now().as_millis());
            revoked += carry_out(Sweep::revoke_everyone(&prefix, now), store).await?;
            match tenant_after(&prefix, store).await? {
                Some(next) => prefix = next,
                None => return Ok(revoked),
            }
        }
    }
}

/// The store prefix of the next tenant that has any record. The empty prefix comes before them all.
async fn tenant_after(prefix: &str, store: &dyn Store) -> Result<Option<String>, Failure> {
    let mut scan = Scan::new(TENANTS, 1);
    // The end of a tenant's range is past all of its keys, and is itself no tenant's key.
    scan.after = Scan::new(prefix, 1).range().1;
    while let Some(entry) = store.scan(&scan).await?.pop() {
        let rest = entry.key.strip_prefix(TENANTS);
        match rest.and_then(|rest| rest.split_once('/')) {
            Some((name, _)) => return Ok(Some(format!("{TENANTS}{name}/"))),
            None => scan = scan.after(entry.key),
        }
    }
    Ok(None)
}

pub(super) async fn carry_out(mut sweep: Sweep, store: &dyn Store) -> Result<usize, Failure> {
    loop {
        sweep = match sweep {
            Sweep::Scan(ask) => {
                let page = store.scan(ask.question()).await;
                ask.answer(page)
            }
            Sweep::Commit(ask) => {
                let outcome = store.commit(ask.question().clone()).await;
                ask.answer(outcome)
            }
            Sweep::Done(result) => return result,
        };
    }
}
