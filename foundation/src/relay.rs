//! The channel between replicas.

use crate::{BoxError, BoxFuture, MaybeSend, MaybeSync};

/// A channel between the replicas of one app. One process needs none.
///
/// It carries change notifications, task cancellation, and a legacy client's answers and
/// cancellations that land on another replica than its call. Messages hold users' data and are
/// trusted, so keep it as private as the store.
pub trait Relay: MaybeSend + MaybeSync + 'static {
    /// Sends `message` to every replica. Whether this one gets it too does not matter.
    fn send(&self, message: Vec<u8>) -> BoxFuture<'_, Result<(), BoxError>>;

    /// Waits for the next message. It reconnects by itself, and gives `None` only once it is closed
    /// for good. One task calls it, again and again.
    fn receive(&self) -> BoxFuture<'_, Option<Vec<u8>>>;
}
