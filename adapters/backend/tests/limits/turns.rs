//! Floods of slow OAuth work: turns go round, and what has not begun goes with its client.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use mcp_backend::{
    KeyRing,
    oauth::{Credentials, Holder, HostError, OAuth, Rotation, Session, Users, Visit},
    store::{Commit, Entry, MemoryStore, Outcome, Record, Scan, Store, StoreFuture},
    testing::{Everyone, PASSWORD, Reply},
};
use serde_json::json;
use tokio::{sync::Mutex, task::JoinSet};

use crate::{
    app::{self, App, MILLISECOND, client_at, pass},
    bounds::within,
    visitor::{CALLBACK, Grants, Visitor, named, register, signed_in},
};

/// A host whose password checks take 100 ms, and whose store makes one commit in 10 ms. It counts
/// the work that has begun.
#[derive(Clone, Default)]
struct Slow {
    store: MemoryStore,
    disk: Arc<Mutex<()>>,
    checks: Arc<AtomicUsize>,
    commits: Arc<AtomicUsize>,
    events: Arc<AtomicUsize>,
}

type Found<T> = Result<Option<T>, HostError>;

impl Users for Slow {
    type User = ();

    async fn user(&self, _: &Holder, _: Visit<'_>) -> Found<()> {
        Ok(Some(()))
    }

    async fn session(&self, visit: Visit<'_>) -> Found<Session> {
        Everyone(drop).session(visit).await
    }

    async fn sign_in(&self, typed: &Credentials, visit: Visit<'_>) -> Found<Session> {
        self.checks.fetch_add(1, SeqCst);
        pass(100 * MILLISECOND).await;
        Everyone(drop).sign_in(typed, visit).await
    }
}

impl Store for Slow {
    fn load<'a>(&'a self, keys: &'a [String]) -> StoreFuture<'a, Vec<Option<Record>>> {
        self.store.load(keys)
    }

    fn commit(&self, commit: Commit) -> StoreFuture<'_, Outcome> {
        Box::pin(async {
            self.commits.fetch_add(1, SeqCst);
            let _disk = self.disk.lock().await;
            pass(10 * MILLISECOND).await;
            self.store.commit(commit).await
        })
    }

    fn scan<'a>(&'a self, scan: &'a Scan) -> StoreFuture<'a, Vec<Entry>> {
        self.store.scan(scan)
    }

    fn remove_expired(&self, now: u64, limit: usize) -> StoreFuture<'_, usize> {
        self.store.remove_expired(now, limit)
    }
}

fn slow_app() -> (App, Slow) {
    let slow = Slow::default();
    let events = slow.events.clone();
    let oauth = OAuth::new(
        slow.clone(),
        KeyRing::generate(),
        slow.clone(),
        Rotation::Strict,
    )
    .on_event(move |_, _| _ = events.fetch_add(1, SeqCst));
    (app::finish(app::builder().oauth(oauth)), slow)
}

/// Sends `count` requests together, and lets each get as far as it can at this instant.
async fn flood<F: Future<Output = Reply> + Send + 'static>(
    count: usize,
    request: impl Fn(usize) -> F,
) -> JoinSet<Reply> {
    let requests = (0..count).map(request).collect();
    pass(MILLISECOND).await;
    requests
}

fn copy(visitor: &Visitor) -> Visitor {
    Visitor {
        id: visitor.id.clone(),
        cookies: visitor.cookies.clone(),
        ..Visitor::new(visitor.http.clone())
    }
}

async fn browser(app: &App, peer: usize) -> Visitor {
    let mut visitor = Visitor::new(client_at(app, peer));
    visitor.register(json!({})).await;
    visitor
}

async fn guess(browser: &mut Visitor, count: usize, email: fn(usize) -> String) -> JoinSet<Reply> {
    let form = browser.form("").await;
    let request = |number| {
        let (mut browser, form) = (copy(browser), form.clone());
        let fields = format!("email={}&password=guess", email(number));
        async move { browser.submit(&form, &fields).await }
    };
    flood(count, request).await
}

async fn sign_in(browser: &mut Visitor, email: &str) {
    let (form, fields) = (
        browser.form("").await,
        format!("email={email}&password={PASSWORD}"),
    );
    browser.submit(&form, &fields).await.assert(303, "").await;
    browser.cookies.remove("user");
}

