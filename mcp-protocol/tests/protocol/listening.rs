use mcp_protocol::*;
use serde_json::{Value, json};

use crate::harness::*;

const ID: &str = "io.modelcontextprotocol/subscriptionId";

/// What the listener on the connection 0 is sent because of `signal`.
fn hears(host: &mut Host, signal: Signal) -> Option<Value> {
    host.read_all(0);
    host.notify(signal);
    let message = host.messages(0).pop();
    assert!(!host.connections()[0].is_closed, "it ended");
    message
}

fn notes() -> Change {
    Change::Resource("app://notes".to_owned())
}

#[test]
fn a_listener_is_acknowledged_first_and_hears_only_what_it_asked_for() {
    let mut listener = Pair::new(catalog()).listen(json!({ "toolsListChanged": true, "resourceSubscriptions": ["app://notes", "app://none"] })).started();
    let greeting = listener.messages(0).remove(0);
    assert_eq!(
        greeting["method"],
        "notifications/subscriptions/acknowledged"
    );
    assert_eq!(
        greeting["params"],
        json!({ "_meta": { ID: 1 }, "notifications": { "toolsListChanged": true, "resourceSubscriptions": ["app://notes"] } })
    );

    assert_eq!(
        hears(&mut listener, Signal::changed(Change::Tools)).unwrap()["params"],
        json!({ "_meta": { ID: 1 } })
    );
    assert_eq!(
        hears(&mut listener, Signal::changed(notes())).unwrap()["params"],
        json!({ "_meta": { ID: 1 }, "uri": "app://notes" })
    );
    for change in [
        Change::Prompts,
        Change::Resources,
        Change::Resource("app://none".to_owned()),
    ] {
        assert_eq!(hears(&mut listener, Signal::changed(change)), None);
    }
}

#[test]
fn a_change_for_one_user_reaches_no_other() {
    let mut listener = Pair::new(catalog())
        .by(user("ada", &[]))
        .listen(json!({ "resourceSubscriptions": ["app://notes"] }))
        .started();
    assert!(hears(&mut listener, Signal::changed_for("ada", notes())).is_some());
    assert_eq!(
        hears(&mut listener, Signal::changed_for("bo", notes())),
        None
    );
}

#[test]
fn with_nothing_to_offer_a_listener_ends_with_a_result() {
    let host = Pair::new(catalog()).hiding("app://notes");
    let mut host = host
        .listen(json!({ "resourceSubscriptions": ["app://notes"], "toolsListChanged": false }))
        .started();
    let result = host.messages(0)[1]["result"].take();
    assert!(host.connections()[0].is_closed && host.is_idle());
    assert_eq!(
        (&result["resultType"], &result["_meta"][ID]),
        (&json!("complete"), &json!(1))
    );
}

#[test]
fn a_legacy_stream_follows_its_sessions_subscriptions_until_a_newer_one_opens() {
    let pair = Pair::new(catalog()).speaking("2025-06-18");
    let mut host = pair.get().started();
    assert_eq!(hears(&mut host, Signal::changed(notes())), None);
    for (method, heard) in [
        ("resources/subscribe", true),
        ("resources/unsubscribe", false),
    ] {
        pair.request(method, json!({ "uri": "app://notes" }))
            .to(&mut host);
        assert_eq!(hears(&mut host, Signal::changed(notes())).is_some(), heard);
    }
    let newer = pair.get().to(&mut host);
    host.notify(Signal::changed(Change::Tools));
    assert_eq!((host.messages(0).len(), host.messages(newer).len()), (0, 1));
    assert!(host.connections()[0].is_closed);
}

#[test]
fn a_listener_keeps_a_short_id_and_nothing_else_of_its_request() {
    let host = Pair::new(catalog());
    let with_id = |length: usize| {
        let mut request = json(
            host.client
                .clone()
                .request(
                    "subscriptions/listen",
                    json!({ "notifications": { "toolsListChanged": true } }),
                )
                .body(),
        );
        request["id"] = "i".repeat(length - 2).into();
        host.client.mirrored(request.to_string())
    };
    let request = with_id(256);
    let mut listening = host.restarted();
    listening.send(&request);
    assert!(listening.messages(0)[0]["params"]["_meta"][ID].is_string());
    assert!(request.body().is_unique());

    let refused = host.restarted().serve(&with_id(257), |_| Outcome::Fault);
    assert!(
        json(refused.body())["error"]["message"]
            .as_str()
            .unwrap()
            .contains("256 bytes")
    );
}
