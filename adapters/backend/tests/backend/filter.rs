//! A filter sees each item as it was declared.

use mcp_backend::*;
use serde_json::json;

use crate::harness::*;

#[tokio::test(start_paused = true)]
async fn a_filter_on_paths_hides_a_tool_from_every_list_and_from_calls() {
    let tool = |path| Query::<(), bool>::new(path, "A tool.");
    let tenant = Tenant::new("https://app.example", "acme", "acme").unwrap();
    let builder = app()
        .tenants(move |_| Some(tenant.clone()))
        .action(tool("admin.purge"), async |_, ()| Ok(true))
        .action(tool("notes.list"), async |_, ()| Ok(true))
        .filter(|(), item| {
            assert_eq!(item.tenant.key_label(), "acme");
            assert_eq!(item.action.is_some(), item.kind == ItemKind::Tool);
            !item.path.starts_with("admin.")
        });
    let backend = builder.build().unwrap();
    for version in [MODERN, LEGACY] {
        let client = connect_to(&backend, version).await;
        let actions = json!({ "uri": "clank://actions" });
        let manifest = client.head(http::Method::GET).uri("/__clank/manifest");
        for got in [
            client.request("tools/list", json!({})).await,
            client.request("resources/read", actions).await,
            client.send(manifest.body(String::new()).unwrap()).await,
        ] {
            let shown = got.json().await.to_string();
            assert!(
                shown.contains("notes.list") && !shown.contains("purge"),
                "{shown}"
            );
        }
        let call = client
            .request("tools/call", json!({ "name": "admin_purge" }))
            .await;
        assert_eq!(
            call.json().await["error"]["data"]["reason"],
            "TOOLS_CHANGED"
        );
    }
}