#[test]
fn abandoned_guesses_are_neither_checked_nor_counted() {
    within(8, async || {
        let (app, slow) = slow_app();
        let (mut eve, mut ada) = (browser(&app, 1).await, browser(&app, 1).await);
        for _ in 0..30 {
            let mut guesses = guess(&mut eve, 100, |number| format!("user{number}")).await;
            guesses.shutdown().await;
        }
        guess(&mut eve, 100, |_| "ada".into())
            .await
            .shutdown()
            .await;
        // The first four had begun, and still hold their turns.
        assert_eq!(slow.checks.load(SeqCst), 4);
        sign_in(&mut ada, "ada").await;
        assert_eq!(slow.checks.load(SeqCst), 5);
    });
}

#[test]
fn password_checks_go_round_and_256_may_wait() {
    within(16, async || {
        let (app, slow) = slow_app();
        let (mut eve, mut ada) = (browser(&app, 1).await, browser(&app, 1).await);
        let mut bob = browser(&app, 2).await;
        sign_in(&mut ada, "ada").await;

        let mut guesses = guess(&mut eve, 4 + 256 + 1, |number| format!("user{number}")).await;
        let refused = guesses.try_join_next().unwrap().unwrap();
        assert_eq!(refused.header("retry-after"), "1");
        refused.assert(503, "limit of 256").await;
        assert!(guesses.try_join_next().is_none());

        // Bob is at another peer. Ada shares Eve's, but her browser has signed in before.
        tokio::join!(sign_in(&mut bob, "bob"), sign_in(&mut ada, "ada"));
        assert!(slow.checks.load(SeqCst) <= 1 + 3 * 4);
    });
}

#[test]
fn abandoned_registrations_delay_no_refresh_and_no_registration() {
    within(8, async || {
        let (app, slow) = slow_app();
        let mut ada = signed_in(&app, "ada").await;
        let tokens = ada.tokens().await;
        let request = |_| {
            let app = app.clone();
            async move { register(&app, &json!({ "redirect_uris": [CALLBACK] })).await }
        };
        slow.commits.store(0, SeqCst);
        let disk = slow.disk.lock().await;
        for _ in 0..30 {
            flood(100, request).await.shutdown().await;
        }
        drop(disk);
        ada.refresh(&tokens).await.assert(200, "access_token").await;
        request(0).await.assert(201, "client_id").await;
        assert_eq!(slow.commits.swap(0, SeqCst), 3);

        // Those who stay connected delay only their own peer.
        let _waiting = flood(300, request).await;
        browser(&app, 2).await;
        assert!(slow.commits.load(SeqCst) <= 4);
    });
}

#[test]
fn a_user_who_floods_the_store_does_not_delay_another_at_the_same_peer() {
    within(16, async || {
        let (app, slow) = slow_app();
        let mut ada = signed_in(&app, "ada").await;
        let (tokens, mut eve) = (ada.tokens().await, named(&app, &ada.id, "eve"));
        let form = eve.form("").await;
        slow.commits.store(0, SeqCst);
        let request = |_| {
            let (mut eve, form) = (copy(&eve), form.clone());
            async move { eve.submit(&form, "decision=deny").await }
        };
        let _waiting = flood(300, request).await;
        assert_eq!(slow.commits.load(SeqCst), 32);
        ada.refresh(&tokens).await.assert(200, "access_token").await;
        assert!(slow.commits.load(SeqCst) <= 2 * 32 + 2);
    });
}

#[test]
fn a_commit_that_has_begun_is_finished_and_reported_after_a_hang_up() {
    within(2, async || {
        let (app, slow) = slow_app();
        let mut ada = signed_in(&app, "ada").await;
        let tokens = ada.tokens().await;
        slow.events.store(0, SeqCst);
        let revocation = tokio::time::timeout(MILLISECOND, ada.revoke(&tokens.refresh_token));
        assert!(revocation.await.is_err());
        pass(20 * MILLISECOND).await;
        assert_eq!(slow.events.load(SeqCst), 1);
        ada.refresh(&tokens)
            .await
            .assert(400, "invalid_grant")
            .await;
    });
}
