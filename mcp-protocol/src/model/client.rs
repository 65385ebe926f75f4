//! What the client at the other end speaks and can do.

use serde_json::{Value, json};

use crate::wire::Version;

pub(crate) const APPS: &str = "io.modelcontextprotocol/ui";
pub(crate) const APPS_MIME_TYPE: &str = "text/html;profile=mcp-app";
pub(crate) const TASKS: &str = "io.modelcontextprotocol/tasks";

/// Something that a client may declare. The numbers are bits of a session id, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// It shows forms.
    FormElicitation = 0,
    /// It sends the user to a URL.
    UrlElicitation = 1,
    /// It runs its model for the server.
    Sampling = 2,
    /// It lets that model use tools.
    SamplingTools = 3,
    /// It lists its roots.
    Roots = 4,
    /// It renders MCP Apps views.
    Apps = 5,
    /// It polls tasks.
    Tasks = 6,
}

impl Capability {
    /// The capability as a client declares it.
    pub(crate) fn declaration(self) -> Value {
        match self {
            Self::FormElicitation => json!({ "elicitation": { "form": {} } }),
            Self::UrlElicitation => json!({ "elicitation": { "url": {} } }),
            Self::Sampling => json!({ "sampling": {} }),
            Self::SamplingTools => json!({ "sampling": { "tools": {} } }),
            Self::Roots => json!({ "roots": {} }),
            Self::Apps => json!({ "extensions": { APPS: { "mimeTypes": [APPS_MIME_TYPE] } } }),
            Self::Tasks => json!({ "extensions": { TASKS: {} } }),
        }
    }
}

/// A client's revision and capabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Client {
    pub(crate) version: Version,
    pub(crate) capabilities: u8,
}

impl Client {
    /// The revision that it speaks.
    pub fn version(self) -> Version {
        self.version
    }

    /// Whether it declared `capability`, under a revision that has it.
    pub fn supports(self, capability: Capability) -> bool {
        self.capabilities & (1 << capability as u8) != 0
    }

    pub(crate) fn negotiate(version: Version, declared: &Value) -> Self {
        let (elicitation, sampling, extensions) = (
            &declared["elicitation"],
            &declared["sampling"],
            &declared["extensions"],
        );
        let url = elicitation["url"].is_object();
        // An elicitation capability that names no mode means forms.
        let form = elicitation["form"].is_object() || (elicitation.is_object() && !url);
        let mime_types = extensions[APPS]["mimeTypes"]
            .as_array()
            .into_iter()
            .flatten();
        let apps = mime_types
            .filter_map(Value::as_str)
            .any(|mime| mime.replace(' ', "").eq_ignore_ascii_case(APPS_MIME_TYPE));
        let capabilities = [
            (Capability::FormElicitation, form, Version::V2025_06_18),
            (Capability::UrlElicitation, url, Version::V2025_11_25),
            (
                Capability::Sampling,
                sampling.is_object(),
                Version::V2025_03_26,
            ),
            (
                Capability::SamplingTools,
                sampling["tools"].is_object(),
                Version::V2025_11_25,
            ),
            (
                Capability::Roots,
                declared["roots"].is_object(),
                Version::V2025_03_26,
            ),
            (Capability::Apps, apps, Version::V2025_03_26),
            (
                Capability::Tasks,
                extensions[TASKS].is_object(),
                Version::V2026_07_28,
            ),
        ]
        .into_iter()
        .filter(|&(_, declared, since)| declared && version >= since)
        .fold(0, |bits, (capability, ..)| bits | 1 << capability as u8);
        Self {
            version,
            capabilities,
        }
    }
}
