//! The server: from one message to the next step.

mod attempt;
mod introduction;
mod legacy;
mod modern;
mod route;
mod shared;

use std::sync::Arc;

use serde::Serialize;

pub(crate) use self::route::Link;
use self::route::{Dispatch, Negotiated};
use crate::{
    Catalog, ConfigError, Exchange, KeyRing, Limits, Listener, Reply, SessionUpdate, Signal,
    TaskRequest, catalog::Stamp, rpc::Id,
};

/// A catalog with its keys and limits. It holds no state between messages, and is cheap to clone.
///
/// Messages reach it through [`http`](crate::http) or [`stdio`](crate::stdio).
#[derive(Clone, Debug)]
pub struct Server(Arc<Settings>);

#[derive(Clone, Debug)]
struct Settings {
    catalog: Catalog,
    keys: KeyRing,
    /// Signs session ids in place of `keys`, if those end with the process. It is no secret.
    public_session_key: Option<KeyRing>,
    limits: Limits,
    sessions_outlive_contract: bool,
}

/// What the host does about a message.
#[derive(Debug)]
pub enum Step {
    /// Send this.
    Reply(Reply),
    /// Run a handler.
    Call(Box<Exchange>),
    /// Open a stream of changes.
    Listen(Box<Listener>),
    /// Deliver this signal, and send [`Reply::accepted`].
    Signal(Signal),
    /// Change a legacy session's record.
    Session(Box<SessionUpdate>),
    /// Read or change a task's record.
    Task(Box<TaskRequest>),
    /// Take each of these steps, and send their replies as one [`Reply::batch`].
    Batch(Vec<Step>),
}

impl From<Reply> for Step {
    fn from(reply: Reply) -> Self {
        Self::Reply(reply)
    }
}

impl Server {
    /// A server with the default limits.
    pub fn new(catalog: Catalog, keys: KeyRing) -> Self {
        Self(Arc::new(Settings {
            catalog,
            keys,
            public_session_key: None,
            limits: Limits::default(),
            sessions_outlive_contract: true,
        }))
    }

    /// The same server under other limits.
    ///
    /// # Errors
    /// A limit under which nothing could be served.
    pub fn with_limits(mut self, limits: Limits) -> Result<Self, ConfigError> {
        limits.check()?;
        Arc::make_mut(&mut self.0).limits = limits;
        Ok(self)
    }

    /// The same server with another catalog. Calls in progress keep the one that they began with.
    pub fn with_catalog(mut self, catalog: Catalog) -> Self {
        Arc::make_mut(&mut self.0).catalog = catalog;
        self
    }

    /// Answers 404 to a legacy session that began under another contract revision.
    ///
    /// By default such a session lives on and is told that the lists changed, because the official
    /// TypeScript clients do not initialize again after a 404.
    pub fn ending_stale_sessions(mut self) -> Self {
        Arc::make_mut(&mut self.0).sessions_outlive_contract = false;
        self
    }

    /// Lets legacy sessions outlive the keys, for a host that draws new ones at each start.
    ///
    /// Session ids are then signed with a key that anyone knows. An id carries no authority, so a
    /// client that makes one up gets only what `initialize` would have given it. It cannot name
    /// another user's session, and request state is still sealed with the real keys.
    pub fn with_ephemeral_keys(mut self) -> Self {
        Arc::make_mut(&mut self.0).public_session_key = Some(KeyRing::new([0; 32]));
        self
    }

    /// What it offers.
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// Its limits.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    pub(crate) fn keys(&self) -> &KeyRing {
        &self.0.keys
    }

    pub(crate) fn reply(&self, id: &Id, stamp: Stamp<'_>, result: &impl Serialize) -> Reply {
        Reply::result(id, 256, |out| {
            stamp.write(&self.catalog().0, out, result);
            Ok(())
        })
    }
}
