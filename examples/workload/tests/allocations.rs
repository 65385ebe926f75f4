//! What one request allocates, from the tower service's `call` to the last byte of its body.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use serde_json::json;
use tower_service::Service;

/// The allocations of a request for `method`, once caches are warm, and their bytes.
fn allocations(fillers: usize, method: &str, expected: &str) -> (u64, u64) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let mut service = mcp_backend_tower::Service::new(
        workload::app(1)
            .catalog(workload::tools(fillers))
            .build()
            .unwrap(),
    );
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} }, "roots": {} },
    });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "name": "add", "arguments": { "a": 2, "b": 3 }, "_meta": meta } });
    let request = http::Request::post("/mcp")
        .header("host", "127.0.0.1:1")
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", method)
        .header("mcp-name", "add")
        .body(Full::new(Bytes::from(body.to_string())))
        .unwrap();

    let counts = [request.clone(), request].map(|request| {
        let mut chunks = Vec::with_capacity(4);
        let counted = allocation_counter::measure(|| {
            runtime.block_on(async {
                let mut body = service.call(request).await.unwrap().into_body();
                while let Some(frame) = body.frame().await {
                    chunks.push(frame.unwrap().into_data().unwrap());
                }
            });
        });
        assert!(
            String::from_utf8(chunks.concat())
                .unwrap()
                .contains(expected)
        );
        (counted.count_total, counted.bytes_total)
    });
    counts[1]
}

#[test]
fn a_call_allocates_at_most_12_times_however_many_tools_there_are() {
    let [few, many] = [8, 1_000]
        .map(|fillers| allocations(fillers, "tools/call", r#""structuredContent":{"value":5}"#));
    assert!(few.0 <= 12, "{few:?}");
    assert_eq!(few, many);
}

#[test]
fn a_list_is_not_copied() {
    let [few, many] = [8, 100].map(|fillers| allocations(fillers, "tools/list", "tool_007"));
    assert!(few.0 <= 6, "{few:?}");
    assert_eq!(few, many);
}
