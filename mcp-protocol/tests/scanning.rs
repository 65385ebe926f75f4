//! Our scan of JSON text, held against `serde_json` and against the validator's own reading.

use mcp_protocol::{Limits, Schema};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::TestRunner};
use serde_json::{Value, json};

const PIECES: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    " ",
    "\n",
    "\"",
    "\"a\"",
    "\"b\":",
    "\\",
    "\\n",
    "\\u00e9",
    "\\ud83d",
    "\\ude00",
    "0",
    "-",
    "12",
    ".5",
    "e3",
    "E+",
    "true",
    "null",
    "é",
    "\u{1}",
    "\u{7f}",
    "a text that is longer than several words of eight bytes each, by far",
];

fn accepts(schema: &Schema, text: &str) -> Result<(), String> {
    let checked = schema.check(text.to_owned().into(), &Limits::default());
    checked.map(drop).map_err(|failure| failure.message)
}

#[test]
fn the_syntax_is_that_of_serde_json() {
    let (anything, mut runner) = (
        Schema::new(&json!({})).unwrap(),
        TestRunner::deterministic(),
    );
    let frames = select(
        &[
            ("[", "]"),
            ("[\"", "\"]"),
            ("{\"k\":", "}"),
            ("[0,{", "}]"),
            ("1", ""),
        ][..],
    );
    let texts = (frames, vec(select(PIECES), 0..5))
        .prop_map(|((before, after), pieces)| [before, &pieces.concat(), after].concat());
    let mut valid = 0;
    for _ in 0..20_000 {
        let text = proptest::strategy::ValueTree::current(&texts.new_tree(&mut runner).unwrap());
        let (ours, theirs) = (
            accepts(&anything, &text),
            serde_json::from_str::<Value>(&text),
        );
        let is_hazard = ours
            .as_ref()
            .is_err_and(|message| !message.contains("syntax"));
        assert!(
            is_hazard || ours.is_ok() == theirs.is_ok(),
            "{text:?}: {ours:?}"
        );
        valid += usize::from(ours.is_ok());
    }
    assert!(valid > 4_000, "{valid}");
}

#[test]
fn a_schema_judges_scanned_text_as_it_judges_a_tree() {
    let schemas = [
        json!({ "uniqueItems": true }),
        json!({ "items": { "enum": [1, "a", [1], { "a": 1, "b": 2 }, true] } }),
        json!({ "items": { "type": "integer", "minimum": 1, "multipleOf": 1 } }),
        json!({ "items": { "maxLength": 1, "maxItems": 1, "maxProperties": 1 } }),
        json!({ "items": { "propertyNames": { "pattern": "^a$" }, "required": ["a"] } }),
        json!({ "contains": { "properties": { "b": { "const": 2 } }, "additionalProperties": false } }),
    ];
    let values = [
        "1",
        "1.0",
        "10e-1",
        "0",
        "-0",
        "0.0",
        "1.5",
        "9007199254740993",
        "9007199254740992",
        "1e30",
        "1.0e30",
        "true",
        r#""a""#,
        r#""\u0061""#,
        r#""é😀""#,
        "[1]",
        "[1.0]",
        "[1, 2]",
        r#"{"a":1,"b":2}"#,
        r#"{"b":2.0,"\u0061":1}"#,
        r#"{"b":2}"#,
        r#"{"a\"":1}"#,
    ];
    for schema in schemas {
        let (ours, theirs) = (
            Schema::new(&schema).unwrap(),
            jsonschema::validator_for(&schema).unwrap(),
        );
        for text in values
            .iter()
            .flat_map(|one| values.map(|other| format!("[{one},{other}]")))
        {
            let expected = theirs.is_valid(&serde_json::from_str(&text).unwrap());
            assert_eq!(
                accepts(&ours, &text).is_ok(),
                expected,
                "{text} under {schema}"
            );
        }
    }
}
