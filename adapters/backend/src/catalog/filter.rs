//! Deciding which items a user sees.

use contract_revision::{Action, Entry};
use mcp_protocol::{Caller, ItemKind};

use crate::{Backend, Shareable, Tenant};

/// A tool, prompt, resource or template, as [`Builder::filter`](crate::Builder::filter) sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Item<'a> {
    /// What kind of item it is.
    pub kind: ItemKind,
    /// What it was declared as: an action's path, such as `admin.purge`, a prompt's name, a URI or
    /// a URI template. This is also what [`Catalog::remove`](crate::Catalog::remove) takes.
    pub path: &'a str,
    /// The query or mutation, if it is a tool.
    pub action: Option<&'a Action>,
    /// The tenant that the request is for.
    pub tenant: &'a Tenant,
}

impl<'a> Item<'a> {
    /// The item that MCP lists under `key`, which for a tool is not its path.
    pub(crate) fn new(
        kind: ItemKind,
        key: &'a str,
        action: Option<&'a Action>,
        tenant: &'a Tenant,
    ) -> Self {
        let path = action.map_or(key, |action| &action.path);
        Self {
            kind,
            path,
            action,
            tenant,
        }
    }
}

pub(crate) trait Filter<U>: Fn(&U, Item<'_>) -> bool + Shareable {}
impl<U, F: Fn(&U, Item<'_>) -> bool + Shareable> Filter<U> for F {}

impl<S, U> Backend<S, U> {
    /// Whether MCP's own lists would show `entry`: by scope, and by the app's filters.
    pub(crate) fn shows(
        &self,
        user: &U,
        caller: &Caller,
        tenant: &Tenant,
        entry: Entry<'_>,
    ) -> bool {
        let (kind, key, action) = match entry {
            Entry::Tool(tool) => (ItemKind::Tool, tool.name, Some(tool.action)),
            Entry::Prompt(name, _) => (ItemKind::Prompt, name, None),
            Entry::View(uri, _) | Entry::Resource(uri, _) => (ItemKind::Resource, uri, None),
            Entry::ResourceTemplate(template, _) => (ItemKind::Template, template, None),
        };
        let item = Item::new(kind, key, action, tenant);
        entry.scope().is_none_or(|scope| caller.allows(scope))
            && self.0.filters.iter().all(|shows| shows(user, item))
    }
}
