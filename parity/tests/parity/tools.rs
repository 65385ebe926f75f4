use parity::{Code, Snapshot, compare_tools, review_tools};
use serde_json::{Value, json};

use crate::manifest;

fn add() -> Value {
    json!({
        "name": "todos_add",
        "description": "Create.",
        "inputSchema": {"type": "object"},
        "outputSchema": {"type": "object", "properties": {"value": {"type": "integer"}}},
        "annotations": {
            "readOnlyHint": false,
            "destructiveHint": true,
            "idempotentHint": false,
            "openWorldHint": false,
        },
        "_meta": {"clank/actionPath": "todos.add"},
    })
}

fn issues(listed: Value) -> Vec<String> {
    let issues = compare_tools(&manifest(), &Snapshot::from_json(listed).unwrap());
    issues.iter().map(ToString::to_string).collect()
}

#[test]
fn a_list_without_the_app_only_tool_is_in_step() {
    assert_eq!(issues(json!([add()])), [""; 0]);
}

#[test]
fn a_tool_that_is_missing_extra_or_different_is_reported() {
    assert_eq!(
        issues(json!([{"name": "todos_purge", "inputSchema": {}}])),
        [
            r#"the tool "todos_add" is in the manifest but not in tools/list [MISSING_TOOL]"#,
            r#"the tool "todos_purge" is in tools/list but not in the manifest [UNKNOWN_TOOL]"#,
        ],
    );
    let mut tool = add();
    tool["annotations"]["destructiveHint"] = json!(false);
    tool["outputSchema"]["properties"]["value"] = json!({});
    let fault = "differs from the manifest in its annotations, output schema [TOOL_MISMATCH]";
    assert_eq!(
        issues(json!([tool])),
        [format!("the tool \"todos_add\" {fault}")]
    );
}

#[test]
fn a_list_from_another_deployment_is_reported() {
    let found = issues(json!({"tools": [add()], "_meta": {"clank/contractRevision": "mcp-0"}}));
    assert!(matches!(&found[..], [only] if only.ends_with("not \"mcp-0\" [REVISION_MISMATCH]")));
}

#[test]
fn a_review_finds_each_kind_of_fault() {
    let review = |member: &str, value: Value| {
        let mut tool = add();
        tool[member] = value;
        review_tools(&Snapshot::from_json(json!([tool])).unwrap())
    };
    let both = json!({"readOnlyHint": true, "destructiveHint": true});
    assert_eq!(review("title", json!("Add")), []);
    for (member, value, code) in [
        ("description", json!("\n"), Code::MissingDescription),
        (
            "_meta",
            json!({"clank/requiredScope": "agent:read"}),
            Code::WrongScope,
        ),
        ("annotations", both, Code::ContradictoryHints),
        ("annotations", json!({}), Code::DoubtfulHints),
        ("name", json!("todos.add"), Code::UnportableName),
    ] {
        assert_eq!(
            Vec::from_iter(review(member, value).iter().map(|i| i.code)),
            [code]
        );
    }
    let schema = json!({"properties": {
        "colour": {"type": "string", "enum": ["red"]},
        "limited": {"allOf": [{"type": "string"}, {"allOf": [{"maxLength": 9}]}]},
        "merged": {"allOf": [{"properties": {"a": {"allOf": [{"type": "string"}]}}}]},
        "note": {"anyOf": [{"type": ["string", "null"]}]},
        "tags": {"type": "array", "maxItems": 3, "items": {"type": "string"}},
    }});
    let message = &review("inputSchema", schema)[0].message;
    assert!(
        message
            .ends_with(r#"length of "arguments.merged.a", "arguments.note", "arguments.tags[]""#),
        "{message}"
    );
}

#[test]
fn a_name_that_suggests_destruction_is_found_in_any_case() {
    for (name, issues) in [
        ("deleteTodo", 1),
        ("todosRemove", 1),
        ("DROP_TODO", 1),
        ("todos-purge", 1),
        ("listDropdowns", 0),
    ] {
        let mut tool = add();
        tool["name"] = name.into();
        tool["annotations"]["destructiveHint"] = false.into();
        let found = review_tools(&Snapshot::from_json(json!([tool])).unwrap());
        assert_eq!(found.len(), issues, "{name}");
    }
}
