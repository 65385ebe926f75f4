//! The way from a handler to a client that may be slow, gone or back again.

use mcp_protocol::*;
use serde_json::{Value, json};

use crate::harness::*;

/// What the log lines in `body` say.
fn logged(body: &[u8]) -> Vec<Value> {
    let messages = messages(body).into_iter();
    Vec::from_iter(messages.map(|mut message| message["params"]["data"].take()))
}

fn legacy() -> Pair {
    let pair = Pair::new(catalog()).limited(|limits| limits.stream_buffer_bytes = 500);
    pair.speaking("2025-06-18")
}

/// A host whose first handler has logged a line, and the id of that event.
fn streaming(pair: &Pair) -> (Host, String) {
    let mut host = pair.talkative_call().started();
    host.log(0, "first");
    let id = event_ids(&host.read_all(0)).remove(0);
    (host, id)
}

#[test]
fn a_reply_is_plain_json_unless_something_precedes_it() {
    let pair = Pair::new(catalog());
    let mut quiet = pair.talkative_call().started();
    assert!(quiet.connections()[0].head.is_none());
    quiet.finish(0, done());
    assert_eq!(quiet.got(0).headers["content-type"], "application/json");

    let mut talkative = pair.talkative_call().started();
    talkative.log(0, "early");
    talkative.finish(0, done());
    talkative.log(0, "late");
    talkative.report(0, |call| call.progress(1.0, None, None));
    let got = talkative.got(0);
    assert_eq!(got.headers["content-type"], "text/event-stream");
    assert_eq!(logged(&got.text), [json!("early"), Value::Null]);
    assert!(quiet.is_idle() && talkative.is_idle());
}

#[test]
fn a_line_break_in_a_result_does_not_end_its_frame() {
    let raw = serde_json::value::RawValue::from_string("{\r\n}".into()).unwrap();
    let broken = || Outcome::Tool(ToolResult::structured(&raw).unwrap());
    let pair = Pair::new(catalog());
    let call = || pair.call("open", json!({}));
    let event = call()
        .header("accept", "text/event-stream")
        .ending(broken());

    let mut host = pair.restarted();
    host.send_line(&mut stdio::Connection::new([9; 16]), call().request.body());
    host.finish(0, broken());
    for frame in [event.text, host.read_all(0)] {
        assert!(
            !frame
                .trim_ascii_end()
                .iter()
                .any(|byte| b"\r\n".contains(byte))
        );
        assert_eq!(
            messages(&frame)[0]["result"]["structuredContent"],
            json!({})
        );
    }
}

#[test]
fn only_the_last_legacy_revision_is_primed_and_interrupted() {
    for (version, events, expected) in [
        ("2025-11-25", 2, &["1"][..]),
        ("2025-06-18", 2, &["1", "2"]),
        (MODERN, 0, &["1", "2"]),
    ] {
        let mut host = Pair::new(catalog())
            .speaking(version)
            .talkative_call()
            .started();
        let call = host.handlers()[0].call.clone();
        host.log(0, "1");
        host.with_endpoint(|endpoint, _, _| call.close_stream(endpoint));
        host.log(0, "2");
        let body = host.read_all(0);
        assert_eq!(logged(&body), expected);
        assert_eq!(event_ids(&body).len(), events);
        assert_eq!(host.connections()[0].is_closed, expected.len() == 1);
    }
}

#[test]
fn a_resumption_replays_what_follows_and_supersedes_the_old_connection() {
    let pair = legacy();
    let (mut host, first) = streaming(&pair);
    host.log(0, "2");
    host.log(0, "3");
    let rest = host.read_all(0);
    let stranger = pair.speaking("2025-06-18");
    assert_eq!(stranger.resume(&first).at(&mut host).status, 410);

    let resumed = pair.resume(&first).to(&mut host);
    assert_eq!(host.read(0), None);
    assert!(host.connections()[0].is_closed);
    assert_eq!(host.read_all(resumed), rest);
}

#[test]
fn a_slow_reader_fills_it_and_an_absent_one_loses_only_the_oldest() {
    let pair = legacy();
    let (mut host, first) = streaming(&pair);
    (0..20).for_each(|_| host.log(0, "waiting"));
    assert!(host.handlers()[0].unsent.len() > 10);
    assert_eq!(host.messages(0).len(), 20);

    (0..20).for_each(|_| host.log(0, "waiting"));
    host.disconnect(0);
    (0..1_000).for_each(|_| host.log(0, "unheard"));
    assert!(host.handlers()[0].unsent.is_empty());
    let resumed = pair.resume(&first).to(&mut host);
    assert!((1..=500).contains(&host.read_all(resumed).len()));

    host.disconnect(resumed);
    let text = "r".repeat(2_000);
    host.finish(0, Outcome::Tool(ToolResult::text(&*text)));
    let [reply] = &messages(&pair.resume(&first).at(&mut host).text)[..] else {
        panic!()
    };
    assert_eq!(reply["result"]["content"][0]["text"], text);
}

