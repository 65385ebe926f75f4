//! What a handler is given.

mod direct;
mod handler;

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use contract_revision::Action;
use http::Extensions;
use mcp_protocol::{
    Answer, Answers, Capability, Elicited, InputRequest, InputRequired, Invocation, LogLevel,
    Signal,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::handler::{Erased, Handler, Hook, Produced, Running, erase};
pub use self::{
    direct::Direct,
    handler::{Handling, Next, Output, Shareable},
};
use crate::{
    Backend, Error, Tenant,
    catalog::{Compiled, Entry},
    runtime::lock,
    stream::{SharedWire, TaskWish, Wire},
};

/// One run of a handler: the app's state, the user, and the way back to the client.
///
/// `S` is the app's state and `U` its user; a public app's user is `()`.
pub struct Call<S = (), U = ()> {
    pub(crate) flight: Arc<Flight<S, U>>,
    /// Absent when the app itself calls.
    pub(crate) invocation: Option<Arc<Invocation>>,
    pub(crate) locals: Extensions,
}

/// What stays the same over every run of one call.
pub(crate) struct Flight<S, U> {
    pub(crate) origin: Arc<Origin<S, U>>,
    pub(crate) entry: Arc<Entry<S, U>>,
    pub(crate) wire: Option<SharedWire>,
    pub(crate) revisions: Mutex<Option<(u64, u64)>>,
}

/// Where a request came from.
pub(crate) struct Origin<S, U> {
    pub(crate) backend: Backend<S, U>,
    pub(crate) compiled: Arc<Compiled<S, U>>,
    pub(crate) tenant: Tenant,
    pub(crate) user: U,
    pub(crate) extensions: Extensions,
    /// What the caller's rate is counted under.
    pub(crate) meter_key: Option<String>,
    /// The store key of the caller's grant.
    pub(crate) grant_key: Option<String>,
}

impl<S, U> Call<S, U> {
    /// The app's state.
    pub fn state(&self) -> &S {
        self.backend().state()
    }

    /// The user that the call acts for.
    pub fn user(&self) -> &U {
        &self.flight.origin.user
    }

    /// The extensions of the HTTP request.
    pub fn extensions(&self) -> &Extensions {
        &self.flight.origin.extensions
    }

    /// Values that the hook passes to the handler, such as a transaction.
    pub fn locals(&self) -> &Extensions {
        &self.locals
    }

    /// The same, to change.
    pub fn locals_mut(&mut self) -> &mut Extensions {
        &mut self.locals
    }

    /// The tenant.
    pub fn tenant(&self) -> &Tenant {
        &self.flight.origin.tenant
    }

    /// The backend that serves the call.
    pub fn backend(&self) -> &Backend<S, U> {
        &self.flight.origin.backend
    }

    /// The query or mutation; `None` for a prompt or a resource.
    pub fn action(&self) -> Option<&Action> {
        self.flight.entry.action.as_ref()
    }

    /// The MCP request, with its URI, client, scopes and trace context; `None` when the app itself
    /// calls.
    pub fn invocation(&self) -> Option<&Invocation> {
        self.invocation.as_deref()
    }

    /// The URI that is being read; empty if this is no resource.
    pub fn uri(&self) -> &str {
        self.invocation()
            .and_then(Invocation::uri)
            .unwrap_or_default()
    }

    /// Whether the client declared `capability`.
    pub fn client_supports(&self, capability: Capability) -> bool {
        self.invocation()
            .is_some_and(|invocation| invocation.client().supports(capability))
    }

    /// Reports progress, if the client asked for it. It waits while the client is slow to read.
    pub async fn progress(&self, progress: f64, total: Option<f64>, message: Option<&str>) {
        self.send(|exchange| exchange.progress(progress, total, message))
            .await;
    }

    /// Sends a log line, if the client wants that level. It waits while the client is slow to read.
    pub async fn log(&self, level: LogLevel, data: impl Into<Value>) {
        let data = data.into();
        self.send(|exchange| exchange.log(level, data)).await;
    }

    async fn send(&self, frame: impl FnOnce(&mut mcp_protocol::Exchange) -> Option<bytes::Bytes>) {
        let Some(wire) = &self.flight.wire else {
            return;
        };
        let mut frame = Some(frame);
        let attempt = |wire: &mut Wire| {
            if wire.outbox.is_full() && !wire.outbox.is_finished() {
                return None;
            }
            if let Some(frame) = wire
                .exchange
                .as_mut()
                .and_then(|exchange| frame.take()?(exchange))
            {
                wire.outbox.push(&frame);
            }
            Some(())
        };
        wire.until(attempt).await;
    }

    /// The client's answers to `requests`, each under a key that is unique in this handler.
    ///
    /// # Errors
    /// Until the client has answered. Pass that on with `?`: the client is asked, and the handler
    /// **runs again from the top**. So ask before you write.
    pub fn ask<const N: usize>(
        &self,
        requests: [(&str, InputRequest); N],
    ) -> Result<[Answer; N], InputRequired> {
        match self.invocation() {
            Some(invocation) => invocation.answers().require(requests),
            None => Answers::default().require(requests),
        }
    }

    /// [`ask`](Self::ask)s the user to fill in a form with the fields of `T`, which must all be
    /// strings, numbers, booleans or enums.
    ///
    /// # Errors
    /// Until the user has answered; pass that on with `?`.
    pub fn elicit<T: DeserializeOwned + JsonSchema>(
        &self,
        key: &str,
        message: &str,
    ) -> Result<Elicited<T>, Error> {
        let [answer] = self.ask([(
            key,
            InputRequest::form(message, contract_revision::input_schema::<T>()?),
        )])?;
        Ok(answer.elicited()?)
    }

    /// Answers the request with a task, and lets the handler go on behind it. Returns whether it
    /// did: that takes an action declared with [`task`](crate::Declare::task), and a client with
    /// the tasks extension. Otherwise the client just waits for the result.
    pub async fn become_task(&self) -> bool {
        let Some(wire) = &self.flight.wire else {
            return false;
        };
        wire.update(|wire| {
            if wire.task == TaskWish::None {
                wire.task = TaskWish::Made;
            }
        });
        wire.until(|wire| {
            (wire.task != TaskWish::Made || wire.exchange.is_none())
                .then_some(wire.task == TaskWish::Granted)
        })
        .await
    }

    /// Closes the connection of a 2025-11-25 client, which comes back for the result. Use it where
    /// a proxy cuts long connections. For other clients it does nothing.
    pub fn close_stream(&self) {
        if let Some(wire) = &self.flight.wire {
            wire.update(|wire| wire.outbox.interrupt());
        }
    }

    /// Reports the app's data revision before and after the call. The result carries `after` as
    /// its `version`, and the activity event has both.
    pub fn report_revisions(&self, before: u64, after: u64) {
        *lock(&self.flight.revisions) = Some((before, after));
    }

    /// Tells this tenant's listeners of a change; see [`Backend::notify`].
    pub async fn notify(&self, signal: Signal) {
        self.backend()
            .shared()
            .publish(Some(self.tenant().store_prefix()), &signal)
            .await
            .ok();
    }
}

impl<S, U> Clone for Call<S, U> {
    fn clone(&self) -> Self {
        Self {
            flight: self.flight.clone(),
            invocation: self.invocation.clone(),
            locals: self.locals.clone(),
        }
    }
}

impl<S, U> fmt::Debug for Call<S, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("action", &self.action().map(|action| &action.path))
            .finish_non_exhaustive()
    }
}
