//! The history of tool calls.

use mcp_backend::activity::{Filter, Retention};
use serde_json::json;

use crate::{
    app::{App, DAY, MILLISECOND, Requests, builder, client_of, finish, pass, stored},
    bounds::{Scale, within},
};

async fn began(app: &App) -> Vec<u64> {
    let events = app.activity(&Filter::default()).await.unwrap();
    events
        .iter()
        .map(|event| event.started_at.as_millis())
        .collect()
}

counted! { calls_kept: 1_000, within 4; lowered to 16, within 2 }
async fn calls_kept(scale: Scale) {
    let mut retention = Retention::default();
    scale.apply(&mut retention.calls);
    let app = finish(builder().keep_activity(retention));
    let (client, start) = (client_of(&app), app.services().now().as_millis());
    for count in 1..=scale.attempts {
        client.work(json!({})).await;
        pass(MILLISECOND).await;
        if count == scale.limit {
            assert_eq!(began(&app).await.len(), scale.limit);
        }
    }
    assert!(stored(&app, "activity/").await.0 <= scale.limit + scale.limit / 8);
    let newest = (0..scale.attempts as u64).rev().take(scale.limit);
    assert_eq!(
        began(&app).await,
        Vec::from_iter(newest.map(|millis| start + millis))
    );
}

#[test]
fn a_call_is_kept_for_7_days() {
    within(2, async || {
        for (wait, kept) in [(7 * DAY - MILLISECOND, 1), (7 * DAY, 0), (700 * DAY, 0)] {
            let app = finish(builder().keep_activity(Retention::default()));
            client_of(&app).assert_served().await;
            pass(wait).await;
            assert_eq!(
                (began(&app).await.len(), stored(&app, "activity/").await.0),
                (kept, kept)
            );
        }
    });
}

#[test]
fn at_most_10_000_calls_and_30_days_can_be_asked_for() {
    let builds = |calls, age| {
        let builder = mcp_backend::Backend::builder("app", "https://app.example");
        builder
            .keep_activity(Retention { calls, age })
            .build()
            .is_ok()
    };
    within(2, async move || {
        assert!(builds(10_000, 30 * DAY));
        assert!(!builds(10_001, DAY) && !builds(1_000_000, DAY));
        assert!(!builds(1, 30 * DAY + MILLISECOND) && !builds(1, 3_000 * DAY));
    });
}
