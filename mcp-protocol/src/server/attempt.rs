//! The checks between a known item and its handler: scope, arguments and request state.

use std::{borrow::Cow, sync::Arc};

use super::Dispatch;
use crate::{
    catalog::{Found, ItemKind},
    model::{Arguments, Failure},
    server::{
        Activity, ActivityOutcome, Context, Invocation, Step, exchange::Exchange,
        invocation::Purpose, request_state, result,
    },
    wire::{
        Reply,
        message::Request,
        rpc::{Id, RpcError},
    },
};

/// A request for one item, on its way through the checks.
pub(super) struct Attempt<'a> {
    pub(super) dispatch: &'a Dispatch<'a>,
    pub(super) found: Found<'a>,
}

impl Attempt<'_> {
    pub(super) fn within_scope(
        self,
        then: impl FnOnce(&Self) -> Result<Step, RpcError>,
    ) -> Result<Step, RpcError> {
        let Some(scope) = self
            .found
            .entry
            .missing_scope(self.dispatch.context.viewer())
        else {
            return then(&self);
        };
        let granted = self.dispatch.context.caller.scopes();
        let reply = Reply::insufficient_scope(&self.dispatch.request.id, scope, granted);
        Ok(self.refused(reply, ActivityOutcome::Denied))
    }

    pub(super) fn sent_arguments(&self) -> Result<Arguments, Failure> {
        let Request {
            arguments, body, ..
        } = *self.dispatch.request;
        let sent = arguments
            .map(|sent| Arguments(body.slice_ref(sent.raw().as_bytes())))
            .unwrap_or_default();
        // Arguments that fit as they came need not be scanned a second time.
        match (&self.found.entry.input, arguments) {
            (Some(schema), Some(scanned)) if schema.fits(scanned) => Ok(sent),
            _ => self.accept(sent),
        }
    }

    pub(super) fn accept(&self, arguments: Arguments) -> Result<Arguments, Failure> {
        match &self.found.entry.input {
            Some(schema) => schema.accept(arguments, self.dispatch.server.limits()),
            None => Ok(arguments),
        }
    }

    /// Bad arguments are a tool's result and not a protocol error, so that the model can mend them.
    pub(super) fn reject(&self, failure: Failure) -> Step {
        let reply = Reply::result(&self.dispatch.request.id, 256, |out| {
            result::write_tool_result(
                &self.dispatch.server.catalog().0,
                self.dispatch.terms.client.version,
                failure.into(),
                out,
            );
            Ok(())
        });
        self.refused(reply, ActivityOutcome::Error)
    }

    fn refused(&self, reply: Reply, outcome: ActivityOutcome) -> Step {
        let Context {
            caller,
            now,
            records_activity,
            ..
        } = *self.dispatch.context;
        let activity = (records_activity && self.found.kind == ItemKind::Tool)
            .then(|| Box::new(Activity::new(self.found.entry, caller, outcome, now, now)));
        Step::Refused(reply, Some(self.dispatch.request.id.clone()), activity)
    }

    pub(super) fn is_personal(&self) -> bool {
        self.dispatch.context.filter.is_some()
            || (self.dispatch.context.caller.is_limited_by_scopes()
                && self.found.entry.scope.is_some())
    }

    pub(super) fn start(&self, purpose: Purpose, arguments: Arguments) -> Result<Step, RpcError> {
        let (
            Dispatch {
                server,
                request,
                terms,
                context,
                ..
            },
            found,
        ) = (*self.dispatch, self.found);
        let mut invocation = Invocation {
            server: server.clone(),
            kind: found.kind,
            index: found.index,
            purpose,
            arguments,
            answers: None,
            caller: context.caller.clone(),
            client: terms.client,
            meta: request
                .meta
                .map(|meta| request.body.slice_ref(meta.raw().as_bytes())),
        };
        if !terms.client.version.is_legacy() {
            let state: Option<Cow<'_, str>> = request.optional("requestState")?;
            let responses = request.optional("inputResponses")?.unwrap_or_default();
            request_state::restore(&mut invocation, state.as_deref(), responses, context.now)?;
        }
        Ok(Step::Call(Exchange {
            invocation: Arc::new(invocation),
            id: request.id.clone(),
            session: terms.session,
            streams: self.dispatch.link.streams,
            personal: self.is_personal(),
            progress_token: request
                .meta_member("progressToken")
                .and_then(|token| Id::read(token, request.body)),
            log_level: terms.log_level,
            started_at: context.now,
            deadline: context.now + server.limits().call_timeout,
        }))
    }
}
