//! The front door for HTTP: routing a request to what serves it.

mod body;
mod documents;
mod mcp;
mod mount;
mod read;

use http::{Request, Response, StatusCode};

use self::documents::Publication;
pub(crate) use self::documents::respond;
pub(crate) use self::mount::Mounts;
#[cfg(feature = "oauth")]
pub(crate) use self::read::read;
pub use self::{
    body::Body,
    mount::{Admitted, Mount},
};
use crate::{Backend, BuildError, Peer, Shareable, keys::KeyGuard};

pub(crate) struct Routes {
    mcp: String,
}

/// Paths that a [`Backend`] serves, for an adapter to mount.
///
/// It is exhaustive, so that no adapter can leave a new kind of path unserved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// This path.
    Exact(String),
    /// Every longer path that starts with this one, which ends in a slash.
    Below(String),
}

impl Routes {
    pub(crate) fn new(namespace: &str, mcp: Option<String>) -> Result<Self, BuildError> {
        let mcp = mcp.unwrap_or_else(|| format!("/__{namespace}/mcp"));
        let plain = mcp.starts_with('/')
            && mcp
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte));
        match mcp.trim_end_matches('/') {
            mcp if plain && !mcp.is_empty() => Ok(Self {
                mcp: mcp.to_owned(),
            }),
            _ => Err(BuildError::setting(
                "mcp_path",
                "must be a plain path such as `/mcp`",
            )),
        }
    }

    pub(crate) fn mcp(&self) -> &str {
        &self.mcp
    }
}

impl<S: Shareable, U: Shareable> Backend<S, U> {
    /// The paths to send to [`handle`](Self::handle), for every method.
    pub fn routes(&self) -> Vec<Route> {
        // A redirect to the path without the slash would make clients drop their token.
        let mcp = self.0.routes.mcp();
        let mut routes = vec![
            Route::Exact(mcp.to_owned()),
            Route::Exact(format!("{mcp}/")),
        ];
        routes.extend(Publication::routes(&self.0.identity.namespace));
        routes.extend(self.0.mounts.routes(&self.0.identity.namespace));
        routes.extend(self.0.access.routes());
        routes
    }

    /// Answers an HTTP request. It reads the body itself, and no more of it than the limit.
    ///
    /// Dropping this future or the response's body tells the backend that the client has gone.
    pub async fn handle<B: http_body::Body>(&self, request: Request<B>) -> Response<Body> {
        let (mut head, body) = request.into_parts();
        let Some(tenant) = self.tenant(&head) else {
            return mcp_protocol::http::refuse_host().map(Body::from);
        };
        if let Some(name) = &self.0.peer_header
            && let Some(peer) = Peer::from_header(&head.headers, name)
        {
            head.extensions.insert(peer);
        }
        let now = self.shared().now();
        self.shared().sweep(now);
        let path = head.uri.path();
        if path.strip_suffix('/').unwrap_or(path) == self.0.routes.mcp() {
            return self.serve_mcp(tenant, &mut head, body, now).await;
        }
        // The MCP endpoint makes the same check when it authenticates, and refuses in JSON-RPC.
        if !self.shared().has_right_key().await {
            return KeyGuard::refusal().map(Body::from);
        }
        // Boxed, so that they add nothing to the size of an MCP request's future.
        if let Some(which) = Publication::at(path, &self.0.identity.namespace) {
            return Box::pin(self.serve_publication(which, tenant, head, now)).await;
        }
        if let Some(mount) = self.0.mounts.at(path, &self.0.identity.namespace) {
            return Box::pin(self.serve_mount(mount, tenant, &head, body, now)).await;
        }
        #[cfg(feature = "oauth")]
        if let Some(guard) = self.0.access.guard().filter(|guard| guard.serves(path)) {
            return Box::pin(guard.serve(self.shared(), tenant, head, body))
                .await
                .map(Body::from);
        }
        let mut response = Response::new(Body::from(bytes::Bytes::new()));
        *response.status_mut() = StatusCode::NOT_FOUND;
        response
    }
}
