use std::sync::LazyLock;

use mcp_protocol::{
    testing::{Host, Oracle, sample, strategy},
    *,
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

use crate::harness::*;

fn seeded() -> Config {
    Config {
        cases: 256,
        rng_seed: RngSeed::Fixed(20_260_728),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_a_client_does_the_rules_hold(version in strategy::version(), writes: bool, operations in prop::collection::vec(strategy::operation(), 1..8)) {
        static SAMPLE: LazyLock<(Catalog, Oracle)> = LazyLock::new(|| (sample::catalog().build().unwrap(), Oracle::new(&sample::catalog()).unwrap()));
        let ((catalog, oracle), mut client) = (&*SAMPLE, testing::Client::new(Host::ENDPOINT, version));
        let mut host = Host::new(catalog.clone());
        host.caller = user("ada", &["write"]);
        client.connect(|request| host.serve(&request, sample::run))?;
        host.caller = user("ada", if writes { &["write"] } else { &[] });
        for operation in &operations {
            let request = client.prepare(operation);
            let response = host.serve(&request, |call| {
                oracle.check_call(call, Some(request.headers())).unwrap();
                sample::run(call)
            });
            for event in client.receive(&request, &response)? {
                oracle.check_list(&event.message["result"], &host.caller)?;
            }
        }
    }

    #[test]
    fn a_handler_gets_only_what_fits_and_what_fits_is_unchanged(n in strategy::json(), other in strategy::json()) {
        let schema = json!({ "type": "object", "properties": { "n": { "type": "integer" } }, "required": ["n"] });
        let sent = json!({ "n": n, "other": other });
        let host = Pair::new(catalog().tool(Tool::new("t", schema)));
        match host.call("t", sent.clone()).reached() {
            Some(call) => {
                let given = json(call.arguments().as_bytes());
                prop_assert!(given["n"].is_i64() && given["other"] == other);
                prop_assert!(given == sent || n.is_string());
            }
            None => prop_assert!(!n.is_i64() && failure(&host.call("t", sent).got().json())["code"] == "INVALID_INPUT"),
        }
    }

    #[test]
    fn text_is_written_as_serde_json_writes_it(parts in prop::collection::vec((0..40_usize, 0..=0x100_u32), 0..8)) {
        let text: String = parts.into_iter().map(|(run, code)| format!("{}{}", "é.".repeat(run), char::from_u32(code % 0xa0).unwrap())).collect();
        let got = Pair::new(catalog()).call("open", json!({})).ending(Outcome::Tool(ToolResult::text(&*text)));
        let expected = format!(r#"[{{"type":"text","text":{}}}]"#, json!(text));
        prop_assert!(std::str::from_utf8(&got.text).unwrap().contains(&expected));
    }

    #[test]
    fn a_damaged_request_gets_valid_json_rpc(extra in strategy::json(), at in any::<prop::sample::Index>(), byte in any::<u8>(), cut in 0..3_usize) {
        let mut text = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "none", "arguments": extra } }).to_string().into_bytes();
        let at = at.index(text.len());
        text.splice(at..(at + cut).min(text.len()), [byte]);
        let host = Pair::new(catalog()).speaking("2025-03-26");
        let got = host.post(text).got();
        prop_assert!(got.status == 202 || (got.json()["jsonrpc"] == "2.0" && got.error().1 < 0));
    }
}
