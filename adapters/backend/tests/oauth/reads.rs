//! Requests share reads of the store, and a revocation still holds at once.

use std::sync::atomic::Ordering::SeqCst;

use futures_util::future::join_all;
use serde_json::json;

use crate::app::{Agent, Host, connect, settle};

async fn status(agent: &Agent) -> u16 {
    agent.start("who", json!({})).await.status()
}

#[tokio::test(start_paused = true)]
async fn requests_that_arrive_together_share_one_read_and_each_gets_its_own_answer() {
    let host = Host::default();
    let mut client = host.client();
    let mut agents = Vec::new();
    for is_revoked in [false, true, false] {
        let token = connect(&mut client).await.access_token;
        agents.extend([(); 2].map(|()| client.http.with_token(&token)));
        if is_revoked {
            client.revoke(&token).await;
        }
    }
    host.loads.lock().unwrap().clear();
    assert_eq!(
        join_all(agents.iter().map(status)).await,
        [200, 200, 401, 401, 200, 200]
    );
    assert_eq!(
        Vec::from_iter(host.loads.lock().unwrap().iter().map(Vec::len)),
        [3]
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_never_joins_a_read_that_began_before_it_arrived() {
    let host = Host::default();
    let mut client = host.client();
    let token = connect(&mut client).await.access_token;
    let agent = client.http.with_token(&token);
    assert_eq!(status(&agent).await, 200);
    settle().await;

    host.load_is_slow.store(true, SeqCst);
    let after_a_revocation = async {
        settle().await;
        assert!(!host.load_is_slow.load(SeqCst), "the first read has begun");
        client.revoke(&token).await;
        status(&agent).await
    };
    assert_eq!(tokio::join!(status(&agent), after_a_revocation), (200, 401));
}
