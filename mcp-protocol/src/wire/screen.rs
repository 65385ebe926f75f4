//! One pass over JSON text for what parsers leave open: repeated keys, depth, and where members lie.
//!
//! Syntax is the parser's to check. On bad syntax any answer will do, as long as there is one.

use std::borrow::Cow;

use crate::wire::json::{self, excerpt};

/// Why well-formed JSON is refused all the same.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Hazard {
    /// A proxy and the handler could each read a different one.
    #[error("the key {0:?} appears twice in one object")]
    RepeatedKey(String),
    #[error("JSON is nested deeper than the limit of {0} levels")]
    TooDeep(usize),
    /// Whether `serde_json` takes one depends on its features, which any crate in a build can set.
    #[error("a number is too large for a double")]
    HugeNumber,
    /// `serde_json` reads such an object as the JSON inside its string, which no schema has seen.
    #[error("the key {0:?} is reserved")]
    ReservedKey(String),
}

/// How deep the members lie that are reported: those of `params._meta` are the deepest needed.
const LEVELS: usize = 3;

/// Looks for hazards in `text`, and gives `found` the path and the text of each member near the top.
/// It reads on past a hazard, so that a refusal can carry an id that comes last.
pub(crate) fn screen<'a>(
    text: &'a str,
    max_depth: usize,
    mut found: impl FnMut(&[Cow<'a, str>], &'a str),
) -> Result<(), Hazard> {
    let bytes = text.as_bytes();
    let escapes = memchr::memchr(b'\\', bytes).is_some();
    let mut keys = Keys {
        open: Vec::with_capacity(16),
        hazard: None,
    };
    // For each level, the key of the member that is being read, and where its value starts.
    let (mut path, mut starts) = (<[Cow<'a, str>; LEVELS]>::default(), [None; LEVELS]);
    let (mut depth, mut at, mut last_string) = (0_usize, 0, None);
    while let Some(&byte) = bytes.get(at) {
        let level = depth.wrapping_sub(1);
        match byte {
            b'"' => {
                let Some(end) = string_end(bytes, at, escapes) else {
                    break;
                };
                (last_string, at) = (Some(at..end), end);
            }
            b':' => {
                let Some(quotes) = last_string.take() else {
                    break;
                };
                let written = Cow::Borrowed(&text[quotes.start + 1..quotes.end]);
                let key = escapes
                    .then(|| json::text(&text[quotes.start..=quotes.end]))
                    .flatten()
                    .unwrap_or(written);
                if key.starts_with("$serde_json::") {
                    keys.hazard
                        .get_or_insert_with(|| Hazard::ReservedKey(excerpt(&key).into_owned()));
                }
                if level < LEVELS {
                    (path[level], starts[level]) = (key.clone(), Some(at + 1));
                }
                keys.push(Some(key));
            }
            b'{' | b'[' => {
                depth += 1;
                if depth > max_depth {
                    keys.hazard.get_or_insert(Hazard::TooDeep(max_depth));
                }
                keys.push(None);
            }
            b',' | b'}' | b']' => {
                // An array on the way has no start, so nothing inside it is taken for a member.
                if let Some(start) = starts.get_mut(level).and_then(Option::take)
                    && starts[..level].iter().all(Option::is_some)
                {
                    found(&path[..depth], text[start..at].trim_ascii());
                }
                if byte != b',' {
                    depth = depth.saturating_sub(1);
                    keys.close();
                }
            }
            b'0'..=b'9' => {
                let rest = bytes[at..].iter().take_while(|byte| {
                    matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')
                });
                let number = &text[at..at + rest.count()];
                // `1e309` is the shortest.
                if number.len() > 4 && number.parse().is_ok_and(f64::is_infinite) {
                    keys.hazard.get_or_insert(Hazard::HugeNumber);
                }
                at += number.len() - 1;
            }
            _ => {}
        }
        at += 1;
    }
    keys.hazard.map_or(Ok(()), Err)
}

struct Keys<'a> {
    /// The keys of every open container, each group led by `None`.
    open: Vec<Option<Cow<'a, str>>>,
    hazard: Option<Hazard>,
}

impl<'a> Keys<'a> {
    fn push(&mut self, key: Option<Cow<'a, str>>) {
        if self.hazard.is_none() {
            self.open.push(key);
        }
    }

    fn close(&mut self) {
        let Some(start) = self.open.iter().rposition(Option::is_none) else {
            return self.open.clear();
        };
        let own = &mut self.open[start + 1..];
        let repeated = if own.len() <= 8 {
            (1..own.len()).find(|&at| own[..at].contains(&own[at]))
        } else {
            own.sort_unstable();
            (1..own.len()).find(|&at| own[at - 1] == own[at])
        };
        if let Some(key) = repeated.and_then(|at| own[at].as_deref()) {
            self.hazard
                .get_or_insert(Hazard::RepeatedKey(excerpt(key).into_owned()));
        }
        self.open.truncate(start);
    }
}

/// The closing quote of the string that opens at `open`.
fn string_end(bytes: &[u8], open: usize, escapes: bool) -> Option<usize> {
    let mut at = open;
    loop {
        at += 1 + memchr::memchr(b'"', bytes.get(at + 1..)?)?;
        let backslashes = bytes[..at].iter().rev().take_while(|byte| **byte == b'\\');
        if !escapes || backslashes.count() % 2 == 0 {
            return Some(at);
        }
    }
}
