//! What the host hands to the builder.

use std::{fmt, sync::Arc};

use contract_revision::DEFAULT_NAMESPACE;
use oauth_server::{Config, ConfigError, Event, Resource, Rotation, Server};

use super::{
    Fetcher, Guard, Provider, Users,
    guard::Tokens,
    issuer::{Host, Issuer},
};
use crate::{
    BuildError, Builder, KeyRing, Shareable, Tenant, Unfilled,
    access::{App, Plan},
    store::Store,
};

/// The app's own authorization server, for [`Builder::oauth`].
#[must_use]
pub struct OAuth<U> {
    store: Arc<dyn Store>,
    keys: KeyRing,
    config: Config,
    host: Host<U>,
}

/// Where a protected app's tokens come from, before it is built.
pub(crate) enum Protection<U> {
    Own(Box<Config>, Host<U>),
    Provider(Provider<U>),
}

impl<U> OAuth<U> {
    /// Grants go in `store`, and `keys` seal them; both serve the rest of the backend too. See
    /// [`Rotation`] for the one choice that has no default.
    pub fn new(
        store: impl Store,
        keys: KeyRing,
        users: impl Users<User = U>,
        rotation: Rotation,
    ) -> Self {
        Self {
            store: Arc::new(store),
            keys,
            config: Config::new("", rotation),
            host: Host {
                users: Box::new(users),
                fetcher: None,
                on_event: None,
            },
        }
    }

    /// Changes lifetimes, scopes, clients, limits, the way to sign in or the look of the pages.
    ///
    /// The namespace and the resource's path are the builder's, and it is an error to set others
    /// here. The name is the builder's unless it is set here. Documents are fetched if there is a
    /// [`fetcher`](Self::fetcher).
    pub fn configure(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    /// Accepts clients whose id is the URL of their metadata.
    pub fn fetcher(mut self, fetcher: impl Fetcher) -> Self {
        self.host.fetcher = Some(Box::new(fetcher));
        self
    }

    /// Tells `sink` when a grant is made, narrowed, recovered or revoked, once that is committed.
    /// It runs before the reply is sent, so it must not block.
    pub fn on_event(mut self, sink: impl Fn(&Tenant, Event) + Shareable) -> Self {
        self.host.on_event = Some(Box::new(sink));
        self
    }
}

impl<S> Builder<S, (), Unfilled> {
    /// Makes the app its own authorization server. Handlers then get the host's user.
    pub fn oauth<U: Shareable, Stage>(self, oauth: OAuth<U>) -> Builder<S, U, Stage> {
        let protection = Protection::Own(Box::new(oauth.config), oauth.host);
        self.store(oauth.store).keys(oauth.keys).protect(protection)
    }

    /// Takes the tokens of another authorization server. Handlers then get the host's user.
    pub fn identity_provider<U: Shareable, Stage>(
        self,
        provider: Provider<U>,
    ) -> Builder<S, U, Stage> {
        self.protect(Protection::Provider(provider))
    }

    fn protect<U, Stage>(mut self, protection: Protection<U>) -> Builder<S, U, Stage> {
        self.settings.claim("oauth or identity_provider");
        self.retype(|state, _| (state, Plan::Protected(protection)))
    }
}

impl<U> Protection<U> {
    pub(crate) fn build(self, app: &App<'_>) -> Result<Guard<U>, BuildError> {
        let identity = app.contract.server();
        let name = identity.title.as_ref().unwrap_or(&identity.name);
        let tokens = match self {
            Self::Own(mut config, host) => {
                check_conflicts(&config, &host, app)?;
                if config.name.is_empty() {
                    config.name.clone_from(name);
                }
                config.namespace = app.contract.namespace().to_owned();
                config.resource_path = Some(app.mcp_path.to_owned());
                config.fetch_documents = host.fetcher.is_some();
                let current = oauth_server::KeyRing::new(*app.keys.current());
                let keys = app
                    .keys
                    .older()
                    .iter()
                    .fold(current, |ring, key| ring.with_older(*key));
                let server = Server::new(*config, keys).map_err(mistake)?;
                Tokens::Own(Arc::new(Issuer::new(server, host)))
            }
            Self::Provider(Provider {
                issuers,
                scopes,
                check,
            }) => {
                let resource =
                    Resource::new(name, app.mcp_path, scopes, issuers).map_err(mistake)?;
                Tokens::Provider(resource, check)
            }
        };
        Guard::new(tokens, app.sites).map_err(mistake)
    }
}

/// Refuses a value in `config` that the builder's own setting would replace.
fn check_conflicts<U>(config: &Config, host: &Host<U>, app: &App<'_>) -> Result<(), BuildError> {
    let (field, owner) =
        if ![DEFAULT_NAMESPACE, app.contract.namespace()].contains(&&*config.namespace) {
            ("namespace", "Builder::namespace")
        } else if (config.resource_path.as_deref()).is_some_and(|path| path != app.mcp_path) {
            ("resource_path", "Builder::mcp_path")
        } else if config.fetch_documents && host.fetcher.is_none() {
            ("fetch_documents", "OAuth::fetcher")
        } else {
            return Ok(());
        };
    let setting = format!("OAuth setting `{field}`");
    Err(BuildError::setting(
        &setting,
        format!("set it with `{owner}`"),
    ))
}

fn mistake(error: ConfigError) -> BuildError {
    BuildError::setting(&format!("OAuth setting `{}`", error.field), error.problem)
}

impl<U> fmt::Debug for OAuth<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth")
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}
