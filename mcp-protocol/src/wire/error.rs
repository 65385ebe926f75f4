//! Mistakes in configuration. What a client does wrong is a [`Reply`](crate::Reply) instead.

/// A setting or a definition that cannot be served.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
#[non_exhaustive]
pub struct ConfigError {
    /// The setting or item at fault, such as ``tool `add` ``.
    pub field: String,
    /// What is wrong, and how to mend it.
    pub problem: String,
}

impl ConfigError {
    pub(crate) fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            problem: problem.into(),
        }
    }
}
