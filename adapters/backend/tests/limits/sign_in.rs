//! The built-in sign-in form.

use std::time::Duration;

use mcp_backend::testing::{Form, PASSWORD, Reply};
use serde_json::json;

use crate::{
    app::{App, MILLISECOND, client_at, pass},
    bounds::within,
    visitor::{Visitor, protected},
};

async fn browser(app: &App, peer: usize) -> Visitor {
    let mut visitor = Visitor::new(client_at(app, peer));
    visitor.register(json!({})).await;
    visitor
}

async fn submit(browser: &mut Visitor, form: &Form, email: &str, password: &str) -> Reply {
    let fields = format!("email={email}&password={password}");
    let reply = browser.submit(form, &fields).await;
    // The session ends at once, so that the browser is shown the form again.
    browser.cookies.remove("user");
    reply
}

async fn sign_in(browser: &mut Visitor, email: &str, password: &str) -> Reply {
    let form = browser.form("").await;
    submit(browser, &form, email, password).await
}

fn is_signed_in(reply: &Reply) -> bool {
    reply.0.status().is_redirection()
}

#[test]
fn a_password_may_be_wrong_10_times_in_15_minutes() {
    within(2, async || {
        let app = protected();
        let (mut known, mut stranger) = (browser(&app, 1).await, browser(&app, 1).await);
        assert!(is_signed_in(&sign_in(&mut known, "ada", PASSWORD).await));

        let form = stranger.form("").await;
        for _ in 0..10 {
            submit(&mut stranger, &form, "ada", "guess")
                .await
                .assert(403, "is wrong")
                .await;
        }
        for _ in 10..1_000 {
            let reply = submit(&mut stranger, &form, "ADA", PASSWORD).await;
            assert_eq!(reply.header("retry-after"), "900");
            reply.assert(429, "failed 10 times").await;
        }
        assert!(is_signed_in(&sign_in(&mut known, "ada", PASSWORD).await));
        assert!(is_signed_in(
            &sign_in(&mut browser(&app, 2).await, "ada", PASSWORD).await
        ));
        assert!(is_signed_in(
            &sign_in(&mut browser(&app, 1).await, "bob", PASSWORD).await
        ));

        pass(Duration::from_mins(15) - MILLISECOND).await;
        assert_eq!(
            sign_in(&mut stranger, "ada", PASSWORD)
                .await
                .header("retry-after"),
            "1"
        );
        pass(MILLISECOND).await;
        assert!(is_signed_in(&sign_in(&mut stranger, "ada", PASSWORD).await));
    });
}

#[test]
fn the_form_lasts_5_minutes() {
    within(2, async || {
        let (app, limit) = (protected(), Duration::from_mins(5));
        for wait in [limit - MILLISECOND, limit, 100 * limit] {
            let mut browser = browser(&app, 1).await;
            let form = browser.form("").await;
            pass(wait).await;
            match submit(&mut browser, &form, "ada", PASSWORD).await {
                reply if wait < limit => assert!(is_signed_in(&reply)),
                reply => reply.assert(403, "had expired").await,
            }
        }
    });
}
