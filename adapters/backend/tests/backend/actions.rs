use std::sync::Mutex;

use mcp_backend::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::harness::*;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Note {
    #[schemars(length(min = 1, max = 5))]
    title: String,
    rank: Option<u8>,
}

type Notes = Mutex<Vec<String>>;

const ADD: Mutation<Note, Vec<String>> =
    Mutation::new("notes.add", "Add a note.").destructive(false);
const WIPE: Mutation<(), usize> = Mutation::new("notes.wipe", "Remove every note.").internal();

fn note(title: &str) -> Note {
    Note {
        title: title.to_owned(),
        rank: None,
    }
}

fn notes() -> Builder<Notes> {
    app()
        .state(Notes::default())
        .action(ADD, async |call, note| {
            let mut notes = call.state().lock().unwrap();
            notes.push(note.title);
            Ok(notes.clone())
        })
        .action(WIPE, async |call, ()| {
            Ok(call.state().lock().unwrap().drain(..).count())
        })
}

#[tokio::test(start_paused = true)]
async fn a_mutation_is_listed_as_a_portable_tool() {
    let client = connect(notes().version("1.2.0"), MODERN).await;
    let listed = client.request("tools/list", json!({})).await.result().await;
    let [tool] = &listed["tools"].as_array().unwrap()[..] else {
        panic!("{listed}")
    };
    assert_eq!(
        (&tool["name"], &tool["_meta"]["clank/actionPath"]),
        (&json!("notes_add"), &json!("notes.add"))
    );
    assert_eq!(
        tool["annotations"],
        json!({ "readOnlyHint": false, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false })
    );
    assert_eq!(
        tool["inputSchema"]["properties"]["rank"],
        json!({ "type": "integer", "minimum": 0, "maximum": 255 })
    );
    assert_eq!(tool["outputSchema"]["properties"]["value"]["type"], "array");

    let revision = client.backend.contract().revision().as_str().to_owned();
    assert_eq!(listed["_meta"]["clank/contractRevision"], revision);
    assert_eq!(
        listed["_meta"]["io.modelcontextprotocol/serverInfo"]["version"],
        format!("1.2.0+clank.{}", &revision[4..20])
    );
}

#[tokio::test(start_paused = true)]
async fn agents_of_every_era_and_the_app_share_one_handler_and_one_validation() {
    let backend = notes().build().unwrap();
    assert_eq!(
        backend.as_user(()).call(ADD, note("app")).await.unwrap(),
        ["app"]
    );
    let refused = backend
        .as_user(())
        .call(ADD, note("too long"))
        .await
        .unwrap_err();
    assert_eq!(refused.code, "INVALID_INPUT");
    for version in [MODERN, LEGACY, "2025-06-18", "2025-03-26"] {
        let client = connect_to(&backend, version).await;
        let result = client
            .call("notes_add", json!({ "title": "a", "rank": null }))
            .await;
        assert_eq!(
            result["structuredContent"],
            json!({ "value": *backend.state().lock().unwrap() })
        );
        assert_eq!(text(&result), result["structuredContent"].to_string());
        assert!(
            text(
                &client
                    .call("notes_add", json!({ "title": "too long" }))
                    .await
            )
            .contains(&refused.message)
        );
    }
    assert_eq!(backend.state().lock().unwrap().len(), 5);
}

#[tokio::test(start_paused = true)]
async fn an_internal_action_is_the_apps_alone() {
    let client = connect(notes(), MODERN).await;
    client.call("notes_add", json!({ "title": "a" })).await;
    for name in ["notes_wipe", "notes.wipe"] {
        assert_eq!(
            client
                .request("tools/call", json!({ "name": name }))
                .await
                .json()
                .await["error"]["data"]["reason"],
            "TOOLS_CHANGED"
        );
    }
    assert_eq!(client.backend.as_user(()).call(WIPE, ()).await, Ok(1));
    assert_eq!(
        client
            .backend
            .as_user(())
            .call_json("none", "{}")
            .await
            .unwrap_err()
            .code,
        "NOT_FOUND"
    );
}

