//! The revision: a hash of everything that an agent can see.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use serde_json::{Value, json};

use crate::{Action, Bucket, Contract, Workflow, json};

/// A hash of everything in a contract that an agent can see.
///
/// A revision is `mcp-` followed by the first 32 hex digits of the SHA-256 of the contract's
/// canonical JSON (RFC 8785). The application's version, internal actions and the order of
/// declaration do not affect it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Revision(String);

impl Revision {
    /// A placeholder that is used while the contract is being built.
    pub(crate) const PENDING: Self = Self(String::new());

    pub(crate) fn of(contract: &Contract) -> Self {
        let digest = json::sha256(&visible(contract));
        Self(format!("mcp-{digest:.32}"))
    }

    /// The revision as it appears on the wire.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The canonical JSON (RFC 8785) of everything that an agent can see. It is assembled member by
/// member so that each tool's text can be cached and reused when the contract is rebuilt.
fn visible(contract: &Contract) -> String {
    let workflows = contract.workflows().filter(|workflow| !workflow.internal);
    let mut visible = contract.server().to_json();
    visible["namespace"] = contract.namespace().into();
    visible["buckets"] = contract.buckets().map(Bucket::to_json).collect();
    visible["workflows"] = workflows.map(Workflow::to_json).collect();
    for section in contract.sections() {
        let items = contract.items(section);
        let items = items.map(|(_, item)| json!([item.definition, item.scope]));
        visible[section.member()] = items.collect();
    }
    let tools = contract.actions.values().filter_map(|checked| {
        let name = contract.tool_name(&checked.action.path)?;
        let write = || json::canonical(&tool(name, &checked.action));
        let (first_name, text) = checked.canonical.get_or_init(|| (name.into(), write()));
        Some(match first_name == name {
            true => Cow::Borrowed(text.as_str()),
            false => Cow::Owned(write()),
        })
    });
    let members = visible.as_object().into_iter().flatten();
    let mut members =
        BTreeMap::from_iter(members.map(|(name, value)| (&**name, json::canonical(value))));
    members.insert("tools", format!("[{}]", Vec::from_iter(tools).join(",")));
    let members = members
        .iter()
        .map(|(name, value)| format!(r#""{name}":{value}"#));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}

fn tool(name: &str, action: &Action) -> Value {
    // Sorted members let `json::canonical` use its fast writer when `preserve_order` is on.
    json::sorted(json::present(json!({
        "name": name,
        "path": action.path,
        "title": action.title,
        "description": action.description,
        "scope": action.scope,
        "access": action.access(),
        "annotations": action.annotations(),
        "args": action.input_schema,
        "returns": action.output_schema,
        "unwrapped": action.has_unwrapped_schema().then_some(true),
        "app": action.view.as_ref().map(|view| view.to_json()),
        "members": action.members,
    })))
}
