use mcp_protocol::*;
use serde_json::{Value, json};

use crate::harness::*;

fn variables(template: &str, uri: &str) -> Option<Value> {
    let host =
        Pair::new(catalog().template(ResourceTemplate::new(template, "t"))).speaking("2025-11-25");
    let call = host
        .request("resources/read", json!({ "uri": uri }))
        .reached()?;
    Some(json(call.arguments().as_bytes()))
}

#[test]
fn templates_give_their_variables_decoded() {
    let cases = [
        (
            "a://u/{id}/data",
            "a://u/caf%C3%A9/data",
            Some(json!({ "id": "café" })),
        ),
        ("a://ü/{id}", "a://ü/é", Some(json!({ "id": "é" }))),
        ("a://u/{id}/data", "a://u/1/2/data", None),
        ("a://u/{id}", "a://u/", None),
        ("a://u.v/{id}", "a://uxv/1", None),
        (
            "a://{+path}/meta",
            "a://x/y/meta",
            Some(json!({ "path": "x/y" })),
        ),
        (
            "a://u{/x,y}{.type}{#part}",
            "a://u/1/2.txt#top",
            Some(json!({ "x": "1", "y": "2", "type": "txt", "part": "top" })),
        ),
        (
            "a://{+path}{?q,n}",
            "a://x/y?n=2&q=a%26b&other=1",
            Some(json!({ "path": "x/y", "q": "a&b", "n": "2" })),
        ),
        ("a://find{?q}", "a://find", Some(json!({}))),
        ("a://find{?q}", "a://find?q=1&q=2", None),
        (
            "file://{+path}",
            "file:///etc/motd",
            Some(json!({ "path": "/etc/motd" })),
        ),
    ];
    for (template, uri, expected) in cases {
        assert_eq!(variables(template, uri), expected, "{template} {uri}");
    }
}

#[test]
fn a_variable_cannot_climb_out_of_its_folder() {
    for path in [
        "..",
        "a/../b",
        "%2E%2E%2Fb",
        "a%5C..%5Cb",
        "%2Fetc",
        "/etc",
        "a%00",
    ] {
        assert_eq!(
            variables("file:///docs/{+path}", &format!("file:///docs/{path}")),
            None,
            "{path}"
        );
        assert_eq!(
            variables("file:///docs{?path}", &format!("file:///docs?path={path}")),
            None,
            "{path}"
        );
    }
    assert!(variables("file:///docs/{+path}", "file:///docs/a..b/c").is_some());
    assert!(variables("app://search{?text}", "app://search?text=../a").is_some());
}

#[test]
fn variables_cannot_climb_out_together() {
    for (template, uri) in [
        ("a://docs/{name}.{type}", "a://docs/..%2Fsecret"),
        ("a://docs/{name}{.type}", "a://docs/..%5Csecret"),
        ("a://docs/.{name}/key", "a://docs/../key"),
        ("a://docs/{a}{b}{?c}", "a://docs/..?c=1"),
    ] {
        assert_eq!(variables(template, uri), None, "{template}");
    }
}

#[test]
fn a_character_is_matched_whole_however_it_is_spelt() {
    for (template, uri, expected) in [
        ("a://ü b/{x}", "a://%C3%BC%20b/1", json!({ "x": "1" })),
        ("a://%C3%BC%2f/{x}", "a://ü%2F/1", json!({ "x": "1" })),
        ("a://{x}{y}", "a://1é", json!({ "x": "1", "y": "é" })),
        ("a://{x}{y}", "a://1%C3%A9", json!({ "x": "1", "y": "é" })),
        ("a://{x}2{y}", "a://12%2F", json!({ "x": "1", "y": "/" })),
        ("a://{x}", "a://100%", json!({ "x": "100%" })),
        ("a://{x}", "a://%2541", json!({ "x": "%41" })),
    ] {
        assert_eq!(variables(template, uri), Some(expected), "{template} {uri}");
    }
    assert_eq!(variables("a://find{?q}", "a://find?q=%FF"), None);
}

