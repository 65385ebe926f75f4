//! Reviews the quality of tool definitions without calling the tools.

use contract_revision::{ListedTool, READ_SCOPE, Snapshot};
use serde_json::Value;

use crate::{Code, Issue};

/// Words in a tool's name that suggest that the tool destroys data.
const DESTROYING: [&str; 6] = ["delete", "destroy", "drop", "erase", "purge", "remove"];

/// Reviews each tool in a manifest, or in any server's `tools/list` result.
///
/// A tool should have a description, bounded arguments, a suitable scope, consistent annotations
/// and a name that every client accepts. Some of the issues are only [advice](Code::is_advice).
pub fn review_tools(snapshot: &Snapshot) -> Vec<Issue> {
    let issues = snapshot.tools.values().flat_map(|tool| {
        faults(tool).map(|(code, fault)| {
            let message = format!("the tool {:?} {fault}", tool.name);
            Issue::new(code, tool.path.as_deref(), message)
        })
    });
    issues.collect()
}

fn faults(tool: &ListedTool) -> impl Iterator<Item = (Code, String)> {
    let hints = tool.hints;
    let portable = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    // A word ends at any other character than a letter, and before the capital in `deleteTodo`.
    let is_one_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && b.is_ascii_lowercase()
            || a.is_ascii_uppercase() && b.is_ascii_uppercase()
    };
    let mut words = tool.name.as_bytes().chunk_by(is_one_word);
    let destroys = words.any(|word| {
        DESTROYING
            .iter()
            .any(|d| word.eq_ignore_ascii_case(d.as_bytes()))
    });
    let mut unbounded = Vec::new();
    find_unbounded("arguments", &tool.input_schema, &mut unbounded);

    let checks = [
        (
            tool.description.trim().is_empty(),
            Code::MissingDescription,
            "has no description",
        ),
        (
            !hints.is_read_only() && tool.scope.as_deref() == Some(READ_SCOPE),
            Code::WrongScope,
            "writes, but needs only the read scope",
        ),
        (
            hints.is_read_only() && hints.destructive == Some(true),
            Code::ContradictoryHints,
            "says that it is both read-only and destructive",
        ),
        (
            hints.read_only.is_none() && hints.destructive.is_none(),
            Code::DoubtfulHints,
            "does not say whether it writes",
        ),
        (
            destroys && !hints.is_destructive(),
            Code::DoubtfulHints,
            "is named as if it destroyed something, but says that it does not",
        ),
        (
            !(1..=64).contains(&tool.name.len()) || !tool.name.bytes().all(portable),
            Code::UnportableName,
            "has a name that some clients refuse; use up to 64 letters, digits and `_`",
        ),
        (
            !unbounded.is_empty(),
            Code::UnboundedInput,
            &format!("sets no limit on the length of {}", unbounded.join(", ")),
        ),
    ];
    let found = checks.map(|(found, code, fault)| found.then(|| (code, fault.to_owned())));
    found.into_iter().flatten()
}

/// Collects the strings without `maxLength` and the arrays without `maxItems`.
fn find_unbounded(at: &str, schema: &Value, found: &mut Vec<String>) {
    // A value must fit every branch of `allOf`, so a limit in any of them is enough.
    let (mut parts, mut unread) = (Vec::new(), vec![schema]);
    while let Some(part) = unread.pop() {
        parts.push(part);
        unread.extend(part["allOf"].as_array().into_iter().flatten());
    }
    let values = |keyword| parts.iter().filter_map(move |part| part.get(keyword));
    let has = |keywords: &[&'static str]| keywords.iter().any(|k| values(*k).next().is_some());
    if has(&["enum", "const"]) {
        return;
    }
    let admits = |name: &str| {
        values("type").any(|of| match of {
            Value::Array(types) => types.iter().any(|of| of == name),
            of => of == name,
        })
    };
    let fixed_form = values("format")
        .any(|of| matches!(of.as_str(), Some("uuid" | "date" | "date-time" | "time")));
    if admits("string") && !has(&["maxLength"]) && !fixed_form
        || admits("array") && !has(&["maxItems"])
    {
        found.push(format!("{at:?}"));
    }
    for (keyword, value) in parts.iter().filter_map(|part| part.as_object()).flatten() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(members)) => {
                for (name, member) in members {
                    // Truncate the path, so that a long name is not copied for each of its
                    // children.
                    find_unbounded(&format!("{at:.200}.{name}"), member, found);
                }
            }
            ("anyOf" | "oneOf" | "prefixItems", Value::Array(branches)) => {
                branches
                    .iter()
                    .for_each(|branch| find_unbounded(&format!("{at:.200}"), branch, found));
            }
            ("items", _) => find_unbounded(&format!("{at}[]"), value, found),
            ("additionalProperties", _) => find_unbounded(&format!("{at}.*"), value, found),
            _ => {}
        }
    }
}
