use mcp_backend::*;
use serde_json::json;

use crate::harness::*;

fn noted() -> Builder {
    app().catalog(|catalog| {
        catalog.fixed_resource(
            Resource::new("app://notes", "notes"),
            ResourceContents::text("app://notes", ""),
        )
    })
}

fn changed() -> Signal {
    Signal::changed(Change::Resource("app://notes".to_owned()))
}

#[tokio::test(start_paused = true)]
async fn a_swap_reaches_open_streams_of_both_eras_and_ends_no_session() {
    let backend = app().build().unwrap();
    let (modern, legacy) = (
        connect_to(&backend, MODERN).await,
        connect_to(&backend, LEGACY).await,
    );
    let mut listening = modern
        .request(
            "subscriptions/listen",
            json!({ "notifications": { "toolsListChanged": true, "promptsListChanged": true } }),
        )
        .await;
    assert_eq!(
        listening.message().await.unwrap()["method"],
        "notifications/subscriptions/acknowledged"
    );
    let streams = [listening, legacy.get(None).await];

    backend
        .swap(|catalog| {
            catalog.action(Tool::new("new", "New."), async |_, ()| {
                Ok(ToolResult::text("here"))
            })
        })
        .unwrap();
    for mut stream in streams {
        assert_eq!(
            stream.message().await.unwrap()["method"],
            "notifications/tools/list_changed"
        );
        assert!(is_silent(&mut stream).await);
    }
    assert_eq!(text(&legacy.call("new", json!({})).await), "here");
    assert_eq!(
        legacy.get(None).await.message().await.unwrap()["method"],
        "notifications/tools/list_changed"
    );
}

#[tokio::test(start_paused = true)]
async fn a_listener_with_nothing_to_follow_is_acknowledged_and_ended() {
    let mut got = connect(app(), MODERN)
        .await
        .request("subscriptions/listen", json!({ "notifications": {} }))
        .await;
    assert_eq!(
        got.message().await.unwrap()["params"]["notifications"],
        json!({})
    );
    assert_eq!(got.result().await["resultType"], "complete");
}

#[tokio::test(start_paused = true)]
async fn a_legacy_stream_keeps_its_subscriptions_and_replays_what_it_missed() {
    let client = connect(noted(), LEGACY).await;
    client
        .request("resources/subscribe", json!({ "uri": "app://notes" }))
        .await
        .result()
        .await;
    let last = event_id(&mut client.get(None).await).await;
    for _ in 0..1_000 {
        client.backend.notify(changed()).await;
    }
    let mut resumed = client.get(Some(&last)).await;
    assert_eq!(
        resumed.message().await.unwrap()["params"]["uri"],
        "app://notes"
    );
    assert!(is_silent(&mut resumed).await);

    // By now its first parking has expired, which must not end the resumed stream.
    let unknown = client.get(Some(&format!("c{:032}-0", 0))).await;
    assert_eq!(unknown.status(), 410);
    client.backend.notify(changed()).await;
    assert_eq!(
        resumed.message().await.unwrap()["params"]["uri"],
        "app://notes"
    );

    let _newer = client.get(None).await;
    assert_eq!(resumed.message().await, None);
}

#[tokio::test(start_paused = true)]
async fn a_closed_listener_gives_its_place_back() {
    let client = connect(app().limits(limits(|limits| limits.in_flight = 1)), MODERN).await;
    let listen = async || {
        client
            .request(
                "subscriptions/listen",
                json!({ "notifications": { "toolsListChanged": true } }),
            )
            .await
    };
    let open = listen().await;
    assert_eq!((open.status(), listen().await.status()), (200, 503));
    drop(open);
    assert_eq!(listen().await.status(), 200);
}

#[tokio::test(start_paused = true)]
async fn idle_streams_leave_room_for_calls() {
    let builder = slow_app(&Count::default()).limits(limits(|limits| limits.in_flight = 10));
    let client = connect(builder, MODERN).await;
    let mut streams = Vec::new();
    for _ in 0..10 {
        let interests = json!({ "notifications": { "toolsListChanged": true } });
        streams.push(client.request("subscriptions/listen", interests).await);
    }
    assert_eq!(text(&client.call("slow", json!({})).await), "1");
    assert_eq!(streams.iter().filter(|got| got.status() == 200).count(), 9);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_was_replaced_is_not_kept_for_resumption() {
    let client = connect(noted(), LEGACY).await;
    let replaced = event_id(&mut client.get(None).await).await;
    drop(client.get(None).await);
    assert!(is_silent(&mut client.get(Some(&replaced)).await).await);
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_sessions_evicts_its_own_records_and_not_anothers_subscription() {
    let client = connect(
        noted().limits(limits(|limits| limits.session_records = 3)),
        LEGACY,
    )
    .await;
    let subscribe = async |client: &Client, peer: &str| {
        let mut request = client.prepare("resources/subscribe", json!({ "uri": "app://notes" }));
        request.extensions_mut().insert(Peer(peer.to_owned()));
        client.send(request).await.result().await;
    };
    subscribe(&client, "home").await;
    for _ in 0..10 {
        subscribe(&connect_to(&client.backend, LEGACY).await, "stranger").await;
    }
    let mut stream = client.get(None).await;
    client.backend.notify(changed()).await;
    assert_eq!(
        stream.message().await.unwrap()["params"]["uri"],
        "app://notes"
    );
}