#[tokio::test(start_paused = true)]
async fn the_hook_sees_every_call_and_can_deny_it() {
    #[derive(Clone)]
    struct Banned;
    let events = std::sync::Arc::new(Mutex::new(Vec::new()));
    let sink = events.clone();
    let builder = notes()
        .on_activity(move |_, event| sink.lock().unwrap().push((event.outcome, event.revisions)))
        .around(async |call, next| {
            if call.extensions().get::<Banned>().is_some() {
                return Err(Failure::forbidden("not you").into());
            }
            let count = || call.state().lock().unwrap().len() as u64;
            let before = count();
            let output = next.run(call.clone()).await?;
            call.report_revisions(before, count());
            Ok(output)
        });
    let client = connect(builder, MODERN).await;
    assert_eq!(
        client.call("notes_add", json!({ "title": "a" })).await["structuredContent"],
        json!({ "value": ["a"], "version": 1 })
    );

    let mut banned = client.prepare(
        "tools/call",
        json!({ "name": "notes_add", "arguments": { "title": "b" } }),
    );
    banned.extensions_mut().insert(Banned);
    let direct = client
        .backend
        .as_user(())
        .extensions(banned.extensions().clone());
    assert_eq!(
        direct.call(ADD, note("b")).await.unwrap_err().code,
        "FORBIDDEN"
    );
    assert_eq!(code(&client.send(banned).await.result().await), "FORBIDDEN");
    assert_eq!(*client.backend.state().lock().unwrap(), ["a"]);
    assert_eq!(
        *events.lock().unwrap(),
        [
            (ActivityOutcome::Ok, Some((0, 1))),
            (ActivityOutcome::Denied, None)
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn the_hook_hands_down_a_transaction_and_learns_of_a_panic() {
    let rolled_back = Count::default();
    let builder = app()
        .state(rolled_back.clone())
        .around(async |mut call, next| {
            let count = call.state().clone();
            call.locals_mut().insert("transaction");
            next.run(call)
                .await
                .inspect_err(|_| assert_eq!(count.add(), 1))
        })
        .action(
            Tool::new("inside", "Names its transaction."),
            async |call, ()| Ok(ToolResult::text(*call.locals().get::<&str>().unwrap())),
        )
        .action(Tool::new("panics", "Panics."), async |_, ()| {
            panic!("on purpose")
        });
    let client = connect(builder, MODERN).await;
    assert_eq!(text(&client.call("inside", json!({})).await), "transaction");
    assert_eq!(code(&client.call("panics", json!({})).await), "TOOL_FAILED");
    assert_eq!(rolled_back.get(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_action_made_at_run_time_keeps_its_schemas() {
    let schema = json!({ "type": "object", "properties": { "n": { "$ref": "#/$defs/n" } }, "$defs": { "n": { "type": "integer" } } });
    let action = Action::new(Kind::Query, "echo", "Echo.", schema.clone())
        .output_schema(schema.clone())
        .icon(Icon::new("https://app.example/i.png"));
    let client = connect(
        app().action(action, async |_, arguments: Value| Ok(arguments)),
        MODERN,
    )
    .await;
    let tool = client.request("tools/list", json!({})).await.result().await["tools"][0].take();
    assert_eq!(
        (&tool["inputSchema"], &tool["icons"]),
        (&schema, &json!([{ "src": "https://app.example/i.png" }]))
    );
    assert_eq!(
        client.call("echo", json!({ "n": "1" })).await["structuredContent"],
        json!({ "value": { "n": 1 } })
    );
}

#[tokio::test(start_paused = true)]
async fn prompts_and_templates_take_typed_arguments_and_pass_the_filter() {
    let builder = app()
        .filter(|(), item| item.path != "hidden")
        .filter(|_, _| true)
        .catalog(|catalog| {
            catalog
                .prompt(Prompt::new("rank"), async |_, note: Note| {
                    Ok(vec![PromptMessage::user(format!("{:?}", note.rank))])
                })
                .prompt(Prompt::new("hidden"), async |_, ()| Ok(Vec::new()))
                .template(
                    ResourceTemplate::new("notes://{title}{?rank}", "note"),
                    async |call, note: Note| {
                        Ok(vec![ResourceContents::text(
                            call.uri(),
                            format!("{} {:?}", note.title, note.rank),
                        )])
                    },
                )
                .completion("notes://{title}{?rank}", async |_, typed| {
                    Ok(vec![typed.value + "!"])
                })
        });
    let client = connect(builder, MODERN).await;
    let prompt = client
        .request(
            "prompts/get",
            json!({ "name": "rank", "arguments": { "title": "a", "rank": "3" } }),
        )
        .await
        .result()
        .await;
    assert_eq!(prompt["messages"][0]["content"]["text"], "Some(3)");
    assert_eq!(
        client
            .request("prompts/get", json!({ "name": "hidden" }))
            .await
            .json()
            .await["error"]["code"],
        -32602
    );
    assert_eq!(
        client
            .request("resources/read", json!({ "uri": "notes://12?rank=4" }))
            .await
            .result()
            .await["contents"][0]["text"],
        "12 Some(4)"
    );
    assert_eq!(
        client
            .request("resources/read", json!({ "uri": "notes://a?rank=x" }))
            .await
            .json()
            .await["error"]["code"],
        -32602
    );

    for (reference, values) in [
        (
            json!({ "type": "ref/resource", "uri": "notes://{title}{?rank}" }),
            json!(["a!"]),
        ),
        (json!({ "type": "ref/prompt", "name": "rank" }), json!([])),
    ] {
        let params = json!({ "ref": reference, "argument": { "name": "title", "value": "a" } });
        assert_eq!(
            client
                .request("completion/complete", params)
                .await
                .result()
                .await["completion"]["values"],
            values
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_endpoint_is_served_with_a_slash_too() {
    let client = connect(notes(), MODERN).await;
    for (path, status) in [
        ("/__clank/mcp/", 200),
        ("/__clank/mcp?x=1", 200),
        ("/__clank/mcpx", 404),
    ] {
        let mut request = client.prepare("tools/list", json!({}));
        *request.uri_mut() = path.parse().unwrap();
        assert_eq!(client.send(request).await.status(), status, "{path}");
    }
}
