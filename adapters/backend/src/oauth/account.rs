//! What the app can do to a user's grants.

use oauth_server::{Context, Failure, Server, Step};

use super::erasure;
use crate::{Backend, Shareable, Tenant};

/// One user's grants. See [`Backend::account`].
#[derive(Debug)]
#[must_use]
pub struct Account<'a, S, U> {
    backend: &'a Backend<S, U>,
    tenant: Option<&'a Tenant>,
    subject: &'a str,
}

/// A user's grants were not changed, or may not have been.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AccountError {
    /// The app is public, or its tokens are another server's.
    #[error("this app issues no tokens of its own")]
    NoGrants,
    /// The app has tenants, and none was named with [`Account::at`], or its URL is not secure.
    #[error("name the user's tenant with `at`; it needs an HTTPS or loopback URL")]
    Tenant,
    /// The store failed. It is safe to try again.
    #[error(transparent)]
    Unavailable(#[from] Failure),
}

type Operation = fn(&Server, Context, &str) -> Step<Result<usize, Failure>>;

impl<S: Shareable, U: Shareable> Backend<S, U> {
    /// The grants of the user `subject`.
    pub fn account<'a>(&'a self, subject: &'a str) -> Account<'a, S, U> {
        let tenant = self.0.sites.first().filter(|_| self.0.tenants.is_none());
        Account {
            backend: self,
            tenant,
            subject,
        }
    }

    /// The page where users review their agents, if the app issues its own tokens.
    pub fn inbox_url(&self) -> Option<String> {
        self.access_management(self.0.sites.first()?)
    }

    /// The path of [`Backend::inbox_url`], which is the same for every tenant.
    pub fn inbox_path(&self) -> Option<&str> {
        Some(self.0.access.guard()?.issuer()?.server.inbox_path())
    }
}

impl<'a, S: Shareable, U: Shareable> Account<'a, S, U> {
    /// Names the user's tenant, in an app that has several.
    pub fn at(mut self, tenant: &'a Tenant) -> Self {
        self.tenant = Some(tenant);
        self
    }

    /// Ends every grant, unredeemed code and open consent page, as after a password reset, and says
    /// how many grants there were.
    ///
    /// # Errors
    /// If the store fails, or the app has no such grants.
    pub async fn revoke_all(self) -> Result<usize, AccountError> {
        self.run(Server::revoke_all).await
    }

    /// Revokes every grant, says how many there were, and deletes the user's OAuth records, tasks
    /// and session records. Have [`Users::user`](super::Users::user) or the provider's check refuse
    /// them first.
    ///
    /// # Errors
    /// If the store fails, or the app is public.
    pub async fn erase(self) -> Result<usize, AccountError> {
        let revoked = match self.run(Server::erase).await {
            Err(AccountError::NoGrants) if self.backend.0.access.is_protected() => 0,
            revoked => revoked?,
        };
        let tenant = self.tenant.ok_or(AccountError::Tenant)?;
        erasure::erase(&*self.backend.shared().store, tenant, self.subject)
            .await
            .map_err(|error| Failure::Store(error.to_string()))?;
        Ok(revoked)
    }

    async fn run(&self, operation: Operation) -> Result<usize, AccountError> {
        let guard = self
            .backend
            .0
            .access
            .guard()
            .ok_or(AccountError::NoGrants)?;
        let issuer = guard.issuer().ok_or(AccountError::NoGrants)?;
        let tenant = self.tenant.ok_or(AccountError::Tenant)?;
        let site = guard
            .site(tenant)
            .map_err(|_| AccountError::Tenant)?
            .into_owned();
        // These operations ask the host nothing, so no request stands behind them.
        let (head, ()) = http::Request::default().into_parts();
        let subject = self.subject.to_owned();
        let start = move |server: &Server, context| operation(server, context, &subject);
        let result = issuer
            .run(self.backend.shared(), (tenant.clone(), site), head, start)
            .await;
        Ok(result.unwrap_or_else(|| Err(Failure::Store("the store panicked".to_owned())))?)
    }
}
