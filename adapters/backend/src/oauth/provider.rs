//! Tokens from the host's own identity provider.

use std::fmt;

use futures_util::future::Either;
use mcp_protocol::{Caller, Timestamp};
use oauth_server::{BearerError, Failure, HostError, Resource, Scope};

use super::{Visit, bearer::host_failed, resource::deny, users::Answer};
use crate::authentication::{Attempt, Authenticated, Authenticating, Authenticator};
use crate::{MaybeSend, MaybeSync, Shareable};

/// Another authorization server, for [`Builder::identity_provider`](crate::Builder::identity_provider).
/// The app serves only its resource metadata and challenges.
#[must_use]
pub struct Provider<U> {
    pub(super) issuers: Vec<String>,
    pub(super) scopes: Vec<Scope>,
    pub(super) check: Box<dyn AnyCheck<U>>,
}

impl<U> Provider<U> {
    /// Sends clients to `issuer`, spelled exactly as in its own metadata, and has `check` verify
    /// their tokens.
    pub fn new(issuer: impl Into<String>, check: impl TokenCheck<User = U>) -> Self {
        Self {
            issuers: vec![issuer.into()],
            scopes: Scope::defaults(),
            check: Box::new(check),
        }
    }

    /// Replaces `agent:read` and `agent:write`.
    pub fn scopes(mut self, scopes: Vec<Scope>) -> Self {
        self.scopes = scopes;
        self
    }
}

/// Verifies the tokens of a [`Provider`].
pub trait TokenCheck: MaybeSend + MaybeSync + 'static {
    /// What handlers get as their user.
    type User: Shareable;

    /// Who `token` stands for, or `None` if it is bad, which it is unless it was issued for
    /// `audience`, the app's MCP URL. An error is logged and answered with 503.
    fn check(
        &self,
        token: &str,
        audience: &str,
        visit: Visit<'_>,
    ) -> impl Future<Output = Result<Option<Verified<Self::User>>, HostError>> + MaybeSend;
}

/// What a good token says.
#[derive(Clone, Debug)]
pub struct Verified<U> {
    /// What handlers get.
    pub user: U,
    /// The user's lasting id. Sessions and tasks are bound to it, and calls are counted under it.
    pub subject: String,
    /// The token's scopes. What they imply is added, and unknown ones are dropped.
    pub scopes: Vec<String>,
    /// When the token runs out, and with it any stream that it opened.
    pub expires_at: Option<Timestamp>,
}

pub(super) trait AnyCheck<U>: MaybeSend + MaybeSync {
    fn check<'a>(
        &'a self,
        token: &'a str,
        audience: &'a str,
        visit: Visit<'a>,
    ) -> Answer<'a, Option<Verified<U>>>;
}

impl<C: TokenCheck> AnyCheck<C::User> for C {
    fn check<'a>(
        &'a self,
        token: &'a str,
        audience: &'a str,
        visit: Visit<'a>,
    ) -> Answer<'a, Option<Verified<C::User>>> {
        Box::pin(TokenCheck::check(self, token, audience, visit))
    }
}

/// A [`Provider`] in a backend that has been built.
pub(super) struct ProviderTokens<U> {
    pub(super) resource: Resource,
    pub(super) check: Box<dyn AnyCheck<U>>,
}

impl<U: Shareable> Authenticator<U> for ProviderTokens<U> {
    fn authenticate<'a>(&'a self, attempt: Attempt<'a>) -> Authenticating<'a, U> {
        Either::Right(Box::pin(async move {
            let found = self.check_token(attempt).await;
            found.map_err(|error| deny(&self.resource, attempt.tenant, error))
        }))
    }

    fn resource(&self) -> Option<&Resource> {
        Some(&self.resource)
    }
}

impl<U> ProviderTokens<U> {
    async fn check_token(&self, attempt: Attempt<'_>) -> Result<Authenticated<U>, BearerError> {
        let (tenant, now) = (attempt.tenant, attempt.now);
        tenant.url().require_secure().map_err(Failure::from)?;
        let token = Resource::token(&attempt.head.headers).ok_or(BearerError::Missing)?;
        if token.is_empty() {
            return Err(BearerError::Invalid);
        }
        let audience = self.resource.url(tenant);
        let verified = self.check.check(token, &audience, attempt.into()).await;
        let verified = (verified.map_err(host_failed)?)
            .filter(|token| token.expires_at.is_none_or(|at| now < at))
            .ok_or(BearerError::Invalid)?;
        let scopes = (self.resource).expand(verified.scopes.iter().map(String::as_str));
        let caller = Caller::user(tenant.audience(), verified.subject, Vec::from_iter(scopes))
            .until(verified.expires_at);
        Ok(Authenticated::new(verified.user, caller))
    }
}

impl<U> fmt::Debug for Provider<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("issuers", &self.issuers)
            .finish_non_exhaustive()
    }
}
