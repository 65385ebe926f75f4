//! Clients: pre-registered, self-registered, or described by a document.

mod authentication;
mod cache;
mod directory;
pub(crate) mod document;
mod metadata;
pub(crate) mod redirect;
pub(crate) mod registration;
pub(crate) mod retention;
pub(crate) mod voucher;

use serde::{Deserialize, Serialize};
use token_rotation::Digest;

pub(crate) use authentication::ClientCredentials;
pub(crate) use cache::Cache;
pub(crate) use directory::{Directory, Found};

/// A client that the host registers in [`Config::clients`](crate::Config::clients).
///
/// ```
/// use oauth_server::Client;
///
/// let cli = Client::new("cli", "Todo CLI", ["http://127.0.0.1/callback"]);
/// # let secret = "ZbQm2kq1v0cXo8YwTn4LrJ7uHs5eAd9G";
/// let desk = Client::new("desk", "Help desk", ["https://desk.example/callback"]).secret(secret);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Client {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) redirect_uris: Vec<String>,
    secret: Option<Digest>,
}

impl Client {
    /// A public client. The port of a loopback redirect URI may vary.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        redirect_uris: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            redirect_uris: redirect_uris.into_iter().map(Into::into).collect(),
            secret: None,
        }
    }

    /// Makes the client confidential. Only a fast digest is kept, so the secret must be long and
    /// random.
    #[must_use]
    pub fn secret(mut self, secret: &str) -> Self {
        self.secret = Some(Digest::of(secret));
        self
    }
}
