//! Routes that another crate adds to a backend, so that every adapter serves them too.

use bytes::Bytes;
use http::{Response, header::RETRY_AFTER, request::Parts};
use mcp_protocol::{
    Refusal, Timestamp,
    endpoint::{Place, RequestBody},
    shares::Holder,
};

use super::read::read;
use crate::{Backend, Body, BoxFuture, Builder, Services, Shareable, Tenant, shared::Shared};

/// What serves the paths below `/__<namespace>/<name>/`; see [`Builder::mount`].
///
/// The backend checks `Host` and no more: a mount does its own authentication.
pub trait Mount: Shareable {
    /// Decides, from the head alone, whether to read a request's body. `rest` is the path below
    /// the mount.
    fn admit(&self, services: &Services, rest: &str, head: &Parts) -> Option<Admitted>;

    /// Answers a request. `body` is [`Refusal::Unauthorized`] if it was not admitted, and another
    /// refusal if it was past a limit. The backend adds `Retry-After` where waiting helps.
    fn serve<'a>(
        &'a self,
        services: Services,
        rest: &'a str,
        head: &'a Parts,
        body: Result<Bytes, Refusal>,
    ) -> BoxFuture<'a, Response<Bytes>>;
}

/// The terms on which a [`Mount`] takes a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admitted {
    /// The subject of the user whose shares it counts towards, under the limits of tool calls.
    pub caller: String,
    /// How long its body may be.
    pub body_bytes: usize,
}

impl<S, U, Stage> Builder<S, U, Stage> {
    /// Lets `mount` serve the paths below `/__<namespace>/<name>/`. `name` is in lower-case letters.
    pub fn mount(mut self, name: &'static str, mount: impl Mount) -> Self {
        let plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase());
        if !plain || ["mcp", "oauth"].contains(&name) {
            let problem = "needs a name in lower-case letters that nothing else has";
            self.settings.refuse(&format!("mount `{name}`"), problem);
        }
        self.settings.mounts.push((name, Box::new(mount)));
        self
    }
}

impl<S: Shareable, U: Shareable> Backend<S, U> {
    pub(crate) async fn serve_mount<B: http_body::Body>(
        &self,
        (mount, rest): (&dyn Mount, &str),
        tenant: Tenant,
        head: &Parts,
        body: B,
        now: Timestamp,
    ) -> Response<Body> {
        let (shared, services) = (self.shared(), self.services().of(tenant));
        let terms = mount.admit(&services, rest, head);
        let holder = &terms.as_ref().map_or(Holder::STRANGERS, |terms| {
            Holder::user(services.tenant().store_prefix(), terms.caller.as_str())
        });
        let entered = terms.ok_or(Refusal::Unauthorized).and_then(|terms| {
            let place = shared.endpoint().admit(holder, now)?;
            Ok((HeldPlace(Some(place), shared), terms.body_bytes))
        });
        let body = match entered {
            Ok((_, limit)) if body.size_hint().lower() > limit as u64 => {
                Err(Refusal::TooLarge(limit))
            }
            Ok((_, limit)) => {
                let buffer = RequestBody::new(limit, &shared.limits, now).with_time_for_upload();
                read(body, buffer, holder, shared).await
            }
            Err(refusal) => Err(refusal),
        };
        let wait = body
            .as_ref()
            .err()
            .and_then(|refusal| refusal.retry_after());
        let mut response = mount.serve(services, rest, head, body).await;
        if let Some(wait) = wait {
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        response.map(|body| Body::counted(body, holder, shared))
    }
}

/// Gives a place back however its request ends, which may be by being dropped.
struct HeldPlace<'a>(Option<Place>, &'a Shared);

impl Drop for HeldPlace<'_> {
    fn drop(&mut self) {
        if let Some(place) = self.0.take() {
            self.1.endpoint().release(place);
        }
    }
}