#[test]
fn a_resumption_that_skips_the_backlog_lets_the_handler_go_on() {
    let pair = legacy();
    let (mut host, first) = streaming(&pair);
    (0..20).for_each(|_| host.log(0, "waiting"));
    let resumed = pair.resume(&format!("{first}99")).to(&mut host);
    host.read_all(resumed);
    assert!(host.handlers()[0].unsent.is_empty());
}

#[test]
fn a_stream_can_be_resumed_within_the_resume_window_and_resume_bytes() {
    let pair = legacy()
        .limited(|limits| (limits.resume_window, limits.resume_bytes) = (seconds(9), 3_000));
    let mut host = pair.restarted();
    let [oldest, older, newest] = [0, 1, 2].map(|run| {
        pair.talkative_call().to(&mut host);
        host.log(run, "first");
        host.finish(run, done());
        event_ids(&host.read_all(run)).remove(0)
    });
    host.advance(seconds(8));
    assert_eq!(pair.resume(&oldest).at(&mut host).status, 410);
    assert_eq!(pair.resume(&older).at(&mut host).status, 200);
    assert!(!host.is_idle());
    host.advance(seconds(1));
    assert!(host.is_idle());
    assert_eq!(pair.resume(&newest).at(&mut host).status, 410);
}

#[test]
fn a_client_can_come_back_for_its_result_during_a_shutdown() {
    let pair = legacy();
    let (mut host, first) = streaming(&pair);
    host.disconnect(0);
    let shutdown = host.shut_down(seconds(10));
    let resumed = pair.resume(&first).to(&mut host);
    host.finish(0, done());
    assert_eq!(
        host.messages(resumed)[0]["result"]["content"][0]["text"],
        "done"
    );
    assert!(host.is_done(shutdown));
}

#[test]
fn nothing_follows_an_event_that_was_cut_short() {
    let pair = legacy().limited(|limits| limits.transfer_bytes = 300_000);
    for is_evicted in [false, true] {
        let (mut host, first) = streaming(&pair);
        host.log(0, &"x".repeat(200_000));
        assert!(host.read(0).unwrap().len() < 200_000);
        if is_evicted {
            pair.talkative_call().to(&mut host);
            host.log(1, &"x".repeat(200_000));
        } else {
            pair.resume(&first).to(&mut host);
        }
        // The blank line of a keep-alive would make the client take the half for a whole event.
        host.advance(seconds(15));
        assert_eq!(host.read(0), None);
        assert_eq!(host.connections()[0].is_evicted, is_evicted);
    }
}

#[test]
fn an_unsent_notification_is_not_queued_twice() {
    let wanted = json!({ "toolsListChanged": true, "promptsListChanged": true });
    let mut host = Pair::new(catalog()).listen(wanted).started();
    host.read_all(0);
    for (changes, sent) in [
        (vec![Change::Tools, Change::Prompts, Change::Tools], 2),
        (vec![Change::Tools], 1),
    ] {
        changes
            .into_iter()
            .for_each(|change| host.notify(Signal::changed(change)));
        assert_eq!(host.messages(0).len(), sent);
    }
}

#[test]
fn a_stream_beats_until_its_token_expires() {
    let pair = Pair::new(catalog()).limited(|limits| limits.keep_alive = seconds(12));
    let pair = pair.by(user("ada", &[]).until(Some(pair.now() + seconds(20))));
    let mut host = pair.listen(json!({ "toolsListChanged": true })).started();
    host.read_all(0);
    for (wait, sent, is_closed) in [
        (11, "", false),
        (1, ":\n\n", false),
        (7, "", false),
        (1, "", true),
    ] {
        host.advance(seconds(wait));
        assert_eq!(host.read_all(0), sent);
        assert_eq!(host.connections()[0].is_closed, is_closed);
    }
}

#[test]
fn a_stream_ends_with_its_token_or_a_scope_but_not_in_an_outage() {
    for (found, is_closed) in [
        (Err(Refusal::Unauthorized), true),
        (Ok(Some(user("ada", &[]))), true),
        (Ok(Some(user("ada", &["read", "write"]))), false),
        (Err(Refusal::Unavailable), false),
    ] {
        let pair = Pair::new(catalog()).by(user("ada", &["write"]));
        let mut host = pair.talkative_call().started();
        host.token_check = Some(found);
        host.advance(seconds(30));
        host.read_all(0);
        assert_eq!(host.connections()[0].is_closed, is_closed);
        assert_eq!(host.handlers()[0].is_told_to_stop, is_closed);
    }
}
