#![expect(dead_code, reason = "the types are here for their schemas")]

use contract_revision::{Mutation, Problem, Query, input_schema, output_schema};
use schemars::JsonSchema;
use serde_json::{Value, json};

use crate::app;

#[derive(JsonSchema)]
struct Place {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
    floor: Option<i32>,
}

#[derive(JsonSchema)]
enum Colour {
    Red,
    Blue,
}

#[derive(JsonSchema)]
enum Shape {
    Dot(bool),
}

#[derive(JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

#[test]
fn arguments_are_inlined_and_optional_fields_are_plain() {
    #[derive(JsonSchema)]
    struct Arguments {
        /// Where.
        place: Option<Place>,
        #[serde(default)]
        colour: Option<Colour>,
        /// Which.
        shape: Option<Shape>,
        gaps: Vec<Option<u64>>,
        anything: Value,
    }
    let dot = json!({
        "type": "object",
        "properties": {"Dot": {"type": "boolean"}},
        "required": ["Dot"],
        "additionalProperties": false,
    });
    let expected = json!({
        "type": "object",
        "properties": {
            "place": {
                "description": "Where.",
                "type": "object",
                "properties": {
                    "region": {"type": "string", "x-mcp-header": "Region"},
                    "floor": {"type": "integer", "minimum": i32::MIN, "maximum": i32::MAX},
                },
                "required": ["region"],
            },
            "colour": {"type": "string", "enum": ["Red", "Blue"]},
            "shape": {"description": "Which.", "oneOf": [dot]},
            "gaps": {"type": "array", "items": {"type": ["integer", "null"], "minimum": 0}},
            "anything": {},
        },
        "required": ["anything", "gaps"],
    });
    assert_eq!(input_schema::<Arguments>(), Ok(expected));
}

#[test]
fn fields_named_like_keywords_are_only_fields() {
    #[derive(JsonSchema)]
    struct Arguments {
        #[serde(rename = "$ref")]
        reference: bool,
        nullable: bool,
        format: bool,
    }
    let schema = input_schema::<Arguments>().unwrap();
    let flag = json!({"type": "boolean"});
    let expected = json!({"$ref": flag, "nullable": flag, "format": flag});
    assert_eq!(schema["properties"], expected);
}

#[test]
fn the_root_is_always_an_object_with_properties() {
    let open = json!({"type": "object", "properties": {}});
    assert_eq!(input_schema::<()>().unwrap(), open);
    assert_eq!(input_schema::<Value>().unwrap(), open);
    assert_eq!(input_schema::<Option<Place>>(), input_schema::<Place>());
    assert_eq!(input_schema::<String>(), Err(Problem::ArgumentsNotAnObject));
}

#[test]
fn a_result_admits_the_null_that_it_serializes() {
    let schema = output_schema::<Option<Place>>().unwrap();
    assert_eq!(schema["type"], json!(["object", "null"]));
    assert_eq!(schema["required"], json!(["floor", "region"]));
    let floor = &schema["properties"]["floor"];
    assert_eq!(floor["type"], json!(["integer", "null"]));
    assert_eq!(floor.get("format"), None);
    assert_eq!(output_schema::<Value>(), Ok(json!({})));
}

#[test]
fn types_without_a_portable_schema_are_reported_with_their_actions() {
    const GROW: Mutation<Tree, ()> = Mutation::new("tree.grow", "Grow.");
    const SHOW: Query<(), Tree> = Query::new("tree.show", "Show.");
    const DRAW: Mutation<Shape, Shape> = Mutation::new("shape.draw", "Draw.");

    let app = app().action(GROW).action(SHOW).action(DRAW);
    let mistakes = app.build().unwrap_err().mistakes.into_iter();
    let found: Vec<_> = mistakes.map(|m| (m.name, m.problem)).collect();
    let recursive = Problem::RecursiveType("Tree".into());
    let expected = [
        ("tree.grow".into(), recursive),
        ("shape.draw".into(), Problem::RootChoice("oneOf")),
    ];
    assert_eq!(found, expected);
}
