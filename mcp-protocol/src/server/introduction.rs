//! What a server says of itself.

use serde_json::{Value, json};

use crate::{server::Server, wire::Version};

impl Server {
    /// The `capabilities` that `server/discover` announces.
    pub fn capabilities(&self) -> Value {
        self.introduction(Version::V2026_07_28)["capabilities"].take()
    }

    /// What `initialize` and `server/discover` both say.
    ///
    /// Every list is offered, even an empty one: a later deploy may fill it, and a legacy session
    /// never asks again.
    pub(super) fn introduction(&self, version: Version) -> Value {
        let catalog = &self.catalog().0;
        let mut introduction = json!({ "capabilities": {
            "tools": { "listChanged": true },
            "prompts": { "listChanged": true },
            "resources": { "listChanged": true, "subscribe": true },
            "completions": {},
            "logging": {},
        } });
        let offered = |name: &str| !version.is_legacy() || name != crate::model::client::TASKS;
        for (name, settings) in catalog.extensions.iter().filter(|(name, _)| offered(name)) {
            introduction["capabilities"]["extensions"][name] = settings.clone();
        }
        if let Some(instructions) = &catalog.instructions {
            introduction["instructions"] = instructions.clone().into();
        }
        introduction
    }
}
