//! Calls from the app's own routes.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use contract_revision::Handle;
use http::Extensions;
use mcp_protocol::{Failure, Outcome};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    Backend, Call, Shareable, Tenant,
    call::{Flight, Origin, Produced},
};

/// A call that the app makes for a user whom it has signed in.
///
/// It passes the same validation, hook and handler as an agent's. Scopes and the filter are about
/// agents and do not apply, and internal actions can be called.
#[must_use]
pub struct Direct<S, U>(Origin<S, U>);

impl<S: Shareable, U: Shareable> Backend<S, U> {
    /// Prepares a call on behalf of `user`.
    pub fn as_user(&self, user: U) -> Direct<S, U> {
        let (backend, compiled, tenant) = (self.clone(), self.compiled(), self.0.sites[0].clone());
        Direct(Origin {
            backend,
            compiled,
            tenant,
            user,
            extensions: Extensions::new(),
            meter_key: None,
            grant_key: None,
        })
    }
}

impl<S: Shareable, U: Shareable> Direct<S, U> {
    /// Gives the handler the extensions of the app's request.
    pub fn extensions(self, extensions: Extensions) -> Self {
        Self(Origin {
            extensions,
            ..self.0
        })
    }

    /// Calls in `tenant`.
    pub fn tenant(self, tenant: Tenant) -> Self {
        Self(Origin { tenant, ..self.0 })
    }

    /// Calls `action`.
    ///
    /// The arguments travel as JSON. A field of `Option<Option<T>>` therefore needs
    /// `skip_serializing_if = "Option::is_none"`, or serde writes its `None` as `null` and reads
    /// that back as `Some(None)`.
    ///
    /// # Errors
    /// The failure that an agent would see. A fault is logged, and comes as `TOOL_FAILED`.
    pub async fn call<A: Serialize, R: DeserializeOwned, const WRITES: bool>(
        self,
        action: Handle<A, R, WRITES>,
        arguments: A,
    ) -> Result<R, Failure> {
        let arguments = serde_json::to_vec(&arguments).map_err(fault)?;
        serde_json::from_str(self.call_json(action.path(), arguments).await?.get()).map_err(fault)
    }

    /// Calls the action at `path` with JSON text, and returns its value as JSON. A handler's
    /// explicit content comes as its structured content or else as its blocks.
    ///
    /// Internal actions can be called, so never take `path` from a request unchecked.
    ///
    /// # Errors
    /// As for [`call`](Self::call); `NOT_FOUND` if there is no such action.
    pub async fn call_json(
        self,
        path: &str,
        arguments: impl Into<Bytes>,
    ) -> Result<Box<RawValue>, Failure> {
        let compiled = self.0.compiled.clone();
        let missing = || Failure::not_found(format!("there is no action `{path}`"));
        let (entry, schema) = compiled.action(path).ok_or_else(missing)?;
        let arguments = schema.check(arguments.into(), compiled.server.limits())?;
        let flight = Flight {
            origin: Arc::new(self.0),
            entry: entry.clone(),
            wire: None,
            revisions: Default::default(),
        };
        let call = Call {
            flight: Arc::new(flight),
            invocation: None,
            locals: Extensions::new(),
        };
        match call
            .run(entry.handler.as_ref().ok_or_else(missing)?, arguments)
            .await
        {
            Produced::Value(result) => {
                let typed: Typed =
                    serde_json::from_str(result.structured_content().unwrap_or_default())
                        .map_err(fault)?;
                Ok(typed.value)
            }
            Produced::Outcome(Outcome::Tool(result)) if result.is_error() => {
                Err(Failure::new("TOOL_ERROR", "the action reported an error")
                    .details(serde_json::json!(result.content())))
            }
            Produced::Outcome(Outcome::Tool(result)) => match result.structured_content() {
                Some(structured) => serde_json::from_str(structured).map_err(fault),
                None => serde_json::value::to_raw_value(result.content()).map_err(fault),
            },
            Produced::Outcome(Outcome::Failed(failure)) => Err(failure),
            Produced::Outcome(Outcome::InputRequired(_)) => Err(Failure::new(
                "INPUT_UNAVAILABLE",
                "this action asks an MCP client for input",
            )),
            Produced::Outcome(_) => Err(Failure::fault()),
        }
    }
}

#[derive(serde::Deserialize)]
struct Typed {
    value: Box<RawValue>,
}

fn fault(error: serde_json::Error) -> Failure {
    tracing::error!(%error, "a direct call's types do not go through JSON");
    Failure::fault()
}

impl<S, U> fmt::Debug for Direct<S, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Direct")
            .field("tenant", &self.0.tenant)
            .finish_non_exhaustive()
    }
}
