//! Which app a request is for.

use std::sync::Arc;

use mcp_protocol::http::PublicUrl;

use crate::BuildError;

/// One of the many apps that a backend may serve. It is cheap to clone.
///
/// Tokens, sessions, proofs and request state work only at the tenant that issued them. A single
/// app never needs this type; see [`Builder::tenants`](crate::Builder::tenants).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenant(Arc<Site>);

#[derive(Debug, PartialEq, Eq)]
struct Site {
    url: PublicUrl,
    store_prefix: String,
    key_label: String,
    audience: Arc<str>,
}

impl Tenant {
    /// The app at `public_url`. Its records' keys begin with `store_prefix` and a slash, and
    /// `key_label` sets its secrets apart. Both stay the same for as long as the tenant lives.
    ///
    /// # Errors
    /// If the URL is not an origin, or the prefix is more than letters, digits, `-`, `_` and `.`.
    pub fn new(public_url: &str, store_prefix: &str, key_label: &str) -> Result<Self, BuildError> {
        // With a slash in it, one tenant's prefix could lie inside another's.
        if store_prefix.is_empty()
            || !store_prefix
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        {
            return Err(BuildError::setting(
                "store prefix",
                "must be letters, digits, `-`, `_` and `.`",
            ));
        }
        Ok(Self::at(
            PublicUrl::parse(public_url)?,
            format!("tenant/{store_prefix}/"),
            key_label.to_owned(),
        ))
    }

    /// A single app, at one of its public URLs.
    pub(crate) fn sole(url: PublicUrl) -> Self {
        Self::at(url, String::new(), String::new())
    }

    fn at(url: PublicUrl, store_prefix: String, key_label: String) -> Self {
        let audience = format!("{} {store_prefix} {key_label}", url.as_str()).into();
        Self(Arc::new(Site {
            url,
            store_prefix,
            key_label,
            audience,
        }))
    }

    /// The origin at which it is reached.
    pub fn public_url(&self) -> &str {
        self.0.url.as_str()
    }

    /// What the key of each of its records begins with. It is empty for a single app.
    pub fn store_prefix(&self) -> &str {
        &self.0.store_prefix
    }

    /// What sets its secrets apart. It is empty for a single app.
    pub fn key_label(&self) -> &str {
        &self.0.key_label
    }

    pub(crate) fn url(&self) -> &PublicUrl {
        &self.0.url
    }

    pub(crate) fn audience(&self) -> Arc<str> {
        self.0.audience.clone()
    }

    /// The key of its record `id` of some `kind`.
    pub(crate) fn key(&self, kind: &str, id: impl std::fmt::Display) -> String {
        format!("{}{kind}/{id}", self.0.store_prefix)
    }
}
