//! Sharing whatever is scarce, so that one caller cannot cost the others anything.
//!
//! Three rules hold for everything that a caller can hold.
//!
//! - The [`Holder`] is the user, however many grants or sessions they have, or else the peer.
//! - Work holds its share until it has ended, whether or not its connection is still there.
//! - While there is room, anyone may use it. When there is none, the largest holder waits or loses.
//!
//! | For what can be | Use | At the limit, the largest holder |
//! |---|---|---|
//! | taken away, such as a record or a stalled transfer | [`Ledger`] | loses their oldest |
//! | refused but not taken away, such as a running call | [`Quota`] | is refused |
//! | put off, such as a password check | [`Turns`] | waits longest |

mod holder;
mod ledger;
mod quota;
mod turns;

#[cfg(feature = "http")]
pub(crate) use self::holder::subscriber;
pub use self::{
    holder::Holder,
    ledger::Ledger,
    quota::Quota,
    turns::{QueueFull, Ticket, Turns},
};
