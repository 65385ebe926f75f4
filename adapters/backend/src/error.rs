//! What can go wrong, by whose doing.

/// What a handler or the hook fails with.
///
/// A [`Failure`](crate::Failure) is shown to the caller, and an
/// [`InputRequired`](crate::InputRequired) asks it for input, even if it is wrapped in
/// `anyhow::Error` or is the source of another error. Any other error is a fault: it goes to the
/// log, and the caller learns only that the call failed.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// A mistake in what a backend was built from. It names the setting or the item.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BuildError(String);

impl BuildError {
    pub(crate) fn setting(name: &str, problem: impl std::fmt::Display) -> Self {
        Self(format!("{name}: {problem}"))
    }
}

/// `main` prints an error with `Debug`, and this one is for people.
impl std::fmt::Debug for BuildError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<mcp_protocol::ConfigError> for BuildError {
    fn from(error: mcp_protocol::ConfigError) -> Self {
        Self(error.to_string())
    }
}

impl From<contract_revision::ContractError> for BuildError {
    fn from(error: contract_revision::ContractError) -> Self {
        Self(error.to_string())
    }
}
