//! Arguments on their way to a Rust type, through the schema that was derived from it.

use std::{collections::BTreeMap, sync::LazyLock};

use mcp_protocol::{
    ArgumentType, Arguments, Catalog, Limits, Outcome, Schema, Tool, ToolResult, Version,
    testing::{Client, Host, read_json},
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A type with each kind of field that is validated or deserialized in its own way.
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Order {
    text: String,
    #[schemars(email)]
    email: Option<String>,
    #[schemars(url)]
    link: Option<String>,
    #[schemars(extend("format" = "duration"))]
    wait: Option<String>,
    #[serde(default, deserialize_with = "present")]
    #[expect(clippy::option_option, reason = "`null` clears the note")]
    note: Option<Option<String>>,
    #[serde(default)]
    count: u8,
    pair: Option<(f64, bool)>,
    #[serde(default)]
    parts: Vec<Part>,
    #[serde(default)]
    shapes: BTreeMap<String, Shape>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Part {
    text: String,
    #[serde(default)]
    count: u64,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Shape {
    Circle {
        #[serde(default)]
        radius: i32,
    },
    Label {
        letter: Option<char>,
    },
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

static SCHEMAS: LazyLock<(Schema, Catalog)> = LazyLock::new(|| {
    let derived = contract_revision::input_schema::<Order>().unwrap();
    let schema = Schema::with_type(&derived, Some(ArgumentType::of::<Order>()));
    let tool = Tool::new("order", derived).argument_type(ArgumentType::of::<Order>());
    let catalog = Catalog::builder("shop", "1").tool(tool).build();
    (schema.unwrap(), catalog.unwrap())
});

/// The input is the JSON text of a call's arguments. Its first `$long` stands for enough text that
/// the arguments are deserialized from the scan of the message, and not by `serde_json`.
pub fn typed_arguments(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replacen("$long", &"long ".repeat(1200), 1);
    // The message around the arguments adds two levels of nesting.
    let mut limits = Limits::default();
    limits.json_depth -= 2;
    let direct = SCHEMAS.0.check(text.clone().into(), &limits).ok();
    let direct = direct.map(|accepted| {
        let again = SCHEMAS
            .0
            .check(accepted.as_bytes().to_vec().into(), &limits);
        assert_eq!(again.as_ref(), Ok(&accepted), "a repair is not final");
        read(&accepted)
    });
    if read_json(text.as_bytes())
        .as_ref()
        .is_ok_and(Value::is_object)
    {
        assert_eq!(direct, call(&text), "an agent and a web route differ");
    }
}

/// What the handler reads when an agent sends `text`, or `None` if the handler does not run.
fn call(text: &str) -> Option<Result<Order, String>> {
    const META: &str = r#"{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;
    let message = |arguments: &str| {
        let params = format!(r#"{{"name":"order","_meta":{META},"arguments":{arguments}}}"#);
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
    };
    let request = Client::new(Host::ENDPOINT, Version::V2026_07_28).mirrored(message("{}"));
    let mut order = None;
    Host::new(SCHEMAS.1.clone()).serve(&request.map(|_| message(text).into()), |call| {
        order = Some(read(call.arguments()));
        Outcome::Tool(ToolResult::text("done"))
    });
    order
}

/// Deserializes `arguments`, and checks the result against `serde_json`'s.
fn read(arguments: &Arguments) -> Result<Order, String> {
    let order = arguments.parse().map_err(|failure| failure.to_string());
    if let Ok(expected) = serde_json::from_slice::<Order>(arguments.as_bytes()) {
        assert_eq!(order, Ok(expected));
    }
    order
}

#[test]
fn the_seeds_reach_the_handler_unless_they_are_meant_to_be_refused() {
    let corpus = concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/typed_arguments");
    for seed in std::fs::read_dir(corpus).unwrap().map(Result::unwrap) {
        let order = call(&std::fs::read_to_string(seed.path()).unwrap());
        let is_read = order.is_some_and(|order| order.is_ok());
        assert_eq!(is_read, seed.file_name() != "refused", "{seed:?}");
    }
}
