//! Collecting definitions into a catalog.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::{Catalog, Contents, Entry, ItemKind, List, entry::prepare_fixed, revision};
use crate::{
    model::{
        CacheHint, Icon, Prompt, Resource, ResourceTemplate, TaskSupport, Tool,
        client::{APPS, APPS_MIME_TYPE, TASKS},
        description::Description,
    },
    wire::{ConfigError, json},
};

/// Collects the items of a [`Catalog`].
///
/// An [`Invocation`](crate::Invocation) gives its item's index among those of its kind, in the
/// order in which they were added here, so a host can keep its handlers in a `Vec`.
#[derive(Clone, Debug)]
#[must_use]
pub struct CatalogBuilder {
    about: Description,
    version: String,
    instructions: Option<String>,
    namespace: String,
    revision: Option<String>,
    cache: CacheHint,
    pub(crate) tools: Vec<Tool>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) templates: Vec<ResourceTemplate>,
}

impl CatalogBuilder {
    pub(super) fn new(name: String, version: String) -> Self {
        Self {
            about: Description::named(name),
            version,
            instructions: None,
            namespace: "clank".to_owned(),
            revision: None,
            cache: CacheHint::default(),
            tools: Vec::new(),
            prompts: Vec::new(),
            resources: Vec::new(),
            templates: Vec::new(),
        }
    }

    /// Sets the server's name as people see it.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.about.title = Some(title.into());
        self
    }

    /// Says what the server is.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.about.description = Some(description.into());
        self
    }

    /// Adds an icon for the server.
    pub fn icon(mut self, icon: Icon) -> Self {
        self.about.icons.push(icon);
        self
    }

    /// Tells a model how to use the server.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self {
            instructions: Some(instructions.into()),
            ..self
        }
    }

    /// Replaces `clank` in `X-Clank-Contract-Revision` and `clank/contractRevision`.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self {
            namespace: namespace.into(),
            ..self
        }
    }

    /// Sets the fingerprint of the contract. The default is a digest of the items.
    pub fn revision(self, revision: impl Into<String>) -> Self {
        Self {
            revision: Some(revision.into()),
            ..self
        }
    }

    /// Lets clients reuse lists and discovery.
    pub fn cache(self, cache: CacheHint) -> Self {
        Self { cache, ..self }
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Adds a prompt.
    pub fn prompt(mut self, prompt: Prompt) -> Self {
        self.prompts.push(prompt);
        self
    }

    /// Adds a resource.
    pub fn resource(mut self, resource: Resource) -> Self {
        self.resources.push(resource);
        self
    }

    /// Adds a resource template. Where several match a URI, the first added serves it.
    pub fn template(mut self, template: ResourceTemplate) -> Self {
        self.templates.push(template);
        self
    }

    /// Checks every item and compiles its schemas.
    ///
    /// # Errors
    /// The first item that a client would reject or that is defined twice, by name.
    pub fn build(self) -> Result<Catalog, ConfigError> {
        let lists = [
            list(
                ItemKind::Tool,
                &self.tools,
                |tool| &tool.about.name,
                |tool| Entry::tool(tool, &self.resources),
            )?,
            list(
                ItemKind::Prompt,
                &self.prompts,
                |prompt| &prompt.about.name,
                Entry::prompt,
            )?,
            list(
                ItemKind::Resource,
                &self.resources,
                |resource| &resource.uri,
                Entry::resource,
            )?,
            list(
                ItemKind::Template,
                &self.templates,
                |template| &template.uri_template,
                Entry::template,
            )?,
        ];
        let revision = self
            .revision
            .clone()
            .unwrap_or_else(|| self.fingerprint(&lists));
        let (revision_digest, revision_header) = (
            revision::digest(&revision),
            revision::header(&self.namespace, &revision)?,
        );
        let mut server_info = json::to_value(&self.about);
        server_info["version"] = self.version.clone().into();
        let mut contents = Contents {
            lists,
            revision_digest,
            revision_header,
            revision_key: format!("{}/contractRevision", self.namespace),
            revision,
            server_info: json::sorted(server_info),
            signature: json::to_raw(&json!({ "name": self.about.name, "version": self.version })),
            extensions: self.extensions(),
            instructions: self.instructions,
            cache: self.cache,
        };
        for (index, resource) in self.resources.into_iter().enumerate() {
            let fixed = prepare_fixed(&contents, resource);
            contents.lists[ItemKind::Resource as usize].entries[index].fixed = fixed;
        }
        Ok(Catalog(Arc::new(contents)))
    }

    /// A digest of all that a client can see.
    fn fingerprint(&self, lists: &[List; 4]) -> String {
        let fixed: BTreeMap<_, _> = self
            .resources
            .iter()
            .map(|resource| (&resource.uri, &resource.fixed))
            .collect();
        revision::fingerprint(lists, &(&self.about, &self.instructions, fixed))
    }

    fn extensions(&self) -> BTreeMap<&'static str, Value> {
        let views = self
            .resources
            .iter()
            .any(|resource| resource.data.mime_type.as_deref() == Some(APPS_MIME_TYPE));
        let tasks = self
            .tools
            .iter()
            .any(|tool| tool.task != TaskSupport::Forbidden);
        let views = views.then(|| (APPS, json!({ "mimeTypes": [APPS_MIME_TYPE] })));
        views
            .into_iter()
            .chain(tasks.then(|| (TASKS, json!({}))))
            .collect()
    }
}

fn list<T>(
    kind: ItemKind,
    items: &[T],
    key: impl Fn(&T) -> &String,
    entry: impl Fn(&T) -> Result<Entry, String>,
) -> Result<List, ConfigError> {
    let entries = items.iter().map(|item| {
        entry(item).map_err(|problem| ConfigError::new(kind.label(key(item)), problem))
    });
    List::new(kind, entries.collect::<Result<_, _>>()?)
}
