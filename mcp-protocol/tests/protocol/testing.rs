//! The `testing` module: its client gets deep, and each of its checks can fail.

use std::time::Duration;

use ::http::{Request, Response};
use bytes::Bytes;
use mcp_protocol::{
    Caller, Catalog, Tool, Version,
    testing::{
        Client, Clock, Host, Message, Operation, Oracle, SeededEntropy, Transcript, check_response,
        read_json, sample,
    },
};
use serde_json::{Value, json};

use crate::harness::*;

fn connected(version: Version) -> (Host, Client) {
    let mut host = Host::new(sample::catalog().build().unwrap());
    let mut client = Client::new(Host::ENDPOINT, version);
    client
        .connect(|request| host.serve(&request, sample::run))
        .unwrap();
    (host, client)
}

fn play((host, client): &mut (Host, Client), message: Message) -> Value {
    let request = client.prepare(&Operation::Send(message));
    client
        .send(request, |request| host.serve(&request, sample::run))
        .unwrap()
}

#[test]
fn clones_share_the_time_and_a_seed_repeats() {
    let (clock, entropy) = (Clock::default(), SeededEntropy::new(1));
    let start = clock.now();
    clock.clone().advance(Duration::from_secs(2));
    assert_eq!(clock.now().since(start), Duration::from_secs(2));

    let first = entropy.clone().draw();
    assert_eq!(first, SeededEntropy::new(1).draw());
    assert!(first != entropy.draw() && first != SeededEntropy::new(2).draw());
}

#[test]
fn the_plainest_message_for_each_item_succeeds() {
    let mut pair = connected(Version::V2026_07_28);
    let calls = (0..7).map(|tool| Message::Call(tool, [0; 12]));
    let reads = (0..5).map(|item| Message::Read(item, [0; 12]));
    let others = [
        Message::Prompt(0, [0; 12]),
        Message::Complete(0, [0; 12]),
        Message::Ping,
    ];
    for message in calls.chain(reads).chain(others) {
        let response = play(&mut pair, message);
        let result = &response["result"];
        assert!(
            result.is_object() && result["isError"].is_null(),
            "{response}"
        );
    }
}

#[test]
fn the_client_mirrors_parameters_and_answers_each_round() {
    let mut pair = connected(Version::V2026_07_28);
    let routed = play(
        &mut pair,
        Message::Call(6, [0, 0, 7, 0, 1, 4, 1, 0, 0, 0, 0, 0]),
    );
    assert_eq!(
        routed["result"]["structuredContent"],
        json!({ "place": { "region": "é😀" }, "shard": 2, "urgent": true })
    );
    play(&mut pair, Message::Call(0, [0; 12]));
    play(&mut pair, Message::Answer(0, [0; 12]));
    assert_eq!(
        play(&mut pair, Message::Answer(0, [0; 12]))["result"]["content"][0]["text"],
        r#"[{"copies":1},["file:///work"],"1"]"#
    );
}

#[test]
fn a_client_without_streams_is_told_why_it_cannot_be_asked() {
    let mut pair = connected(Version::V2025_11_25);
    pair.1
        .headers
        .insert("accept", "application/json".parse().unwrap());
    let response = play(&mut pair, Message::Call(0, [0; 12]));
    assert_eq!(failure(&response)["code"], "INPUT_UNAVAILABLE");
}

#[test]
fn a_transcript_refuses_each_message_that_is_out_of_place() {
    let modern = |method| {
        let meta = json!({ "io.modelcontextprotocol/protocolVersion": MODERN, "progressToken": 7 });
        json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "_meta": meta } })
    };
    let (call, listen) = (modern("tools/call"), modern("subscriptions/listen"));
    let ping = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "ping" });
    let done = |id| json!({ "jsonrpc": "2.0", "id": id, "result": { "resultType": "complete" } });
    let note = |name: &str, params| json!({ "jsonrpc": "2.0", "method": format!("notifications/{name}"), "params": params });
    let progress = |token, at| {
        note(
            "progress",
            json!({ "progressToken": token, "progress": at }),
        )
    };
    let tagged = |name, id| {
        note(
            name,
            json!({ "_meta": { "io.modelcontextprotocol/subscriptionId": id } }),
        )
    };
    let (greeting, changed) = ("subscriptions/acknowledged", "tools/list_changed");
    let error = json!({ "code": -1, "message": "no" });
    // Only the last message of each is wrong.
    let cases = [
        (&call, vec![done(2)]),
        (&call, vec![done(1), done(1)]),
        (&call, vec![done(1), progress(7, 1)]),
        (&call, vec![progress(7, 1), progress(7, 1)]),
        (&call, vec![progress(8, 1)]),
        (&call, vec![note("message", json!({ "level": "info" }))]),
        (&call, vec![tagged(changed, 1)]),
        (
            &call,
            vec![json!({ "jsonrpc": "2.0", "id": "a", "method": "roots/list" })],
        ),
        (
            &call,
            vec![json!({ "jsonrpc": "2.0", "id": 1, "result": {} })],
        ),
        (&call, vec![json!({ "jsonrpc": "2.0", "error": error })]),
        (
            &call,
            vec![json!({ "jsonrpc": "2.0", "id": 1, "error": { "code": "x" } })],
        ),
        (&call, vec![json!({ "id": 1, "error": error })]),
        (&call, vec![json!([done(1)])]),
        (&listen, vec![tagged(changed, 1)]),
        (
            &listen,
            vec![tagged(greeting, 1), tagged(changed, 1), tagged(changed, 2)],
        ),
        (&json!([ping(1), ping(2)]), vec![json!([done(1)])]),
        (&json!({ "id": 1, "method": "ping" }), vec![done(1)]),
        (&note("initialized", json!({})), vec![done(1)]),
    ];
    for (request, messages) in cases {
        let mut transcript = Transcript::new(request.to_string().as_bytes());
        let mut pushed = messages
            .iter()
            .map(|message| transcript.push_events(format!("data: {message}\n\n").as_bytes()));
        let wrong = pushed.position(|pushed| pushed.is_err());
        assert_eq!(wrong, Some(messages.len() - 1), "{messages:?}");
    }
}

