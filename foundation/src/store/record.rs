//! What a store gives back.

/// The longest key that a store must accept.
pub const MAX_KEY_BYTES: usize = 2048;

/// Names one write of one key. The store chooses it; only equality means anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub u64);

/// A stored value and the version that a [`Check`](super::Check) can ask for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Changes on every put, and never comes back.
    pub version: Version,
    /// Any bytes.
    pub value: Vec<u8>,
}

/// A record that a [`Scan`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The whole key, prefix included.
    pub key: String,
    /// What is stored under it.
    pub record: Record,
}

/// One page of the keys that begin with a prefix. A page shorter than `limit` is the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scan {
    /// Taken literally: no character is a wildcard.
    pub prefix: String,
    /// Only keys greater than this one, usually the last key of the page before.
    pub after: Option<String>,
    /// The most entries to return.
    pub limit: usize,
}

impl Scan {
    /// The first page under `prefix`.
    pub fn new(prefix: impl Into<String>, limit: usize) -> Self {
        Self {
            prefix: prefix.into(),
            after: None,
            limit,
        }
    }

    /// The page that follows `key`.
    #[must_use]
    pub fn after(mut self, key: impl Into<String>) -> Self {
        self.after = Some(key.into());
        self
    }

    /// The scan that follows this one, given its `page`, unless that page was the last.
    pub fn next(self, page: &[Entry]) -> Option<Self> {
        let last = page.last().filter(|_| page.len() >= self.limit)?;
        Some(self.after(&last.key))
    }

    /// The scan as a range for an ordered index: keys from the first string, inclusive, up to the
    /// second, exclusive, or to the end. [`Scan::after`] itself may be the first key of the range,
    /// and must be skipped.
    pub fn range(&self) -> (&str, Option<String>) {
        let start = self.after.as_deref().unwrap_or("").max(&self.prefix);
        let mut end = self.prefix.clone();
        // UTF-8 sorts by code point, so raising the last one that can be raised ends the prefix.
        while let Some(last) = end.pop() {
            if let Some(next) = (last..=char::MAX).nth(1) {
                end.push(next);
                return (start, Some(end));
            }
        }
        (start, None)
    }
}

#[cfg(test)]
mod tests {
    use super::Scan;

    #[test]
    fn a_range_ends_just_past_its_prefix() {
        let end = |prefix: &str| Scan::new(prefix, 1).range().1;
        assert_eq!(end("a/").as_deref(), Some("a0"));
        assert_eq!(end("a\u{D7FF}").as_deref(), Some("a\u{E000}"));
        assert_eq!(end("a\u{10FFFF}").as_deref(), Some("b"));
        assert_eq!(end(""), None);
    }
}
