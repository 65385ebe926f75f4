//! The size and shape of one message.

use futures_util::StreamExt;
use http::Method;
use http_body_util::StreamBody;
use serde_json::json;

use crate::{
    app::{Requests, client_at, client_of, drain, message, padded, public, public_with, runs},
    bounds::{KIB, MIB, within},
};

#[test]
fn a_request_may_have_4_mib() {
    within(6, async || {
        let client = client_of(&public());
        client.ping_of(4 * MIB).await.result().await;
        client
            .ping_of(4 * MIB + 1)
            .await
            .assert(413, "limit of 4194304 bytes")
            .await;

        for (announced, most_read) in [(None, 4 * MIB + 16 * KIB), (Some(400 * MIB), 0)] {
            let mut read = 0;
            let body = padded(String::new(), 400 * MIB).inspect(|frame| {
                read += frame.as_ref().unwrap().data_ref().unwrap().len();
            });
            let head = announced
                .into_iter()
                .fold(client.head(Method::POST), |head, length| {
                    head.header("content-length", length)
                });
            let reply = client.send(head.body(StreamBody::new(body)).unwrap()).await;
            reply.assert(413, "limit of 4194304 bytes").await;
            assert_eq!(read, most_read);
        }
    });
}

#[test]
fn json_may_be_64_levels_deep() {
    within(2, async || {
        let client = client_of(&public());
        // The message and its `params` are the first two levels.
        let nested = |depth: usize| {
            let arrays = "[".repeat(depth - 2) + &"]".repeat(depth - 2);
            message("ping", json!({ "deep": "HERE" }))
                .to_string()
                .replace("\"HERE\"", &arrays)
        };
        client.post(nested(64)).await.result().await;
        for depth in [65, 6_400] {
            client
                .post(nested(depth))
                .await
                .assert(400, "limit of 64 levels")
                .await;
        }
    });
}

#[test]
fn a_batch_may_have_64_members() {
    within(4, async || {
        let client = client_at(&public(), 1).in_session("2025-03-26").await;
        let call = message("tools/call", json!({ "name": "work" })).to_string();
        let batch = |members| format!("[{}]", vec![&*call; members].join(","));
        let replies = client.post(batch(64)).await.json().await;
        let results = replies
            .as_array()
            .unwrap()
            .iter()
            .filter(|reply| reply["result"].is_object());
        assert_eq!(results.count(), 64);
        for members in [65, 6_400] {
            client
                .post(batch(members))
                .await
                .assert(400, "limit of 64 members")
                .await;
        }
        assert_eq!(runs(&client.backend), 64);
    });
}

const TOO_LARGE: &str = "the call ran, but its result is larger than the limit of";

#[test]
fn a_result_may_have_16_mib() {
    within(40, async || {
        let client = client_of(&public());
        // The result is its text and a little JSON around that.
        let length = drain(&mut client.work(json!({ "bytes": 16 * MIB - KIB })).await).await;
        assert!(length > 16 * MIB - KIB);
        let reply = client.work(json!({ "bytes": 16 * MIB })).await;
        reply
            .assert(200, &format!("{TOO_LARGE} 16777216 bytes"))
            .await;
    });
}

// The handler builds this text itself. The cap leaves no room for a copy.
#[test]
fn a_hundred_times_a_lowered_result_is_not_copied() {
    within(108, async || {
        let client = client_of(&public_with(|limits| limits.result_bytes = MIB));
        client
            .work(json!({ "bytes": 100 * MIB }))
            .await
            .assert(200, TOO_LARGE)
            .await;
    });
}

#[test]
#[ignore = "takes 1.6 GB"]
fn a_hundred_times_the_default_result_is_not_copied() {
    within(1_680, async || {
        let client = client_of(&public());
        client
            .work(json!({ "bytes": 1_600 * MIB }))
            .await
            .assert(200, TOO_LARGE)
            .await;
    });
}

/// Each of these texts has 4 MB, and as a tree of values would take some 700.
#[test]
fn a_request_of_many_small_values_costs_a_small_multiple_of_its_size() {
    within(64, async || {
        let client = client_of(&public());
        let deep = format!("{}1{}", r#"{"a":"#.repeat(50), "}".repeat(50));
        let many = format!("[{}]", vec![deep; 4_000_000 / 402].join(","));
        let with = |method, params, many: &str| {
            message(method, params)
                .to_string()
                .replace("\"HERE\"", many)
        };
        let legacy = client.clone().in_session("2025-11-25").await;
        let call = json!({ "name": "work", "arguments": { "bytes": "HERE" } });
        for many in [&many, &json!(many).to_string()] {
            let reply = legacy.post(with("tools/call", call.clone(), many)).await;
            reply.assert(200, "INVALID_INPUT").await;
        }
        let opening = json!({ "protocolVersion": "2025-11-25", "capabilities": { "x": "HERE" } });
        let noted = json!({ "name": "work", "_meta": { "x": "HERE" } });
        for (method, params) in [("initialize", opening), ("tools/call", noted)] {
            let reply = legacy.post(with(method, params, &many)).await;
            reply.assert(400, "limit of 10000").await;
        }
        assert_eq!(runs(&client.backend), 0);
    });
}
