//! How a call ends: by a disconnect or a cancellation, a shutdown, or its timeout.

use mcp_protocol::*;
use serde_json::json;

use crate::harness::*;

/// `open` is a mutation, `look` a query, and `draft` a mutation that is safe to drop.
fn pair() -> Pair {
    let tool = |name| Tool::new(name, object(json!({})));
    let hints = ToolHints {
        read_only: true,
        destructive: false,
        idempotent: true,
        open_world: false,
    };
    let catalog = catalog()
        .tool(tool("look").hints(hints))
        .tool(tool("draft").safe_to_drop());
    Pair::new(catalog)
        .limited(|limits| limits.call_timeout = seconds(12))
        .able(json!({ "roots": {} }))
}

/// The code of the reason for which the first handler was dropped.
fn dropped(host: &Host) -> Option<&str> {
    host.handlers()[0]
        .dropped
        .as_ref()
        .map(|reason| &*reason.code)
}

/// A call of `tool` whose 2026-07-28 client has gone, and one that a legacy client has cancelled.
fn abandoned(tool: &str) -> [Host; 2] {
    let mut disconnected = pair().call(tool, json!({})).started();
    disconnected.disconnect(0);
    let legacy = pair().speaking("2025-06-18");
    let mut cancelled = legacy.call(tool, json!({})).started();
    legacy.cancel(json!(1)).to(&mut cancelled);
    [disconnected, cancelled]
}

#[test]
fn a_cancellation_drops_what_is_safe_to_drop() {
    for mut host in ["look", "draft"].into_iter().flat_map(abandoned) {
        assert_eq!(dropped(&host), Some("CANCELLED"));
        assert!(host.messages(0).is_empty());
        host.advance(seconds(60));
        assert!(host.is_idle());
    }
}

#[test]
fn a_cancelled_mutation_is_told_and_runs_to_its_end_and_its_result_goes_nowhere() {
    for mut host in abandoned("open") {
        host.advance(seconds(11));
        assert!(host.handlers()[0].is_told_to_stop && dropped(&host).is_none());
        assert!(!host.is_done(0));
        host.finish(0, done());
        assert!(host.messages(0).is_empty() && host.is_done(0));
        assert_eq!(host.activity[0].outcome, ActivityOutcome::Ok);
    }
    for mut host in abandoned("open") {
        host.advance(seconds(12));
        assert_eq!(dropped(&host), Some("TIMED_OUT"));
        assert!(host.messages(0).is_empty());
    }
}

#[test]
fn a_legacy_disconnect_stops_nothing() {
    let mut host = pair()
        .speaking("2025-11-25")
        .call("look", json!({}))
        .started();
    host.disconnect(0);
    assert!(!host.handlers()[0].is_told_to_stop && dropped(&host).is_none());
}

#[test]
fn a_cancelled_call_that_waits_for_input_never_runs_again() {
    let pair = pair().speaking("2025-11-25");
    let mut host = pair.call("open", json!({})).started();
    host.finish(
        0,
        Outcome::InputRequired(InputRequired::new([("r", InputRequest::roots())])),
    );
    let id = host.messages(0)[0]["id"].take();
    pair.cancel(json!(1)).to(&mut host);
    pair.post(json!({ "jsonrpc": "2.0", "id": id, "result": { "roots": [] } }).to_string())
        .to(&mut host);
    assert_eq!(host.messages(0)[0]["params"]["requestId"], id);
    assert!(host.handlers().len() == 1 && host.is_done(0));
}

#[test]
fn a_call_that_is_past_its_timeout_before_it_starts_never_runs() {
    let pair = pair();
    let entropy = || [0; 16];
    let context = Context::new(&pair.caller, pair.now(), &entropy);
    let line = pair.call("open", json!({})).request.into_body();
    let (job, _) = stdio::Connection::new([9; 16]).handle(&pair.server, &line, &context);
    let mut host = pair.restarted();
    host.advance(seconds(12));
    host.start(job);
    assert!(
        failure(&host.messages(0)[0])["message"]
            .to_string()
            .contains("did not start")
    );
    assert!(host.handlers().is_empty() && host.is_idle());
}

#[test]
fn the_timeout_drops_any_call_and_the_client_hears_that_it_may_have_run_in_part() {
    for tool in ["look", "draft", "open"] {
        let mut host = pair().call(tool, json!({})).started();
        host.advance(seconds(11));
        assert!(!host.handlers()[0].is_told_to_stop);
        host.advance(seconds(1));
        assert_eq!(dropped(&host), Some("TIMED_OUT"));
        assert!(
            failure(&host.got(0).json())["message"]
                .to_string()
                .contains("part of its work")
        );
        assert!(host.is_idle());
    }
}

#[test]
fn a_shutdown_refuses_what_has_not_started_and_ends_listeners() {
    let pair = pair();
    let listen = || pair.listen(json!({ "toolsListChanged": true }));
    let mut host = listen().started();
    let shutdown = host.shut_down(seconds(5));
    assert_eq!(pair.call("open", json!({})).at(&mut host).status, 503);
    assert_eq!(listen().at(&mut host).status, 503);
    assert_eq!(host.messages(0)[1]["result"]["resultType"], "complete");
    assert!(host.handlers().is_empty() && host.is_done(shutdown));
}

#[test]
fn a_shutdown_waits_for_running_calls_and_tells_only_mutations() {
    for (tool, is_told) in [("look", false), ("open", true)] {
        let mut host = pair().call(tool, json!({})).started();
        let shutdown = host.shut_down(seconds(5));
        host.advance(seconds(4));
        assert_eq!(host.handlers()[0].is_told_to_stop, is_told);
        assert!(!host.is_done(shutdown));
        host.finish(0, done());
        assert_eq!(host.got(0).result()["content"][0]["text"], "done");
        assert!(host.is_idle());
    }
}

#[test]
fn past_the_grace_only_a_query_is_told_to_try_again() {
    for (tool, status, is_dropped) in [
        ("look", 503, true),
        ("draft", 200, true),
        ("open", 200, false),
    ] {
        let mut host = pair().call(tool, json!({})).started();
        let shutdown = host.shut_down(seconds(5));
        host.advance(seconds(5));
        let got = host.got(0);
        assert_eq!((got.status, dropped(&host).is_some()), (status, is_dropped));
        assert!(status == 503 || failure(&got.json())["code"] == "INTERRUPTED");
        assert_eq!(host.is_done(shutdown), is_dropped);
        host.advance(seconds(5));
        assert!(host.is_done(shutdown));
    }
}
