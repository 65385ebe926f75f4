//! The errors that the cores share.

use std::fmt;

/// Any error from the host or one of its adapters.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A setting or a definition that cannot be used. The message names it and says how to fix it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
#[non_exhaustive]
pub struct ConfigError {
    /// The setting or item at fault, such as `namespace` or ``tool `add` ``.
    pub field: String,
    /// What is wrong, and what would be right.
    pub problem: String,
}

impl ConfigError {
    /// The error that `field` has `problem`.
    pub fn new(field: impl Into<String>, problem: impl fmt::Display) -> Self {
        let (field, problem) = (field.into(), problem.to_string());
        Self { field, problem }
    }
}

/// `main` prints its error with `Debug`, and this one is for people to read.
impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
