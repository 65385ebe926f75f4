//! A protected app: its sites, its paths and its challenges.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode, request::Parts};
use mcp_protocol::{Refusal, endpoint::RequestBody};
use oauth_server::{Challenge, ConfigError, Resource, Tenant as Site};

use super::{issuer::Issuer, provider::AnyCheck};
use crate::{BuildError, Route, Shareable, Tenant, catalog::Compiled, http::read, shared::Shared};

pub(crate) struct Guard<U> {
    pub(super) tokens: Tokens<U>,
    /// A single app's sites, made once. A tenant's is made for each request.
    sites: Vec<(Tenant, Site)>,
}

pub(super) enum Tokens<U> {
    Own(Arc<Issuer<U>>),
    Provider(Resource, Box<dyn AnyCheck<U>>),
}

impl<U> Guard<U> {
    pub(super) fn new(tokens: Tokens<U>, sites: &[Tenant]) -> Result<Self, ConfigError> {
        let sites = sites
            .iter()
            .map(|tenant| Ok((tenant.clone(), site_of(tenant)?)));
        Ok(Self {
            tokens,
            sites: sites.collect::<Result<_, ConfigError>>()?,
        })
    }

    pub(super) fn resource(&self) -> &Resource {
        match &self.tokens {
            Tokens::Own(issuer) => issuer.server.resource(),
            Tokens::Provider(resource, _) => resource,
        }
    }

    pub(super) fn issuer(&self) -> Option<&Arc<Issuer<U>>> {
        match &self.tokens {
            Tokens::Own(issuer) => Some(issuer),
            Tokens::Provider(..) => None,
        }
    }

    pub(super) fn site(&self, tenant: &Tenant) -> Result<Cow<'_, Site>, ConfigError> {
        match self.sites.iter().find(|(known, _)| known == tenant) {
            Some((_, site)) => Ok(Cow::Borrowed(site)),
            None => site_of(tenant).map(Cow::Owned),
        }
    }

    pub(super) fn challenge(
        &self,
        tenant: &Tenant,
        challenge: Challenge<'_>,
    ) -> Option<HeaderValue> {
        Some(
            self.resource()
                .challenge(&*self.site(tenant).ok()?, challenge),
        )
    }

    /// A client asks for just the scopes that this names, so it names the held ones too.
    pub(crate) fn scope_challenge(
        &self,
        tenant: &Tenant,
        held: &[String],
        needed: &str,
    ) -> Option<HeaderValue> {
        let scopes: Vec<_> = held.iter().map(String::as_str).chain([needed]).collect();
        self.challenge(tenant, Challenge::InsufficientScope { scopes: &scopes })
    }

    /// An item whose scope nobody can be granted would be hidden from all, with nothing to say why.
    pub(crate) fn check_scopes<S>(&self, compiled: &Compiled<S, U>) -> Result<(), BuildError> {
        let check = |kind: &str, name: &str, scope: Option<&str>| match scope {
            Some(scope) if !self.resource().defines(scope) => Err(BuildError::setting(
                &format!("{kind} `{name}`"),
                format!("add its scope `{scope}` to the OAuth scopes"),
            )),
            _ => Ok(()),
        };
        for tool in compiled.contract.tools() {
            check("action", &tool.action.path, Some(&tool.action.scope))?;
        }
        for (prompt, _) in &compiled.source.prompts {
            check("prompt", prompt.name(), prompt.required_scope())?;
        }
        for (resource, _) in &compiled.source.resources {
            check("resource", resource.uri(), resource.required_scope())?;
        }
        for (template, _) in &compiled.source.templates {
            check(
                "template",
                template.uri_template(),
                template.required_scope(),
            )?;
        }
        Ok(())
    }

    pub(crate) fn routes(&self) -> Vec<Route> {
        let routes = (self.issuer()).map_or_else(
            || self.resource().routes().list(),
            |own| own.server.routes().list(),
        );
        let convert = |route| match route {
            oauth_server::Route::Exact(path) => Route::Exact(path),
            oauth_server::Route::Below(path) => Route::Below(path),
        };
        routes.into_iter().map(convert).collect()
    }

    pub(crate) fn serves(&self, path: &str) -> bool {
        self.issuer().map_or_else(
            || self.resource().routes().find(path).is_some(),
            |own| own.server.serves(path),
        )
    }
}

impl<U: Shareable> Guard<U> {
    /// Answers a request for one of [`Self::routes`].
    pub(crate) async fn serve<B: http_body::Body>(
        &self,
        shared: &Arc<Shared>,
        tenant: Tenant,
        head: Parts,
        body: B,
    ) -> Response<Bytes> {
        let site = match self.site(&tenant) {
            Ok(site) => site.into_owned(),
            Err(error) => {
                tracing::error!(%error, "a tenant cannot be protected");
                return status(StatusCode::SERVICE_UNAVAILABLE);
            }
        };
        let Some(issuer) = self.issuer() else {
            return self
                .resource()
                .metadata(&site, &Request::from_parts(head, ()));
        };
        let buffer = RequestBody::new(
            issuer.server.config().limits.body,
            &shared.limits,
            shared.now(),
        );
        let body = match read(body, buffer, None, shared).await {
            Ok(body) => body,
            Err(Refusal::TooLarge(_)) => return issuer.server.refuse_oversized(head.uri.path()),
            Err(_) => return status(StatusCode::REQUEST_TIMEOUT),
        };
        let request = Request::from_parts(head.clone(), body);
        let start = move |server: &oauth_server::Server, context| server.handle(context, &request);
        let response = issuer.run(shared, (tenant, site), head, start).await;
        response.unwrap_or_else(|| status(StatusCode::INTERNAL_SERVER_ERROR))
    }
}

fn site_of(tenant: &Tenant) -> Result<Site, ConfigError> {
    let site = Site::with_raw_prefix(
        tenant.public_url(),
        tenant.store_prefix(),
        tenant.key_label(),
    )?;
    site.url().require_secure().map(|()| site)
}

fn status(status: StatusCode) -> Response<Bytes> {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}
