//! How a store fails.

use crate::BoxError;

/// A store could not answer. This never means that a record is absent or that a check failed.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The operation certainly changed nothing.
    #[error("the store is unavailable: {0}")]
    Unavailable(BoxError),
    /// A commit was sent and no answer came back: it was applied whole or not at all.
    #[error("the store did not say whether it committed: {0}")]
    OutcomeUnknown(BoxError),
}

impl StoreError {
    /// [`StoreError::Unavailable`], from an error or a message.
    pub fn unavailable(cause: impl Into<BoxError>) -> Self {
        Self::Unavailable(cause.into())
    }

    /// [`StoreError::OutcomeUnknown`], from an error or a message.
    pub fn outcome_unknown(cause: impl Into<BoxError>) -> Self {
        Self::OutcomeUnknown(cause.into())
    }
}
