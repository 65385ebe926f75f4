//! An app with two tools, a store that can be watched and broken, and a client.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use mcp_backend::oauth::{
    Credentials, Event, Holder, HostError, OAuth, Rotation, Session, Users, Visit,
};
use mcp_backend::store::{
    Commit, Entry, MemoryStore, Outcome, Record, Scan, Store, StoreError, StoreFuture,
};
use mcp_backend::{
    Backend, Body, BoxFuture, Builder, KeyRing, Mutation, Query, Runtime, Timestamp,
};
use serde_json::{Value, json};

pub(crate) const ORIGIN: &str = "https://todo.example";
pub(crate) const PASSWORD: &str = "correct-horse";
pub(crate) const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
/// RFC 7636, appendix B.
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Nothing {}

const WHO: Query<Nothing, String> = Query::new("who", "Name the user.");
const SAVE: Mutation<Nothing, bool> = Mutation::new("save", "Change something.");

#[derive(Default)]
pub(crate) struct World {
    records: MemoryStore,
    pub(crate) loads: Mutex<Vec<Vec<String>>>,
    pub(crate) commits: Mutex<Vec<Commit>>,
    pub(crate) events: Mutex<Vec<Event>>,
    pub(crate) store_is_down: AtomicBool,
    pub(crate) user_is_disabled: AtomicBool,
    /// The next question about a user is not answered at once.
    pub(crate) lookup_is_slow: AtomicBool,
    /// Commits wait while this is held.
    pub(crate) disk: tokio::sync::Mutex<()>,
    millis: AtomicU64,
}

#[derive(Clone, Default)]
pub(crate) struct Host(pub(crate) Arc<World>);

impl std::ops::Deref for Host {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Host {
    pub(crate) fn wait(&self, seconds: u64) {
        self.millis.fetch_add(seconds * 1000, SeqCst);
    }

    pub(crate) fn oauth(&self) -> OAuth<String> {
        let host = self.clone();
        OAuth::new(
            self.clone(),
            KeyRing::new([1; 32]),
            self.clone(),
            Rotation::Strict,
        )
        .on_event(move |_, event| host.events.lock().unwrap().push(event))
    }

    pub(crate) fn builder<Stage>(&self) -> Builder<(), (), Stage> {
        Backend::builder("todo", ORIGIN).runtime(self.clone())
    }

    pub(crate) fn client(&self) -> Client {
        Client::of(self.builder().oauth(self.oauth()))
    }
}

impl Runtime for Host {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(1_800_000_000_000 + self.millis.load(SeqCst))
    }

    /// Tokio's clock is paused, so this ends as soon as nothing else can run.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let host = self.clone();
        Box::pin(async move {
            tokio::time::sleep(duration).await;
            host.millis.fetch_add(duration.as_millis() as u64, SeqCst);
        })
    }

    fn spawn(&self, future: BoxFuture<'static, ()>) {
        tokio::spawn(future);
    }
}

impl Store for Host {
    fn load<'a>(&'a self, keys: &'a [String]) -> StoreFuture<'a, Vec<Option<Record>>> {
        self.loads.lock().unwrap().push(keys.to_vec());
        if self.store_is_down.load(SeqCst) {
            return Box::pin(async { Err(StoreError::unavailable("unplugged")) });
        }
        self.records.load(keys)
    }

    fn commit(&self, commit: Commit) -> StoreFuture<'_, Outcome> {
        self.commits.lock().unwrap().push(commit.clone());
        Box::pin(async move {
            let _turn = self.disk.lock().await;
            self.records.commit(commit).await
        })
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Entry>> {
        self.records.scan(scan)
    }

    fn remove_expired(&self, now: u64, limit: usize) -> StoreFuture<'_, usize> {
        self.records.remove_expired(now, limit)
    }
}

impl Users for Host {
    type User = String;

    async fn user(&self, holder: &Holder, visit: Visit<'_>) -> Result<Option<String>, HostError> {
        if self.lookup_is_slow.swap(false, SeqCst) {
            tokio::task::yield_now().await;
        }
        let user = format!("{}{}", visit.tenant().key_label(), holder.subject);
        Ok((!self.user_is_disabled.load(SeqCst)).then_some(user))
    }

    async fn session(&self, visit: Visit<'_>) -> Result<Option<Session>, HostError> {
        Ok(visit.cookie("user").map(Session::new))
    }

    async fn sign_in(
        &self,
        credentials: &Credentials,
        _: Visit<'_>,
    ) -> Result<Option<Session>, HostError> {
        let cookie = format!("user={}", credentials.email()).parse()?;
        let session = Session::new(credentials.email()).set_cookie(cookie);
        Ok((credentials.password() == PASSWORD).then_some(session))
    }
}

/// Lets the tasks that a request left behind run.
pub(crate) async fn settle() {
    for _ in 0..4 {
        tokio::task::yield_now().await;
    }
}

pub(crate) struct Client {
    pub(crate) backend: Backend<(), String>,
    pub(crate) origin: &'static str,
    pub(crate) id: String,
    pub(crate) cookies: Vec<String>,
}

pub(crate) struct Tokens {
    pub(crate) code: String,
    pub(crate) access: String,
    pub(crate) refresh: String,
}

