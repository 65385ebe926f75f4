//! Which work waits for a turn, and whose turn it is.

use mcp_foundation::shares::Holder;

use crate::Limits;

/// A kind of slow work. Each has its own [`Turns`](crate::shares::Turns), so a flood of one kind
/// does not delay the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Queue {
    /// Checking a password, and counting the attempt.
    Passwords,
    /// Registering a client, which is the only write that needs no credential.
    Registrations,
    /// Fetching a client's document.
    Documents,
    /// Every other request that writes to the store.
    Writes,
}

impl Queue {
    /// How many requests may have their turn at once.
    pub fn at_once(self, limits: &Limits) -> usize {
        match self {
            Self::Passwords => limits.password_checks,
            // Registrations all move one cursor, so two at once would only conflict.
            Self::Registrations => 1,
            Self::Documents => 64,
            Self::Writes => 32,
        }
    }

    /// How many requests may wait.
    pub fn most_waiting(self) -> usize {
        match self {
            Self::Passwords | Self::Registrations | Self::Documents => 256,
            Self::Writes => 4096,
        }
    }
}

/// The turn that a request needs before it goes on. See [`Step::needs_turn`](crate::Step::needs_turn).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TurnRequest {
    /// Where to wait.
    pub queue: Queue,
    /// The user whose turn it is. If no user is known, it is the turn of the request's peer.
    pub user: Option<Holder>,
}
