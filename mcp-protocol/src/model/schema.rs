//! Checking arguments against a JSON Schema, and mending the two slips that models make.

use std::collections::BTreeMap;

use bytes::Bytes;
use jsonschema::{
    ValidationError, Validator,
    error::ValidationErrorKind as Kind,
    json::{JsonText, JsonTextNode},
};
use serde_json::Value;

use crate::{
    model::{ArgumentType, Arguments, Failure, arguments::invalid_input, format, nulls::Nulls},
    wire::{ConfigError, Limits, screen},
};

/// A compiled JSON Schema: 2020-12, or the draft that its `$schema` names. No `$ref` is fetched.
/// Known formats, such as `email` and `date`, are checked.
///
/// A [`Catalog`](crate::Catalog) holds one for each item. Use it directly to give other callers,
/// such as a web route, exactly the checks that an MCP client gets.
#[derive(Debug)]
pub struct Schema {
    validator: Validator<JsonText>,
    /// Present if the schema was derived from a Rust type.
    nulls: Option<Box<Nulls>>,
}

/// How many times mending may uncover more to mend, as in a string inside a parsed string.
const MENDING_ROUNDS: usize = 4;
/// Mending lists every fault, at some hundred bytes each. Larger arguments just get their first.
const MENDING_VALUES: usize = 10_000;

impl Schema {
    /// Compiles `schema`.
    ///
    /// # Errors
    /// If it is not valid in its dialect, names an unknown dialect or refers outside itself.
    pub fn new(schema: &Value) -> Result<Self, ConfigError> {
        Self::compile(schema, true)
    }

    /// Compiles `schema`, which was derived from `argument_type` if there is one.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_type(
        schema: &Value,
        argument_type: Option<ArgumentType>,
    ) -> Result<Self, ConfigError> {
        let nulls = argument_type.map(|argument_type| {
            Box::new(Nulls {
                schema: schema.clone(),
                argument_type,
            })
        });
        Ok(Self {
            nulls,
            ..Self::new(schema)?
        })
    }

    /// Compiles an output schema. The tool has run by then, so no result is refused for its `format`.
    pub(crate) fn for_results(schema: &Value) -> Result<Self, ConfigError> {
        Self::compile(schema, false)
    }

    fn compile(schema: &Value, check_formats: bool) -> Result<Self, ConfigError> {
        let validator = jsonschema::options_for::<JsonText>()
            .offline()
            .should_validate_formats(check_formats)
            .with_format("duration", format::is_duration)
            .with_format("email", format::is_email)
            .with_format("idn-email", format::is_email)
            .with_format("uri", format::is_uri)
            .build(schema)
            .map_err(|error| {
                ConfigError::new(
                    "schema",
                    format!("{error} (at `{}`)", error.instance_path()),
                )
            })?;
        Ok(Self {
            validator,
            nulls: None,
        })
    }

    /// Checks JSON text from outside: its size, depth and keys, and then its fit. No text and
    /// `null` both mean `{}`.
    ///
    /// Where the only faults are `null` for an optional member or a string that holds JSON of the
    /// right type, the result has those mended. [`ArgumentType`] says when such a `null` stays.
    ///
    /// # Errors
    /// `INVALID_INPUT`, naming the path.
    pub fn check(&self, text: Bytes, limits: &Limits) -> Result<Arguments, Failure> {
        if text.len() > limits.request_bytes {
            return Err(invalid_input(
                "",
                &crate::wire::Refusal::TooLarge(limits.request_bytes).to_string(),
            ));
        }
        if matches!(text.trim_ascii(), b"" | b"null") {
            return self.accept(Arguments::default(), limits);
        }
        screen(&text, limits)?;
        self.accept(Arguments(text), limits)
    }

    /// [`check`](Self::check) for text that is already screened.
    pub(crate) fn accept(
        &self,
        arguments: Arguments,
        limits: &Limits,
    ) -> Result<Arguments, Failure> {
        let document =
            JsonText::parse(&arguments.0).map_err(|error| invalid_input("", &error.to_string()))?;
        if self.fits(document.root()) {
            drop(document);
            return Ok(arguments);
        }
        let (mut arguments, mut rounds) = (arguments.clone(), 0..MENDING_ROUNDS);
        loop {
            let checked = match &self.nulls {
                Some(nulls) => nulls.remove_all(&arguments),
                None => arguments.clone(),
            };
            let Some((path, problem)) = self.first_problem(&checked.0) else {
                break;
            };
            let mended = rounds
                .next()
                .map(|_| self.mend(&arguments, &checked, limits));
            arguments =
                (mended.transpose()?.flatten()).ok_or_else(|| invalid_input(&path, &problem))?;
        }
        Ok(match &self.nulls {
            Some(nulls) => nulls.remove_refused(arguments),
            None => arguments,
        })
    }

    pub(crate) fn fits(&self, value: JsonTextNode<'_>) -> bool {
        self.validator.is_valid(value)
    }

    /// The path and the description of the first thing in `text` that does not fit.
    pub(crate) fn first_problem(&self, text: &[u8]) -> Option<(String, String)> {
        let document = match JsonText::parse(text) {
            Ok(document) => document,
            Err(error) => return Some((String::new(), error.to_string())),
        };
        // Asking only whether it fits is the quicker way.
        let error = (!self.fits(document.root()))
            .then(|| self.validator.validate(document.root()).err())??;
        let path = match error.kind() {
            Kind::Required {
                property: Value::String(name),
            } => error.instance_path().join(name.as_str()).to_string(),
            _ => error.instance_path().to_string(),
        };
        let problem = match (error.kind(), allowed_values(&error).join(", ")) {
            (Kind::Enum { .. }, values) => format!("the value is not one of {values}"),
            (Kind::AnyOf { .. } | Kind::OneOfNotValid { .. }, values) if !values.is_empty() => {
                format!("the value is not one of {values}, and fits no other choice in the schema")
            }
            _ => error.masked_with("the value").to_string(),
        };
        Some((path, problem))
    }

    /// Mends in `arguments` the faults that the schema finds in `checked`, which may lack some nulls.
    fn mend(
        &self,
        arguments: &Arguments,
        checked: &Arguments,
        limits: &Limits,
    ) -> Result<Option<Arguments>, Failure> {
        let (mut value, mut changed) = (arguments.to_value(), false);
        let (Ok(document), ..=MENDING_VALUES) = (JsonText::parse(&checked.0), count(&value)) else {
            return Ok(None);
        };
        let mut faults = BTreeMap::new();
        for error in self.validator.iter_errors(document.root()) {
            note_fault(&error, &mut faults);
        }
        for (path, wrong_type) in faults {
            match value.pointer_mut(&path) {
                Some(Value::Null) => changed |= remove_member(&mut value, &path),
                Some(slot) if wrong_type => {
                    let Some(text) = slot.as_str() else { continue };
                    let Ok(parsed) = serde_json::from_str::<Value>(text) else {
                        continue;
                    };
                    if !parsed.is_string() {
                        screen(text.as_bytes(), limits)?;
                        (*slot, changed) = (parsed, true);
                    }
                }
                _ => {}
            }
        }
        let mended = changed.then(|| Arguments::from_value(value));
        mended
            .as_ref()
            .map(|mended| screen(&mended.0, limits))
            .transpose()?;
        Ok(mended)
    }
}

