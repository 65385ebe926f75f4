//! Turning an MCP request's token into a user.

use std::{fmt::Display, sync::Arc};

use mcp_protocol::{Caller, Refusal, Timestamp};
use oauth_server::{BearerError, Challenge, Resource, Tenant as Site};

use super::{Guard, Visit, guard::Tokens, issuer::Issuer, provider::AnyCheck};
use crate::{
    Shareable,
    access::{Authenticated, Denied},
    shared::Shared,
    store::records,
};

enum Rejection {
    Token(Challenge<'static>),
    Fault,
}

const MISSING: Rejection = Rejection::Token(Challenge::MissingToken);
const INVALID: Rejection = Rejection::Token(Challenge::InvalidToken);

impl From<BearerError> for Rejection {
    fn from(error: BearerError) -> Self {
        match error {
            BearerError::Missing => MISSING,
            BearerError::Invalid => INVALID,
            BearerError::Unavailable(failure) => fault(failure),
        }
    }
}

fn fault(error: impl Display) -> Rejection {
    tracing::error!(%error, "a caller could not be checked");
    Rejection::Fault
}

/// One request's token, about to be checked.
struct Attempt<'a> {
    shared: &'a Shared,
    visit: Visit<'a>,
    site: &'a Site,
    session_key: Option<String>,
    now: Timestamp,
}

impl<U: Shareable> Guard<U> {
    pub(crate) async fn authenticate(
        &self,
        shared: &Shared,
        visit: Visit<'_>,
        session_key: Option<String>,
        now: Timestamp,
    ) -> Result<Authenticated<U>, Denied> {
        let checked = async {
            let site = &*self.site(visit.tenant).map_err(fault)?;
            let attempt = Attempt {
                shared,
                visit,
                site,
                session_key,
                now,
            };
            match &self.tokens {
                Tokens::Own(issuer) => attempt.with_grant(issuer).await,
                Tokens::Provider(resource, check) => {
                    attempt.with_provider(resource, &**check).await
                }
            }
        };
        checked
            .await
            .map_err(|rejection| self.deny(visit, rejection))
    }

    /// The user whose own browser sent a request without a token. They hold every scope.
    pub(crate) async fn signed_in(
        &self,
        visit: Visit<'_>,
    ) -> Result<Option<Authenticated<U>>, Denied> {
        let tokenless = Resource::token(visit.headers()).is_none();
        let Some(issuer) = self.issuer().filter(|_| tokenless) else {
            return Ok(None);
        };
        let deny = |error| self.deny(visit, fault(error));
        let Some(session) = issuer.host.users.session(visit).await.map_err(deny)? else {
            return Ok(None);
        };
        let holder = session.holder();
        let user = issuer.host.users.user(&holder, visit).await.map_err(deny)?;
        let scopes = issuer
            .server
            .config()
            .scopes
            .iter()
            .map(|scope| scope.name().to_owned());
        Ok(user.map(|user| Authenticated {
            user,
            caller: Caller::user(visit.tenant.audience(), holder.subject, scopes.collect()),
            grant_key: None,
            session: None,
        }))
    }

    fn deny(&self, visit: Visit<'_>, rejection: Rejection) -> Denied {
        match rejection {
            Rejection::Token(challenge) => Denied {
                refusal: Refusal::Unauthorized,
                challenge: self.challenge(visit.tenant, challenge),
            },
            Rejection::Fault => Denied {
                refusal: Refusal::Unavailable,
                challenge: None,
            },
        }
    }
}

impl Attempt<'_> {
    /// One load and one question to the host, neither of them cached.
    async fn with_grant<U: Shareable>(
        self,
        issuer: &Arc<Issuer<U>>,
    ) -> Result<Authenticated<U>, Rejection> {
        let bearer = issuer.server.bearer(self.site, self.visit.headers())?;
        let mut keys: Vec<_> = [bearer.key().to_owned()]
            .into_iter()
            .chain(self.session_key)
            .collect();
        let mut records = self
            .shared
            .store
            .load(&keys)
            .await
            .map_err(fault)?
            .into_iter();
        let grant = records
            .next()
            .ok_or_else(|| fault("the store left a key unanswered"))?;
        let access = bearer.check(grant.as_ref(), self.now)?;
        let user = issuer
            .host
            .users
            .user(&access.holder, self.visit)
            .await
            .map_err(fault)?;
        let user = user.ok_or(INVALID)?;
        if let Some(commit) = access.last_use {
            issuer.note_use(self.shared, access.grant, commit);
        }
        let (tenant, scopes) = (self.visit.tenant, access.scopes.into_iter().collect());
        Ok(Authenticated {
            user,
            caller: Caller::user(tenant.audience(), access.holder.subject, scopes)
                .with_store_prefix(tenant.store_prefix())
                .counted_as(tenant.key("grant", access.grant))
                .until(Some(access.expires_at)),
            grant_key: Some(keys.swap_remove(0)),
            session: records.next().flatten(),
        })
    }

    async fn with_provider<U>(
        self,
        resource: &Resource,
        check: &dyn AnyCheck<U>,
    ) -> Result<Authenticated<U>, Rejection> {
        let token = Resource::token(self.visit.headers()).ok_or(MISSING)?;
        if token.is_empty() {
            return Err(INVALID);
        }
        let verified = check
            .check(token, &resource.url(self.site), self.visit)
            .await
            .map_err(fault)?;
        let verified = verified.filter(|token| token.expires_at.is_none_or(|at| self.now < at));
        let verified = verified.ok_or(INVALID)?;
        let session = match &self.session_key {
            Some(key) => records::load(&*self.shared.store, key)
                .await
                .map_err(fault)?,
            None => None,
        };
        let (tenant, scopes) = (
            self.visit.tenant,
            resource.expand(verified.scopes.iter().map(String::as_str)),
        );
        Ok(Authenticated {
            user: verified.user,
            grant_key: None,
            caller: Caller::user(
                tenant.audience(),
                &verified.subject,
                scopes.into_iter().collect(),
            )
            .with_store_prefix(tenant.store_prefix())
            .counted_as(tenant.key("subject", &verified.subject))
            .until(verified.expires_at),
            session,
        })
    }
}
