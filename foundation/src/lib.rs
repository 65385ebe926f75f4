//! The few types that every core of the suite must agree on.
//!
//! Like the cores, this crate reads no clock, draws no entropy and does no I/O. Each core
//! re-exports what its own API needs, so depend on this one only to write a [`store`].
//!
//! | Item | Job |
//! |---|---|
//! | [`Timestamp`] | time as a value |
//! | [`store`] | the store contract, the record envelope and the compare-and-swap loop |
//! | [`Shares`] | decides who makes room when something bounded is full |

#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod shares;
pub mod store;
mod time;

pub use self::{shares::Shares, time::Timestamp};