pub(crate) fn json(reply: &Response<String>) -> Value {
    serde_json::from_str(reply.body()).unwrap()
}

pub(crate) fn header<'a, B>(reply: &'a Response<B>, name: &str) -> &'a str {
    reply
        .headers()
        .get(name)
        .map_or("", |value| value.to_str().unwrap())
}

pub(crate) fn between(text: &str, start: &str, end: char) -> String {
    let (_, rest) = text
        .split_once(start)
        .unwrap_or_else(|| panic!("no {start} in {text}"));
    rest.split(end).next().unwrap().to_owned()
}

impl Client {
    pub(crate) fn of(builder: Builder<(), String>) -> Self {
        let builder = builder.action(WHO, async |call, _| Ok(call.user().clone()));
        let backend = builder.action(SAVE, async |_, _| Ok(true)).build().unwrap();
        Self {
            backend,
            origin: ORIGIN,
            id: String::new(),
            cookies: Vec::new(),
        }
    }

    pub(crate) async fn open(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Response<Body> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("host", &self.origin[8..]);
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        self.backend
            .handle(
                request
                    .body(Full::new(Bytes::from(body.to_owned())))
                    .unwrap(),
            )
            .await
    }

    pub(crate) async fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Response<String> {
        let (head, body) = self.open(method, path, headers, body).await.into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        Response::from_parts(head, String::from_utf8(body.into()).unwrap())
    }

    pub(crate) async fn browse(
        &mut self,
        method: &str,
        path: &str,
        body: &str,
    ) -> Response<String> {
        let reply = self
            .send(method, path, &[("cookie", &self.cookies.join("; "))], body)
            .await;
        let lines = reply.headers().get_all("set-cookie").iter();
        self.cookies
            .extend(lines.map(|line| between(line.to_str().unwrap(), "", ';')));
        reply
    }

    pub(crate) async fn submit(&mut self, page: &Response<String>, fields: &str) -> String {
        let proof = between(page.body(), "name=\"proof\" value=\"", '"');
        let action = between(page.body(), "action=\"", '"');
        header(
            &self
                .browse("POST", &action, &format!("proof={proof}&{fields}"))
                .await,
            "location",
        )
        .to_owned()
    }

    pub(crate) async fn authorize(&mut self) -> Response<String> {
        let query =
            format!("response_type=code&code_challenge={CHALLENGE}&code_challenge_method=S256");
        self.browse(
            "GET",
            &format!("/__clank/oauth/authorize?{query}&client_id={}", self.id),
            "",
        )
        .await
    }

    /// Registers if it has no id, signs in as Ada, consents and redeems the code.
    pub(crate) async fn connect(&mut self, decision: &str) -> Tokens {
        if self.id.is_empty() {
            let metadata = r#"{"redirect_uris": ["http://127.0.0.1/callback"]}"#;
            let registered = self
                .send("POST", "/__clank/oauth/register", &[], metadata)
                .await;
            self.id = between(registered.body(), "\"client_id\":\"", '"');
        }
        self.cookies.clear();
        let sign_in = self.authorize().await;
        self.submit(&sign_in, &format!("email=ada&password={PASSWORD}"))
            .await;
        let consent = self.authorize().await;
        let code = between(
            &self.submit(&consent, &format!("decision={decision}")).await,
            "code=",
            '&',
        );
        let reply = self
            .token(&format!(
                "authorization_code&code={code}&code_verifier={VERIFIER}"
            ))
            .await;
        Tokens::of(&reply, code)
    }

    pub(crate) async fn refresh(&self, tokens: &Tokens) -> Response<String> {
        self.token(&format!("refresh_token&refresh_token={}", tokens.refresh))
            .await
    }

    pub(crate) async fn token(&self, grant: &str) -> Response<String> {
        self.send(
            "POST",
            "/__clank/oauth/token",
            &[],
            &format!("client_id={}&grant_type={grant}", self.id),
        )
        .await
    }

    pub(crate) async fn initialize(&self, token: &str) -> Response<String> {
        let client = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}, "clientInfo": client});
        self.rpc(token, None, "initialize", params).await
    }

    pub(crate) async fn call(&self, token: &str, session: &str, tool: &str) -> Response<String> {
        self.rpc(token, Some(session), "tools/call", json!({"name": tool}))
            .await
    }

    pub(crate) async fn session(&self, token: &str) -> String {
        header(&self.initialize(token).await, "mcp-session-id").to_owned()
    }

    pub(crate) async fn rpc(
        &self,
        token: &str,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Response<String> {
        let bearer = format!("Bearer {token}");
        let mut headers = vec![
            ("authorization", &*bearer),
            ("content-type", "application/json"),
        ];
        headers.extend(session.map(|id| ("mcp-session-id", id)));
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.send("POST", "/__clank/mcp", &headers, &body.to_string())
            .await
    }
}

impl Tokens {
    pub(crate) fn of(reply: &Response<String>, code: String) -> Self {
        let member = |name: &str| between(reply.body(), &format!("\"{name}\":\""), '"');
        Self {
            code,
            access: member("access_token"),
            refresh: member("refresh_token"),
        }
    }
}