#[test]
fn a_variable_cannot_appear_twice() {
    for template in ["a://{x}/{x}", "a://{x}{?x}"] {
        let built = catalog()
            .template(ResourceTemplate::new(template, "t"))
            .build();
        assert!(built.unwrap_err().problem.contains("`x` appears twice"));
    }
}

#[test]
fn a_template_that_would_make_a_backtracker_spin_is_matched() {
    let template = format!(
        "a://{}!",
        (0..24).map(|n| format!("{{+v{n}}}a")).collect::<String>()
    );
    assert_eq!(
        variables(&template, &format!("a://{}", "a".repeat(2_000))),
        None
    );
}

#[test]
fn a_missing_resource_is_an_error_with_the_code_of_its_era() {
    for (version, code) in [(MODERN, -32602), ("2025-11-25", -32002)] {
        let host = Pair::new(catalog()).speaking(version);
        let read = |uri: &str| host.request("resources/read", json!({ "uri": uri }));
        let missing = [
            read("app://none").got(),
            read("app://notes").ending(Outcome::Contents(Vec::new())),
            read("app://notes").ending(Outcome::Failed(Failure::not_found("gone"))),
        ];
        for got in missing {
            assert_eq!(got.error(), (200, code));
            assert!(got.json()["error"]["data"]["uri"].is_string());
        }
        assert_eq!(
            read("app://notes").ending(Outcome::Fault).error(),
            (200, -32603)
        );
        assert!(
            read(&format!("app://{}", "x".repeat(2_048)))
                .got()
                .message()
                .contains("2048 bytes")
        );
    }
}

#[test]
fn contents_are_encoded_typed_and_hinted() {
    let host = Pair::new(catalog());
    let got = host
        .request("resources/read", json!({ "uri": "app://notes" }))
        .ending(Outcome::Contents(vec![ResourceContents::blob(
            "app://notes",
            [255, 0],
        )]));
    assert_eq!(
        got.result()["contents"],
        json!([{ "uri": "app://notes", "mimeType": "text/plain", "blob": "/wA=" }])
    );
    assert_eq!(
        (&got.result()["ttlMs"], &got.result()["cacheScope"]),
        (&json!(0), &json!("private"))
    );
}

#[test]
fn a_scoped_resource_cannot_be_read_or_followed_without_its_scope() {
    let secret = Resource::new("app://secret", "secret")
        .scope("write")
        .fixed(ResourceContents::text("app://secret", "s"));
    let (host, uri) = (
        Pair::new(catalog().resource(secret)).by(user("ada", &[])),
        json!({ "uri": "app://secret" }),
    );
    assert_eq!(
        host.request("resources/read", uri.clone()).got().status,
        403
    );
    assert_eq!(
        host.speaking("2025-11-25")
            .request("resources/subscribe", uri.clone())
            .got()
            .status,
        403
    );
    assert_eq!(
        host.by(user("ada", &["write"]))
            .request("resources/read", uri)
            .got()
            .result()["contents"][0]["text"],
        "s"
    );
}

#[test]
fn completion_gives_the_first_hundred_values() {
    let host = Pair::new(catalog());
    let params = json!({
        "ref": { "type": "ref/prompt", "name": "brief" },
        "argument": { "name": "city", "value": "P" },
        "context": { "arguments": { "country": "FR" } },
    });
    let call = host
        .request("completion/complete", params.clone())
        .invocation();
    let typed = call.completing().unwrap();
    assert_eq!(
        (&*typed.name, &*typed.value, &*typed.others["country"]),
        ("city", "P", "FR")
    );
    let completion = host
        .request("completion/complete", params)
        .ending(Outcome::Completion(vec!["v".to_owned(); 101]))
        .result()["completion"]
        .take();
    assert_eq!(
        (
            completion["values"].as_array().unwrap().len(),
            &completion["total"],
            &completion["hasMore"]
        ),
        (100, &json!(101), &json!(true))
    );
}
