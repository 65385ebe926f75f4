//! Links in an app behind OAuth, which last only as long as the grant that asked for them.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use mcp_backend::oauth::{Credentials, Holder, HostError, OAuth, Rotation, Session, Users, Visit};
use mcp_backend::store::{Commit, MemoryStore, Scan, Store};
use mcp_backend::{Backend, KeyRing, Mutation};
use mcp_backend_buckets::object_store::memory::InMemory;
use mcp_backend_buckets::{Bucket, Buckets, Put, Space};
use oauth_server::testing::{Browser, Client, Reply, Tokens, Transport, request};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::app::ADA;

const EXPORT: Mutation<(), String> = Mutation::new("export", "Give a link to the large file.");

struct Ada;

impl Users for Ada {
    type User = String;

    async fn user(&self, holder: &Holder, _: Visit<'_>) -> Result<Option<String>, HostError> {
        Ok(Some(holder.subject.clone()))
    }

    async fn session(&self, _: Visit<'_>) -> Result<Option<Session>, HostError> {
        Ok(Some(Session::new(ADA)))
    }

    async fn sign_in(&self, _: &Credentials, _: Visit<'_>) -> Result<Option<Session>, HostError> {
        Ok(None)
    }
}

struct App {
    runtime: Runtime,
    backend: Backend<(), String>,
    buckets: Buckets,
    store: MemoryStore,
}

impl Transport for App {
    fn send(&mut self, mut request: Request<Bytes>) -> Response<Bytes> {
        let host = "app.example".parse().unwrap();
        request.headers_mut().insert("host", host);
        self.runtime.block_on(async {
            let reply = self.backend.handle(request.map(Full::new)).await;
            let (head, body) = reply.into_parts();
            Response::from_parts(head, body.collect().await.unwrap().to_bytes())
        })
    }
}

/// A connected agent, with a download link, a link from the app's own tool, and an upload link.
struct Agent {
    client: Client,
    tokens: Tokens,
    links: [(&'static str, Value); 3],
}

impl App {
    fn new() -> Self {
        let store = MemoryStore::new();
        let buckets = Buckets::new(InMemory::new()).bucket(Bucket::new("files"));
        let oauth = OAuth::new(store.clone(), KeyRing::new([1; 32]), Ada, Rotation::Strict);
        let files = buckets.clone();
        let builder = Backend::builder("app", "https://app.example")
            .oauth(oauth)
            .action(EXPORT, move |call, ()| {
                let space = files.space(call.services(), "files", call.user()).unwrap();
                async move { Ok(link_to_large(&space).await) }
            });
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let app = Self {
            runtime: runtime.enable_time().build().unwrap(),
            backend: buckets.add_to(builder, String::clone).build().unwrap(),
            buckets,
            store,
        };
        let (space, put) = (app.space(), Put::new("large", "text/plain"));
        let stored = space.put(&put, vec![b'a'; (1 << 20) + 1]);
        app.runtime.block_on(stored).unwrap();
        app
    }

    fn space(&self) -> Space {
        let services = self.backend.services();
        self.buckets.space(services, "files", ADA).unwrap()
    }

    fn connect(&mut self) -> Agent {
        let client = Client::new(self);
        let tokens = client.connect(self, ADA);
        let mut call = |name: &str, arguments: Value| {
            let params = json!({"name": name, "arguments": arguments, "_meta": {
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {},
            }});
            let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
            let request = Request::post("/__clank/mcp")
                .header("authorization", format!("Bearer {}", tokens.access))
                .header("content-type", "application/json")
                .header("mcp-protocol-version", "2026-07-28")
                .header("mcp-method", "tools/call")
                .header("mcp-name", name);
            let reply = self.send(request.body(body.to_string().into()).unwrap());
            reply.json()["result"]["structuredContent"]["value"].take()
        };
        let (read, put) = (
            json!({"key": "large"}),
            json!({"key": "new", "contentType": "text/plain"}),
        );
        let links = [
            (
                "GET",
                call("bucket_files_read", read)["download"]["url"].take(),
            ),
            ("GET", call("export", json!({}))),
            ("PUT", call("bucket_files_put", put)["upload"]["url"].take()),
        ];
        Agent {
            client,
            tokens,
            links,
        }
    }

    /// The status of each of the agent's links.
    fn follow(&mut self, agent: &Agent) -> [u16; 3] {
        agent.links.each_ref().map(|(method, url)| {
            let reply = self.send(request(method, url.as_str().unwrap(), ""));
            reply.status().as_u16()
        })
    }

    /// Answers the inbox's form for the newest grant.
    fn decide(&mut self, decision: &str) {
        let mut browser = Browser::of(ADA);
        let page = browser.get(self, "/__clank/oauth/access");
        let reply = browser.submit(self, &page, &[("decision", decision)]);
        assert_eq!(reply.status(), 303);
    }
}

async fn link_to_large(space: &Space) -> String {
    let object = space.head("large").await.unwrap().unwrap();
    space.download_link(&object).url
}

#[test]
fn links_end_with_their_grant_however_it_ends() {
    let endings: [fn(&mut App, &Agent); 5] = [
        |app, _| app.decide("revoke"),
        |app, agent| {
            let token = [("token", &*agent.tokens.refresh)];
            app.send(agent.client.call("revoke", &token, &[]));
        },
        |app, _| drop(app.runtime.block_on(app.backend.account(ADA).revoke_all())),
        |app, _| drop(app.runtime.block_on(app.backend.account(ADA).erase())),
        |app, _| drop(app.runtime.block_on(app.backend.sign_out_everyone())),
    ];
    for end in endings {
        let mut app = App::new();
        let agent = app.connect();
        let for_the_browser = [
            app.runtime.block_on(link_to_large(&app.space())),
            app.runtime
                .block_on(app.backend.as_user(ADA.into()).call(EXPORT, ()))
                .unwrap(),
        ];
        end(&mut app, &agent);
        assert_eq!(app.follow(&agent), [403; 3]);
        assert_eq!(app.runtime.block_on(app.space().head("new")).unwrap(), None);
        for url in for_the_browser {
            assert_eq!(app.send(request("GET", &url, "")).status(), 200);
        }
    }
}

#[test]
fn links_outlast_a_refresh_and_the_end_of_another_grant() {
    let mut app = App::new();
    let (agent, _other) = (app.connect(), app.connect());
    agent.client.rotate(&mut app, &agent.tokens);
    app.decide("revoke");
    assert_eq!(app.follow(&agent), [200; 3]);
}

#[test]
fn a_grant_that_is_made_read_only_keeps_its_downloads_and_loses_its_uploads() {
    let mut app = App::new();
    let agent = app.connect();
    app.decide("read");
    assert_eq!(app.follow(&agent), [200, 200, 403]);
}

#[test]
fn a_link_whose_grant_cannot_be_read_is_unavailable() {
    let mut app = App::new();
    let agent = app.connect();
    app.runtime.block_on(async {
        let grants = app.store.scan(&Scan::new("oauth/grant/", 1)).await.unwrap();
        let damage = Commit::new().put(&grants[0].key, "damaged", None);
        let _ = app.store.commit(damage).await.unwrap();
    });
    assert_eq!(app.follow(&agent), [503; 3]);
}
