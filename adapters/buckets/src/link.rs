//! Signed links, by which bytes travel outside a tool call.

use std::fmt;

use contract_revision::{READ_SCOPE, WRITE_SCOPE};
use mcp_backend::{Delegation, Services};
use serde::{Deserialize, Serialize};

use crate::write::Origin;
use crate::{BucketError, Object, Put, Space};

/// In milliseconds.
const LIFETIME: u64 = 5 * 60 * 1000;
const PURPOSE: &str = "bucket link 1";

/// A URL that works for five minutes, for whoever holds it.
///
/// If its [`Space`] was opened with the services of an agent's call, it stops working as soon as
/// that agent's grant is revoked or loses the scope that the link needs.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Link {
    /// `GET` or `PUT`.
    pub method: &'static str,
    /// Where to send the request. It needs no other credential.
    pub url: String,
    /// When it stops working, in milliseconds since the Unix epoch.
    pub expires_at: u64,
}

/// What a link says.
#[derive(Serialize, Deserialize)]
pub(crate) struct Claims {
    pub(crate) bucket: String,
    pub(crate) owner: String,
    /// Whose shares its requests count towards, if that is not `owner`. See [`Space::caller`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) caller: Option<String>,
    pub(crate) issued_at: u64,
    pub(crate) permits: Permit,
    /// The grant that asked for the link. A link that the app made for itself has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) delegation: Option<Delegation>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Permit {
    Get { key: String, sha256: String },
    Put { id: String, put: Put },
}

impl Claims {
    pub(crate) fn verify(services: &Services, token: &str) -> Option<Self> {
        serde_json::from_slice(&services.verify(PURPOSE, token)?).ok()
    }

    pub(crate) fn expires_at(&self) -> u64 {
        self.issued_at.saturating_add(LIFETIME)
    }
}

impl Permit {
    pub(crate) fn method(&self) -> &'static str {
        match self {
            Self::Get { .. } => "GET",
            Self::Put { .. } => "PUT",
        }
    }

    /// The scope of the tool that does the same.
    fn scope(&self) -> &'static str {
        match self {
            Self::Get { .. } => READ_SCOPE,
            Self::Put { .. } => WRITE_SCOPE,
        }
    }
}

impl Space {
    /// A link to these very bytes of `object`. It stops working if the object changes.
    pub fn download_link(&self, object: &Object) -> Link {
        let (key, sha256) = (object.key.clone(), object.sha256.clone());
        self.sign(Permit::Get { key, sha256 })
    }

    /// A link that takes the bytes for `put`, once.
    ///
    /// # Errors
    ///
    /// If `put` would be refused now whatever its bytes, or the store fails. Every check is made
    /// again when the bytes arrive.
    pub async fn upload_link(&self, put: Put) -> Result<Link, BucketError> {
        self.admit(&put)?;
        self.draft(&put, 0, &Origin::Caller).await?;
        Ok(self.sign(Permit::Put {
            id: self.stores.random_id(),
            put,
        }))
    }

    fn sign(&self, permits: Permit) -> Link {
        let (bucket, owner) = (self.bucket.name.clone(), self.owner.clone());
        let services = &self.stores.services;
        let claims = Claims {
            bucket,
            caller: (self.caller != owner).then(|| self.caller.clone()),
            owner,
            issued_at: self.stores.now,
            delegation: services.delegation(permits.scope()),
            permits,
        };
        let token = services.sign(PURPOSE, serde_json::json!(claims).to_string().as_bytes());
        Link {
            method: claims.permits.method(),
            url: services.mount_url("buckets") + &token,
            expires_at: claims.expires_at(),
        }
    }
}

/// The URL is a credential.
impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link")
            .field("method", &self.method)
            .finish_non_exhaustive()
    }
}
