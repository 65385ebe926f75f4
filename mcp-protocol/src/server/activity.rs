//! The record of one attempt to call a tool.

use std::time::Duration;

use mcp_foundation::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{catalog::Entry, model::Caller};

/// One attempt to call a known tool. It holds no argument, result, error text or identity.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// The tool's name.
    pub tool: String,
    /// The scope that the tool needs.
    pub required_scope: Option<String>,
    /// The scopes that the caller held; none if anonymous.
    pub granted_scopes: Vec<String>,
    /// How it ended.
    pub outcome: ActivityOutcome,
    /// When it began.
    pub started_at: Timestamp,
    /// How long it took.
    pub duration: Duration,
    /// The host's data revision before and after, if the host reported them.
    pub revisions: Option<(u64, u64)>,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ActivityOutcome {
    /// The tool gave a result, or asked for input.
    Ok,
    /// The arguments were invalid, or the tool failed or was cancelled.
    Error,
    /// The caller lacked the scope, or the host denied the call.
    Denied,
}

impl Activity {
    pub(crate) fn new(
        tool: &Entry,
        caller: &Caller,
        outcome: ActivityOutcome,
        started_at: Timestamp,
        now: Timestamp,
    ) -> Self {
        Self {
            tool: tool.key.clone(),
            required_scope: tool.scope.clone(),
            granted_scopes: caller.scopes().to_vec(),
            outcome,
            started_at,
            duration: now.since(started_at),
            revisions: None,
        }
    }
}
