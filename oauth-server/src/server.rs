//! The authorization server.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use token_rotation::{KeyRing, Policy};

use crate::browser::Throttle;
use crate::client::Directory;
use crate::endpoint::Route;
use crate::engine::{Decision, Flow, Run};
use crate::grant::{Account, Prefixes};
use crate::message::Refusal;
use crate::settings::Paths;
use crate::{Bearer, BearerError, Config, ConfigError, Context, Failure, Resource, Site, Step};

/// Checked settings and keys. Clones share them.
///
/// All that lasts is in the store. A server remembers only failed sign-ins and fetched client
/// documents, both bounded, so any replica can answer any request.
#[derive(Clone)]
pub struct Server(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) keys: KeyRing,
    pub(crate) policy: Policy,
    pub(crate) paths: Paths,
    pub(crate) prefixes: Prefixes,
    pub(crate) resource: Resource,
    pub(crate) clients: Directory,
    pub(crate) throttle: Mutex<Throttle>,
}

impl Server {
    /// Checks the settings.
    ///
    /// # Errors
    ///
    /// Names the first setting that cannot be used, and its mend.
    pub fn new(config: Config, keys: KeyRing) -> Result<Self, ConfigError> {
        config.check()?;
        let paths = Paths::new(&config)?;
        let prefixes = Prefixes::new(&config.namespace);
        let server = Self(Arc::new(Shared {
            keys,
            policy: Policy::new(config.rotation, config.lifetimes)?,
            resource: Resource::own(config.name.clone(), &paths.resource, config.scopes.clone())?,
            clients: Directory::new(&config, &prefixes)?,
            prefixes,
            throttle: Mutex::default(),
            paths,
            config,
        }));
        if server.serves(&server.0.paths.resource) {
            return Err(ConfigError::new(
                "resource_path",
                "is an OAuth endpoint; choose another",
            ));
        }
        Ok(server)
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// The protected resource, for its challenges.
    pub fn resource(&self) -> &Resource {
        &self.0.resource
    }

    /// The path of the page where users manage their grants.
    pub fn inbox_path(&self) -> &str {
        &self.0.paths.inbox
    }

    /// The path of the inbox's JSON API.
    pub fn grants_path(&self) -> &str {
        &self.0.paths.grants
    }

    /// Every path to route here. One ends in `{id}`, which stands for any one segment.
    pub fn paths(&self) -> Vec<String> {
        let mut paths = self.0.resource.paths();
        paths.extend(Route::table(&self.0).map(|(path, _)| path.to_owned()));
        paths.push(format!("{}/{{id}}", self.0.paths.grants));
        paths
    }

    /// Whether `path` is one of [`Server::paths`], with or without a final slash.
    pub fn serves(&self, path: &str) -> bool {
        Route::of(&self.0, path) != Route::Unknown
    }

    /// Starts to answer a request. A path that is not served gets 404.
    pub fn handle(&self, context: Context, request: &Request<Bytes>) -> Step {
        let route = Route::of(&self.0, request.uri().path());
        let request = request.clone();
        Flow::start(
            self,
            context,
            move |run| route.answer(run, &request),
            move |server, refusal, _| route.refuse(&server.0, refusal),
        )
    }

    /// The 413 for a request to `path`, for a host that stopped reading at
    /// [`Limits::body`](crate::Limits::body).
    pub fn refuse_oversized(&self, path: &str) -> Response<Bytes> {
        let refusal = Refusal::oversized_body(self.0.config.limits.body);
        Route::of(&self.0, path).refuse(&self.0, &refusal)
    }

    /// Starts the bearer check for a request to the resource.
    ///
    /// # Errors
    ///
    /// If the headers have no token, or one that cannot be ours.
    pub fn bearer(&self, site: &Site, headers: &HeaderMap) -> Result<Bearer, BearerError> {
        Bearer::read(self, site, headers)
    }

    /// The 401 that starts a client's sign-in, or the 503 for a fault, open to any origin. A host
    /// with a format of its own for errors needs only [`Resource::challenge`].
    pub fn refuse_bearer(&self, site: &Site, error: &BearerError) -> Response<Bytes> {
        error.response(&self.0.resource, site)
    }

    /// Ends every grant, unredeemed code and open consent page of a user, as after a password
    /// reset. The result is the number of grants that were live. A replica whose clock is behind
    /// refuses this user's consent until it has caught up with `context`.
    ///
    /// To do this for all users, see [`Sweep::revoke_everyone`](crate::Sweep::revoke_everyone).
    pub fn revoke_all(&self, context: Context, subject: &str) -> Step<Result<usize, Failure>> {
        self.on_account(context, subject, Account::revoke_all)
    }

    /// Revokes all of a user's grants and leaves no record that names them. Stop admitting the user
    /// first, or a consent page that is still open could make a new grant.
    pub fn erase(&self, context: Context, subject: &str) -> Step<Result<usize, Failure>> {
        self.on_account(context, subject, Account::erase)
    }

    fn on_account(
        &self,
        context: Context,
        subject: &str,
        operation: fn(&mut Run<'_>, &str) -> Decision<usize>,
    ) -> Step<Result<usize, Failure>> {
        let subject = subject.to_owned();
        Flow::start(
            self,
            context,
            move |run| operation(run, &subject).map(Ok),
            |_, refusal, failure| {
                Err(failure
                    .cloned()
                    .unwrap_or_else(|| Failure::Host(refusal.description.clone())))
            },
        )
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.0.config.name)
            .finish_non_exhaustive()
    }
}

/// Nothing panics while holding these locks, so a poisoned one still guards a sound value.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
