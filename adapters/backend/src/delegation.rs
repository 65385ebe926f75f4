//! Tying something that a call hands out, such as a signed link, to the caller's grant.

use serde::{Deserialize, Serialize};

use crate::{Services, store::StoreError};

/// A grant, and the scopes that it must keep for something that it handed out to go on working.
///
/// Get one from [`Services::delegation`], put it in a payload that you [sign](Services::sign), and
/// ask [`Services::honours`] each time the payload comes back. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delegation {
    /// The store key of the grant.
    pub(crate) grant: String,
    pub(crate) scopes: Vec<String>,
}

impl Services {
    /// The caller's grant, for handing out something that `scope` allows. If the caller does not
    /// hold `scope`, and so a handler is acting on other scopes, the grant must keep all of those.
    ///
    /// It is `None` unless these are the [services of a call](crate::Call::services) that came with
    /// one of the app's own tokens.
    pub fn delegation(&self, scope: &str) -> Option<Delegation> {
        let mut delegation = Delegation::clone(self.grant.as_ref()?);
        if delegation.scopes.iter().any(|held| held == scope) {
            delegation.scopes.retain(|held| held == scope);
        }
        Some(delegation)
    }

    /// Whether the grant of `delegation` is still live and still has its scopes.
    ///
    /// # Errors
    /// If the store fails, or the grant's record cannot be read.
    pub async fn honours(&self, delegation: &Delegation) -> Result<bool, StoreError> {
        #[cfg(feature = "oauth")]
        {
            let Delegation { grant, scopes } = delegation;
            let record = crate::store::records::load(self.store(), grant).await?;
            oauth_server::grant_allows(grant, record.as_ref(), scopes, self.now())
                .map_err(StoreError::unavailable)
        }
        // An app that is built without OAuth has no grants.
        #[cfg(not(feature = "oauth"))]
        {
            let _ = delegation;
            Ok(false)
        }
    }
}
