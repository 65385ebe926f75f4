//! Values that the host keeps or carries between replicas. They are trusted, but may be damaged.

use mcp_protocol::{
    Change, Signal,
    store::{Commit, Entry, Scan},
    testing::{Host, Transcript, read_json, sample},
};
use serde_json::{Value, json};

use super::issued::{LEGACY, MODERN, get, start_task};
use crate::protocol::{
    reading::depth,
    setting::{client, run, send},
};

/// A record refuses its session if it has ended or belongs to another user, and lets no stream
/// follow what its caller cannot read.
pub(super) fn record(mut host: Host, text: &[u8]) {
    let mut client = client(&mut host, LEGACY);
    host.send(&client.request("logging/setLevel", json!({ "level": "info" })));
    let real = read_json(&only_record(&host).record.value).unwrap();
    let Some(stored) = replace_record(&mut host, text) else {
        return;
    };
    let request = client.call("echo", json!({ "text": "a" }));
    let status = host.serve(&request, |call| run(call, None)).status();
    if !host.errors.is_empty() {
        return assert_eq!(status, 503);
    }
    // An owner of up to five bytes is an anonymous peer, whose session anyone may continue.
    let has_user = stored["owner"].as_str().is_some_and(|it| it.len() > 5);
    let is_foreign = has_user && stored["owner"] != real["data"]["owner"];
    let is_refused = is_foreign || stored["ended"] == true;
    assert_eq!(status, if is_refused { 404 } else { 200 });

    let stream = host.send(&get(&client));
    host.read_all(stream);
    for uri in stored["subscriptions"].as_array().unwrap() {
        let signal = Signal::changed(Change::Resource(uri.as_str().unwrap().to_owned()));
        host.with_endpoint(|endpoint, _, now| endpoint.notify(None, signal, now));
        let events = Transcript::listener().push_events(&host.read_all(stream));
        if !events.unwrap().is_empty() {
            let mut fresh = host.restarted();
            fresh.store = Default::default();
            let request = client.request("resources/subscribe", json!({ "uri": uri }));
            let response = send(&mut fresh, &mut client, request);
            assert!(response["result"].is_object(), "{uri} is followed");
        }
    }
}

/// A task answers its owner alone, in sound JSON-RPC, and one that is over never changes.
pub(super) fn task(mut host: Host, text: &[u8]) {
    let mut client = client(&mut host, MODERN);
    let id = start_task(&mut host, &mut client);
    let Some(stored) = replace_record(&mut host, text) else {
        return;
    };
    let is_own = stored["audience"] == Host::URL
        && stored["subject"].as_str() == host.caller.subject()
        && (stored["scope"].as_str()).is_none_or(|scope| host.caller.allows(scope))
        && stored["expires_at"].as_u64() > Some(host.clock.now().as_millis());
    let is_live = |status: &Value| {
        ["working", "input_required"]
            .iter()
            .any(|live| status == live || status.get(live).is_some())
    };
    let may_change = is_own && is_live(&stored["status"]);

    let (before, mut response) = (only_record(&host), Value::Null);
    for method in ["tasks/get", "tasks/update", "tasks/cancel", "tasks/get"] {
        let answers = json!({ "roots.1": { "roots": [] } });
        let request = client.request(method, json!({ "taskId": id, "inputResponses": answers }));
        response = send(&mut host, &mut client, request);
        let is_readable = host.errors.is_empty();
        assert_eq!(
            response["result"].is_object(),
            is_own && is_readable,
            "{response}"
        );
    }
    assert!(!is_live(&response["result"]["status"]));
    assert!(may_change || only_record(&host) == before);
    // Whatever its runner finds in the record, it comes to an end.
    host.advance(host.server.limits().task_timeout * 2);
    assert!(host.is_idle());
}

/// A signal concerns its topic alone. `SESSION` and `ASKED` stand for the ids that a call waits on.
pub(super) fn signal(mut host: Host, text: &[u8]) {
    let mut client = client(&mut host, LEGACY);
    let arrival = host.with_endpoint(|endpoint, server, _| endpoint.with_replicas(server));
    host.start(arrival);
    let (request, stream) = (client.call("confirm", json!({})), host.send(&get(&client)));
    let session = read_json(&host.published[0]).unwrap()["signal"]["session"]["session"].take();
    let (call, mut transcript) = (host.send(&request), Transcript::new(request.body()));
    host.finish(0, sample::run(&host.handlers()[0].invocation));
    let asked = transcript.push_events(&host.read_all(call)).unwrap();
    host.read_all(stream);

    let text = String::from_utf8_lossy(text).replace("SESSION", &session.to_string());
    for (line, asked) in text.lines().zip(asked[1..].iter().cycle()).take(4) {
        let line = line.replace("ASKED", &asked.message["id"].to_string());
        let Some(signal) =
            carried(line.as_bytes()).and_then(|_| serde_json::from_str::<Signal>(&line).ok())
        else {
            continue;
        };
        let signal = json!(signal);
        let is_own = ["answer", "cancel", "session"]
            .iter()
            .any(|kind| signal[kind]["session"] == session);
        let (message, runs) = (
            json!({ "from": 0, "signal": signal }),
            host.handlers().len(),
        );
        let was_closed = [call, stream].map(|number| host.connections()[number].is_closed);
        host.with_endpoint(|endpoint, _, now| {
            endpoint.handle_relayed(message.to_string().as_bytes(), now)
        })
        .unwrap();
        if let Some(again) = host.handlers().get(runs) {
            host.finish(runs, run(&again.invocation, None));
        }
        let heard = Transcript::listener().push_events(&host.read_all(stream));
        assert!(heard.unwrap().is_empty() || signal["changed"].is_object());
        let sent = transcript.push_events(&host.read_all(call)).unwrap();
        let is_closed = [call, stream].map(|number| host.connections()[number].is_closed);
        assert!(is_own || (sent.is_empty() && is_closed == was_closed));
    }
}

/// The JSON in `text`, unless no request could have carried it.
fn carried(text: &[u8]) -> Option<Value> {
    read_json(text).ok().filter(|value| depth(value) <= 100)
}

fn only_record(host: &Host) -> Entry {
    host.store.scan(&Scan::new("", 1)).remove(0)
}

/// Puts the object in `text` in place of the only record.
fn replace_record(host: &mut Host, text: &[u8]) -> Option<Value> {
    let stored = carried(text).filter(Value::is_object)?;
    let value = [br#"{"format":1,"data":"#, text, b"}"].concat();
    let commit = Commit::new().put(&only_record(host).key, value, None);
    let _ = host.store.commit(commit);
    Some(stored)
}
