//! A protected app, and a user with a browser and an OAuth client.

use std::sync::atomic::AtomicUsize;

use mcp_backend::{
    Builder, KeyRing,
    oauth::{Config, OAuth, Rotation},
    store::MemoryStore,
    testing::{Everyone, OAuthClient, PASSWORD, Reply, Tokens},
};
use serde_json::{Value, json};

use crate::app::{self, App, Client, client_of};

pub(crate) const CALLBACK: &str = "http://127.0.0.1/callback";

pub(crate) type Visitor = OAuthClient<AtomicUsize>;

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
        Everyone(drop),
        Rotation::Strict,
    );
    app::finish(builder.oauth(change(oauth)))
}

pub(crate) async fn register(app: &App, metadata: &Value) -> Reply {
    let (client, body) = (client_of(app), metadata.to_string());
    client
        .fetch("POST", "/__clank/oauth/register", &[], &body)
        .await
}

pub(crate) async fn new_client(app: &App) -> String {
    let mut visitor = anonymous(app, "");
    visitor.register(json!({})).await;
    visitor.id
}

pub(crate) fn anonymous(app: &App, client_id: &str) -> Visitor {
    Visitor {
        id: client_id.to_owned(),
        ..Visitor::new(client_of(app))
    }
}

pub(crate) fn named(app: &App, client_id: &str, user: &str) -> Visitor {
    Visitor {
        cookies: [("user".to_owned(), user.to_owned())].into(),
        ..anonymous(app, client_id)
    }
}

/// A user with a client that has just registered.
pub(crate) async fn signed_in(app: &App, user: &str) -> Visitor {
    named(app, &new_client(app).await, user)
}

/// What a visitor who is signed in can get.
pub(crate) trait Grants {
    async fn code(&mut self) -> String;
    async fn tokens(&mut self) -> Tokens;
    /// An agent with a new grant.
    async fn connect(&mut self) -> Client;
}

impl Grants for Visitor {
    async fn code(&mut self) -> String {
        let form = self.form("").await;
        self.approve(&form).await
    }

    async fn tokens(&mut self) -> Tokens {
        let user = self.cookies["user"].clone();
        self.sign_in(&user, PASSWORD, &[]).await
    }

    async fn connect(&mut self) -> Client {
        let tokens = self.tokens().await;
        self.http.with_token(&tokens.access_token)
    }
}