/// The constants that would have fitted where `error` is, as JSON.
fn allowed_values(error: &ValidationError<'_>) -> Vec<String> {
    match error.kind() {
        Kind::Enum { options } => {
            let options = options.as_array().into_iter().flatten();
            options.map(Value::to_string).collect()
        }
        Kind::Constant { expected_value } => vec![expected_value.to_string()],
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => context
            .iter()
            .flatten()
            .filter(|inner| inner.instance_path() == error.instance_path())
            .flat_map(allowed_values)
            .collect(),
        _ => Vec::new(),
    }
}

/// Notes where `error` is, and whether a value of another type could do there.
fn note_fault(error: &ValidationError<'_>, faults: &mut BTreeMap<String, bool>) {
    let wrong_type = match error.kind() {
        Kind::Type { .. } => true,
        Kind::Enum { options } => options
            .as_array()
            .is_some_and(|options| !options.iter().all(Value::is_string)),
        Kind::Constant { expected_value } => !expected_value.is_string(),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            // Only the nearest branch: mending for all of them would break the one that was meant.
            let nearest = context.iter().min_by_key(|errors| {
                let other = errors
                    .iter()
                    .filter(|error| !matches!(error.kind(), Kind::Type { .. }))
                    .count();
                (other, errors.len())
            });
            nearest
                .into_iter()
                .flatten()
                .for_each(|error| note_fault(error, faults));
            false
        }
        _ => false,
    };
    *faults.entry(error.instance_path().to_string()).or_default() |= wrong_type;
}

fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(members) => members.values().map(count).sum(),
        _ => 0,
    }
}

fn remove_member(root: &mut Value, pointer: &str) -> bool {
    let Some((parent, key)) = pointer.rsplit_once('/') else {
        return false;
    };
    let key = key.replace("~1", "/").replace("~0", "~");
    root.pointer_mut(parent)
        .and_then(Value::as_object_mut)
        .and_then(|members| members.remove(&key))
        .is_some()
}

fn screen(text: &[u8], limits: &Limits) -> Result<(), Failure> {
    let text = std::str::from_utf8(text).map_err(|error| invalid_input("", &error.to_string()))?;
    screen::screen(text, limits.json_depth, |_, _| {})
        .map_err(|hazard| invalid_input("", &hazard.to_string()))
}
