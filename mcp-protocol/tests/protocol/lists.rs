use std::time::Duration;

use mcp_protocol::*;
use serde_json::{Value, json};

use crate::harness::*;

fn names(host: &Pair) -> Vec<String> {
    let tools = host.request("tools/list", json!({})).got().result()["tools"].take();
    tools
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap().to_owned())
        .collect()
}

fn with_view() -> CatalogBuilder {
    let view = Resource::new("ui://board", "board")
        .mime_type("text/html;profile=mcp-app")
        .fixed(ResourceContents::text("ui://board", "<p>"));
    let bound = |name, visibility| {
        Tool::new(name, object(json!({})))
            .view("ui://board", visibility)
            .scope("write")
    };
    Catalog::builder("app", "1")
        .resource(view)
        .tool(bound("refresh", Visibility::App))
        .tool(bound("show", Visibility::Both))
}

fn apps() -> Value {
    json!({ "extensions": { "io.modelcontextprotocol/ui": { "mimeTypes": ["text/html;profile=mcp-app"] } } })
}

#[test]
fn a_list_depends_on_the_callers_scopes_and_nothing_else() {
    let host = Pair::new(catalog());
    for _ in 0..2 {
        assert_eq!(names(&host), ["open", "write"]);
        assert_eq!(names(&host.by(user("ada", &[]))), ["open"]);
        assert_eq!(
            names(&host.by(user("bo", &["write"])).speaking("2025-06-18")),
            ["open", "write"]
        );
    }
}

#[test]
fn what_the_host_hides_is_as_if_it_were_not_there() {
    let host = Pair::new(catalog().template(ResourceTemplate::new("app://{any}", "any")));
    assert_eq!(names(&host.hiding("open")), ["write"]);
    assert_eq!(names(&host), ["open", "write"]);
    assert_eq!(
        host.hiding("open").call("open", json!({})).got().json()["error"]["data"]["reason"],
        "TOOLS_CHANGED"
    );

    let complete = json!({ "ref": { "type": "ref/prompt", "name": "brief" }, "argument": { "name": "a", "value": "" } });
    let attempts = [
        ("brief", "prompts/get", json!({ "name": "brief" })),
        ("brief", "completion/complete", complete),
        (
            "app://notes",
            "resources/read",
            json!({ "uri": "app://notes" }),
        ),
        (
            "app://{any}",
            "resources/read",
            json!({ "uri": "app://other" }),
        ),
    ];
    for (key, method, params) in attempts {
        assert_eq!(
            host.request(method, params.clone()).invocation().name(),
            key
        );
        assert_eq!(
            host.hiding(key).request(method, params).got().error(),
            (200, -32602)
        );
    }
}

#[test]
fn an_unknown_tool_says_how_to_refresh() {
    let error = Pair::new(catalog().revision("mcp-1"))
        .call("gone", json!({}))
        .got()
        .json()["error"]
        .take();
    assert_eq!(error["code"], -32602);
    assert_eq!(
        error["data"],
        json!({ "reason": "TOOLS_CHANGED", "contractRevision": "mcp-1", "refreshMethod": "tools/list" })
    );
}

#[test]
fn pages_cover_every_item_once_in_one_order_and_one_cache_scope() {
    let many = (0..7).rev().fold(catalog(), |catalog, n| {
        catalog.tool(Tool::new(format!("t{n}"), object(json!({}))))
    });
    let host = Pair::new(many.cache(CacheHint::public(Duration::from_secs(5))))
        .limited(|limits| limits.page_items = 4)
        .by(user("ada", &[]));
    let first = host.request("tools/list", json!({})).got().result();
    let second = host
        .request("tools/list", json!({ "cursor": first["nextCursor"] }))
        .got()
        .result();
    let all: Vec<_> = [&first, &second]
        .iter()
        .flat_map(|page| page["tools"].as_array().unwrap())
        .map(|tool| &tool["name"])
        .collect();
    assert_eq!(
        json!(all),
        json!(["open", "t0", "t1", "t2", "t3", "t4", "t5", "t6"])
    );
    assert_eq!(second.get("nextCursor"), None);
    assert_eq!(first["cacheScope"], second["cacheScope"]);
    assert_eq!(
        host.request("tools/list", json!({ "cursor": "made up" }))
            .got()
            .error(),
        (200, -32602)
    );
    assert_eq!(
        host.request("prompts/list", json!({ "cursor": first["nextCursor"] }))
            .got()
            .error(),
        (200, -32602)
    );
}

#[test]
fn every_list_has_cache_hints_and_only_the_impersonal_are_public() {
    let host = Pair::new(catalog().cache(CacheHint::public(Duration::from_secs(5))));
    let hint = |host: &Pair, method| {
        let result = host.request(method, json!({})).got().result();
        json!([result["ttlMs"], result["cacheScope"]])
    };
    for method in [
        "tools/list",
        "prompts/list",
        "resources/list",
        "resources/templates/list",
    ] {
        assert_eq!(hint(&host, method), json!([5000, "public"]));
        assert_eq!(hint(&host.hiding("x"), method), json!([5000, "private"]));
        assert_eq!(
            hint(&host.speaking("2025-11-25"), method),
            json!([null, null])
        );
    }
    assert_eq!(
        hint(&host.by(user("ada", &["write"])), "tools/list"),
        json!([5000, "private"])
    );
}

#[test]
fn app_only_tools_follow_the_negotiation_in_both_eras() {
    for version in [MODERN, "2025-06-18"] {
        let host = Pair::new(with_view());
        let (plain, capable) = (host.speaking(version), host.able(apps()).speaking(version));
        assert_eq!(
            (names(&plain), names(&capable)),
            (
                vec!["show".to_owned()],
                vec!["refresh".to_owned(), "show".to_owned()]
            )
        );
        assert_eq!(
            plain.request("tools/list", json!({})).got().result()["tools"][0]["_meta"]["ui"]["resourceUri"],
            "ui://board"
        );
        assert!(
            plain
                .call("refresh", json!({}))
                .got()
                .message()
                .contains("io.modelcontextprotocol/ui")
        );
        assert_eq!(
            capable.call("refresh", json!({})).invocation().name(),
            "refresh"
        );
        assert_eq!(
            host.able(apps())
                .by(user("ada", &[]))
                .speaking(version)
                .call("refresh", json!({}))
                .got()
                .status,
            403
        );
    }
    let discovered = Pair::new(with_view())
        .request("server/discover", json!({}))
        .got()
        .result();
    assert_eq!(
        discovered["capabilities"]["extensions"],
        apps()["extensions"]
    );
}
