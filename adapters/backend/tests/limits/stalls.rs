//! Clients that stop sending or stop reading.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::{Method, Request};
use http_body_util::StreamBody;
use mcp_backend::testing::Reply;
use serde_json::{Value, json};
use tokio::{task::JoinHandle, time::Instant};

use crate::{
    app::{
        Client, MILLISECOND, Requests, client_at, client_of, drain, message, padded, pass, public,
        public_with,
    },
    bounds::{KIB, MIB, Scale, within},
    visitor::protected,
};

/// Sends `length` bytes of a ping, and its end only after `pause`.
fn send_slowly(client: &Client, length: usize, pause: Duration) -> JoinHandle<Reply> {
    let (client, head) = (client.clone(), client.head(Method::POST));
    let start = padded(message("ping", json!({})).to_string(), length);
    let end = stream::once(pass(pause)).flat_map(|()| padded(String::new(), 1));
    let request = head.body(StreamBody::new(start.chain(end))).unwrap();
    tokio::spawn(async move { client.send(request).await })
}

#[test]
fn a_body_may_take_a_minute() {
    within(4, async || {
        let (client, minute) = (client_of(&public()), Duration::from_mins(1));
        for length in [KIB, MIB] {
            send_slowly(&client, length, minute - MILLISECOND)
                .await
                .unwrap()
                .result()
                .await;
            for pause in [minute + MILLISECOND, 100 * minute] {
                let began = Instant::now();
                let reply = send_slowly(&client, length, pause).await.unwrap();
                assert_eq!((reply.status(), began.elapsed()), (408, minute));
            }
        }
        let stalled = StreamBody::new(padded(String::new(), KIB).chain(stream::pending()));
        let token = Request::post("/__clank/oauth/token").body(stalled).unwrap();
        assert_eq!(client_of(&protected()).send(token).await.status(), 408);
    });
}

// Counted in bodies of just under 4 MiB, of which the default of 512 MiB holds 128.
counted! { half_sent_bodies: 128, within 560; lowered to 8, within 44 }
async fn half_sent_bodies(scale: Scale) {
    let mut bodies = 128;
    scale.apply(&mut bodies);
    let app = public_with(|limits| limits.transfer_bytes = limits.transfer_bytes / 128 * bodies);
    let (stranger, second) = (client_at(&app, 1), Duration::from_secs(1));
    let honest = send_slowly(&client_at(&app, 2), 4 * MIB - 1, 30 * second);
    let (mut stalled, mut dropped) = (std::collections::VecDeque::new(), 0);
    for _ in 1..scale.attempts {
        stalled.push_back(send_slowly(&stranger, 4 * MIB - 1, 100 * second));
        pass(MILLISECOND).await;
        if let Some(oldest) = stalled.pop_front_if(|sender| sender.is_finished()) {
            let oldest = oldest.await.unwrap();
            assert_eq!(oldest.header("retry-after"), "1");
            oldest.assert(503, "bytes of unfinished transfers").await;
            dropped += 1;
        }
    }
    assert_eq!(dropped, scale.attempts - scale.limit);

    // Even one who cannot be told from the stranger gets through.
    send_slowly(&stranger, 4 * MIB - 1, second)
        .await
        .unwrap()
        .result()
        .await;
    honest.await.unwrap().result().await;
}

#[test]
fn a_reader_who_stops_holds_the_handler_at_256_kib() {
    within(2, async || {
        let client = client_of(&public());
        let mut stream = client.work(json!({ "reports": 100 * 256 / 10 })).await;
        let _never_read = client.work(json!({ "reports": 100 * 256 })).await;
        pass(Duration::from_mins(1)).await;
        client.assert_served().await;
        assert!(drain(&mut stream).await > 2_560 * KIB);
    });
}

mod unread {
    use serde_json::json;

    use crate::bounds::{MIB, Scale, within};

    // A short call's result is one JSON reply; after a report of progress it is the last event.
    macro_rules! each {
        ($($name:ident: $version:expr, $work:tt;)+) => {$(
            mod $name {
                use super::*;

                #[test]
                fn a_hundred_times_a_lowered_setting() {
                    within(3, async || {
                    super::super::unread(Scale::lowered(MIB / 4), $version, json!($work)).await
                    });
                }

                #[test]
                #[ignore = "slow; run it in release"]
                fn four_times_the_default() {
                    within(660, async || {
                    let scale = Scale::by_default(512 * MIB, 2_048 * MIB);
                    super::super::unread(scale, $version, json!($work)).await
                    });
                }
            }
        )+};
    }
    each! {
        replies: None, {};
        events: None, { "reports": 1, "millis": 1 };
        resumable_events: Some("2025-11-25"), { "reports": 1 };
    }
}

async fn unread(scale: Scale, legacy: Option<&str>, mut work: Value) {
    let app = public_with(|limits| {
        scale.apply(&mut limits.transfer_bytes);
        // These two keep their proportion to it.
        let shrunk = 512 * MIB / limits.transfer_bytes;
        limits.stream_buffer_bytes = (limits.stream_buffer_bytes / shrunk).max(2 * KIB);
        limits.resume_bytes /= shrunk;
    });
    let size = scale.limit / 40;
    work["bytes"] = json!(size);
    let client = async |peer| match legacy {
        Some(version) => client_at(&app, peer).in_session(version).await,
        None => client_at(&app, peer),
    };
    let (honest, stranger) = (client(1).await, client(2).await);
    let mut slow = honest.work(work.clone()).await;
    let mut held = std::collections::VecDeque::new();
    for count in 0..scale.attempts / size {
        let mut reply = stranger.work(work.clone()).await;
        pass(2 * MILLISECOND).await;
        // Some stall before the first byte, and the others further in.
        for _ in 0..(count % 4).min(if size > 64 * KIB { 3 } else { 0 }) {
            reply.frame().await;
        }
        held.push_back(reply);
        // A hundred connections, since each is the HTTP server's to bound.
        if held.len() > 100 {
            assert!(drain(&mut held.pop_front().unwrap()).await < size);
        }
    }
    assert!(drain(&mut held.pop_back().unwrap()).await > size - size / 10);
    assert!(drain(&mut slow).await > size);
    honest.assert_served().await;
}

#[test]
fn a_reader_who_stops_inside_a_large_result_is_cut_off_too() {
    within(4, async || {
        let app = public_with(|limits| limits.transfer_bytes = MIB);
        let client = client_of(&app);
        for (reports, frames) in [(0, 1), (1, 2)] {
            let work = json!({ "reports": reports, "bytes": 300 * KIB });
            let mut held = Vec::new();
            for _ in 0..16 {
                let mut reply = client.work(work.clone()).await;
                for _ in 0..frames {
                    reply.frame().await.unwrap();
                }
                held.push(reply);
            }
            assert_eq!(drain(&mut held[0]).await, 0);
            assert!(drain(&mut held[15]).await > 200 * KIB);
        }
    });
}