#[test]
fn a_request_with_an_empty_array_for_params_may_get_a_result() {
    let may_succeed = |params: &str| {
        let request = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{params}}}"#);
        let pong = br#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
        Transcript::new(request.as_bytes())
            .push_message(pong)
            .is_ok()
    };
    assert_eq!(["[]", "[1]"].map(may_succeed), [true, false]);
}

#[test]
fn a_response_that_is_badly_framed_or_missing_is_refused() {
    let request =
        Request::post("/").body(Bytes::from(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#));
    let (request, pong) = (request.unwrap(), r#"{"jsonrpc":"2.0","id":1,"result":{}}"#);
    let passes = |status, media_type, body: &str| {
        let response = Response::builder()
            .status(status)
            .header("content-type", media_type);
        check_response(&request, &response.body(body.to_owned().into()).unwrap()).is_ok()
    };
    let (whole, events) = ("application/json", "text/event-stream");
    assert!(passes(200, whole, pong) && passes(200, events, &format!("data: {pong}\n\n")));
    assert!(!passes(400, whole, pong) && !passes(200, "text/plain", pong));
    assert!(!passes(
        200,
        whole,
        &pong.replace("\"id\":1", "\"id\":1,\"id\":1")
    ));
    assert!(!passes(200, events, &format!("data: {pong}\n")));
    assert!(!passes(200, events, ":\n\n") && !passes(202, "", ""));
    assert!(
        Transcript::new(request.body())
            .push_line(format!("\n{pong}\n").as_bytes())
            .is_err()
    );
    assert!(read_json(b"1e309").is_err() && read_json(br#"{"\u0024serde_json::a":1}"#).is_err());
}

#[test]
fn the_oracle_accepts_a_folder_only_if_a_skill_has_a_file_in_it() {
    let skill = mcp_protocol::Skill::new("---\nname: a\ndescription: b\n---\n").unwrap();
    let oracle = Oracle::new(&sample::catalog().skill(skill.file("steps/1.md", ""))).unwrap();
    let passes = |uri| {
        let list = json!({ "resources": [{ "uri": uri, "mimeType": "inode/directory" }] });
        oracle.check_list(&list, &user("ada", &[])).is_ok()
    };
    assert!(passes("skill://a/steps") && !passes("skill://a/step"));
}

#[test]
fn the_oracle_catches_a_server_that_is_too_lax() {
    let oracle = Oracle::new(&sample::catalog()).unwrap();
    let open = |name| Tool::new(name, json!({ "type": "object" }));
    let lax = ["echo", "report", "route", "other"].map(open);
    let lax = lax
        .into_iter()
        .fold(Catalog::builder("lax", "1"), |catalog, tool| {
            catalog.tool(tool)
        });
    let pair = Pair::new(lax).by(user("ada", &[]));
    let passes = |tool, arguments| {
        let request = pair.client.clone().call(tool, arguments);
        let mut verdict = None;
        pair.restarted().serve(&request, |call| {
            verdict = Some(oracle.check_call(call, Some(request.headers())));
            sample::run(call)
        });
        verdict.unwrap().is_ok()
    };
    assert!(passes("echo", json!({ "text": "a" })) && passes("route", json!({})));
    assert!(!passes("echo", json!({ "text": 1 })) && !passes("route", json!({ "shard": 1 })));
    assert!(!passes("report", json!({})) && !passes("other", json!({})));

    let lists = |name| oracle.check_list(&json!({ "tools": [{ "name": name }] }), &pair.caller);
    assert!(lists("echo").is_ok() && lists("report").is_err());
    let report = json!({ "tools": [{ "name": "report" }] });
    assert!(oracle.check_list(&report, &Caller::anonymous(URL)).is_err());
    assert!(
        oracle
            .check_list(&report, &Caller::unrestricted(URL))
            .is_ok()
    );
}

#[test]
fn the_oracle_checks_formats_as_the_server_does() {
    let schema = object(json!({ "day": { "format": "date" }, "to": { "format": "email" } }));
    let definitions = || catalog().tool(Tool::new("t", schema.clone()));
    let (oracle, pair) = (
        Oracle::new(&definitions()).unwrap(),
        Pair::new(definitions()),
    );
    for (arguments, fits) in [
        (
            json!({ "day": "2027-01-15", "to": "jürgen@example.test" }),
            true,
        ),
        (json!({ "day": "tomorrow" }), false),
        (json!({ "to": "nobody" }), false),
    ] {
        assert_eq!(oracle.fits("t", &arguments), fits, "{arguments}");
        assert_eq!(pair.call("t", arguments).reached().is_some(), fits);
    }
}
