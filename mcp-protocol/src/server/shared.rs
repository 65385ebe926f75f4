//! The methods that both eras share.

use std::{borrow::Cow, collections::BTreeMap};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Dispatch, attempt::Attempt};
use crate::{
    catalog::{Found, ItemKind, Mirrored},
    model::{Arguments, Capability, TaskSupport},
    server::{Completing, Context, Server, Step, invocation::Purpose},
    wire::{Reply, Version, json::Object, rpc::RpcError},
};

impl Dispatch<'_> {
    pub(super) fn shared(&self) -> Result<Step, RpcError> {
        let Self {
            server,
            request,
            terms,
            context,
            ..
        } = *self;
        let kind = match &*request.method {
            "tools/call" => return self.call_tool(),
            "prompts/get" => return self.get_prompt(),
            "resources/read" => return self.read_resource(),
            "completion/complete" => return self.complete(),
            "tools/list" => ItemKind::Tool,
            "prompts/list" => ItemKind::Prompt,
            "resources/list" => ItemKind::Resource,
            "resources/templates/list" => ItemKind::Template,
            method => return Err(RpcError::method_not_found(method, terms.client.version)),
        };
        let cursor: Option<Cow<'_, str>> = request.optional("cursor")?;
        let catalog = server.catalog();
        let page = catalog.list(kind).page(
            &catalog.0,
            cursor.as_deref(),
            server.limits().page_items,
            terms.client,
            context.viewer(),
        )?;
        Ok(Reply::prepared(&request.id, &page).into())
    }

    fn call_tool(&self) -> Result<Step, RpcError> {
        let Self {
            server,
            request,
            terms,
            link,
            context,
        } = *self;
        let name = request.text("name")?;
        let found = server.catalog().find(ItemKind::Tool, &name, context.viewer()).ok_or_else(|| {
            let data = json!({ "reason": "TOOLS_CHANGED", "contractRevision": server.catalog().revision(), "refreshMethod": "tools/list" });
            unknown(ItemKind::Tool, &name).with_data(data)
        })?;
        Attempt {
            dispatch: self,
            found,
        }
        .within_scope(|attempt| {
            if found.entry.app_only {
                terms.client.require(Capability::Apps)?;
            }
            if found.entry.task == TaskSupport::Required {
                terms.client.require(Capability::Tasks)?;
            }
            let arguments = match attempt.sent_arguments() {
                Ok(arguments) => arguments,
                Err(failure) => return Ok(attempt.reject(failure)),
            };
            if let Some(headers) = link.headers.filter(|_| !terms.client.version.is_legacy()) {
                Mirrored::check(&found.entry.mirrored, headers, &arguments)?;
            }
            attempt.start(Purpose::Call, arguments)
        })
    }

    fn get_prompt(&self) -> Result<Step, RpcError> {
        let Self {
            server,
            request,
            context,
            ..
        } = *self;
        let name = request.text("name")?;
        let found = server
            .catalog()
            .find(ItemKind::Prompt, &name, context.viewer())
            .ok_or_else(|| unknown(ItemKind::Prompt, &name))?;
        Attempt {
            dispatch: self,
            found,
        }
        .within_scope(|attempt| attempt.start(Purpose::Call, attempt.sent_arguments()?))
    }

    fn read_resource(&self) -> Result<Step, RpcError> {
        let Self {
            server,
            request,
            terms,
            context,
            ..
        } = *self;
        let (uri, version) = (request.text("uri")?, terms.client.version);
        let (found, variables) = server.resolve(&uri, version, context)?;
        Attempt {
            dispatch: self,
            found,
        }
        .within_scope(|attempt| {
            if let Some([legacy, modern, personal]) = &found.entry.fixed {
                let modern = if attempt.is_personal() {
                    personal
                } else {
                    modern
                };
                return Ok(Reply::prepared(
                    &request.id,
                    if version.is_legacy() { legacy } else { modern },
                )
                .into());
            }
            let variables =
                attempt.accept(variables.map(Arguments::from_value).unwrap_or_default());
            attempt.start(
                Purpose::Read(uri.to_string()),
                variables.map_err(|_| RpcError::resource_not_found(&uri, version))?,
            )
        })
    }

    fn complete(&self) -> Result<Step, RpcError> {
        let Self {
            server,
            request,
            context,
            ..
        } = *self;
        #[derive(Deserialize)]
        #[serde(tag = "type")]
        enum Reference {
            #[serde(rename = "ref/prompt")]
            Prompt { name: String },
            #[serde(rename = "ref/resource")]
            Resource { uri: String },
        }
        #[derive(Deserialize)]
        struct Others {
            arguments: Option<BTreeMap<String, String>>,
        }
        let (kind, key) = match request.required::<Object<Reference>>("ref")?.0 {
            Reference::Prompt { name } => (ItemKind::Prompt, name),
            Reference::Resource { uri } if uri.contains('{') => (ItemKind::Template, uri),
            Reference::Resource { uri } => (ItemKind::Resource, uri),
        };
        let found = server
            .catalog()
            .find(kind, &key, context.viewer())
            .ok_or_else(|| unknown(kind, &key))?;
        let Object(mut completing): Object<Completing> = request.required("argument")?;
        let others: Option<Object<Others>> = request.optional("context")?;
        completing.others = others
            .and_then(|Object(others)| others.arguments)
            .unwrap_or_default();
        Attempt {
            dispatch: self,
            found,
        }
        .within_scope(|attempt| {
            attempt.start(
                Purpose::Complete(Box::new(completing)),
                Arguments::default(),
            )
        })
    }
}

impl Server {
    pub(super) fn resolve(
        &self,
        uri: &str,
        version: Version,
        context: &Context<'_>,
    ) -> Result<(Found<'_>, Option<Value>), RpcError> {
        self.catalog()
            .resolve(self.bounded(uri)?, context.viewer())
            .ok_or_else(|| RpcError::resource_not_found(uri, version))
    }

    /// Whether the caller may read `uri`, and so hear of its changes.
    pub(crate) fn may_follow(&self, uri: &str, context: &Context<'_>) -> bool {
        self.resolve(uri, Version::V2026_07_28, context)
            .is_ok_and(|(found, _)| found.entry.missing_scope(context.viewer()).is_none())
    }

    pub(super) fn bounded<'a>(&self, uri: &'a str) -> Result<&'a str, RpcError> {
        let limit = self.limits().uri_bytes;
        (uri.len() <= limit).then_some(uri).ok_or_else(|| {
            RpcError::invalid_params(format!("the URI is longer than the limit of {limit} bytes"))
        })
    }
}

fn unknown(kind: ItemKind, key: &str) -> RpcError {
    RpcError::invalid_params(format!("there is no {}", kind.label(key)))
}
