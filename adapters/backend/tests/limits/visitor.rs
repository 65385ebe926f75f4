//! A protected app, and a user with a browser and an OAuth client.

use std::sync::atomic::AtomicUsize;

use bytes::Bytes;
use http::Method;
use http_body_util::Full;
use mcp_backend::{
    Builder, KeyRing,
    oauth::{Config, Credentials, Holder, HostError, OAuth, Rotation, Session, Users, Visit},
    store::MemoryStore,
};
use serde_json::{Value, json};

use crate::app::{self, App, Client, Reply, head, send};

pub(crate) const PASSWORD: &str = "correct-horse";
pub(crate) const CALLBACK: &str = "http://127.0.0.1/callback";
/// RFC 7636, appendix B.
const PKCE: (&str, &str) = (
    "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk",
    "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM",
);

struct Everyone;

impl Users for Everyone {
    type User = ();

    async fn user(&self, _: &Holder, _: Visit<'_>) -> Result<Option<()>, HostError> {
        Ok(Some(()))
    }

    async fn session(&self, visit: Visit<'_>) -> Result<Option<Session>, HostError> {
        Ok(visit.cookie("user").map(Session::new))
    }

    async fn sign_in(
        &self,
        typed: &Credentials,
        _: Visit<'_>,
    ) -> Result<Option<Session>, HostError> {
        Ok((typed.password() == PASSWORD).then(|| Session::new(typed.email())))
    }
}

pub(crate) fn protected() -> App {
    protected_with(|_| {})
}

pub(crate) fn protected_with(change: impl FnOnce(&mut Config)) -> App {
    protected_from(app::builder(), |oauth| oauth.configure(change))
}

pub(crate) fn protected_from(
    builder: Builder<AtomicUsize, (), mcp_backend::Unfilled>,
    change: impl FnOnce(OAuth<()>) -> OAuth<()>,
) -> App {
    let oauth = OAuth::new(
        MemoryStore::new(),
        KeyRing::generate(),
        Everyone,
        Rotation::Strict,
    );
    app::finish(builder.oauth(change(oauth)))
}

pub(crate) async fn register(app: &App, metadata: &Value) -> Reply {
    let head = head(Method::POST, "/__clank/oauth/register", None);
    send(app, head, Full::new(Bytes::from(metadata.to_string()))).await
}

pub(crate) async fn new_client(app: &App) -> String {
    let registered = register(app, &json!({ "redirect_uris": [CALLBACK] })).await;
    registered.json().await["client_id"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// What follows `start` in `text`, up to a quote, a semicolon or an ampersand.
pub(crate) fn after(text: &str, start: &str) -> String {
    let (_, rest) = text
        .split_once(start)
        .unwrap_or_else(|| panic!("no {start} in {text}"));
    rest.split(['"', ';', '&']).next().unwrap().to_owned()
}

#[derive(Clone)]
pub(crate) struct Visitor {
    pub(crate) app: App,
    pub(crate) client_id: String,
    pub(crate) peer: Option<usize>,
    cookies: Vec<String>,
}

impl Visitor {
    pub(crate) fn anonymous(app: &App, client_id: &str) -> Self {
        Self {
            app: app.clone(),
            client_id: client_id.to_owned(),
            peer: None,
            cookies: Vec::new(),
        }
    }

    pub(crate) fn named(app: &App, client_id: &str, user: &str) -> Self {
        let cookies = vec![format!("user={user}")];
        Self {
            cookies,
            ..Self::anonymous(app, client_id)
        }
    }

    /// With a client that has just registered.
    pub(crate) async fn signed_in(app: &App, user: &str) -> Self {
        Self::named(app, &new_client(app).await, user)
    }

    pub(crate) async fn browse(&mut self, method: Method, path: &str, body: String) -> Reply {
        let head = head(method, &format!("/__clank/oauth/{path}"), self.peer);
        let head = head.header("cookie", self.cookies.join("; "));
        let reply = send(&self.app, head, Full::new(Bytes::from(body))).await;
        for line in reply.0.headers().get_all("set-cookie") {
            let cookie = after(line.to_str().unwrap(), "");
            let name = &cookie[..=cookie.find('=').unwrap()];
            self.cookies.retain(|old| !old.starts_with(name));
            self.cookies.push(cookie);
        }
        reply
    }

    /// Opens the authorization page, with `more` at the end of the query.
    pub(crate) async fn authorize(&mut self, more: &str) -> Reply {
        let (id, challenge) = (&self.client_id, PKCE.1);
        let path = format!(
            "authorize?response_type=code&client_id={id}&code_challenge_method=S256\
             &code_challenge={challenge}{more}"
        );
        self.browse(Method::GET, &path, String::new()).await
    }

    /// The proof of the form on that page: the one to sign in, or the one to consent.
    pub(crate) async fn form(&mut self) -> String {
        after(
            &self.authorize("").await.text().await,
            "name=\"proof\" value=\"",
        )
    }

    pub(crate) async fn approve(&mut self, proof: &str) -> Reply {
        let fields = format!("proof={proof}&decision=approve");
        self.browse(Method::POST, "authorize", fields).await
    }

    pub(crate) async fn code(&mut self) -> String {
        let proof = self.form().await;
        after(self.approve(&proof).await.header("location"), "code=")
    }

    pub(crate) async fn redeem(&mut self, code: &str) -> Reply {
        self.token(&format!(
            "authorization_code&code={code}&code_verifier={}",
            PKCE.0
        ))
        .await
    }

    pub(crate) async fn refresh(&mut self, tokens: &Value) -> Reply {
        let token = tokens["refresh_token"].as_str().unwrap();
        self.token(&format!("refresh_token&refresh_token={token}"))
            .await
    }

    async fn token(&mut self, grant: &str) -> Reply {
        let fields = format!("client_id={}&grant_type={grant}", self.client_id);
        self.browse(Method::POST, "token", fields).await
    }

    pub(crate) async fn tokens(&mut self) -> Value {
        let code = self.code().await;
        self.redeem(&code).await.json().await
    }

    pub(crate) fn agent(&self, tokens: &Value) -> Client {
        Client::bearing(&self.app, tokens["access_token"].as_str().unwrap())
    }

    /// An agent with a new grant.
    pub(crate) async fn connect(&mut self) -> Client {
        let tokens = self.tokens().await;
        self.agent(&tokens)
    }
}
