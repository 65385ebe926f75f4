//! JSON helpers that give the same results whichever `serde_json` features a build enables.

use std::collections::BTreeSet;

use serde_json::{Number, Value};
use sha2::{Digest, Sha256};

use crate::Problem;

/// The maximum nesting of a declared value. `serde_json` parses at most 128 levels, and this leaves
/// room for the document that contains the value.
pub(crate) const MAX_DEPTH: usize = 100;

/// Normalizes, or "settles", a value. Sorting members undoes the effect of `preserve_order`, and
/// rewriting numbers undoes the effect of `arbitrary_precision`.
pub(crate) fn settle(value: &mut Value) -> Result<(), Problem> {
    settle_within(value, MAX_DEPTH)
}

pub(crate) fn settle_within(value: &mut Value, depth: usize) -> Result<(), Problem> {
    let inner = |value| settle_within(value, depth.checked_sub(1).ok_or(Problem::TooDeep)?);
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(inner),
        Value::Object(members) => {
            members.sort_keys();
            members.values_mut().try_for_each(inner)
        }
        Value::Number(number) => {
            *number = (number.as_u64().map(Number::from))
                .or_else(|| number.as_i64().map(Number::from))
                .or_else(|| number.as_f64().and_then(from_double))
                .ok_or_else(|| Problem::invalid("number", "within the range of a double"))?;
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Whether JSON text has a key that `serde_json` reserves for internal use.
///
/// Depending on its features, `serde_json` would parse such an object as the number or the JSON
/// inside the key's string value, and that would bypass its depth limit.
pub(crate) fn has_reserved_key(mut text: &str) -> bool {
    while let Some(quote) = text.find('"') {
        let mut strings = serde_json::Deserializer::from_str(&text[quote..]).into_iter::<String>();
        let Some(Ok(string)) = strings.next() else {
            return false;
        };
        text = text[quote + strings.byte_offset()..].trim_ascii_start();
        if text.starts_with(':') && string.starts_with("$serde_json::") {
            return true;
        }
    }
    false
}

/// JSON has one kind of number, so `1.0` and `1` must compare equal.
fn from_double(double: f64) -> Option<Number> {
    let whole = (double.fract() == 0.0).then_some(double as i128);
    let unsigned = whole.and_then(|whole| u64::try_from(whole).ok());
    let signed = whole.and_then(|whole| i64::try_from(whole).ok());
    (unsigned.map(Number::from))
        .or(signed.map(Number::from))
        .or_else(|| Number::from_f64(double))
}

/// Returns text that is the same for two settled values only if they are equal. Unlike
/// [`canonical`], it distinguishes integers that round to the same `f64`.
pub(crate) fn identity(value: &Value) -> String {
    value.to_string()
}

/// The RFC 8785 form of a settled value.
pub(crate) fn canonical(value: &Value) -> String {
    let text = match is_written_canonically(value) {
        true => serde_json::to_string(value),
        false => serde_json_canonicalizer::to_string(value),
    };
    // This fails only for a number outside the range of `f64`, which `settle` has already rejected.
    text.unwrap_or_else(|_| value.to_string())
}

/// Whether `serde_json`, which is many times faster than the canonicalizer, writes the same text.
/// They differ only in how they write numbers as doubles, and how they sort keys outside ASCII.
fn is_written_canonically(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_i64().is_some_and(|n| n.unsigned_abs() <= 1 << 53),
        Value::Array(items) => items.iter().all(is_written_canonically),
        Value::Object(members) => {
            members.keys().is_sorted()
                && members.keys().all(|key| key.is_ascii())
                && members.values().all(is_written_canonically)
        }
        _ => true,
    }
}

/// The SHA-256 of `text`, as 64 hex digits.
pub(crate) fn sha256(text: &str) -> String {
    let digest = Sha256::digest(text);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Removes an object's null members, because the published documents omit values that are not set.
pub(crate) fn present(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

/// The elements of an array, or an empty slice for any other value.
pub(crate) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The sorted union of two objects' member names.
pub(crate) fn names<'a>(a: &'a Value, b: &'a Value) -> BTreeSet<&'a str> {
    let objects = [a, b].into_iter().filter_map(Value::as_object);
    objects.flat_map(|o| o.keys().map(String::as_str)).collect()
}

/// Sorts the members of every object in a finished document.
pub(crate) fn sorted(mut document: Value) -> Value {
    document.sort_all_objects();
    document
}

#[test]
fn both_writers_give_the_canonical_form() {
    use serde_json::json;

    let characters = ('\0'..='\u{80}').chain(['\u{2028}', '\u{fb33}', '\u{1f600}']);
    let texts = Vec::from_iter(characters.map(String::from));
    let mut values = vec![json!(texts), json!([null, true, 0.5, 1e21, u64::MAX])];
    for number in [0, 1 << 53, (1 << 53) + 1, i64::MAX] {
        values.extend([json!(number), json!({ "a": [-number] })]);
    }
    for (a, b) in texts.iter().flat_map(|a| texts.iter().map(move |b| (a, b))) {
        values.push(json!({ a: 1, b: 2, a.clone() + b: 3 }));
    }
    for value in values {
        let expected = serde_json_canonicalizer::to_string(&value).unwrap();
        assert_eq!(canonical(&value), expected);
    }
}
