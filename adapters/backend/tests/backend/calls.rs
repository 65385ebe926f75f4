use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::StreamBody;
use mcp_backend::*;
use serde_json::json;

use crate::harness::*;

#[tokio::test(start_paused = true)]
async fn a_quiet_call_gets_keep_alives_and_a_json_only_client_just_waits() {
    let client = connect(slow_app(&Count::default()), MODERN).await;
    let mut got = client
        .request("tools/call", json!({ "name": "slow" }))
        .await;
    assert_eq!(got.event().await.unwrap(), ":\n\n");
    assert_eq!(got.0.headers()["x-accel-buffering"], "no");
    assert_eq!(text(&got.result().await), "1");

    let mut request = client.prepare(
        "tools/call",
        json!({ "name": "slow", "_meta": { "progressToken": 1 } }),
    );
    request
        .headers_mut()
        .insert("accept", "application/json".parse().unwrap());
    let got = client.send(request).await;
    assert_ne!(got.header("content-type"), "text/event-stream");
    assert_eq!(text(&got.result().await), "2");
}

#[tokio::test(start_paused = true)]
async fn a_closed_stream_cancels_a_modern_call_and_no_legacy_one() {
    for (version, finished) in [(MODERN, 0), (LEGACY, 2)] {
        let count = Count::default();
        let client = connect(slow_app(&count), version).await;
        drop(client.start("slow", json!({})).await);
        tokio::time::timeout(Duration::from_secs(1), client.call("slow", json!({})))
            .await
            .unwrap_err();
        pass(120).await;
        assert_eq!(count.get(), finished);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_is_stopped_at_its_timeout() {
    let count = Count::default();
    let client = connect(
        slow_app(&count).limits(limits(|limits| {
            limits.call_timeout = Duration::from_secs(59)
        })),
        MODERN,
    )
    .await;
    assert_eq!(code(&client.call("slow", json!({})).await), "TIMED_OUT");
    pass(120).await;
    assert_eq!(count.get(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_holds_the_handler_back_and_misses_nothing() {
    let sent = Count::default();
    let builder = app()
        .state(sent.clone())
        .limits(limits(|limits| limits.stream_buffer_bytes = 1_000));
    let builder = builder.action(Tool::new("chatty", "Reports much."), async |call, ()| {
        for done in 0..500 {
            call.progress(done.into(), None, None).await;
            call.state().add();
        }
        Ok(ToolResult::text("done"))
    });
    let mut got = connect(builder, MODERN)
        .await
        .start("chatty", json!({}))
        .await;
    pass(10).await;
    assert!((1..20).contains(&sent.get()), "{}", sent.get());
    for done in 0..500 {
        assert_eq!(
            got.message().await.unwrap()["params"]["progress"],
            f64::from(done)
        );
    }
    assert_eq!(text(&got.result().await), "done");
}

#[tokio::test(start_paused = true)]
async fn shutdown_lets_calls_finish_within_the_grace_and_tells_the_rest() {
    for (grace, finished) in [(61, true), (59, false)] {
        let client = connect(slow_app(&Count::default()), MODERN).await;
        let running = client.start("slow", json!({})).await;
        let listening = client
            .request(
                "subscriptions/listen",
                json!({ "notifications": { "toolsListChanged": true } }),
            )
            .await;
        let ((), call, listened, late) = tokio::join!(biased; client.backend.shutdown(Duration::from_secs(grace)), running.json(), listening.result(), client.start("slow", json!({})));
        assert_eq!(
            (
                call.get("result").is_some(),
                call["error"]["data"]["reason"] == "UNAVAILABLE"
            ),
            (finished, !finished)
        );
        assert_eq!(
            (&listened["resultType"], late.status()),
            (&json!("complete"), 503)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn one_peer_at_its_limits_leaves_the_others_served() {
    let limits = limits(|limits| {
        (
            limits.streams_per_caller,
            limits.calls_per_minute,
            limits.in_flight,
        ) = (2, 4, 3)
    });
    let client = connect(slow_app(&Count::default()).limits(limits), MODERN).await;
    let start = async |peer: &str| {
        let mut request = client.prepare(
            "tools/call",
            json!({ "name": "slow", "_meta": { "progressToken": 1 } }),
        );
        request.extensions_mut().insert(Peer(peer.to_owned()));
        client.send(request).await
    };
    let open = [
        start("a").await,
        start("a").await,
        start("a").await,
        start("b").await,
        start("b").await,
        start("c").await,
    ];
    // At the limit of the process, only a peer who holds nothing is let in.
    assert_eq!(
        open.each_ref().map(Reply::status),
        [200, 200, 429, 200, 503, 200]
    );
    drop(open);
    pass(1).await;
    assert_eq!(start("a").await.status(), 200);
    let refused = start("a").await;
    assert_eq!(
        (
            refused.status(),
            refused.0.headers()["retry-after"].as_bytes()
        ),
        (429, &b"59"[..])
    );
}

#[tokio::test(start_paused = true)]
async fn a_body_is_read_in_pieces_up_to_the_limit_and_not_for_ever() {
    let client = connect(
        app().limits(limits(|limits| limits.request_bytes = 1_000)),
        MODERN,
    )
    .await;
    let (head, text) = client.prepare("tools/list", json!({})).into_parts();
    let send = async |chunks: stream::BoxStream<'static, Bytes>| {
        let body = StreamBody::new(
            chunks.map(|chunk| Ok::<_, std::io::Error>(http_body::Frame::data(chunk))),
        );
        client
            .backend
            .handle(http::Request::from_parts(head.clone(), body))
            .await
            .status()
    };
    let pieces = || {
        stream::iter(
            text.as_bytes()
                .chunks(7)
                .map(Bytes::copy_from_slice)
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(send(pieces().boxed()).await, 200);
    assert_eq!(
        send(pieces().chain(stream::repeat(Bytes::from(" "))).boxed()).await,
        413
    );
    assert_eq!(
        send(pieces().take(3).chain(stream::pending()).boxed()).await,
        408
    );
}
