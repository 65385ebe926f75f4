//! The MCP endpoint.

use std::{pin::pin, sync::Arc};

use http::{HeaderValue, Response, header, request::Parts};
use mcp_protocol::{
    Reply, Timestamp,
    http::{Admission, Handled, Pulse},
};
use tracing::Instrument;

use super::{Body, read::read};
use crate::{
    Backend, Shareable, Tenant,
    access::{Authenticated, Denied},
    call::Origin,
    session::{self, unavailable},
    step::{self, Framing},
    store::records,
    stream::{Started, Tap},
};

impl<S: Shareable, U: Shareable> Backend<S, U> {
    pub(super) async fn serve_mcp<B: http_body::Body>(
        &self,
        tenant: Tenant,
        head: &mut Parts,
        body: B,
        now: Timestamp,
    ) -> Response<Body> {
        let span = step::span("http");
        // Pinned first, so that the span's wrapper holds a pointer and not a copy.
        let response = pin!(self.exchange(tenant, head, body, now))
            .instrument(span.clone())
            .await;
        span.record("status", response.status().as_u16());
        response
    }

    async fn exchange<B: http_body::Body>(
        &self,
        tenant: Tenant,
        head: &mut Parts,
        body: B,
        now: Timestamp,
    ) -> Response<Body> {
        let (shared, compiled) = (self.shared(), self.compiled());
        let admission = match Admission::new(&compiled.server, head, tenant.url(), &self.0.origins)
        {
            Ok(admission) => admission,
            Err(response) => return response.map(Body::from),
        };
        let respond = |reply: Reply, challenge: Option<HeaderValue>| {
            let mut response = admission.respond(reply).map(Body::from);
            if let Some(challenge) = challenge {
                response
                    .headers_mut()
                    .insert(header::WWW_AUTHENTICATE, challenge);
            }
            response
        };

        let session_key =
            Admission::claimed_session(head).map(|session| session::key(&tenant, session));
        let Authenticated {
            user,
            caller,
            meter_key,
            grant_key,
            expires_at,
            session,
        } = match self.authenticate(&tenant, head, session_key, now).await {
            Ok(authenticated) => authenticated,
            Err(Denied { refusal, challenge }) => return respond(refusal.into(), challenge),
        };
        let extensions = std::mem::take(&mut head.extensions);
        let checked = match admission.check_head(head) {
            Ok(checked) => checked,
            Err(reply) => return respond(reply, None),
        };
        let body = read(
            body,
            shared.limits.request_bytes,
            shared,
            meter_key.as_deref(),
        )
        .await;
        let (body, record) = match (
            body,
            session
                .as_ref()
                .map(records::decode)
                .transpose()
                .map_err(unavailable),
        ) {
            (Ok(body), Ok(record)) => (body, record),
            (Err(refusal), _) | (_, Err(refusal)) => return respond(refusal.into(), None),
        };

        let origin = Arc::new(Origin {
            backend: self.clone(),
            compiled,
            tenant,
            user,
            extensions,
            meter_key,
            grant_key,
        });
        let started = match origin.with_context(&caller, record.as_ref(), now, |context| {
            checked.handle(&body, context)
        }) {
            Handled::Step(step) => {
                origin
                    .clone()
                    .take(step, Framing::Http(&admission), now)
                    .await
            }
            Handled::Get {
                resume,
                otherwise,
                outbox,
            } => {
                match resume.map_or(Ok(None), |resume| {
                    Tap::resume(shared, origin.meter_key.as_deref(), resume)
                }) {
                    Ok(Some(tap)) => Started::Tap(tap),
                    Ok(None) => {
                        origin
                            .clone()
                            .take(otherwise, Framing::Given(outbox), now)
                            .await
                    }
                    Err(refusal) => Started::Reply(refusal.into()),
                }
            }
        };
        let response = match started.opened().await {
            Started::Reply(reply) => {
                let challenge = reply
                    .missing_scope()
                    .and_then(|needed| self.scope_challenge(&origin.tenant, &caller, needed));
                respond(reply, challenge)
            }
            Started::Tap(tap) => {
                let pulse = Pulse::new(&shared.limits, shared.now(), expires_at);
                admission.stream(Body::stream(
                    tap,
                    pulse,
                    self.recheck(&origin.tenant, head, &origin.extensions, caller),
                ))
            }
        };
        response.map(|body| body.charged(shared, origin.meter_key.as_deref()))
    }
}
