//! A catalog made ready to serve: its contract, its MCP server and its handlers by index.

use std::{collections::HashMap, sync::Arc};

use contract_revision::{Action, Contract, Item};
use mcp_protocol::{CacheHint, Icon, Invocation, ItemKind, Schema, Server, TaskSupport, Tool};
use serde_json::json;

use super::{listing, published};
use crate::{BuildError, Catalog, call::Handler};

/// What is said of the server itself.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) server: contract_revision::Server,
    pub(crate) namespace: String,
    pub(crate) icons: Vec<Icon>,
    pub(crate) cache: CacheHint,
}

pub(crate) struct Compiled<S, U> {
    pub(crate) source: Catalog<S, U>,
    pub(crate) contract: Arc<Contract>,
    pub(crate) server: Server,
    /// For each [`ItemKind`], in the order in which the server got them.
    entries: [Vec<Arc<Entry<S, U>>>; 4],
    paths: HashMap<String, (Arc<Entry<S, U>>, Validation)>,
}

pub(crate) struct Entry<S, U> {
    pub(crate) action: Option<Action>,
    /// Absent where the server has the contents itself.
    pub(crate) handler: Option<Handler<S, U>>,
    pub(crate) completion: Option<Handler<S, U>>,
}

enum Validation {
    Tool(usize),
    Internal(Schema),
}

impl<S, U> Compiled<S, U> {
    /// `serve` puts the MCP catalog behind the backend's keys and limits.
    pub(crate) fn new(
        source: Catalog<S, U>,
        identity: &Identity,
        serve: impl FnOnce(mcp_protocol::Catalog) -> Result<Server, BuildError>,
    ) -> Result<Self, BuildError>
    where
        S: crate::Shareable,
        U: crate::Shareable,
    {
        let contract = contract(&source, identity)?;
        let mut listed = listing::server(&contract, identity);
        let (mut entries, mut paths) = (<[Vec<_>; 4]>::default(), HashMap::new());
        let mut completions: HashMap<_, _> = source
            .completions
            .iter()
            .map(|(of, handler)| (of.as_str(), handler))
            .collect();
        let mut add = |kind: ItemKind, key: &str, handler: Option<&Handler<S, U>>| {
            let entry = Entry {
                action: None,
                handler: handler.cloned(),
                completion: completions.remove(key).cloned(),
            };
            entries[kind as usize].push(Arc::new(entry));
        };
        for (prompt, handler) in &source.prompts {
            add(ItemKind::Prompt, prompt.name(), Some(handler));
            listed = listed.prompt(prompt.clone());
        }
        for (template, handler) in &source.templates {
            add(ItemKind::Template, template.uri_template(), Some(handler));
            listed = listed.template(template.clone());
        }
        for (resource, handler) in &source.resources {
            add(ItemKind::Resource, resource.uri(), handler.as_ref());
            listed = listed.resource(resource.clone());
        }
        #[cfg(feature = "views")]
        for view in super::view::collect(&source) {
            add(ItemKind::Resource, view.uri(), None);
            listed = listed.resource(super::view::resource(view));
        }
        let (actions, handler) = published::actions_resource(&contract);
        add(ItemKind::Resource, actions.uri(), Some(&handler));
        listed = listed.resource(actions);
        if let Some(of) = completions.into_keys().min() {
            return Err(BuildError::new(
                format!("completion of `{of}`"),
                "there is no such prompt or template",
            ));
        }

        let tools = &mut entries[ItemKind::Tool as usize];
        for (parts, handler) in &source.actions {
            let action = contract.action(&parts.action.path).unwrap_or(&parts.action);
            let entry = Arc::new(Entry {
                action: Some(action.clone()),
                handler: Some(handler.clone()),
                completion: None,
            });
            let validation = match contract.tool_name(&action.path) {
                Some(name) => {
                    let tool = listing::tool(name, action, &identity.namespace).task(parts.task);
                    listed = listed.tool(
                        parts
                            .argument_type
                            .into_iter()
                            .fold(tool, Tool::argument_type),
                    );
                    tools.push(entry.clone());
                    Validation::Tool(tools.len() - 1)
                }
                None => Validation::Internal(
                    Schema::with_type(&action.input_schema, parts.argument_type).map_err(
                        |error| BuildError::new(format!("action `{}`", action.path), error),
                    )?,
                ),
            };
            paths.insert(action.path.clone(), (entry, validation));
        }
        Ok(Self {
            server: serve(listed.build()?)?,
            contract: Arc::new(contract),
            source,
            entries,
            paths,
        })
    }

    pub(crate) fn entry(&self, invocation: &Invocation) -> &Arc<Entry<S, U>> {
        &self.entries[invocation.kind() as usize][invocation.index()]
    }

    /// The action behind the tool `name`.
    pub(crate) fn tool(&self, name: &str) -> Option<&Action> {
        let index = self.server.catalog().index(ItemKind::Tool, name)?;
        self.entries[ItemKind::Tool as usize][index].action.as_ref()
    }

    /// The action at `path`, internal or not, and the schema of its arguments.
    pub(crate) fn action(&self, path: &str) -> Option<(&Arc<Entry<S, U>>, &Schema)> {
        match self.paths.get(path)? {
            (entry, Validation::Tool(index)) => {
                Some((entry, self.server.catalog().tool_schema(*index)?))
            }
            (entry, Validation::Internal(schema)) => Some((entry, schema)),
        }
    }
}

fn contract<S, U>(source: &Catalog<S, U>, identity: &Identity) -> Result<Contract, BuildError> {
    if let Some(mistake) = &source.mistake {
        return Err(mistake.clone());
    }
    let item = |definition, scope: Option<&str>| Item::new(definition, scope.map(str::to_owned));
    let mut server = identity.server.clone();
    server.icons = identity.icons.iter().map(|icon| json!(icon)).collect();
    let mut contract = Contract::builder(server).namespace(&identity.namespace);
    for (parts, _) in &source.actions {
        contract = contract.action(match parts.task {
            TaskSupport::Forbidden => parts.action.clone(),
            task => parts
                .action
                .clone()
                .member("execution", json!({ "taskSupport": task })),
        });
    }
    #[cfg(feature = "views")]
    for view in super::view::collect(source) {
        contract = contract.view(super::view::item(view));
    }
    for (prompt, _) in &source.prompts {
        contract = contract.prompt(item(json!(prompt), prompt.required_scope()));
    }
    for (resource, _) in &source.resources {
        contract = contract.resource(item(json!(resource), resource.required_scope()));
    }
    for (template, _) in &source.templates {
        contract = contract.resource_template(item(json!(template), template.required_scope()));
    }
    Ok(source.published.add_to(contract).build()?)
}
