//! Calls and streams whose authority or session changes after it was read.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use futures_util::FutureExt;
use mcp_backend::testing::Reply;
use mcp_backend::{
    Catalog, Change, InputRequest, Mutation, Prompt, Query, Resource, ResourceContents,
    ResourceTemplate, Signal,
};
use serde_json::{Value, json};

use crate::app::{Agent, Client, Host, Nothing, client_of, connect, session};

/// A legacy session of Ada's, with every scope.
async fn agent_of(client: &mut Client) -> Agent {
    let tokens = connect(client).await;
    session(client, &tokens.access_token).await
}

async fn make_read_only(client: &mut Client) {
    let listing = client.browse("GET", "/__clank/oauth/grants", "").await;
    let listing = listing.json().await;
    let [csrf, grant] =
        [&listing["csrfToken"], &listing["grants"][0]["id"]].map(|text| text.as_str().unwrap());
    let form = format!("csrf={csrf}&grant={grant}&decision=read");
    let reply = client.browse("POST", "/__clank/oauth/access", &form).await;
    assert_eq!(reply.status(), 303);
}

/// The first message within a minute.
async fn message(stream: &mut Reply) -> Option<Value> {
    let message = tokio::time::timeout(Duration::from_mins(1), stream.message());
    message.await.ok()?
}

#[tokio::test(start_paused = true)]
async fn an_open_stream_ends_when_its_token_expires_even_in_an_outage() {
    let host = Host::default();
    let agent = agent_of(&mut host.client()).await;
    host.wait(3_600 - 20);
    let mut stream = agent.get(None).await;
    host.set_store_down(true);
    assert!(stream.event().await.unwrap().starts_with("id: "));
    assert_eq!(stream.event().await.as_deref(), Some(":\n\n"));
    assert_eq!(stream.event().await, None);
}

#[tokio::test(start_paused = true)]
async fn an_answer_cannot_complete_a_write_after_a_reduction() {
    const WIPE: Mutation<Nothing, bool> = Mutation::new("wipe", "Asks, then writes.");
    static WIPED: AtomicBool = AtomicBool::new(false);
    let host = Host::default();
    let builder = host
        .builder()
        .oauth(host.oauth())
        .action(WIPE, async |call, _| {
            let [_] = call.ask([(
                "sure",
                InputRequest::form("Sure?", json!({"type": "object", "properties": {}})),
            )])?;
            Ok(WIPED.swap(true, SeqCst))
        });
    let mut client = client_of(builder);
    let agent = agent_of(&mut client).await;
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "wipe"}});
    let mut stream = agent.post(call).await;
    let question = message(&mut stream).await.unwrap();

    make_read_only(&mut client).await;
    agent
        .post(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}}))
        .await;
    let reply = message(&mut stream).await.unwrap();
    assert_eq!(
        (&reply["error"]["data"]["reason"], WIPED.load(SeqCst)),
        (&json!("INSUFFICIENT_SCOPE"), false)
    );
}

#[tokio::test(start_paused = true)]
async fn a_subscription_ends_with_its_scope_whether_the_stream_is_resumed_or_reopened() {
    const DRAFTS: &str = "app://drafts";
    for resume in [true, false] {
        let host = Host::default();
        let builder = host.builder().oauth(host.oauth()).catalog(|catalog| {
            catalog.fixed_resource(
                Resource::new(DRAFTS, "drafts").scope("agent:write"),
                ResourceContents::text(DRAFTS, ""),
            )
        });
        let mut client = client_of(builder);
        let agent = agent_of(&mut client).await;
        let backend = agent.backend.clone();
        let edit = || backend.notify(Signal::changed(Change::Resource(DRAFTS.to_owned())));
        agent
            .request("resources/subscribe", json!({"uri": DRAFTS}))
            .await;
        let mut stream = agent.get(None).await;
        edit().await;
        stream.event().await;
        let heard = stream.event().await.unwrap();
        assert!(heard.contains(DRAFTS));

        make_read_only(&mut client).await;
        assert_eq!(stream.event().await, None);
        let last_event = heard.lines().next().unwrap().strip_prefix("id: ");
        let mut stream = agent.get(last_event.filter(|_| resume)).await;
        edit().await;
        assert_eq!(message(&mut stream).await, None, "resume: {resume}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_subscription_that_overtakes_an_opening_stream_is_not_lost() {
    const NOTES: &str = "app://notes";
    let host = Host::default();
    let builder = host.builder().oauth(host.oauth()).catalog(|catalog| {
        catalog.fixed_resource(
            Resource::new(NOTES, "notes"),
            ResourceContents::text(NOTES, ""),
        )
    });
    let agent = agent_of(&mut client_of(builder)).await;
    host.lookup_is_slow.store(true, SeqCst);
    let mut opening = Box::pin(agent.get(None));
    assert!(opening.as_mut().now_or_never().is_none());
    let subscribe = json!({"jsonrpc": "2.0", "id": 1, "method": "resources/subscribe", "params": {"uri": NOTES}});
    agent.post(subscribe).await;

    let mut stream = opening.await;
    agent
        .backend
        .notify(Signal::changed(Change::Resource(NOTES.to_owned())))
        .await;
    assert_eq!(message(&mut stream).await.unwrap()["params"]["uri"], NOTES);
}

#[test]
fn an_undefined_scope_is_a_mistake_in_any_item_and_in_a_swap() {
    const AUDIT: Query<Nothing, bool> = Query::new("audit", "Audit.").scope("admin");
    type Addition = fn(Catalog<(), String>) -> Catalog<(), String>;
    let additions: [(&str, Addition); 4] = [
        ("action `audit`", |catalog| {
            catalog.action(AUDIT, async |_, _| Ok(true))
        }),
        ("prompt `audit`", |catalog| {
            catalog.prompt(Prompt::new("audit").scope("admin"), async |_, ()| {
                Ok(Vec::new())
            })
        }),
        ("resource `app://audit`", |catalog| {
            catalog.resource(
                Resource::new("app://audit", "audit").scope("admin"),
                async |_| Ok(Vec::new()),
            )
        }),
        ("template `app://audit/{day}`", |catalog| {
            catalog.template(
                ResourceTemplate::new("app://audit/{day}", "audit").scope("admin"),
                async |_, _: Value| Ok(Vec::new()),
            )
        }),
    ];
    let host = Host::default();
    for (item, add) in additions {
        let built = host
            .builder()
            .oauth(host.oauth())
            .catalog(add)
            .build()
            .map(drop);
        for result in [built, host.client().http.backend.swap(add)] {
            assert_eq!(
                result.unwrap_err().to_string(),
                format!("{item}: add its scope `admin` to the OAuth scopes")
            );
        }
    }
}
