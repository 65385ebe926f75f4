use std::time::Duration;

use ::http::Method;
use mcp_protocol::*;
use serde_json::json;

use crate::harness::*;

fn ping(host: &Pair) -> u16 {
    host.request("ping", json!({})).got().status
}

#[test]
fn initialize_negotiates_from_the_body() {
    let host = Pair::new(catalog());
    let others = ["2024-11-05", MODERN, "tomorrow"].map(|asked| (asked, "2025-11-25"));
    for (asked, settled) in LEGACY
        .map(|version| (version, version))
        .into_iter()
        .chain(others)
    {
        for header in ["1999-01-01", asked] {
            assert_eq!(
                host.initialize(asked)
                    .header("mcp-protocol-version", header)
                    .got()
                    .result()["protocolVersion"],
                settled
            );
        }
    }
}

#[test]
fn the_session_decides_the_version_whatever_known_one_the_header_names() {
    let host = Pair::new(catalog()).speaking("2025-06-18");
    assert_eq!(
        host.call("open", json!({}))
            .exchange()
            .invocation()
            .client()
            .version(),
        Version::V2025_06_18
    );
    assert_eq!(
        host.call("open", json!({}))
            .header("mcp-protocol-version", "2025-03-26")
            .exchange()
            .invocation()
            .client()
            .version(),
        Version::V2025_06_18
    );
    assert_eq!(
        host.call("open", json!({}))
            .header("mcp-protocol-version", "tomorrow")
            .got()
            .status,
        400
    );
    assert_eq!(
        host.call("open", json!({}))
            .without("mcp-session-id")
            .got()
            .status,
        400
    );
}

#[test]
fn a_session_belongs_to_one_user_at_one_app_and_carries_no_authority() {
    let host = Pair::new(catalog())
        .by(user("ada", &["write"]))
        .speaking("2025-11-25");
    for other in [
        user("bo", &["write"]),
        Caller::anonymous(URL),
        Caller::user("https://other.example", "ada", Vec::new()),
    ] {
        assert_eq!(ping(&host.by(other)), 404);
    }
    let narrowed = host.by(user("ada", &[]));
    assert_eq!(
        (
            ping(&narrowed),
            narrowed.call("write", json!({})).got().status
        ),
        (200, 403)
    );
}

#[test]
fn any_change_to_a_session_id_ends_it() {
    let host = Pair::new(catalog()).speaking("2025-11-25");
    let id = host.client.headers[SESSION].to_str().unwrap().to_owned();
    for at in 0..id.len() {
        let mut changed = id.clone().into_bytes();
        changed[at] = if changed[at] == b'A' { b'B' } else { b'A' };
        assert_eq!(
            host.request("ping", json!({}))
                .header("mcp-session-id", changed)
                .got()
                .status,
            404,
            "{at}"
        );
        assert_eq!(
            host.request("ping", json!({}))
                .header("mcp-session-id", &id[..at])
                .got()
                .status,
            404,
            "{at}"
        );
    }
}

#[test]
fn a_session_outlives_its_process_and_a_new_key_but_not_its_lifetime() {
    let host = Pair::new(catalog()).speaking("2025-11-25");
    let restarted = |keys| host.serving(Server::new(catalog().build().unwrap(), keys));
    assert_eq!(
        ping(&restarted(KeyRing::new([2; 32]).with_older([1; 32]))),
        200
    );
    assert_eq!(ping(&restarted(KeyRing::new([2; 32]))), 404);
    let month = Duration::from_secs(30 * 86_400);
    assert_eq!(
        (
            ping(&host.later(month - Duration::from_millis(1))),
            ping(&host.later(month))
        ),
        (200, 404)
    );
}

#[test]
fn a_deploy_ends_no_session_and_its_stream_is_told() {
    let host = Pair::new(catalog()).speaking("2025-11-25");
    assert!(
        host.post("")
            .method(Method::GET)
            .listener()
            .greeting()
            .is_empty()
    );

    let deployed = host.serving(
        host.server
            .clone()
            .with_catalog(catalog().prompt(Prompt::new("new")).build().unwrap()),
    );
    let told: Vec<_> = deployed
        .post("")
        .method(Method::GET)
        .listener()
        .greeting()
        .iter()
        .map(|frame| json(frame)["method"].take())
        .collect();
    assert_eq!(
        told,
        ["tools", "prompts", "resources"]
            .map(|list| json!(format!("notifications/{list}/list_changed")))
    );
    assert_eq!(ping(&deployed), 200);
    assert_eq!(
        ping(&deployed.serving(deployed.server.clone().ending_stale_sessions())),
        404
    );
}

#[test]
fn the_record_holds_the_log_level_and_the_end() {
    let mut host = Pair::new(catalog()).speaking("2025-11-25");
    let logs = |host: &Pair, level| {
        host.call("open", json!({}))
            .exchange()
            .log(level, json!(0))
            .is_some()
    };
    assert!(logs(&host, LogLevel::Info) && !logs(&host, LogLevel::Debug));

    let store = |host: &mut Pair, update: &SessionUpdate| {
        let record = host.host.records.entry(update.session()).or_default();
        update.apply(record).unwrap();
    };
    let update = host
        .request("logging/setLevel", json!({ "level": "error" }))
        .update();
    store(&mut host, &update);
    assert!(logs(&host, LogLevel::Error) && !logs(&host, LogLevel::Warning));

    let (running, delete) = (
        host.call("open", json!({})).exchange(),
        host.post("").method(Method::DELETE).update(),
    );
    store(&mut host, &delete);
    assert_eq!(ping(&host), 404);
    assert!(running.is_cancelled_by(&delete.signal()));
}

#[test]
fn subscriptions_are_bounded() {
    let host = Pair::new(catalog().template(ResourceTemplate::new("app://n/{n}", "n")))
        .speaking("2025-11-25");
    let mut record = SessionRecord::default();
    let mut subscribe = |n| {
        host.request(
            "resources/subscribe",
            json!({ "uri": format!("app://n/{n}") }),
        )
        .update()
        .apply(&mut record)
    };
    assert!((0..100).chain([0]).all(|n| subscribe(n).is_ok()));
    assert!(
        body(subscribe(100).unwrap_err())
            .to_string()
            .contains("limit of 100")
    );
}

#[test]
fn a_cancellation_reaches_only_its_own_sessions_request() {
    let host = Pair::new(catalog());
    let (one, other) = (host.speaking("2025-11-25"), host.speaking("2025-11-25"));
    let cancel = |host: &Pair, id| {
        host.post(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }).to_string()).signal()
    };
    let running = one.call("open", json!({})).exchange();
    assert!(running.is_cancelled_by(&cancel(&one, json!(1))));
    assert!(
        !running.is_cancelled_by(&cancel(&one, json!("1")))
            && !running.is_cancelled_by(&cancel(&other, json!(1)))
    );
}

#[test]
fn an_id_that_anyone_can_sign_never_names_another_users_session() {
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

    let pair = Pair::new(catalog());
    let pair = pair.serving(pair.server.clone().with_ephemeral_keys());
    let ada = pair.by(user("ada", &[])).speaking(LEGACY[0]);
    let id = BASE64_URL_SAFE_NO_PAD
        .decode(&ada.client.headers[SESSION])
        .unwrap();
    for (name, status) in [("ada", 200), ("bo", 404)] {
        let caller = user(name, &[]);
        let signed = testing::forge::session_id(&pair.server, &caller, &id[4..id.len() - 16]);
        let sender = ada.by(caller);
        let got = sender
            .request("ping", json!({}))
            .header(SESSION, signed)
            .got();
        assert_eq!(got.status, status);
    }
}
