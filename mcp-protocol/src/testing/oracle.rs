//! An independent check of the calls that reach a handler and the items that a list shows.

use http::HeaderMap;
use jsonschema::Validator;
use mcp_foundation::http::unrepeated;
use serde_json::Value;

use super::{Violation, marks, read_json, violation::ensure};
use crate::{
    catalog::{CatalogBuilder, ItemKind},
    model::{Caller, description::Description, format},
    server::Invocation,
    wire::ConfigError,
};

/// Checks a server against the definitions of its items, without using the server's own checks.
///
/// The server validates JSON text in place; this builds a `serde_json::Value` and validates that.
/// The two share only the definitions of the formats.
#[derive(Debug)]
pub struct Oracle(Vec<Item>);

#[derive(Debug)]
struct Item {
    kind: ItemKind,
    key: String,
    scope: Option<String>,
    schema: Value,
    validator: Validator,
}

impl Oracle {
    /// The oracle for the catalog that `definitions` would build.
    ///
    /// # Errors
    /// If a schema does not compile.
    pub fn new(definitions: &CatalogBuilder) -> Result<Self, ConfigError> {
        let item = |kind: ItemKind, key: &str, about: &Description, schema: Option<&Value>| {
            let schema = schema.cloned().unwrap_or(Value::Bool(true));
            let validator = jsonschema::options()
                .offline()
                .should_validate_formats(true)
                .with_format("duration", format::is_duration)
                .with_format("email", format::is_email)
                .with_format("idn-email", format::is_email)
                .with_format("uri", format::is_uri)
                .build(&schema)
                .map_err(|error| ConfigError::new(kind.label(key), error.to_string()))?;
            Ok(Item {
                kind,
                key: key.to_owned(),
                scope: about.scope.clone(),
                schema,
                validator,
            })
        };
        let tools = definitions.tools.iter().map(|tool| {
            let schema = Some(&tool.input_schema);
            item(ItemKind::Tool, &tool.about.name, &tool.about, schema)
        });
        let prompts = definitions.prompts.iter().map(|prompt| {
            let schema = prompt.schema.as_ref();
            item(ItemKind::Prompt, prompt.name(), &prompt.about, schema)
        });
        let resources = (definitions.resources.iter())
            .map(|resource| item(ItemKind::Resource, &resource.uri, &resource.about, None));
        let templates = definitions.templates.iter().map(|template| {
            let (key, schema) = (&template.uri_template, template.schema.as_ref());
            item(ItemKind::Template, key, &template.about, schema)
        });
        let items = tools.chain(prompts).chain(resources).chain(templates);
        items.collect::<Result<_, _>>().map(Self)
    }

    /// Checks a call as its handler gets it. `headers` are those of its request, unless that came
    /// by stdio.
    ///
    /// # Errors
    /// If the caller lacks the item's scope, the arguments do not fit or are read differently by
    /// [`Arguments::parse`](crate::Arguments::parse), or an `Mcp-*` header says something else.
    pub fn check_call(
        &self,
        call: &Invocation,
        headers: Option<&HeaderMap>,
    ) -> Result<(), Violation> {
        let (item, name) = (
            self.allowed(call.kind(), call.name(), call.caller())?,
            call.name(),
        );
        let arguments = read_json(call.arguments().as_bytes())
            .map_err(|error| Violation(format!("the arguments of `{name}`: {error}")))?;
        let parsed = call.arguments().parse::<Value>();
        ensure!(
            parsed.as_ref() == Ok(&arguments),
            "`{name}` reads {arguments} as {parsed:?}"
        );
        ensure!(
            call.completing().is_some() || item.validator.is_valid(&arguments),
            "{arguments} does not fit `{name}`"
        );
        let Some(headers) = headers.filter(|_| !call.client().version().is_legacy()) else {
            return Ok(());
        };
        let (method, mut expected) = match (call.completing(), call.kind()) {
            (Some(_), _) => ("completion/complete", Vec::new()),
            (_, ItemKind::Tool) => ("tools/call", marks::parameters(&item.schema, &arguments)),
            (_, ItemKind::Prompt) => ("prompts/get", Vec::new()),
            _ => ("resources/read", Vec::new()),
        };
        let (method, named) = (method.into(), call.uri().unwrap_or(name).into());
        expected.push(("mcp-method".to_owned(), &method));
        if call.completing().is_none() {
            expected.push(("mcp-name".to_owned(), &named));
        }
        for (header, value) in expected {
            let lines = Vec::from_iter(headers.get_all(&header));
            let says = |line: &[u8]| match value {
                Value::Null => line.trim_ascii().is_empty(),
                _ => marks::says(line, value) || marks::says(unrepeated(line), value),
            };
            ensure!(
                (value.is_null() || !lines.is_empty())
                    && lines.iter().all(|line| says(line.as_bytes())),
                "`{header}` is {lines:?}, and `{name}` gets {value}"
            );
        }
        Ok(())
    }

    /// Whether `tool` is defined and `arguments` are valid for it without any correction. If so,
    /// its handler must receive them unchanged.
    pub fn fits(&self, tool: &str, arguments: &Value) -> bool {
        let item = self.find(ItemKind::Tool, tool);
        item.is_some_and(|item| item.validator.is_valid(arguments))
    }

    /// Checks the `result` of a response. A result that is not a list always passes.
    ///
    /// # Errors
    /// If it lists an item that is not defined, or whose scope `caller` lacks.
    pub fn check_list(&self, result: &Value, caller: &Caller) -> Result<(), Violation> {
        for (kind, _, member, key) in super::memory::LISTS {
            for listing in result[member].as_array().into_iter().flatten() {
                let key = listing[key].as_str().unwrap_or_default();
                // A skill's folder is no item of its own, so it is judged by a file inside it.
                let folder = (listing["mimeType"] == "inode/directory").then(|| format!("{key}/"));
                let file = folder.and_then(|at| self.0.iter().find(|it| it.key.starts_with(&at)));
                self.allowed(kind, file.map_or(key, |file| &file.key), caller)?;
            }
        }
        Ok(())
    }

    fn find(&self, kind: ItemKind, key: &str) -> Option<&Item> {
        (self.0.iter()).find(|item| item.kind == kind && item.key == key)
    }

    fn allowed(&self, kind: ItemKind, key: &str, caller: &Caller) -> Result<&Item, Violation> {
        let item = self
            .find(kind, key)
            .ok_or_else(|| Violation(format!("there is no {}", kind.label(key))))?;
        ensure!(
            !caller.is_limited_by_scopes()
                || item
                    .scope
                    .iter()
                    .all(|scope| caller.scopes().contains(scope)),
            "{caller:?} reaches the {}",
            kind.label(key)
        );
        Ok(item)
    }
}
