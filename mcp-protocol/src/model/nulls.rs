//! What becomes of `null` for an optional argument whose schema was derived from a Rust type.
//!
//! Such a schema gives an optional field its plain type, so it refuses `null`. The Rust type may
//! give `null` a meaning all the same: `Option<Option<T>>` reads it as "clear this". So the schema
//! checks the arguments without those nulls, and the handler gets each one that its type can read.

use std::{
    any::type_name,
    iter,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
};

use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::model::Arguments;

/// The Rust type that a schema was derived from, and that the handler reads its arguments as.
///
/// Given one, a [`Schema`](crate::Schema) passes `null` for an optional member on to the handler,
/// unless the type refuses it. Without one, a `null` that the schema refuses is left out.
#[derive(Clone, Copy, Debug)]
pub struct ArgumentType {
    name: &'static str,
    reads: fn(&Arguments) -> bool,
}

impl ArgumentType {
    /// The type `T`. Arguments that hold such a `null` are deserialized more than once.
    pub fn of<T: DeserializeOwned>() -> Self {
        Self {
            name: type_name::<T>(),
            // A type that panics will panic again for the handler, where the host expects it.
            reads: |arguments| {
                catch_unwind(AssertUnwindSafe(|| arguments.parse::<T>().is_ok())).unwrap_or(false)
            },
        }
    }
}

impl PartialEq for ArgumentType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// A derived schema together with its Rust type.
#[derive(Debug)]
pub(crate) struct Nulls {
    pub(crate) schema: Value,
    pub(crate) argument_type: ArgumentType,
}

impl Nulls {
    /// `arguments` as the schema should see them: with no `null` for an optional member.
    pub(crate) fn remove_all(&self, arguments: &Arguments) -> Arguments {
        self.retain(arguments, |_| false)
    }

    /// `arguments` as the handler should get them: with each `null` that its type can read.
    pub(crate) fn remove_refused(&self, arguments: Arguments) -> Arguments {
        let reads = self.argument_type.reads;
        if reads(&arguments) {
            return arguments;
        }
        // An error from serde does not say which null it refused inside a flattened struct or a
        // tagged enum. So start with none, and put back one field at a time. A field stands for
        // all of its occurrences, so the schema bounds the number of attempts.
        let (mut fields, mut kept) = (Vec::new(), Vec::new());
        let mut best = self.retain(&arguments, |field| {
            if !has(&fields, field) {
                fields.push(field);
            }
            false
        });
        if !reads(&best) {
            return best;
        }
        for field in fields {
            kept.push(field);
            let attempt = self.retain(&arguments, |field| has(&kept, field));
            if reads(&attempt) {
                best = attempt;
            } else {
                kept.pop();
            }
        }
        best
    }

    /// Removes each `null` of an optional member, unless `keep` is true of that member's schema.
    fn retain<'s>(
        &'s self,
        arguments: &Arguments,
        mut keep: impl FnMut(&'s Value) -> bool,
    ) -> Arguments {
        let (mut value, mut changed) = (arguments.to_value(), false);
        self.walk(&mut iter::once(&self.schema), &mut value, &mut |field| {
            let kept = keep(field);
            changed |= !kept;
            kept
        });
        match changed {
            true => Arguments::from_value(value),
            false => arguments.clone(),
        }
    }

    fn walk<'s>(
        &'s self,
        schemas: &mut dyn Iterator<Item = &'s Value>,
        value: &mut Value,
        keep: &mut dyn FnMut(&'s Value) -> bool,
    ) {
        if !value.is_array() && !value.is_object() {
            return;
        }
        let mut applicable = Vec::new();
        for schema in schemas {
            self.collect_applicable(schema, value, &mut applicable);
        }
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let mut schemas = applicable
                        .iter()
                        .filter_map(|array| array["prefixItems"].get(index).or(array.get("items")));
                    self.walk(&mut schemas, item, keep);
                }
            }
            Value::Object(members) => members.retain(|name, member| {
                if member.is_null() {
                    let mut objects = applicable.iter();
                    let field = objects.find_map(|object| optional_field(object, name));
                    return field.is_none_or(&mut *keep);
                }
                let mut schemas = applicable
                    .iter()
                    .flat_map(|object| member_schemas(object, name));
                self.walk(&mut schemas, member, keep);
                true
            }),
            _ => {}
        }
    }

    /// Collects `schema`, what it refers to, and those of its branches that `value` can be meant for.
    fn collect_applicable<'s>(
        &'s self,
        schema: &'s Value,
        value: &Value,
        all: &mut Vec<&'s Value>,
    ) {
        if has(all, schema) {
            return;
        }
        all.push(schema);
        let target = schema["$ref"].as_str().and_then(|reference| {
            let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy();
            self.schema.pointer(&pointer)
        });
        let branches = ["allOf", "anyOf", "oneOf"]
            .into_iter()
            .flat_map(|choice| elements(&schema[choice]))
            .filter(|branch| (value.as_object()).is_none_or(|members| is_variant(branch, members)));
        for schema in target.into_iter().chain(branches) {
            self.collect_applicable(schema, value, all);
        }
    }
}

/// Whether `members` have all that `branch` requires, with the right tag if it has one.
fn is_variant(branch: &Value, members: &Map<String, Value>) -> bool {
    let mut required = elements(&branch["required"])
        .iter()
        .filter_map(Value::as_str);
    required.all(|name| {
        let tag = branch["properties"][name].get("const");
        (members.get(name)).is_some_and(|member| tag.is_none_or(|tag| tag == member))
    })
}

fn optional_field<'s>(object: &'s Value, name: &str) -> Option<&'s Value> {
    let required = elements(&object["required"])
        .iter()
        .any(|other| other == name);
    object["properties"].get(name).filter(|_| !required)
}

/// The schema of the field `name`, or else those of a map's values.
fn member_schemas<'s>(object: &'s Value, name: &str) -> impl Iterator<Item = &'s Value> + use<'s> {
    let field = object["properties"].get(name);
    let patterns = object["patternProperties"].as_object();
    let map_values = ["additionalProperties", "unevaluatedProperties"]
        .into_iter()
        .filter_map(move |keyword| object.get(keyword))
        .chain(patterns.into_iter().flat_map(Map::values));
    (field.into_iter()).chain(map_values.filter(move |_| field.is_none()))
}

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Compares by place in the schema, since two fields of different Rust types can have equal schemas.
fn has(schemas: &[&Value], schema: &Value) -> bool {
    schemas.iter().any(|other| ptr::eq(*other, schema))
}
