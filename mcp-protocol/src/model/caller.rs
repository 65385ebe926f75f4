//! Who a request is from.

use std::sync::Arc;

use mcp_foundation::Timestamp;
use sha2::{Digest, Sha256};

/// Who is asking, as the host's authentication found.
///
/// Session ids, request state and tasks are bound to the audience and the subject, and work for no
/// other. The audience names this app among all that share its keys, usually by its public URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub(crate) audience: Arc<str>,
    access: Access,
    pub(crate) store_prefix: Option<Arc<str>>,
    pub(crate) holder: Option<Arc<str>>,
    pub(crate) expires_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Access {
    Unrestricted,
    Anonymous,
    /// A subject and its scopes.
    User(Arc<(String, Vec<String>)>),
}

impl Caller {
    /// Anyone, at an app that has no sign-in. Every scope is allowed.
    pub fn unrestricted(audience: impl Into<Arc<str>>) -> Self {
        Self::new(audience.into(), Access::Unrestricted)
    }

    /// Someone without a token, at an app that has a sign-in. They can use only what needs no scope.
    pub fn anonymous(audience: impl Into<Arc<str>>) -> Self {
        Self::new(audience.into(), Access::Anonymous)
    }

    /// A user with a grant. `scopes` includes those that others imply.
    pub fn user(
        audience: impl Into<Arc<str>>,
        subject: impl Into<String>,
        scopes: Vec<String>,
    ) -> Self {
        Self::new(
            audience.into(),
            Access::User(Arc::new((subject.into(), scopes))),
        )
    }

    fn new(audience: Arc<str>, access: Access) -> Self {
        Self {
            audience,
            access,
            store_prefix: None,
            holder: None,
            expires_at: None,
        }
    }

    /// Begins the keys of their session and task records with `prefix`, for one tenant of many.
    #[must_use]
    pub fn with_store_prefix(mut self, prefix: &str) -> Self {
        self.store_prefix = (!prefix.is_empty()).then(|| prefix.into());
        self
    }

    /// Counts their calls, streams and transfers under `holder`, such as a grant or an address.
    /// A caller without a holder has no rate limit.
    #[must_use]
    pub fn counted_as(mut self, holder: impl Into<Arc<str>>) -> Self {
        self.holder = Some(holder.into());
        self
    }

    /// Ends their streams when their token expires, if it does.
    #[must_use]
    pub fn until(mut self, expires_at: Option<Timestamp>) -> Self {
        self.expires_at = expires_at;
        self
    }

    /// The user, if the caller is one.
    pub fn subject(&self) -> Option<&str> {
        match &self.access {
            Access::User(user) => Some(&user.0),
            Access::Unrestricted | Access::Anonymous => None,
        }
    }

    /// The scopes that a user was granted. Other callers have none.
    pub fn scopes(&self) -> &[String] {
        match &self.access {
            Access::User(user) => &user.1,
            Access::Unrestricted | Access::Anonymous => &[],
        }
    }

    /// Whether the caller may use what needs `scope`.
    pub fn allows(&self, scope: &str) -> bool {
        !self.is_limited_by_scopes() || self.scopes().iter().any(|held| held == scope)
    }

    /// What they are [counted as](Self::counted_as).
    pub fn holder(&self) -> Option<&Arc<str>> {
        self.holder.as_ref()
    }

    pub(crate) fn is_limited_by_scopes(&self) -> bool {
        !matches!(self.access, Access::Unrestricted)
    }

    pub(crate) fn store_prefix(&self) -> &str {
        self.store_prefix.as_deref().unwrap_or_default()
    }

    /// The same for the same scopes, in any order.
    pub(crate) fn scopes_digest(&self) -> [u8; 8] {
        let mut scopes = self.scopes().to_vec();
        scopes.sort_unstable();
        let digest = Sha256::digest(scopes.join(" "));
        std::array::from_fn(|at| digest[at])
    }

    /// What signed and sealed values are bound to.
    pub(crate) fn binding(&self) -> [&[u8]; 3] {
        let subject = self.subject();
        let kind: &[u8] = if subject.is_some() { b"user" } else { b"" };
        [
            self.audience.as_bytes(),
            kind,
            subject.unwrap_or_default().as_bytes(),
        ]
    }
}
