//! Replicas whose host never calls `KeyRing::check`.

use mcp_backend::KeyRing;
use mcp_backend::oauth::{OAuth, Rotation};
use mcp_backend::store::{Commit, Store};

use crate::app::{Client, Host, client_of, connect, initialize, settle};

const OLD: [u8; 32] = [1; 32];
const NEW: [u8; 32] = [2; 32];

fn replica(host: &Host, keys: KeyRing) -> Client {
    let oauth = OAuth::new(host.clone(), keys, host.clone(), Rotation::Strict);
    client_of(host.builder().oauth(oauth))
}

async fn status(replica: &Client) -> u16 {
    let reply = replica
        .http
        .fetch("GET", "/.well-known/clank", &[], "")
        .await;
    settle().await;
    reply.status()
}

#[tokio::test(start_paused = true)]
async fn a_replica_with_another_key_serves_nothing_until_the_record_is_deleted() {
    let host = Host::default();
    let mut right = replica(&host, KeyRing::new(OLD));
    let tokens = connect(&mut right).await;
    let mut wrong = replica(&host, KeyRing::new(NEW));
    wrong.id.clone_from(&right.id);

    let (call, refresh) = (
        initialize(&wrong, &tokens.access_token).await,
        wrong.refresh(&tokens).await,
    );
    for reply in [&call, &refresh, &wrong.authorize("").await] {
        assert_eq!((reply.status(), reply.header("retry-after")), (503, "1"));
    }
    assert!(call.json().await["error"]["code"].is_i64());
    assert_eq!(refresh.json().await["error"], "temporarily_unavailable");
    assert_eq!(initialize(&right, &tokens.access_token).await.status(), 200);

    let _ = host.commit(Commit::new().delete("host-key")).await;
    assert_eq!(initialize(&wrong, &tokens.access_token).await.status(), 200);
}

#[tokio::test(start_paused = true)]
async fn a_replica_waits_for_a_store_that_is_down_and_then_never_asks_again() {
    let host = Host::default();
    let replica = replica(&host, KeyRing::new(OLD));
    for (down, expected) in [(true, 503), (false, 200), (true, 200)] {
        host.set_store_down(down);
        host.wait(3600);
        assert_eq!(status(&replica).await, expected);
    }
    assert_eq!(host.loads.lock().unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_rotation_goes_through_even_if_a_replica_of_the_previous_ring_checks_last() {
    let host = Host::default();
    let rings = [
        KeyRing::new(OLD),
        KeyRing::new(NEW).with_older(OLD),
        KeyRing::new(OLD).with_older(NEW),
    ];
    let replicas = rings.map(|keys| replica(&host, keys));
    for replica in &replicas {
        assert_eq!(status(replica).await, 200);
    }
    host.wait(60);
    assert_eq!(status(&replicas[1]).await, 200);
    assert_eq!(status(&replica(&host, KeyRing::new(NEW))).await, 200);
    assert_eq!(status(&replica(&host, KeyRing::new(OLD))).await, 503);
}

#[tokio::test(start_paused = true)]
async fn a_public_app_is_checked_only_if_it_has_keys() {
    let host = Host::default();
    for (key, expected) in [
        (None, 200),
        (None, 200),
        (Some(OLD), 200),
        (Some(NEW), 503),
        (None, 200),
    ] {
        let mut builder = host.builder().store(host.clone());
        if let Some(key) = key {
            builder = builder.keys(KeyRing::new(key));
        }
        let request = http::Request::get("https://todo.example/__clank/manifest");
        let request = request.body(String::new()).unwrap();
        assert_eq!(
            builder.build().unwrap().handle(request).await.status(),
            expected
        );
    }
}
