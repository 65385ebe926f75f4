//! Mutating the JSON inside an input, so that it is still JSON.
//!
//! A change to a few bytes nearly always breaks the syntax, and the input is then refused before it
//! reaches any rule. These changes add, remove and replace whole values instead.

use std::ops::Range;

use serde_json::{Deserializer, Value, json};

use crate::hash;

/// Makes small edits to JSON, with the words of a dictionary as new keys and strings.
#[derive(Debug)]
pub struct JsonMutator {
    words: Vec<String>,
}

impl JsonMutator {
    /// `dictionary` is the text of a libFuzzer dictionary, and may be empty.
    pub fn new(dictionary: &str) -> Self {
        let pieces = dictionary.lines().filter(|line| !line.starts_with('#'));
        let pieces = pieces.flat_map(|line| line.split(['"', '\\']));
        let words = pieces.filter(|piece| piece.contains(char::is_alphanumeric));
        Self {
            words: words.chain([""]).map(str::to_owned).collect(),
        }
    }

    /// Edits one of the objects and arrays in `input`, or returns `None` if it has none.
    pub fn mutate(&self, input: &[u8], seed: u32) -> Option<Vec<u8>> {
        let documents = documents(input);
        if documents.is_empty() {
            return None;
        }
        let mut editor = Editor {
            state: seed.into(),
            words: &self.words,
            documents: &documents,
        };
        let (place, mut document) = editor.choose(&documents).clone();
        editor.edit(&mut document);
        let text = document.to_string();
        Some([&input[..place.start], text.as_bytes(), &input[place.end..]].concat())
    }
}

/// The outermost objects and arrays in `input`, and where each is.
fn documents(input: &[u8]) -> Vec<(Range<usize>, Value)> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(offset) = input[from..].iter().position(|it| b"{[".contains(it)) {
        let start = from + offset;
        let mut values = Deserializer::from_slice(&input[start..]).into_iter();
        from = start + 1;
        if let Some(Ok(value)) = values.next() {
            from = start + values.byte_offset();
            found.push((start..from, value));
        }
    }
    found
}

struct Editor<'a> {
    state: u64,
    words: &'a [String],
    documents: &'a [(Range<usize>, Value)],
}

impl Editor<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.state = hash(self.state);
        (self.state % limit as u64) as usize
    }

    fn choose<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Follows a random path down from `value`, and makes one change where it ends.
    fn edit(&mut self, value: &mut Value) {
        match (value, self.below(12)) {
            (Value::Object(members), 0..=2) => {
                members.insert(self.choose(self.words).clone(), self.new_value());
            }
            (Value::Array(items), 0..=2) => items.push(self.new_value()),
            (Value::Object(members), 3) => members.retain(|_, _| self.below(4) > 0),
            (Value::Array(items), 3) => items.extend_from_within(..),
            (Value::Object(members), 4..=10) if !members.is_empty() => {
                let index = self.below(members.len());
                self.edit(members.values_mut().nth(index).unwrap());
            }
            (Value::Array(items), 4..=10) if !items.is_empty() => {
                let index = self.below(items.len());
                self.edit(&mut items[index]);
            }
            (Value::String(text), 0) => *text += self.choose(self.words).as_str(),
            (Value::String(text), 1) => *text = text.repeat(20),
            (value, _) => *value = self.new_value(),
        }
    }

    fn new_value(&mut self) -> Value {
        match self.below(10) {
            0 => (self.choose(&[json!(null), json!(true), json!(false)])).clone(),
            1 => (self.choose(&[json!({}), json!([]), json!("\0\n\"é😀")])).clone(),
            2 => json!(self.choose(&[0, 1, 2, -1, 65_536, 1 << 32, i64::MAX, i64::MIN])),
            3 => json!(self.choose(&[0.5, -0.0, 1.0, 1e19, 1e308])),
            4 => json!([self.new_value()]),
            5 => json!({ self.choose(self.words): self.new_value() }),
            6 => self.copy(),
            _ => json!(self.choose(self.words)),
        }
    }

    /// A value from anywhere in the input.
    fn copy(&mut self) -> Value {
        let mut value = &self.choose(self.documents).1;
        loop {
            let children = match value {
                Value::Object(members) => Vec::from_iter(members.values()),
                Value::Array(items) => Vec::from_iter(items),
                _ => Vec::new(),
            };
            if children.is_empty() || self.below(4) == 0 {
                return value.clone();
            }
            value = children[self.below(children.len())];
        }
    }
}

#[test]
fn an_edit_leaves_valid_json_and_changes_nothing_around_it() {
    let mutator = JsonMutator::new("# A comment.\n\"\\\"cursor\\\":\"");
    assert_eq!(mutator.mutate(b"no {json", 0), None);
    let edited = (0..500).map(|seed| {
        let text = mutator.mutate(br#"POST [ {"a":[1]} end"#, seed).unwrap();
        let json = text.strip_prefix(b"POST [ ")?.strip_suffix(b" end")?;
        serde_json::from_slice::<Value>(json).ok()
    });
    let edited: Vec<_> = edited.map(Option::unwrap).collect();
    assert!(edited.contains(&json!({})) && edited.contains(&json!({ "a": [1, 1] })));
    assert!(edited.iter().any(|value| value.get("cursor").is_some()));
}
