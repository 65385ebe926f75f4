//! Who may call: anyone, or the bearer of a token.

#![cfg_attr(
    not(feature = "oauth"),
    expect(
        unused,
        reason = "only a protected app reads most of what is passed here"
    )
)]

use contract_revision::Contract;
use http::{HeaderValue, request::Parts};
use mcp_protocol::{Caller, Refusal, Timestamp};

#[cfg(feature = "oauth")]
use crate::oauth::{Guard, Protection, Visit};
use crate::{
    Backend, BuildError, KeyRing, Peer, Route, Shareable, Tenant,
    call::RequestContext,
    catalog::Compiled,
    frames::Reauthenticate,
    store::{Record, records},
};

/// What the builder has been told.
pub(crate) enum Plan<U> {
    Public(fn() -> U),
    #[cfg(feature = "oauth")]
    Protected(Protection<U>),
}

/// What a [`Plan`] needs to know of the rest of the backend.
pub(crate) struct App<'a> {
    pub(crate) contract: &'a Contract,
    pub(crate) mcp_path: &'a str,
    pub(crate) keys: &'a KeyRing,
    pub(crate) sites: &'a [Tenant],
}

pub(crate) enum Access<U> {
    /// Every caller is this user, which is `()`.
    Public(fn() -> U),
    #[cfg(feature = "oauth")]
    Protected(Box<Guard<U>>),
}

/// An MCP request that is let in.
pub(crate) struct Authenticated<U> {
    pub(crate) user: U,
    pub(crate) caller: Caller,
    /// The store key of its grant, if its token is one of the app's own.
    pub(crate) grant_key: Option<String>,
    /// The record of its legacy session.
    pub(crate) session: Option<Record>,
}

/// An MCP request that is not.
pub(crate) struct Denied {
    pub(crate) refusal: Refusal,
    pub(crate) challenge: Option<HeaderValue>,
}

impl Plan<()> {
    pub(crate) fn public() -> Self {
        Self::Public(|| ())
    }
}

impl<U> Plan<U> {
    pub(crate) fn is_protected(&self) -> bool {
        !matches!(self, Self::Public(_))
    }

    pub(crate) fn build(self, app: &App<'_>) -> Result<Access<U>, BuildError> {
        Ok(match self {
            Self::Public(user) => Access::Public(user),
            #[cfg(feature = "oauth")]
            Self::Protected(protection) => Access::Protected(Box::new(protection.build(app)?)),
        })
    }
}

impl<U> Access<U> {
    pub(crate) fn is_protected(&self) -> bool {
        !matches!(self, Self::Public(_))
    }

    #[cfg(feature = "oauth")]
    pub(crate) fn guard(&self) -> Option<&Guard<U>> {
        match self {
            Self::Public(_) => None,
            Self::Protected(guard) => Some(guard),
        }
    }

    /// Checks that every item's scope can be granted.
    pub(crate) fn check_scopes<S>(&self, compiled: &Compiled<S, U>) -> Result<(), BuildError> {
        match self {
            Self::Public(_) => Ok(()),
            #[cfg(feature = "oauth")]
            Self::Protected(guard) => guard.check_scopes(compiled),
        }
    }

    /// The paths of the metadata and the authorization server.
    pub(crate) fn routes(&self) -> Vec<Route> {
        match self {
            Self::Public(_) => Vec::new(),
            #[cfg(feature = "oauth")]
            Self::Protected(guard) => guard.routes(),
        }
    }
}

impl<S: Shareable, U: Shareable> Backend<S, U> {
    /// Finds the caller of an MCP request, loading `session_key` together with the grant.
    pub(crate) async fn authenticate(
        &self,
        tenant: &Tenant,
        head: &Parts,
        session_key: Option<String>,
        now: Timestamp,
    ) -> Result<Authenticated<U>, Denied> {
        if !self.shared().has_right_key().await {
            return Err(Denied {
                refusal: Refusal::Unavailable,
                challenge: None,
            });
        }
        match &self.0.access {
            Access::Public(user) => {
                let session = match &session_key {
                    Some(key) => records::load(&*self.shared().store, key).await,
                    None => Ok(None),
                };
                let mut caller = Caller::unrestricted(tenant.audience())
                    .with_store_prefix(tenant.store_prefix());
                if let Some(Peer(peer)) = head.extensions.get() {
                    caller = caller.counted_as(tenant.key("peer", peer));
                }
                Ok(Authenticated {
                    user: user(),
                    caller,
                    grant_key: None,
                    session: session.map_err(|error| {
                        tracing::error!(%error, "the store failed");
                        Denied {
                            refusal: Refusal::Unavailable,
                            challenge: None,
                        }
                    })?,
                })
            }
            #[cfg(feature = "oauth")]
            Access::Protected(guard) => {
                Box::pin(guard.authenticate(
                    self.shared(),
                    Visit { tenant, head },
                    session_key,
                    now,
                ))
                .await
            }
        }
    }

    /// Finds who asks for a document that changes nothing, for which a browser session will do.
    pub(crate) async fn authenticate_reader(
        &self,
        tenant: &Tenant,
        head: &Parts,
        now: Timestamp,
    ) -> Result<Authenticated<U>, Denied> {
        #[cfg(feature = "oauth")]
        if let Some(guard) = self.0.access.guard()
            && let Some(reader) = guard.signed_in(Visit { tenant, head }).await?
        {
            return Ok(reader);
        }
        self.authenticate(tenant, head, None, now).await
    }

    /// Where a tenant's users manage their grants, if they have any.
    pub(crate) fn access_management(&self, tenant: &Tenant) -> Option<String> {
        match &self.0.access {
            Access::Public(_) => None,
            #[cfg(feature = "oauth")]
            Access::Protected(_) => Some([tenant.public_url(), self.inbox_path()?].concat()),
        }
    }

    /// The challenge for a caller who lacks the scope `needed`.
    pub(crate) fn scope_challenge(
        &self,
        tenant: &Tenant,
        caller: &Caller,
        needed: &str,
    ) -> Option<HeaderValue> {
        match &self.0.access {
            Access::Public(_) => None,
            #[cfg(feature = "oauth")]
            Access::Protected(guard) => guard.scope_challenge(tenant, caller.scopes(), needed),
        }
    }

    /// How a stream that this request opened checks its token again, if it has one.
    pub(crate) fn reauthenticate(
        &self,
        request: &RequestContext<S, U>,
        head: &Parts,
    ) -> Option<Reauthenticate> {
        if !self.0.access.is_protected() {
            return None;
        }
        let mut head = head.clone();
        head.extensions = request.extensions.clone();
        let opened = std::sync::Arc::new((self.clone(), request.tenant.clone(), head));
        Some(Box::new(move |()| {
            let opened = opened.clone();
            Box::pin(async move {
                let (backend, tenant, head) = &*opened;
                let checked = backend
                    .authenticate(tenant, head, None, backend.shared().now())
                    .await;
                checked
                    .map(|checked| checked.caller)
                    .map_err(|denied| denied.refusal)
            })
        }))
    }
}
