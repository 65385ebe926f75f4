//! The host and the client that an input's first line asks for.
//!
//! | Word | Meaning |
//! |---|---|
//! | `reader`, `writer` | a user with no scope, or with `write`; otherwise anyone |
//! | a legacy revision | the client has a session of it; otherwise it speaks 2026-07-28 |
//! | `hide` | the host's filter hides the secret items |
//! | `small` | every limit on a message is small |
//! | `any-origin` | any page may call |

use std::sync::LazyLock;

use bytes::Bytes;
use http::Request;
use mcp_protocol::{
    Catalog, CatalogBuilder, Invocation, Outcome, Prompt, Resource, ResourceContents,
    ResourceTemplate, Skill, Tool, Version,
    http::Origins,
    testing::{Client, Host, Oracle, sample},
};
use serde_json::{Value, json};

const SECRETS: [&str; 3] = ["secret", "app://secret", "app://secrets/{id}"];

/// With one revision, the two catalogs differ in nothing but the secret items.
pub(super) static PUBLIC: LazyLock<Catalog> = LazyLock::new(|| public().build().unwrap());
pub(super) static FULL: LazyLock<Catalog> = LazyLock::new(|| full().build().unwrap());
pub(super) static ORACLE: LazyLock<Oracle> = LazyLock::new(|| Oracle::new(&full()).unwrap());

/// For each revision, a client that has read every list.
static CLIENTS: LazyLock<[Client; Version::ALL.len()]> = LazyLock::new(|| {
    Version::ALL.map(|version| {
        let (mut host, mut client) = (
            Host::new(FULL.clone()),
            Client::new(Host::ENDPOINT, version),
        );
        client
            .connect(|request| host.serve(&request, sample::run))
            .unwrap();
        client
    })
});

fn public() -> CatalogBuilder {
    let skill = Skill::new("---\nname: review\ndescription: Review.\n---\n").unwrap();
    let skill = skill.file("steps/first.md", "Begin.");
    sample::catalog().revision("r").skill(skill)
}

fn full() -> CatalogBuilder {
    let [name, uri, template] = SECRETS;
    public()
        .tool(Tool::new(name, json!({ "type": "object", "required": ["a"] })).scope("write"))
        .prompt(Prompt::new(name))
        .resource(Resource::new(uri, name).fixed(ResourceContents::text(uri, name)))
        .template(ResourceTemplate::new(template, name))
}

pub(super) struct Setting<'a>(Vec<&'a [u8]>);

impl<'a> Setting<'a> {
    /// The first line of `input`, and the rest.
    pub(super) fn read(input: &'a [u8]) -> (Self, &'a [u8]) {
        let (line, rest) = split_line(input);
        (Self(line.split(|byte| *byte == b' ').collect()), rest)
    }

    pub(super) fn first_word(&self) -> &'a [u8] {
        self.0[0]
    }

    pub(super) fn says(&self, word: &str) -> bool {
        self.0.contains(&word.as_bytes())
    }

    pub(super) fn host(&self, catalog: &Catalog) -> Host {
        let mut host = Host::new(catalog.clone());
        if self.says("writer") {
            host.caller = sample::user("ada", &["write"]);
        } else if self.says("reader") {
            host.caller = sample::user("ada", &[]);
        }
        if self.says("hide") {
            host.hidden = SECRETS.map(str::to_owned).into();
        }
        if self.says("any-origin") {
            host.origins = Origins::Any;
        }
        if self.says("small") {
            host = host.limited(|limits| {
                (limits.request_bytes, limits.result_bytes, limits.uri_bytes) = (512, 400, 32);
                (limits.json_depth, limits.batch_members) = (6, 3);
                (limits.page_items, limits.subscriptions) = (2, 1);
            });
        }
        host
    }

    pub(super) fn client(&self, host: &mut Host) -> Client {
        let mut versions = Version::ALL.into_iter();
        let version = versions.find(|version| self.says(version.as_str()));
        client(host, version.unwrap_or(Version::V2026_07_28))
    }
}

/// A client that knows every item, with a session of the host's caller if it needs one.
pub(super) fn client(host: &mut Host, version: Version) -> Client {
    let known = CLIENTS.iter().find(|client| client.version == version);
    let mut client = known.unwrap().clone();
    if version.is_legacy() {
        let request = client.initialize();
        client
            .send(request, |request| host.serve(&request, sample::run))
            .unwrap();
    }
    client
}

/// Runs a call that the oracle allows.
pub(super) fn run(call: &Invocation, request: Option<&Request<Bytes>>) -> Outcome {
    ORACLE
        .check_call(call, request.map(Request::headers))
        .unwrap();
    sample::run(call)
}

/// The checked response to `request`.
pub(super) fn send(host: &mut Host, client: &mut Client, request: Request<Bytes>) -> Value {
    let serve = |request| host.serve(&request, |call| run(call, Some(&request)));
    let response = client.send(request, serve).unwrap();
    ORACLE
        .check_list(&response["result"], &host.caller)
        .unwrap();
    response
}

pub(super) fn split_line(input: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    )
}
