//! Serving what an app publishes about itself: two discovery documents and the manifest.

use bytes::Bytes;
use contract_revision::{Contract, Deployment, Document, Entry};
use http::{HeaderName, HeaderValue, Method, Response, StatusCode, header, request::Parts};
use mcp_protocol::{Refusal, Timestamp, Version};
use serde_json::{Value, json};

use crate::{Backend, Body, Route, Shareable, Tenant, access::Denied};

const JSON: &str = "application/json";

/// One of the documents that are served over HTTP.
#[derive(Clone, Copy)]
pub(crate) enum Publication {
    Discovery,
    ServerCard,
    Manifest,
}

impl Publication {
    const ALL: [Self; 3] = [Self::Discovery, Self::ServerCard, Self::Manifest];

    fn path(self, namespace: &str) -> String {
        match self {
            Self::Discovery => format!("/.well-known/{namespace}"),
            Self::ServerCard => "/.well-known/mcp/server-card.json".into(),
            Self::Manifest => format!("/__{namespace}/manifest"),
        }
    }

    pub(crate) fn routes(namespace: &str) -> impl Iterator<Item = Route> {
        Self::ALL
            .into_iter()
            .map(|which| Route::Exact(which.path(namespace)))
    }

    pub(crate) fn at(path: &str, namespace: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|which| which.path(namespace) == path)
    }
}

impl<S: Shareable, U: Shareable> Backend<S, U> {
    /// The whole manifest, with nothing filtered out: for a snapshot or a parity test.
    ///
    /// ```
    /// let backend = mcp_backend::Backend::builder("app", "https://app.example.com").build()?;
    /// assert_eq!(backend.manifest()["contractRevision"], backend.contract().revision().as_str());
    /// # Ok::<(), mcp_backend::BuildError>(())
    /// ```
    pub fn manifest(&self) -> Value {
        self.contract()
            .manifest(self.0.access.is_protected(), |_| true)
    }

    pub(crate) async fn serve_publication(
        &self,
        which: Publication,
        tenant: Tenant,
        head: Parts,
        now: Timestamp,
    ) -> Response<Body> {
        let compiled = self.compiled();
        let contract = &*compiled.contract;
        let deployed = |render: fn(&Contract, &Deployment<'_>) -> Document| {
            let document = render(
                contract,
                &Deployment {
                    endpoint: &format!("{}{}", tenant.public_url(), self.0.routes.mcp()),
                    protocol_versions: &Version::ALL.map(Version::as_str),
                    capabilities: &compiled.server.capabilities(),
                    protected: self.0.access.is_protected(),
                    access_management: self.access_management(&tenant).as_deref(),
                },
            );
            revalidated(document, &head)
        };
        let mut response = match (which, &head.method) {
            (Publication::Discovery, &Method::GET | &Method::HEAD) => deployed(Contract::discovery),
            (Publication::ServerCard, &Method::GET | &Method::HEAD) => {
                deployed(Contract::server_card)
            }
            (Publication::Manifest, &Method::GET | &Method::HEAD) => {
                self.manifest_for(contract, &tenant, &head, now).await
            }
            (_, method) => {
                let status = match *method {
                    Method::OPTIONS => StatusCode::NO_CONTENT,
                    _ => StatusCode::METHOD_NOT_ALLOWED,
                };
                respond(
                    status,
                    [(header::ALLOW, "GET, HEAD, OPTIONS")],
                    Bytes::new(),
                )
            }
        };
        let headers = response.headers_mut();
        let name = HeaderName::try_from(format!("x-{}-contract-revision", contract.namespace()));
        headers.extend(name.ok().zip(contract.revision().as_str().parse().ok()));
        if !matches!(which, Publication::Manifest) {
            let any = HeaderValue::from_static("*");
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, any.clone());
            headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, any.clone());
            headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, any);
        }
        response.map(Body::from)
    }

    async fn manifest_for(
        &self,
        contract: &Contract,
        tenant: &Tenant,
        head: &Parts,
        now: Timestamp,
    ) -> Response<Bytes> {
        let headers = [
            (header::CONTENT_TYPE, JSON),
            (header::CACHE_CONTROL, "no-store"),
        ];
        match self.authenticate_reader(tenant, head, now).await {
            Ok(reader) => {
                let shown =
                    |entry: Entry<'_>| self.shows(&reader.user, &reader.caller, tenant, entry);
                let manifest = contract.manifest(self.0.access.is_protected(), shown);
                respond(StatusCode::OK, headers, manifest.to_string())
            }
            Err(Denied { refusal, challenge }) => {
                let (status, code) = match refusal {
                    Refusal::Unauthorized => (StatusCode::UNAUTHORIZED, "UNAUTHORIZED"),
                    _ => (StatusCode::SERVICE_UNAVAILABLE, "UNAVAILABLE"),
                };
                let body = json!({ "ok": false, "error": { "code": code, "message": refusal.to_string() } });
                let mut response = respond(status, headers, body.to_string());
                response
                    .headers_mut()
                    .extend(challenge.map(|value| (header::WWW_AUTHENTICATE, value)));
                response
            }
        }
    }
}

fn revalidated(document: Document, head: &Parts) -> Response<Bytes> {
    let mut tags = head.headers.get_all(header::IF_NONE_MATCH).iter();
    let fresh = tags.any(|tags| tags.to_str().is_ok_and(|tags| document.is_fresh(tags)));
    let headers = [
        (header::CONTENT_TYPE, JSON),
        (header::CACHE_CONTROL, "public, no-cache"),
        (header::ETAG, document.etag.as_str()),
    ];
    match fresh {
        true => respond(StatusCode::NOT_MODIFIED, headers, Bytes::new()),
        false => respond(StatusCode::OK, headers, document.body),
    }
}

/// A response with headers of our own making, which are always well formed.
pub(crate) fn respond<const N: usize>(
    status: StatusCode,
    headers: [(HeaderName, &str); N],
    body: impl Into<Bytes>,
) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    let headers = headers
        .into_iter()
        .chain([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")]);
    response
        .headers_mut()
        .extend(headers.filter_map(|(name, value)| Some((name, value.parse().ok()?))));
    response
}
